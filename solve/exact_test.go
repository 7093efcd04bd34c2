package solve_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

var methods = []solve.Method{solve.Auto, solve.ValueIteration, solve.PolicyIteration, solve.ModifiedPolicyIteration}

// randomModel has ends, rare moves and rewards of any scale. With whole rewards it is full of ties and idle loops.
func randomModel(t *testing.T, random *rand.Rand, discount float64) *mdp.Model {
	states, scale := 1+random.IntN(4), math.Pow(10, float64(random.IntN(5)*random.IntN(5)-6))
	whole, ends, rare, minimize := random.IntN(2) == 0, random.IntN(2) == 0 || discount == 1, random.IntN(4) == 0, random.IntN(2) == 0
	b := mdp.NewIndexedBuilder(mdp.Numbered(states+random.IntN(2)), mdp.Numbered(3))
	for s := range states {
		for a := range 1 + random.IntN(3) {
			reward := []float64{0, 0, 0, -1, -1, -2, 1}[random.IntN(7)]
			for range 1 + random.IntN(3) {
				step := mdp.Transition{State: s, Action: a, Next: random.IntN(states), Probability: 0.05 + random.Float64(), Reward: reward * scale}
				if !whole {
					step.Reward = (random.NormFloat64() - 0.7) * scale
				}
				if step.Terminated = ends && random.IntN(5) == 0; step.Terminated && whole {
					step.Reward = scale
				}
				if rare && random.IntN(3) == 0 {
					step.Probability *= 1e-3
				}
				if minimize {
					step.Reward = -step.Reward
				}
				b.Add(step)
			}
		}
	}
	m := fixture.Must(b.Build(t.Context(), mdp.Options{Normalize: true}))
	start := make([]float64, m.NumStates())
	start[0] = 1
	start[random.IntN(len(start))] += random.Float64()
	return fixture.Must(fixture.Must(m.WithDiscount(discount)).WithStart(start)).WithMinimize(minimize)
}

func times(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }

// exactChain returns a policy's rows of γP, each followed by its reward.
func exactChain(m *mdp.Model, policy *mdp.Policy, discount *big.Rat) [][]*big.Rat {
	n, rows := m.NumStates(), m.Rows()
	chain := fixture.Zeros(n, n+1)
	for s := range n {
		first, end := m.Pairs(s)
		for a, share := range fixture.Ratios(policy.Weights()[first:end]) {
			from, to := m.Entries(first + a)
			for e, p := range fixture.Ratios(rows.Weight[from:to]) {
				p.Mul(p, share)
				chain[s][n].Add(chain[s][n], times(p, fixture.Rat(m.EntryReward(first+a, from+e))))
				if next := int(rows.Next[from+e]); next < n {
					chain[s][next].Add(chain[s][next], times(p, discount))
				}
			}
		}
	}
	return chain
}

// exactValues stands in for discount 1 with 1 − 2⁻¹⁶⁰, which needs no reasoning about
// loops: a finite total moves by far less than any bound, and an unbounded one is huge.
func exactValues(m *mdp.Model, policy *mdp.Policy) []*big.Rat {
	discount, _ := m.Discount()
	exact := fixture.Rat(discount)
	if discount == 1 {
		exact.Sub(exact, fixture.Rat(0x1p-160))
	}
	system := exactChain(m, policy, exact)
	for s, row := range system {
		for _, entry := range row[:len(system)] {
			entry.Neg(entry)
		}
		row[s].Add(row[s], fixture.Rat(1))
	}
	return fixture.Solve(system)
}

func better(m *mdp.Model, a, b *big.Rat) bool {
	return b == nil || a.Cmp(b) != 0 && a.Cmp(b) < 0 == m.Minimize()
}

func eachDeterministic(m *mdp.Model, pairs []int32, visit func(*mdp.Policy)) {
	if len(pairs) == m.NumStates() {
		visit(mdp.DeterministicPolicy(m, "", pairs))
		return
	}
	first, end := m.Pairs(len(pairs))
	for pair := first; pair < max(end, first+1); pair++ {
		eachDeterministic(m, append(pairs, int32(pair)), visit)
	}
}

func exactOptimum(m *mdp.Model) []*big.Rat {
	best := make([]*big.Rat, m.NumStates())
	eachDeterministic(m, nil, func(policy *mdp.Policy) {
		for s, value := range exactValues(m, policy) {
			if better(m, value, best[s]) {
				best[s] = value
			}
		}
	})
	return best
}

// exactBackup returns the best, in each state, of one step under each policy.
func exactBackup(m *mdp.Model, later []*big.Rat, policies ...*mdp.Policy) []*big.Rat {
	discount, _ := m.Discount()
	best := make([]*big.Rat, len(later))
	for _, policy := range policies {
		for s, row := range exactChain(m, policy, fixture.Rat(discount)) {
			value := row[len(later)]
			for next, v := range later {
				value.Add(value, times(row[next], v))
			}
			if better(m, value, best[s]) {
				best[s] = value
			}
		}
	}
	return best
}

func huge(x *big.Rat) bool { return new(big.Rat).Abs(x).Cmp(fixture.Rat(1e25)) > 0 }

func checkBound(t *testing.T, label string, m *mdp.Model, r *solve.Result, exact []*big.Rat) {
	t.Helper()
	check := func(what any, got float64, want *big.Rat) {
		t.Helper()
		if math.IsInf(got, 0) && huge(want) && got > 0 == (want.Sign() > 0) || math.IsInf(r.ErrorBound, 1) && r.Stopped != solve.Converged {
			return
		}
		if math.IsInf(got, 0) || new(big.Rat).Abs(new(big.Rat).Sub(fixture.Rat(got), want)).Cmp(fixture.Rat(r.ErrorBound+1e-30)) > 0 {
			t.Fatalf("%s, %v: got %v ± %g, want %s", label, what, got, r.ErrorBound, want.FloatString(25))
		}
	}
	start := new(big.Rat)
	for s, share := range fixture.Ratios(m.StartWeights()) {
		check(s, r.Values[s], exact[s])
		start.Add(start, times(share, exact[s]))
	}
	check("start", r.StartValue, start)
}

func TestDiscountedBoundsHold(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		discount := []float64{0, 0.5, 0.9, 0.99, 0.999, 1 - 1e-7}[seed%6]
		m := randomModel(t, random, discount)
		optimum, policy := exactOptimum(m), fixture.RandomPolicy(random, m)
		own := exactValues(m, policy)
		for _, method := range methods {
			if discount > 0.999 && method != solve.Auto && method != solve.PolicyIteration {
				continue
			}
			ctx, options := t.Context(), solve.Options{Method: method, Tolerance: []float64{10, 1e-2, 1e-6, 1e-11, 1e-300}[random.IntN(5)]}
			switch random.IntN(6) {
			case 0:
				options.MaxIterations = 1 + random.IntN(4)
			case 1:
				ctx = cancelled
			case 2:
				options.Initial = slices.Repeat([]float64{100 * random.NormFloat64()}, m.NumStates())
			}
			label := fmt.Sprintf("seed %d, %+v", seed, options)
			r := fixture.Must(solve.Solve(ctx, m, options))
			checkBound(t, label, m, r, optimum)
			checkBound(t, label+", its policy", m, r, exactValues(m, r.Policy()))
			checkBound(t, label+", evaluated", m, fixture.Must(solve.Evaluate(ctx, m, policy, options)), own)
			if r.Stopped == solve.Converged != (r.ErrorBound <= options.Tolerance) {
				t.Fatalf("%s: stopped by %s at %g", label, r.Stopped, r.ErrorBound)
			}
			size := max(slices.Max(r.Values), -slices.Min(r.Values), slices.Max(m.Rows().Reward), -slices.Min(m.Rows().Reward))
			if r.Stopped == solve.Precision && r.ErrorBound > (1e-12*size+4*m.RewardError())/(1-discount)+1e-280 {
				t.Fatalf("%s: gave up at %g for values of %g", label, r.ErrorBound, size)
			}
		}
	}
}

func TestUndiscountedBoundsHold(t *testing.T) {
	solved, unbounded, infinite := 0, 0, 0
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 2))
		m := randomModel(t, random, 1)
		optimum, policy := exactOptimum(m), fixture.RandomPolicy(random, m)
		gains := func(values []*big.Rat) bool {
			return slices.ContainsFunc(values, func(v *big.Rat) bool { return huge(v) && better(m, v, new(big.Rat)) })
		}
		options := solve.Options{Method: methods[seed%4]}
		label := fmt.Sprintf("seed %d", seed)
		if r, err := solve.Evaluate(t.Context(), m, policy, options); err == nil {
			checkBound(t, label+", evaluated", m, r, exactValues(m, policy))
		} else if !gains(exactValues(m, policy)) && !cancels(err) {
			t.Fatalf("%s: %v", label, err)
		}
		r, err := solve.Solve(t.Context(), m, options)
		if err != nil {
			if unbounded++; !errors.Is(err, solve.ErrUnbounded) || !gains(optimum) && !cancels(err) {
				t.Fatalf("%s: %v", label, err)
			}
			continue
		}
		checkBound(t, label, m, r, optimum)
		if slices.ContainsFunc(optimum, huge) {
			infinite++
		}
		checkBound(t, label+", its policy", m, r, exactValues(m, r.Policy()))
		if solved++; !(r.ErrorBound <= 1e-7*max(1e3, slices.Max(m.Rows().Reward), -slices.Min(m.Rows().Reward), slices.Max(r.Values), -slices.Min(r.Values))) || math.IsInf(r.ErrorBound, 0) {
			t.Fatalf("%s: the bound is %g for %v", label, r.ErrorBound, r.Values)
		}
	}
	if solved < 250 || unbounded < 20 || infinite < 20 {
		t.Errorf("too little variety: %d solved, %d unbounded, %d with infinite losses", solved, unbounded, infinite)
	}
}

func TestHorizonBoundsHold(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 3))
		m := randomModel(t, random, []float64{1, 0.9}[seed%2])
		options, policy := solve.Options{Horizon: 1 + random.IntN(7)}, fixture.RandomPolicy(random, m)
		r := fixture.Must(solve.Solve(t.Context(), m, options))
		schedule := fixture.Must(r.Schedule())
		var all []*mdp.Policy
		eachDeterministic(m, nil, func(p *mdp.Policy) { all = append(all, p) })
		zero := fixture.Zeros(1, m.NumStates())[0]
		optimum, earned, own := zero, zero, zero
		for step := options.Horizon - 1; step >= 0; step-- {
			optimum, earned, own = exactBackup(m, optimum, all...), exactBackup(m, earned, schedule.At(step)), exactBackup(m, own, policy)
		}
		label := fmt.Sprintf("seed %d", seed)
		checkBound(t, label, m, r, optimum)
		checkBound(t, label+", its policy", m, r, earned)
		checkBound(t, label+", its policy evaluated", m, fixture.Must(solve.EvaluateSchedule(t.Context(), m, schedule, options)), earned)
		checkBound(t, label+", evaluated", m, fixture.Must(solve.Evaluate(t.Context(), m, policy, options)), own)
	}
}
