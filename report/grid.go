package report

import (
	"math"
	"slices"

	"github.com/polycover/polycover/mdp"
)

// A point is a cell, or a move between cells. Y grows downwards.
type point struct{ x, y int }

func (p point) minus(q point) point { return point{p.x - q.x, p.y - q.y} }

// near is true of a move to one of the eight neighbours, and of staying put.
func (p point) near() bool { return max(p.x, -p.x, p.y, -p.y) <= 1 }

// straight is true of a move to one of the four nearest neighbours.
func (p point) straight() bool { return p.x*p.x+p.y*p.y == 1 }

// blown is true of a step that a wind along a row or a column has carried up to three cells further.
func (p point) blown() bool {
	x, y := max(p.x, -p.x), max(p.y, -p.y)
	return min(x, y) <= 1 && max(x, y) <= 4
}

// minWindyStates keeps wind from excusing a small model, where most moves would pass for blown.
const minWindyStates = 36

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
	roles    []role
	basis    string // where the layout came from
	windy    bool   // it fits only if blown moves count as steps
}

// isStep tells a move across the map from a jump.
func (g *Grid) isStep(move point) bool { return move.near() || g.windy && move.blown() }

// FindGrid returns the model's map, or nil if it has none.
//
// Layouts are guessed from the states' names, from their order and from the
// moves. One is kept only if the transitions bear it out: nearly all moves go to
// a neighbouring cell or are blown a little past it, and neighbouring cells are
// linked both across and down.
func FindGrid(m *mdp.Model) *Grid {
	for cells, basis := range layouts(m) {
		g := &Grid{model: m, cells: cells, basis: basis}
		if g.frame() && g.fits() && g.findHeadings() {
			g.orient()
			g.roles = rolesOf(m)
			return g
		}
	}
	return nil
}

// A role says what becomes of an episode in a state.
type role uint8

const (
	unentered role = iota // no episode starts here, and no move leads here: a wall or a cliff
	final
	ordinary
)

func rolesOf(m *mdp.Model) []role {
	roles := make([]role, m.NumStates())
	for state := range roles {
		if m.Start() == nil || m.Start()[state] > 0 {
			roles[state] = ordinary
		}
		for pair, end := m.Pairs(state); pair < end; pair++ {
			for entry, end := m.Entries(pair); entry < end; entry++ {
				if next := m.Landing(entry); next != state && next < len(roles) {
					if roles[next] = max(roles[next], final); int(m.Rows().Next[entry]) != m.End() {
						roles[next] = ordinary
					}
				}
			}
		}
	}
	for state := range roles {
		if m.Terminal(state) {
			roles[state] = final
		}
	}
	return roles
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
	var near, far, blown float64
	arrivals := make([]float64, len(g.cells))
	moves(g.model, len(g.cells), func(from, to int, probability float64) {
		a, b := g.cells[from], g.cells[to]
		switch step, corner := b.minus(a), min(a.y, b.y)*g.Width+min(a.x, b.x); {
		case a == nowhere || b == nowhere:
		case !step.near():
			far, arrivals[to] = far+probability, arrivals[to]+probability
			if step.blown() {
				blown += probability
			}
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
	// Any number of moves may send the walker back to one place, as a cliff does.
	calm := far-slices.Max(arrivals) <= near/10
	g.windy = !calm && len(g.cells) >= minWindyStates && blown <= near/2 && far-blown <= near/10
	// A maze links about half of its neighbours.
	return (calm || g.windy) && min(links[0], links[1]) > 0 && 3*links[0] >= sides[0] && 3*links[1] >= sides[1]
}
