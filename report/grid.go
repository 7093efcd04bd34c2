package report

import (
	"math"
	"slices"
	"strings"

	"github.com/polycover/polycover/mdp"
)

// A point is a cell, or a move between cells. Y grows downwards.
type point struct{ x, y int }

func (p point) minus(q point) point { return point{p.x - q.x, p.y - q.y} }

// near is true of a move to one of the eight neighbours, and of staying put.
func (p point) near() bool { return max(p.x, -p.x, p.y, -p.y) <= 1 }

var (
	nowhere = point{math.MinInt32, math.MinInt32} // the cell of a state that is off the map
	jump    = point{2, 2}                         // the arrow of an action that leads far away
)

// A Grid places a model's states on a map.
type Grid struct {
	Width, Height int

	model    *mdp.Model
	cells    []point
	headings []point // where each action leads, if it does so all over the map
	basis    string  // where the layout came from
}

// FindGrid returns the model's map, or nil if it has none.
//
// Layouts are guessed from the states' names, from their order and from the
// moves. One is kept only if the transitions bear it out: nearly all moves go to
// a neighbouring cell, and neighbouring cells are linked both across and down.
func FindGrid(m *mdp.Model) *Grid {
	for cells, basis := range layouts(m) {
		g := &Grid{model: m, cells: cells, basis: basis}
		if g.frame() && g.fits() && g.findHeadings() {
			g.orient()
			return g
		}
	}
	return nil
}

// Cell returns a state's column and row, from the top left. A state that stands for the episode's end may have none.
func (g *Grid) Cell(state int) (column, row int, ok bool) {
	return g.cells[state].x, g.cells[state].y, g.cells[state] != nowhere
}

// frame moves the cells to the origin, and checks that they fill a good part of a rectangle.
func (g *Grid) frame() bool {
	low, high, placed, strays := point{math.MaxInt32, math.MaxInt32}, nowhere, 0, 0
	for state, cell := range g.cells {
		if cell != nowhere {
			low, high, placed = point{min(low.x, cell.x), min(low.y, cell.y)}, point{max(high.x, cell.x), max(high.y, cell.y)}, placed+1
		} else if !g.model.Terminal(state) {
			strays++
		}
	}
	g.Width, g.Height = high.x-low.x+1, high.y-low.y+1
	if placed < 4 || strays > placed/20 || min(g.Width, g.Height) < 2 || float64(g.Width)*float64(g.Height) > 4*float64(placed) {
		return false
	}
	for state, cell := range g.cells {
		if cell != nowhere {
			g.cells[state] = cell.minus(low)
		}
	}
	return true
}

// landings visits where a pair leads, even if the episode ends there. It skips ends that are no state.
func landings(m *mdp.Model, pair int, visit func(state int, probability float64)) {
	for entry, end := m.Entries(pair); entry < end; entry++ {
		if next := m.Landing(entry); next < m.NumStates() {
			visit(next, m.Rows().Probability[entry])
		}
	}
}

// moves visits every transition from a state where the episode goes on to another state.
func moves(m *mdp.Model, states int, visit func(from, to int, probability float64)) {
	for state := range min(states, m.NumStates()) {
		for pair, end := m.Pairs(state); pair < end && !m.Terminal(state); pair++ {
			landings(m, pair, func(next int, probability float64) {
				if next != state {
					visit(state, next, probability)
				}
			})
		}
	}
}

func (g *Grid) fits() bool {
	const filled, linkedRight, linkedDown = 1, 2, 4
	board := make([]uint8, g.Width*g.Height)
	for _, cell := range g.cells {
		if cell != nowhere {
			if board[cell.y*g.Width+cell.x] != 0 {
				return false
			}
			board[cell.y*g.Width+cell.x] = filled
		}
	}
	var near, far float64
	arrivals := make([]float64, len(g.cells))
	moves(g.model, len(g.cells), func(from, to int, probability float64) {
		a, b := g.cells[from], g.cells[to]
		switch step, corner := b.minus(a), min(a.y, b.y)*g.Width+min(a.x, b.x); {
		case a == nowhere || b == nowhere:
		case !step.near():
			far, arrivals[to] = far+probability, arrivals[to]+probability
		case step.y == 0:
			near, board[corner] = near+probability, board[corner]|linkedRight
		case step.x == 0:
			near, board[corner] = near+probability, board[corner]|linkedDown
		default:
			near += probability
		}
	})
	var sides, links [2]int
	for at, cell := range board {
		if cell != 0 && (at+1)%g.Width > 0 && board[at+1] != 0 {
			sides[0], links[0] = sides[0]+1, links[0]+int(cell/linkedRight&1)
		}
		if cell != 0 && at+g.Width < len(board) && board[at+g.Width] != 0 {
			sides[1], links[1] = sides[1]+1, links[1]+int(cell/linkedDown)
		}
	}
	// Any number of moves may send the walker back to one place, as a cliff does. A maze links about half of its neighbours.
	return far-slices.Max(arrivals) <= near/10 && min(links[0], links[1]) > 0 && 3*links[0] >= sides[0] && 3*links[1] >= sides[1]
}

// A drift sums moves to neighbouring cells.
type drift struct{ x, y float64 }

// heading is the nearest of the eight directions, or no move if the drift is shorter than least.
func (d drift) heading(least float64) point {
	length := math.Hypot(d.x, d.y)
	if length <= least {
		return point{}
	}
	return point{int(math.Round(1.3 * d.x / length)), int(math.Round(1.3 * d.y / length))}
}

func (g *Grid) drift(state, pair int) (d drift) {
	landings(g.model, pair, func(next int, probability float64) {
		if step := g.cells[next].minus(g.cells[state]); g.cells[next] != nowhere && step.near() {
			d.x, d.y = d.x+probability*float64(step.x), d.y+probability*float64(step.y)
		}
	})
	return d
}

// findHeadings also turns down a small model whose actions have no directions: it may fit a map by chance.
func (g *Grid) findHeadings() bool {
	m := g.model
	sums, lengths := make([]drift, m.Actions().Len()), make([]float64, m.Actions().Len())
	for state, cell := range g.cells {
		for pair, end := m.Pairs(state); pair < end && cell != nowhere; pair++ {
			d, action := g.drift(state, pair), m.Rows().Action[pair]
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
		case !step.near():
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
	return g.drift(state, pair).heading(1e-3)
}
