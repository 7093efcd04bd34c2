package improve

import (
	"math"
	"testing"

	"github.com/polycover/polycover/mdp"
)

func TestMixtureDrawsByWeightAndStaysSmall(t *testing.T) {
	always := func(action int) Policy[int] { return Deterministic[int](func(int) int { return action }) }
	m, want := newMixture(always(0)), []float64{1, 0, 0}
	for update := range 2000 {
		to := make([]float64, 3)
		to[update%3] = 1
		blend(want, to, 0.2)
		m = m.with(always(update%3), 0.2)
	}
	const draws = 100_000
	got, counts, random := make([]float64, 3), make([]float64, 3), mdp.NewRand(1, 0)
	m.AddProbabilities(got, 0, 1)
	for range draws {
		counts[m.Act(0, random)]++
	}
	for action, p := range want {
		if math.Abs(got[action]-p) > 1e-12 || math.Abs(counts[action]/draws-p) > 0.01 || len(m.parts) > 200 {
			t.Fatalf("%d parts give %v and drew %v, want %v", len(m.parts), got, counts, want)
		}
	}
}

func TestBettingKeepsItsLevel(t *testing.T) {
	random, alarms := mdp.NewRand(2, 0), 0
	for range 1000 { // The mean is 0, but hides in a rare loss.
		e := evidence{bound: 1}
		for range 300 {
			e.gains = append(e.gains, 1.0/19)
			if random.IntN(20) == 0 {
				e.gains[len(e.gains)-1] = -1
			}
		}
		if e.shows(0, 0.9) {
			alarms++
		}
	}
	if alarms > 100 {
		t.Errorf("%d of 1000 tests at 90%% were wrong", alarms)
	}
}
