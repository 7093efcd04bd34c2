package mdp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// A Feature is one entry of a sparse vector.
type Feature struct {
	Index int
	Value float64
}

// Dot returns the inner product of a sparse vector and a dense one.
func Dot(features []Feature, weights []float64) (sum float64) {
	for _, f := range features {
		sum += f.Value * weights[f.Index]
	}
	return sum
}

// Features describe states by sparse vectors. They are safe for concurrent use.
type Features[S any] interface {
	// Len returns the vectors' length. Indices count from 0.
	Len() int
	// AppendState appends a state's entries to dst, each index at most once. It
	// allocates nothing if dst has room.
	AppendState(dst []Feature, state S) []Feature
}

// PairFeatures are Features of a state together with an available action.
type PairFeatures[S any] interface {
	Len() int
	AppendPair(dst []Feature, state S, action int) []Feature
}

// OneHot gives each of that many states a feature of its own.
type OneHot int

// Len returns the number of states.
func (n OneHot) Len() int { return int(n) }

// AppendState appends the state's own feature.
func (OneHot) AppendState(dst []Feature, state int) []Feature { return append(dst, Feature{state, 1}) }

// PerAction gives each action its own copy of a state's features: feature i
// becomes action·Len + i.
func PerAction[S any](features Features[S], actions int) PairFeatures[S] {
	return perAction[S]{features, features.Len(), actions}
}

type perAction[S any] struct {
	features       Features[S]
	width, actions int
}

func (p perAction[S]) Len() int { return p.width * p.actions }

func (p perAction[S]) AppendPair(dst []Feature, state S, action int) []Feature {
	first := len(dst)
	dst = p.features.AppendState(dst, state)
	for i := first; i < len(dst); i++ {
		dst[i].Index += action * p.width
	}
	return dst
}

// A FeatureTable lists the features of a model's states, or of its pairs.
type FeatureTable struct {
	model   *Model
	byPair  bool
	width   int
	first   []int
	entries []Feature
}

// NewStateFeatures takes one sparse vector of the given length for each state.
func NewStateFeatures(m *Model, length int, rows [][]Feature) (*FeatureTable, error) {
	return newFeatureTable(&FeatureTable{model: m, width: length}, rows, m.NumStates())
}

// NewPairFeatures takes one sparse vector of the given length for each pair.
func NewPairFeatures(m *Model, length int, rows [][]Feature) (*FeatureTable, error) {
	return newFeatureTable(&FeatureTable{model: m, width: length, byPair: true}, rows, m.NumPairs())
}

func newFeatureTable(t *FeatureTable, rows [][]Feature, want int) (*FeatureTable, error) {
	if len(rows) != want {
		return nil, fmt.Errorf("the features have %d rows, not %d", len(rows), want)
	}
	t.first = make([]int, 1, want+1)
	for r, row := range rows {
		row = slices.SortedFunc(slices.Values(row), func(a, b Feature) int { return cmp.Compare(a.Index, b.Index) })
		for i, f := range row {
			switch {
			case f.Index < 0 || f.Index >= t.width || i > 0 && f.Index == row[i-1].Index:
				return nil, fmt.Errorf("row %d: feature %d is repeated, or is not from 0 to %d", r, f.Index, t.width-1)
			case math.IsNaN(f.Value) || math.IsInf(f.Value, 0):
				return nil, fmt.Errorf("row %d: feature %d is %v", r, f.Index, f.Value)
			case f.Value != 0:
				t.entries = append(t.entries, f)
			}
		}
		t.first = append(t.first, len(t.entries))
	}
	if len(t.entries) == 0 {
		return nil, errors.New("every feature is 0")
	}
	return t, nil
}

// States returns the features of states, unless the table lists pairs.
func (t *FeatureTable) States() (features Features[int], ok bool) {
	if t.byPair {
		return nil, false
	}
	return stateRows{t}, true
}

// Pairs returns the features of pairs. A table of states is copied PerAction.
func (t *FeatureTable) Pairs() PairFeatures[int] {
	if t.byPair {
		return pairRows{t}
	}
	return PerAction[int](stateRows{t}, t.model.actions.Len())
}

func (t *FeatureTable) row(r int) []Feature { return t.entries[t.first[r]:t.first[r+1]] }

type stateRows struct{ table *FeatureTable }

func (r stateRows) Len() int { return r.table.width }

func (r stateRows) AppendState(dst []Feature, state int) []Feature {
	return append(dst, r.table.row(state)...)
}

type pairRows struct{ table *FeatureTable }

func (r pairRows) Len() int { return r.table.width }

func (r pairRows) AppendPair(dst []Feature, state, action int) []Feature {
	if pair, available := r.table.model.Pair(state, action); available {
		return append(dst, r.table.row(pair)...)
	}
	return dst
}
