package tabular

import (
	"math"

	"github.com/polycover/polycover/mdp"
)

type estimate struct{ value, visits float64 }

// move takes an estimate toward a target of some weight, and returns the change.
// A step size of 0 asks for the default.
func (e *estimate) move(target, weight, stepSize, memory float64) float64 {
	if stepSize == 0 {
		stepSize = memory * weight / (memory*weight + e.visits)
		e.visits += weight
	}
	change := stepSize * (target - e.value)
	e.value += change
	return change
}

// A cell keeps all that a step needs of a pair in one cache line.
type cell struct {
	estimate
	gain float64
	next int // -1 if the pair has several outcomes
}

// A node keeps a state's greedy choice, so that most steps need no maximum.
type node struct {
	value, mean        float64 // of the best pair, and of all
	rival              float64 // at least the value of every other pair
	share              float64 // 1/count
	best, first, count int32   // count is 0 where the episode is over
}

// choose draws an ε-greedy pair from 64 random bits; threshold is ε·2³².
func (n *node) choose(bits, threshold uint64) int32 {
	if bits>>32 < threshold {
		return n.first + int32(uint64(uint32(bits))*uint64(n.count)>>32)
	}
	return n.best
}

// follows takes in a pair's new value. It is false if the best pair may have changed.
func (n *node) follows(pair int32, value, change float64) bool {
	n.mean += change * n.share
	if pair == n.best {
		n.value = value
	} else if value > n.rival {
		n.rival = value
	}
	return n.value > n.rival
}

type table struct {
	cells  []cell
	nodes  []node // The last is the end.
	random *mdp.Rand
}

func newTable(m *mdp.Model, sign float64, random *mdp.Rand) table {
	t := table{make([]cell, m.NumPairs()), make([]node, m.NumStates()+1), random}
	for pair := range t.cells {
		t.cells[pair].next = -1
		if first, end := m.Entries(pair); end == first+1 {
			t.cells[pair].next, t.cells[pair].gain = int(m.Rows().Next[first]), sign*m.EntryReward(pair, first)
		}
	}
	for state := range m.NumStates() {
		first, end := m.Pairs(state)
		if t.nodes[state].best = int32(first); !m.Terminal(state) {
			t.nodes[state] = node{first: int32(first), count: int32(end - first), share: 1 / float64(end-first)}
		}
	}
	t.fill(0)
	return t
}

func (t *table) fill(value float64) {
	for state := range t.nodes {
		if n := &t.nodes[state]; n.count > 0 {
			for pair := n.first; pair < n.first+n.count; pair++ {
				t.cells[pair].value = value
			}
			t.rank(n)
		}
	}
}

// rank finds a state's best pair afresh, and breaks ties at random.
func (t *table) rank(n *node) {
	cells := t.cells[n.first : n.first+n.count]
	best, ties, value, rival, sum := 0, 0, math.Inf(-1), math.Inf(-1), 0.0
	for i := range cells {
		q := cells[i].value
		sum += q
		switch {
		case q > value:
			best, ties, value, rival = i, 1, q, value
		case q == value:
			if ties, rival = ties+1, q; t.random.IntN(ties) == 0 {
				best = i
			}
		case q > rival:
			rival = q
		}
	}
	n.best, n.value, n.rival, n.mean = n.first+int32(best), value, rival, sum*n.share
}
