package mdp

import (
	"fmt"
	"slices"
)

// A Policy gives each of a model's pairs a probability within its state.
// It never changes, and serves every copy of the model it was made for.
type Policy struct {
	name                   string
	firstPair              []int32
	weights, probabilities []float64
}

// NewPolicy returns the policy that takes each pair in proportion to its weight.
// A state whose weights are all 0 is left out, which is allowed only where the
// choice cannot matter or the policy never goes; there it acts uniformly.
func NewPolicy(m *Model, name string, weights []float64) (*Policy, error) {
	p, leftOut, err := fillPolicy(m, name, weights)
	if len(leftOut) > 0 {
		visited := m.reach(weights)
		if at := slices.IndexFunc(leftOut, func(s int) bool { return visited[s] }); at >= 0 {
			return nil, fmt.Errorf("policy %q can reach state %q but has no action for it", name, m.states.Name(leftOut[at]))
		}
	}
	return p, err
}

// fillPolicy also returns the states that are left out although the choice matters there.
func fillPolicy(m *Model, name string, weights []float64) (*Policy, []int, error) {
	if len(weights) != m.NumPairs() {
		return nil, nil, fmt.Errorf("policy %q has %d weights for %d pairs", name, len(weights), m.NumPairs())
	}
	p := &Policy{name, m.rows.FirstPair, slices.Clone(weights), make([]float64, len(weights))}
	var leftOut []int
	for s := range m.NumStates() {
		first, end := m.Pairs(s)
		if first == end {
			continue
		}
		own := p.weights[first:end]
		if !slices.ContainsFunc(own, func(weight float64) bool { return weight != 0 }) {
			for a := range own {
				own[a] = 1 / float64(len(own))
			}
			if m.ChoiceMatters(s) {
				leftOut = append(leftOut, s)
			}
		}
		if err := divideBySum(p.probabilities[first:end], own); err != nil {
			return nil, nil, fmt.Errorf("policy %q, state %q: %w", name, m.states.Name(s), err)
		}
	}
	return p, leftOut, nil
}

// DeterministicPolicy returns the policy that takes the given pair in each state.
// It panics unless each is one of its state's pairs, or the state has none.
func DeterministicPolicy(m *Model, name string, pairs []int32) *Policy {
	weights := make([]float64, m.NumPairs())
	for s := range m.NumStates() {
		if first, end := m.Pairs(s); first < end {
			weights[first:end:end][int(pairs[s])-first] = 1
		}
	}
	return &Policy{name, m.rows.FirstPair, weights, weights}
}

// UniformPolicy returns the policy that takes every available action alike.
func UniformPolicy(m *Model) *Policy {
	weights := make([]float64, m.NumPairs())
	for s := range m.NumStates() {
		first, end := m.Pairs(s)
		for pair := first; pair < end; pair++ {
			weights[pair] = 1 / float64(end-first)
		}
	}
	return &Policy{"uniform", m.rows.FirstPair, weights, weights}
}

// Name returns the policy's name.
func (p *Policy) Name() string { return p.name }

// Probabilities returns each pair's probability within its state. Do not change them.
func (p *Policy) Probabilities() []float64 { return p.probabilities }

// Weights returns the probabilities as they were given. Do not change them.
func (p *Policy) Weights() []float64 { return p.weights }

// Fits returns an error unless the policy has the model's states and pairs.
func (p *Policy) Fits(m *Model) error {
	if !slices.Equal(p.firstPair, m.rows.FirstPair) {
		return fmt.Errorf("policy %q was made for another model", p.name)
	}
	return nil
}

// Misses lists the pairs that the start can reach but a policy never takes.
func (m *Model) Misses(p *Policy) (pairs []int) {
	reachable, visited := m.reach(nil), m.reach(p.weights)
	for state := range m.NumStates() {
		for pair, end := m.Pairs(state); pair < end && reachable[state] && !m.terminal[state]; pair++ {
			if !visited[state] || p.weights[pair] == 0 {
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

// PairState returns the state of a pair.
func (m *Model) PairState(pair int) int {
	after, _ := slices.BinarySearch(m.rows.FirstPair, int32(pair)+1)
	return after - 1
}

// ChoiceMatters reports whether a state has two actions with different outcomes.
func (m *Model) ChoiceMatters(state int) bool {
	first, end := m.Pairs(state)
	for pair := first + 1; pair < end; pair++ {
		a, aEnd := m.Entries(first)
		b, bEnd := m.Entries(pair)
		if m.rows.Reward[pair] != m.rows.Reward[first] || !slices.Equal(m.rows.Next[a:aEnd], m.rows.Next[b:bEnd]) ||
			!slices.Equal(m.rows.Probability[a:aEnd], m.rows.Probability[b:bEnd]) {
			return true
		}
	}
	return false
}

// reach marks the states, and End, that the start can reach; with no start, every
// state. Given weights, it follows only pairs that have some, or all of a state's
// pairs if none has. At discount 0 only the start counts.
func (m *Model) reach(weights []float64) []bool {
	visited := make([]bool, m.NumStates()+1)
	var open []int32
	for s := range m.NumStates() {
		if m.start == nil || m.startWeights[s] > 0 {
			visited[s], open = true, append(open, int32(s))
		}
	}
	if len(open) == m.NumStates() && weights == nil { // Only End is left to find.
		visited[m.End()], open = len(m.endings) > 0 && (!m.hasDiscount || m.discount > 0), nil
	}
	for len(open) > 0 && (!m.hasDiscount || m.discount > 0) {
		first, end := m.Pairs(int(open[0]))
		open = open[1:]
		all := weights == nil || first == end || slices.Max(weights[first:end]) == 0
		for pair := first; pair < end; pair++ {
			if !all && weights[pair] == 0 {
				continue
			}
			for _, next := range m.rows.Next[m.rows.FirstEntry[pair]:m.rows.FirstEntry[pair+1]] {
				if !visited[next] && int(next) != m.End() {
					open = append(open, next)
				}
				visited[next] = true
			}
		}
	}
	return visited
}
