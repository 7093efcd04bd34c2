package proof

import (
	"math"
	"slices"

	"github.com/polycover/polycover/mdp"
)

// A Flow bounds occupancies under rounding. It is safe for concurrent use.
type Flow struct {
	space *mdp.Space
	// Slop is at least twice the relative error of any sum over the space's
	// numbers that the checker forms, those numbers' own errors included.
	Slop float64
}

// NewFlow measures how long the space's sums can get.
func NewFlow(space *mdp.Space) *Flow {
	entering := make([]int, space.NumStates())
	for _, next := range space.Next {
		entering[next]++
	}
	row, actions, starts := 0, 0, 0
	for pair, s := range space.State {
		row = max(row, int(space.FirstEntry[pair+1]-space.FirstEntry[pair]))
		actions = max(actions, int(space.FirstPair[s+1]-space.FirstPair[s]))
	}
	for _, weight := range space.Model.StartWeights() {
		if weight > 0 {
			starts++
		}
	}
	return &Flow{space, float64(slices.Max(entering)+2*row+actions+2*starts+16) * 0x1p-52}
}

// Floor returns a lower bound on a policy's occupancy of each pair, given its
// weights and any guess z at its occupancy of each state.
//
// That occupancy solves x = b + γPᵀx. If z ≤ b + γPᵀz + r, then z − x is at most
// (I − γPᵀ)⁻¹r, whose entries sum to Σr/(1−γ).
func (f *Flow) Floor(weights, z []float64) []float64 { return f.enclose(weights, z, -1) }

// Ceiling is the upper bound that mirrors Floor.
func (f *Flow) Ceiling(weights, z []float64) []float64 { return f.enclose(weights, z, 1) }

func (f *Flow) enclose(weights, z []float64, side float64) []float64 {
	space, outward := f.space, 1+side*f.Slop
	bound, inflow := space.Shares(weights), slices.Clone(space.Start)
	for s := range inflow {
		inflow[s] *= 1 - space.Discount
	}
	for pair, s := range space.State {
		next, probability := space.Row(pair)
		mass := space.Discount * bound[pair] * clamp(z[s])
		for e, t := range next {
			inflow[t] += mass * probability[e]
		}
	}
	excess := 1e-300 // for underflow
	for s := range inflow {
		excess += max(0, side*(inflow[s]*outward-clamp(z[s])))
	}
	margin := 2 * excess / (1 - space.Discount)
	for pair, s := range space.State {
		bound[pair] = max(0, (clamp(z[s])+side*margin)*bound[pair]*outward+side*1e-300)
	}
	return bound
}

// clamp keeps a guess where no term of a sum is negative or overflows.
func clamp(guess float64) float64 { return min(max(guess, 0), 2) }

// Reciprocals turns a Floor into upper bounds on 1/q, in place. They are infinite
// where the floor is below MinOccupancy.
func (f *Flow) Reciprocals(floor []float64) []float64 {
	for i, q := range floor {
		if floor[i] = math.Inf(1); q >= MinOccupancy {
			floor[i] = (1 + f.Slop) / q
		}
	}
	return floor
}
