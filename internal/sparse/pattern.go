// Package sparse is the module's linear solver. It factors matrices of the form
// D − N, with D diagonal, on a symmetric pattern that is analysed once and then
// serves any number of factorisations.
package sparse

import (
	"container/heap"
	"context"
	"errors"
	"slices"
)

// ErrFill reports a matrix whose factors would be larger than allowed.
var ErrFill = errors.New("the sparse factors would be too large")

// A Pattern is an elimination order and the places that its factors fill. It is
// safe for concurrent use.
type Pattern struct {
	// Order lists the indices as they are eliminated, and Place undoes it.
	Order, Place []int32
	// Column j of the lower factor, like row j of the upper, has entries at the
	// rising places Later[First[j]:First[j+1]].
	First, Later []int32
}

// Size returns the number of rows.
func (p *Pattern) Size() int { return len(p.Order) }

// Work returns the number of multiplications in one symmetric factorisation.
func (p *Pattern) Work() float64 {
	work := 0.0
	for j := range p.Order {
		count := float64(p.First[j+1] - p.First[j])
		work += count * (count + 1) / 2
	}
	return work
}

// Analyze orders a graph by minimum degree. Each edge must be listed from at
// least one end; repeats and loops are ignored. It gives up with ErrFill once a
// factor has more than maxFill entries. It takes over the lists' memory.
func Analyze(ctx context.Context, neighbours [][]int32, maxFill int) (*Pattern, error) {
	n := len(neighbours)
	symmetrise(neighbours)
	queue := make(degreeQueue, n)
	for i, list := range neighbours {
		queue[i] = degreeKey(len(list), int32(i))
	}
	heap.Init(&queue)
	p := &Pattern{Place: slices.Repeat([]int32{-1}, n), First: make([]int32, 1, n+1)}
	var merged []int32
	for len(p.Order) < n {
		key := heap.Pop(&queue).(uint64)
		i := int32(uint32(key))
		clique := neighbours[i]
		if p.Place[i] >= 0 || key != degreeKey(len(clique), i) {
			continue
		}
		if len(p.Later)+len(clique)*(len(clique)+1)/2 > maxFill {
			return nil, ErrFill
		} else if len(p.Order)%64 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		// The rest would soon fill in, and dense columns are faster.
		if left := n - len(p.Order); 3*len(clique) >= 2*(left-1) {
			break
		}
		p.eliminate(i, clique)
		for _, j := range clique {
			merged = union(merged[:0], neighbours[j], clique, i, j)
			if len(merged) != len(neighbours[j]) {
				heap.Push(&queue, degreeKey(len(merged), j))
			}
			neighbours[j] = append(neighbours[j][:0], merged...)
		}
		neighbours[i] = nil
	}
	return p, p.finishDense(maxFill)
}

func (p *Pattern) eliminate(i int32, later []int32) {
	p.Place[i] = int32(len(p.Order))
	p.Order = append(p.Order, i)
	p.Later = append(p.Later, later...)
	p.First = append(p.First, int32(len(p.Later)))
}

// finishDense eliminates what is left as one dense block, and turns indices into places.
func (p *Pattern) finishDense(maxFill int) error {
	var rest []int32
	for i, place := range p.Place {
		if place < 0 {
			rest = append(rest, int32(i))
		}
	}
	if len(p.Later)+len(rest)*(len(rest)-1)/2 > maxFill {
		return ErrFill
	}
	for at, i := range rest {
		p.eliminate(i, rest[at+1:])
	}
	for e, i := range p.Later {
		p.Later[e] = p.Place[i]
	}
	for j := range p.Order {
		slices.Sort(p.Later[p.First[j]:p.First[j+1]])
	}
	return nil
}

// symmetrise leaves each list sorted, with both ends of every edge and no repeats or loops.
func symmetrise(neighbours [][]int32) {
	given := make([]int, len(neighbours))
	for i, list := range neighbours {
		given[i] = len(list)
		neighbours[i] = slices.Clip(list)
	}
	for i := range neighbours {
		for _, j := range neighbours[i][:given[i]] {
			neighbours[j] = append(neighbours[j], int32(i))
		}
	}
	for i, list := range neighbours {
		slices.Sort(list)
		neighbours[i] = slices.DeleteFunc(slices.Compact(list), func(j int32) bool { return int(j) == i })
	}
}

// union merges sorted lists, leaving out one index of each.
func union(dst, a, b []int32, notFromA, notFromB int32) []int32 {
	for len(a) > 0 || len(b) > 0 {
		var next int32
		switch {
		case len(b) == 0 || len(a) > 0 && a[0] < b[0]:
			next, a = a[0], a[1:]
		case len(a) == 0 || b[0] < a[0]:
			next, b = b[0], b[1:]
		default:
			next, a, b = a[0], a[1:], b[1:]
		}
		if next != notFromA && next != notFromB {
			dst = append(dst, next)
		}
	}
	return dst
}

// A degreeQueue may hold keys that are out of date; the reader skips them.
type degreeQueue []uint64

func degreeKey(degree int, index int32) uint64 { return uint64(degree)<<32 | uint64(index) }

func (q *degreeQueue) Len() int           { return len(*q) }
func (q *degreeQueue) Less(i, j int) bool { return (*q)[i] < (*q)[j] }
func (q *degreeQueue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *degreeQueue) Push(key any)       { *q = append(*q, key.(uint64)) }
func (q *degreeQueue) Pop() any {
	key := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return key
}
