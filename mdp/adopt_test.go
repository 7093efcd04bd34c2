package mdp

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// randomCSR has rows and entries in any order, terminal states of both kinds, and sums that are slightly off.
func randomCSR(random *rand.Rand, states int, shuffled bool) CSR {
	c, pairs := CSR{States: states, FirstEntry: []int32{0}}, random.Perm(3*states)
	if !shuffled {
		slices.Sort(pairs)
	}
	for _, pair := range pairs {
		state, reward := pair/3, random.Float64()
		switch state % 7 {
		case 5:
			continue
		case 6:
			c.Next, c.Probability, reward = append(c.Next, int32(state)), append(c.Probability, 1), 0
		default:
			first, step, share := random.IntN(states), 1+random.IntN(states/3), random.Float64()/2
			for e, probability := range []float64{share, 0.5 - share, 0.5 + 1e-8*float64(pair%2)} {
				c.Next, c.Probability = append(c.Next, int32((first+e*step)%states)), append(c.Probability, probability)
			}
		}
		c.State, c.Action, c.Reward = append(c.State, int32(state)), append(c.Action, int32(pair%3)), append(c.Reward, reward)
		c.FirstEntry = append(c.FirstEntry, int32(len(c.Next)))
	}
	return c
}

func TestAdoptedRowsAreTheBuilders(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial, states := range []int{3, 3, 7, 7, 8, 8, 50, 50, 50, 50, 20_000, 20_000} {
		c := randomCSR(random, states, trial%2 == 0)
		general := c
		general.Terminated = make([]bool, len(c.Next))
		want, err := FromCSR(t.Context(), general, Options{})
		if err != nil {
			t.Fatal(err)
		}
		c.Consume = trial%3 == 0
		before := slices.Clone(c.Next)
		rising, _ := c.complete()
		got := c.adopt(t.Context(), Options{}, rising)
		if got == nil || !reflect.DeepEqual(got.rows, want.rows) || !slices.Equal(got.terminal, want.terminal) ||
			!slices.Equal(got.endings, want.endings) || !slices.Equal(got.notes, want.notes) {
			t.Errorf("trial %d: the models differ", trial)
		}
		if !c.Consume && !slices.Equal(c.Next, before) {
			t.Errorf("trial %d: the caller's rows changed", trial)
		}
	}
}
