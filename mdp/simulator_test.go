package mdp_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
)

func TestSimulatorDrawsTheModelsProbabilities(t *testing.T) {
	const draws = 20000
	check := func(what string, counts, want []float64) {
		for i, p := range want {
			if miss := math.Abs(counts[i]/draws - p); miss > 5*math.Sqrt(p*max(0, 1-p)/draws)+min(p, 2.0/draws) {
				t.Errorf("%s %d: drawn %v times in %d, with probability %v", what, i, counts[i], draws, p)
			}
		}
	}
	for seed := range uint64(30) {
		source, random := rand.New(rand.NewPCG(seed, 0)), mdp.NewRand(1, seed)
		m := fixture.Random(t, source, 6, 0.9)
		simulator, policy := fixture.Must(mdp.NewSimulator(m)), fixture.RandomPolicy(source, m)
		sampler, rows := policy.Sampler(), m.Rows()
		starts, pairs := make([]float64, m.NumStates()), make([]float64, m.NumPairs())
		for state := range m.NumStates() {
			for pair, end := m.Pairs(state); pair < end; pair++ {
				counts, want := make([]float64, m.End()+1), make([]float64, m.End()+1)
				for entry, end := m.Entries(pair); entry < end; entry++ {
					want[rows.Next[entry]] += rows.Probability[entry]
				}
				mean := 0.0
				for range draws {
					next, reward, terminated := simulator.Step(state, int(rows.Action[pair]), random)
					if counts[next]++; terminated != (next == m.End()) {
						t.Fatalf("terminated is %v on reaching %d", terminated, next)
					}
					mean += reward / draws
				}
				if check("next state", counts, want); math.Abs(mean-rows.Reward[pair]) > 0.06 {
					t.Errorf("mean reward %v, want %v", mean, rows.Reward[pair])
				}
			}
		}
		for range draws {
			starts[simulator.Start(random)]++
			for state := range m.NumStates() {
				pairs[sampler.Draw(state, random)]++
			}
		}
		check("start", starts, m.Start())
		check("pair", pairs, policy.Probabilities())
		if allocations := testing.AllocsPerRun(10, func() { simulator.StepPair(sampler.Draw(0, random), random) }); allocations > 0 {
			t.Errorf("a step allocates %v times", allocations)
		}
	}
}

func TestStreamsAreDistinct(t *testing.T) {
	seen := map[uint64]bool{}
	for i := range uint64(900) {
		random := mdp.NewRand(i/30, i%30)
		for range 30 {
			seen[random.Uint64()] = true
		}
	}
	if len(seen) != 900*30 {
		t.Errorf("only %d distinct numbers", len(seen))
	}
}

func BenchmarkSimulatorTaxi(b *testing.B) {
	m := fixture.Cover(b, "taxi")
	simulator, sampler, random := fixture.Must(mdp.NewSimulator(m)), mdp.UniformPolicy(m).Sampler(), mdp.NewRand(0, 0)
	state := simulator.Start(random)
	b.ResetTimer()
	for range b.N {
		if state, _ = simulator.StepPair(sampler.Draw(state, random), random); state == m.End() {
			state = simulator.Start(random)
		}
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds()/1e6, "Msteps/s")
}

func ExampleNewSimulator() {
	b := mdp.NewIndexedBuilder(mdp.Numbered(2), mdp.Numbered(1))
	b.Add(mdp.Transition{State: 0, Next: 1, Probability: 1, Reward: 5})
	m := fixture.Must(fixture.Must(b.Build(context.Background(), mdp.Options{})).WithStartState("0"))

	simulator, random := fixture.Must(mdp.NewSimulator(m)), mdp.NewRand(1, 0)
	_, reward, terminated := simulator.Step(simulator.Start(random), 0, random)
	fmt.Println(reward, terminated)
	// Output: 5 true
}
