package mdp

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// ErrUndiscounted marks a task that needs a discount below 1.
var ErrUndiscounted = errors.New("occupancies and covers need a discount below 1")

// A Space is the set of all occupancies of a model:
//
//	d ≥ 0,   Σₐ d(s,a) − γ Σ P(s|s′,a′) d(s′,a′) = (1−γ) start(s)   for every state s.
//
// It has only the states that the start can reach, ordered by name, so the order
// of a file's rows does not matter. All ends of an episode merge into one last
// state with one absorbing pair. Do not change its fields.
type Space struct {
	Model    *Model
	Discount float64
	// The pairs of state s are FirstPair[s] to FirstPair[s+1]-1, and State undoes that.
	FirstPair, State []int32
	// The entries of pair i are FirstEntry[i] to FirstEntry[i+1]-1. Only the
	// absorbing state can be in a row twice.
	FirstEntry, Next []int32
	// Weight is as given, and Probability is Weight over its row's sum.
	Weight, Probability []float64
	// Start is each state's probability at the start.
	Start []float64
	// ModelState and ModelPair give the model's indices, or -1 for the absorbing ones.
	ModelState, ModelPair []int32
}

// HasSpace returns an error unless the model has a start and a discount below 1.
func (m *Model) HasSpace() error {
	switch {
	case !m.hasDiscount:
		return ErrNoDiscount
	case m.discount == 1:
		return ErrUndiscounted
	case m.start == nil:
		return ErrNoStart
	}
	return nil
}

// NewSpace needs a model for which HasSpace holds.
func NewSpace(m *Model) (*Space, error) {
	if err := m.HasSpace(); err != nil {
		return nil, err
	}
	space := &Space{Model: m, Discount: m.discount, FirstPair: []int32{0}, FirstEntry: []int32{0}}
	index := space.numberStates()
	for s, state := range space.ModelState {
		if state < 0 {
			space.addPair(s, -1, []outcome{{next: int32(s), weight: 1}})
		} else {
			space.addPairs(s, index)
		}
		space.FirstPair = append(space.FirstPair, int32(len(space.State)))
	}
	space.Start = make([]float64, space.NumStates())
	for state, weight := range m.startWeights {
		if weight > 0 {
			space.Start[index[state]] += weight
		}
	}
	return space, divideBySum(space.Start, space.Start)
}

// ReachablePairs returns the number of pairs that a Space of the model has, at any discount.
func (m *Model) ReachablePairs() (pairs int) {
	states, ends := m.reachableStates()
	for _, state := range states {
		pairs += int(m.rows.FirstPair[state+1] - m.rows.FirstPair[state])
	}
	if ends {
		pairs++
	}
	return pairs
}

// reachableStates lists the states that the start can reach before an episode ends, and says whether one can end.
func (m *Model) reachableStates() (states []int32, ends bool) {
	for state, reached := range m.reach(nil) {
		if reached && (state == m.End() || m.terminal[state]) {
			ends = true
		} else if reached {
			states = append(states, int32(state))
		}
	}
	return states, ends
}

// numberStates fills in ModelState, and returns the space's index of each model state and of End.
func (space *Space) numberStates() []int32 {
	m := space.Model
	var ends bool
	space.ModelState, ends = m.reachableStates()
	slices.SortFunc(space.ModelState, func(a, b int32) int { return m.states.compare(a, b) })
	index := slices.Repeat([]int32{int32(len(space.ModelState))}, m.NumStates()+1)
	for s, state := range space.ModelState {
		index[state] = int32(s)
	}
	if ends {
		space.ModelState = append(space.ModelState, -1)
	}
	return index
}

// compare orders names by length and then by text, which is rising order for numbers.
func (n *Names) compare(a, b int32) int {
	if n.text == nil {
		return cmp.Compare(a, b)
	}
	return cmp.Or(len(n.text[a])-len(n.text[b]), strings.Compare(n.text[a], n.text[b]))
}

func (space *Space) addPairs(s int, index []int32) {
	m := space.Model
	var pairs []int32
	for pair, end := m.Pairs(int(space.ModelState[s])); pair < end; pair++ {
		pairs = append(pairs, int32(pair))
	}
	slices.SortFunc(pairs, func(a, b int32) int { return m.actions.compare(m.rows.Action[a], m.rows.Action[b]) })
	var row []outcome
	for _, pair := range pairs {
		row = row[:0]
		for e, end := m.Entries(int(pair)); e < end && m.discount > 0; e++ {
			row = append(row, outcome{next: index[m.rows.Next[e]], weight: m.rows.Weight[e]})
		}
		slices.SortFunc(row, func(a, b outcome) int { return cmp.Or(cmp.Compare(a.next, b.next), cmp.Compare(a.weight, b.weight)) })
		space.addPair(s, pair, row)
	}
}

func (space *Space) addPair(s int, modelPair int32, row []outcome) {
	sum := 0.0
	for _, o := range row {
		sum += o.weight
	}
	for _, o := range row {
		space.Next = append(space.Next, o.next)
		space.Weight = append(space.Weight, o.weight)
		space.Probability = append(space.Probability, o.weight/sum)
	}
	space.State = append(space.State, int32(s))
	space.ModelPair = append(space.ModelPair, modelPair)
	space.FirstEntry = append(space.FirstEntry, int32(len(space.Next)))
}

// NumStates returns the number of reachable states, the absorbing one included.
func (space *Space) NumStates() int { return len(space.ModelState) }

// NumPairs returns the number of reachable pairs, the absorbing one included.
func (space *Space) NumPairs() int { return len(space.ModelPair) }

// Pairs returns the range of a state's pairs: first to end-1.
func (space *Space) Pairs(state int) (first, end int) {
	return int(space.FirstPair[state]), int(space.FirstPair[state+1])
}

// Starts reports whether an episode can begin in a state, even if Start underflows there.
func (space *Space) Starts(state int) bool {
	m := space.Model
	if own := space.ModelState[state]; own >= 0 {
		return m.startWeights[own] > 0
	}
	for s, weight := range m.startWeights {
		if weight > 0 && m.terminal[s] {
			return true
		}
	}
	return false
}

// Row returns where a pair leads, and with what probabilities. At discount 0 a
// row may be empty.
func (space *Space) Row(pair int) (next []int32, probability []float64) {
	first, end := space.FirstEntry[pair], space.FirstEntry[pair+1]
	return space.Next[first:end], space.Probability[first:end]
}

// Weights returns a policy's weights, as given, on the space's pairs.
func (space *Space) Weights(p *Policy) ([]float64, error) {
	if err := p.Fits(space.Model); err != nil {
		return nil, err
	}
	weights := make([]float64, space.NumPairs())
	for i, pair := range space.ModelPair {
		if weights[i] = 1; pair >= 0 {
			weights[i] = p.weights[pair]
		}
	}
	return weights, nil
}

// Shares divides weights on the pairs by their state's sum, which turns an
// occupancy into its policy. A state with no weight gets equal shares.
func (space *Space) Shares(weights []float64) []float64 {
	shares := make([]float64, len(weights))
	for s := range space.NumStates() {
		first, end := space.Pairs(s)
		sum := 0.0
		for _, weight := range weights[first:end] {
			sum += max(weight, 0)
		}
		for i := first; i < end; i++ {
			if shares[i] = max(weights[i], 0) / sum; !(sum > 0) {
				shares[i] = 1 / float64(end-first)
			}
		}
	}
	return shares
}

// Policy turns weights on the space's pairs into a policy of the model. It acts
// uniformly in states that the space lacks.
func (space *Space) Policy(name string, weights []float64) (*Policy, error) {
	all := UniformPolicy(space.Model).weights
	for i, pair := range space.ModelPair {
		if pair >= 0 {
			all[pair] = weights[i]
		}
	}
	return NewPolicy(space.Model, name, all)
}
