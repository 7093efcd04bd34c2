package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/polycover/polycover/mdp"
)

// A drift sums moves across the map.
type drift struct{ x, y float64 }

// heading is the nearest of the eight directions, or no move if the drift is shorter than least.
func (d drift) heading(least float64) point {
	length := math.Hypot(d.x, d.y)
	if length <= least {
		return point{}
	}
	return point{int(math.Round(1.3 * d.x / length)), int(math.Round(1.3 * d.y / length))}
}

func (g *Grid) drift(state, pair int, counts func(point) bool) (d drift) {
	landings(g.model, pair, func(next int, probability float64) {
		if step := g.cells[next].minus(g.cells[state]); g.cells[next] != nowhere && counts(step) {
			d.x, d.y = d.x+probability*float64(step.x), d.y+probability*float64(step.y)
		}
	})
	return d
}

// findHeadings also turns down a small model whose actions have no directions: it may fit a map by chance.
func (g *Grid) findHeadings() bool {
	m, counts := g.model, point.near
	if g.windy { // Only sheltered moves show where an action heads.
		counts = point.straight
	}
	sums, lengths := make([]drift, m.Actions().Len()), make([]float64, m.Actions().Len())
	for state, cell := range g.cells {
		for pair, end := m.Pairs(state); pair < end && cell != nowhere; pair++ {
			d, action := g.drift(state, pair, counts), m.Rows().Action[pair]
			sums[action], lengths[action] = drift{sums[action].x + d.x, sums[action].y + d.y}, lengths[action]+math.Sqrt(d.x*d.x+d.y*d.y)
		}
	}
	g.headings = make([]point, len(sums))
	straight := map[point]bool{}
	for action, sum := range sums {
		heading := sum.heading(0.4*lengths[action] + 1e-9)
		if g.headings[action] = heading; (heading.x == 0) != (heading.y == 0) {
			straight[heading] = true
		}
	}
	return len(g.cells) >= 16 || len(straight) == 4 || len(straight) >= 2 && (len(g.cells) >= 9 || g.basis == byCoordinates)
}

// compass returns the direction that an action's name claims.
func compass(action string) point {
	switch strings.ToLower(action) {
	case "up", "north", "u", "n":
		return point{0, -1}
	case "down", "south", "d", "s":
		return point{0, 1}
	case "left", "west", "l", "w":
		return point{-1, 0}
	case "right", "east", "r", "e":
		return point{1, 0}
	}
	return point{}
}

// orient turns or mirrors the map, if that makes more actions point as their names say.
func (g *Grid) orient() {
	turn := func(p point, way int) point {
		if way&4 != 0 {
			p = point{p.y, p.x}
		}
		return point{p.x * (1 - way&1*2), p.y * (1 - way&2)}
	}
	var agreeing [8]int
	for action, heading := range g.headings {
		claimed := compass(g.model.Actions().Name(action))
		for way := range agreeing {
			if claimed != (point{}) && turn(heading, way) == claimed {
				agreeing[way]++
			}
		}
	}
	best := slices.Index(agreeing[:], slices.Max(agreeing[:]))
	for _, points := range [][]point{g.cells, g.headings} {
		for i, p := range points {
			if p != nowhere {
				points[i] = turn(p, best)
			}
		}
	}
	g.frame()
}

// arrow says where a pair leads. That is its action's heading, also where a wall or an end is in the way,
// unless this pair is likelier to go somewhere else.
func (g *Grid) arrow(state, pair int) point {
	heading := g.headings[g.model.Rows().Action[pair]]
	var ahead, aside, far float64
	blocked := 1.0
	landings(g.model, pair, func(next int, probability float64) {
		switch step := g.cells[next].minus(g.cells[state]); {
		case g.cells[next] == nowhere || next == state:
			return
		case !g.isStep(step):
			far += probability
			return
		case step == heading:
			ahead += probability
		default:
			aside = max(aside, probability)
		}
		blocked -= probability
	})
	if ahead == 0 {
		ahead = blocked
	}
	if far > 0.5 {
		return jump
	} else if heading != (point{}) && ahead >= aside-1e-3 {
		return heading
	}
	return g.drift(state, pair, g.isStep).heading(1e-3)
}

// arrowPath draws a sure move through the middle, and several moves outwards from it, the likeliest at full length.
func (s *sheet) arrowPath(b block, x, y, reach float64) string {
	var path strings.Builder
	most := slices.Max(b.arrows[:])
	for direction, chance := range b.arrows {
		if chance == 0 || chance < most/12 {
			continue
		}
		length, tail := reach*chance/most, 0.0
		if chance > 0.97*float64(b.live) {
			length, tail = 0.7*reach, 0.7*reach
		} else {
			s.legend[mixLegend] = true
		}
		s.legend[arrowLegend] = true
		switch size := 1 + 3.5*chance/most; direction {
		case 4:
			fmt.Fprintf(&path, "M%g %.1fa%.1[3]f %.1[3]f 0 1 0 .1 0", x, y-size, size)
			s.legend[stayLegend] = true
		case 9:
			fmt.Fprintf(&path, "M%g %.1fl%.1[3]f %.1[3]f -%.1[3]f %.1[3]f -%.1[3]f -%.1[3]fz", x, y-size, size)
			s.legend[jumpLegend] = true
		default:
			sin, cos := math.Sincos(math.Atan2(float64(direction/3-1), float64(direction%3-1)))
			by := func(along, aside float64) string {
				return fmt.Sprintf("%g %g", math.Round(2*(along*cos-aside*sin))/2+0, math.Round(2*(along*sin+aside*cos))/2+0)
			}
			fmt.Fprintf(&path, "M%.0f %.0fl%s", x-tail*cos, y-tail*sin, by(tail+length, 0))
			if head := min((length+tail)/4, 5); head > 1.2 {
				fmt.Fprintf(&path, "m%sl%s %s", by(-head, head), by(head, -head), by(-head, -head))
			}
		}
	}
	return path.String()
}

// choices names a policy's likeliest actions in a state, with their chances unless one is sure.
func choices(m *mdp.Model, policy *mdp.Policy, state, most int) string {
	chances := policy.Probabilities()
	var pairs []int
	for pair, end := m.Pairs(state); pair < end; pair++ {
		if chances[pair] > 0 {
			pairs = append(pairs, pair)
		}
	}
	slices.SortStableFunc(pairs, func(a, b int) int { return cmp.Compare(chances[b], chances[a]) })
	if first, end := m.Pairs(state); len(pairs) > 1 && len(pairs) == end-first && chances[pairs[0]]-chances[pairs[len(pairs)-1]] < 1e-9 {
		return "all alike"
	}
	var names []string
	for _, pair := range pairs[:min(len(pairs), most)] {
		name := spelled(m.Actions().Name(int(m.Rows().Action[pair])), 60)
		if _, err := strconv.ParseFloat(name, 64); err == nil { // A bare number would read as a figure.
			name = "action " + name
		}
		if len(pairs) > 1 {
			name += " (" + Percent(chances[pair]) + ")"
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}
