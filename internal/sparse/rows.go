package sparse

import (
	"slices"
	"unsafe"
)

// RowFactors are the LU factors of a Chain in the order of its rows, or in the
// reverse order. They need no analysis, which suits bands and chains that
// restart. Like FactorChain they never subtract. The zero value is ready for use.
type RowFactors struct {
	reversed bool
	// Step k has its multipliers from bounds[2k] to bounds[2k+1]-1, and then its
	// row of U, divided by the pivot, up to bounds[2k+2]-1.
	bounds, index []int32
	value         []float64
	inverse, leak []float64 // by row: 1/pivot, and the leak over the pivot

	row            []float64
	seen           []int32
	earlier, later []int32
}

// Complete factors the chain exactly, in whichever direction is cheap. It reports
// false if both take more than about effort operations an entry, or if it is singular.
func (f *RowFactors) Complete(c *Chain, effort int) bool {
	for range 2 {
		if f.factor(c, effort) {
			return true
		}
		f.reversed = !f.reversed
	}
	return false
}

// Incomplete factors the chain with no fill, as a preconditioner.
func (f *RowFactors) Incomplete(c *Chain) bool { return f.factor(c, 0) }

// turn maps a row to its step, and a step to its row.
func (f *RowFactors) turn(i int) int {
	if f.reversed {
		return len(f.inverse) - 1 - i
	}
	return i
}

func (f *RowFactors) factor(c *Chain, effort int) bool {
	n := c.Size()
	if len(f.inverse) != n {
		f.inverse, f.leak, f.row = make([]float64, n), make([]float64, n), make([]float64, n)
		f.bounds, f.seen = make([]int32, 2*n+1), make([]int32, n)
		f.index, f.value = make([]int32, 0, len(c.Next)), make([]float64, 0, len(c.Next))
	}
	clear(f.seen)
	index, value, earlier, later := f.index[:0], f.value[:0], f.earlier, f.later
	row, seen, reversed := f.row, f.seen, f.reversed
	credit := effort * (n/32 + 64)
	for step := range n {
		i, mark := int32(f.turn(step)), int32(step+1)
		earlier, later = earlier[:0], later[:0]
		leak := 1 - c.Discount
		credit += effort * int(c.End[i]-c.First[i]+1)
		for e := c.First[i]; e < c.End[i]; e++ {
			switch j, flow := c.Next[e], c.Discount*c.Probability[e]; {
			case int(j) == n:
				leak += flow
			case j == i:
			case seen[j] == mark:
				row[j] += flow
			case j < i != reversed:
				seen[j], row[j], earlier = mark, flow, append(earlier, int32(f.turn(int(j))))
			default:
				seen[j], row[j], later = mark, flow, append(later, j)
			}
		}
		for at, sorted := 0, false; at < len(earlier); at++ {
			if !sorted && len(earlier)-at > 1 {
				slices.Sort(earlier[at:])
				credit -= len(earlier) - at
			}
			sorted = true
			k := f.turn(int(earlier[at]))
			through := row[k]
			index, value = append(index, int32(k)), append(value, through)
			leak += through * f.leak[k]
			first, end := f.bounds[2*earlier[at]+1], f.bounds[2*earlier[at]+2]
			if credit -= int(end-first) + 1; credit < 0 && effort > 0 {
				return false
			}
			for e := first; e < end; e++ {
				switch j, flow := index[e], through*value[e]; {
				case j == i:
				case seen[j] == mark:
					row[j] += flow
				case effort == 0:
					leak += flow
				case j < i != reversed:
					seen[j], row[j], earlier, sorted = mark, flow, append(earlier, int32(f.turn(int(j)))), false
				default:
					seen[j], row[j], later = mark, flow, append(later, j)
				}
			}
		}
		f.bounds[2*step+1] = int32(len(index))
		pivot := leak
		for _, j := range later {
			pivot += row[j]
		}
		if !(pivot > 0x1p-1000) || len(index) > 1<<30 {
			return false
		}
		inverse := 1 / pivot
		for _, j := range later {
			index, value = append(index, j), append(value, row[j]*inverse)
		}
		f.inverse[i], f.leak[i], f.bounds[2*step+2] = inverse, leak*inverse, int32(len(index))
	}
	f.index, f.value, f.earlier, f.later = index, value, earlier, later
	return true
}

// Solve replaces x by its product with the inverse of the factors, or of their transpose.
func (f *RowFactors) Solve(x []float64, transposed bool) {
	if transposed {
		f.solveTransposed(x)
		return
	}
	n, bounds := len(f.inverse), f.bounds
	index, value, from := unsafe.SliceData(f.index), unsafe.SliceData(f.value), &x[:n][0]
	for step := range n {
		i := f.turn(step)
		x[i] = (x[i] + Dot(index, value, from, bounds[2*step], bounds[2*step+1])) * f.inverse[i]
	}
	for step := n - 1; step >= 0; step-- {
		x[f.turn(step)] += Dot(index, value, from, bounds[2*step+1], bounds[2*step+2])
	}
}

func (f *RowFactors) solveTransposed(x []float64) {
	spread := func(part int, mass float64) {
		for e := f.bounds[part]; e < f.bounds[part+1]; e++ {
			x[f.index[e]] += mass * f.value[e]
		}
	}
	for step := range f.inverse {
		spread(2*step+1, x[f.turn(step)])
	}
	for back := range f.inverse {
		step := len(f.inverse) - 1 - back
		i := f.turn(step)
		x[i] *= f.inverse[i]
		spread(2*step, x[i])
	}
}
