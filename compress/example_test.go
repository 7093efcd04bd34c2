package compress_test

import (
	"context"
	"fmt"
	"log"

	"github.com/polycover/polycover/compress"
	"github.com/polycover/polycover/format"
)

func ExampleCover() {
	ctx := context.Background()
	model, err := format.LoadModel(ctx, "../examples/machine.csv", format.Options{})
	if err != nil {
		log.Fatal(err)
	}
	cover, err := compress.Cover(ctx, model, compress.Options{Sigma: 4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s with %d policies\n", cover.Status, len(cover.Policies))
	fmt.Printf("radius about %.0f, against %.0f or more for uniform logging\n", cover.Radius.Upper, cover.Uniform)
	// Output:
	// covered with 2 policies
	// radius about 3, against 324 or more for uniform logging
}
