package report

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
)

func load(t *testing.T, source string) *mdp.Model {
	t.Helper()
	if _, err := os.Stat("../../shared"); !strings.HasPrefix(source, "builtin:") {
		if source = "../../shared/" + source; err != nil {
			t.Skip("the public data is not in ../shared")
		}
	}
	return fixture.Must(format.LoadModel(t.Context(), source, format.Options{}))
}

// describe gives a grid's size and, for each action, the one arrow that it has wherever it does not jump.
func describe(g *Grid) string {
	if g == nil {
		return "none"
	}
	arrows := make([]string, g.model.Actions().Len())
	for state, cell := range g.cells {
		for pair, end := g.model.Pairs(state); pair < end && cell != nowhere && !g.model.Terminal(state); pair++ {
			if arrow, action := g.arrow(state, pair), g.model.Rows().Action[pair]; arrow != jump {
				if sign := string([]rune("↖↑↗←·→↙↓↘")[3*arrow.y+arrow.x+4]); !strings.Contains(arrows[action], sign) {
					arrows[action] += sign
				}
			}
		}
	}
	return fmt.Sprintf("%dx%d %s", g.Width, g.Height, strings.Join(arrows, " "))
}

func TestKnownModels(t *testing.T) {
	for source, want := range map[string]string{
		"builtin:gridworld": "5x5 ↑ → ↓ ←", "builtin:gridworld,size=2": "2x2 ↑ → ↓ ←", "builtin:gridworld,size=9,shuffle=true": "9x9 ↑ → ↓ ←",
		// Beside the start, a fall from the cliff really leads left.
		"builtin:cliff": "12x4 ↑ →← ↓↙← ←", "builtin:cliff,width=5,height=3,slip=0.2": "5x3 ↑ →← ↓↙← ←", "builtin:jumpgrid": "5x5 ↑ → ↓ ←", "builtin:cornergrid": "4x4 ↑ → ↓ ←",
		"builtin:riverswim": "none", "builtin:forest": "none", "builtin:inventory": "none", "builtin:queue": "none",
		"builtin:gambler": "none", "builtin:randomwalk": "none", "builtin:randomwalk,states=36,jump=2": "none", "builtin:corridor": "none",
		// Gymnasium documents left, down, right, up for the lake, and up, right, down, left for the cliff.
		"models/gymnasium/frozenlake4x4.json": "4x4 ← ↓ → ↑", "models/gymnasium/frozenlake8x8.json": "8x8 ← ↓ → ↑", "models/gymnasium/cliffwalking.json": "12x4 ↑ →← ↓↙← ←",
		"covers/lake4.csv": "4x4 ← ↓ → ↑", "covers/lake8.csv": "8x8 ← ↓ → ↑", "covers/cliff.csv": "12x4 ↑ → ↓↙ ←", "covers/grid3.csv": "3x3 ↑ → ↓ ←", "covers/grid20.csv.gz": "20x20 ↑ → ↓ ←",
		"models/gymnasium/taxi.json": "none", "covers/taxi.csv": "none", "covers/garnet10.csv": "none", "covers/riverswim20.csv": "none", "covers/sepsis.csv.gz": "none",
	} {
		t.Run(source, func(t *testing.T) {
			if got := describe(FindGrid(load(t, source))); got != want {
				t.Errorf("found %s, want %s", got, want)
			}
		})
	}
}

func TestRandomModelsHaveNoMap(t *testing.T) {
	for seed := range 3000 {
		source := fmt.Sprintf("builtin:garnet,states=%d,actions=%d,successors=%d,seed=%d", 4+seed%17, 2+seed%4, 1+seed%3, seed)
		if g := FindGrid(load(t, source)); g != nil {
			t.Errorf("%s is taken for %s", source, describe(g))
		}
	}
}

// board is 5 across and 4 down. Its actions lead up, right, down and left.
func board(t *testing.T, state func(x, y int) string, action func(x, y, direction int) string) *mdp.Model {
	table := "state,action,next_state,probability\n"
	for cell := range 20 {
		x, y := cell%5, cell/5
		for direction, step := range []point{{0, -1}, {1, 0}, {0, 1}, {-1, 0}} {
			table += fmt.Sprintf("%q,%s,%q,1\n", state(x, y), action(x, y, direction), state(min(max(x+step.x, 0), 4), min(max(y+step.y, 0), 3)))
		}
	}
	return loadTable(t, table)
}

func loadTable(t *testing.T, table string) *mdp.Model {
	path := t.TempDir() + "/board.csv"
	if err := os.WriteFile(path, []byte(table), 0o600); err != nil {
		t.Fatal(err)
	}
	return fixture.Must(format.LoadModel(t.Context(), path, format.Options{}))
}

func TestEveryNamingGivesTheTrueMap(t *testing.T) {
	compassNames := func(_, _, direction int) string { return []string{"north", "east", "south", "west"}[direction] }
	for naming, state := range map[string]func(x, y int) string{
		"rows first":             func(x, y int) string { return fmt.Sprintf("(%d, %d)", y, x) },
		"x first, and y upwards": func(x, y int) string { return fmt.Sprintf("%d_%d", x, 3-y) },
		"negative":               func(x, y int) string { return fmt.Sprintf("x=%d y=%d", x-2, y-2) },
		"from 1":                 func(x, y int) string { return fmt.Sprint("s", 5*y+x+1) },
		"by columns":             func(x, y int) string { return fmt.Sprint(4*x + y) },
		"words":                  func(x, y int) string { return string(rune('a' + (7*(5*y+x))%20)) },
		"misleading":             func(x, y int) string { return fmt.Sprintf("%d,%d", (7*(5*y+x))%20/5, (7*(5*y+x))%5) },
	} {
		m := board(t, state, compassNames)
		g := FindGrid(m)
		for cell := range 20 {
			index, _ := m.States().Index(state(cell%5, cell/5))
			if g == nil {
				t.Fatalf("%s: no map", naming)
			} else if x, y, ok := g.Cell(index); !ok || x != cell%5 || y != cell/5 {
				t.Fatalf("%s: cell %d is at %d, %d", naming, cell, x, y)
			}
		}
	}
}

func TestArrowsFollowMovesAndNotNames(t *testing.T) {
	m := board(t, func(x, y int) string { return fmt.Sprint(5*y + x) }, func(x, y, direction int) string {
		if x == 2 && y == 1 { // Here the controls are reversed.
			direction += 2
		}
		return []string{"up", "right", "down", "left"}[direction%4]
	})
	state, _ := m.States().Index("7")
	var arrows []point
	for _, name := range []string{"up", "right"} {
		action, _ := m.Actions().Index(name)
		pair, _ := m.Pair(state, action)
		arrows = append(arrows, FindGrid(m).arrow(state, pair))
	}
	if !slices.Equal(arrows, []point{{0, 1}, {-1, 0}}) {
		t.Errorf("up and right are drawn as %v, but lead down and left", arrows)
	}
}

func TestCliffAndGoalAreMarked(t *testing.T) {
	for _, source := range []string{"builtin:cliff", "models/gymnasium/cliffwalking.json"} {
		roles := FindGrid(fixture.Must(load(t, source).WithStartState("36"))).roles
		if want := slices.Concat(slices.Repeat([]role{ordinary}, 37), make([]role, 10), []role{final}); !slices.Equal(roles, want) {
			t.Errorf("%s has roles %v", source, roles)
		}
	}
}

// The grid is Sutton and Barto's example 6.5, and the gusts are their exercise 6.10.
func TestWindyGridHasItsMap(t *testing.T) {
	wind := []int{0, 0, 0, 1, 1, 1, 2, 2, 1, 0}
	for _, gusts := range [][]int{{0}, {-1, 0, 1}} {
		for _, naming := range []string{"r%dc%d", "1%d%d"} {
			table := "state,action,next_state,probability\n"
			for cell := range 70 {
				x, y := cell%10, cell/10
				for _, action := range []string{"up", "right", "down", "left"} {
					for _, gust := range gusts {
						step := compass(action)
						row, column := min(max(y+step.y-wind[x]-gust*min(wind[x], 1), 0), 6), min(max(x+step.x, 0), 9)
						table += fmt.Sprintf(naming+",%s,"+naming+",1/%d\n", y, x, action, row, column, len(gusts))
					}
				}
			}
			g := FindGrid(loadTable(t, table))
			if g == nil || g.Width != 10 || g.Height != 7 {
				t.Fatalf("%s with gusts %v: found %s", naming, gusts, describe(g))
			}
			for column, want := range map[int]point{1: {1, 0}, 6: {1, -1}, 9: {1, 0}} {
				state, _ := g.model.States().Index(fmt.Sprintf(naming, 5, column))
				right, _ := g.model.Actions().Index("right")
				pair, _ := g.model.Pair(state, right)
				if got := g.arrow(state, pair); got != want || g.cells[state] != (point{column, 5}) {
					t.Errorf("%s with gusts %v: column %d is at %v, and right leads %v, want %v", naming, gusts, column, g.cells[state], got, want)
				}
			}
		}
	}
}
