package approx_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/learn/approx"
	"github.com/polycover/polycover/mdp"
)

func ExampleEstimator_Toward() {
	e, _ := approx.Function[int]{Features: approx.OfState(mdp.OneHot(1))}.New(nil)
	e.Toward(0, 0, 1, approx.Step{Size: 0.1})
	fmt.Println(e.Weights)
	// Output: [0.1]
}

func ExampleControl() {
	car := builtin.MountainCar{}
	tiles, _ := approx.Tiles(2, 8, 8, car.Locate)
	task, q := learn.Task[builtin.Car]{Simulator: car, Discount: 1}, approx.Function[builtin.Car]{Features: mdp.PerAction(tiles, 3)}
	r, err := approx.Control(context.Background(), task, q, approx.SARSA, learn.Options{Episodes: 500, StepSize: 0.5 / 8, Epsilon: new(0.0)})
	fmt.Println(learn.NewBand(r.Curve[90:]).Mean > -140, err)
	// Output: true <nil>
}

func TestGradientsAndFit(t *testing.T) {
	tiles := fixture.Must(approx.Tiles(1, 3, 4, func(x float64, point []float64) { point[0] = x }))
	for _, hidden := range []int{0, 5} {
		e := fixture.Must(approx.Function[float64]{Features: approx.OfState(tiles), Hidden: hidden}.New(mdp.NewRand(1, 0)))
		// The first two share a state, so the best fit is their weighted mean, 1.
		samples := []approx.Sample[float64]{{State: 0.3, Weight: 3}, {State: 0.3, Value: 4, Weight: 1}, {State: 0.9, Value: -2, Weight: 8}}
		if rms := fixture.Must(e.Fit(t.Context(), samples)); math.Abs(rms-1) > 1e-6 {
			t.Errorf("%d hidden units: error %v, want 1", hidden, rms)
		}
		dense := make([]float64, len(e.Weights))
		_, gradient := e.Gradient(0.4, 0)
		approx.Add(dense, 1, gradient)
		for i, weight := range e.Weights {
			e.Weights[i] = weight + 1e-6
			above := e.Value(0.4, 0)
			e.Weights[i] = weight - 1e-6
			if want := (above - e.Value(0.4, 0)) / 2e-6; math.Abs(dense[i]-want) > 1e-6 {
				t.Errorf("%d hidden units: slope %d is %v, want %v", hidden, i, dense[i], want)
			}
			e.Weights[i] = weight
		}
	}
}
