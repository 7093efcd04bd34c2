package main

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/offpolicy"
	"github.com/polycover/polycover/solve"
)

// A tally counts how often the default interval held one true value.
type tally struct {
	name                 string
	held, missed, untold int
	width, normalWidth   float64
}

func (t *tally) add(v offpolicy.Value, truth float64) {
	const slack = 1e-6 // the solver's tolerance
	switch {
	case v.CannotTell != "":
		t.untold++
		return
	case v.Interval.Lower-slack <= truth && truth <= v.Interval.Upper+slack:
		t.held++
	default:
		t.missed++
	}
	t.width += v.Interval.Upper - v.Interval.Lower
	t.normalWidth += 2 * 1.959964 * v.StandardError
}

// targets are the optimal policy, a softened one, the uniform one and two at random.
func targets(ctx context.Context, m *mdp.Model) []*mdp.Policy {
	optimal, uniform := fixture.Must(solve.Solve(ctx, m, solve.Options{})).Policy(), mdp.UniformPolicy(m)
	soft := slices.Clone(optimal.Probabilities())
	for pair, p := range uniform.Probabilities() {
		soft[pair] = 0.7*soft[pair] + 0.3*p
	}
	random := rand.New(rand.NewPCG(7, 0))
	return []*mdp.Policy{optimal, fixture.Must(mdp.NewPolicy(m, "softened", soft)), uniform, fixture.RandomPolicy(random, m), fixture.RandomPolicy(random, m)}
}

// coverage returns a tally for each target, and one for the second's difference from the first.
func coverage(ctx context.Context, m *mdp.Model, loggers []*mdp.Policy, logs, episodes int, noModel bool) []tally {
	policies := targets(ctx, m)
	var tallies []tally
	var truth []float64
	for _, policy := range policies {
		tallies = append(tallies, tally{name: policy.Name()})
		truth = append(truth, fixture.Must(solve.Evaluate(ctx, m, policy, solve.Options{})).StartValue)
	}
	paired := tally{name: "softened less optimal"}
	dynamics := fixture.Must(offpolicy.NewDynamics(m, loggers))
	if noModel {
		dynamics = fixture.Must(offpolicy.NewDynamics(m, nil))
	}
	for seed := range uint64(logs) {
		log := fixture.Must(offpolicy.SampleLog(ctx, m, loggers, offpolicy.SampleOptions{Episodes: episodes, Seed: seed}))
		found := fixture.Must(dynamics.Estimate(ctx, log, policies, offpolicy.Options{Threads: 1})).Policies
		for k := range policies {
			tallies[k].add(found[k].Value, truth[k])
		}
		paired.add(*found[1].Difference, truth[1]-truth[0])
	}
	return append(tallies, paired)
}
