package solve

import (
	"math"
	"slices"
	"unsafe"
)

// A block is a copy of a few states' rows, renumbered, with the discount and the
// self-loops folded in: Q = (r + γ Σ P·v over other states) / (1 − γ P(stay)).
type block struct {
	counts  []int32 // how many pieces each state has
	pieces  []piece
	readers []int32 // the blocks that hold a source of one of its states
}

// A piece holds up to three of a pair's entries, so that the usual short row needs no loop.
type piece struct {
	next   [3]int32
	more   bool // the next piece belongs to the same pair
	weight [3]float64
	reward float64
}

func (p *problem) newBlock(states, place []int32, sources lists) *block {
	b := &block{counts: make([]int32, len(states))}
	p.touch(states)
	room := 0
	for _, s := range states {
		for pair := p.firstPair[s]; pair < p.firstPair[s+1]; pair++ {
			room += int(p.firstEntry[pair+1]-p.firstEntry[pair]+2) / 3
		}
	}
	b.pieces = make([]piece, 0, room)
	for i, s := range states {
		before := len(b.pieces)
		for pair := p.firstPair[s]; pair < p.firstPair[s+1]; pair++ {
			b.addPair(p, pair, s, place)
		}
		if len(b.pieces) == before {
			b.pieces = append(b.pieces, p.blankPiece())
		}
		b.counts[i] = int32(len(b.pieces) - before)
		for _, source := range sources.of(s) {
			if reader := place[source] / blockSize; source != s && !slices.Contains(b.readers, reader) {
				b.readers = append(b.readers, reader)
			}
		}
	}
	return b
}

// touch reads a little of each state's rows, so that their cache misses overlap.
//
//go:noinline
func (p *problem) touch(states []int32) (ignored float64) {
	for _, s := range states {
		if first, end := p.firstEntry[p.firstPair[s]], p.firstEntry[p.firstPair[s+1]]; first < end {
			ignored += p.reward[p.firstPair[s]] + p.probability[first] + p.probability[end-1] + float64(p.next[first]^p.next[end-1])
		}
	}
	return ignored
}

// blankPiece reads only the end's value, which no thread writes.
func (p *problem) blankPiece() piece {
	end := int32(p.states)
	return piece{next: [3]int32{end, end, end}}
}

func (b *block) addPair(p *problem, pair, s int32, place []int32) {
	scale := 1 / p.leaving(pair, int(s))
	if scale > maxValue { // At discount 1 it stays for ever, and loses.
		return
	}
	current, used := p.blankPiece(), 0
	current.reward = p.reward[pair] * scale
	next, probability := p.row(pair)
	for e, target := range next {
		if target == s {
			continue
		}
		if used == len(current.next) {
			current.more = true
			b.pieces, current, used = append(b.pieces, current), p.blankPiece(), 0
		}
		current.next[used], current.weight[used] = place[target], p.discount*scale*probability[e]
		used++
	}
	b.pieces = append(b.pieces, current)
}

// relax backs up the block's states, which begin at first, in place. It returns the largest change.
func (b *block) relax(x []float64, first int) (moved float64) {
	base, pieces, own := unsafe.Pointer(&x[0]), b.pieces, x[first:][:len(b.counts)]
	at := func(s int32) float64 { return *(*float64)(unsafe.Add(base, 8*int(s))) }
	for s, count := range b.counts {
		best, carried := math.Inf(-1), 0.0
		for i := range pieces[:count] {
			c := &pieces[i]
			q := (c.reward + carried + c.weight[0]*at(c.next[0])) + (c.weight[1]*at(c.next[1]) + c.weight[2]*at(c.next[2]))
			if carried = 0; c.more {
				carried = q
			} else if q > best {
				best = q
			}
		}
		if change := math.Abs(best - own[s]); change > moved {
			moved = change
		}
		own[s], pieces = best, pieces[count:]
	}
	return moved
}
