// Package tabular learns one number for each pair or state of a model, from
// simulated steps alone (Sutton and Barto, Reinforcement Learning, chapters 5 and 6).
package tabular

import (
	"context"
	"fmt"
	"math"

	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/mdp"
)

// A Method is an update rule.
type Method string

// The methods that seek the best policy.
const (
	QLearning           Method = "q-learning"
	SARSA               Method = "sarsa"
	ExpectedSARSA       Method = "expected-sarsa"
	MonteCarloControl   Method = "mc-control"
	OffPolicyMonteCarlo Method = "off-policy-mc" // It can also predict.
)

// The methods that predict a given policy's values.
const (
	MonteCarlo Method = "mc-prediction"
	TD         Method = "td"
)

// A Result holds estimates, in the model's own sense of rewards or costs.
type Result struct {
	learn.Progress
	// Values is by state. Q is by pair, and nil after TD.
	Values, Q []float64
	// Pairs, after Control, holds each state's greedy pair, or -1 if it has none.
	Pairs []int32
}

// Control learns a policy, acting ε-greedily.
func Control(ctx context.Context, m *mdp.Model, method Method, options learn.Options) (*Result, error) {
	l, err := newLearner(ctx, m, method, options)
	if err != nil {
		return nil, err
	}
	switch method {
	case QLearning, SARSA, ExpectedSARSA:
		if options.StepSize == 0 && l.discount < 1 {
			l.fill(l.optimism())
			l.gentle = options.Epsilon == nil
		}
		return l.learn(l.controlEpisode)
	case MonteCarloControl, OffPolicyMonteCarlo:
		l.memory, l.gentle = 4, options.Epsilon == nil && !m.Ends()
		return l.learn(l.monteCarloEpisode)
	}
	return nil, fmt.Errorf("%q is not a tabular method of control", method)
}

// Predict estimates a policy's values. OffPolicyMonteCarlo acts at random with
// chance ε, by default 0.1, and otherwise by the policy.
func Predict(ctx context.Context, m *mdp.Model, policy *mdp.Policy, method Method, options learn.Options) (*Result, error) {
	if err := policy.Fits(m); err != nil {
		return nil, err
	}
	if method != OffPolicyMonteCarlo {
		options.Epsilon = new(0.0)
	} else if options.Epsilon == nil {
		options.Epsilon = new(0.1)
	}
	l, err := newLearner(ctx, m, method, options)
	if err != nil {
		return nil, err
	}
	l.target, l.sampler = policy.Probabilities(), policy.Sampler()
	switch method {
	case MonteCarlo, OffPolicyMonteCarlo:
		l.memory = 1
		return l.learn(l.monteCarloEpisode)
	case TD:
		l.states = make([]estimate, len(l.nodes))
		return l.learn(l.predictionEpisode)
	}
	return nil, fmt.Errorf("%q is not a tabular method of prediction", method)
}

// A learner holds gains: costs change sign on the way in and out.
type learner struct {
	table
	run            *learn.Run
	simulator      *mdp.ModelSimulator
	method         Method
	discount, sign float64
	// The default step size after n visits is memory/(memory+n). With 1, that is the sample average.
	memory float64
	gentle bool // ε can be small if optimism does the exploring, or there is no end to find.

	target  []float64 // the policy to predict, or nil
	sampler *mdp.Sampler
	states  []estimate
	visits  []visit
}

func newLearner(ctx context.Context, m *mdp.Model, method Method, options learn.Options) (*learner, error) {
	task, err := learn.ModelTask(m)
	if err != nil {
		return nil, err
	}
	run, err := learn.NewRun(ctx, task.Discount, options)
	if err != nil {
		return nil, err
	}
	l := &learner{
		table: newTable(m, task.Sign(), &run.Random), run: run, simulator: task.Simulator.(*mdp.ModelSimulator),
		method: method, discount: task.Discount, sign: task.Sign(), memory: 100,
	}
	if l.discount < 1 {
		l.memory = min(4/(1-l.discount), 1000)
	} else if method == QLearning {
		l.memory = 10 // With no discount, the maximum keeps whatever noise it is given.
	}
	return l, nil
}

// optimism is at least any return. Starting there draws the learner to what it has not tried.
func (l *learner) optimism() float64 {
	m := l.simulator.Model()
	var last, repeated float64
	for pair := range l.cells {
		for entry, end := m.Entries(pair); entry < end; entry++ {
			if gain := l.sign * m.EntryReward(pair, entry); int(m.Rows().Next[entry]) == m.End() {
				last = max(last, gain)
			} else {
				repeated = max(repeated, gain)
			}
		}
	}
	return max(last, repeated/(1-l.discount))
}

// learn plays episodes until the budget is spent.
func (l *learner) learn(episode func(state, limit int, epsilon float64) (steps int, total float64, terminated bool)) (*Result, error) {
	m, run := l.simulator.Model(), l.run
	var starts []int
	for state, probability := range m.Start() {
		if probability > 0 {
			starts = append(starts, state)
		}
	}
	for run.Next() {
		state := starts[0]
		if len(starts) > 1 {
			state = l.simulator.Start(l.random)
		}
		if l.nodes[state].count == 0 {
			run.End(0, 0, true)
			continue
		}
		epsilon := run.Epsilon()
		if l.gentle {
			epsilon = 0.2 * math.Sqrt(epsilon)
		}
		steps, total, terminated := episode(state, run.Limit(), epsilon)
		run.End(steps, l.sign*total, terminated)
	}
	return l.result()
}

// value is the estimate for a state, under the policy to predict or else the greedy one.
func (l *learner) value(state int) (value float64) {
	n := &l.nodes[state]
	switch {
	case l.states != nil:
		return l.states[state].value
	case l.target == nil:
		return n.value
	}
	for pair := n.first; pair < n.first+n.count; pair++ {
		value += l.target[pair] * l.cells[pair].value
	}
	return value
}

func (l *learner) result() (*Result, error) {
	m := l.simulator.Model()
	r := &Result{Progress: l.run.Progress, Values: make([]float64, m.NumStates())}
	for pair := range l.cells {
		for entry, end := m.Entries(pair); entry < end; entry++ {
			l.run.Saw(m.EntryReward(pair, entry))
		}
	}
	largest := 0.0
	for state := range r.Values {
		r.Values[state] = l.sign*l.value(state) + 0
		largest = max(largest, math.Abs(r.Values[state]))
		if first, end := m.Pairs(state); l.target == nil && first < end {
			r.Pairs = append(r.Pairs, l.nodes[state].best)
		} else if l.target == nil {
			r.Pairs = append(r.Pairs, -1)
		}
	}
	if l.states == nil {
		r.Q = make([]float64, len(l.cells))
		for pair, c := range l.cells {
			r.Q[pair], largest = l.sign*c.value+0, max(largest, math.Abs(c.value))
		}
	}
	if !l.run.Plausible(largest) {
		return nil, l.run.Options.Diverged()
	}
	return r, nil
}
