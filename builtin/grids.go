package builtin

import (
	"math/rand/v2"

	"github.com/polycover/polycover/mdp"
)

// A board numbers its cells row by row, from the top left.
type board struct {
	width, height int
	slip          float64
}

func compass() *mdp.Names { return named("up", "right", "down", "left") }

// moves visits where an action may lead. A wall leaves the walker in place.
func (b board) moves(cell, action int, visit func(cell int, probability float64)) {
	x, y := cell%b.width, cell/b.width
	neighbours := [4]int{
		max(y-1, 0)*b.width + x, y*b.width + min(x+1, b.width-1),
		min(y+1, b.height-1)*b.width + x, y*b.width + max(x-1, 0),
	}
	visit(neighbours[action], 1-b.slip)
	visit(neighbours[(action+1)%4], b.slip/2)
	visit(neighbours[(action+3)%4], b.slip/2)
}

func (v values) random() *rand.Rand { return rand.New(rand.NewPCG(uint64(v["seed"]), 0)) }

func gridworld() Definition {
	return Definition{
		Name: "gridworld", Aliases: []string{"grid"}, Discount: 0.95,
		Summary: "Walk from the first cell of a square to the last, at -1 a step.",
		Parameters: []Parameter{
			count("size", 5, 2, "cells along a side"),
			chance("slip", 0.2, "chance of moving sideways, half to each side"),
			toggle("goal", 1, "if false, nothing ends and each cell pays a uniform reward"),
			toggle("shuffle", 0, "number the cells at random"),
			seed,
		},
		plan: func(v values) plan {
			b := board{v.whole("size"), v.whole("size"), v["slip"]}
			cells, hasGoal := b.width*b.height, v["goal"] == 1
			return plan{states: cells, actions: compass(), outcomes: 3, prepare: func() (rule, int) {
				random := v.random()
				stateOf, cellOf := numbering(cells, v["shuffle"] == 1, random)
				reward := -1.0
				return func(state, action int, add func(mdp.Outcome)) {
					if hasGoal && int(cellOf[state]) == cells-1 {
						add(mdp.Outcome{Next: state, Probability: 1})
						return
					} else if !hasGoal && action == 0 {
						reward = random.Float64()
					}
					b.moves(int(cellOf[state]), action, func(cell int, probability float64) {
						add(mdp.Outcome{Next: int(stateOf[cell]), Probability: probability, Reward: reward})
					})
				}, int(stateOf[0])
			}}
		},
	}
}

// numbering returns a permutation and its inverse.
func numbering(cells int, shuffle bool, random *rand.Rand) (stateOf, cellOf []int32) {
	stateOf, cellOf = make([]int32, cells), make([]int32, cells)
	for cell := range stateOf {
		stateOf[cell] = int32(cell)
	}
	if shuffle {
		random.Shuffle(cells, func(i, j int) { stateOf[i], stateOf[j] = stateOf[j], stateOf[i] })
	}
	for cell, state := range stateOf {
		cellOf[state] = int32(cell)
	}
	return stateOf, cellOf
}

func cliff() Definition {
	return Definition{
		Name: "cliff", Aliases: []string{"cliffwalk", "cliffwalking"}, Discount: 0.95,
		Summary: "Walk between the bottom corners at -1 a step. The cliff between them pays -100 and sends you back.",
		Parameters: []Parameter{
			count("width", 12, 2, "cells across"),
			count("height", 4, 2, "cells down"),
			chance("slip", 0, "chance of moving sideways, half to each side"),
		},
		plan: func(v values) plan {
			b := board{v.whole("width"), v.whole("height"), v["slip"]}
			start, goal := b.width*(b.height-1), b.width*b.height-1
			return plan{states: goal + 1, actions: compass(), outcomes: 3, prepare: func() (rule, int) {
				return func(state, action int, add func(mdp.Outcome)) {
					if state == goal {
						add(mdp.Outcome{Next: state, Probability: 1})
						return
					}
					b.moves(state, action, func(cell int, probability float64) {
						reward := -1.0
						if start < cell && cell < goal {
							cell, reward = start, -100
						}
						add(mdp.Outcome{Next: cell, Probability: probability, Reward: reward})
					})
				}, start
			}}
		},
	}
}
