package solve_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

func cancels(err error) bool { return strings.Contains(err.Error(), "never settles") }

func step(state, action, next string, reward float64) mdp.Row {
	return mdp.Row{State: state, Action: action, Next: next, Probability: 1, Reward: reward, Terminated: next == "end"}
}

func TestLoopsAtDiscountOne(t *testing.T) {
	for name, c := range map[string]struct {
		rows  []mdp.Row
		want  []float64
		fault string
	}{
		"a tie that never collects": {rows: []mdp.Row{step("a", "0", "a", 0), step("a", "1", "b", 0), step("b", "0", "a", 0), step("b", "1", "end", 5)}, want: []float64{5, 5}},
		"idling beats leaving":      {rows: []mdp.Row{step("a", "0", "end", -1), step("a", "1", "b", 0), step("b", "0", "a", 0)}, want: []float64{0, 0}},
		"a loop that loses overall": {rows: []mdp.Row{step("a", "0", "b", 1), step("b", "0", "a", -2), step("b", "1", "end", -7)}, want: []float64{-6, -7}},
		"a trap":                    {rows: []mdp.Row{step("a", "0", "b", 9), step("a", "1", "end", 1), step("b", "0", "b", -1)}, want: []float64{1, math.Inf(-1)}},
		"a loop that gains overall": {rows: []mdp.Row{step("a", "0", "b", 2), step("b", "0", "a", -1), step("b", "1", "end", 0)}, fault: "gaining for ever"},
		"a loop that cancels":       {rows: []mdp.Row{step("a", "0", "b", 1), step("b", "0", "a", -1)}, fault: "never settles"},
	} {
		for _, method := range methods {
			m := fixture.Table(t, 1, c.rows...)
			r, err := solve.Solve(t.Context(), m, solve.Options{Method: method})
			if c.fault != "" {
				if !errors.Is(err, solve.ErrUnbounded) || !strings.Contains(err.Error(), c.fault) {
					t.Errorf("%s, %s: got error %v", name, method, err)
				}
				continue
			} else if err != nil {
				t.Fatalf("%s, %s: %v", name, method, err)
			}
			earned := fixture.Must(solve.Evaluate(t.Context(), m, r.Policy(), solve.Options{}))
			if !slices.Equal(r.Values, c.want) || !slices.Equal(earned.Values, c.want) || r.Stopped != solve.Converged {
				t.Errorf("%s, %s: got %v (%s), earned %v, want %v", name, method, r.Values, r.Stopped, earned.Values, c.want)
			}
		}
	}
}

func TestHugeValuesStillReachTheTolerance(t *testing.T) {
	m := fixture.Table(t, 1-0x1p-23, step("a", "0", "b", 1), step("b", "0", "a", 3), step("a", "1", "a", -1e14))
	r := fixture.Must(solve.Solve(t.Context(), m, solve.Options{}))
	if checkBound(t, "two states", m, r, exactOptimum(m)); r.Stopped != solve.Converged {
		t.Errorf("stopped by %s at %g", r.Stopped, r.ErrorBound)
	}
}

func TestOverflowIsAnError(t *testing.T) {
	m := fixture.Table(t, 0.999, step("a", "0", "a", 1e308))
	for _, horizon := range []int{0, 5} {
		if _, err := solve.Solve(t.Context(), m, solve.Options{Horizon: horizon}); !errors.Is(err, solve.ErrOverflow) {
			t.Errorf("horizon %d: got %v", horizon, err)
		}
	}
}

// TestFastPaths reaches each structure's method. The residual is recomputed by Q, which shares no code with them.
func TestFastPaths(t *testing.T) {
	for _, description := range []string{
		"garnet,states=3000,actions=6,successors=8", "garnet,states=3000,actions=4,successors=2", "gridworld,size=150", "gridworld,size=50,shuffle=true",
		"gridworld,size=50,goal=false", "riverswim,states=5000", "queue,states=5000", "forest,states=5000", "inventory,states=200,orders=40,demands=40",
	} {
		base, err := builtin.Load(t.Context(), description)
		if err != nil {
			t.Error(err)
			continue
		}
		for _, discount := range []float64{0.9, 0.999, 1} {
			if discount == 1 && !base.Ends() {
				continue
			}
			m := fixture.Must(base.WithDiscount(discount))
			r := fixture.Must(solve.Solve(t.Context(), m, solve.Options{Threads: 1}))
			again := fixture.Must(solve.Solve(t.Context(), m, solve.Options{Threads: 3}))
			if r.Stopped != solve.Converged || !slices.Equal(r.Values, again.Values) || !slices.Equal(r.Pairs, again.Pairs) {
				t.Errorf("%s at %g: stopped by %s at %g, or threads changed the result", description, discount, r.Stopped, r.ErrorBound)
			}
			advantages := r.Advantages()
			for s, pair := range r.Pairs {
				if first, end := m.Pairs(s); first < end && (slices.Max(advantages[first:end]) > 2e-6 || advantages[pair] < -2e-6) {
					t.Fatalf("%s at %g: state %d has advantages %v", description, discount, s, advantages[first:end])
				}
			}
			earned := fixture.Must(solve.Evaluate(t.Context(), m, r.Policy(), solve.Options{Method: solve.PolicyIteration}))
			if gap := floats.Distance(r.Values, earned.Values, math.Inf(1)); !(gap <= r.ErrorBound+earned.ErrorBound) || earned.Stopped != solve.Converged {
				t.Errorf("%s at %g: the policy misses its values by %g", description, discount, gap)
			}
			uniform := mdp.UniformPolicy(m)
			value := fixture.Must(solve.Evaluate(t.Context(), m, uniform, solve.Options{}))
			o := fixture.Must(solve.Occupancy(t.Context(), m, uniform, solve.Options{}))
			if total := o.Steps * floats.Dot(o.Pairs, m.Rows().Reward); !(math.Abs(total-value.StartValue) < 1e-5+1e-8*math.Abs(total)) {
				t.Errorf("%s at %g: occupancies earn %v, values %v", description, discount, total, value.StartValue)
			}
			warm := fixture.Must(solve.Evaluate(t.Context(), m, uniform, solve.Options{Initial: value.Values, Tolerance: 1e-5}))
			if discount < 1 && !m.Ends() && warm.Iterations != 1 {
				t.Errorf("%s at %g: a warm start took %d backups", description, discount, warm.Iterations)
			}
		}
	}
}

func TestOccupancyIsExact(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 4))
		m := fixture.Random(t, random, 6, 0.9)
		policy, space := fixture.RandomPolicy(random, m), fixture.Must(mdp.NewSpace(m))
		o := fixture.Must(solve.Occupancy(t.Context(), m, policy, solve.Options{}))
		for i, exact := range fixture.ExactOccupancy(space, policy) {
			if want, _ := exact.Float64(); space.ModelPair[i] >= 0 && math.Abs(o.Pairs[space.ModelPair[i]]-want) > 1e-13 {
				t.Fatalf("seed %d, pair %d: got %v, want %v", seed, i, o.Pairs[space.ModelPair[i]], want)
			}
		}
		options := solve.Options{Horizon: 5}
		o, r := fixture.Must(solve.Occupancy(t.Context(), m, policy, options)), fixture.Must(solve.Evaluate(t.Context(), m, policy, options))
		if total := o.Steps * floats.Dot(o.Pairs, m.Rows().Reward); math.Abs(total-r.StartValue) > 1e-12 {
			t.Fatalf("seed %d: over a horizon, occupancies earn %v, values %v", seed, total, r.StartValue)
		}
	}
}

func ExampleSolve() {
	ctx := context.Background()
	m, _ := mdp.FromRows(ctx, []mdp.Row{
		{State: "low", Action: "rest", Next: "low", Probability: 1, Reward: 1},
		{State: "low", Action: "climb", Next: "high", Probability: 1},
		{State: "high", Action: "rest", Next: "high", Probability: 1, Reward: 2},
	}, mdp.Options{})
	m, _ = m.WithDiscount(0.9)
	r, _ := solve.Solve(ctx, m, solve.Options{})
	fmt.Printf("V %.4f, Q %.4f, stopped by %s\n", r.Values, r.Q(), r.Stopped)
	// Output: V [18.0000 20.0000], Q [17.2000 18.0000 20.0000], stopped by tolerance
}

func ExampleEvaluate() {
	ctx := context.Background()
	m, _ := mdp.FromRows(ctx, []mdp.Row{
		{State: "in", Action: "stay", Next: "in", Probability: 1, Reward: 1},
		{State: "in", Action: "leave", Next: "out", Probability: 1, Reward: 4, Terminated: true},
	}, mdp.Options{})
	m, _ = m.WithUniformStart().WithDiscount(1)
	r, _ := solve.Evaluate(ctx, m, mdp.UniformPolicy(m), solve.Options{})
	o, _ := solve.Occupancy(ctx, m, mdp.UniformPolicy(m), solve.Options{})
	fmt.Printf("%.4f in %.4f steps\n", r.StartValue, o.Steps)
	// Output: 5.0000 in 2.0000 steps
}
