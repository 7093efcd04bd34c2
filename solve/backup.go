package solve

import (
	"bytes"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/polycover/polycover/internal/memory"
	"github.com/polycover/polycover/internal/sparse"
)

const (
	// Rows of this mean length are worth skipping, and worth searching for copies.
	skipLength, shareLength = 6, 24
)

// A bellman applies backups to one problem, and remembers what makes the next one cheaper.
type bellman struct {
	*problem
	// A pair cannot be the best until drift, the sum of the spans of the steps
	// between one backup's values and the next's, has passed its dormant level.
	dormant, last []float64
	drift         float64
	// shared gives each pair's place in distinct, a list of pairs whose rows stand for all.
	shared, distinct []int32
	sums             []float64
	prepared         bool
}

// backup sets dst to Tv and pairs to the greedy pairs, and returns the span of Tv − v.
func (b *bellman) backup(dst, v []float64, pairs []int32) span {
	if !b.prepared {
		b.prepared = true
		if len(b.next) >= shareLength*b.pairs() {
			b.share()
		}
		if b.shared == nil && len(b.next) >= skipLength*b.pairs() && b.pairs() > 2*b.states {
			b.dormant, b.last = memory.Zeros[float64](b.pairs()), slices.Clone(v)
		}
	}
	switch {
	case b.shared != nil:
		return b.backupShared(dst, v, pairs)
	case b.dormant != nil:
		return b.backupAwake(dst, v, pairs)
	}
	return b.each(len(b.next), func(first, end int) span { return b.backupRange(dst, v, pairs, first, end) })
}

func (p *problem) backupRange(dst, v []float64, pairs []int32, first, end int) span {
	p.greedy(dst, v, pairs, first, end)
	return spanOf(dst[first:end], v[first:end])
}

// portableGreedy sets dst to Tv and pairs to the greedy pairs, for the states from first to end-1.
func (p *problem) portableGreedy(dst, v []float64, pairs []int32, first, end int) {
	const batch = 128 // states
	q := make([]float64, 0, 4*batch)
	for from := first; from < end; from += batch {
		to := min(end, from+batch)
		low, high := p.firstPair[from], p.firstPair[to]
		q = slices.Grow(q[:0], int(high-low))[:high-low]
		p.pairValues(q, v, low)
		p.choose(dst, pairs, q, from, to)
	}
}

// pairValues sets q to the Q under v of the pairs from first on.
func (p *problem) pairValues(q, v []float64, first int32) {
	next, probability, from := unsafe.SliceData(p.next), unsafe.SliceData(p.probability), unsafe.SliceData(v)
	rewards, ends, e, discount := p.reward[first:][:len(q)], p.firstEntry[first+1:][:len(q)], int(p.firstEntry[first]), p.discount
	for i := range q {
		end, sum := int(ends[i]), sparse.Term(next, probability, from, e) // No row is empty.
		if e+1 < end {
			if sum += sparse.Term(next, probability, from, e+1); e+2 < end {
				sum += sparse.Term(next, probability, from, e+2)
				for e += 3; e < end; e++ {
					sum += sparse.Term(next, probability, from, e)
				}
			}
		}
		q[i], e = rewards[i]+discount*sum, end
	}
}

// choose takes the first largest Q of each state from first to end-1. q begins at their first pair.
func (p *problem) choose(dst []float64, pairs []int32, q []float64, first, end int) {
	offset, ends := p.firstPair[first], p.firstPair[first+1:end+1]
	dst, pairs = dst[first:][:len(ends)], pairs[first:][:len(ends)]
	at := 0
	for s, stop := range ends {
		if stop := int(stop - offset); at < stop {
			best, choice := largest(q[at:stop])
			dst[s], pairs[s], at = best, offset+int32(at+choice), stop
		} else {
			dst[s], pairs[s] = 0, -1
		}
	}
}

// largest returns the first largest number, and its index. It compares integers
// that sort like the numbers, which compiles to moves where floats need branches.
func largest(q []float64) (value float64, index int) {
	best := int64(math.MinInt64)
	for i, value := range q {
		if key := sortKey(int64(math.Float64bits(value))); key > best {
			best, index = key, i
		}
	}
	return math.Float64frombits(uint64(sortKey(best))), index
}

// sortKey is its own inverse.
func sortKey(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) }

// best returns a state's largest Q under v, and the first pair that has it.
func (p *problem) best(v []float64, s int) (float64, int32) {
	first, end := p.firstPair[s], p.firstPair[s+1]
	if first == end {
		return 0, -1
	}
	next, probability, from := unsafe.SliceData(p.next), unsafe.SliceData(p.probability), unsafe.SliceData(v)
	rewards := p.reward[first:end]
	ends := p.firstEntry[first+1:][:len(rewards)]
	best, choice, entry, discount := math.Inf(-1), 0, p.firstEntry[first], p.discount
	for a, reward := range rewards {
		if q := reward + discount*sparse.Dot(next, probability, from, entry, ends[a]); q > best {
			best, choice = q, a
		}
		entry = ends[a]
	}
	return best, first + int32(choice)
}

// backupZero is the backup of v = 0, which reads no row.
func (p *problem) backupZero(dst, zeros []float64, pairs []int32) span {
	return p.each(p.pairs(), func(first, end int) span {
		p.choose(dst, pairs, p.reward[p.firstPair[first]:], first, end)
		return spanOf(dst[first:end], zeros[first:end])
	})
}

// backupAwake skips the pairs that were too far behind to have caught up.
func (b *bellman) backupAwake(dst, v []float64, pairs []int32) span {
	step := b.each(2*b.states, func(first, end int) span {
		defer copy(b.last[first:end], v[first:end])
		return spanOf(v[first:end], b.last[first:end])
	})
	b.drift = (b.drift + step.width() + 8*b.rounding(step.size)) * roundUp
	return b.each(len(b.next), func(first, end int) span {
		const batch = 256 // states
		var awake []int32
		var q []float64
		for from := first; from < end; from += batch {
			to := min(end, from+batch)
			awake = b.wake(awake, b.firstPair[from], b.firstPair[to])
			q = slices.Grow(q[:0], len(awake))[:len(awake)]
			b.rowSums(q, v, awake)
			for i, pair := range awake {
				q[i] = b.reward[pair] + b.discount*q[i]
			}
			for s, at := from, 0; s < to; s++ {
				begin := at
				for limit := b.firstPair[s+1]; at < len(awake) && awake[at] < limit; {
					at++
				}
				if dst[s], pairs[s] = 0, -1; begin < at {
					best, choice := largest(q[begin:at])
					level := b.drift - 4*unit*math.Abs(best)
					for i := begin; i < at; i++ {
						b.dormant[awake[i]] = level + (best-q[i])*(1-0x1p-40)
					}
					dst[s], pairs[s] = best, awake[begin+choice]
				}
			}
		}
		return spanOf(dst[first:end], v[first:end])
	})
}

// wake lists the pairs from first to end-1 that may be the best. It has no branch to mispredict.
func (b *bellman) wake(awake []int32, first, end int32) []int32 {
	awake = slices.Grow(awake[:0], int(end-first))[:end-first]
	count, drift := 0, b.drift
	for i, level := range b.dormant[first:end] {
		awake[count] = first + int32(i)
		count += int(math.Float64bits(level-drift) >> 63)
	}
	return awake[:count]
}

// backupShared sums each distinct row once.
func (b *bellman) backupShared(dst, v []float64, pairs []int32) span {
	b.each(len(b.distinct)*(len(b.next)/b.pairs()), func(first, end int) span {
		for i := first * len(b.sums) / b.states; i < end*len(b.sums)/b.states; i++ {
			pair := b.distinct[i]
			b.sums[i] = b.discount * sparse.LongDot(&b.next[0], &b.probability[0], &v[0], b.firstEntry[pair], b.firstEntry[pair+1])
		}
		return span{}
	})
	return b.each(b.pairs(), func(first, end int) span {
		var q []float64
		for s := first; s < end; s++ {
			q = append(q[:0], b.reward[b.firstPair[s]:b.firstPair[s+1]]...)
			for a, place := range b.shared[b.firstPair[s]:][:len(q)] {
				q[a] += b.sums[place]
			}
			b.choose(dst, pairs, q, s, s+1)
		}
		return spanOf(dst[first:end], v[first:end])
	})
}

// share looks for pairs with the same row, as when an action only shifts the
// state before chance acts. It gives up as soon as most rows are new.
func (b *bellman) share() {
	const slots = 1 << 13 // The top 13 bits of a key pick one.
	shared := make([]int32, b.pairs())
	var lock sync.Mutex
	var distinct []int32
	known := map[uint64]int32{}
	type slot struct {
		key         uint64
		place, pair int32
	}
	caches := sync.Pool{New: func() any { return new([slots]slot) }}
	failed := b.each(len(b.next), func(first, end int) span {
		cache := caches.Get().(*[slots]slot)
		defer caches.Put(cache)
		for pair := b.firstPair[first]; pair < b.firstPair[end]; pair++ {
			key := b.rowKey(pair)
			cached := &cache[key>>51]
			if cached.key != key || !b.sameRow(pair, cached.pair) {
				lock.Lock()
				place, ok := known[key]
				if !ok || !b.sameRow(pair, distinct[place]) {
					place, distinct = int32(len(distinct)), append(distinct, pair)
					known[key] = place
				}
				*cached = slot{key, place, distinct[place]}
				tooMany := len(distinct) > min(b.pairs()/4, 4*b.states)
				lock.Unlock()
				if tooMany {
					return span{size: 1}
				}
			}
			shared[pair] = cached.place
		}
		return span{}
	})
	if failed.size == 0 {
		b.shared, b.distinct, b.sums = shared, distinct, make([]float64, len(distinct))
	}
}

// rowKey hashes a row's length and first entry. It is never 0.
func (p *problem) rowKey(pair int32) uint64 {
	const mix = 0x9e3779b97f4a7c15
	next, probability := p.row(pair)
	return ((uint64(len(next))<<32|uint64(next[0]))*mix+math.Float64bits(probability[0]))*mix | 1
}

func (p *problem) sameRow(a, b int32) bool {
	nextA, probabilityA := p.row(a)
	nextB, probabilityB := p.row(b)
	return bytes.Equal(asBytes(nextA), asBytes(nextB)) && bytes.Equal(asBytes(probabilityA), asBytes(probabilityB))
}

// asBytes lets a comparison use the vector instructions of bytes.Equal.
func asBytes[T int32 | float64](x []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&x[0])), len(x)*int(unsafe.Sizeof(x[0])))
}

// improve makes one Gauss–Seidel sweep each way, in place, solving self-loops
// exactly. It changes a state's pair only for a gain above margin, and reports whether it did.
func (p *problem) improve(v []float64, pairs []int32, margin float64) (changed bool) {
	next, probability, from := unsafe.SliceData(p.next), unsafe.SliceData(p.probability), unsafe.SliceData(v)
	for i := range 2 * p.states {
		s := min(i, 2*p.states-1-i)
		best, choice := p.best(v, s)
		if held := pairs[s]; choice != held {
			kept := p.reward[held] + p.discount*sparse.Dot(next, probability, from, p.firstEntry[held], p.firstEntry[held+1])
			if best > kept+margin {
				pairs[s], changed = choice, true
			} else {
				best, choice = kept, held
			}
		}
		if choice >= 0 && best > v[s]+margin {
			if leave := p.leaving(choice, s); leave > 0x1p-20 {
				best = v[s] + (best-v[s])/leave
			}
		}
		v[s] = best
	}
	return changed
}

// leaving returns 1 − γ·P(s|pair), with no cancellation.
func (p *problem) leaving(pair int32, s int) float64 {
	away := 0.0
	for e := p.firstEntry[pair]; e < p.firstEntry[pair+1]; e++ {
		if int(p.next[e]) != s {
			away += p.probability[e]
		}
	}
	return 1 - p.discount + p.discount*away
}
