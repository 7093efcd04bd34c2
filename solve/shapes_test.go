package solve_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

// An outcomes function gives the outcomes of one of four actions. Going to a negative state ends the episode.
type outcomes func(s, a int, add func(next int, weight, reward float64))

func awkwardShapes(n int) map[string]outcomes {
	random := rand.New(rand.NewPCG(1, 5))
	order := random.Perm(n)
	place := make([]int, n)
	for i, s := range order {
		place[s] = i
	}
	side := int(math.Sqrt(float64(n)))
	return map[string]outcomes{
		"shuffled cycle": func(s, a int, add func(int, float64, float64)) {
			add(order[(place[s]+1+a/3)%n], 1, random.Float64())
		},
		"shuffled walk": func(s, a int, add func(int, float64, float64)) {
			if place[s] == 0 {
				add(-1, 1, 0)
				return
			}
			add(order[place[s]-1], 1+0.01*float64(a), -1-0.1*float64(a))
			add(order[min(n-1, place[s]+1)], 1, -1)
		},
		"long rows that rarely end": func(_, _ int, add func(int, float64, float64)) {
			reward := random.NormFloat64()
			for range 8 {
				add(random.IntN(n), 1, reward)
			}
			add(-1, 1e-3, reward)
		},
		"lake": func(s, a int, add func(int, float64, float64)) {
			for turn := range 3 {
				move := [][2]int{{0, 1}, {1, 0}, {0, -1}, {-1, 0}}[(a+turn)%4]
				next := min(max(s/side+move[0], 0), side-1)*side + min(max(s%side+move[1], 0), side-1)
				switch {
				case next == side*side-1:
					add(-1, 1, 1)
				case order[next]%20 == 0:
					add(-1, 1, 0)
				default:
					add(next, 1, 0)
				}
			}
		},
	}
}

func buildShape(t *testing.T, n int, rule outcomes) *mdp.Model {
	b := mdp.NewIndexedBuilder(mdp.Numbered(n), mdp.Numbered(4))
	for pair := range 4 * n {
		rule(pair/4, pair%4, func(next int, weight, reward float64) {
			b.Add(mdp.Transition{State: pair / 4, Action: pair % 4, Next: max(next, 0), Probability: weight, Reward: reward, Terminated: next < 0})
		})
	}
	return fixture.Must(b.Build(t.Context(), mdp.Options{Normalize: true}))
}

// These defeat one fast path or another, so the solver has to notice and switch.
func TestAwkwardShapes(t *testing.T) {
	const n = 2500
	for name, rule := range awkwardShapes(n) {
		base := buildShape(t, n, rule)
		for _, discount := range []float64{0.99, 0.99999, 1} {
			if discount == 1 && !base.Ends() {
				continue
			}
			m := fixture.Must(base.WithDiscount(discount))
			r := fixture.Must(solve.Solve(t.Context(), m, solve.Options{}))
			other := fixture.Must(solve.Solve(t.Context(), m, solve.Options{Method: solve.PolicyIteration}))
			gap := floats.Distance(r.Values, other.Values, math.Inf(1))
			if r.Stopped != solve.Converged || other.Stopped != solve.Converged || !(gap <= r.ErrorBound+other.ErrorBound) {
				t.Errorf("%s at %g: bounds %g and %g, and the methods differ by %g", name, discount, r.ErrorBound, other.ErrorBound, gap)
			}
		}
	}
}
