package cells

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/internal/parallel"
	"github.com/polycover/polycover/proof"
)

// MaxCells is the largest number of cells in a search.
const MaxCells = 256

// stepsPerRound is how many steps pass between moves of the scores.
const stepsPerRound = 10

// A Search is a set of cells, each with a centre and a score.
type Search struct {
	*Basis
	cells  []*cell
	scores [][]float64 // times √s, and projected
	random *rand.Rand
}

// NewSearch returns one cell for each centre, with random scores.
func (b *Basis) NewSearch(centres [][]float64, random *rand.Rand) *Search {
	s := &Search{Basis: b, random: random}
	for _, q := range centres {
		s.cells, s.scores = append(s.cells, b.newCell(len(centres), q)), append(s.scores, gaussian(len(q), random))
	}
	s.normalise()
	return s
}

// Measure returns a search whose centres are given and do not move. The first
// scores are −(u/q)^lean. With a lean of 1 that is minus the chord bound, which
// suits models whose worst policies keep to a few pairs; near 0 it is log q.
func (b *Basis) Measure(given [][]float64, lean float64, random *rand.Rand) *Search {
	s := b.NewSearch(given, random)
	for k, c := range s.cells {
		c.given, c.policy = given, k
		for i, q := range given[k] {
			s.scores[k][i] = 1e-4*s.scores[k][i] - math.Pow(b.Upper[i]/q, lean)/lean*b.root[i]
		}
	}
	s.normalise()
	return s
}

// Len returns the number of cells.
func (s *Search) Len() int { return len(s.cells) }

// Clone returns an independent copy with its own random numbers.
func (s *Search) Clone(random *rand.Rand) *Search {
	copied := &Search{Basis: s.Basis, random: random}
	for k, c := range s.cells {
		copied.cells, copied.scores = append(copied.cells, c.clone()), append(copied.scores, slices.Clone(s.scores[k]))
	}
	return copied
}

// Centres returns each cell's centre: an occupancy, up to the error of an iteration.
func (s *Search) Centres() (centres [][]float64) {
	for _, c := range s.cells {
		centres = append(centres, slices.Clone(c.centre.q))
	}
	return centres
}

// Estimate returns what the bound is tending to. It proves nothing.
func (s *Search) Estimate() float64 { return slices.Max(s.estimates()) }

// WorstFirst lists the cells by falling estimate.
func (s *Search) WorstFirst() []int {
	order := make([]int, s.Len())
	floats.Argsort(s.estimates(), order)
	slices.Reverse(order)
	return order
}

func (s *Search) estimates() (bounds []float64) {
	for _, c := range s.cells {
		bounds = append(bounds, max(1, c.rho*c.meanLevel))
	}
	return bounds
}

// A Plan says how many steps to take in each of three phases.
type Plan struct {
	// While Roaming, the centres and the scores move, the scores by steps that fall
	// from Stride to 0. Then only the centres move, and at last nothing.
	Roaming, Centring, Frozen int
	Stride                    float64
	// If time runs short, all phases shrink to end by the Deadline. Zero means never.
	Deadline time.Time
	// Proved leaves time before the deadline for a proof.
	Proved  bool
	Threads int
}

// Steps returns the plan's length.
func (p Plan) Steps() int { return p.Roaming + p.Centring + p.Frozen }

// ProofSteps is about how many steps take as long as a proof.
const ProofSteps = 100

// Improve carries out a plan, and reports whether its deadline hurried it.
func (s *Search) Improve(ctx context.Context, plan Plan) (hurried bool) {
	momentum, gradients := make([][]float64, s.Len()), make([][][]float64, s.Len())
	for k := range momentum {
		momentum[k] = make([]float64, s.NumPairs())
	}
	r, threads := round{steps: stepsPerRound, threads: 1}, parallel.Threads(plan.Threads)
	if large(s.System) || s.Work(1) > 3e5 && s.Len()%threads != 0 {
		r.threads, threads = threads, 1 // A step is long enough to share.
	}
	began, moved := time.Now(), true
	for steps := 0; ctx.Err() == nil; steps += stepsPerRound {
		position := float64(steps)
		if byTime := plan.positionByTime(began, steps); byTime > position {
			position, hurried = byTime, true
		}
		if position >= float64(plan.Steps()) {
			break
		}
		r.roaming = position < float64(plan.Roaming) && s.Len() > 1
		if r.moving = position < float64(plan.Roaming+plan.Centring); r.moving {
			r.averaged, r.moving = 0, s.cells[0].given == nil
		}
		parallel.For(threads, s.Len(), func(_, k int) {
			if moved {
				s.cells[k].setScores(s.scores, k)
			}
			s.cells[k].iterate(ctx, r)
			if r.roaming {
				gradients[k] = s.cells[k].gradients(r.threads)
			}
		})
		if r.averaged, moved = r.averaged+stepsPerRound, r.roaming; r.roaming {
			s.moveScores(gradients, momentum, plan.Stride, position/float64(plan.Roaming))
			if steps%60 == 50 && position < 0.6*float64(plan.Roaming) {
				s.reseed()
			}
		}
	}
	return hurried
}

// positionByTime returns how far along the plan must be by now, to end in time.
func (p Plan) positionByTime(began time.Time, steps int) float64 {
	if p.Deadline.IsZero() || steps == 0 {
		return 0
	}
	elapsed, allowed := time.Since(began).Seconds(), p.Deadline.Sub(began).Seconds()
	if p.Proved {
		allowed -= min(ProofSteps*elapsed/float64(steps), allowed/2)
	}
	if share := elapsed / max(allowed, 1e-9); share > 0.1 { // Before that, a pause would mislead.
		return share * float64(p.Steps())
	}
	return 0
}

// Certify returns the argument for some members: one for each cell or, for a
// search from Measure, those whose indices match the centres given. The work is
// done as the argument is used.
func (s *Search) Certify(ctx context.Context, members *flow.Members, indices []int) proof.Cells {
	var scores [][]float64
	for _, score := range s.scores {
		scores = append(scores, floats.DivTo(make([]float64, len(score)), score, s.root))
	}
	return proof.Cells{Scores: scores, Cell: func(k int) proof.Cell {
		c, policy := s.cells[k], k
		if c.given != nil {
			policy = indices[c.policy]
		}
		c.setScores(s.scores, k)
		certified := c.certify(ctx, members.Reciprocals[policy])
		certified.Policy = policy
		return certified
	}}
}

// Suspects returns weights on the pairs for policies that may be far from every
// centre: in each cell, the columns of X that add the most to its bound.
func (s *Search) Suspects(perCell int) (suspects [][]float64) {
	pairs := s.NumPairs()
	for _, c := range s.cells {
		share, order := make([]float64, pairs), make([]int, pairs)
		for i := range share {
			share[i] = -float64(*entry(c.meanX(), i, i)) * s.scale[i] / c.centre.q[i]
		}
		floats.Argsort(share, order)
		for _, i := range order[:min(perCell, pairs)] {
			column := make([]float64, pairs)
			for j, root := range s.root {
				column[j] = root * (max(0, float64(*entry(c.meanX(), max(i, j), min(i, j)))) + 1e-12*root)
			}
			suspects = append(suspects, column)
		}
	}
	return suspects
}
