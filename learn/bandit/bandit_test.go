package bandit_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/learn/bandit"
)

func ExamplePlay() {
	// With no noise, UCB pulls each arm once and then keeps to the best.
	arms, _ := bandit.Gaussian([]float64{1, 1, 1.5}, 1e-9)
	r, err := bandit.Play(context.Background(), arms, bandit.UCB, bandit.Options{Steps: 100})
	fmt.Println(r.Pulls, r.Regret, err)
	// Output: [1 1 98] 1 <nil>
}

func TestRegret(t *testing.T) {
	means := []float64{0.2, 0.8}
	for _, arms := range []*bandit.Arms{fixture.Must(bandit.Bernoulli(means)), fixture.Must(bandit.Gaussian(means, 0.5))} {
		// ε-greedy loses 0.6·ε/2 a pull for ever, and the others only a logarithm.
		for method, want := range map[bandit.Method][2]float64{bandit.EpsilonGreedy: {540, 680}, bandit.UCB: {0.6, 40}, bandit.Thompson: {0, 40}} {
			if r := fixture.Must(bandit.Play(t.Context(), arms, method, bandit.Options{Steps: 20_000})); r.Regret < want[0] || r.Regret > want[1] {
				t.Errorf("%s: regret %v, want %v", method, r.Regret, want)
			}
		}
	}
}
