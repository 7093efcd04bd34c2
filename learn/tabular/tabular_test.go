package tabular_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/learn/tabular"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

func load(name string) *mdp.Model { return fixture.Must(builtin.Load(context.Background(), name)) }

func ExampleControl() {
	r, err := tabular.Control(context.Background(), load("cliff,discount=1"), tabular.QLearning, learn.Options{})
	fmt.Printf("%.1f %v\n", r.Values[36], err)
	// Output: -13.0 <nil>
}

func ExamplePredict() {
	m := load("cornergrid")
	r, err := tabular.Predict(context.Background(), m, mdp.UniformPolicy(m), tabular.MonteCarlo, learn.Options{})
	fmt.Printf("%.0f %v\n", r.Values[:4], err)
	// Output: [0 -14 -20 -22] <nil>
}

// The horizon is short, so a learner that took the cut for an end would be far off.
func TestPredictionsOutlastTheHorizon(t *testing.T) {
	m := load("jumpgrid").WithUniformStart()
	for _, method := range []tabular.Method{tabular.TD, tabular.MonteCarlo, tabular.OffPolicyMonteCarlo} {
		r := fixture.Must(tabular.Predict(t.Context(), m, mdp.UniformPolicy(m), method, learn.Options{Horizon: 10, Steps: 2e6}))
		for state, want := range []float64{3.3090, 8.7893, 4.4276, 5.3224, 1.4922} {
			if math.Abs(r.Values[state]-want) > 0.15 {
				t.Errorf("%s: state %d is worth %v, want %v", method, state, r.Values[state], want)
			}
		}
	}
}

func TestImportanceRatiosCorrectTheBehaviour(t *testing.T) {
	m := load("corridor")
	policy := fixture.Must(mdp.NewPolicy(m, "", []float64{1, 4, 4, 1, 1, 4}))
	want := fixture.Must(solve.Evaluate(t.Context(), m, policy, solve.Options{})).StartValue
	r := fixture.Must(tabular.Predict(t.Context(), m, policy, tabular.OffPolicyMonteCarlo, learn.Options{Epsilon: new(0.5)}))
	if math.Abs(r.Values[0]-want) > 0.05 {
		t.Errorf("got %v, want %v", r.Values[0], want)
	}
}

func TestControlNearsTheOptimum(t *testing.T) {
	for _, m := range []*mdp.Model{load("grid,size=4"), load("garnet,states=10"), load("garnet,states=10").WithMinimize(true)} {
		best := fixture.Must(solve.Solve(t.Context(), m, solve.Options{})).StartValue
		for _, method := range []tabular.Method{tabular.QLearning, tabular.SARSA, tabular.ExpectedSARSA, tabular.MonteCarloControl, tabular.OffPolicyMonteCarlo} {
			r := fixture.Must(tabular.Control(t.Context(), m, method, learn.Options{}))
			got := fixture.Must(solve.Evaluate(t.Context(), m, mdp.DeterministicPolicy(m, "", r.Pairs), solve.Options{})).StartValue
			if math.Abs(got/best-1) > 0.05 {
				t.Errorf("%s: got %v, and the optimum is %v", method, got, best)
			}
		}
	}
}

func TestDivergenceNamesTheStepSize(t *testing.T) {
	_, err := tabular.Control(t.Context(), load("garnet"), tabular.QLearning, learn.Options{StepSize: 7})
	if !errors.Is(err, learn.ErrDiverged) || !strings.Contains(err.Error(), "step size 7") {
		t.Error(err)
	}
}

func TestStepsAllocateNothing(t *testing.T) {
	m := load("grid")
	allocations := func(steps int) float64 {
		return testing.AllocsPerRun(3, func() { fixture.Must(tabular.Control(t.Context(), m, tabular.QLearning, learn.Options{Steps: steps})) })
	}
	if few, many := allocations(1000), allocations(200_000); many > few {
		t.Errorf("%v allocations grew to %v", few, many)
	}
}
