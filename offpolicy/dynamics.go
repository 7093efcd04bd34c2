package offpolicy

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/mdp"
)

// Dynamics is what is known beside the log: the model's transitions and start,
// and the policies that logged. The model's rewards are never used. It keeps
// the occupancies that it computes, so reuse it for many logs. It is safe for
// concurrent use.
type Dynamics struct {
	model   *mdp.Model
	loggers []*mdp.Policy
	known   sync.Map // from visitKey to []float64
}

type visitKey struct {
	policy   *mdp.Policy
	discount float64
	horizon  int
}

// NewDynamics takes the model and its logging policies. With none of those, the
// model supplies only its names, its actions and its discount.
func NewDynamics(m *mdp.Model, loggers []*mdp.Policy) (*Dynamics, error) {
	for _, logger := range loggers {
		if err := logger.Fits(m); err != nil {
			return nil, err
		}
	}
	if len(loggers) > 0 && m.Start() == nil {
		return nil, mdp.ErrNoStart
	}
	return &Dynamics{model: m, loggers: loggers}, nil
}

// Estimate judges target policies from a log, by default with occupancy weights.
// A row that the model or its logging policy could not have produced is an error.
func (d *Dynamics) Estimate(ctx context.Context, log *mdp.Log, targets []*mdp.Policy, options Options) (Result, error) {
	for _, target := range targets {
		if err := target.Fits(d.model); err != nil {
			return Result{}, err
		}
	}
	if discount, ok := d.model.Discount(); ok && options.Discount == nil {
		options.Discount = &discount
	}
	matched, err := d.match(log)
	if err != nil {
		return Result{}, err
	}
	s, err := newStudy(log, matched.ending, options)
	if err != nil {
		return Result{}, err
	}
	s.Notes = append(s.Notes, matched.notes...)
	if len(d.loggers) > 0 && len(targets) > 0 && (s.Method == "" || s.Method == Occupancy) {
		return matched.byOccupancy(ctx, s, targets)
	}
	if s.propensity == nil && matched.attributed {
		s.propensity = matched.propensities()
	}
	var inLog []mdp.LogPolicy
	for _, target := range targets {
		inLog = append(inLog, mdp.LogPolicy{Name: target.Name(), Probabilities: matched.onLogPairs(target)})
	}
	if len(targets) == 0 {
		inLog = []mdp.LogPolicy{{Name: "target"}}
	}
	return s.byImportance(ctx, inLog)
}

// visits returns a policy's expected discounted visits to each of the model's
// pairs before the horizon, if that is positive. Do not change them.
func (d *Dynamics) visits(ctx context.Context, policy *mdp.Policy, discount float64, horizon int) ([]float64, error) {
	key := visitKey{policy, discount, horizon}
	if known, ok := d.known.Load(key); ok {
		return known.([]float64), nil
	}
	var visits []float64
	err := mdp.ErrTooLarge
	switch {
	case horizon == 0 && discount == 1 && !alwaysEnds(d.model, policy):
		return nil, fmt.Errorf("policy %q %w", policy.Name(), ErrEndless)
	case horizon == 0 && discount < 1 && stepsUntil(discount, negligible) > mostPlainSteps:
		visits, err = d.solveVisits(ctx, policy, discount)
	}
	if errors.Is(err, mdp.ErrTooLarge) {
		visits, err = d.flowVisits(ctx, policy, discount, func(t int) float64 {
			if horizon > 0 && t >= horizon {
				return 0
			}
			return 1
		})
	}
	if err == nil {
		d.known.Store(key, visits)
	}
	return visits, err
}

const (
	// negligible is the discounted mass at which following the flow stops.
	negligible = 1e-16
	// mostPlainSteps is where following the flow becomes dearer than a direct solve.
	mostPlainSteps = 1000
)

func (d *Dynamics) solveVisits(ctx context.Context, policy *mdp.Policy, discount float64) ([]float64, error) {
	m, err := d.model.WithDiscount(discount)
	if err != nil {
		return nil, err
	}
	space, err := mdp.NewSpace(m)
	if err != nil {
		return nil, err
	}
	occupancy, err := space.Occupancy(ctx, policy)
	visits := make([]float64, m.NumPairs())
	for i, mass := range occupancy {
		if pair := space.ModelPair[i]; pair >= 0 {
			visits[pair] = mass / (1 - discount)
		}
	}
	return visits, err
}

// flowVisits follows the start's mass step by step, counting the share of it that is still observed.
func (d *Dynamics) flowVisits(ctx context.Context, policy *mdp.Policy, discount float64, observed func(t int) float64) ([]float64, error) {
	m := d.model
	byState, mass, next := make([]float64, m.End()), append(slices.Clone(m.Start()), 0), make([]float64, m.End()+1)
	// Once the mass keeps its shape, it only shrinks by the same ratio in each step.
	total, settled, ratio, scale, tail := floats.Sum(m.Start()), false, 0.0, 1.0, 0.0
	for t := 0; observed(t) > 0 && scale*total > negligible; t++ {
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case t == longestEpisode:
			return nil, fmt.Errorf("policy %q takes more than %d steps to end an episode; give a horizon or a lower discount", policy.Name(), t)
		case settled:
			tail, scale = tail+observed(t)*scale, scale*ratio
			continue
		}
		floats.AddScaled(byState, observed(t), mass[:m.End()])
		flowOnce(m, policy.Probabilities(), discount, next, mass)
		ratio, settled = floats.Sum(next[:m.End()])/total, true
		for state := 0; state < m.End() && settled; state++ {
			settled = math.Abs(next[state]-ratio*mass[state]) <= 1e-13*next[state]
		}
		mass, next, total = next, mass, total*ratio
	}
	visits := make([]float64, m.NumPairs())
	for state, before := range byState {
		for pair, end := m.Pairs(state); pair < end && !m.Terminal(state); pair++ {
			visits[pair] = (before + tail*mass[state]) * policy.Probabilities()[pair]
		}
	}
	return visits, nil
}

// flowOnce sets next to the discounted mass one step on.
func flowOnce(m *mdp.Model, shares []float64, discount float64, next, mass []float64) {
	clear(next)
	rows := m.Rows()
	for state, here := range mass[:m.End()] {
		if here == 0 || m.Terminal(state) {
			continue
		}
		for pair := rows.FirstPair[state]; pair < rows.FirstPair[state+1]; pair++ {
			if flow := discount * here * shares[pair]; flow > 0 {
				for entry, end := rows.FirstEntry[pair], rows.FirstEntry[pair+1]; entry < end; entry++ {
					next[rows.Next[entry]] += flow * rows.Probability[entry]
				}
			}
		}
	}
}
