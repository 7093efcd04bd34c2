// Package flow optimises over a model's occupancies, {d ≥ 0 : Ad = b}: linear
// objectives one at a time or in batches, and the convex problem of a centre.
// Its answers are guesses in plain floating point; package proof makes them bounds.
package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/polycover/polycover/internal/sparse"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
)

const (
	// maxPairs and maxStates bound what the start may reach. Bounding the
	// occupancies takes time and memory that grow with the square of the states.
	maxPairs  = 200_000
	maxStates = 16_000
	// maxGramFill bounds the factor of A·diag·Aᵀ.
	maxGramFill = 13_000_000
)

// A Term is an entry of A, in a column or a row.
type Term struct {
	Index int32
	Value float64
}

// A System is the flow equations of a space. It is safe for concurrent use.
type System struct {
	*mdp.Space
	Proof *proof.Flow
	// Columns holds A by pair. Each column begins with the pair's own state, and its other entries are negative.
	Columns [][]Term
	// Rows holds A by state.
	Rows [][]Term
	B    []float64
	// Outward lists the states by their distance from the start.
	Outward []int32

	// Upper bounds each pair's occupancy under every policy, and reach proves it.
	Upper []float64
	reach []proof.Multipliers

	evaluator *mdp.Evaluator
	gram      *sparse.Pattern
	solvers   sync.Pool
}

// NewSystem analyses a model's flow equations.
func NewSystem(ctx context.Context, m *mdp.Model) (*System, error) {
	space, err := mdp.NewSpace(m)
	if err != nil {
		return nil, err
	} else if space.NumPairs() > maxPairs || space.NumStates() > maxStates {
		return nil, fmt.Errorf("%w: the start can reach %d states and %d pairs, and a radius can be proved for at most %d states and %d pairs",
			mdp.ErrTooLarge, space.NumStates(), space.NumPairs(), maxStates, maxPairs)
	}
	sys := &System{Space: space, Proof: proof.NewFlow(space), Rows: make([][]Term, space.NumStates())}
	if 1-space.Discount < 1e4*sys.Proof.Slop {
		return nil, fmt.Errorf("the discount %v is too close to 1 for a proof in float64", space.Discount)
	}
	if sys.evaluator, err = mdp.NewEvaluator(ctx, space); err != nil {
		return nil, err
	}
	terms := make([]Term, 0, len(space.Next)+space.NumPairs())
	for pair := range space.State {
		first := len(terms)
		terms = appendColumn(terms, space, pair)
		sys.Columns = append(sys.Columns, slices.Clip(terms[first:]))
		for _, term := range terms[first:] {
			sys.Rows[term.Index] = append(sys.Rows[term.Index], Term{int32(pair), term.Value})
		}
	}
	for _, start := range space.Start {
		sys.B = append(sys.B, (1-space.Discount)*start)
	}
	sys.orderOutward()
	sys.gram, err = sparse.Analyze(ctx, sys.sharingAColumn(), maxGramFill)
	if errors.Is(err, sparse.ErrFill) {
		err = fmt.Errorf("%w: the %d reachable states are too densely connected to be covered", mdp.ErrTooLarge, space.NumStates())
	} else if err == nil {
		sys.findUpper(ctx)
		err = ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return sys, nil
}

func appendColumn(terms []Term, space *mdp.Space, pair int) []Term {
	own := len(terms)
	terms = append(terms, Term{space.State[pair], 1 - space.Discount})
	next, probability := space.Row(pair)
	for e, t := range next {
		if t == space.State[pair] {
			continue
		}
		flow := space.Discount * probability[e]
		terms[own].Value += flow // 1 − γ·P(stay), with no subtraction
		if last := &terms[len(terms)-1]; last.Index == t {
			last.Value -= flow
		} else {
			terms = append(terms, Term{t, -flow})
		}
	}
	return terms
}

func (sys *System) orderOutward() {
	seen := make([]bool, sys.NumStates())
	for s := range seen {
		if sys.Starts(s) {
			sys.Outward, seen[s] = append(sys.Outward, int32(s)), true
		}
	}
	for at := 0; at < len(sys.Outward); at++ {
		first, end := sys.Pairs(int(sys.Outward[at]))
		for _, t := range sys.Next[sys.FirstEntry[first]:sys.FirstEntry[end]] {
			if !seen[t] {
				sys.Outward, seen[t] = append(sys.Outward, t), true
			}
		}
	}
}

func (sys *System) sharingAColumn() [][]int32 {
	neighbours := make([][]int32, sys.NumStates())
	seenFrom := slices.Repeat([]int32{-1}, sys.NumStates())
	for s, total := int32(0), 0; int(s) < len(neighbours) && total <= maxGramFill; s++ {
		for _, entry := range sys.Rows[s] {
			for _, term := range sys.Columns[entry.Index] {
				if term.Index > s && seenFrom[term.Index] != s {
					neighbours[s], seenFrom[term.Index] = append(neighbours[s], term.Index), s
				}
			}
			if len(neighbours[s]) == len(neighbours)-1-int(s) {
				break
			}
		}
		total += len(neighbours[s]) // Past the limit, the analysis is sure to refuse.
	}
	return neighbours
}

// Dot multiplies a row or a column of A by a vector.
func Dot(terms []Term, x []float64) (sum float64) {
	for _, term := range terms {
		sum += term.Value * x[term.Index]
	}
	return sum
}

// NewGram returns room for FactorGram.
func (sys *System) NewGram() *sparse.Factor { return sys.gram.NewSymmetric() }

// FactorGram factors A·diag(weights)·Aᵀ.
func (sys *System) FactorGram(f *sparse.Factor, weights []float64) {
	f.FactorSymmetric(func(place int32, column []float64) (diagonal float64) {
		for _, entry := range sys.Rows[f.Order[place]] {
			scale := weights[entry.Index] * entry.Value
			diagonal += scale * entry.Value
			for _, term := range sys.Columns[entry.Index] {
				if other := f.Place[term.Index]; other > place {
					column[other] -= scale * term.Value
				}
			}
		}
		return diagonal
	})
}

// A Solver holds one goroutine's scratch for a System.
type Solver struct {
	*System
	Evaluator *mdp.Evaluator

	gram           *sparse.Factor
	shares, byPair []float64
	byState, work  []float64
}

// Solver lends out a Solver. Release it for reuse when done.
func (sys *System) Solver() *Solver {
	if s, ok := sys.solvers.Get().(*Solver); ok {
		return s
	}
	pairs, states := sys.NumPairs(), sys.NumStates()
	return &Solver{
		System: sys, Evaluator: sys.evaluator.Clone(), shares: make([]float64, pairs), byPair: make([]float64, pairs),
		byState: make([]float64, states), work: make([]float64, states),
	}
}

// Release hands the solver back.
func (s *Solver) Release() { s.solvers.Put(s) }

// Occupancy returns the occupancy of the policy with the given weights on the pairs.
func (s *Solver) Occupancy(weights []float64) []float64 {
	s.Evaluator.SetPolicy(s.Shares(weights))
	return s.Evaluator.Occupancy(nil)
}

// guess returns a policy's state occupancies, moved just far enough to one side
// (−1 or 1) that the checker can confirm them as a floor or a ceiling.
func (s *Solver) guess(weights []float64, side float64) []float64 {
	excess := side * (4*s.Proof.Slop + float64(s.NumStates())*0x1p-52)
	s.Evaluator.SetScaledPolicy(s.Shares(weights), excess)
	guess := s.Evaluator.StateOccupancy(nil)
	for state := range guess {
		guess[state] *= 1 + excess
	}
	return guess
}

// Floor returns a proved lower bound on a policy's occupancy of each pair.
func (s *Solver) Floor(weights []float64) []float64 {
	return s.Proof.Floor(weights, s.guess(weights, -1))
}

// Ceiling returns a proved upper bound on a policy's occupancy of each pair.
func (s *Solver) Ceiling(weights []float64) []float64 {
	return s.Proof.Ceiling(weights, s.guess(weights, 1))
}

// Work returns about how many multiplications it takes to evaluate one policy.
func (sys *System) Work() float64 {
	return sys.evaluator.Work() + 4*float64(len(sys.Next)+sys.NumPairs())
}
