package builtin

import (
	"math"

	"github.com/polycover/polycover/mdp"
)

// These are examples 3.5, 4.1, 9.1, 13.1 and 10.1 of Sutton and Barto's Reinforcement Learning.

func jumpGrid() Definition {
	return Definition{
		Name: "jumpgrid", Aliases: []string{}, Discount: 0.9, Parameters: []Parameter{count("size", 5, 5, "cells along a side")},
		Summary: "Wander a square whose walls pay -1. Two cells of the top row pay 10 and 5, and throw you down the board.",
		plan: func(v values) plan {
			b := board{width: v.whole("size"), height: v.whole("size")}
			return plan{states: b.width * b.height, actions: compass(), outcomes: 1, prepare: from(0, func(state, action int, add func(mdp.Outcome)) {
				b.moves(state, action, func(cell int, probability float64) {
					reward := 0.0
					switch state {
					case 1:
						cell, reward = (b.height-1)*b.width+1, 10
					case 3:
						cell, reward = b.height/2*b.width+3, 5
					case cell:
						reward = -1
					}
					add(mdp.Outcome{Next: cell, Probability: probability, Reward: reward})
				})
			})}
		},
	}
}

func cornerGrid() Definition {
	return Definition{
		Name: "cornergrid", Aliases: []string{}, Discount: 1, Parameters: []Parameter{count("size", 4, 2, "cells along a side")},
		Summary: "Walk from the top right of a square to its first or last cell, at -1 a step.",
		plan: func(v values) plan {
			b := board{width: v.whole("size"), height: v.whole("size")}
			last := b.width*b.height - 1
			return plan{states: last + 1, actions: compass(), outcomes: 1, prepare: from(b.width-1, func(state, action int, add func(mdp.Outcome)) {
				if state == 0 || state == last {
					add(mdp.Outcome{Next: state, Probability: 1})
					return
				}
				b.moves(state, action, func(cell int, probability float64) {
					add(mdp.Outcome{Next: cell, Probability: probability, Reward: -1})
				})
			})}
		},
	}
}

func randomWalk() Definition {
	return Definition{
		Name: "randomwalk", Aliases: []string{"walk"}, Discount: 1,
		Summary:    "Jump left or right from the middle of a line. Leaving it pays -1 on the left and 1 on the right.",
		Parameters: []Parameter{count("states", 1000, 1, "length of the line"), count("jump", 100, 1, "longest jump")},
		plan: func(v values) plan {
			states, jump := v.whole("states"), v.whole("jump")
			return plan{states: states, actions: named("left", "right"), outcomes: jump, prepare: from((states-1)/2, func(state, action int, add func(mdp.Outcome)) {
				direction := 2*action - 1
				for length := 1; length <= jump; length++ {
					outcome := mdp.Outcome{Next: state + direction*length, Probability: 1 / float64(jump)}
					if outcome.Next < 0 || outcome.Next >= states {
						outcome.Next, outcome.Reward, outcome.Terminated = state, float64(direction), true
					}
					add(outcome)
				}
			})}
		},
	}
}

func corridor() Definition {
	return Definition{
		Name: "corridor", Aliases: []string{"shortcorridor"}, Discount: 1, Parameters: []Parameter{count("states", 3, 2, "length of the corridor")},
		Summary: "Leave a corridor on the right, at -1 a step. In its second cell the actions are swapped.",
		plan: func(v values) plan {
			states := v.whole("states")
			return plan{states: states, actions: named("left", "right"), outcomes: 1, prepare: from(0, func(state, action int, add func(mdp.Outcome)) {
				if state == 1 {
					action = 1 - action
				}
				next := max(state+2*action-1, 0)
				add(mdp.Outcome{Next: min(next, states-1), Probability: 1, Reward: -1, Terminated: next == states})
			})}
		},
	}
}

// MountainCar is a simulator with continuous states. A weak car must rock back
// and forth to leave a valley, at -1 a step. Its actions are reverse, coast and forward.
type MountainCar struct{}

// A Car is a state of MountainCar.
type Car struct{ Position, Velocity float64 }

const carLeft, carGoal, carSpeed = -1.2, 0.5, 0.07

var carActions = []int32{0, 1, 2}

// IsMountainCar reports whether a name, spelled as for Load, means MountainCar.
func IsMountainCar(name string) bool { return simplify(name) == "mountaincar" }

// NumActions returns 3.
func (MountainCar) NumActions() int { return len(carActions) }

// Actions lists all three.
func (MountainCar) Actions(Car) []int32 { return carActions }

// Start puts the car at rest near the bottom.
func (MountainCar) Start(random *mdp.Rand) Car { return Car{Position: -0.6 + 0.2*random.Float64()} }

// Step drives for one step.
func (MountainCar) Step(car Car, action int, _ *mdp.Rand) (next Car, reward float64, terminated bool) {
	next.Velocity = min(max(car.Velocity+0.001*float64(action-1)-0.0025*math.Cos(3*car.Position), -carSpeed), carSpeed)
	if next.Position = car.Position + next.Velocity; next.Position <= carLeft {
		next = Car{Position: carLeft}
	}
	return next, -1, next.Position >= carGoal
}

// Locate writes the position and the velocity into point, each scaled to lie from 0 to 1.
func (MountainCar) Locate(car Car, point []float64) {
	point[0], point[1] = (car.Position-carLeft)/(carGoal-carLeft), (car.Velocity+carSpeed)/(2*carSpeed)
}
