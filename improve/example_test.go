package improve_test

import (
	"context"
	"fmt"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/improve"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
)

func ExampleRun() {
	m, left, right := seesaw()
	r := fixture.Must(improve.Run(context.Background(), m, improve.Options{From: left, Class: []*mdp.Policy{left, right}}))
	fmt.Printf("%.2f to %.4f in %d update\n", r.History[0].StartValue, r.StartValue, r.Updates())
	// Output: 0.25 to 3.7512 in 1 update
}

func ExamplePerformanceDifference() {
	m, left, right := seesaw()
	total, byState, err := improve.PerformanceDifference(context.Background(), m, left, right)
	fmt.Printf("%.2f %.3f %v\n", total, byState, err)
	// Output: 0.25 [0.725 -0.475] <nil>
}

func ExampleReach() {
	ctx := context.Background()
	m := fixture.Must(builtin.Load(ctx, "riverswim"))
	reach, mismatch, err := improve.Reach(ctx, m)
	options := improve.Options{Settings: improve.Settings{Samples: 100_000}, Restart: []*mdp.Policy{fixture.Must(reach, err)}}
	r := fixture.Must(improve.Run(ctx, m, options))
	fmt.Println(r.OptimalMismatch <= mismatch, r.StartValue > 0.99*r.Optimum)
	// Output: true true
}

// A slider is pushed left or right along a line, and pays its squared distance from 0.
type slider struct{}

func (slider) NumActions() int                { return 2 }
func (slider) Actions(float64) []int32        { return []int32{0, 1} }
func (slider) Start(random *mdp.Rand) float64 { return 2*random.Float64() - 1 }

func (slider) Step(x float64, action int, random *mdp.Rand) (next, cost float64, terminated bool) {
	next = max(-1, min(1, x+(0.4*float64(action)-0.2)*random.Float64()))
	return next, next * next, false
}

// The slider is also its own features: 1, x and x².
func (slider) Len() int { return 3 }

func (slider) AppendState(dst []mdp.Feature, x float64) []mdp.Feature {
	return append(dst, mdp.Feature{Index: 0, Value: 1}, mdp.Feature{Index: 1, Value: x}, mdp.Feature{Index: 2, Value: x * x})
}

func sliderProblem() improve.Problem[float64] {
	return improve.Problem[float64]{Simulator: slider{}, Discount: 0.8, Minimize: true, RewardRange: 1, Features: mdp.PerAction[float64](slider{}, 2)}
}

func pushesRight(policy improve.Policy[float64], x float64) float64 {
	probabilities := make([]float64, 2)
	policy.AddProbabilities(probabilities, x, 1)
	return probabilities[1]
}

func ExampleSimulate() {
	policy, _, err := improve.Simulate(context.Background(), sliderProblem(), improve.Settings{Samples: 20_000, MaxUpdates: 20})
	fmt.Printf("%.1f %.1f %v\n", pushesRight(policy, -0.5), pushesRight(policy, 0.5), err)
	// Output: 1.0 0.0 <nil>
}

func ExampleRegression() {
	problem := sliderProblem()
	problem.Oracle = improve.Regression(problem.Simulator, problem.Features)
	policy, _, err := improve.Simulate(context.Background(), problem, improve.Settings{Samples: 20_000, MaxUpdates: 20})
	fmt.Printf("%.1f %v\n", pushesRight(policy, -0.5), err)
	// Output: 1.0 <nil>
}

func ExampleListed() {
	var thresholds []improve.Policy[float64]
	for _, threshold := range []float64{-0.8, 0, 0.8} {
		thresholds = append(thresholds, improve.Deterministic[float64](func(x float64) int {
			if x < threshold {
				return 1
			}
			return 0
		}))
	}
	problem := sliderProblem()
	problem.Oracle = improve.Listed(thresholds...)
	policy, _, err := improve.Simulate(context.Background(), problem, improve.Settings{Method: improve.API, Samples: 10_000, MaxUpdates: 2})
	fmt.Println(pushesRight(policy, -0.5), pushesRight(policy, 0.5), err)
	// Output: 1 0 <nil>
}
