package mdp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/polycover/polycover/internal/sparse"
)

// maxFill bounds the entries in one half of an Evaluator's factors: a model of
// 5,000 states fits however they are connected, and a grid of 300,000.
const maxFill = 13_000_000

// An Evaluator finds the occupancies and values of one policy after another on
// a Space, by direct solves that keep even tiny occupancies accurate. It is not
// safe for concurrent use: give each goroutine a Clone.
type Evaluator struct {
	*Space
	slot []int32 // of each entry in the factor, or -1 if it stays put

	factor     *sparse.Factor
	shares     []float64
	leak, work []float64
}

// NewEvaluator analyses the space's graph.
func NewEvaluator(ctx context.Context, space *Space) (*Evaluator, error) {
	neighbours := make([][]int32, space.NumStates())
	for s := range neighbours {
		first, end := space.Pairs(s)
		neighbours[s] = slices.Clone(space.Next[space.FirstEntry[first]:space.FirstEntry[end]])
	}
	pattern, err := sparse.Analyze(ctx, neighbours, maxFill)
	if errors.Is(err, sparse.ErrFill) {
		return nil, fmt.Errorf("%w: the %d reachable states are too densely connected for exact occupancies", ErrTooLarge, space.NumStates())
	} else if err != nil {
		return nil, err
	}
	slot := make([]int32, len(space.Next))
	for pair, s := range space.State {
		for e := space.FirstEntry[pair]; e < space.FirstEntry[pair+1]; e++ {
			if slot[e] = -1; space.Next[e] != s {
				slot[e] = pattern.Slot(s, space.Next[e])
			}
		}
	}
	return newEvaluator(space, slot, pattern), nil
}

func newEvaluator(space *Space, slot []int32, pattern *sparse.Pattern) *Evaluator {
	states := space.NumStates()
	return &Evaluator{space, slot, pattern.NewChain(), make([]float64, space.NumPairs()), make([]float64, states), make([]float64, states)}
}

// Clone returns an independent evaluator that shares the analysis. Set its policy before use.
func (e *Evaluator) Clone() *Evaluator { return newEvaluator(e.Space, e.slot, e.factor.Pattern) }

// Work returns about how many multiplications one SetPolicy takes.
func (e *Evaluator) Work() float64 {
	return 2*e.factor.Work() + float64(len(e.Next)+len(e.factor.Values))
}

// SetPolicy chooses the policy, given as each pair's share of its state.
func (e *Evaluator) SetPolicy(shares []float64) { e.SetScaledPolicy(shares, 0) }

// SetScaledPolicy is SetPolicy with every step's flow multiplied by 1+excess.
// A small excess of either sign yields occupancies that bound the true ones with
// room for rounding. The discount times 1+excess must stay below 1.
func (e *Evaluator) SetScaledPolicy(shares []float64, excess float64) {
	copy(e.shares, shares)
	clear(e.factor.Values)
	for pair, share := range shares {
		if share == 0 {
			continue
		}
		flow := share * e.Discount * (1 + excess)
		for entry := e.FirstEntry[pair]; entry < e.FirstEntry[pair+1]; entry++ {
			if slot := e.slot[entry]; slot >= 0 {
				e.factor.Values[slot] += flow * e.Probability[entry]
			}
		}
	}
	for s := range e.leak {
		e.leak[s] = 1 - e.Discount - e.Discount*excess
	}
	e.factor.FactorChain(e.leak) // Every row leaks, so it is not singular.
}

// StateOccupancy stores the policy's occupancy of each state in dst, and returns
// it. Like the methods below, it allocates if dst is nil.
func (e *Evaluator) StateOccupancy(dst []float64) []float64 {
	dst = append(dst[:0], e.Start...)
	for s := range dst {
		dst[s] *= 1 - e.Discount
	}
	e.factor.SolveTransposed(dst, e.work)
	return dst
}

// Occupancy stores the policy's occupancy of each pair in dst, and returns it.
func (e *Evaluator) Occupancy(dst []float64) []float64 {
	dst = append(dst[:0], e.shares...)
	states := e.StateOccupancy(e.leak)
	for pair, s := range e.State {
		dst[pair] *= states[s]
	}
	return dst
}

// Values stores each state's discounted sum of a reward on the pairs in dst, and returns it.
func (e *Evaluator) Values(dst, reward []float64) []float64 {
	dst = append(dst[:0], e.Start...)
	clear(dst)
	for pair, s := range e.State {
		if e.shares[pair] > 0 {
			dst[s] += e.shares[pair] * reward[pair]
		}
	}
	e.factor.Solve(dst, e.work)
	return dst
}

// Occupancy returns a policy's normalised discounted distribution over the space's pairs.
func (space *Space) Occupancy(ctx context.Context, p *Policy) ([]float64, error) {
	weights, err := space.Weights(p)
	if err != nil {
		return nil, err
	}
	e, err := NewEvaluator(ctx, space)
	if err != nil {
		return nil, err
	}
	e.SetPolicy(space.Shares(weights))
	return e.Occupancy(nil), nil
}

// Divergence returns D2(d‖q) = Σ d²/q. It is at least 1, and infinite if d
// visits a pair that q does not. N samples from q are worth about N/D2 from d.
func Divergence(d, q []float64) (sum float64) {
	for i, mass := range d {
		if mass > 0 {
			sum += mass * (mass / q[i])
		}
	}
	return sum
}
