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
// The best pair keeps a tie, except at 0, where nothing may have been learned yet.
func (n *node) follows(pair int32, value, change float64) bool {
	n.mean += change * n.share
	if pair == n.best {
		n.value = value
	} else if value > n.rival {
		n.rival = value
	}
	return n.value >= n.rival && n.value != 0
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

// ordered turns a float's bits into an integer of the same order, and back.
// The maximum of integers needs no branch.
func ordered(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) }

// rank finds a state's best pair afresh, and breaks ties at random.
func (t *table) rank(n *node) {
	cells := t.cells[n.first : n.first+n.count]
	best, top, sum := 0, ordered(-1<<52), 0.0 // -1<<52 is the bits of -Inf.
	second := top
	for i := range cells {
		key := ordered(int64(math.Float64bits(cells[i].value)))
		if key > top {
			best = i
		}
		top, second, sum = max(top, key), max(second, min(top, key)), sum+cells[i].value
	}
	n.value, n.rival = math.Float64frombits(uint64(ordered(top))), math.Float64frombits(uint64(ordered(second)))
	for i, ties := best+1, 1; top == second && i < len(cells); i++ {
		if cells[i].value == n.value {
			if ties++; t.random.IntN(ties) == 0 {
				best = i
			}
		}
	}
	n.best, n.mean = n.first+int32(best), sum*n.share
}
