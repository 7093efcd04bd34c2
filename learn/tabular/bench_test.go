package tabular_test

import (
	"testing"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/learn/tabular"
)

func BenchmarkTaxi(b *testing.B) {
	m := fixture.Must(format.LoadModel(b.Context(), fixture.Shared(b, "models/gymnasium/taxi.json"), format.Options{}))
	m = fixture.Must(format.LoadStart(b.Context(), fixture.Shared(b, "models/gymnasium/taxi.start.json"), m, format.Options{}))
	m = fixture.Must(m.WithDiscount(0.99))
	b.ResetTimer()
	fixture.Must(tabular.Control(b.Context(), m, tabular.QLearning, learn.Options{Steps: b.N, StepSize: 0.1, Epsilon: new(0.1)}))
}
