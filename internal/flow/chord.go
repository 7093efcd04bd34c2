package flow

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/proof"
)

// maxReachStates bounds the models that get a Reach, which has states² numbers.
const maxReachStates = 15_000

// Limits bound each pair's occupancy under every policy.
type Limits struct {
	Upper []float64
	reach []proof.Multipliers
}

// Limits returns tight limits or, for a model too large for those, limits of 1.
func (sys *System) Limits(ctx context.Context) Limits {
	if sys.NumStates() > maxReachStates {
		return Limits{Upper: slices.Repeat([]float64{1}, sys.NumPairs())}
	}
	reach, upper := sys.reach(ctx)
	return Limits{upper, reach}
}

// Boxes returns the argument that starts from these limits.
func (l Limits) Boxes(steps proof.Steps) proof.Boxes {
	return proof.Boxes{Reach: l.reach, Steps: steps}
}

// Chord returns the one step that bounds the divergence from one of some members
// by d² ≤ ud: values whose prices are at least u/q.
func (s *Solver) Chord(limits Limits, members *Members, k int) proof.Steps {
	reward := floats.MulTo(make([]float64, s.NumPairs()), limits.Upper, members.Reciprocals[k])
	var worst Vertex
	s.Maximise(reward, &worst)
	multipliers := append(worst.Values, make([]float64, len(members.Policies))...) //nolint:gocritic // The vertex is not used again.
	multipliers[s.NumStates()+k] = 1
	for row, value := range multipliers {
		multipliers[row] = proof.Short(value)
	}
	return proof.Steps{}.Close(multipliers)
}

// A ChordSearch looks for the one centre with the smallest chord bound, by
// mixing the worst occupancies into the masses that the centre is fitted to.
type ChordSearch struct {
	// Best is the best centre so far, and Bound estimates its chord bound.
	Best  []float64
	Bound float64
	// Floor estimates the least chord bound of any centre.
	Floor float64

	upper, masses []float64
	centre        Centre
	worst         Vertex
	steps         int
}

// NewChordSearch returns a search that has taken no step.
func NewChordSearch(limits Limits) *ChordSearch {
	c := &ChordSearch{upper: limits.Upper, masses: floats.MulTo(make([]float64, len(limits.Upper)), limits.Upper, limits.Upper)}
	floats.Scale(1/floats.Sum(limits.Upper), c.masses)
	return c
}

// Step improves the search.
func (c *ChordSearch) Step(ctx context.Context, s *Solver) {
	s.MoveCentre(ctx, &c.centre, c.masses, 0.1)
	q := s.Occupancy(c.centre.Q)
	reward := floats.DivTo(make([]float64, len(q)), c.upper, q)
	s.Maximise(reward, &c.worst)
	d := s.Evaluator.Occupancy(nil)
	if bound := floats.Dot(reward, d); c.Best == nil || bound < c.Bound {
		c.Best, c.Bound = q, bound
	}
	share := 2 / float64(c.steps+10)
	c.steps, c.Floor = c.steps+1, 0
	for i, u := range c.upper {
		c.Floor += c.masses[i] / q[i]
		c.masses[i] += share * (u*d[i] - c.masses[i])
	}
}
