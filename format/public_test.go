package format_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
)

func TestPublicModels(t *testing.T) {
	folder := fixture.Shared(t, "models") + "/"
	for _, line := range strings.Split(strings.TrimSpace(string(fixture.Must(os.ReadFile(folder+"expected.tsv")))), "\n")[1:] {
		cells := strings.Split(line, "\t")
		number := func(column int) float64 { return fixture.Must(strconv.ParseFloat(cells[column], 64)) }
		options, horizon, start := format.Options{}, 0, cells[5]
		switch key, value, _ := strings.Cut(cells[1], "="); {
		case start == "d_0":
			options.Arrays = map[string]string{"P": "tx_mat", "R": "r_mat", "start": "d_0"}
		case key == "idoutcome":
			options.Outcome = value
		case strings.HasPrefix(key, "mean"):
			options.Outcome = "mean"
		case key == "rewards":
			options.Rewards = folder + "csv/" + value
		case key == "horizon":
			horizon = fixture.Must(strconv.Atoi(value))
		}
		m := fixture.Must(format.LoadModel(t.Context(), folder+cells[0], options))
		switch {
		case strings.HasPrefix(start, "uniform"):
			m = m.WithUniformStart()
		case strings.HasPrefix(start, "state"):
			m = fixture.Must(m.WithStartState(start[strings.LastIndex(start, " ")+1:]))
		case strings.HasSuffix(start, ".json"):
			m = fixture.Must(format.LoadStart(t.Context(), folder+"gymnasium/"+start, m, options))
		}
		v := values(m, number(4), horizon)
		got := []float64{float64(m.NumStates()), float64(m.NumPairs()), floats.Dot(v, m.Start()), slices.Min(v), slices.Max(v)}
		if want := []float64{number(2), number(3), number(6), number(7), number(8)}; !near(got, want) {
			t.Errorf("%s %s: got %v, want %v", cells[0], cells[1], got, want)
		}
	}
}

func TestPublicCases(t *testing.T) {
	for name, fault := range map[string]string{
		"bad_row.csv":        `state "1", action "0": probabilities sum to 1.3`,
		"duplicate_pair.npz": `state "0", action "0"`,
		"axis_order.npz":     format.ErrLayout.Error(),
	} {
		expect(t, fixture.Shared(t, "cases/"+name), format.Options{}, nil, fault)
	}
	for _, c := range []struct {
		name, layout string
		discount     float64
		want         []float64
	}{
		{"early_stop.csv", "", 0.99, []float64{199, 201}},
		{"undiscounted.csv", "", 1, []float64{-3, -2, 0}},
		{"zero_reward.csv", "", 0.9, []float64{0, 0}},
		{"sparse_50k.csv.gz", "", 0.9, slices.Repeat([]float64{10}, 50000)},
		{"unavailable.npz", "", 0.9, []float64{-10, -10, -12}},
		{"axis_order.npz", "ass", 0.9, []float64{0, 10}},
		{"axis_order.npz", "sas", 0.9, []float64{9, 10}},
		{"terminated.json", "", 0.9, []float64{90.0 / 11, 136.0 / 11}},
		{"cost_override.pomdp", "", 0.5, []float64{2.8, 4.4}},
	} {
		m := fixture.Must(format.LoadModel(t.Context(), fixture.Shared(t, "cases/"+c.name), format.Options{Layout: c.layout}))
		if got := values(m, c.discount, 0); !near(got, c.want) {
			t.Errorf("%s: got %.100s", c.name, fmt.Sprint(got))
		}
	}
}
