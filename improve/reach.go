package improve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/mdp"
)

// Reach finds the policy whose state occupancy ν makes max u(s)/ν(s) least, where u(s)
// is the most that any policy occupies s, and returns that ratio. With this policy as
// the restart, C* is at most the ratio for every reward. It never reads the rewards.
func Reach(ctx context.Context, m *mdp.Model) (policy *mdp.Policy, mismatch float64, err error) {
	system, err := flow.NewSystem(ctx, m)
	if errors.Is(err, mdp.ErrTooLarge) {
		return nil, 0, fmt.Errorf("the reach policy has the limits of a cover, so give restart policies instead: %w", err)
	} else if err != nil {
		return nil, 0, err
	}
	shares, mismatch := balance(ctx, system.Solver(), stateBounds(system))
	if ctx.Err() != nil {
		return nil, 0, ctx.Err()
	}
	policy, err = system.Policy("reach", shares)
	return policy, mismatch, err
}

// balance plays weights w on the states against occupancies. A centre with the masses
// w·u·π² lowers Σ w·u/ν, which it bounds from above with equality at π; the weights then
// move to the states with the worst ratio. It stops within 1% of a lower bound, or
// when it stalls.
func balance(ctx context.Context, solver *flow.Solver, upper []float64) (best []float64, least float64) {
	defer solver.Release()
	const rounds, patience, leastShare, leastWeight = 400, 40, 1e-4, 1e-9
	masses, reward := make([]float64, solver.NumPairs()), make([]float64, solver.NumPairs())
	weights, shares := slices.Repeat([]float64{1}, len(upper)), solver.Shares(masses)
	var centre flow.Centre
	var vertex flow.Vertex
	var visits, response []float64
	best, least = shares, math.Inf(1)
	milestone, reached := least, 0 // the last ratio that was 1% better, and its round
	for round := 0; round < min(rounds, reached+patience) && ctx.Err() == nil; round++ {
		solver.Evaluator.SetPolicy(shares)
		visits = solver.Evaluator.StateOccupancy(visits)
		worst := largestRatio(upper, visits)
		if worst < least {
			best, least = shares, worst
		}
		if worst < 0.99*milestone {
			milestone, reached = worst, round
		}
		if worst == 0 {
			break
		}
		if round%10 == 9 { // For any prices y ≥ 0, the least ratio is at least y·u / max y·ν.
			priced := 0.0
			for s, u := range upper {
				price := weights[s] * u / max(visits[s]*visits[s], 1e-300)
				for pair, end := solver.Pairs(s); pair < end; pair++ {
					reward[pair] = price
				}
				priced += price * u
			}
			solver.Maximise(reward, &vertex)
			if response = solver.Evaluator.Occupancy(response); least <= 1.01*priced/floats.Dot(reward, response) {
				break
			}
		}
		for s := 0; s < len(upper) && round > 0; s++ {
			weights[s] *= upper[s] / max(visits[s], 1e-300)
		}
		floats.Scale(1/floats.Max(weights), weights)
		for pair, s := range solver.State {
			share := max(shares[pair], leastShare)
			weights[s] = max(weights[s], leastWeight)
			masses[pair] = weights[s] * cmp.Or(upper[s], leastWeight) * share * share
		}
		solver.MoveCentre(ctx, &centre, masses, 0.01)
		shares = solver.Shares(centre.Q)
	}
	return best, least
}
