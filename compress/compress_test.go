package compress_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/polycover/polycover/compress"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/radius"
)

func arms(t *testing.T, count int) *mdp.Model {
	t.Helper()
	var rows []mdp.Row
	for a := range count {
		rows = append(rows, mdp.Row{State: "s", Action: strconv.Itoa(a), Next: "s", Probability: 1, Reward: 1})
	}
	return fixture.Table(t, 0.9, rows...)
}

// chain makes each state the given times as hard to reach as the one before.
func chain(t *testing.T, states int, onward, discount float64) *mdp.Model {
	t.Helper()
	var rows []mdp.Row
	for s := range states {
		here := strconv.Itoa(s)
		rows = append(rows,
			mdp.Row{State: here, Action: "on", Next: strconv.Itoa(min(s+1, states-1)), Probability: onward, Reward: 1},
			mdp.Row{State: here, Action: "on", Next: here, Probability: 1 - onward, Reward: 1},
			mdp.Row{State: here, Action: "back", Next: strconv.Itoa(max(s-1, 0)), Probability: 1})
	}
	return fixture.Table(t, discount, rows...)
}

func TestClosedForms(t *testing.T) {
	check := func(pairs, policies int, want float64) {
		t.Helper()
		r := fixture.Must(compress.Cover(t.Context(), arms(t, pairs), compress.Options{Policies: policies}))
		if r.Radius.Upper < want || r.Radius.Upper > 1.02*want || r.Radius.Lower < 0.99*want {
			t.Errorf("%d policies on %d pairs: radius %v, want %v", policies, pairs, r.Radius, want)
		}
		if n := float64(pairs); r.BestSingle > n || r.BestSingle < 0.99*n || r.Uniform > n || r.Uniform < 0.999999*n {
			t.Errorf("%d pairs: bounds %v and %v, want both just below that", pairs, r.BestSingle, r.Uniform)
		}
	}
	check(1, 1, 1)
	check(7, 1, 7)
	for k := 2; k <= 4; k++ {
		check(2, k, math.Pow(math.Cos(math.Pi/float64(2*k+2)), -2))
	}
}

// checkBounds looks for a policy beyond the upper bound, in exact arithmetic, and confirms the lower one.
func checkBounds(t *testing.T, m *mdp.Model, r *compress.Result, random *rand.Rand) {
	t.Helper()
	distance := fixture.DistanceFrom(m, r.Policies)
	if got := distance(r.Witness); got.Cmp(fixture.Rat(r.Radius.Lower)) < 0 || got.Cmp(fixture.Rat(r.Radius.Upper)) > 0 {
		t.Errorf("the witness is %s away, outside %v", got.FloatString(15), r.Radius)
	}
	space := fixture.Must(mdp.NewSpace(m))
	var centres [][]float64
	for _, policy := range r.Policies {
		centres = append(centres, fixture.Must(space.Occupancy(t.Context(), policy)))
	}
	// A random walk uphill, over stochastic policies, that shares no code with the search.
	evaluator, farthest := fixture.Must(mdp.NewEvaluator(t.Context(), space)), 0.0
	var best []float64
	for step := range 3000 {
		weights := fixture.Must(space.Weights(fixture.RandomPolicy(random, m)))
		for i := 0; step > 300 && i < len(weights); i++ {
			weights[i] = best[i]*math.Exp(random.NormFloat64()*300/float64(step)) + weights[i]*1e-4*float64(step%2)
		}
		evaluator.SetPolicy(space.Shares(weights))
		d, least := evaluator.Occupancy(nil), math.Inf(1)
		for _, q := range centres {
			least = min(least, mdp.Divergence(d, q))
		}
		if least > farthest {
			best, farthest = space.Shares(weights), least
		}
	}
	if got := distance(fixture.Must(space.Policy("far", best))); got.Cmp(fixture.Rat(r.Radius.Upper)) > 0 {
		t.Errorf("a policy is %s away, beyond %v", got.FloatString(15), r.Radius.Upper)
	}
}

func TestNoPolicyIsBeyondTheBound(t *testing.T) {
	random, tiny := rand.New(rand.NewPCG(5, 5)), 0
	for trial := range 90 {
		discount := []float64{0, 0.001, 0.5, 0.9, 0.99, 0.999}[trial%6]
		m := fixture.Random(t, random, 6, discount)
		t.Run(fmt.Sprint(trial, " at ", discount), func(t *testing.T) {
			r := fixture.Must(compress.Cover(t.Context(), m, compress.Options{Policies: 1 + trial/6%3}))
			checkBounds(t, m, r, random)
			if r.Radius.Lower < 0.85*r.Radius.Upper || r.BestSingle > r.Ladder[0].Radius || r.Ladder[0].Radius > 1.02*float64(r.Pairs) {
				t.Errorf("radius %v, best single %v to %v, on %d pairs", r.Radius, r.BestSingle, r.Ladder[0].Radius, r.Pairs)
			}
			if slices.Min(fixture.Must(fixture.Must(mdp.NewSpace(m)).Occupancy(t.Context(), r.Policies[0]))) < 1e-12 {
				tiny++
			}
		})
	}
	if tiny < 2 {
		t.Errorf("only %d models had occupancies below 1e-12", tiny)
	}
}

func TestTinyOccupancies(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for _, discount := range []float64{0.3, 0.95, 0.999} {
		for _, onward := range []float64{1e-3, 1e-6, 1e-12} {
			t.Run(fmt.Sprint(onward, " at ", discount), func(t *testing.T) {
				m := chain(t, 8, onward, discount)
				r := fixture.Must(compress.Cover(t.Context(), m, compress.Options{Policies: 2}))
				checkBounds(t, m, r, random)
				if len(r.Policies) != 2 || r.Radius.Lower < 0.95*r.Radius.Upper {
					t.Errorf("%d policies with radius %v", len(r.Policies), r.Radius)
				}
			})
		}
	}
	if _, err := compress.Cover(t.Context(), chain(t, 40, 1e-9, 0.9), compress.Options{}); !errors.Is(err, compress.ErrUnderflow) {
		t.Errorf("occupancies of 1e-300 gave %v", err)
	}
}

// Each part is two arms, whose best radius with k policies is known, and the whole radius is their mean.
func TestSeparateParts(t *testing.T) {
	var rows []mdp.Row
	for _, state := range []string{"a", "b", "c"} {
		for _, action := range []string{"0", "1"} {
			rows = append(rows, mdp.Row{State: state, Action: action, Next: state, Probability: 1, Reward: 1})
		}
	}
	m := fixture.Table(t, 0.9, rows...).WithUniformStart()
	for policies, want := range map[int]float64{2: (4.0/3 + 4) / 3, 4: (8.0/3 + 2) / 3, 8: 4.0 / 3} {
		r := fixture.Must(compress.Cover(t.Context(), m, compress.Options{Policies: policies}))
		checkBounds(t, m, r, rand.New(rand.NewPCG(7, 7)))
		if r.Radius.Upper > 1.002*want || r.Radius.Lower < 0.98*r.Radius.Upper {
			t.Errorf("%d policies: radius %v, want at most %v", policies, r.Radius, want)
		}
	}
}

func TestMorePoliciesNeverHurt(t *testing.T) {
	m, before := chain(t, 4, 0.4, 0.9), math.Inf(1)
	for k := 1; k <= 7; k++ {
		r := fixture.Must(compress.Cover(t.Context(), m, compress.Options{Policies: k}))
		if r.Radius.Upper > before || len(r.Policies) > k {
			t.Errorf("%d policies allowed, %d used: radius %v after %v", k, len(r.Policies), r.Radius.Upper, before)
		}
		before = r.Radius.Upper
	}
}

func TestSameResultOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var first *compress.Result
	for _, threads := range []int{1, 2, 5} {
		runtime.GOMAXPROCS(threads)
		r := fixture.Must(compress.Cover(t.Context(), chain(t, 40, 0.6, 0.95), compress.Options{Policies: 3, Seed: 9}))
		if first == nil {
			first = r
		}
		if r.Radius != first.Radius || r.BestSingle != first.BestSingle || !slices.Equal(r.Policies[2].Weights(), first.Policies[2].Weights()) {
			t.Errorf("%d threads gave %v, one gave %v", threads, r.Radius, first.Radius)
		}
	}
}

func TestSigma(t *testing.T) {
	// On two pairs, 1, 2, 3 and 4 policies reach 2, 4/3, 1.1716 and 1.1056.
	for sigma, fewest := range map[float64]int{2.1: 1, 1.4: 2, 1.3: 3, 1.15: 4} {
		r := fixture.Must(compress.Cover(t.Context(), arms(t, 2), compress.Options{Sigma: sigma}))
		if r.Status != radius.Covered || r.Stopped != radius.Answered || len(r.Policies) != fewest || r.Needed > fewest {
			t.Errorf("sigma %v: %s with %d policies, %d needed; want %d", sigma, r.Status, len(r.Policies), r.Needed, fewest)
		}
	}
	r := fixture.Must(compress.Cover(t.Context(), arms(t, 12), compress.Options{Sigma: 1.1}))
	if r.Status != radius.Undecided || r.Stopped != radius.Stalled || r.Needed != 11 || len(r.Policies) < 4 {
		t.Errorf("out of reach: %s, %s, with %d policies and %d needed", r.Status, r.Stopped, len(r.Policies), r.Needed)
	}
}

func TestStoppingEarlyKeepsAProvedCover(t *testing.T) {
	m, random := chain(t, 6, 0.4, 0.9), rand.New(rand.NewPCG(7, 7))
	r := fixture.Must(compress.Cover(t.Context(), m, compress.Options{Policies: 8, Time: time.Nanosecond}))
	if checkBounds(t, m, r, random); r.Stopped != radius.OutOfTime {
		t.Errorf("stopped because %q", r.Stopped)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r = fixture.Must(compress.Cover(ctx, m, compress.Options{Policies: 8, Progress: func(rung compress.Rung) {
		if rung.Policies == 2 {
			cancel()
		}
	}}))
	if checkBounds(t, m, r, random); r.Stopped != radius.Interrupted || len(r.Policies) != 2 {
		t.Errorf("stopped because %q, with %d policies", r.Stopped, len(r.Policies))
	}
	if _, err := compress.Cover(ctx, m, compress.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a context that is done gave %v", err)
	}
}

func TestPublishedRadii(t *testing.T) {
	for name, radii := range map[string][]float64{
		"riverswim6": {3.90, 2.84, 2.25}, "riverswim20": {4.69, 3.40, 2.81}, "lake4": {3.78, 3.12, 2.73},
		"garnet10": {5.66, 4.96, 4.42}, "grid5": {37.79, 29.26, 22.23}, "cliff": {51.06, 36.40}, "lake8": {8.14},
	} {
		r := fixture.Must(compress.Cover(t.Context(), fixture.Cover(t, name), compress.Options{Policies: 1 << (len(radii) - 1), Time: time.Hour}))
		for doubling, want := range radii {
			if rung := r.Ladder[1<<doubling-1]; rung.Radius > 1.02*want {
				t.Errorf("%s: %+v, want at most 2%% above %v", name, rung, want)
			}
		}
		if r.Radius.Lower < 0.9*r.Radius.Upper {
			t.Errorf("%s: radius %v", name, r.Radius)
		}
	}
}
