package report

import (
	"errors"
	"fmt"
	"strings"

	"github.com/polycover/polycover/mdp"
)

// Maps draws a grid once for each panel, with one scale of colours.
type Maps struct {
	Title string
	Grid  *Grid
	// Label says what the colours stand for. Shares are written as percentages, and coloured on a log scale.
	Label  string
	Shares bool
	Panels []Panel
}

// A Panel is one map. Values, one for each state, colour it, and Policy gives it arrows. Either may be nil.
type Panel struct {
	Title, Caption string
	Values         []float64
	Policy         *mdp.Policy
}

const (
	side          = 40   // of a block, in the picture's units
	maxBlocks     = 625  // beyond this or the next two, cells are merged
	maxOnSheet    = 2000 // over all panels
	maxAcross     = 40
	maxLabelled   = 150 // blocks that each get a number and a tooltip
	endFill       = "#59616d"
	unenteredFill = "#cfc6b8"
	infiniteFill  = "#f2b8cf"
)

// A block is a square of one or more cells.
type block struct {
	state, states, live, finite int // one of its states, and counts: all, ordinary, and of finite value
	sum                         float64
	arrows                      [10]float64 // by direction, row by row, and then jumps
	starts, ends                bool
}

func (b block) mean() float64 { return b.sum / float64(b.finite) }

type cellView struct {
	X, Y      int
	Fill, Tip string
}

type panelView struct {
	Title, Caption, Starts string
	Cells, Labels          []cellView
	Arrows                 map[string]string // paths by colour
}

// A sheet is a Maps being drawn.
type sheet struct {
	Maps
	merged, across, down int
	scale                *span
	legend               map[string]bool
}

func (m Maps) draw() (string, any, error) {
	if m.Grid == nil {
		return "", nil, errors.New("there is no grid to draw on")
	}
	s := &sheet{Maps: m, scale: newSpan(Axis{Log: m.Shares}), legend: map[string]bool{}}
	for s.merged == 0 || s.across*s.down > min(maxBlocks, max(maxOnSheet/max(len(m.Panels), 1), 1)) || max(s.across, s.down) > maxAcross {
		s.merged++
		s.across, s.down = (m.Grid.Width-1)/s.merged+1, (m.Grid.Height-1)/s.merged+1
	}
	var gathered [][]block
	for _, panel := range m.Panels {
		gathered = append(gathered, s.gather(panel))
	}
	view := map[string]any{"Title": m.Title, "Label": m.Label, "Width": side * s.across, "Height": side * s.down}
	if s.scale.low <= s.scale.high {
		s.describeScale(view)
	}
	var panels []panelView
	for i, blocks := range gathered {
		panels = append(panels, s.paint(m.Panels[i], blocks))
	}
	widest := min(max(64*s.across, 220), 760, max(680*s.across/s.down, 120))
	if view["Basis"] = widest; len(panels) > 1 {
		widest = min(max(54*s.across, 220), 465)
		view["Basis"] = widest * 9 / 10
	}
	view["Panels"], view["Widest"], view["Caption"] = panels, widest, s.caption()
	return "maps", view, nil
}

func (s *sheet) describeScale(view map[string]any) {
	view["Low"], view["High"] = written(s.scale.low, s.Shares), written(s.scale.high, s.Shares)
	if s.Shares {
		s.scale.low = min(max(s.scale.low, s.scale.high/1000), s.scale.high/10)
		view["Label"], view["Low"] = s.Label+" (log scale)", fmt.Sprintf("%.2g%% or less", 100*s.scale.low)
	}
	s.scale.widen(0)
	ramp := make([]string, 28)
	for i := range ramp {
		ramp[i], _ = shade(float64(i) / float64(len(ramp)-1))
	}
	view["Scale"] = ramp
}

func (s *sheet) gather(panel Panel) []block {
	m, blocks := s.Grid.model, make([]block, s.across*s.down)
	for state, cell := range s.Grid.cells {
		if cell == nowhere {
			if !m.Terminal(state) {
				s.legend[strayLegend] = true
			}
			continue
		}
		b := &blocks[cell.y/s.merged*s.across+cell.x/s.merged]
		b.state, b.states, b.ends = state, b.states+1, b.ends || s.Grid.roles[state] == final
		if s.Grid.roles[state] != ordinary {
			continue
		}
		b.live, b.starts = b.live+1, b.starts || m.Start() != nil && m.Start()[state] > 0
		if panel.Values != nil && (Axis{}).shows(panel.Values[state]) {
			b.sum, b.finite = b.sum+panel.Values[state], b.finite+1
		}
		for pair, end := m.Pairs(state); pair < end && panel.Policy != nil; pair++ {
			if chance := panel.Policy.Probabilities()[pair]; chance > 0 {
				arrow := s.Grid.arrow(state, pair)
				b.arrows[min(3*arrow.y+arrow.x+4, 9)] += chance
			}
		}
	}
	for _, b := range blocks {
		s.scale.hold(b.mean())
	}
	return blocks
}

func (s *sheet) paint(panel Panel, blocks []block) panelView {
	view := panelView{Title: panel.Title, Caption: panel.Caption, Arrows: map[string]string{}}
	var starts []string
	labelled := s.merged == 1 && len(blocks) <= maxLabelled
	for at, b := range blocks {
		cell, ink := cellView{X: at % s.across * side, Y: at / s.across * side, Fill: "#e9eff5"}, "#111"
		label := ""
		switch {
		case b.states == 0:
			s.legend[gapLegend] = true
			continue
		case b.live == 0 && !b.ends:
			cell.Fill, s.legend[unenteredLegend] = unenteredFill, true
		case b.live == 0:
			cell.Fill, ink, label, s.legend[endLegend] = endFill, "#fff", "end", true
		case panel.Values == nil:
			label = spelled(s.Grid.model.States().Name(b.state), 8)
		case b.finite == 0:
			cell.Fill, s.legend[infiniteLegend] = infiniteFill, true
		case s.Shares && b.sum <= 0:
			cell.Fill, b.arrows, s.legend[unvisitedLegend] = "#f4f4f4", [10]float64{}, true
		default:
			cell.Fill, ink = shade(s.scale.share(b.mean()))
			if label = written(b.mean(), s.Shares); s.Shares && b.mean() < 1e-4 {
				label = "<0.01%"
			} else if len(label) > 8 {
				label = fmt.Sprintf("%.2g", b.mean())
			}
		}
		middle, reach := cell.Y+side/2, 16.0
		if labelled {
			cell.Tip = s.tip(panel, b.state)
			baseline := middle + 3
			if panel.Policy != nil && b.live > 0 {
				baseline, middle, reach = cell.Y+side-5, middle-5, 11
			}
			view.Labels = append(view.Labels, cellView{cell.X + side/2, baseline, ink, label})
		}
		view.Cells = append(view.Cells, cell)
		if path := s.arrowPath(b, float64(cell.X+side/2), float64(middle), reach); path != "" {
			view.Arrows[ink] += path
		}
		if b.starts {
			starts = append(starts, fmt.Sprintf("M%d %dh37v37h-37z", cell.X+1, cell.Y+1))
		}
	}
	if len(starts) > 0 && len(starts) <= max(1, len(view.Cells)/4) { // A start that is everywhere needs no mark.
		view.Starts, s.legend[startLegend] = strings.Join(starts, ""), true
	}
	return view
}

func (s *sheet) tip(panel Panel, state int) string {
	m := s.Grid.model
	tip := "state " + shortName(m.States().Name(state))
	if s.Grid.roles[state] != ordinary {
		return tip
	}
	if panel.Values != nil {
		tip += ": " + written(panel.Values[state], s.Shares)
	}
	if panel.Policy != nil {
		tip += "; " + choices(m, panel.Policy, state, 4)
	}
	return tip
}

const (
	arrowLegend     = "Arrows show where the policy's actions head."
	mixLegend       = "Where there are several, their lengths are in proportion to their chances."
	stayLegend      = "A ring is an action with no direction."
	jumpLegend      = "A diamond is an action that leads to a distant cell."
	startLegend     = "An orange frame marks the start."
	endLegend       = "Episodes end in the dark grey cells."
	unenteredLegend = "No move leads into the beige cells."
	unvisitedLegend = "The policy spends no time, or next to none, in the blank cells."
	gapLegend       = "Hatched cells are not states."
	infiniteLegend  = "Pink cells have no finite value."
	strayLegend     = "A few states have no place on the map."
)

func (s *sheet) caption() string {
	var parts []string
	if s.merged > 1 {
		parts = append(parts, fmt.Sprintf("The grid is %d by %d, so each square shows the mean of %d by %[3]d cells.", s.Grid.Width, s.Grid.Height, s.merged))
	}
	for _, line := range []string{arrowLegend, mixLegend, stayLegend, jumpLegend, startLegend, endLegend, unenteredLegend, unvisitedLegend, gapLegend, infiniteLegend, strayLegend} {
		if s.legend[line] {
			parts = append(parts, line)
		}
	}
	return sentences(append(parts, s.Grid.basis)...)
}
