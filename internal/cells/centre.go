package cells

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/flow"
)

// A centre is a cell's q, and what it takes to move it.
//
// The best q for a given X turns the objective into Σ 2√(cᵢXᵢᵢ) − b·v, maximised
// over v with prices c = Aᵀv. That is concave in X and v together. So each step
// treats the square roots implicitly at fixed prices, and each round refits the
// prices. Letting q chase the diagonal of X instead makes the two oscillate.
type centre struct {
	q      []float64
	fit    flow.Centre
	spread []float64 // √(Xᵢᵢ + floor), scaled
	pull   []float64 // √(sᵢcᵢ)/ρ
}

func (c centre) clone() centre {
	return centre{slices.Clone(c.q), c.fit.Clone(), slices.Clone(c.spread), slices.Clone(c.pull)}
}

// floor is added to the scaled Xᵢᵢ, so that no pair's q falls far below what any policy may ask of it.
func (b *Basis) floor(i int) float64 { return 1e-3 * max(b.scale[i], b.Upper[i]) }

// implicitWeight returns the scaled 1/(ρqᵢ) for the Xᵢᵢ that results from using
// it, given how much the other terms of the step make Xᵢᵢ fall.
func (c *cell) implicitWeight(i int, fall float64) float64 {
	rest, pull, y := float64(*entry(c.x, i, i))-fall+c.floor(i), c.centre.pull[i], c.centre.spread[i]
	for change := y; math.Abs(change) > 0.02*y; y += change { // Newton's method on y² = rest + pull/y
		change = max((rest*y+pull-y*y*y)*y/(2*y*y*y+pull), -0.75*y)
	}
	c.centre.spread[i] = max(y, math.Sqrt(c.floor(i)))
	return pull / c.centre.spread[i]
}

// fitCentre sets the prices, and q, to the best for the diagonal of X.
func (c *cell) fitCentre(ctx context.Context) {
	centre := &c.centre
	if centre.pull == nil {
		centre.pull, centre.spread = make([]float64, c.NumPairs()), slices.Clone(c.root)
	}
	masses := make([]float64, c.NumPairs())
	for i, spread := range centre.spread {
		masses[i] = spread * spread * c.scale[i]
	}
	solver := c.Solver()
	defer solver.Release()
	solver.MoveCentre(ctx, &centre.fit, masses, 0.3)
	for i, s := range c.scale {
		centre.q[i] = 0.999*centre.fit.Q[i] + 0.001*s
		centre.pull[i] = math.Sqrt(s*max(flow.Dot(c.Columns[i], centre.fit.Dual), 1e-30)) / c.rho
	}
}

// reassign gives the cell to the given policy that is closest to its worst occupancies.
func (c *cell) reassign() {
	distances := make([]float64, len(c.given))
	for i, s := range c.scale {
		mass := max(0, float64(*entry(c.meanX(), i, i))) * s
		for k, q := range c.given {
			distances[k] += mass / q[i]
		}
	}
	c.policy = floats.MinIdx(distances)
	copy(c.centre.q, c.given[c.policy])
}
