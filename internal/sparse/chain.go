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
		sum += Term(index, value, x, e)
	}
	return sum
}

// Term returns one of Dot's terms.
func Term(index *int32, value, x *float64, e int) float64 {
	return *(*float64)(unsafe.Add(unsafe.Pointer(value), 8*e)) *
		*(*float64)(unsafe.Add(unsafe.Pointer(x), 8*int(*(*int32)(unsafe.Add(unsafe.Pointer(index), 4*e)))))
}

// Dot2 returns the sum of Dot's terms e and e+1.
func Dot2(index *int32, value, x *float64, e int) float64 {
	return Term(index, value, x, e) + Term(index, value, x, e+1)
}

// LongDot is Dot for long rows. It keeps two sums, and adds in pairs.
func LongDot(index *int32, value, x *float64, first, end int32) float64 {
	var even, odd float64
	e := int(first)
	for ; e+4 <= int(end); e += 4 {
		i, w := (*[4]int32)(unsafe.Add(unsafe.Pointer(index), 4*e)), (*[4]float64)(unsafe.Add(unsafe.Pointer(value), 8*e))
		even += Dot2(&i[0], &w[0], x, 0)
		odd += Dot2(&i[0], &w[0], x, 2)
	}
	for ; e < int(end); e++ {
		even += Term(index, value, x, e)
	}
	return even + odd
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
