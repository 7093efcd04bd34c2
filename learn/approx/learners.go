package approx

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/mdp"
)

// A Method says what target an estimate moves toward.
type Method string

// The methods of Predict, and then of Control.
const (
	MonteCarlo    Method = "gradient-mc"                  // the return
	TD            Method = "semi-gradient-td"             // r + γV(s′)
	SARSA         Method = "semi-gradient-sarsa"          // r + γQ(s′,a′)
	ExpectedSARSA Method = "semi-gradient-expected-sarsa" // r + γΣπ(a′|s′)Q(s′,a′)
	QLearning     Method = "semi-gradient-q-learning"     // r + γ max Q(s′,·)
)

// A Result holds the function learned. It estimates gains: rewards, or minus the costs.
type Result[S any] struct {
	learn.Progress
	*Estimator[S]
}

// Begin starts a run and its estimator.
func Begin[S any](ctx context.Context, task learn.Task[S], function Function[S], options learn.Options) (*learn.Run, *Estimator[S], error) {
	run, err := learn.NewRun(ctx, task.Discount, options)
	if err != nil {
		return nil, nil, err
	}
	estimator, err := function.New(&run.Random)
	return run, estimator, err
}

// Schedule returns a run's constant step size or else a share that falls from first to 0.
func Schedule(run *learn.Run, first float64) Step {
	left := 1 - run.Used()
	return Step{run.Options.StepSize, first * left * left * left}
}

// Predict estimates a policy's values by a function of the state: see OfState.
// States are visited as often as they matter, so an update has no further weight.
func Predict[S any](ctx context.Context, task learn.Task[S], policy Policy[S], function Function[S], method Method, options learn.Options) (*Result[S], error) {
	run, values, err := Begin(ctx, task, function, options)
	if err != nil {
		return nil, err
	}
	var observe func(Transition[S]) float64
	switch method {
	case MonteCarlo:
		observe = Returns(task.Discount, values, func(t Transition[S], total float64) float64 {
			return values.Toward(t.State, 0, total, Schedule(run, 0.05))
		})
	case TD:
		observe = func(t Transition[S]) float64 {
			return values.Toward(t.State, 0, t.Gain+task.Discount*values.Ahead(t), Schedule(run, 0.2))
		}
	default:
		return nil, fmt.Errorf("%q is not a method of prediction with features", method)
	}
	if err := Play(run, task, policy, observe); err != nil {
		return nil, err
	}
	return finish(run, values)
}

// Control learns the values of pairs, acting ε-greedily.
func Control[S any](ctx context.Context, task learn.Task[S], function Function[S], method Method, options learn.Options) (*Result[S], error) {
	if method != SARSA && method != ExpectedSARSA && method != QLearning {
		return nil, fmt.Errorf("%q is not a method of control with features", method)
	}
	run, q, err := Begin(ctx, task, function, options)
	if err != nil {
		return nil, err
	}
	var scores []float64
	pick, chosen := run.Random.IntN, -1 // SARSA chooses its next action before it updates.
	choose := func(state S) (action int, ahead float64) {
		actions, epsilon := task.Actions(state), run.Epsilon()
		scores = q.Values(scores[:0], state, actions)
		at := learn.Best(scores, pick)
		ahead = scores[at]
		if run.Random.Float64() < epsilon {
			at = pick(len(actions))
		}
		switch method {
		case SARSA:
			ahead = scores[at]
		case ExpectedSARSA:
			ahead += epsilon * (floats.Sum(scores)/float64(len(scores)) - ahead)
		}
		return int(actions[at]), ahead
	}
	err = Play(run, task, func(state S, _ *mdp.Rand) int {
		if chosen < 0 || method != SARSA {
			chosen, _ = choose(state)
		}
		return chosen
	}, func(t Transition[S]) float64 {
		ahead := 0.0
		if !t.Terminated {
			chosen, ahead = choose(t.Next)
		}
		if t.Last {
			chosen = -1
		}
		return q.Toward(t.State, t.Action, t.Gain+task.Discount*ahead, Schedule(run, 0.5))
	})
	if err != nil {
		return nil, err
	}
	return finish(run, q)
}

// finish catches a divergence in the very last update.
func finish[S any](run *learn.Run, e *Estimator[S]) (*Result[S], error) {
	if sum := floats.Sum(e.Weights); sum*0 != 0 {
		return nil, run.Options.Diverged()
	}
	return &Result[S]{run.Progress, e}, nil
}

// GreedyPairs returns the pair with the largest estimate in each of a model's states, or -1 if it has none.
func GreedyPairs(m *mdp.Model, e *Estimator[int]) []int32 {
	var scores []float64
	pairs := make([]int32, m.NumStates())
	for state := range pairs {
		pairs[state] = -1
		if first, end := m.Pairs(state); first < end {
			scores = e.Values(scores[:0], state, m.Rows().Action[first:end])
			pairs[state] = int32(first + learn.Best(scores, nil))
		}
	}
	return pairs
}
