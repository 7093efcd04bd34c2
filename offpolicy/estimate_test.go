package offpolicy_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/offpolicy"
	"github.com/polycover/polycover/solve"
)

func readLog(text string) *mdp.Log {
	return fixture.Must(format.ReadLog(context.Background(), strings.NewReader(text), nil))
}

func readTargets(log *mdp.Log, text string) []mdp.LogPolicy {
	return fixture.Must(format.ReadLogPolicies(context.Background(), strings.NewReader(text), log, format.Options{})).List
}

func TestFormulas(t *testing.T) {
	// The weights are 2, 1 in the first episode, and 1/2 in the second.
	log := readLog("episode,action,reward,propensity,target_probability\n0,a,1,0.25,0.5\n0,b,4,0.5,0.25\n1,b,2,0.5,0.25\n")
	for method, want := range map[offpolicy.Method]float64{
		offpolicy.Trajectory:                (1*3 + 0.5*2) / 2,
		offpolicy.SelfNormalised:            (1*3 + 0.5*2) / 1.5,
		offpolicy.PerDecision:               (2*1 + 0.5*1*4 + 0.5*2) / 2,
		offpolicy.SelfNormalisedPerDecision: (2*1+0.5*2)/2.5 + 0.5*4/1.5,
	} {
		found := fixture.Must(offpolicy.Estimate(t.Context(), log, []mdp.LogPolicy{{}}, offpolicy.Options{Method: method, Discount: new(0.5)}))
		if got := found.Policies[0].Estimate; math.Abs(got-want) > 1e-12 {
			t.Errorf("%s gives %v, want %v", method, got, want)
		}
	}
	if _, err := offpolicy.Estimate(t.Context(), log, []mdp.LogPolicy{{}}, offpolicy.Options{}); !errors.Is(err, mdp.ErrNoDiscount) {
		t.Errorf("with no discount: %v", err)
	}
}

func TestEveryMethodFindsTheExactValue(t *testing.T) {
	answered := map[offpolicy.Method]int{}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		m := fixture.Random(t, random, 5, 0.5)
		loggers, target := []*mdp.Policy{mdp.UniformPolicy(m)}, fixture.RandomPolicy(random, m)
		log, err := offpolicy.SampleLog(t.Context(), m, loggers, offpolicy.SampleOptions{Episodes: 3000, Horizon: 5, Seed: seed})
		if err != nil {
			t.Fatal(err)
		}
		dynamics, truth := fixture.Must(offpolicy.NewDynamics(m, loggers)), fixture.Must(solve.Evaluate(t.Context(), m, target, solve.Options{})).StartValue
		for _, method := range offpolicy.Methods {
			found := fixture.Must(dynamics.Estimate(t.Context(), log, []*mdp.Policy{target}, offpolicy.Options{Method: method, Confidence: 0.9999})).Policies[0]
			if truth < found.Interval.Lower-1e-6 || truth > found.Interval.Upper+1e-6 {
				t.Errorf("seed %d, %s: %+v misses %v", seed, method, found, truth)
			} else if found.Interval.Upper-found.Interval.Lower < 2 {
				answered[method]++
			}
		}
	}
	for _, method := range offpolicy.Methods {
		if answered[method] < 10 {
			t.Errorf("%s gave a useful interval only %d times in 20", method, answered[method])
		}
	}
}

func TestCannotTell(t *testing.T) {
	const bandit, steps = "action,reward,propensity\n", "step,state,action,reward,terminated,propensity\n"
	for name, c := range map[string]struct{ log, target, want string }{
		"untaken action":  {bandit + strings.Repeat("a,1,0.5\nb,0,0.5\n", 50), "action,probability\na,0.99\nc,0.01", "never did"},
		"left-out state":  {steps + strings.Repeat("0,x,a,1,1,1\n", 99) + "0,y,a,0,1,0.5\n", "state,action\nx,a", `in state "y"`},
		"no reward seen":  {bandit + strings.Repeat("a,0,0.5\nb,0,0.5\n", 50), "action\na", "every reward"},
		"cut off":         {steps + strings.Repeat("0,x,a,1,0,1\n1,x,a,1,0,1\n", 50), "action\na", "cut off"},
		"low propensity":  {bandit + strings.Repeat("a,1,0.1\nb,0,0.1\n", 50), "action\na", "should average 1"},
		"high propensity": {bandit + strings.Repeat("a,1,0.9\nb,0,0.9\n", 500), "action\na", "short of averaging 1"},
		"one episode":     {steps + "0,x,a,1,0,1\n1,x,a,2,1,1\n", "action\na", "one episode"},
	} {
		for _, discount := range []float64{0.9, 1} {
			log := readLog(c.log)
			got := fixture.Must(offpolicy.Estimate(t.Context(), log, readTargets(log, c.target), offpolicy.Options{Discount: &discount})).Policies[0]
			if !strings.Contains(got.CannotTell, c.want) || !math.IsInf(got.Interval.Upper, 1) {
				t.Errorf("%s at discount %v: %+v", name, discount, got)
			}
		}
	}
}

func TestPairingNarrowsTheDifference(t *testing.T) {
	log := readLog("action,reward,propensity\n" + strings.Repeat("a,9,0.5\na,1,0.5\nb,10,0.5\nb,2,0.5\n", 250))
	targets := readTargets(log, "policy,action,probability\nA,a,0.5\nA,b,0.5\nB,a,0.4\nB,b,0.6\n")
	found := fixture.Must(offpolicy.Estimate(t.Context(), log, targets, offpolicy.Options{})).Policies
	if d := found[1].Difference; math.Abs(d.Estimate-0.1) > 1e-9 || d.Interval.Lower <= 0 || found[1].Interval.Lower > found[0].Estimate {
		t.Errorf("difference %+v of %+v", d, found)
	}
}

func TestALogFromOtherDynamicsIsCaught(t *testing.T) {
	coin := func(p float64) *mdp.Model {
		return fixture.Table(t, 0.5, mdp.Row{State: "x", Action: "a", Next: "x", Probability: p, Reward: 1},
			mdp.Row{State: "x", Action: "a", Next: "y", Probability: 1 - p}, mdp.Row{State: "y", Action: "a", Next: "x", Probability: 1})
	}
	m := coin(0.5)
	uniform := []*mdp.Policy{mdp.UniformPolicy(m)}
	log := fixture.Must(offpolicy.SampleLog(t.Context(), coin(0.6), uniform, offpolicy.SampleOptions{Episodes: 500}))
	got := fixture.Must(fixture.Must(offpolicy.NewDynamics(m, uniform)).Estimate(t.Context(), log, uniform, offpolicy.Options{})).Policies[0]
	if !strings.Contains(got.CannotTell, "does not fit") {
		t.Errorf("%+v", got)
	}
}

func ExampleEstimate() {
	log := readLog("action,reward,propensity\n" + strings.Repeat("red,1,0.75\nred,0,0.75\nred,0,0.75\nblue,1,0.25\n", 100))
	found := fixture.Must(offpolicy.Estimate(context.Background(), log, []mdp.LogPolicy{log.UniformPolicy()}, offpolicy.Options{}))
	fmt.Printf("%s: %.3f from %.0f effective samples\n", found.Method, found.Policies[0].Estimate, found.Policies[0].EffectiveSamples)
	// Output: self-normalised: 0.667 from 300 effective samples
}

func ExampleDynamics_Estimate() {
	ctx := context.Background()
	m := fixture.Must(format.LoadModel(ctx, "../examples/machine.csv", format.Options{}))
	uniform := []*mdp.Policy{mdp.UniformPolicy(m)}
	log := fixture.Must(offpolicy.SampleLog(ctx, m, uniform, offpolicy.SampleOptions{Episodes: 2000}))

	best := fixture.Must(solve.Solve(ctx, m, solve.Options{}))
	dynamics := fixture.Must(offpolicy.NewDynamics(m, uniform))
	found := fixture.Must(dynamics.Estimate(ctx, log, []*mdp.Policy{best.Policy()}, offpolicy.Options{}))
	bounds := found.Policies[0].Interval
	fmt.Println(found.Method, bounds.Lower < best.StartValue && best.StartValue < bounds.Upper)
	// Output: occupancy true
}
