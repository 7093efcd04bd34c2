package radius_test

import (
	"context"
	"fmt"
	"log"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/radius"
)

func ExampleCheck() {
	ctx := context.Background()
	model, err := format.LoadModel(ctx, "../examples/machine.csv", format.Options{})
	if err != nil {
		log.Fatal(err)
	}
	r, err := radius.Check(ctx, model, []*mdp.Policy{mdp.UniformPolicy(model)}, radius.Options{Sigma: 10, Gap: 1e-4})
	if err != nil {
		log.Fatal(err)
	}
	worst := r.Exposures[0].Pair
	fmt.Printf("%s: the radius is %.0f, mostly from state %s\n", r.Status, r.Radius.Upper, model.States().Name(model.PairState(worst)))
	// Output: uncovered: the radius is 324, mostly from state broken
}
