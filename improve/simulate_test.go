package improve_test

import (
	"math/rand/v2"
	"testing"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/improve"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
)

func TestRiverSwimFromSamples(t *testing.T) {
	m := fixture.Cover(t, "riverswim20")
	reach, mismatch, err := improve.Reach(t.Context(), m)
	near(t, "the reach policy's ratio", fixture.Must(mismatch, err), 4.35, 0.05)
	good := 0
	for seed := range uint64(20) {
		r := fixture.Must(improve.Run(t.Context(), m, improve.Options{Settings: improve.Settings{Samples: 300_000, Seed: seed}, Restart: []*mdp.Policy{reach}}))
		if r.StartValue >= 0.95*395.18 {
			good++
		}
	}
	if good < 18 {
		t.Errorf("%d of 20 seeds earned 95%% of the optimum", good)
	}
}

type countingSimulator struct {
	mdp.Simulator[int]
	steps *int
}

func (c countingSimulator) Step(state, action int, random *mdp.Rand) (int, float64, bool) {
	*c.steps++
	return c.Simulator.Step(state, action, random)
}

func TestSamplesAreATotal(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 11))
		m, scale := randomModel(t, random)
		options, steps := randomOptions(t, random, m), 0
		options.Samples, options.Estimator = 1+random.IntN(1<<random.IntN(13)), []improve.Estimator{improve.LSTD, improve.Rollouts}[seed%2]
		problem := improve.Problem[int]{Simulator: countingSimulator{fixture.Must(mdp.NewSimulator(m)), &steps}, Features: options.Features, RewardRange: 3 * scale}
		problem.Discount, _ = m.Discount()
		for _, policy := range options.Restart {
			problem.Restart = append(problem.Restart, improve.Tabular(m, policy))
		}
		_, trace, err := improve.Simulate(t.Context(), problem, options.Settings)
		if err != nil || steps > options.Samples || trace.History[len(trace.History)-1].Samples != steps {
			t.Fatalf("seed %d: took %d of %d steps: %v", seed, steps, options.Samples, err)
		}
	}
}

// With the seesaw's actions equally likely, A(s0,R) = 0.3875; and always L stays in s0 with occupancy 0.95.
func TestEstimatesAreCentred(t *testing.T) {
	m, left, _ := seesaw()
	for _, estimator := range []improve.Estimator{improve.LSTD, improve.Rollouts} {
		for _, features := range []mdp.PairFeatures[int]{nil, mdp.PerAction[int](mdp.OneHot(2), 2)} {
			look := func(from *mdp.Policy) (first improve.Case[int]) {
				fixture.Must(improve.Run(t.Context(), m, improve.Options{
					Settings: improve.Settings{Samples: 1_500_000, MaxUpdates: 1, Estimator: estimator, Step: improve.Fixed, Alpha: 0.1}, From: from, Features: features,
					Oracle: func(cases []improve.Case[int]) (improve.Policy[int], error) {
						for _, c := range cases {
							if c.State == 0 && first.Actions == nil {
								first = c
							}
						}
						return improve.Tabular(m, left), nil
					},
				}))
				return first
			}
			near(t, "the advantage", look(nil).Advantages[1], 0.3875, 0.1)
			near(t, "the occupancy", look(left).Weight, 0.95, 0.02)
		}
	}
}

func TestStepsShownSafeAreSafe(t *testing.T) {
	shown, wrong, falls := 0, 0, 0
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 12))
		m, scale := randomModel(t, random)
		m = fixture.Must(m.WithDiscount(0.5)).WithMinimize(false)
		options := randomOptions(t, random, m)
		options.Samples, options.Seed = 100_000, seed
		history := fixture.Must(improve.Run(t.Context(), m, options)).History
		for k, next := range history[1:] {
			fell := next.StartValue < history[k].StartValue-1e-9*scale
			if fell {
				falls++
			}
			if history[k].Confidence > 0 {
				if shown++; fell || next.RestartValue-history[k].RestartValue < history[k].Gain-1e-9*scale && history[k].Gain > 0 {
					wrong++
				}
			}
		}
	}
	if shown < 40 || falls < 5 || wrong > shown/20 {
		t.Errorf("%d steps fell, and %d of the %d shown safe were not", falls, wrong, shown)
	}
}

func TestSampledCostsAndFeatures(t *testing.T) {
	m := fixture.Must(builtin.Load(t.Context(), "garnet,states=10")).WithMinimize(true)
	for _, features := range []mdp.PairFeatures[int]{nil, mdp.PerAction[int](mdp.OneHot(10), 3)} {
		for _, samples := range []int{0, 100_000} {
			options := improve.Options{Settings: improve.Settings{Samples: samples}, Features: features}
			r := fixture.Must(improve.Run(t.Context(), m, options))
			if r.StartValue > 1.01*r.Optimum {
				t.Errorf("with %d samples the cost is %v, against %v", samples, r.StartValue, r.Optimum)
			}
			near(t, "a second run's cost", fixture.Must(improve.Run(t.Context(), m, options)).StartValue, r.StartValue, 0)
		}
	}
}
