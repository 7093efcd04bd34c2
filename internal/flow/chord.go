package flow

import (
	"context"
	"math"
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
	multipliers := slices.Concat(worst.Values, make([]float64, len(members.Policies)))
	multipliers[s.NumStates()+k] = 1
	for row, value := range multipliers {
		multipliers[row] = proof.Short(value)
	}
	return proof.Steps{}.Close(multipliers)
}

// LogCentre returns the occupancy q that maximises Σ u·log q, with u the upper
// bounds. There Σ u·d/q ≤ Σu for every occupancy d, so its chord bound is Σu.
// Each step fits a centre to the masses u·q, and halves the error in log q.
func (s *Solver) LogCentre(ctx context.Context) []float64 {
	centre := Centre{Q: floats.ScaleTo(make([]float64, s.NumPairs()), 1/floats.Sum(s.Upper), s.Upper)}
	masses := make([]float64, s.NumPairs())
	for step, change := 0, 1.0; step == 0 || step < 40 && change > 2e-3 && ctx.Err() == nil; step++ {
		floats.MulTo(masses, s.Upper, centre.Q)
		s.MoveCentre(ctx, &centre, masses, 0.05)
		change = 0
		for i, mass := range masses {
			change = max(change, math.Abs(mass/s.Upper[i]/centre.Q[i]-1))
		}
	}
	return s.Occupancy(centre.Q)
}
