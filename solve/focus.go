package solve

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
)

const (
	blockSize = 64
	// A model is deep, like a grid, if it takes this many steps to reach this many states.
	probeSteps, probeStates = 10, 2048
)

// focusOnRewards suits a deep model in which few states have more than the least
// of the best rewards, which v holds. Value spreads from those few, and all else
// stays at the least. It reports whether the model is of that kind.
func (p *problem) focusOnRewards(ctx context.Context, v []float64, threshold float64) bool {
	if p.states < probeStates {
		return false
	}
	least := slices.Min(v[:p.states])
	var seeds []int32
	for s, reward := range v[:p.states] {
		if reward > least {
			if seeds = append(seeds, int32(s)); len(seeds) > p.states/16 {
				return false
			}
		}
	}
	if !p.deep() || p.ends && least > 0 {
		return false
	}
	for s := range p.states {
		v[s] = least / (1 - p.discount)
	}
	p.focus(ctx, v, seeds, threshold, least < 0, false)
	return true
}

// focusOnEnds suits a deep model in which value spreads from the ends of
// episodes. It reports whether the model is deep.
func (p *problem) focusOnEnds(ctx context.Context, v []float64, threshold float64) bool {
	if p.states < probeStates || !p.deep() {
		return false
	}
	if p.discount < 1 { // From below, the best pair is the one that leads to fresh values.
		least := min(0, p.backupZero(v, make([]float64, p.states), make([]int32, p.states)).low)
		for s := range p.states {
			v[s] = least / (1 - p.discount)
		}
	}
	p.focus(ctx, v, nil, threshold, true, true)
	return true
}

// deep reports whether the states within a few steps of one state are few. It
// reads a bounded number of entries, and a model that is small or banded passes.
func (p *problem) deep() bool {
	if p.states <= probeStates {
		return true
	}
	budget := 256 * probeStates
	seen := make([]bool, p.states+1)
	seen[p.states] = true
	queue := []int32{int32(p.states / 2)}
	for step, at := 0, 0; step < probeSteps; step++ {
		for end := len(queue); at < end; at++ {
			successors := p.successors(int(queue[at]))
			for _, next := range successors {
				if !seen[next] {
					seen[next], queue = true, append(queue, next)
				}
			}
			if len(queue) > probeStates {
				return false
			} else if budget -= len(successors); budget < 0 {
				return true
			}
		}
	}
	return true
}

// focus runs Gauss–Seidel value iteration outwards from the seeds, and from the
// ends if asked. It revisits a block of states only once its inputs have moved by
// threshold, and gives up at about the work of solving by elimination. Unless
// everywhere is set, v must already be settled away from the seeds and the ends.
func (p *problem) focus(ctx context.Context, v []float64, seeds []int32, threshold float64, fromEnds, everywhere bool) {
	n := p.states
	sources := p.sources()
	if fromEnds {
		seeds = append(seeds, sources.of(int32(n))...)
	}
	order, place, seeded, depth := outwards(sources, seeds, n)
	blocks := make([]*block, (n+blockSize-1)/blockSize)
	pending, x := make([]float64, len(blocks)), make([]float64, n+1)
	for at, s := range order {
		if x[at] = v[s]; at < seeded || everywhere {
			pending[at/blockSize] = math.Inf(1)
		}
	}
	relax := func(first, end int) (count int) {
		for i := first; i < end; i++ {
			if pending[i] <= threshold {
				continue
			}
			if blocks[i] == nil {
				blocks[i] = p.newBlock(order[i*blockSize:min(n, (i+1)*blockSize)], place, sources)
			}
			pending[i], count = 0, count+1
			moved := blocks[i].relax(x, i*blockSize)
			for _, reader := range blocks[i].readers {
				pending[reader] += moved
			}
		}
		return count
	}
	reach := p.bandwidth(sources, place)/blockSize + 1
	sweeps := 8 + 6*n/depth
	if p.pairs() <= n { // With no choices, one linear solve is all that the other way takes.
		sweeps = min(sweeps, 40)
	}
	for budget := sweeps * n; budget > 0 && ctx.Err() == nil; {
		first, end := 0, len(pending)
		for first < end && pending[first] <= threshold {
			first++
		}
		for first < end && pending[end-1] <= threshold {
			end--
		}
		if first == end {
			break
		}
		budget -= blockSize*p.inStrips(first, end, len(blocks), reach, relax) + len(blocks)/8
	}
	for at, s := range order {
		v[s] = x[at]
	}
}

// inStrips relaxes the blocks from first to end-1, and on to last if the change spreads.
// Even strips go together, then odd ones. A strip is wider than twice the reach
// of a block, so those that run together share nothing.
func (p *problem) inStrips(first, end, last, reach int, relax func(first, end int) int) int {
	const maxPairs = 4
	pairs := min(maxPairs, (end-first)/(2*max(2*reach, 16))) &^ 1
	if pairs == 0 {
		return relax(first, last)
	}
	var count atomic.Int64
	for parity := range 2 {
		p.crew.run(pairs, func(i int) {
			strip, strips := 2*i+parity, 2*pairs
			from, to := first+strip*(end-first)/strips, first+(strip+1)*(end-first)/strips
			if strip == strips-1 {
				to = last
			}
			count.Add(int64(relax(from, to)))
		})
	}
	return int(count.Load())
}

// bandwidth returns the largest distance between the places of a state and one of its sources.
func (p *problem) bandwidth(sources lists, place []int32) int {
	return int(p.each(len(sources.items), func(first, end int) span {
		var widest int32
		for s := first; s < end; s++ {
			for _, source := range sources.of(int32(s)) {
				widest = max(widest, place[source]-place[s], place[s]-place[source])
			}
		}
		return span{size: float64(widest)}
	}).size)
}

// outwards orders the states breadth-first from the seeds, against the flow. It
// returns the order, its inverse, the number of distinct seeds and the number of layers.
func outwards(sources lists, seeds []int32, n int) (order, place []int32, seeded, depth int) {
	order, place = make([]int32, 0, n), slices.Repeat([]int32{-1}, n+1)
	place[n] = int32(n)
	add := func(states ...int32) {
		for _, s := range states {
			if place[s] < 0 {
				place[s], order = int32(len(order)), append(order, s)
			}
		}
	}
	add(seeds...)
	seeded = len(order)
	for at := 0; at < len(order); depth++ {
		for end := len(order); at < end; at++ {
			add(sources.of(order[at])...)
		}
	}
	for s := 0; len(order) < n; s++ {
		add(int32(s))
	}
	return order, place, seeded, max(depth, 1)
}

// lists holds one list for each state, and one for the end.
type lists struct{ first, items []int32 }

func (l lists) of(s int32) []int32 { return l.items[l.first[s]:l.first[s+1]] }

// transposed lists, for each state, the owners of the entries that lead to it.
func (p *problem) transposed(owners int, entries func(owner int) []int32) lists {
	first, last := make([]int32, p.states+3), make([]int32, p.states+1)
	for owner := range int32(owners) {
		for _, next := range entries(int(owner)) {
			if last[next] != owner+1 {
				last[next] = owner + 1
				first[next+2]++
			}
		}
	}
	for s := range p.states + 2 {
		first[s+1] += first[s]
	}
	items := make([]int32, first[p.states+2])
	for owner := range int32(owners) {
		for _, next := range entries(int(owner)) {
			if last[next] != ^owner {
				last[next], items[first[next+1]] = ^owner, owner
				first[next+1]++
			}
		}
	}
	return lists{first, items}
}

// sources lists the states that lead to each state.
func (p *problem) sources() lists { return p.transposed(p.states, p.successors) }
