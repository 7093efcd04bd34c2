package flow

import (
	"context"
	"math"
	"slices"
)

// A Centre is the occupancy Q that minimises Σ m/q for some masses m > 0.
// It is √(m/c), with prices c = Aᵀ·Dual that maximise the concave 2Σ√(mc) − b·Dual.
type Centre struct{ Q, Dual []float64 }

// Clone returns a copy to warm-start from.
func (c Centre) Clone() Centre { return Centre{slices.Clone(c.Q), slices.Clone(c.Dual)} }

// MoveCentre takes Newton steps on the dual, from the centre's own if it has
// one, until no price would change by more than a share tolerance.
func (s *Solver) MoveCentre(ctx context.Context, c *Centre, masses []float64, tolerance float64) {
	if s.gram == nil {
		s.gram = s.NewGram()
	}
	if c.Dual == nil {
		root := 0.0
		for _, m := range masses {
			root += math.Sqrt(m)
		}
		c.Q, c.Dual = make([]float64, len(masses)), slices.Repeat([]float64{root * root / (1 - s.Discount)}, s.NumStates())
	}
	prices, curvature, step := s.shares, s.byPair, s.byState
	for range 200 {
		for i, column := range s.Columns {
			// Rounding in the sum must not make a price vanish.
			prices[i] = max(Dot(column, c.Dual), 0x1p-50*c.Dual[column[0].Index])
			c.Q[i] = math.Sqrt(masses[i] / prices[i])
			curvature[i] = c.Q[i] / (2 * prices[i])
		}
		if ctx.Err() != nil {
			return
		}
		for state, row := range s.Rows {
			step[state] = Dot(row, c.Q) - s.B[state]
		}
		s.FactorGram(s.gram, curvature)
		s.gram.Solve(step, s.work)
		change, fall, rise := curvature, 0.0, 0.0
		for i, column := range s.Columns {
			change[i] = Dot(column, step) / prices[i]
			fall, rise = max(fall, -change[i]), max(rise, change[i])
		}
		if !(fall+rise < math.Inf(1)) {
			return
		}
		length := min(1, 0.75/fall)
		for state := range step {
			c.Dual[state] += length * step[state]
		}
		if max(fall, rise) < tolerance {
			for i := range c.Q {
				c.Q[i] *= 1 - change[i]/2 // This first-order change satisfies the flow equations exactly.
			}
			return
		}
	}
}
