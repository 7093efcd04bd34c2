package flow

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/proof"
)

// Boxes returns the argument that starts from the system's bounds on the occupancies.
func (sys *System) Boxes(steps proof.Steps) proof.Boxes {
	return proof.Boxes{Reach: sys.reach, Steps: steps}
}

// Chord returns the one step that bounds the divergence from one of some members
// by d² ≤ ud: values whose prices are at least u/q.
func (s *Solver) Chord(members *Members, k int) proof.Steps {
	reward := floats.MulTo(make([]float64, s.NumPairs()), s.Upper, members.Reciprocals[k])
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

	masses []float64
	centre Centre
	worst  Vertex
	steps  int
}

// NewChordSearch returns a search that has taken no step.
func (sys *System) NewChordSearch() *ChordSearch {
	c := &ChordSearch{masses: floats.MulTo(make([]float64, len(sys.Upper)), sys.Upper, sys.Upper)}
	floats.Scale(1/floats.Sum(sys.Upper), c.masses)
	return c
}

// Step improves the search.
func (c *ChordSearch) Step(ctx context.Context, s *Solver) {
	s.MoveCentre(ctx, &c.centre, c.masses, 0.1)
	q := slices.Clone(c.centre.Q)
	reward := floats.DivTo(make([]float64, len(q)), s.Upper, q)
	d := s.Respond(reward, &c.worst)
	if bound := floats.Dot(reward, d); c.Best == nil || bound < c.Bound {
		c.Best, c.Bound = q, bound
	}
	share := 2 / float64(c.steps+10)
	c.steps, c.Floor = c.steps+1, 0
	for i, u := range s.Upper {
		c.Floor += c.masses[i] / q[i]
		c.masses[i] += share * (u*d[i] - c.masses[i])
	}
}
