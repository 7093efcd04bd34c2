package solve

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/polycover/polycover/internal/memory"
	"github.com/polycover/polycover/internal/sparse"
)

// A chain is a compact copy of the rows of one deterministic policy. Each state
// has room for its longest row, so only the rows that change are copied again.
type chain struct {
	sparse.Chain
	of     *problem
	reward []float64
	held   []int32 // nil if the problem has no choices, and its rows serve as they are
	width  int32   // if not 0, every row is padded to this length with zeros
	system sparse.System
}

func newChain(p *problem) *chain {
	n := p.states
	c := &chain{of: p, system: sparse.System{Graph: p.graph}}
	if p.pairs() == n && longest(p.firstPair) == 1 {
		c.Chain = sparse.Chain{First: p.firstEntry[:n], End: p.firstEntry[1:], Next: p.next, Probability: p.probability, Discount: p.discount}
		c.reward = p.reward
		return c
	}
	first := make([]int32, n+1)
	if p.longestRow <= 4 {
		c.width = int32(max(2, p.longestRow))
	}
	for s := range n {
		length := max(1, c.width)
		for pair := p.firstPair[s]; c.width == 0 && pair < p.firstPair[s+1]; pair++ {
			length = max(length, p.firstEntry[pair+1]-p.firstEntry[pair])
		}
		first[s+1] = first[s] + length
	}
	c.Chain = sparse.Chain{First: first, End: make([]int32, n), Next: memory.Zeros[int32](int(first[n])), Probability: memory.Zeros[float64](int(first[n])), Discount: p.discount}
	c.reward, c.held = make([]float64, n), slices.Repeat([]int32{-2}, n)
	return c
}

// follow makes the chain that of the given pairs, and returns how many changed.
func (c *chain) follow(pairs []int32) int {
	if c.held == nil {
		return 0
	}
	var total atomic.Int64
	c.of.each(len(c.Next), func(first, end int) span {
		changed := int64(0)
		for s := first; s < end; s++ {
			pair, at := pairs[s], c.First[s]
			if pair == c.held[s] {
				continue
			}
			c.held[s], changed = pair, changed+1
			if pair < 0 {
				c.Next[at], c.Probability[at], c.End[s] = int32(c.Size()), 1, at+1
				continue
			}
			next, probability := c.of.row(pair)
			for e, target := range next {
				c.Next[int(at)+e], c.Probability[int(at)+e] = target, probability[e]
			}
			for e := at + int32(len(next)); e < at+c.width; e++ {
				c.Probability[e] = 0
			}
			c.End[s], c.reward[s] = at+int32(len(next)), c.of.reward[pair]
		}
		total.Add(changed)
		return span{}
	})
	return int(total.Load())
}

// sweep sets dst to r + γPv. If asked to measure, it returns the span of dst − v.
func (c *chain) sweep(dst, v []float64, measure bool) span {
	return c.of.each(len(c.Next), func(first, end int) span {
		c.sweepRange(dst, v, first, end)
		if !measure {
			return emptySpan
		}
		return spanOf(dst[first:end], v[first:end])
	})
}

func (c *chain) sweepRange(dst, v []float64, first, end int) {
	next, probability, from := unsafe.SliceData(c.Next), unsafe.SliceData(c.Probability), unsafe.SliceData(v)
	dst = dst[first:end]
	firsts, ends, rewards, discount := c.First[first:][:len(dst)], c.End[first:][:len(dst)], c.reward[first:][:len(dst)], c.Discount
	switch {
	case c.width == 2:
		for s := range dst {
			dst[s] = rewards[s] + discount*sparse.Dot2(next, probability, from, 2*(first+s))
		}
	case c.width == 3:
		for s := range dst {
			e := 3 * (first + s)
			dst[s] = rewards[s] + discount*(sparse.Dot2(next, probability, from, e)+sparse.Term(next, probability, from, e+2))
		}
	case c.width == 4:
		for s := range dst {
			e := 4 * (first + s)
			dst[s] = rewards[s] + discount*(sparse.Dot2(next, probability, from, e)+sparse.Dot2(next, probability, from, e+2))
		}
	case len(c.Next) >= skipLength*c.Size():
		for s := range dst {
			dst[s] = rewards[s] + discount*sparse.LongDot(next, probability, from, firsts[s], ends[s])
		}
	default:
		for s := range dst {
			dst[s] = rewards[s] + discount*sparse.Dot(next, probability, from, firsts[s], ends[s])
		}
	}
}
