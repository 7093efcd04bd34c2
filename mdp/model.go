// Package mdp holds finite Markov decision processes, their policies and their
// occupancies. It knows no algorithm.
//
// A pair is a state with one of its available actions. A model stores one sparse
// row of transitions for each pair, and is validated once, when it is built.
//
// Probabilities are kept as they were given, and stand for the exact ratios p/Σp
// of those float64 values. Every bound in this module is about that exact model.
//
// An episode ends on a terminated transition, or on reaching a terminal state:
// one with no actions, or whose every action stays put with reward 0.
package mdp

import (
	"errors"
	"fmt"
	"slices"
)

// Errors for a model that lacks what a task needs.
var (
	ErrNoDiscount = errors.New("the model has no discount")
	ErrNoStart    = errors.New("the model has no start")
	ErrNoRewards  = errors.New("the model has no rewards")
)

// Rows is a model's sparse storage. The slices are shared: do not change them.
type Rows struct {
	// The pairs of state s are FirstPair[s] to FirstPair[s+1]-1, by rising Action.
	FirstPair []int32
	Action    []int32
	// The entries of pair i are FirstEntry[i] to FirstEntry[i+1]-1.
	FirstEntry []int32
	// Next lists distinct states in rising order, then Model.End once for each
	// way in which the episode can end.
	Next []int32
	// Weight holds the probabilities as given, all above 0.
	Weight []float64
	// Probability is Weight over its row's sum. In a row of k entries, its
	// relative error is at most (k+1)·2⁻⁵¹.
	Probability []float64
	// Reward is each pair's expected reward (or cost), within Model.RewardError.
	Reward []float64
}

// A Model is a finite MDP. It never changes, and is safe for concurrent use.
type Model struct {
	states, actions *Names
	rows            Rows
	terminal        []bool
	entryReward     []float64 // nil if no pair's reward depends on its outcome
	rewardError     float64
	endings         []ending // by rising entry
	endLabels       []string

	hasRewards, minimize bool
	hasDiscount          bool
	discount             float64
	startWeights, start  []float64
	notes                []string
}

// An ending says where an entry that ends the episode lands: at a state or,
// counting on from the last state, at an end label.
type ending struct{ entry, landing int32 }

// States returns the names of the states.
func (m *Model) States() *Names { return m.states }

// Actions returns the names of the actions.
func (m *Model) Actions() *Names { return m.actions }

// NumStates returns the number of states.
func (m *Model) NumStates() int { return m.states.Len() }

// NumPairs returns the number of pairs, reachable or not.
func (m *Model) NumPairs() int { return len(m.rows.Action) }

// End is the next state of a transition that ends the episode. It equals
// NumStates, so a value vector with one extra 0 needs no special case.
func (m *Model) End() int { return m.NumStates() }

// Rows returns the sparse storage.
func (m *Model) Rows() Rows { return m.rows }

// Pairs returns the range of a state's pairs: first to end-1.
func (m *Model) Pairs(state int) (first, end int) {
	return int(m.rows.FirstPair[state]), int(m.rows.FirstPair[state+1])
}

// Entries returns the range of a pair's entries: first to end-1.
func (m *Model) Entries(pair int) (first, end int) {
	return int(m.rows.FirstEntry[pair]), int(m.rows.FirstEntry[pair+1])
}

// Pair finds the pair of a state and an action, if the action is available there.
func (m *Model) Pair(state, action int) (pair int, ok bool) {
	first, end := m.Pairs(state)
	at, ok := slices.BinarySearch(m.rows.Action[first:end], int32(action))
	return first + at, ok
}

// Terminal reports whether the episode is over in a state. Any pairs that such
// a state has lead to End with reward 0.
func (m *Model) Terminal(state int) bool { return m.terminal[state] }

// Ends reports whether any episode can end.
func (m *Model) Ends() bool { return len(m.endings) > 0 || slices.Contains(m.terminal, true) }

// NextName returns the name that an entry's next state was given, even if the
// episode ends there. It may be empty for a terminated transition.
func (m *Model) NextName(entry int) string {
	next := m.Landing(entry)
	if next >= m.NumStates() {
		return m.endLabels[next-m.NumStates()]
	}
	return m.states.Name(next)
}

// Landing returns an entry's next state, even if the episode ends there. Past
// the last state, it counts on through EndLabels.
func (m *Model) Landing(entry int) int {
	if next := int(m.rows.Next[entry]); next != m.End() {
		return next
	}
	at, _ := slices.BinarySearchFunc(m.endings, entry, func(e ending, entry int) int { return int(e.entry) - entry })
	return int(m.endings[at].landing)
}

// EndLabels lists the names that are not states, and that only terminated transitions lead to.
func (m *Model) EndLabels() []string { return slices.Clone(m.endLabels) }

// EntryRewards returns every entry's reward, or nil if each pair has just one. Do not change it.
func (m *Model) EntryRewards() []float64 { return m.entryReward }

// EntryReward returns the reward paid on one of a pair's entries.
func (m *Model) EntryReward(pair, entry int) float64 {
	if m.entryReward == nil {
		return m.rows.Reward[pair]
	}
	return m.entryReward[entry]
}

// RewardError bounds the rounding error of every expected reward in Rows.
func (m *Model) RewardError() float64 { return m.rewardError }

// HasRewards is false for a model of dynamics alone, whose rewards read as 0.
func (m *Model) HasRewards() bool { return m.hasRewards }

// Minimize reports whether the rewards are costs.
func (m *Model) Minimize() bool { return m.minimize }

// Discount returns the discount, if the model has one.
func (m *Model) Discount() (discount float64, ok bool) { return m.discount, m.hasDiscount }

// Start returns each state's probability at the start, or nil if the model has no start.
func (m *Model) Start() []float64 { return m.start }

// StartWeights returns the start as it was given.
func (m *Model) StartWeights() []float64 { return m.startWeights }

// Notes lists what was assumed in building the model.
func (m *Model) Notes() []string { return slices.Clone(m.notes) }

// WithNotes returns a copy with more notes. Like the other With methods, it shares the rows.
func (m *Model) WithNotes(notes ...string) *Model {
	changed := *m
	changed.notes = slices.Concat(m.notes, notes)
	return &changed
}

// WithMinimize returns a copy whose rewards are, or are not, costs.
func (m *Model) WithMinimize(minimize bool) *Model {
	changed := *m
	changed.minimize = minimize
	return &changed
}

// WithDiscount returns a copy with a discount from 0 to 1.
func (m *Model) WithDiscount(discount float64) (*Model, error) {
	if !(discount >= 0 && discount <= 1) {
		return nil, fmt.Errorf("the discount must be from 0 to 1, not %v", discount)
	}
	changed := *m
	changed.discount, changed.hasDiscount = max(discount, 0), true // max turns -0 into 0
	return &changed, nil
}

// WithStart returns a copy that starts in each state in proportion to its weight.
func (m *Model) WithStart(weights []float64) (*Model, error) {
	if len(weights) != m.NumStates() {
		return nil, fmt.Errorf("the start has %d probabilities for %d states", len(weights), m.NumStates())
	}
	changed := *m
	changed.startWeights, changed.start = slices.Clone(weights), make([]float64, len(weights))
	if err := divideBySum(changed.start, weights); err != nil {
		return nil, fmt.Errorf("the start: %w", err)
	}
	return &changed, nil
}

// WithStartState returns a copy that always starts in the named state.
func (m *Model) WithStartState(name string) (*Model, error) {
	state, ok := m.states.Index(name)
	if !ok {
		return nil, fmt.Errorf("the start %q is not a state; %s", name, m.states.Hint(name))
	}
	weights := make([]float64, m.NumStates())
	weights[state] = 1
	return m.WithStart(weights)
}

// WithUniformStart returns a copy that starts in every state alike.
func (m *Model) WithUniformStart() *Model {
	changed := *m
	changed.startWeights = slices.Repeat([]float64{1 / float64(m.NumStates())}, m.NumStates())
	changed.start = changed.startWeights
	return &changed
}
