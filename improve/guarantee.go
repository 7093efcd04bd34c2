package improve

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/mdp"
)

// A Guarantee says how far a policy can be from the best of all policies. It is
// computed from the model after the run, even if the run used samples.
type Guarantee struct {
	// Optimum is the best value from the start, and Gap a proved bound on the distance to it.
	Optimum, Gap float64
	// Epsilon is the ε in force, and Advantage the policy's exact 𝔸.
	Epsilon, Advantage float64
	// ClassError is ε_Π: by how much the best of all policies beats the selected one in 𝔸.
	ClassError float64
	// OptimalMismatch is C* = max d*(s)/μ(s), for an optimal occupancy d* from the start.
	OptimalMismatch float64
	// Mismatch is C, the same for the worst policy of a listed class. For other
	// classes it is an upper bound over all policies.
	Mismatch float64
	// Bound is C*·(max(ε, 𝔸) + ε_Π)/(1−γ)², the theory's bound on the gap. Unlike
	// Gap, it does not count rounding.
	Bound float64
}

func (t *task) guarantee(ctx context.Context, p *point) (Guarantee, error) {
	d, err := t.selectAt(ctx, p)
	if err != nil {
		return Guarantee{}, err
	}
	g := Guarantee{
		Optimum: t.optimum.StartValue, Gap: (t.shortfall(p) + t.optimum.ErrorBound + p.errorBound) * (1 + 0x1p-50),
		Epsilon: t.epsilon, Advantage: d.advantage, ClassError: max(0, d.ceiling-d.advantage),
	}
	if g.OptimalMismatch, err = t.worstMismatch(ctx, t.optimum.Policy()); err != nil {
		return g, err
	}
	if g.Bound = g.OptimalMismatch; !math.IsInf(g.Bound, 1) {
		g.Bound *= (max(t.epsilon, d.advantage) + g.ClassError) / ((1 - t.discount) * (1 - t.discount))
	}
	if len(t.Class) > 0 {
		g.Mismatch, err = t.worstMismatch(ctx, t.Class...)
	} else if g.Mismatch = g.OptimalMismatch; !math.IsInf(g.Mismatch, 1) {
		g.Mismatch, err = t.anyMismatch(ctx)
	}
	return g, err
}

func (t *task) worstMismatch(ctx context.Context, policies ...*mdp.Policy) (worst float64, err error) {
	for _, policy := range policies {
		visits, err := preciseOccupancy(ctx, t.model, policy)
		if err != nil {
			return 0, err
		}
		worst = max(worst, largestRatio(visits.States, t.restarted.Start()))
	}
	return worst, nil
}

func largestRatio(above, below []float64) (largest float64) {
	for s, mass := range above {
		if mass > 0 {
			largest = max(largest, mass/below[s])
		}
	}
	return largest
}

// maxTightStates is the size up to which C is worth an optimisation for each state.
const maxTightStates = 1000

func (t *task) anyMismatch(ctx context.Context) (float64, error) {
	space, err := mdp.NewSpace(t.model)
	if err != nil {
		return 0, err
	}
	upper := inflowBounds(space)
	if space.NumStates() <= maxTightStates {
		if system, err := flow.NewSystem(ctx, t.model); err == nil { // If it refuses, the looser bounds stand.
			upper = stateBounds(system)
		}
	}
	restart := make([]float64, len(upper))
	for s, state := range space.ModelState {
		if restart[s] = math.Inf(1); state >= 0 {
			restart[s] = t.restarted.Start()[state]
		}
	}
	return largestRatio(upper, restart), nil
}

// inflowBounds bounds each state's occupancy by (1−γ)·start + γ·its likeliest way in.
func inflowBounds(space *mdp.Space) []float64 {
	upper := make([]float64, space.NumStates())
	for e, next := range space.Next {
		upper[next] = max(upper[next], space.Discount*space.Probability[e])
	}
	floats.AddScaled(upper, 1-space.Discount, space.Start)
	return upper
}

// stateBounds returns u, each state's largest occupancy under any policy, but 0 for the
// end. A deterministic policy attains it, so it is that of one of the state's pairs.
func stateBounds(system *flow.System) []float64 {
	upper := make([]float64, system.NumStates())
	for pair, s := range system.State {
		if system.ModelState[s] >= 0 {
			upper[s] = max(upper[s], system.Upper[pair])
		}
	}
	return upper
}

// PerformanceDifference returns V(to) − V(from) at the model's start by the performance
// difference lemma, as each state's term d_to(s)·Σₐ to(a|s)·A_from(s,a)/(1−γ) and their sum.
func PerformanceDifference(ctx context.Context, m *mdp.Model, from, to *mdp.Policy) (total float64, byState []float64, err error) {
	if err := m.HasSpace(); err != nil {
		return 0, nil, err
	}
	t := newValuer(m)
	p, err := t.evaluate(ctx, from, nil)
	if err != nil {
		return 0, nil, err
	}
	visits, err := preciseOccupancy(ctx, m, to)
	if err != nil {
		return 0, nil, err
	}
	advantages, byState := p.values.Advantages(), make([]float64, m.NumStates())
	for s := range byState {
		first, end := m.Pairs(s)
		byState[s] = visits.Steps * floats.Dot(visits.Pairs[first:end], advantages[first:end])
	}
	return floats.Sum(byState), byState, nil
}
