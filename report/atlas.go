package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

// An Atlas draws one model's policies: on a map if it is a grid, and otherwise in tables and charts.
type Atlas struct {
	Model *mdp.Model
	// Grid is nil if the model has no map.
	Grid *Grid
}

// NewAtlas looks for the model's map.
func NewAtlas(m *mdp.Model) *Atlas { return &Atlas{m, FindGrid(m)} }

// MaxPanels is the most policies that an Atlas draws side by side.
const MaxPanels = 8

// maxStates is the most states that an Atlas lists.
const maxStates = 20

func firstPanels(panels []Panel) ([]Panel, string) {
	if len(panels) <= MaxPanels {
		return panels, ""
	}
	return panels[:MaxPanels], fmt.Sprintf("The first %d of %d policies are shown.", MaxPanels, len(panels))
}

// Values shows each panel's policy over its values. The label names those, as in "value" or "cost".
func (a *Atlas) Values(title, label string, panels ...Panel) Section {
	panels, cut := firstPanels(panels)
	section, m := Section{Title: title, Text: cut}, a.Model
	if a.Grid != nil {
		section.Pictures = []Picture{Maps{Grid: a.Grid, Label: label + " from the cell", Panels: panels}}
		return section
	}
	// With nothing else to go by, the states that matter most are those where episodes start.
	states, live := a.heaviest(m.Start())
	table := a.table(states, panels, false)
	table.Caption = fmt.Sprintf("Each cell gives the %s from that state, and the likeliest action if there is a policy. Darker is higher.", label)
	if live > len(states) {
		table.Caption += fmt.Sprintf(" These are %d of %d states: the likeliest starts, and then the first in the model.", len(states), live)
	}
	if m.NumStates() > 8 {
		section.Pictures = append(section.Pictures, allStates(label, panels))
	}
	section.Pictures = append(section.Pictures, table)
	if len(panels) == 1 && panels[0].Policy != nil && live > len(states) {
		section.Pictures = append(section.Pictures, a.actionShares(panels[0].Policy, live))
	}
	return section
}

// allStates plots values in the model's order if that says something, and otherwise sorted.
func allStates(label string, panels []Panel) Chart {
	chart := Chart{Title: "All states", X: Axis{Label: "state, counted from 0 in the model's order", Whole: true}, Y: Axis{Label: label}}
	for _, panel := range panels {
		order := floats.Span(make([]float64, len(panel.Values)), 0, float64(len(panel.Values)-1))
		chart.Series = append(chart.Series, Series{Name: panel.Title, X: order, Y: panel.Values, Scatter: len(order) <= 100})
	}
	if !slices.ContainsFunc(chart.Series, func(s Series) bool { return s.Scatter || !jagged(s.Y) }) {
		chart.X.Label = "states, from the lowest " + label + " to the highest"
		for i, s := range chart.Series {
			chart.Series[i].Y = slices.Sorted(slices.Values(s.Y))
		}
	}
	return chart
}

// jagged reports whether neighbours in a list differ by much, for its spread.
func jagged(values []float64) bool {
	return floats.Distance(values[1:], values[:len(values)-1], 1)/float64(len(values)) > stat.StdDev(values, nil)/2
}

func (a *Atlas) actionShares(policy *mdp.Policy, live int) Ranges {
	m := a.Model
	shares := make([]float64, m.Actions().Len())
	for state := range m.NumStates() {
		for pair, end := m.Pairs(state); pair < end && !m.Terminal(state); pair++ {
			shares[m.Rows().Action[pair]] += policy.Probabilities()[pair] / float64(live)
		}
	}
	bars := Ranges{Title: "How often each action is chosen", Axis: Axis{Label: "% of states"}}
	for action, share := range shares {
		if share > 0 {
			bars.Rows = append(bars.Rows, Bar(m.Actions().Name(action), Percent(share), 100*share))
		}
	}
	slices.SortStableFunc(bars.Rows, func(a, b Range) int { return cmp.Compare(b.Upper, a.Upper) })
	return bars
}

// Time shows where each panel's policy spends its discounted time, from the model's start.
// If the context ends before that is known, the section says so.
func (a *Atlas) Time(ctx context.Context, title string, panels ...Panel) Section {
	panels, cut := firstPanels(slices.Clone(panels))
	section := Section{Title: title, Text: sentences("Time is counted from the start, with each step weighted by the discount.", cut)}
	busiest, after := make([]float64, a.Model.NumStates()), Cells("(episode over)")
	ends := false
	for i, panel := range panels {
		found, err := solve.Occupancy(ctx, a.Model, panel.Policy, solve.Options{Tolerance: 1e-8})
		if ctx.Err() != nil {
			return Section{Title: title, Text: "This is left out, since it was not worked out in time."}
		} else if err != nil {
			return Section{Title: title, Text: fmt.Sprintf("This is left out: %v.", err)}
		}
		over := 1.0
		for state, share := range found.States {
			if !a.Model.Terminal(state) {
				busiest[state], over = max(busiest[state], share), over-share
			}
		}
		if panels[i].Values = found.States; over > 1e-6 && a.Model.Ends() {
			panels[i].Caption, ends = sentences(panel.Caption, "After the episode's end: "+Percent(over)), true
		} else {
			over = 0
		}
		after = append(after, Cell{Text: Percent(over)})
	}
	if a.Grid != nil {
		section.Pictures = []Picture{Maps{Grid: a.Grid, Label: "share of the time", Shares: true, Panels: panels}}
		return section
	}
	states, live := a.heaviest(busiest)
	table := a.table(states, panels, true)
	table.Caption = "Each cell gives the share of the time, and the likeliest action there. Darker is more."
	if live > len(states) {
		rest := Cells("(other states)")
		for _, panel := range panels {
			others := 0.0
			for state, share := range panel.Values {
				if !a.Model.Terminal(state) && !slices.Contains(states, state) {
					others += share
				}
			}
			rest = append(rest, Cell{Text: Percent(others)})
		}
		table.Rows = append(table.Rows, rest)
		table.Caption += fmt.Sprintf(" These are the %d most visited of %d states.", len(states), live)
	}
	if ends {
		table.Rows = append(table.Rows, after)
	}
	section.Pictures = []Picture{table}
	return section
}

// heaviest returns the states of greatest weight, in the model's order, and counts those that are not terminal.
func (a *Atlas) heaviest(weights []float64) (states []int, live int) {
	for state := range a.Model.NumStates() {
		if a.Model.Terminal(state) {
			continue
		}
		at := len(states)
		for weights != nil && at > 0 && weights[states[at-1]] < weights[state] {
			at--
		}
		if live++; at < maxStates {
			states = slices.Insert(states, at, state)[:min(len(states)+1, maxStates)]
		}
	}
	slices.Sort(states)
	return states, live
}

func (a *Atlas) table(states []int, panels []Panel, shares bool) Table {
	table, scale := Table{Header: []string{"state"}}, newSpan(Axis{})
	for _, panel := range panels {
		table.Header = append(table.Header, panel.Title)
		for _, state := range states {
			scale.hold(panel.Values[state])
		}
	}
	scale.widen(0.01)
	for _, state := range states {
		row := Cells(a.Model.States().Name(state))
		for _, panel := range panels {
			cell := Cell{Text: written(panel.Values[state], shares)}
			if !math.IsInf(panel.Values[state], 0) {
				cell.Shade = 0.8 * scale.share(panel.Values[state])
			}
			if panel.Policy != nil && (!shares || panel.Values[state] > 0) {
				cell.Detail = choices(a.Model, panel.Policy, state, 1)
			}
			row = append(row, cell)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
