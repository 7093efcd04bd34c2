package solve

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/internal/fixture"
)

// Skipping pairs and sharing rows must not change a backup, wherever the values wander.
func TestShortCutsGiveThePlainBackup(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, description := range []string{"garnet,states=200,actions=8,successors=9", "inventory,states=200,orders=40,demands=40"} {
		p := fixture.Must(newProblem(fixture.Must(builtin.Load(t.Context(), description)), &Options{}))
		b, n := bellman{problem: p}, p.states
		v, got, want, pairs := make([]float64, n+1), make([]float64, n+1), make([]float64, n+1), make([]int32, n)
		for round := range 60 {
			for s := range n {
				v[s] += random.NormFloat64() * math.Pow(0.2, float64(3-round%20/5))
			}
			b.backup(got, v, pairs)
			if size := p.backupRange(want, v, pairs, 0, n).size; floats.Distance(got, want, math.Inf(1)) > p.rounding(size) {
				t.Fatalf("%s, round %d: the backups differ", description, round)
			}
		}
		if b.shared == nil && b.dormant == nil {
			t.Errorf("%s took no short cut", description)
		}
	}
}
