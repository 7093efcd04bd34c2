package solve_test

import (
	"testing"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

// BenchmarkMixtures times the calls of a method that moves from the uniform policy towards a better one.
func BenchmarkMixtures(b *testing.B) {
	for _, description := range []string{"gridworld", "grid300,discount=0.95", "grid300,discount=0.999"} {
		m := fixture.Must(builtin.Load(b.Context(), description))
		best := fixture.Must(solve.Solve(b.Context(), m, solve.Options{})).Policy()
		for name, share := range map[string]float64{"diffuse": 0.01, "directed": 0.7} {
			mixture := func(share float64) *mdp.Policy {
				weights := mdp.UniformPolicy(m).Weights()
				for pair, p := range best.Probabilities() {
					weights[pair] += share * (p - weights[pair])
				}
				return fixture.Must(mdp.NewPolicy(m, name, weights))
			}
			policy, near := mixture(share), fixture.Must(solve.Evaluate(b.Context(), m, mixture(share+0.01), solve.Options{}))
			for call, run := range map[string]func(){
				"cold":      func() { fixture.Must(solve.Evaluate(b.Context(), m, policy, solve.Options{})) },
				"warm":      func() { fixture.Must(solve.Evaluate(b.Context(), m, policy, solve.Options{Initial: near.Values})) },
				"occupancy": func() { fixture.Must(solve.Occupancy(b.Context(), m, policy, solve.Options{})) },
			} {
				b.Run(description+"/"+name+"/"+call, func(b *testing.B) {
					for b.Loop() {
						run()
					}
				})
			}
		}
	}
}
