package sparse

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/kernel"
)

// A Factor holds a matrix D − N and then its factors (Π − L) Π⁻¹ (Π − U), with
// the pivots Π on the diagonal. Solves may run concurrently.
type Factor struct {
	*Pattern
	// Values holds N, placed by Slot, until it is factored in place. Lower and
	// Upper are its halves, or both all of it if the matrix is symmetric.
	Values, Lower, Upper []float64
	// Inverse holds the reciprocals of the pivots, by place.
	Inverse []float64

	row, column []float64 // the step's row and column, scattered
	leak        []float64
	// A finished column k waits in the list of the place of its entry cursor[k].
	head, link, cursor []int32
}

func (p *Pattern) newFactor(halves int) *Factor {
	n, fill := p.Size(), len(p.Later)
	f := &Factor{
		Pattern: p, Values: make([]float64, halves*fill), Inverse: make([]float64, n),
		row: make([]float64, n), column: make([]float64, n), leak: make([]float64, n),
		head: make([]int32, n), link: make([]int32, n), cursor: make([]int32, n),
	}
	f.Lower, f.Upper = f.Values[:fill], f.Values[(halves-1)*fill:]
	return f
}

// NewChain returns a Factor for FactorChain.
func (p *Pattern) NewChain() *Factor { return p.newFactor(2) }

// NewSymmetric returns a Factor for FactorSymmetric.
func (p *Pattern) NewSymmetric() *Factor { return p.newFactor(1) }

// Slot returns where N's entry (i, j) goes in a chain's Values. The entry must
// be off the diagonal and in the pattern.
func (p *Pattern) Slot(i, j int32) int32 {
	row, column, offset := p.Place[i], p.Place[j], int32(0)
	if row < column {
		row, column, offset = column, row, int32(len(p.Later))
	}
	at, _ := slices.BinarySearch(p.Later[p.First[column]:p.First[column+1]], row)
	return offset + p.First[column] + int32(at)
}

// FactorChain factors a matrix with N ≥ 0 whose row i sums to leak[i] ≥ 0, such
// as I − γP. Pivots are sums, never differences (Grassmann, Taksar and Heyman),
// so a solve with a right side ≥ 0 is accurate in every entry, however small.
// It reports false if the matrix is singular.
func (f *Factor) FactorChain(leak []float64) bool {
	f.begin()
	for j, index := range f.Order {
		f.leak[j] = leak[index]
		for k := f.head[j]; k >= 0; k = f.advance(k) {
			at, end := f.cursor[k], f.First[k+1]
			left, above := f.Lower[at]*f.Inverse[k], f.Upper[at]*f.Inverse[k]
			f.leak[j] += left * f.leak[k]
			scatter(f.row, f.Later[at+1:end], f.Upper[at+1:end], left)
			scatter(f.column, f.Later[at+1:end], f.Lower[at+1:end], above)
		}
		first, end := f.First[j], f.First[j+1]
		gather(f.Lower[first:end], f.Later[first:end], f.column)
		pivot := f.leak[j] + gather(f.Upper[first:end], f.Later[first:end], f.row)
		if !(pivot > 0) {
			return false
		}
		f.finish(int32(j), pivot)
	}
	return true
}

// FactorSymmetric factors a positive definite matrix. load must add the entries
// of N's column at a place that lie at later places into column, by place, and
// return the diagonal entry. A pivot that rounding has eaten is raised, so the
// factors are always those of a nearby definite matrix.
func (f *Factor) FactorSymmetric(load func(place int32, column []float64) (diagonal float64)) {
	f.begin()
	for j := range int32(f.Size()) {
		diagonal := load(j, f.column)
		pivot := diagonal
		for k := f.head[j]; k >= 0; k = f.advance(k) {
			at, end := f.cursor[k], f.First[k+1]
			ratio := f.Lower[at] * f.Inverse[k]
			pivot -= ratio * f.Lower[at]
			scatter(f.column, f.Later[at+1:end], f.Lower[at+1:end], ratio)
		}
		first, end := f.First[j], f.First[j+1]
		clear(f.Lower[first:end])
		gather(f.Lower[first:end], f.Later[first:end], f.column)
		f.finish(j, max(pivot, 0x1p-48*diagonal))
	}
}

func (f *Factor) begin() {
	for j := range f.head {
		f.head[j] = -1
	}
}

func (f *Factor) finish(j int32, pivot float64) {
	f.Inverse[j] = 1 / pivot
	f.cursor[j] = f.First[j] - 1
	f.advance(j)
}

// advance moves column k on to the list of its next entry, and returns the column that followed it.
func (f *Factor) advance(k int32) (following int32) {
	following = f.link[k]
	if f.cursor[k]++; f.cursor[k] < f.First[k+1] {
		place := f.Later[f.cursor[k]]
		f.link[k], f.head[place] = f.head[place], k
	}
	return following
}

// Solve replaces x by (D − N)⁻¹x. work is scratch of the same length.
func (f *Factor) Solve(x, work []float64) { f.solve(x, work, f.Lower, f.Upper) }

// SolveTransposed replaces x by (D − N)⁻ᵀx. work is scratch of the same length.
func (f *Factor) SolveTransposed(x, work []float64) { f.solve(x, work, f.Upper, f.Lower) }

func (f *Factor) solve(x, work, lower, upper []float64) {
	for j, index := range f.Order {
		work[j] = x[index]
	}
	for j := range f.Order {
		first, end := f.First[j], f.First[j+1]
		scatter(work, f.Later[first:end], lower[first:end], work[j]*f.Inverse[j])
	}
	for j := f.Size() - 1; j >= 0; j-- {
		first, end := f.First[j], f.First[j+1]
		work[j] = (work[j] + dot(work, f.Later[first:end], upper[first:end])) * f.Inverse[j]
		x[f.Order[j]] = work[j]
	}
}

// contiguous reports whether rising places are enough, and close enough, for a vector call.
func contiguous(places []int32) bool {
	return len(places) >= 16 && int(places[len(places)-1]-places[0]) == len(places)-1
}

func scatter(dst []float64, places []int32, values []float64, scale float64) {
	if scale == 0 {
		return
	}
	if contiguous(places) {
		kernel.AddScaled(dst[places[0]:][:len(values)], scale, values)
		return
	}
	values = values[:len(places)]
	for e, place := range places {
		dst[place] += scale * values[e]
	}
}

func dot(x []float64, places []int32, values []float64) (sum float64) {
	if contiguous(places) {
		return floats.Dot(x[places[0]:][:len(values)], values)
	}
	values = values[:len(places)]
	for e, place := range places {
		sum += x[place] * values[e]
	}
	return sum
}

// gather moves scattered entries into values, and returns the sum of the result.
func gather(values []float64, places []int32, scattered []float64) (sum float64) {
	for e, place := range places {
		values[e] += scattered[place]
		scattered[place] = 0
		sum += values[e]
	}
	return sum
}
