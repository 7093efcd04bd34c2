package solve

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// Small whole numbers make every sum exact, and ties common.
func TestKernelsMatchTheirTwins(t *testing.T) {
	const states = 200
	random := rand.New(rand.NewPCG(1, 2))
	p := &problem{states: states, firstPair: []int32{0}, firstEntry: []int32{0}, discount: 0.5}
	v := make([]float64, states+1)
	var listed []int32
	for s := range states {
		for range random.IntN(5) {
			for range 1 + random.IntN(11) {
				p.next, p.probability = append(p.next, random.Int32N(states+1)), append(p.probability, float64(1+random.IntN(2)))
			}
			if random.IntN(2) == 0 {
				listed = append(listed, int32(p.pairs()))
			}
			p.firstEntry, p.reward = append(p.firstEntry, int32(len(p.next))), append(p.reward, float64(random.IntN(3)-1))
		}
		p.firstPair, v[s] = append(p.firstPair, int32(p.pairs())), float64(random.IntN(3)-1)
	}
	for _, first := range []int{0, 7, states - 1, states} {
		got, want, gotPairs, wantPairs := make([]float64, states), make([]float64, states), make([]int32, states), make([]int32, states)
		p.greedy(got, v, gotPairs, first, states)
		p.portableGreedy(want, v, wantPairs, first, states)
		if !floats.Equal(got, want) || !slices.Equal(gotPairs, wantPairs) {
			t.Errorf("backups from state %d differ", first)
		}
	}
	for _, count := range []int{0, 1, 24, 25, len(listed)} {
		got, want := make([]float64, count), make([]float64, count)
		p.rowSums(got, v, listed[:count])
		if p.portableSums(want, v, listed[:count]); !floats.Equal(got, want) {
			t.Errorf("sums of %d rows: got %v, want %v", count, got, want)
		}
	}
}
