package improve

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

// An experience numbers the states and pairs met so far, and counts what followed
// them. Repeats take no more room, so a finite model's is never larger than the model.
type experience[S comparable] struct {
	index  map[S]int32
	states []S
	first  []int32   // the pairs of state i are first[i] to first[i+1]-1
	visits []float64 // by state: this round's visits by the current policy

	actions []int32
	shares  []float64 // the current policy
	tallies []tally
	slots   map[[2]int32]int32 // where a pair's next state is in its tally
}

// A tally sums a pair's rewards or, for Rollouts, this round's advantages.
type tally struct {
	count, sum float64
	arrivals   []arrival // what they leave of count are ends
}

type arrival struct {
	state int32
	count float64
}

func (e *experience[S]) pairs(state int) (first, end int) {
	return int(e.first[state]), int(e.first[state+1])
}

func (e *experience[S]) arrive(pair int, state int32) {
	t, key := &e.tallies[pair], [2]int32{int32(pair), state}
	slot, known := e.slots[key]
	if !known {
		slot = int32(len(t.arrivals))
		e.slots[key], t.arrivals = slot, append(t.arrivals, arrival{state: state})
	}
	t.arrivals[slot].count++
}

// A table is a policy on the states that an experience had met when it was made.
type table[S comparable] struct {
	*experience[S]
	own       []float64
	elsewhere Policy[S]
}

func (t table[S]) find(state S) (first, end int, ok bool) {
	at, known := t.index[state]
	if !known {
		return 0, 0, false
	}
	first, end = t.pairs(int(at))
	return first, end, end <= len(t.own)
}

func (t table[S]) Act(state S, random *mdp.Rand) int {
	first, end, ok := t.find(state)
	if !ok {
		return t.elsewhere.Act(state, random)
	}
	u := random.Float64()
	for ; first < end-1 && u >= t.own[first]; first++ {
		u -= t.own[first]
	}
	return int(t.actions[first])
}

func (t table[S]) AddProbabilities(dst []float64, state S, weight float64) {
	first, end, ok := t.find(state)
	if !ok {
		t.elsewhere.AddProbabilities(dst, state, weight)
		return
	}
	for pair := first; pair < end; pair++ {
		dst[t.actions[pair]] += weight * t.own[pair]
	}
}

// A fit estimates each pair's Q, up to a term that depends on the state alone.
type fit struct {
	q       []float64
	weights []float64 // of the features, if any
}

// fitFeatures is LSTD-Q for a policy, or plain regression if the tallies have no arrivals.
func (e *experience[S]) fitFeatures(features mdp.PairFeatures[S], shares []float64, discount float64) (fit, error) {
	equations := newProjection(features.Len())
	var row, next []mdp.Feature
	for s, state := range e.states {
		for pair, end := e.pairs(s); pair < end; pair++ {
			t := e.tallies[pair]
			if t.count == 0 {
				continue
			}
			row = features.AppendPair(row[:0], state, int(e.actions[pair]))
			equations.add(row, t.count, t.sum/t.count)
			for _, a := range t.arrivals {
				for following, end := e.pairs(int(a.state)); following < end; following++ {
					next = features.AppendPair(next[:0], e.states[a.state], int(e.actions[following]))
					equations.addOuter(row, next, -discount*a.count*shares[following])
				}
			}
		}
	}
	weights, err := equations.solve()
	if err != nil {
		return fit{}, err
	}
	q := make([]float64, len(shares))
	for s, state := range e.states {
		for pair, end := e.pairs(s); pair < end; pair++ {
			row = features.AppendPair(row[:0], state, int(e.actions[pair]))
			q[pair] = mdp.Dot(row, weights)
		}
	}
	return fit{q, weights}, nil
}

// fitMeans is regression with a feature for each pair.
func (e *experience[S]) fitMeans() fit {
	q := make([]float64, len(e.tallies))
	for pair, t := range e.tallies {
		q[pair] = t.sum / max(t.count, 1)
	}
	return fit{q: q}
}

// fitCounts is LSTD-Q with a feature for each pair, which is the same as evaluating the
// policy on the model of the counts. An action never tried has advantage 0, and a state
// with none tried earns the mean reward for ever.
func (e *experience[S]) fitCounts(ctx context.Context, shares []float64, discount float64) (fit, error) {
	var count, sum, size float64
	for _, t := range e.tallies {
		count, sum, size = count+t.count, sum+t.sum, max(size, math.Abs(t.sum)/max(t.count, 1))
	}
	if size == 0 {
		return fit{q: make([]float64, len(shares))}, nil
	}
	chain, err := mdp.FromFunc(ctx, mdp.Func{States: mdp.Numbered(len(e.states)), Actions: mdp.Numbered(1), Outcomes: func(s, _ int, add func(mdp.Outcome)) {
		if !e.follow(s, shares, add) {
			add(mdp.Outcome{Next: s, Probability: 1, Reward: sum / count})
		}
	}}, mdp.Options{})
	if err == nil {
		chain, err = chain.WithDiscount(discount)
	}
	if err != nil {
		return fit{}, fmt.Errorf("the sampled transitions: %w", err)
	}
	values, err := solve.Solve(ctx, chain, solve.Options{Tolerance: 1e-11 * size / (1 - discount)})
	if err = errors.Join(err, ctx.Err()); err != nil {
		return fit{}, err
	}
	q := make([]float64, len(shares))
	for s, value := range values.Values {
		for pair, end := e.pairs(s); pair < end; pair++ {
			if q[pair] = value; e.tallies[pair].count > 0 {
				t := e.tallies[pair]
				for _, a := range t.arrivals {
					t.sum += discount * a.count * values.Values[a.state]
				}
				q[pair] = t.sum / t.count
			}
		}
	}
	return fit{q: q}, nil
}

// follow lists a state's outcomes under a policy that keeps to the actions tried, if it can.
func (e *experience[S]) follow(state int, shares []float64, add func(mdp.Outcome)) bool {
	const least = 1e-12 // lets a policy that takes none of them take all alike
	first, end := e.pairs(state)
	tried := 0.0
	for pair := first; pair < end; pair++ {
		tried += (shares[pair] + least) * min(e.tallies[pair].count, 1)
	}
	for pair := first; pair < end; pair++ {
		t := e.tallies[pair]
		if t.count == 0 {
			continue
		}
		each, ends := (shares[pair]+least)/tried/t.count, t.count
		for _, a := range t.arrivals {
			add(mdp.Outcome{Next: int(a.state), Probability: each * a.count, Reward: t.sum / t.count})
			ends -= a.count
		}
		if ends > 0 {
			add(mdp.Outcome{Next: state, Probability: each * ends, Reward: t.sum / t.count, Terminated: true})
		}
	}
	return tried > 0
}

// mean averages over this round's visits what a policy expects of a number on the pairs.
func (e *experience[S]) mean(shares, q []float64) (sum float64) {
	for s, visits := range e.visits {
		first, end := e.pairs(s)
		sum += visits * floats.Dot(shares[first:end], q[first:end])
	}
	return sum
}
