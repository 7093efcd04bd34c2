package gradient_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/learn/approx"
	"github.com/polycover/polycover/learn/gradient"
	"github.com/polycover/polycover/mdp"
)

// blind gives every state the same features.
func blind(m *mdp.Model) approx.Function[int] {
	return approx.Function[int]{Features: mdp.PerAction(fixture.Must(approx.Aggregate(m.NumStates(), 1)), 2)}
}

func ExampleExact() {
	m, _ := builtin.Load(context.Background(), "corridor")
	r, err := gradient.Exact(context.Background(), gradient.Objective{Model: m}, blind(m), gradient.Natural, learn.Options{})
	fmt.Printf("%.4f %.3f %v\n", r.Chances(0)[1], r.Curve[len(r.Curve)-1], err)
	// Output: 0.5858 -11.657 <nil>
}

func TestExactGradientsMatchFiniteDifferences(t *testing.T) {
	for _, name := range []string{"garnet,states=5", "grid,size=2", "corridor"} {
		for variant := range 8 {
			m := fixture.Must(builtin.Load(t.Context(), name)).WithMinimize(variant&1 > 0)
			objective, random := gradient.Objective{Model: m, KL: 0.1 * float64(variant&2)}, mdp.NewRand(1, 0)
			actor := approx.Function[int]{Features: mdp.PerAction(mdp.OneHot(m.NumStates()), m.Actions().Len()), Hidden: variant & 4}
			policy := &gradient.Softmax[int]{Estimator: fixture.Must(actor.New(random)), Actions: fixture.Must(mdp.NewSimulator(m)).Actions}
			for i := range policy.Weights {
				policy.Weights[i] = random.Float64() - 0.5
			}
			at := func() *gradient.Point { return fixture.Must(objective.At(t.Context(), policy)) }
			for i, got := range fixture.Must(at().Direction(t.Context(), policy, gradient.Plain)) {
				policy.Weights[i] += 1e-4
				above := at().Objective
				policy.Weights[i] -= 2e-4
				if want := (above - at().Objective) / 2e-4; math.Abs(got-want) > 1e-5 {
					t.Errorf("%s, variant %d: slope %d is %v, want %v", name, variant, i, got, want)
				}
				policy.Weights[i] += 1e-4
			}
		}
	}
}

// Action 1 pays 1 and then -1.5, at discount ½. Its slope is 0.0625, and without γᵗ would be -0.125.
func TestSampledGradientsAreUnbiased(t *testing.T) {
	m := fixture.Table(t, 0.5,
		mdp.Row{State: "a", Action: "0", Next: "b", Probability: 1}, mdp.Row{State: "a", Action: "1", Next: "b", Probability: 1, Reward: 1},
		mdp.Row{State: "b", Action: "0", Next: "b", Probability: 1, Terminated: true}, mdp.Row{State: "b", Action: "1", Next: "b", Probability: 1, Reward: -1.5, Terminated: true})
	task, critic := fixture.Must(learn.ModelTask(m)), approx.Function[int]{Features: approx.OfState(mdp.OneHot(2))}
	for _, method := range []gradient.Method{gradient.Reinforce, gradient.Baseline, gradient.ActorCritic} {
		r := fixture.Must(gradient.Sampled(t.Context(), task, blind(m), critic, method, learn.Options{Episodes: 200_000, StepSize: 1e-9}))
		if slope := r.Weights[1] / 2e-4; math.Abs(slope-0.0625) > 0.004 {
			t.Errorf("%s: slope %v, want 0.0625", method, slope)
		}
	}
	// The natural gradient gives the two actions' preferences a gap of 0.0625/(1.5·¼).
	exact := fixture.Must(gradient.Exact(t.Context(), gradient.Objective{Model: m}, blind(m), gradient.Natural, learn.Options{Steps: 1, StepSize: 1}))
	sampled := fixture.Must(gradient.Sampled(t.Context(), task, blind(m), critic, gradient.SampledNatural, learn.Options{StepSize: 1e-9}))
	floats.Scale(1e5, sampled.Weights) // 10,000 batches
	if a, b := exact.Weights[1]-exact.Weights[0], sampled.Weights[1]-sampled.Weights[0]; math.Abs(a-1.0/6) > 1e-8 || math.Abs(b-1.0/6) > 0.04 {
		t.Errorf("gaps %v and %v, want 1/6", a, b)
	}
}
