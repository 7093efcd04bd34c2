package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/report"
)

// maxDrawnCentres keeps a picture of centres readable.
const maxDrawnCentres = 40

func (r *geometryCheckResult) illustrate(_ context.Context, p *report.Page) {
	p.Title = "how well some distributions cover the rest"
	r.lead(p, "With %s, the radius is %s.", counted(r.Policies, "centre", "centres"), boundsText(r.Radius))
	p.Figures = []report.Figure{figure("Radius", boundsText(r.Radius), "proved"), figure("Centres", fmt.Sprint(r.Policies), fmt.Sprintf("with %d coordinates", len(r.centres.Rows[0])))}
	p.Text = append(p.Text, "The divergence of a distribution d from a centre q is Σ d²/q: the factor of data that is lost by sampling from q to learn about d. "+
		"The radius is the largest divergence of any allowed distribution from its closest centre.")
	p.Sections = []report.Section{section("The radius", "", r.radii("", boundsRow("these centres", r.Radius)))}
	var pictures []report.Picture
	if finite := !math.IsInf(float64(r.Radius.Lower), 1); finite && len(r.Worst) == 2 {
		pictures = append(pictures, r.segment())
	} else if finite && len(r.Worst) == 3 {
		pictures = append(pictures, r.triangle())
	}
	const mostColumns = 12
	coordinates := len(r.centres.Rows[0])
	table := report.Table{Header: []string{"coordinate"}}
	for i := range min(coordinates, mostColumns) {
		table.Header = append(table.Header, fmt.Sprint(i+1))
	}
	if coordinates > mostColumns {
		table.Caption = fmt.Sprintf("The first %d of %d coordinates are shown.", mostColumns, coordinates)
	}
	add := func(name string, point []float64) {
		row := report.Cells(name)
		for _, x := range point[:min(len(point), mostColumns)] {
			row = append(row, report.Cell{Text: report.Number(x), Shade: 0.8 * x})
		}
		table.Rows = append(table.Rows, row)
	}
	if len(r.Worst) > 0 {
		add("worst point found", r.Worst)
	}
	for k, centre := range r.centres.Rows {
		add("centre "+r.centres.Names[k], centre)
	}
	p.Sections = append(p.Sections, section("The centres, and the worst-covered point", "", append(pictures, table)...))
}

func (r *geometryCheckResult) closest(point []float64) float64 {
	least := math.Inf(1)
	for _, centre := range r.centres.Rows {
		least = min(least, mdp.Divergence(point, centre))
	}
	return least
}

// segment plots the divergence along the line that two coordinates make.
func (r *geometryCheckResult) segment() report.Chart {
	ends := []float64{0, 1}
	if r.vertices != nil {
		ends = projected("", r.vertices).X
	}
	curve := report.Series{Name: "from the closest centre", X: append(floats.Span(make([]float64, 401), slices.Min(ends), slices.Max(ends)), r.Worst[0])}
	slices.Sort(curve.X)
	for _, x := range curve.X {
		curve.Y = append(curve.Y, r.closest([]float64{x, 1 - x}))
	}
	centres, worst := projected("centres", r.centres.Rows), projected("worst point found", [][]float64{r.Worst})
	centres.Y, worst.Y[0] = slices.Repeat([]float64{1}, len(centres.X)), r.closest(r.Worst)
	chart := report.Chart{Title: "Divergence of every distribution", X: report.Axis{Label: "first coordinate"}, Y: report.Axis{Label: "divergence"}, Series: []report.Series{curve, worst, centres}}
	if level := r.sigmaLevel(); level != nil {
		chart.Levels = []report.Level{*level}
	}
	return chart
}

func projected(name string, points [][]float64) report.Series {
	s := report.Series{Name: name, Scatter: true}
	for _, point := range points {
		s.X, s.Y = append(s.X, point[0]), append(s.Y, point[1])
	}
	return s
}

// triangle draws the simplex of three coordinates, with what each centre covers.
func (r *geometryCheckResult) triangle() report.Chart {
	reach, name := r.Sigma, fmt.Sprintf("within sigma %v of a centre", r.Sigma)
	if reach == 0 {
		reach, name = float64(r.Radius.Lower), "within "+roundedDown(float64(r.Radius.Lower))+" of a centre"
	}
	chart := report.Chart{
		Title: "What each centre covers", X: report.Axis{Label: "first coordinate"}, Y: report.Axis{Label: "second coordinate"}, Caption: "The third coordinate is 1 less the other two.",
		Series: []report.Series{projected("centres", r.centres.Rows), projected("worst point found", [][]float64{r.Worst})},
	}
	if len(r.centres.Rows) > maxDrawnCentres {
		chart.Caption += fmt.Sprintf(" Only the first %d centres are outlined.", maxDrawnCentres)
	}
	for _, centre := range r.centres.Rows[:min(len(r.centres.Rows), maxDrawnCentres)] {
		chart.Series = append(chart.Series, ball(name, centre, reach))
	}
	chart.Series = append(chart.Series, report.Series{Name: "all distributions", X: []float64{0, 1, 0, 0}, Y: []float64{0, 0, 1, 0}})
	if r.vertices != nil {
		chart.Series = append(chart.Series, projected("vertices of the part to cover", r.vertices))
	}
	return chart
}

// ball outlines the distributions within some divergence of a centre q. Along u, with Σu = 0, that of q + tu is 1 + t²·Σu²/q.
func ball(name string, q []float64, divergence float64) report.Series {
	const sides = 120
	outline := report.Series{Name: name}
	for side := range sides + 1 {
		sin, cos := math.Sincos(2 * math.Pi * float64(side) / sides)
		u := []float64{cos, sin, -cos - sin}
		t := math.Sqrt((divergence - 1) / mdp.Divergence([]float64{math.Abs(u[0]), math.Abs(u[1]), math.Abs(u[2])}, q))
		for i := range u {
			if u[i] < 0 {
				t = min(t, -q[i]/u[i])
			}
		}
		outline.X, outline.Y = append(outline.X, q[0]+t*u[0]), append(outline.Y, q[1]+t*u[1])
	}
	return outline
}

func (r *countResult) illustrate(_ context.Context, p *report.Page) {
	p.Title = "how many centres cover every distribution"
	p.Answer = fmt.Sprintf("Covering all distributions over %d pairs with a radius of %v takes %s centres.", r.Pairs, r.Sigma, r.Proved.String())
	p.Figures = []report.Figure{figure("Centres", r.Proved.String(), "proved"), figure("The thesis's estimate", r.Thesis.String(), "not a bound: it can be wrong on either side")}
	p.Text = []string{"A centre covers a distribution if sampling from it loses at most a factor of the radius in data. " +
		"These counts are for all distributions. The policies of a real model reach few of them, and usually need far fewer centres: see inspect."}
	bounds := report.Ranges{Axis: report.Axis{Label: "centres, as a power of ten", Include: []float64{0}}, Caption: "Each bar is what one argument leaves possible. Their figures are rounded to the nearest."}
	add := func(name, text string, lower, upper number) {
		bounds.Rows = append(bounds.Rows, report.Bounds(name, text, float64(lower), float64(upper)))
	}
	add("all proofs together", r.Proved.String(), r.Proved.Log10.Lower, r.Proved.Log10.Upper)
	for _, bound := range r.Proved.LowerBounds {
		add(bound.Name, "from about "+fromLog10(max(bound.Log10, 0)), max(bound.Log10, 0), number(math.Inf(1)))
	}
	for _, bound := range r.Proved.Constructions {
		add(bound.Name, "up to about "+fromLog10(bound.Log10), 0, bound.Log10)
	}
	add("the thesis's estimate (not a bound)", r.Thesis.String(), max(r.Thesis.Log10.Lower, 0), max(r.Thesis.Log10.Upper, 0))
	p.Sections = []report.Section{section("The bounds", "", bounds)}
}
