package solve

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/mdp"
)

// Occupancies say where a policy spends its discounted time, from the start.
// With a discount below 1 and no horizon, they fall short of 1 by the share that
// follows the end of the episode. Otherwise they are shares of the episode itself.
type Occupancies struct {
	States, Pairs []float64
	// Steps turns an occupancy into an expected discounted number of visits.
	Steps float64
	// Residual is the sum of the misses in the flow equations, over 1−γ if the discount is
	// below 1. Apart from rounding, it then bounds the sum of the errors.
	Residual float64
}

// Occupancy finds a policy's occupancies. At discount 1 with no horizon, entering a loop
// that the policy never leaves ends the episode. The default tolerance is 1e-10.
func Occupancy(ctx context.Context, m *mdp.Model, policy *mdp.Policy, options Options) (*Occupancies, error) {
	return ScheduleOccupancy(ctx, m, mdp.Stationary(policy), options)
}

// ScheduleOccupancy is Occupancy for a policy that may change with the step.
func ScheduleOccupancy(ctx context.Context, m *mdp.Model, schedule *mdp.Schedule, options Options) (*Occupancies, error) {
	if options.Tolerance == 0 {
		options.Tolerance = 1e-10
	}
	p, err := newDynamics(m, &options)
	if err = errors.Join(err, schedule.Fits(m, options.Horizon)); err != nil {
		return nil, err
	} else if m.Start() == nil {
		return nil, mdp.ErrNoStart
	}
	o := &Occupancies{States: make([]float64, p.states), Pairs: make([]float64, p.pairs())}
	at, mass := p.following(schedule), append(slices.Clone(m.Start()), 0)
	if options.Horizon == 0 {
		o.add(m, schedule.At(0), o.settle(ctx, at(0), mass, options))
	}
	spare := make([]float64, len(mass))
	for step := 0; step < options.Horizon && ctx.Err() == nil; step++ {
		o.add(m, schedule.At(step), mass)
		newChain(at(step)).Multiply(spare, mass, true)
		floats.Sub(mass, spare) // x − (I − γPᵀ)x
	}
	if o.Steps = floats.Sum(o.States); options.Horizon == 0 && p.discount < 1 {
		o.Steps = 1 / (1 - p.discount)
	}
	if o.Steps > 0 {
		floats.Scale(1/o.Steps, o.States)
		floats.Scale(1/o.Steps, o.Pairs)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return o, nil
}

func (o *Occupancies) add(m *mdp.Model, policy *mdp.Policy, visits []float64) {
	shares := policy.Probabilities()
	for s := range o.States {
		if m.Terminal(s) || visits[s] <= 0 {
			continue
		}
		o.States[s] += visits[s]
		for pair, end := m.Pairs(s); pair < end; pair++ {
			o.Pairs[pair] += visits[s] * shares[pair]
		}
	}
}

// settle solves x = start + γPᵀx for the visits of a problem with no choices.
func (o *Occupancies) settle(ctx context.Context, p *problem, start []float64, options Options) []float64 {
	visits := make([]float64, len(start))
	var looping []bool
	if p.discount == 1 {
		g := newGraph(p)
		looping = slices.Repeat([]bool{true}, p.pairs())
		g.endComponents(looping)
		passing := make([]bool, len(looping))
		for s := range passing {
			passing[s] = !looping[s]
		}
		p = g.restrict(passing, false).problem
	} else if options.Initial != nil && floats.Norm(options.Initial, 1) < maxValue {
		floats.ScaleTo(visits[:p.states], 1/(1-p.discount), options.Initial)
	}
	c, flow := newChain(p), make([]float64, len(start))
	c.system.Solve(ctx, &c.Chain, visits, start, options.Tolerance, true)
	c.Multiply(flow, visits, true)
	for s, mass := range start {
		if o.Residual += math.Abs(flow[s] - mass); s < len(looping) && looping[s] {
			visits[s] = 0
		}
	}
	return visits
}
