package builtin_test

import (
	"context"
	"fmt"

	"github.com/polycover/polycover/builtin"
)

func ExampleLoad() {
	m, err := builtin.Load(context.Background(), "river-swim,states=20")
	fmt.Println(m.NumStates(), m.NumPairs(), err)
	// Output: 20 40 <nil>
}
