package solve

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestSpanMatchesItsPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var after, before []float64
	for range 40 {
		after, before = append(after, random.NormFloat64()), append(before, random.NormFloat64())
		if got, want := spanOf(after, before), portableSpan(after, before); got != want {
			t.Fatalf("%d numbers: got %v, want %v", len(after), got, want)
		}
	}
	for i, kept := range after {
		if after[i] = math.NaN(); spanOf(after, before).size < maxValue {
			t.Errorf("a NaN at %d was missed", i)
		}
		after[i] = kept
	}
}
