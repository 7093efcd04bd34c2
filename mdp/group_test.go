package mdp

import (
	"context"
	"math/rand/v2"
	"reflect"
	"testing"
)

// The model is large enough for several zones and stretches, and has repeats, zeros and ends.
func TestOrderOfRowsDoesNotMatter(t *testing.T) {
	const states, actions = 30000, 3
	for _, varied := range []int{0, states / 2} {
		random := rand.New(rand.NewPCG(3, 4))
		var rows []Transition
		for pair := range states * actions {
			for _, p := range []float64{0.5, 0, 0.25, 0.25} {
				row := Transition{State: pair / actions, Action: pair % actions, Next: (pair + random.IntN(4)) % states, Probability: p, Reward: 1, Terminated: random.IntN(50) == 0}
				if row.State < varied {
					row.Reward = float64(1 + random.IntN(3))
				}
				rows = append(rows, row)
			}
		}
		build := func() *Model {
			b := NewIndexedBuilder(Numbered(states), Numbered(actions))
			for _, row := range rows {
				b.Add(row)
			}
			m, err := b.Build(context.Background(), Options{})
			if err != nil {
				t.Fatal(err)
			}
			return m
		}
		want := build()
		random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
		got := build()
		if !reflect.DeepEqual(got.rows, want.rows) || !reflect.DeepEqual(got.endings, want.endings) || !reflect.DeepEqual(got.entryReward, want.entryReward) {
			t.Errorf("with varied rewards in %d states, shuffled rows give another model", varied)
		}
		left := make([]float64, states*actions) // each pair's mean next state, less what its rows give
		for _, row := range rows {
			if row.Terminated {
				row.Next = got.End()
			}
			left[row.State*actions+row.Action] += row.Probability * float64(row.Next)
		}
		for pair := range left {
			for e, end := got.Entries(pair); e < end; e++ {
				left[pair] -= got.rows.Probability[e] * float64(got.rows.Next[e])
			}
			if left[pair] != 0 {
				t.Fatalf("pair %d does not lead where its rows do", pair)
			}
		}
	}
}
