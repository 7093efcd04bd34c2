package compress

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/polycover/polycover/internal/witness"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/radius"
)

// result adds the lower bounds to the best cover. They are weaker if the context ends early.
func (s *search) result(ctx context.Context) (*Result, error) {
	best, centres := s.best, s.best.Centres()
	r := &Result{
		Policies: best.Policies, Proof: best.proof,
		Pairs: s.NumPairs(), Ladder: s.ladder, Differences: s.differences(centres),
	}
	farthest := witness.Search(ctx, s.System, centres, best.suspects[:min(len(best.suspects), 64)], 8)
	weights := s.Shares(farthest[0].Occupancy)
	r.Radius = radius.Interval{Lower: witness.Prove(s.System, weights, best.Weights), Upper: best.proof.Radius()}

	uniform, err := s.Members([]*mdp.Policy{mdp.UniformPolicy(s.Model)})
	if err != nil {
		return nil, err
	}
	r.Uniform = witness.Against(ctx, s.System, uniform)

	r.BestSingle = witness.BestSingle(ctx, s.System, s.single.Centres()[0], s.single.suspects)
	if s.Sigma > 0 {
		// The even mix of K members is one policy with at most K times their radius.
		r.Needed = max(1, int(math.Ceil(r.BestSingle/s.Sigma*(1-0x1p-50))))
		if r.Status = radius.Undecided; s.covered() {
			r.Status = radius.Covered
		}
	}
	r.Witness, err = s.Policy("witness", weights)
	return r, err
}

// differences ranks the model's states by how far apart the members' choices are, weighted by the time spent there.
func (s *search) differences(centres [][]float64) (states []int) {
	spread := make([]float64, s.Model.NumStates())
	for state, modelState := range s.ModelState {
		first, end := s.Pairs(state)
		visits, apart := 0.0, 0.0
		for pair := first; pair < end; pair++ {
			least, most := 1.0, 0.0
			for k, q := range centres {
				share := s.best.Weights[k][pair]
				least, most, visits = min(least, share), max(most, share), visits+q[pair]
			}
			apart = max(apart, most-least)
		}
		if apart >= 0.01 {
			states, spread[modelState] = append(states, int(modelState)), apart*math.Sqrt(visits)
		}
	}
	slices.SortStableFunc(states, func(a, b int) int { return cmp.Compare(spread[b], spread[a]) })
	return states
}
