package approx

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/mdp"
)

// A Sample is a value to fit, with a weight such as the share of time spent in its state.
type Sample[S any] struct {
	State         S
	Action        int
	Value, Weight float64
}

// Fit is supervised learning: it minimises the weighted squared error by Gauss–Newton
// steps, and returns its root mean. For a network the minimum may be a local one.
// If the context ends, the fit so far stands.
func (e *Estimator[S]) Fit(ctx context.Context, samples []Sample[S]) (float64, error) {
	var total float64
	for _, s := range samples {
		if total += s.Weight; !(s.Weight >= 0) || (s.Value+s.Weight)*0 != 0 {
			return 0, errors.New("a sample needs a finite value and a finite weight that is not negative")
		}
	}
	if total == 0 {
		return 0, errors.New("no sample has any weight")
	}
	loss := func() (sum float64) {
		for _, s := range samples {
			miss := s.Value - e.Value(s.State, s.Action)
			sum += s.Weight * miss * miss
		}
		return sum / total
	}
	rows, least := make([]Equation, len(samples)), loss()
	for round, improved := 0, true; improved && round < 100 && ctx.Err() == nil; round++ {
		for i, s := range samples {
			value, gradient := e.Gradient(s.State, s.Action)
			rows[i] = Equation{append(rows[i].Row[:0], gradient...), s.Value - value, s.Weight}
		}
		before, iterations := slices.Clone(e.Weights), 1000
		improved = false
		// Stopping the solver sooner shortens the step, as a trust region would.
		for ; iterations > 0 && !improved; iterations /= 4 {
			direction := LeastSquares(ctx, rows, len(before), iterations)
			for size := 1.0; size > 0.1 && !improved || iterations < 4 && size > 1e-9 && !improved; size /= 2 {
				floats.AddScaledTo(e.Weights, before, size, direction)
				if after := loss(); after < least*(1-1e-9) {
					least, improved = after, true
				}
			}
		}
		if !improved {
			copy(e.Weights, before)
		}
	}
	return math.Sqrt(least), nil
}

// An Equation asks that Row·x be Target.
type Equation struct {
	Row            []mdp.Feature
	Target, Weight float64
}

// LeastSquares returns an x of the given size that minimises Σ Weight·(Row·x − Target)²,
// by at most that many iterations of conjugate gradients, scaled by the diagonal.
func LeastSquares(ctx context.Context, equations []Equation, size, iterations int) []float64 {
	vector := func() []float64 { return make([]float64, size) }
	x, residual, diagonal, scaled, direction, image := vector(), vector(), vector(), vector(), vector(), vector()
	var scale float64
	for _, e := range equations {
		Add(residual, e.Weight*e.Target, e.Row)
		scale += e.Weight * e.Target * e.Target
		for _, f := range e.Row {
			diagonal[f.Index] += e.Weight * f.Value * f.Value
		}
	}
	floats.AddConst(1e-300, diagonal)
	for previous := math.Inf(1); iterations > 0 && ctx.Err() == nil; iterations-- {
		length := floats.Dot(residual, floats.DivTo(scaled, residual, diagonal))
		floats.AddScaledTo(direction, scaled, length/previous, direction)
		clear(image)
		for _, e := range equations {
			Add(image, e.Weight*mdp.Dot(e.Row, direction), e.Row)
		}
		curvature := floats.Dot(direction, image)
		if !(length > 1e-22*scale && curvature > 0) {
			break
		}
		floats.AddScaled(x, length/curvature, direction)
		floats.AddScaled(residual, -length/curvature, image)
		previous = length
	}
	return x
}
