package radius

import (
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/internal/witness"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
)

// A measurement narrows the interval from both sides. Two methods take turns at
// the upper bound: boxes close any gap on a small model, and cells come close on
// a large one. Turns go by counted work, never by the clock, so results repeat.
type measurement struct {
	sys *flow.System
	Options
	members *flow.Members
	// full lists the members that miss no pair, with their weights and occupancies.
	full             []int
	weights, centres [][]float64
	ranked           []int

	Interval
	farthest witness.Witness
	witness  []float64    // its weights
	proof    *proof.Proof // the best that has been checked
}

func (r *Result) measure(ctx context.Context, model *mdp.Model, policies []*mdp.Policy, options Options, deadline time.Time) (err error) {
	m := &measurement{Options: options, Interval: Interval{1, math.Inf(1)}}
	if m.sys, err = flow.NewSystem(ctx, model); err != nil {
		return err
	}
	if m.members, err = m.sys.Members(policies); err != nil {
		return err
	}
	for k, q := range m.members.Centres() {
		if len(r.Misses[k]) == 0 {
			m.full, m.weights, m.centres = append(m.full, k), append(m.weights, m.members.Weights[k]), append(m.centres, q)
		}
	}
	working, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	m.suspect(working, nil)
	if m.rank(); len(m.ranked) > 0 {
		s := m.sys.Solver()
		m.offer(context.WithoutCancel(ctx), m.sys.Boxes(s.Chord(m.members, m.ranked[0])))
		s.Release()
	}
	tree := newBoxMethod(m)
	if m.Upper < math.Inf(1) {
		m.alternate(working, tree, newCellMethod(m))
	}
	if !m.answered() {
		r.Stopped = StopFor(ctx, working)
	}
	if m.Proof && m.Upper < math.Inf(1) {
		if r.Proof, err = tree.finalProof(context.WithoutCancel(ctx)); err != nil {
			return err
		}
		m.Upper = r.Proof.Radius()
	}
	r.Radius = m.Interval
	r.explain(m.sys, m.farthest, m.centres, m.full)
	r.Witness, err = m.sys.Policy("witness", m.witness)
	return err
}

func (m *measurement) answered() bool {
	return (m.Sigma == 0 || m.Status(m.Sigma) != Undecided) && (m.Gap == 0 || m.Upper <= (1+m.Gap)*m.Lower)
}

// target is the upper bound that would answer the question.
func (m *measurement) target() float64 {
	target := math.Inf(1)
	if m.Gap > 0 {
		target = (1 + m.Gap) * m.Lower
	}
	if m.Sigma >= m.Lower {
		target = min(target, m.Sigma)
	}
	return target * (1 - 1e-12)
}

func (m *measurement) alternate(ctx context.Context, tree *boxMethod, cells *cellMethod) {
	// Boxes get a head start where they usually win outright.
	lead := 0.001
	if len(m.full) > 1 && m.sys.NumPairs() <= 128 {
		lead = 1
	}
	treeLeft, cellsLeft := tree.possible(), true
	for (treeLeft || cellsLeft) && !m.answered() && ctx.Err() == nil {
		// The further one method lags, the less of the work it gets.
		share := 4.0
		if cells.best < math.Inf(1) {
			share = min(max((tree.bound()-m.Lower)/(cells.best-m.Lower)/4, 0.1), 8)
		}
		if cellsLeft && (!treeLeft || cells.seconds < share*(tree.spent()-lead)) {
			cellsLeft = cells.turn(ctx)
		} else {
			treeLeft = tree.turn(ctx)
		}
		if m.Progress != nil {
			m.Progress(m.Interval)
		}
	}
}

// rank lists the members that a proof can rest on. The first ones are chosen
// greedily to leave no pair much exposed, since any subset's bound holds for all.
func (m *measurement) rank() {
	const greedy = 64
	for _, k := range m.full {
		if slices.Max(m.members.Reciprocals[k]) < math.Inf(1) {
			m.ranked = append(m.ranked, k)
		}
	}
	exposure := slices.Repeat([]float64{math.Inf(1)}, m.sys.NumPairs())
	for place := range min(len(m.ranked), greedy) {
		totals := make([]float64, len(m.ranked)-place)
		for at, k := range m.ranked[place:] {
			for i, u := range m.sys.Upper {
				own := min(exposure[i], u*u*m.members.Reciprocals[k][i])
				totals[at] += own * own
			}
		}
		best := place + floats.MinIdx(totals)
		m.ranked[place], m.ranked[best] = m.ranked[best], m.ranked[place]
		for i, u := range m.sys.Upper {
			exposure[i] = min(exposure[i], u*u*m.members.Reciprocals[m.ranked[place]][i])
		}
	}
}

// offer checks an argument, keeps it if it is the best, and returns its bound.
func (m *measurement) offer(ctx context.Context, argument proof.Argument) float64 {
	checked, err := m.members.Prove(ctx, argument)
	if err != nil {
		return math.Inf(1) // The search went astray or was stopped, which proves nothing.
	}
	if m.proof == nil || checked.Radius() < m.proof.Radius() {
		m.proof, m.Upper = checked, min(m.Upper, checked.Radius())
	}
	return checked.Radius()
}

// suspect climbs from some policies, given as weights, and from guesses of its own.
func (m *measurement) suspect(ctx context.Context, suspects [][]float64) {
	m.consider(witness.Search(ctx, m.sys, m.centres, suspects, 6)[0])
}

// consider keeps a witness if it is the best.
func (m *measurement) consider(w witness.Witness) {
	if m.witness != nil && !(w.Distance > m.farthest.Distance) {
		return
	}
	weights := m.sys.Shares(w.Occupancy)
	if len(m.full) < len(m.members.Policies) {
		for i := range weights {
			weights[i] += 1e-9 // Taking every pair puts it infinitely far from the members that miss one.
		}
	}
	if lower := witness.Prove(m.sys, weights, m.weights); m.witness == nil || lower > m.Lower {
		m.farthest, m.witness, m.Lower = w, weights, lower
	}
}
