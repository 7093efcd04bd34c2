package report

import (
	"fmt"
	"math"
)

// Ranges lays out named values and intervals along one axis, a row for each.
type Ranges struct {
	Title, Caption string
	Axis           Axis
	Rows           []Range
	// Level, if not nil, is a line through every row.
	Level *Level
}

// A Range is an interval with a dot at Value. NaN leaves either out, and an infinite end is an arrow.
type Range struct {
	// Text gives the figures, rounded as their meaning demands.
	Name, Text          string
	Value, Lower, Upper float64
	bar                 bool
}

// Bar returns a row that is a bar from 0 to the value.
func Bar(name, text string, value float64) Range {
	return Range{name, text, math.NaN(), min(value, 0), max(value, 0), true}
}

// Bounds returns a row that is an interval alone.
func Bounds(name, text string, lower, upper float64) Range {
	return Range{Name: name, Text: text, Value: math.NaN(), Lower: lower, Upper: upper}
}

type rangeView struct {
	Name, Text, Dot, From, To string
	Bar, OpenLeft, OpenRight  bool
}

func (r Ranges) draw() (string, any, error) {
	rows, cut := firstRows(r.Rows)
	axis := newSpan(r.Axis)
	margin := 0.04
	for _, row := range rows {
		if axis.hold(row.Value, row.Lower, row.Upper); math.IsInf(row.Upper-row.Lower, 0) {
			margin = 0.12
		}
	}
	view := map[string]any{"Title": r.Title, "Caption": sentences(r.Caption, cut), "Axis": r.Axis}
	if r.Level != nil {
		axis.hold(r.Level.Value)
	}
	axis.widen(margin)
	place := func(x float64) string { return fmt.Sprintf("%.2f%%", 100*axis.share(x)) }
	if r.Level != nil && axis.shows(r.Level.Value) {
		view["Level"], view["Keys"] = place(r.Level.Value), []key{{Name: r.Level.Name, Colour: hex(levelColour), Dashes: "4 3"}}
	}
	var drawn []rangeView
	for _, row := range rows {
		v := rangeView{Name: row.Name, Text: row.Text, Bar: row.bar}
		if axis.shows(row.Value) {
			v.Dot = place(row.Value)
		}
		if row.Lower <= row.Upper {
			v.From, v.To = place(row.Lower), place(row.Upper)
			v.OpenLeft, v.OpenRight = row.Lower < axis.low, row.Upper > axis.high
		}
		drawn = append(drawn, v)
	}
	var ticks []Setting
	for _, tick := range axis.ticks() {
		ticks = append(ticks, Setting{tick.Label, place(tick.Value)})
	}
	view["Rows"], view["Ticks"] = drawn, ticks
	return "ranges", view, nil
}

// A Table is rows of text under a header.
type Table struct {
	Title, Caption string
	Header         []string
	Rows           [][]Cell
}

// A Cell is some text, with a smaller line of Detail. Shade, from 0 to 1, darkens it.
type Cell struct {
	Text, Detail string
	Shade        float64
}

// Cells returns a row of plain cells.
func Cells(texts ...string) (row []Cell) {
	for _, text := range texts {
		row = append(row, Cell{Text: text})
	}
	return row
}

func (t Table) draw() (string, any, error) {
	type cellView struct {
		Cell
		Fill, Ink string
	}
	rows, cut := firstRows(t.Rows)
	drawn := make([][]cellView, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			v := cellView{Cell: cell}
			if cell.Shade > 0 {
				v.Fill, v.Ink = shade(cell.Shade)
			}
			drawn[i] = append(drawn[i], v)
		}
	}
	return "table", map[string]any{"Title": t.Title, "Caption": sentences(t.Caption, cut), "Header": t.Header, "Rows": drawn}, nil
}
