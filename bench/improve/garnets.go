package main

import (
	"context"
	"fmt"
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/improve"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
)

const garnets, updates = 30, 1000

var rivals = []struct {
	name     string
	settings improve.Settings
	colour   color.RGBA
}{
	{"API", improve.Settings{Method: improve.API}, color.RGBA{213, 94, 0, 255}},
	{"CPI, lecture", improve.Settings{Step: improve.Lecture}, color.RGBA{120, 120, 120, 255}},
	{"CPI, pirotta", improve.Settings{Step: improve.Pirotta}, color.RGBA{204, 121, 167, 255}},
	{"CPI, 0.1", improve.Settings{Step: improve.Fixed, Alpha: 0.1}, color.RGBA{0, 158, 115, 255}},
	{"CPI, line (default)", improve.Settings{}, color.RGBA{0, 114, 178, 255}},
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
	p := plot.New()
	p.Title.Text = fmt.Sprintf("Mean of %d Garnets with features", garnets)
	p.X.Label.Text, p.Y.Label.Text = "updates", "share of the first gap to the optimum that is left"
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, plot.LogTicks{Prec: -1}
	p.Legend.Left = true
	fmt.Println("| Method | Gap left after 10 | after 100 | after 1,000 | Median updates | Runs that fell | Runs that cycled |\n|---|---|---|---|---|---|---|")
	for _, rival := range rivals {
		curve := make(plotter.XYs, updates)
		var counts []int
		var fell, cycled int
		for seed := range garnets {
			m, features := garnet(ctx, seed)
			options := improve.Options{Settings: rival.settings, Features: features}
			options.MaxUpdates = updates
			r := fixture.Must(improve.Run(ctx, m, options))
			left := gaps(r)
			for k, gap := range left[1:] {
				curve[k].X, curve[k].Y = float64(k+1), curve[k].Y+gap/garnets
			}
			if slices.Reverse(left); !slices.IsSorted(left) {
				fell++
			}
			counts, cycled = append(counts, r.Updates()), cycled+min(r.Period, 1)
		}
		slices.Sort(counts)
		fmt.Printf("| %s | %.3f | %.3f | %.3f | %d | %d | %d |\n", rival.name, curve[9].Y, curve[99].Y, curve[updates-1].Y, counts[garnets/2], fell, cycled)
		line := fixture.Must(plotter.NewLine(curve))
		line.Color, line.Width = rival.colour, vg.Points(1.5)
		p.Add(line)
		p.Legend.Add(rival.name, line)
	}
	p.Y.Min, p.Y.Max = 0, 1
	return p.Save(18*vg.Centimeter, 11*vg.Centimeter, path)
}
