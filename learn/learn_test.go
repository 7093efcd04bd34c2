package learn_test

import (
	"context"
	"fmt"

	"github.com/polycover/polycover/learn"
)

func ExampleMeanCurve() {
	fmt.Printf("%.3f\n", learn.MeanCurve([][]float64{{1, 5}, {2}, {3}}))
	// Output: [{2.000 -0.484 4.484} {5.000 -Inf +Inf}]
}

func ExampleRun() {
	run, _ := learn.NewRun(context.Background(), 1, learn.Options{Steps: 5, Horizon: 2})
	for run.Next() {
		run.End(run.Limit(), float64(run.Episodes), false)
	}
	fmt.Println(run.Steps, run.Episodes, run.Curve, run.Stopped)
	// Output: 5 3 [0 0 1 1 1] steps
}
