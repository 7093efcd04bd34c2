package mdp

import (
	"fmt"
	"slices"
)

const (
	// MaxSteps is the most steps that a schedule may have.
	MaxSteps = 10_000_000
	// MaxPolicyWeights bounds policies × pairs, since each policy is stored in full.
	MaxPolicyWeights = 200_000_000
)

// A Schedule is a policy that may change with the step, counted from 0.
type Schedule struct {
	steps      []*Policy
	stationary bool
}

// Stationary returns the schedule that follows one policy at every step.
func Stationary(p *Policy) *Schedule { return &Schedule{[]*Policy{p}, true} }

// NewSchedule is NewPolicy with weights for each step. A state may be left out at
// any step at which the schedule cannot be there.
func NewSchedule(m *Model, name string, weights [][]float64) (*Schedule, error) {
	if len(weights) == 0 {
		return nil, fmt.Errorf("policy %q has no steps", name)
	}
	schedule := new(Schedule)
	here, next := make([]bool, m.NumStates()+1), make([]bool, m.NumStates()+1)
	for s := range m.NumStates() {
		here[s] = m.start == nil || m.startWeights[s] > 0
	}
	for step, own := range weights {
		p, leftOut, err := fillPolicy(m, name, own)
		if err != nil {
			return nil, fmt.Errorf("step %d: %w", step, err)
		}
		if at := slices.IndexFunc(leftOut, func(s int) bool { return here[s] }); at >= 0 {
			return nil, fmt.Errorf("policy %q can reach state %q at step %d but has no action for it", name, m.states.Name(leftOut[at]), step)
		}
		clear(next)
		for s := range m.NumStates() {
			for pair, end := m.Pairs(s); here[s] && pair < end; pair++ {
				for e, end := m.Entries(pair); p.weights[pair] > 0 && e < end; e++ {
					next[m.rows.Next[e]] = true
				}
			}
		}
		here, next, schedule.steps = next, here, append(schedule.steps, p)
	}
	return schedule, nil
}

// DeterministicSchedule is DeterministicPolicy with pairs for each step.
func DeterministicSchedule(m *Model, name string, pairs [][]int32) (*Schedule, error) {
	schedule, stored := &Schedule{steps: make([]*Policy, len(pairs))}, 0
	for step := range pairs {
		if step > 0 && slices.Equal(pairs[step], pairs[step-1]) {
			schedule.steps[step] = schedule.steps[step-1]
			continue
		}
		if stored += m.NumPairs(); stored > MaxPolicyWeights {
			return nil, fmt.Errorf("%w: distinct steps × pairs may be at most %d", ErrTooLarge, MaxPolicyWeights)
		}
		schedule.steps[step] = DeterministicPolicy(m, name, pairs[step])
	}
	return schedule, nil
}

// Name returns the policy's name.
func (s *Schedule) Name() string { return s.steps[0].name }

// Steps returns the number of steps, or 0 if the schedule is stationary.
func (s *Schedule) Steps() int {
	if s.stationary {
		return 0
	}
	return len(s.steps)
}

// At returns the policy for a step.
func (s *Schedule) At(step int) *Policy {
	if s.stationary {
		step = 0
	}
	return s.steps[step]
}

// Fits returns an error unless the schedule is for the model and lasts to the horizon, where 0 means none.
func (s *Schedule) Fits(m *Model, horizon int) error {
	switch {
	case s.stationary:
	case horizon == 0:
		return fmt.Errorf("policy %q changes with the step, so it needs a horizon", s.Name())
	case horizon > len(s.steps):
		return fmt.Errorf("policy %q has %d steps, too few for a horizon of %d", s.Name(), len(s.steps), horizon)
	}
	return s.steps[0].Fits(m)
}
