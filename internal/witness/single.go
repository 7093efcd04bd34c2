package witness

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/mdp"
)

// BestSingle returns a lower bound, under rounding, on the radius of every
// single policy. It weights the witnesses so that no centre suits them all, and
// on the way lets some of them climb away from the centre that suits them best.
// typical is any positive occupancy.
//
// With m the weighted mean of their squares, any q has a radius of at least Σ m/q.
// For any prices c = Aᵀv ≥ 0, Cauchy and Schwarz put that above (Σ√(mc))²/(b·v).
func BestSingle(ctx context.Context, sys *flow.System, pool []Witness, typical []float64, rounds, climbs int) float64 {
	s := sys.Solver()
	defer s.Release()
	pool = slices.Clone(pool)
	shares, masses := slices.Repeat([]float64{1}, len(pool)), make([]float64, sys.NumPairs())
	var centre flow.Centre
	for round := 0; ; round++ {
		floats.Scale(1/floats.Sum(shares), shares)
		meanSquare(masses, pool, shares)
		for i := range masses {
			masses[i] += 1e-9 * typical[i] * typical[i]
		}
		s.MoveCentre(ctx, &centre, masses, 0.1)
		if round == rounds || ctx.Err() != nil {
			break
		}
		mean := 0.0
		for w := range pool {
			pool[w].Distance = mdp.Divergence(pool[w].Occupancy, centre.Q)
			mean += shares[w] * pool[w].Distance
		}
		for w := range pool {
			shares[w] *= min(pool[w].Distance/mean, 4)
		}
		if round%4 == 0 && round < rounds-8 {
			found := make([]Witness, min(climbs, len(pool)))
			each(ctx, sys, len(found), func(s *flow.Solver, at int) {
				found[at] = Climb(ctx, s, pool[(round/4*climbs+at)%len(pool)], [][]float64{centre.Q})
			})
			for _, w := range ranked(found) {
				if w.Distance > mean && !slices.ContainsFunc(pool, func(old Witness) bool { return old.Distance == w.Distance }) {
					pool, shares = append(pool, w), append(shares, 0.5/float64(len(pool)))
				}
			}
		}
	}
	return proveBestSingle(ctx, sys, pool, shares, centre.Dual)
}

func meanSquare(masses []float64, pool []Witness, shares []float64) {
	clear(masses)
	for w, witness := range pool {
		for i, d := range witness.Occupancy {
			masses[i] += shares[w] * d * d
		}
	}
}

func proveBestSingle(ctx context.Context, sys *flow.System, pool []Witness, shares, v []float64) float64 {
	floors := make([]Witness, len(pool)) // One left out counts as 0.
	each(ctx, sys, len(pool), func(s *flow.Solver, w int) {
		if shares[w] > 1e-3/float64(len(pool)) {
			floors[w].Occupancy = s.Floor(pool[w].Occupancy)
		}
	})
	masses, polytope := make([]float64, sys.NumPairs()), sys.Proof.Polytope()
	meanSquare(masses, floors, shares)
	// As Σq = 1, raising every price by the same amount raises b·v by that amount.
	raise, root := 0.0, 0.0
	for i := range masses {
		raise = max(raise, -polytope.Price(i, v))
	}
	for i, mass := range masses {
		root += math.Sqrt(mass * (polytope.Price(i, v) + raise))
	}
	bound := root * root / (polytope.Budget(v) + raise) / floats.Sum(shares)
	if bound *= 1 - float64(len(masses)+len(pool)+8)*0x1p-51; bound > 1 && bound < math.Inf(1) {
		return bound
	}
	return 1
}
