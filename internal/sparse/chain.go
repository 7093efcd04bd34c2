package sparse

import "unsafe"

// A Chain is the matrix I − γP, where each row of P sums to 1. Row i has the
// entries First[i] to End[i]-1. A column may be repeated, and the column Size
// stands for leaving the chain, so vectors have one more entry, which is 0.
type Chain struct {
	First, End, Next []int32
	Probability      []float64
	Discount         float64
}

// Size returns the number of rows.
func (c *Chain) Size() int { return len(c.End) }

// Dot returns Σ value[e]·x[index[e]] for e from first to end-1. It checks no
// bounds, which halves its time: the caller must have validated the indices.
func Dot(index *int32, value, x *float64, first, end int32) (sum float64) {
	for e := int(first); e < int(end); e++ {
		sum += *(*float64)(unsafe.Add(unsafe.Pointer(value), 8*e)) *
			*(*float64)(unsafe.Add(unsafe.Pointer(x), 8*int(*(*int32)(unsafe.Add(unsafe.Pointer(index), 4*e)))))
	}
	return sum
}

// Multiply sets dst to (I − γP)x, or to the product with the transpose.
func (c *Chain) Multiply(dst, x []float64, transposed bool) {
	n := c.Size()
	if transposed {
		copy(dst, x)
		for i, end := range c.End {
			flow := c.Discount * x[i]
			for e := c.First[i]; e < end; e++ {
				dst[c.Next[e]] -= flow * c.Probability[e]
			}
		}
	} else {
		next, probability, from := unsafe.SliceData(c.Next), unsafe.SliceData(c.Probability), &x[:n+1][0]
		for i, end := range c.End {
			dst[i] = x[i] - c.Discount*Dot(next, probability, from, c.First[i], end)
		}
	}
	dst[n] = 0
}

// Load puts the chain into a Factor from NewChain whose pattern holds its
// entries, and factors it. It reports false if the chain is singular.
func (c *Chain) Load(f *Factor, leak []float64) bool {
	clear(f.Values)
	for i, end := range c.End {
		leak[i] = 1 - c.Discount
		for e := c.First[i]; e < end; e++ {
			if j, flow := c.Next[e], c.Discount*c.Probability[e]; int(j) == c.Size() {
				leak[i] += flow
			} else if int(j) != i {
				f.Values[f.Slot(int32(i), j)] += flow
			}
		}
	}
	return f.FactorChain(leak)
}
