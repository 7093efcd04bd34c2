package approx

import (
	"slices"

	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/mdp"
)

// A Policy draws an action in a state that has some.
type Policy[S any] func(state S, random *mdp.Rand) (action int)

// ModelPolicy returns the Policy that acts as a model's policy does.
func ModelPolicy(m *mdp.Model, policy *mdp.Policy) (Policy[int], error) {
	sampler, actions := policy.Sampler(), m.Rows().Action
	return func(state int, random *mdp.Rand) int { return int(actions[sampler.Draw(state, random)]) }, policy.Fits(m)
}

// A Transition is one step of an episode.
type Transition[S any] struct {
	State, Next  S
	Action, Time int
	// Gain is the reward, or minus the cost. Weight is γᵗ.
	Gain, Weight float64
	// Terminated says that the episode has ended, and Last that it has ended or is cut off.
	Terminated, Last bool
}

// Play spends a run's budget on episodes, and shows each step to observe.
// That returns some estimate of the learner's, by which Play detects divergence.
func Play[S any](run *learn.Run, task learn.Task[S], policy Policy[S], observe func(Transition[S]) float64) error {
	for run.Next() {
		t := Transition[S]{State: task.Start(&run.Random), Weight: 1}
		steps, total := 0, 0.0
		t.Terminated = len(task.Actions(t.State)) == 0
		for t.Last = t.Terminated; !t.Last; t.State, t.Weight = t.Next, t.Weight*task.Discount {
			var reward float64
			t.Action, t.Time = policy(t.State, &run.Random), steps
			t.Next, reward, t.Terminated = task.Step(t.State, t.Action, &run.Random)
			steps, total = steps+1, total+t.Weight*reward
			t.Gain, t.Last = task.Sign()*reward, t.Terminated || steps == run.Limit()
			run.Saw(reward)
			if !run.Plausible(observe(t)) {
				return run.Options.Diverged()
			}
		}
		run.End(steps, total, t.Terminated)
	}
	return nil
}

// Ahead returns the estimate of a state function where a transition lands, or 0 at the end.
func (e *Estimator[S]) Ahead(t Transition[S]) float64 {
	if t.Terminated {
		return 0
	}
	return e.Value(t.Next, 0)
}

// Returns is an observer for Play that waits for an episode's last step, and then shows each step,
// from last to first, with its discounted return. If the episode was cut off, values supplies the rest.
func Returns[S any](discount float64, values *Estimator[S], observe func(t Transition[S], total float64) float64) func(Transition[S]) float64 {
	var episode []Transition[S]
	return func(last Transition[S]) (estimate float64) {
		if episode = append(episode, last); !last.Last {
			return 0
		}
		total := values.Ahead(last)
		for _, t := range slices.Backward(episode) {
			total = t.Gain + discount*total
			estimate = observe(t, total)
		}
		episode = episode[:0]
		return estimate
	}
}
