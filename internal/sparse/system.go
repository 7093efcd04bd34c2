package sparse

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// Small is the size up to which a System always eliminates.
	Small = 96
	// bandEffort is how many operations an entry may cost for a chain to count as a band.
	bandEffort = 16
	// patience is how many BiCGStab steps are worth one attempt at ordering the graph.
	patience = 150
	maxFill  = 13_000_000
)

// A System solves one Chain after another on the same graph. It eliminates in
// the rows' own order if that is cheap, and otherwise runs BiCGStab with
// incomplete factors. If that proves slow it tries a minimum-degree order.
type System struct {
	// Graph lists every column that each row of any of the chains can have, for Analyze.
	Graph func() [][]int32

	rows             RowFactors
	filled, analysed bool
	ordered          *Factor
	vectors          [7][]float64
}

// Band solves (I − γP)x = b, or the transpose, if elimination in the rows' own
// order is cheap. Once it has reported false it tries no more.
func (s *System) Band(c *Chain, x, b []float64, transposed bool) bool {
	effort := bandEffort
	if c.Size() <= Small {
		effort = Small * Small
	}
	if s.filled = s.filled || !s.rows.Complete(c, effort); s.filled {
		return false
	}
	copy(x, b[:c.Size()])
	s.rows.Solve(x, transposed)
	return true
}

// Solve moves x towards the solution of (I − γP)x = b until no residual is above
// target; for the transpose, until their sum is not. It stops short if rounding
// or the context forces it to, so callers measure the result themselves.
func (s *System) Solve(ctx context.Context, c *Chain, x, b []float64, target float64, transposed bool) {
	if s.Band(c, x, b, transposed) {
		return
	}
	n := c.Size()
	s.reserve(n)
	if !s.analysed {
		if s.iterate(ctx, c, x, b, target, patience, transposed) {
			return
		}
		s.analysed = true
		if pattern, err := Analyze(ctx, s.Graph(), min(maxFill, 64*n+1<<20)); err == nil {
			s.ordered = pattern.NewChain()
		}
	}
	if s.ordered == nil || !c.Load(s.ordered, s.vectors[0]) {
		s.iterate(ctx, c, x, b, target, 20*patience, transposed)
		return
	}
	copy(x, b[:n])
	if transposed {
		s.ordered.SolveTransposed(x, s.vectors[0])
	} else {
		s.ordered.Solve(x, s.vectors[0])
	}
}

// Try is Solve for at most so many BiCGStab steps. It reports whether they were enough.
func (s *System) Try(ctx context.Context, c *Chain, x, b []float64, target float64, steps int) bool {
	s.reserve(c.Size())
	return s.iterate(ctx, c, x, b, target, steps, false)
}

func (s *System) reserve(n int) {
	if s.vectors[0] == nil {
		for i := range s.vectors {
			s.vectors[i] = make([]float64, n+1)
		}
	}
}

// iterate runs BiCGStab, restarting from the true residual, and never leaves x
// worse than it was. It reports whether there is no more to gain.
func (s *System) iterate(ctx context.Context, c *Chain, x, b []float64, target float64, steps int, transposed bool) bool {
	if !s.rows.Incomplete(c) {
		return false
	}
	n, residual, trial := c.Size(), s.vectors[0], s.vectors[1]
	measure := func(x []float64) float64 {
		c.Multiply(residual, x, transposed)
		floats.SubTo(residual[:n], b[:n], residual[:n])
		return norm(residual, transposed)
	}
	for size := measure(x); size > max(target, 0x1p-50*norm(x, transposed)) && ctx.Err() == nil; {
		if steps <= 0 {
			return false
		}
		floats.Scale(1/size, residual) // Squares of it must not overflow.
		steps -= s.correct(ctx, c, max(target/size, 1e-13), steps, transposed)
		floats.AddScaledTo(trial, x, size, trial)
		reached := measure(trial)
		if reached < size {
			copy(x, trial)
		}
		if !(reached < size/2) {
			return min(size, reached) <= max(target, 0x1p-44*norm(x, transposed))
		}
		size = reached
	}
	return true
}

// correct solves for the residual in vectors[0] into vectors[1], and returns the steps taken.
func (s *System) correct(ctx context.Context, c *Chain, target float64, steps int, transposed bool) int {
	r, x, shadow, p, v, z, t := s.vectors[0], s.vectors[1], s.vectors[2], s.vectors[3], s.vectors[4], s.vectors[5], s.vectors[6]
	apply := func(dst, src []float64) {
		copy(z, src)
		s.rows.Solve(z, transposed)
		c.Multiply(dst, z, transposed)
	}
	clear(x)
	copy(p, r)
	for i := range shadow { // A scattered shadow, since a sparse residual soon becomes orthogonal to itself.
		shadow[i] = r[i] + float64(int32(uint32(i+1)*uint32(i+7)*2654435761))*0x1p-38
	}
	rho := floats.Dot(shadow, r)
	for step := 1; ; step++ {
		apply(v, p)
		alpha := rho / floats.Dot(shadow, v)
		if alpha-alpha != 0 {
			return step
		}
		floats.AddScaled(x, alpha, z)
		floats.AddScaled(r, -alpha, v)
		apply(t, r)
		omega := floats.Dot(t, r) / floats.Dot(t, t)
		if omega-omega != 0 {
			return step
		}
		floats.AddScaled(x, omega, z)
		floats.AddScaled(r, -omega, t)
		if step >= steps || !(norm(r, transposed) > target) || ctx.Err() != nil {
			return step
		}
		before := rho
		rho = floats.Dot(shadow, r)
		beta := rho / before * alpha / omega
		for i := range p {
			p[i] = r[i] + beta*(p[i]-omega*v[i])
		}
	}
}

// norm returns the sum of the magnitudes, or else the largest.
func norm(x []float64, sum bool) float64 {
	if sum {
		return floats.Norm(x, 1)
	}
	var largest uint64 // Magnitudes sort like their bits, with NaN on top.
	for _, value := range x {
		largest = max(largest, math.Float64bits(value)<<1)
	}
	return math.Float64frombits(largest >> 1)
}
