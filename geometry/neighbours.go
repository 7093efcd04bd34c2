package geometry

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/lp"
	"github.com/polycover/polycover/radius"
)

// A Neighbourhood lists what borders on the region that one centre is closest to.
type Neighbourhood struct {
	// Centres holds indices of centres. Sides holds the coordinates i whose side
	// dᵢ = 0 it touches or, on a polytope, indices into its Hull's Sides.
	Centres, Sides []int
	// Value and Squares are the optimum of a hint's linear program. Squares is nil if it has none.
	Value   float64
	Squares []float64
}

var errZeroCentre = errors.New("neighbours need centres with no 0")

func (p *Problem) hasZero() bool {
	return slices.ContainsFunc(p.weights, func(w []float64) bool { return math.IsInf(slices.Max(w), 1) })
}

// Neighbours finds each centre's neighbours on the simplex by enumeration, in
// plain floating point, and says how many systems that took.
func (p *Problem) Neighbours(ctx context.Context) (all []Neighbourhood, systems int, err error) {
	count := len(p.weights)
	if p.vertices != nil {
		return nil, 0, errors.New("neighbours are enumerated on the simplex only; on a polytope there is only the hint")
	} else if p.hasZero() {
		return nil, 0, errZeroCentre
	}
	if err := affordable("finding the neighbours", float64(count)*binomial(count-1+p.coordinates, p.coordinates)); err != nil {
		return nil, 0, err
	}
	m := p.newMeeting()
	all = make([]Neighbourhood, count)
	for j := range all {
		for _, c := range m.neighbours(ctx, j) {
			if c < count {
				all[j].Centres = append(all[j].Centres, c)
			} else {
				all[j].Sides = append(all[j].Sides, c-count)
			}
		}
	}
	return all, m.systems, ctx.Err()
}

// Hints finds some of each centre's neighbours by one linear program in D = d²:
// minimise its divergence, with every other centre's at least sigma and D ≤ 1.
// The tight constraints are the hint. It can miss neighbours, and on a polytope
// it touches a side only by chance, so no check may rest on it.
func (p *Problem) Hints(ctx context.Context, sigma float64) ([]Neighbourhood, error) {
	if err := radius.ValidSigma(sigma); err != nil {
		return nil, err
	} else if p.hasZero() {
		return nil, errZeroCentre
	}
	sides := p.corners()
	if p.vertices != nil {
		hull, err := FindHull(ctx, p.vertices)
		if err != nil {
			return nil, err
		}
		sides = hull.Sides
	}
	all := make([]Neighbourhood, len(p.weights))
	for j := 0; j < len(all) && ctx.Err() == nil; j++ {
		hint := &all[j]
		if hint.Squares = p.leastSquares(j, sigma); hint.Squares == nil {
			continue
		}
		root := make([]float64, p.coordinates)
		for i, square := range hint.Squares {
			root[i] = math.Sqrt(square)
		}
		hint.Value = divergence(root, p.weights[j])
		for k, weights := range p.weights {
			if k != j && divergence(root, weights) < sigma*(1+1e-8) {
				hint.Centres = append(hint.Centres, k)
			}
		}
		for side, normal := range sides {
			if math.Abs(floats.Dot(normal, root)) < 1e-8 {
				hint.Sides = append(hint.Sides, side)
			}
		}
	}
	return all, ctx.Err()
}

// leastSquares solves centre j's program. Row j defines the last column as minus the objective.
func (p *Problem) leastSquares(j int, sigma float64) []float64 {
	n := p.coordinates
	program := lp.New(len(p.weights), n+1)
	for k, weights := range p.weights {
		largest := slices.Max(weights)
		for i, w := range weights {
			program.Row(k)[i], program.High[i] = w/largest, 1
		}
		if k != j {
			program.Low[n+1+k], program.High[n+1+k] = sigma/largest, sigma/largest+float64(n)
		}
	}
	program.Row(j)[n], program.Low[n], program.High[n] = 1, -float64(n+1), 1
	program.SetBasis(nil)
	if program.Maximise(n, 0, 100+20*len(p.weights)) != lp.Optimal {
		return nil
	}
	squares := make([]float64, n)
	for i := range squares {
		if value := program.Value(i); value > 1e-15 {
			squares[i] = value
		}
	}
	return squares
}
