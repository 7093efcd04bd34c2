// Package geometry covers bare distributions, with no MDP: the whole simplex,
// or a polytope given by its vertices. For centres q₁ … q_K the radius is
//
//	R = max over d in the polytope of min over k of Σᵢ dᵢ²/qₖᵢ.
//
// It has the thesis's covering checks and its counts of centres, repaired where
// they are wrong as printed. docs/thesis.md says where and why.
//
// As elsewhere, a distribution stands for the exact ratios p/Σp of its values.
package geometry

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/mdp"
)

// maxEntries bounds the linear programs: (coordinates + centres) × (coordinates + vertices).
const maxEntries = 4_000_000

// A Problem is a polytope with some centres.
type Problem struct {
	coordinates int
	weights     [][]float64 // each centre's 1/q, infinite where q is 0
	vertices    [][]float64 // nil for the simplex
}

// NewProblem takes distributions of one length. With no vertices, the polytope is the simplex.
func NewProblem(centres, vertices [][]float64) (*Problem, error) {
	if len(centres) == 0 {
		return nil, errors.New("there are no centres")
	}
	p := &Problem{coordinates: len(centres[0])}
	if (p.coordinates+len(centres))*(p.coordinates+len(vertices)) > maxEntries {
		return nil, fmt.Errorf("%w: (coordinates + centres) × (coordinates + vertices) may be at most %d", mdp.ErrTooLarge, maxEntries)
	}
	var err error
	if p.weights, err = distributions("centre", centres, p.coordinates); err != nil {
		return nil, err
	}
	for _, weights := range p.weights {
		for i, q := range weights {
			weights[i] = 1 / q
		}
	}
	p.vertices, err = distributions("vertex", vertices, p.coordinates)
	return p, err
}

// leastEntry keeps squares and reciprocals well inside float64.
const leastEntry = 1e-100

func distributions(kind string, rows [][]float64, length int) (scaled [][]float64, err error) {
	for k, row := range rows {
		if len(row) != length || length == 0 {
			return nil, fmt.Errorf("%s %d has %d coordinates, not %d", kind, k+1, len(row), max(length, 1))
		}
		sum := floats.Sum(row)
		if !(slices.Min(row) >= 0 && sum > 0 && sum < math.Inf(1)) {
			return nil, fmt.Errorf("%s %d is not a distribution", kind, k+1)
		}
		shares := make([]float64, length)
		for i, x := range row {
			if shares[i] = x/sum + 0; x > 0 && shares[i] < leastEntry {
				return nil, fmt.Errorf("%s %d has an entry below %g that is not 0", kind, k+1, leastEntry)
			}
		}
		scaled = append(scaled, shares)
	}
	return scaled, nil
}

// corners returns the vertices, which on the simplex are the unit vectors.
func (p *Problem) corners() [][]float64 {
	corners := p.vertices
	for i := 0; p.vertices == nil && i < p.coordinates; i++ {
		corners = append(corners, make([]float64, p.coordinates))
		corners[i][i] = 1
	}
	return corners
}

// slop is at least twice the relative error of a divergence.
func (p *Problem) slop() float64 {
	return float64(4*p.coordinates+4*len(p.vertices)+len(p.weights)+16) * 0x1p-52
}

func divergence(d, weights []float64) (sum float64) {
	for i, mass := range d {
		if mass > 0 {
			sum += mass * mass * weights[i]
		}
	}
	return sum
}

// distance returns a point's divergence from the closest centre.
func (p *Problem) distance(d []float64) float64 {
	least := math.Inf(1)
	for _, weights := range p.weights {
		least = min(least, divergence(d, weights))
	}
	return least
}

// mix returns the point with the given weights on the corners. A negative weight counts as 0.
func (p *Problem) mix(shares []float64) []float64 {
	d := make([]float64, p.coordinates)
	for v, share := range shares {
		if share > 0 && p.vertices == nil {
			d[v] = share
		} else if share > 0 {
			floats.AddScaled(d, share, p.vertices[v])
		}
	}
	floats.Scale(1/floats.Sum(d), d)
	return d
}

// middle is the mean of the corners, which is positive wherever any point is.
func (p *Problem) middle() []float64 {
	if p.vertices == nil {
		return p.mix(slices.Repeat([]float64{1}, p.coordinates))
	}
	return p.mix(slices.Repeat([]float64{1}, len(p.vertices)))
}

// usable returns the problem without the centres that are 0 where some point is
// not. Such a centre covers only a face, and cannot lower the radius.
func (p *Problem) usable() *Problem {
	kept, middle := *p, p.middle()
	kept.weights = slices.DeleteFunc(slices.Clone(p.weights), func(w []float64) bool { return math.IsInf(divergence(middle, w), 1) })
	return &kept
}
