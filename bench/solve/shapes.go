package main

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/polycover/polycover/mdp"
)

// The shapes in this file test the solver beyond the standard workloads. docs/solve.md says how far they are held out.

// shape builds a model whose outcomes have any positive weights.
func shape(ctx context.Context, states, actions int, outcomes func(s, a int, add func(next int, weight, reward float64))) (*mdp.Model, error) {
	b := mdp.NewIndexedBuilder(mdp.Numbered(states), mdp.Numbered(actions))
	for s := range states {
		for a := range actions {
			outcomes(s, a, func(next int, weight, reward float64) {
				b.Add(mdp.Transition{State: s, Action: a, Next: next, Probability: weight, Reward: reward})
			})
		}
	}
	return b.Build(ctx, mdp.Options{Normalize: true})
}

// tandem is two queues of 250 places in a row. One server picks a queue, and a slow or a costly fast rate.
func tandem(ctx context.Context) (*mdp.Model, error) {
	const size = 250
	return shape(ctx, size*size, 4, func(s, a int, add func(int, float64, float64)) {
		first, second, fast := s/size, s%size, float64(a/2)
		rate, reward := 0.45+0.3*fast, -(float64(first)+1.5*float64(second)+20*fast)/100
		served := s
		if a%2 == 0 && first > 0 && second < size-1 {
			served = s - size + 1
		} else if a%2 == 1 && second > 0 {
			served = s - 1
		}
		add(min(first+1, size-1)*size+second, 0.2, reward)
		add(served, rate, reward)
		add(s, 0.8-rate, reward)
	})
}

// reservoir has 2,000 levels and 24 seasons that recur, 8 releases and 9 inflows. It is periodic.
func reservoir(ctx context.Context) (*mdp.Model, error) {
	const levels, seasons = 2000, 24
	return shape(ctx, levels*seasons, 8, func(s, a int, add func(int, float64, float64)) {
		season, level := s/levels, s%levels
		angle, release := 2*math.Pi*float64(season)/seasons, min(level, 12*a)
		reward := (1 + 0.5*math.Cos(angle)) * math.Sqrt(float64(release)) / 10
		for k := range 9 {
			inflow := int(float64(10*k) * (1 + 0.7*math.Sin(angle)))
			add((season+1)%seasons*levels+min(levels-1, level-release+inflow), float64(5-max(k-4, 4-k)), reward)
		}
	})
}

// smallWorld is a ring of 100,000 states. Each of 5 actions has 3 near outcomes and, with probability 0.02, a far one.
func smallWorld(ctx context.Context) (*mdp.Model, error) {
	const states = 100_000
	random := rand.New(rand.NewPCG(1, 2))
	return shape(ctx, states, 5, func(s, _ int, add func(int, float64, float64)) {
		reward := random.Float64()
		for range 3 {
			add((s+states+random.IntN(21)-10)%states, 0.98/3, reward)
		}
		add(random.IntN(states), 0.02, reward)
	})
}
