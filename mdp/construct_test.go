package mdp_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/polycover/polycover/mdp"
)

func TestSumRule(t *testing.T) {
	for _, c := range []struct {
		sum, rounding       float64
		normalize, accepted bool
	}{
		{1 + 9e-7, 0, false, true}, {0.999, 0.0015, false, true}, {0.999, 0.0001, false, false},
		{0.99, 0.015, false, false}, {3, 0, true, true}, {0, 0, true, false}, {math.NaN(), 0, true, false},
	} {
		rule := mdp.SumRule{Normalize: c.normalize}
		if err := rule.Check(c.sum, c.rounding); (err == nil) != c.accepted {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestNamesIndex(t *testing.T) {
	names, _ := mdp.NewNames("low", "High", "HIGH", "1")
	for name, want := range map[string]int{"Low": 0, "HIGH": 2, "high": -1, "1.0": 3, "0": -1} {
		if got, ok := names.Index(name); ok != (want >= 0) || ok && got != want {
			t.Errorf("%q: got %d, %v", name, got, ok)
		}
	}
}

func ExampleFromDense() {
	m, err := mdp.FromDense(context.Background(),
		[][][]float64{{{0.5, 0.5}, {0, 1}}, {{0, 1}, {0, 1}}}, [][]float64{{5, 10}, {-1, math.Inf(-1)}}, mdp.Options{})
	fmt.Println(m.Rows().Reward, err)
	// Output: [5 10 -1] <nil>
}

func ExampleFromFunc() {
	m, err := mdp.FromFunc(context.Background(), mdp.Func{
		States: mdp.Numbered(3), Actions: mdp.Numbered(1),
		Outcomes: func(state, _ int, add func(mdp.Outcome)) {
			if state < 2 {
				add(mdp.Outcome{Next: state + 1, Probability: 1, Reward: -1})
			}
		},
	}, mdp.Options{})
	fmt.Println(m.NumPairs(), m.Terminal(2), err)
	// Output: 2 true <nil>
}
