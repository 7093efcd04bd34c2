package mdp_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
)

func TestEveryOccupancyIsAccurate(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	for trial := range 200 {
		m := fixture.Random(t, random, 8, []float64{0, 1e-3, 0.9, 0.999999}[trial%4])
		space, policy := fixture.Must(mdp.NewSpace(m)), fixture.RandomPolicy(random, m)
		got := fixture.Must(space.Occupancy(t.Context(), policy))
		for pair, exact := range fixture.ExactOccupancy(space, policy) {
			if want, _ := exact.Float64(); math.Abs(got[pair]-want) > 1e-13*want || len(got) != m.ReachablePairs() {
				t.Fatalf("trial %d, pair %d: occupancy %v, want %v", trial, pair, got[pair], want)
			}
		}
	}
}

func TestSpaceMergesEndsAndIgnoresRowOrder(t *testing.T) {
	rows := []mdp.Row{
		{State: "top", Action: "jump", Next: "pit", Probability: 0.25},
		{State: "top", Action: "jump", Next: "ledge", Probability: 0.75},
		{State: "top", Action: "leave", Next: "top", Probability: 1, Reward: 1, Terminated: true},
		{State: "ledge", Action: "climb", Next: "top", Probability: 1},
		{State: "pit", Action: "jump", Next: "pit", Probability: 1},
		{State: "pit", Action: "climb", Next: "pit", Probability: 1},
		{State: "cloud", Action: "jump", Next: "top", Probability: 1},
	}
	for range 2 {
		space := fixture.Must(mdp.NewSpace(fixture.Must(fixture.Table(t, 0.5, rows...).WithStartState("top"))))
		if !slices.Equal(space.State, []int32{0, 0, 1, 2}) || !slices.Equal(space.Next, []int32{1, 2, 2, 0, 2}) ||
			!slices.Equal(space.Weight, []float64{0.75, 0.25, 1, 1, 1}) {
			t.Errorf("got states %v, next %v, weights %v", space.State, space.Next, space.Weight)
		}
		slices.Reverse(rows)
	}
}

func ExampleSpace_Occupancy() {
	ctx := context.Background()
	model, err := mdp.FromRows(ctx, []mdp.Row{
		{State: "home", Action: "stay", Next: "home", Probability: 1},
		{State: "home", Action: "walk", Next: "park", Probability: 1},
		{State: "park", Action: "stay", Next: "park", Probability: 1, Reward: 1},
	}, mdp.Options{})
	if err == nil {
		model, err = model.WithDiscount(0.5)
	}
	if err == nil {
		model, err = model.WithStartState("home")
	}
	if err != nil {
		log.Fatal(err)
	}
	space, err := mdp.NewSpace(model)
	if err != nil {
		log.Fatal(err)
	}
	occupancy, err := space.Occupancy(ctx, mdp.UniformPolicy(model))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d pairs: %.3f\n", model.ReachablePairs(), occupancy)
	fmt.Printf("always staying is %.0f away\n", mdp.Divergence([]float64{1, 0, 0}, occupancy))
	// Output:
	// 3 pairs: [0.333 0.333 0.333]
	// always staying is 3 away
}
