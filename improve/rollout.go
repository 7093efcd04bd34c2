package improve

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/polycover/polycover/mdp"
)

// A walker spends simulator steps. Its rewards are gains, even if the simulator's are costs.
type walker[S comparable] struct {
	Problem[S]
	experience[S]
	ctx         context.Context
	random      *mdp.Rand
	current     Policy[S]
	used, limit int
	recording   bool // steps go into the tallies
	byAction    []float64
	err         error
}

// spent reports whether no more steps may be taken. A sample cut short by it is unfinished.
func (w *walker[S]) spent() bool { return w.used >= w.limit || w.err != nil }

// episodes calls draw until so many more steps are spent. Some episodes take no
// step, so it also stops after as many calls.
func (w *walker[S]) episodes(steps int, draw func()) {
	w.limit = w.used + steps
	for i := 0; i < steps && !w.spent(); i++ {
		draw()
	}
}

// number returns a state's number, and gives it one if it is new.
func (w *walker[S]) number(state S) int32 {
	if at, known := w.index[state]; known {
		return at
	}
	actions := w.Simulator.Actions(state)
	first := len(w.actions)
	w.actions = append(w.actions, actions...)
	w.shares, w.tallies = append(w.shares, make([]float64, len(actions))...), append(w.tallies, make([]tally, len(actions))...)
	if !sharesOf(w.shares[first:], w.byAction, w.current, state, actions) {
		w.err = ErrPolicy
	}
	at := int32(len(w.states))
	w.index[state], w.states, w.first, w.visits = at, append(w.states, state), append(w.first, int32(len(w.actions))), append(w.visits, 0)
	return at
}

// note adds a number to the tally of a state's i-th action, and returns its pair.
func (w *walker[S]) note(state S, i int, value float64) int {
	at := w.number(state)
	pair := int(w.first[at]) + i
	w.tallies[pair].count++
	w.tallies[pair].sum += value
	return pair
}

// step takes an action. alive is false if the episode has ended or nothing may be spent.
func (w *walker[S]) step(state S, action int, random *mdp.Rand) (next S, reward float64, alive bool) {
	i := slices.Index(w.Simulator.Actions(state), int32(action))
	if i < 0 {
		w.err = ErrPolicy
	} else if w.used%4096 == 0 && w.err == nil {
		w.err = w.ctx.Err()
	}
	if w.spent() {
		return state, 0, false
	}
	w.used++
	next, reward, terminated := w.Simulator.Step(state, action, random)
	if math.IsNaN(reward - reward) {
		w.err = errors.New("the simulator gave a reward that is not finite")
	}
	reward, alive = reward*signOf(w.Minimize), !terminated && len(w.Simulator.Actions(next)) > 0
	if w.recording {
		if pair := w.note(state, i, reward); alive {
			w.arrive(pair, w.number(next))
		}
	}
	return next, reward, alive
}

func (w *walker[S]) goesOn() bool { return w.random.Float64() < w.Discount }

// wander draws from a policy's occupancy: it stops with probability 1−γ before each step.
// If it counts visits, each state passed adds 1−γ, which estimates that occupancy.
func (w *walker[S]) wander(state S, policy Policy[S], counts bool) (_ S, alive bool) {
	for alive = len(w.Simulator.Actions(state)) > 0; alive; {
		if counts {
			at := w.number(state)
			w.visits[at] += 1 - w.Discount
		}
		if !w.goesOn() {
			break
		}
		state, _, alive = w.step(state, policy.Act(state, w.random), w.random)
	}
	return state, alive
}

// begin draws from the policies' mean occupancy, or from the start if there are none.
// It fails if the episode ends on the way.
func (w *walker[S]) begin(restart []Policy[S]) (state S, ok bool) {
	if state = w.Simulator.Start(w.random); len(restart) == 0 {
		return state, true
	}
	return w.wander(state, restart[w.random.IntN(len(restart))], false)
}

// collect spends steps on episodes that reach a state of the current policy's
// occupancy, and then try something there.
func (w *walker[S]) collect(steps int, estimator Estimator) {
	clear(w.visits)
	try := w.explore
	if w.recording = estimator == LSTD; !w.recording {
		clear(w.tallies)
		try = w.sampleAdvantage
	}
	episodes := 0.0
	w.episodes(steps, func() {
		if state, ok := w.begin(w.Restart); ok {
			episodes++
			if state, ok = w.wander(state, w.current, true); ok {
				try(state)
			}
		}
	})
	w.recording = false
	for s := range w.visits {
		w.visits[s] /= max(episodes, 1)
	}
}

// explore takes a uniform action, and goes on with half its actions uniform.
func (w *walker[S]) explore(state S) {
	anything := Policy[S](uniform[S]{w.Simulator})
	if next, _, alive := w.step(state, anything.Act(state, w.random), w.random); alive {
		w.wander(next, &mixture[S]{[]Policy[S]{anything, w.current}, []float64{0.5, 1}, []int{0}}, false)
	}
}

// sampleAdvantage notes an unbiased advantage of a uniform action.
func (w *walker[S]) sampleAdvantage(state S) {
	actions := w.Simulator.Actions(state)
	i := w.random.IntN(len(actions))
	if advantage := w.rollout(state, int(actions[i])) - w.rollout(state, w.current.Act(state, w.random)); !w.spent() {
		w.note(state, i, advantage)
	}
}

// rollout sums undiscounted rewards, and stops with probability 1−γ after each. Its mean is Q.
func (w *walker[S]) rollout(state S, action int) (sum float64) {
	for {
		next, reward, alive := w.step(state, action, w.random)
		if sum += reward; !alive || !w.goesOn() {
			return sum
		}
		state, action = next, w.current.Act(next, w.random)
	}
}

// tail is the share of the value that a contrast may leave out.
const tail = 1e-6

// contrast returns the discounted gain from acting once by another policy and then by
// the current one. The two runs share their random numbers and stop if they meet, since
// what follows is then equal on average. Unlike a rollout it is bounded, by W/(1−γ).
func (w *walker[S]) contrast(state S, other Policy[S]) (gain float64) {
	states, alive, policies := [2]S{state, state}, [2]bool{true, true}, [2]Policy[S]{other, w.current}
	streams := [2]*mdp.Rand{new(mdp.Rand), new(mdp.Rand)}
	for weight := 1.0; weight > tail && (alive[0] || alive[1]); weight *= w.Discount {
		var actions [2]int
		acting, moving := *mdp.NewRand(w.random.Uint64(), 0), *mdp.NewRand(w.random.Uint64(), 0)
		for run, policy := range policies {
			if *streams[run] = acting; alive[run] {
				actions[run] = policy.Act(states[run], streams[run])
			}
		}
		if alive[0] == alive[1] && states[0] == states[1] && actions[0] == actions[1] {
			break
		}
		for run, sign := range [2]float64{weight, -weight} {
			if *streams[run] = moving; alive[run] {
				var reward float64
				states[run], reward, alive[run] = w.step(states[run], actions[run], streams[run])
				gain += sign * reward
			}
		}
		policies[0] = w.current
	}
	return gain
}

// weigh contrasts a selected policy with the current one, in states from a third's occupancy.
func (w *walker[S]) weigh(steps int, selected, visitor Policy[S], restart []Policy[S]) *evidence {
	e := &evidence{bound: w.RewardRange / (1 - w.Discount)}
	w.episodes(steps, func() {
		state, ok := w.begin(restart)
		if !ok {
			return
		}
		gain := 0.0
		if state, ok = w.wander(state, visitor, false); ok {
			gain = w.contrast(state, selected)
		}
		if !w.spent() {
			e.gains = append(e.gains, gain)
		}
	})
	return e
}
