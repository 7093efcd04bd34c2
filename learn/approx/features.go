package approx

import (
	"errors"
	"math"
	"sync"

	"github.com/polycover/polycover/mdp"
)

// Aggregate gives one feature to each of some equal groups of consecutive states.
func Aggregate(states, groups int) (mdp.Features[int], error) {
	if groups < 1 || groups > states {
		return nil, errors.New("the number of groups must be from 1 to the number of states")
	}
	return aggregate{states, groups}, nil
}

type aggregate struct{ states, groups int }

func (a aggregate) Len() int { return a.groups }

func (a aggregate) AppendState(dst []mdp.Feature, state int) []mdp.Feature {
	return append(dst, mdp.Feature{Index: state * a.groups / a.states, Value: 1})
}

// Tiles covers the unit cube with several grids, each with side tiles along an edge
// and shifted by odd multiples of a fraction of a tile. A state has one feature in
// each grid. Locate writes a state's place in the cube.
func Tiles[S any](dimensions, tilings, side int, locate func(state S, point []float64)) (mdp.Features[S], error) {
	each := math.Pow(float64(side)+1, float64(dimensions))
	if min(dimensions, tilings, side) < 1 || each*float64(tilings) > MaxWeights {
		return nil, errors.New("tile coding needs at least one tiling and one tile, and at most 50 million tiles")
	}
	t := &tiles[S]{tilings: tilings, side: side, each: int(each), locate: locate}
	t.points.New = func() any { return new(make([]float64, dimensions)) }
	for tiling := range tilings {
		for axis := range dimensions {
			t.shifts = append(t.shifts, float64(tiling*(2*axis+1)%tilings)/float64(tilings))
		}
	}
	return t, nil
}

type tiles[S any] struct {
	tilings, side, each int
	shifts              []float64
	locate              func(S, []float64)
	points              sync.Pool
}

func (t *tiles[S]) Len() int { return t.tilings * t.each }

func (t *tiles[S]) AppendState(dst []mdp.Feature, state S) []mdp.Feature {
	point := t.points.Get().(*[]float64)
	t.locate(state, *point)
	for tiling := range t.tilings {
		index := tiling
		for axis, x := range *point {
			index = index*(t.side+1) + min(max(int(x*float64(t.side)+t.shifts[tiling*len(*point)+axis]), 0), t.side)
		}
		dst = append(dst, mdp.Feature{Index: index, Value: 1})
	}
	t.points.Put(point)
	return dst
}
