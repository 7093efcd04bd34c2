package main

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/polycover/polycover/compress"
	"github.com/polycover/polycover/radius"
	"github.com/polycover/polycover/report"
)

func (r *classResult) illustrate(ctx context.Context, p *report.Page) {
	p.Title = "a few policies whose data can judge a class"
	r.lead(p, "Each of the class's %s is within a radius of %s of a cover with %s.", policyCount(r.Class), roundedUp(float64(r.Radius.Upper)), policyCount(r.Policies))
	if math.IsInf(float64(r.Radius.Upper), 1) {
		p.Text = nil
		r.lead(p, "No cover with %s was found that can judge the whole class: the radius is infinite.", policyCount(r.Policies))
		p.Caution = true
	}
	p.Figures = r.coverFigures(boundsText(r.Radius), r.Radius.Upper)
	p.Text = append(p.Text, strings.Replace(radiusMeaning, "any policy", "any policy of the class", 1), "Nothing is claimed for policies outside the class; check measures that.")
	if r.Stopped != string(radius.Answered) {
		p.Text = append(p.Text, "The search was not exhaustive, so a better choice may exist.")
	}
	pictures := []report.Picture{r.ladderChart("best cover found: at most (proved)", r.ladder(ctx))}
	if distances, _, err := divergences(ctx, r.model, r.members, r.class); err == nil {
		each := report.Ranges{
			Title: "Data lost by each policy of the class, the worst first", Caption: "These are computed in plain floating point; only the radius is proved.",
			Axis: report.Axis{Label: "factor lost", Log: true, Include: []float64{1, 2}}, Level: r.sigmaLevel(),
		}
		for k, distance := range distances {
			each.Rows = append(each.Rows, report.Range{Name: r.class[k].Name(), Text: report.Number(distance), Value: distance, Lower: distance, Upper: distance})
		}
		slices.SortStableFunc(each.Rows, func(a, b report.Range) int { return cmp.Compare(b.Value, a.Value) })
		pictures = append(pictures, each)
	}
	atlas := atlasFor(p, r.model)
	p.Sections = []report.Section{
		section("How well the class is covered", "", pictures...),
		atlas.Time(ctx, timeTitle, policyPanels(r.members...)...),
	}
	if r.Policies < r.Class {
		worst := witnessSection(ctx, atlas, r.members, r.farthest, r.Radius.Lower)
		worst.Title += ": " + brief(r.Farthest)
		p.Sections = append(p.Sections, worst)
	}
}

// ladder covers the class again with a few smaller numbers of policies, as far as a second allows.
func (r *classResult) ladder(ctx context.Context) (ladder []rung) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for k := 1; k < r.Policies && ctx.Err() == nil; k += 1 + k/4 {
		if found, err := compress.Class(ctx, r.model, r.class, compress.Options{Policies: k, Time: 100 * time.Millisecond}); err == nil {
			ladder = append(ladder, rung{k, found.Radius.Upper})
		}
	}
	return append(ladder, rung{r.Policies, float64(r.Radius.Upper)})
}
