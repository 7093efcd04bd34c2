// Package approx learns values as functions of features (Sutton and Barto,
// Reinforcement Learning, chapters 9 and 10), on any simulator.
package approx

import (
	"errors"
	"fmt"
	"math"

	"github.com/polycover/polycover/mdp"
)

// MaxWeights bounds the size of a Function.
const MaxWeights = 50_000_000

// A Function maps a pair's features x to a number. It is linear, w·x, or a network
// with one hidden layer, c + v·tanh(Ux + b).
type Function[S any] struct {
	Features mdp.PairFeatures[S]
	// Hidden is the number of hidden units, or 0 for a linear function.
	Hidden int
}

// OfState returns features that ignore the action, for a function of the state alone.
func OfState[S any](features mdp.Features[S]) mdp.PairFeatures[S] { return ofState[S]{features} }

type ofState[S any] struct{ mdp.Features[S] }

func (f ofState[S]) AppendPair(dst []mdp.Feature, state S, _ int) []mdp.Feature {
	return f.AppendState(dst, state)
}

// An Estimator is a Function with weights. It is not safe for concurrent use.
type Estimator[S any] struct {
	// Weights holds w, or else U by feature and then b, v and c.
	Weights []float64

	features        mdp.PairFeatures[S]
	units           []float64
	input, gradient []mdp.Feature
	norm            float64
}

// New returns an estimator that is 0 everywhere. A network's hidden layer is random.
func (f Function[S]) New(random *mdp.Rand) (*Estimator[S], error) {
	if f.Features == nil || f.Features.Len() < 1 || f.Hidden < 0 {
		return nil, errors.New("a function needs features, and a number of hidden units that is not negative")
	}
	size := f.Features.Len()
	if float64(size+2)*float64(max(f.Hidden, 1)) > MaxWeights {
		return nil, fmt.Errorf("the function would have more than %d weights", MaxWeights)
	}
	if f.Hidden > 0 {
		size = (size+2)*f.Hidden + 1
	}
	e := &Estimator[S]{Weights: make([]float64, size), features: f.Features, units: make([]float64, f.Hidden)}
	for i := range (f.Features.Len() + 1) * f.Hidden {
		e.Weights[i] = random.Float64() - 0.5
	}
	return e, nil
}

// Value returns the estimate for a pair.
func (e *Estimator[S]) Value(state S, action int) float64 {
	e.input = e.features.AppendPair(e.input[:0], state, action)
	hidden := len(e.units)
	if hidden == 0 {
		return mdp.Dot(e.input, e.Weights)
	}
	top := e.Weights[len(e.Weights)-2*hidden-1:] // b, v and c
	copy(e.units, top)
	for _, x := range e.input {
		for j, weight := range e.Weights[x.Index*hidden:][:hidden] {
			e.units[j] += weight * x.Value
		}
	}
	value := top[2*hidden]
	for j, sum := range e.units {
		e.units[j] = math.Tanh(sum)
		value += top[hidden+j] * e.units[j]
	}
	return value
}

// Gradient returns Value and its gradient in the weights, which lasts until the next call.
func (e *Estimator[S]) Gradient(state S, action int) (value float64, gradient []mdp.Feature) {
	value, hidden := e.Value(state, action), len(e.units)
	if hidden == 0 {
		return value, e.input
	}
	top := len(e.Weights) - 2*hidden - 1
	gradient = e.gradient[:0]
	gradient = append(gradient, mdp.Feature{Index: top + 2*hidden, Value: 1})
	for j, unit := range e.units {
		slope := e.Weights[top+hidden+j] * (1 - unit*unit)
		gradient = append(gradient, mdp.Feature{Index: top + j, Value: slope}, mdp.Feature{Index: top + hidden + j, Value: unit})
		for _, x := range e.input {
			gradient = append(gradient, mdp.Feature{Index: x.Index*hidden + j, Value: slope * x.Value})
		}
	}
	e.gradient = gradient
	return value, gradient
}

// Values appends the estimates for some of a state's actions.
func (e *Estimator[S]) Values(dst []float64, state S, actions []int32) []float64 {
	for _, action := range actions {
		dst = append(dst, e.Value(state, int(action)))
	}
	return dst
}

// A Step is a constant step size or, if that is 0, a Share of the way to the
// target. A share does not depend on the scale of the features.
type Step struct{ Size, Share float64 }

// Toward is the rule of every learner here: w += α·(target − value)·∇value. It returns target − value.
func (e *Estimator[S]) Toward(state S, action int, target float64, step Step) (miss float64) {
	value, gradient := e.Gradient(state, action)
	Add(e.Weights, e.StepSize(step, gradient)*(target-value), gradient)
	return target - value
}

// StepSize returns α for a step along a gradient. A share is divided by the largest
// recent ‖gradient‖², since dividing by each one's own would change what is learned.
func (e *Estimator[S]) StepSize(step Step, gradient []mdp.Feature) float64 {
	if step.Size != 0 {
		return step.Size
	}
	e.norm = max(e.norm*0.9999, SquaredNorm(gradient), 1e-200)
	return step.Share / e.norm
}

// Add adds a multiple of a sparse vector to a dense one.
func Add(dst []float64, scale float64, sparse []mdp.Feature) {
	for _, x := range sparse {
		dst[x.Index] += scale * x.Value
	}
}

// SquaredNorm returns the sum of the entries' squares.
func SquaredNorm(sparse []mdp.Feature) (sum float64) {
	for _, x := range sparse {
		sum += x.Value * x.Value
	}
	return sum
}
