package gradient

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/learn/approx"
	"github.com/polycover/polycover/mdp"
)

// Sampled learns from simulated episodes. The critic is a function of the state.
// Reinforce uses it only for the rest of an episode that is cut off.
//
// Options.StepSize is the actor's. By default the actor's steps are divided by the
// root mean square of recent advantages, so that the scale of rewards does not matter.
func Sampled[S any](ctx context.Context, task learn.Task[S], actor, critic approx.Function[S], method Method, options learn.Options) (*Result[S], error) {
	run, preferences, err := approx.Begin(ctx, task, actor, options)
	if err != nil {
		return nil, err
	}
	values, err := critic.New(&run.Random)
	if err != nil {
		return nil, err
	}
	l := &learner[S]{run: run, policy: &Softmax[S]{Estimator: preferences, Actions: task.Actions}, values: values, discount: task.Discount}
	var observe func(approx.Transition[S]) float64
	switch method {
	case Reinforce, Baseline:
		observe = approx.Returns(task.Discount, values, func(t approx.Transition[S], total float64) float64 {
			// The baseline must not have seen this episode, or it would depend on the action.
			advantage := total
			if method == Baseline {
				advantage -= values.Value(t.State, 0)
			}
			l.ascend(t, advantage, 0.05)
			return l.teachCritic(t, total)
		})
	case ActorCritic:
		observe = func(t approx.Transition[S]) float64 {
			advantage := l.difference(t)
			l.ascend(t, advantage, 0.1)
			return advantage
		}
	case SampledNatural:
		l.direction, observe = make([]float64, len(preferences.Weights)), l.natural
	default:
		return nil, fmt.Errorf("%q is not a sampled method of policy gradient", method)
	}
	if err := approx.Play(run, task, l.policy.Draw, observe); err != nil {
		return nil, err
	}
	if sum := floats.Sum(preferences.Weights); sum*0 != 0 {
		return nil, options.Diverged()
	}
	return &Result[S]{run.Progress, l.policy}, nil
}

type learner[S any] struct {
	run            *learn.Run
	policy         *Softmax[S]
	values         *approx.Estimator[S]
	discount       float64
	seen, variance float64
	direction      []float64
	lessons        []approx.Sample[S]
}

func (l *learner[S]) criticStep(first float64) approx.Step {
	return approx.Step{Share: approx.Schedule(l.run, first).Share + first/20}
}

// teachCritic gathers an episode's returns, which come last first, and learns from them after its first step.
func (l *learner[S]) teachCritic(t approx.Transition[S], total float64) float64 {
	if l.lessons = append(l.lessons, approx.Sample[S]{State: t.State, Value: total}); t.Time == 0 {
		for _, lesson := range l.lessons {
			l.values.Toward(lesson.State, 0, lesson.Value, l.criticStep(0.05))
		}
		l.lessons = l.lessons[:0]
	}
	return total
}

// difference updates the critic, and returns its temporal difference.
func (l *learner[S]) difference(t approx.Transition[S]) float64 {
	return l.values.Toward(t.State, 0, t.Gain+l.discount*l.values.Ahead(t), l.criticStep(0.2))
}

// spread takes in an advantage, and returns the root mean square of recent ones.
// It is never so small that one rare reward could settle the policy.
func (l *learner[S]) spread(advantage float64) float64 {
	l.seen = min(l.seen+1, 10_000)
	l.variance += (advantage*advantage - l.variance) / l.seen
	return max(math.Sqrt(l.variance), math.Abs(advantage)/3, 1e-100)
}

// ascend is θ += α γᵗ A ∇ln π.
func (l *learner[S]) ascend(t approx.Transition[S], advantage, share float64) {
	step := approx.Step{Size: l.run.Options.StepSize, Share: share * (1 - l.run.Used()) / l.spread(advantage)}
	_, gradient := l.policy.Gradient(t.State, t.Action)
	size := l.policy.StepSize(step, gradient)
	approx.Add(l.policy.Weights, size*t.Weight*advantage, l.policy.Score(t.State, t.Action))
}

// natural fits w·∇ln π to the advantage by stochastic descent, with weight γᵗ.
// That w is the natural gradient, and after each batch θ += αw.
func (l *learner[S]) natural(t approx.Transition[S]) float64 {
	advantage := l.difference(t)
	spread := l.spread(advantage)
	_, gradient := l.policy.Gradient(t.State, t.Action)
	size := l.policy.StepSize(approx.Step{Share: 0.1}, gradient)
	score := l.policy.Score(t.State, t.Action)
	approx.Add(l.direction, size*t.Weight*(advantage-mdp.Dot(score, l.direction)), score)
	if batch := max(100, len(l.direction)/4); (l.run.Steps+t.Time+1)%batch == 0 {
		step := l.run.Options.StepSize
		if step == 0 {
			step = 0.1 * (1 - l.run.Used()) / spread
		}
		floats.AddScaled(l.policy.Weights, step, l.direction)
		floats.Scale(0.9, l.direction) // The fit was for the policy before this step.
	}
	return advantage
}
