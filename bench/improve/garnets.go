package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/improve"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/report"
)

const garnets, updates = 30, 1000

var rivals = []struct {
	name     string
	settings improve.Settings
}{
	{"API", improve.Settings{Method: improve.API}},
	{"CPI, lecture", improve.Settings{Step: improve.Lecture}},
	{"CPI, pirotta", improve.Settings{Step: improve.Pirotta}},
	{"CPI, 0.1", improve.Settings{Step: improve.Fixed, Alpha: 0.1}},
	{"CPI, line (default)", improve.Settings{}},
}

// garnet has 50, 100 or 200 states, and a tenth as many uniformly random features.
func garnet(ctx context.Context, seed int) (*mdp.Model, mdp.PairFeatures[int]) {
	states := 50 << (seed % 3)
	m := fixture.Must(builtin.Load(ctx, fmt.Sprintf("garnet,states=%d,actions=4,successors=2,seed=%d", states, seed+1))).WithUniformStart()
	random, rows := mdp.NewRand(uint64(seed), 1), make([][]mdp.Feature, states)
	for s := range rows {
		for i := range states / 10 {
			rows[s] = append(rows[s], mdp.Feature{Index: i, Value: random.Float64()})
		}
	}
	return m, fixture.Must(mdp.NewStateFeatures(m, states/10, rows)).Pairs()
}

// gaps gives the share of the first gap left after each update. A run that has
// stopped stays where it is, or goes on round its cycle.
func gaps(r *improve.Result) []float64 {
	left := make([]float64, updates+1)
	for k := range left {
		if k < len(r.History) {
			left[k] = (r.Optimum - r.History[k].StartValue) / (r.Optimum - r.History[0].StartValue)
		} else {
			left[k] = left[k-max(r.Period, 1)]
		}
	}
	return left
}

func compare(ctx context.Context, path string) error {
	chart := report.Chart{
		Title: fmt.Sprintf("Mean of %d Garnets with features", garnets),
		X:     report.Axis{Label: "updates", Log: true}, Y: report.Axis{Label: "share of the first gap that is left", Include: []float64{0, 1}},
	}
	fmt.Println("| Method | Gap left after 10 | after 100 | after 1,000 | Median updates | Runs that fell | Runs that cycled |\n|---|---|---|---|---|---|---|")
	for _, rival := range rivals {
		curve := report.Series{Name: rival.name, X: make([]float64, updates), Y: make([]float64, updates)}
		var counts []int
		var fell, cycled int
		for seed := range garnets {
			m, features := garnet(ctx, seed)
			options := improve.Options{Settings: rival.settings, Features: features}
			options.MaxUpdates = updates
			r := fixture.Must(improve.Run(ctx, m, options))
			left := gaps(r)
			for k, gap := range left[1:] {
				curve.X[k], curve.Y[k] = float64(k+1), curve.Y[k]+gap/garnets
			}
			if slices.Reverse(left); !slices.IsSorted(left) {
				fell++
			}
			counts, cycled = append(counts, r.Updates()), cycled+min(r.Period, 1)
		}
		slices.Sort(counts)
		fmt.Printf("| %s | %.3f | %.3f | %.3f | %d | %d | %d |\n", rival.name, curve.Y[9], curve.Y[99], curve.Y[updates-1], counts[garnets/2], fell, cycled)
		chart.Series = append(chart.Series, curve)
	}
	var svg bytes.Buffer
	if err := chart.WriteSVG(&svg); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o666)
}
