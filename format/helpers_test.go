package format_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/mdp"
)

// values runs value iteration until nothing changes, or to a horizon above 0.
func values(m *mdp.Model, discount float64, horizon int) []float64 {
	rows, v := m.Rows(), make([]float64, m.NumStates()+1)
	for step := 1; ; step++ {
		next := make([]float64, len(v))
		for s := range m.NumStates() {
			first, end := m.Pairs(s)
			for pair := first; pair < end; pair++ {
				q := rows.Reward[pair]
				for e, end := m.Entries(pair); e < end; e++ {
					q += discount * rows.Probability[e] * v[rows.Next[e]]
				}
				if pair == first || q > next[s] != m.Minimize() {
					next[s] = q
				}
			}
		}
		if step == horizon || horizon == 0 && floats.EqualApprox(v, next, 1e-12) || step > 1e5 {
			return next[:m.NumStates()]
		}
		v = next
	}
}

func near(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Abs(x-y) <= 1e-8*max(1, math.Abs(y)) })
}

func saved(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// expect loads a model, and wants its optimal values at discount 0.5 or the model's own, or else a fault.
func expect(t *testing.T, path string, options format.Options, want []float64, fault string) {
	t.Helper()
	m, err := format.LoadModel(t.Context(), path, options)
	if err != nil || fault != "" {
		if err == nil || fault == "" || !strings.Contains(err.Error(), fault) {
			t.Errorf("%s: got error %v, want %q", path, err, fault)
		}
		return
	}
	discount, ok := m.Discount()
	if !ok {
		discount = 0.5
	}
	if got := values(m, discount, 0); !near(got, want) {
		t.Errorf("%s: got %v, want %v", path, got, want)
	}
}
