package improve_test

import (
	"context"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/improve"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

// seesaw earns 0.25 + 13.75p − 13.5p² if it takes R with probability p.
func seesaw() (m *mdp.Model, left, right *mdp.Policy) {
	m = fixture.Must(mdp.FromDense(context.Background(),
		[][][]float64{{{1, 0}, {0, 1}}, {{1, 0}, {0, 1}}}, [][]float64{{0, 1}, {0.5, 0}}, mdp.Options{}))
	m = fixture.Must(m.WithDiscount(0.9)).WithUniformStart()
	return m, mdp.DeterministicPolicy(m, "left", []int32{0, 2}), mdp.DeterministicPolicy(m, "right", []int32{1, 3})
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.10g, want %.10g", what, got, want)
	}
}

func TestSeesaw(t *testing.T) {
	m, left, right := seesaw()
	run := func(from *mdp.Policy, settings improve.Settings) *improve.Result {
		return fixture.Must(improve.Run(t.Context(), m, improve.Options{Settings: settings, From: from, Class: []*mdp.Policy{left, right}}))
	}
	for _, c := range []struct {
		from           *mdp.Policy
		epsilon, value float64
		updates        int
	}{{left, 0.01, 3.75041154, 1678}, {left, 0.001, 3.75114976, 2930}, {right, 0.01, 3.75046343, 1585}} {
		r := run(c.from, improve.Settings{Step: improve.Lecture, Epsilon: c.epsilon})
		near(t, "the value", r.StartValue, c.value, 5e-9)
		near(t, "the number of updates", float64(r.Updates()), float64(c.updates), 0)
		if c.updates == 1678 {
			near(t, "the first step", r.History[0].Step, 0.00381944, 5e-9)
			near(t, "the class error", r.ClassError, 0.364928, 5e-7)
			near(t, "C*", r.OptimalMismatch, 1, 1e-12)
			near(t, "C", r.Mismatch, 1.9, 1e-12)
			near(t, "the gap", r.Gap, 3.749588, 5e-7)
			near(t, "the bound", r.Bound, 37.492842, 5e-7)
		}
	}
	if r := run(left, improve.Settings{Epsilon: 0.01}); r.Updates() > 10 || r.StartValue < 3.75041154 {
		t.Errorf("the default step reached %v in %d updates", r.StartValue, r.Updates())
	}
	for _, samples := range []int{0, 200_000} {
		r := run(left, improve.Settings{Method: improve.API, Samples: samples})
		if r.Stopped != improve.Cycle || r.Period != 2 {
			t.Errorf("API with %d samples stopped on %q with period %d", samples, r.Stopped, r.Period)
		}
		for k, iteration := range r.History {
			near(t, "API's value", iteration.StartValue, 0.25*float64(1+k%2), 1e-12)
		}
	}
}

func TestLectureStepOnOneState(t *testing.T) {
	one := fixture.Must(mdp.FromDense(t.Context(), [][][]float64{{{1}, {1}}}, [][]float64{{0, 1}}, mdp.Options{})).WithUniformStart()
	for _, c := range []struct{ discount, step, gain float64 }{{0.9, 1.0 / 360, 1.0 / 72}, {0.1, 1, 1/0.9 - 0.2/0.729}, {0, 1, 1}} {
		m := fixture.Must(one.WithDiscount(c.discount))
		r := fixture.Must(improve.Run(t.Context(), m, improve.Options{
			Settings: improve.Settings{Step: improve.Lecture, MaxUpdates: 1}, From: mdp.DeterministicPolicy(m, "", []int32{0}),
		}))
		near(t, "the step", r.History[0].Step, c.step, 1e-12)
		near(t, "the promise", r.History[0].Gain, c.gain, 1e-12)
		near(t, "the value", r.StartValue, c.step/(1-c.discount), 1e-12)
	}
}

// randomModel has unavailable actions and, half the time, episodes that end.
func randomModel(t *testing.T, random *rand.Rand) (m *mdp.Model, scale float64) {
	states, ends, shift := 2+random.IntN(4), random.IntN(2) == 0, float64(random.IntN(5)-2)
	scale = math.Pow10(random.IntN(13) - 6)
	m = fixture.Must(mdp.FromFunc(t.Context(), mdp.Func{States: mdp.Numbered(states), Actions: mdp.Numbered(3), Outcomes: func(_, action int, add func(mdp.Outcome)) {
		if p := random.Float64(); action < 2 || random.IntN(2) == 0 {
			for _, share := range []float64{p * p, 1 - p*p} {
				add(mdp.Outcome{Next: random.IntN(states), Probability: share, Reward: scale * (shift + random.Float64()), Terminated: ends && random.IntN(6) == 0})
			}
		}
	}}, mdp.Options{}))
	m = fixture.Must(m.WithDiscount([]float64{0, 0.1, 0.5, 0.9, 0.99}[random.IntN(5)])).WithMinimize(random.IntN(2) == 0)
	if random.IntN(2) == 0 {
		return m.WithUniformStart(), scale
	}
	return fixture.Must(m.WithStartState("0")), scale
}

// rationally finds a policy's gain and state occupancy, the end's included, without the solver.
func rationally(m *mdp.Model, policy *mdp.Policy) (gain float64, states []float64) {
	space, sum := fixture.Must(mdp.NewSpace(m)), new(big.Rat)
	states = make([]float64, m.NumStates()+1)
	for i, mass := range fixture.ExactOccupancy(space, policy) {
		state := m.End()
		if pair := space.ModelPair[i]; pair >= 0 {
			sum.Add(sum, new(big.Rat).Mul(mass, fixture.Rat(m.Rows().Reward[pair])))
			state = m.PairState(int(pair))
		}
		share, _ := mass.Float64()
		states[state] += share
	}
	if gain, _ = sum.Float64(); m.Minimize() {
		gain = -gain
	}
	return gain / (1 - space.Discount), states
}

func randomOptions(t *testing.T, random *rand.Rand, m *mdp.Model) improve.Options {
	rules := []improve.Rule{improve.Auto, improve.Lecture, improve.Pirotta, improve.Fixed}
	options := improve.Options{Settings: improve.Settings{Step: rules[random.IntN(4)], MaxUpdates: 5}, From: fixture.RandomPolicy(random, m)}
	if options.Step == improve.Fixed {
		options.Alpha = 1 - random.Float64()
	}
	switch random.IntN(3) {
	case 0:
		options.Class = []*mdp.Policy{fixture.RandomPolicy(random, m), fixture.RandomPolicy(random, m), fixture.RandomPolicy(random, m)}
	case 1:
		rows := make([][]mdp.Feature, m.NumPairs())
		for pair := range rows {
			rows[pair] = []mdp.Feature{{Index: 0, Value: random.NormFloat64()}, {Index: 1, Value: 1e6 * random.NormFloat64()}}
		}
		options.Features = fixture.Must(mdp.NewPairFeatures(m, 2, rows)).Pairs()
	}
	switch random.IntN(3) {
	case 0:
		options.Restart = []*mdp.Policy{fixture.RandomPolicy(random, m)}
	case 1:
		reach, _, err := improve.Reach(t.Context(), m)
		options.Restart = []*mdp.Policy{fixture.Must(reach, err)}
	}
	return options
}

func TestExactGuarantees(t *testing.T) {
	var steps, bounds int
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 8))
		m, scale := randomModel(t, random)
		options, restarted := randomOptions(t, random, m), m
		if options.Restart != nil {
			_, states := rationally(m, options.Restart[0])
			restarted = fixture.Must(m.WithStart(states[:m.NumStates()]))
		}
		var policies []*mdp.Policy
		options.Observe = func(_ improve.Iteration, policy *mdp.Policy) { policies = append(policies, policy) }
		r := fixture.Must(improve.Run(t.Context(), m, options))
		discount, _ := m.Discount()
		slack := 1e-11 * scale / (1 - discount)
		value, _ := rationally(m, policies[0])
		restartValue, visits := rationally(restarted, policies[0])
		for k, policy := range policies[1:] {
			nextValue, _ := rationally(m, policy)
			nextRestartValue, nextVisits := rationally(restarted, policy)
			iteration := r.History[k]
			if steps++; nextValue < value-slack || nextRestartValue-restartValue < iteration.Gain-slack {
				t.Fatalf("seed %d: %+v gained %v from the start and %v from the restart", seed, iteration, nextValue-value, nextRestartValue-restartValue)
			}
			if moved := floats.Distance(visits, nextVisits, 1); moved > 2*discount*iteration.Step/(1-discount)+1e-12 {
				t.Fatalf("seed %d: a step of %v moved the occupancy by %v", seed, iteration.Step, moved)
			}
			if options.Step != improve.Fixed && options.Restart == nil && !(iteration.Gain > 0) && iteration.Advantage > slack {
				t.Fatalf("seed %d: %+v promises nothing", seed, iteration)
			}
			value, restartValue, visits = nextValue, nextRestartValue, nextVisits
		}
		best, _ := rationally(m, fixture.Must(solve.Solve(t.Context(), m, solve.Options{Tolerance: slack})).Policy())
		if gap := best - value; gap > r.Gap+slack/100 || gap > r.Bound+slack || math.Abs(math.Abs(value)-math.Abs(r.StartValue)) > slack {
			t.Fatalf("seed %d: the gap is %v, against %+v", seed, gap, r.Guarantee)
		}
		if !math.IsInf(r.Bound, 1) {
			bounds++
		}
	}
	if steps < 1000 || bounds < 300 {
		t.Errorf("only %d steps and %d finite bounds were tested", steps, bounds)
	}
}

func TestPerformanceDifference(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 9))
		m, scale := randomModel(t, random)
		m = m.WithMinimize(false)
		from, to := fixture.RandomPolicy(random, m), fixture.RandomPolicy(random, m)
		total, _, err := improve.PerformanceDifference(t.Context(), m, from, to)
		before, _ := rationally(m, from)
		after, _ := rationally(m, to)
		near(t, "the difference", fixture.Must(total, err), after-before, 1e-9*scale)
	}
}

func TestReachBoundsEveryPolicy(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 10))
		m, _ := randomModel(t, random)
		reach, mismatch, err := improve.Reach(t.Context(), m)
		_, own := rationally(m, fixture.Must(reach, err))
		for range 10 {
			_, other := rationally(m, fixture.RandomPolicy(random, m))
			for s, mass := range other[:m.NumStates()] {
				if mass > mismatch*own[s]*(1+1e-9) {
					t.Fatalf("seed %d: state %d has the ratio %v, above %v", seed, s, mass/own[s], mismatch)
				}
			}
		}
	}
	m, _, _ := seesaw() // Each state can have 0.95, and both can have 0.5 at once.
	_, mismatch, err := improve.Reach(t.Context(), m)
	near(t, "the least ratio", fixture.Must(mismatch, err), 1.9, 0.02)
}

func TestDefaultsLeaveALocalOptimum(t *testing.T) {
	m := fixture.Must(builtin.Load(t.Context(), "riverswim,states=12"))
	pairs := make([]int32, m.NumStates())
	copy(pairs, m.Rows().FirstPair)
	r := fixture.Must(improve.Run(t.Context(), m, improve.Options{From: mdp.DeterministicPolicy(m, "left", pairs)}))
	if r.History[0].Advantage > 1e-9 || r.Gap > 1e-6 || r.Updates() == 0 {
		t.Errorf("from the advantage %v, the gap ended at %v", r.History[0].Advantage, r.Gap)
	}
}

func TestEarlyStopKeepsThePolicy(t *testing.T) {
	m, left, _ := seesaw()
	for _, settings := range []improve.Settings{{Step: improve.Lecture}, {Samples: 1e6}} {
		ctx, cancel := context.WithCancel(t.Context())
		r := fixture.Must(improve.Run(ctx, m, improve.Options{Settings: settings, From: left, Observe: func(improve.Iteration, *mdp.Policy) { cancel() }}))
		cancel()
		if value, _ := rationally(m, r.Policy); r.Stopped != improve.Interrupted || len(r.History) != 2 || value <= 0.25 || math.Abs(value-r.StartValue) > 1e-12 {
			t.Errorf("%+v gave %+v", settings, r)
		}
	}
}

func TestBadOptions(t *testing.T) {
	m, left, _ := seesaw()
	for _, settings := range []improve.Settings{
		{Method: "x"}, {Step: "x"}, {Estimator: "x"}, {Step: improve.Fixed}, {Alpha: 0.5}, {Epsilon: math.NaN()}, {Samples: -1}, {Confidence: 1},
		{Method: improve.API, Step: improve.Lecture}, {Samples: 9, Step: improve.LineSearch, Estimator: improve.Rollouts},
	} {
		if _, err := improve.Run(t.Context(), m, improve.Options{Settings: settings}); err == nil {
			t.Errorf("%+v was accepted", settings)
		}
	}
	stray := func([]improve.Case[int]) (improve.Policy[int], error) {
		return improve.Deterministic[int](func(int) int { return 7 }), nil
	}
	for _, samples := range []int{0, 1000} {
		if _, err := improve.Run(t.Context(), m, improve.Options{Settings: improve.Settings{Samples: samples}, From: left, Oracle: stray}); !errors.Is(err, improve.ErrPolicy) {
			t.Errorf("an oracle's unavailable action gave %v", err)
		}
	}
}
