package report

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/polycover/polycover/mdp"
)

const (
	byCoordinates = "The states' names give their places, and the moves bear that out."
	byNumber      = "The states' numbers give their places, and the moves bear that out."
	byMoves       = "The states are placed by where the actions lead."
)

// layouts yields guesses at each state's cell, the most natural first.
func layouts(m *mdp.Model) iter.Seq2[[]point, string] {
	return func(yield func([]point, string) bool) {
		coordinates, numbers := readNames(m.States())
		if !yield(coordinates, byCoordinates) {
			return
		}
		for _, width := range strides(m, numbers) {
			for _, first := range []int{0, 1} {
				if cells := inRows(m, numbers, first, width); cells != nil && !yield(cells, byNumber) {
					return
				}
			}
		}
		for _, headings := range possibleHeadings(m) {
			if !yield(walk(m, headings), byMoves) {
				return
			}
		}
	}
}

// readNames finds two numbers in names such as "(3, 4)" or "x3y4", and one in "12" or "s12". It gives nowhere or -1 for the rest.
func readNames(names *mdp.Names) (coordinates []point, numbers []int) {
	coordinates, numbers = slices.Repeat([]point{nowhere}, names.Len()), slices.Repeat([]int{-1}, names.Len())
	for state := range numbers {
		name := names.Name(state)
		switch found := integers(name); {
		case len(found) == 1:
			numbers[state] = found[0]
		case len(found) == 2 && strings.HasPrefix(strings.ToLower(strings.TrimLeft(name, "([{ ")), "x"):
			coordinates[state] = point{found[0], found[1]}
		case len(found) == 2:
			coordinates[state] = point{found[1], found[0]}
		}
	}
	return coordinates, numbers
}

// integers lists the numbers in a name. A hyphen that follows a digit is no sign.
func integers(name string) (found []int) {
	digit := func(i int) bool { return i >= 0 && i < len(name) && '0' <= name[i] && name[i] <= '9' }
	for end := 0; end < len(name); end++ {
		first := end
		for digit(end) {
			end++
		}
		if end == first {
			continue
		} else if first > 0 && name[first-1] == '-' && (first == 1 || strings.ContainsRune("([{,;=_ xy", rune(name[first-2]))) {
			first--
		}
		value, err := strconv.ParseInt(name[first:end], 10, 30)
		if err != nil {
			return nil
		}
		found = append(found, int(value))
	}
	return found
}

// strides returns the commonest differences, above 1, between the numbers of a state and the next: the likely widths.
func strides(m *mdp.Model, numbers []int) []int {
	const sampled, most = 20_000, 3
	mass, total := map[int]float64{}, 0.0
	moves(m, sampled, func(from, to int, probability float64) {
		total += probability
		if stride := max(numbers[from]-numbers[to], numbers[to]-numbers[from]); stride > 1 && min(numbers[from], numbers[to]) >= 0 {
			mass[stride] += probability
		}
	})
	maps.DeleteFunc(mass, func(_ int, moved float64) bool { return moved < total/50 })
	widths := slices.SortedFunc(maps.Keys(mass), func(a, b int) int { return cmp.Or(cmp.Compare(mass[b], mass[a]), a-b) })
	return widths[:min(len(widths), most)]
}

// inRows lays the numbers out row by row. It returns nil if steps of 1 run on from one row into the next, as in a chain.
func inRows(m *mdp.Model, numbers []int, first, width int) []point {
	cells := slices.Repeat([]point{nowhere}, len(numbers))
	for state, number := range numbers {
		if number >= first {
			cells[state] = point{(number - first) % width, (number - first) / width}
		}
	}
	// One target is let off, since a reset may happen to lead to the next number.
	wrapped, chain := -1, false
	moves(m, len(cells), func(from, to int, _ float64) {
		if gap := numbers[from] - numbers[to]; gap*gap == 1 && cells[from].y != cells[to].y && cells[from] != nowhere && cells[to] != nowhere {
			chain, wrapped = chain || wrapped >= 0 && wrapped != to || len(cells) < 16, to
		}
	})
	if chain {
		return nil
	}
	return cells
}

// possibleHeadings takes the actions' directions from their names, or else tries each way to pair off the first four.
func possibleHeadings(m *mdp.Model) [][]point {
	up, right, down, left := point{0, -1}, point{1, 0}, point{0, 1}, point{-1, 0}
	named := make([]point, m.Actions().Len())
	for action := range named {
		named[action] = compass(m.Actions().Name(action))
	}
	if slices.Contains(named, up) && slices.Contains(named, right) && slices.Contains(named, down) && slices.Contains(named, left) {
		return [][]point{named}
	} else if len(named) < 4 || len(named) > 5 {
		return nil
	}
	return [][]point{{up, right, down, left, {}}, {up, down, left, right, {}}, {up, left, right, down, {}}}
}

// walk places states by following each action's likeliest move. It trusts a move that the opposite action undoes, or that ends the episode.
func walk(m *mdp.Model, headings []point) []point {
	leads := func(state int, heading point) int {
		best, most := state, 0.0
		if pair, ok := m.Pair(state, slices.Index(headings, heading)); ok && !m.Terminal(state) {
			landings(m, pair, func(next int, probability float64) {
				if probability > most+1e-3 {
					best, most = next, probability
				} else if probability > most-1e-3 {
					best = state
				}
			})
		}
		return best
	}
	cells, directions := slices.Repeat([]point{nowhere}, m.NumStates()), []point{{0, -1}, {1, 0}, {0, 1}, {-1, 0}}
	var queue []int
	for state := 0; state < len(cells) && queue == nil; state++ {
		if next := leads(state, point{1, 0}); next != state && leads(next, point{-1, 0}) == state {
			queue, cells[state] = []int{state}, point{}
		}
	}
	var torn []int
	for at := 0; at < len(queue); at++ {
		state := queue[at]
		for _, heading := range directions {
			back := point{}.minus(heading)
			switch next, cell := leads(state, heading), cells[state].minus(back); {
			case next == state || !m.Terminal(next) && leads(next, back) != state:
			case cells[next] == nowhere:
				queue, cells[next] = append(queue, next), cell
			case cells[next] != cell:
				torn = append(torn, next)
			}
		}
	}
	for _, state := range torn { // It is in two places, as a shared end of episodes is.
		cells[state] = nowhere
	}
	return cells
}
