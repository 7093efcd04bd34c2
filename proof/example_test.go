package proof_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/proof"
)

// The stored files also guard the format: they must verify in every release.
func ExampleVerify() {
	ctx := context.Background()
	model, err := format.LoadModel(ctx, "testdata/machine.csv", format.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range []string{"cells", "boxes"} {
		policies, err := format.LoadPolicies(ctx, "testdata/"+name+".csv", model, format.Options{})
		if err != nil {
			log.Fatal(err)
		}
		radius, err := format.Load("testdata/"+name+".proof", func(r io.Reader) (float64, error) {
			return proof.Verify(ctx, model, policies.List, r)
		})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %.1f\n", name, radius)
	}
	// Output:
	// cells: 3.3
	// boxes: 5.6
}
