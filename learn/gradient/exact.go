package gradient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/learn/approx"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

// DefaultIterations is the number of steps of Exact if the options name none.
const DefaultIterations = 1000

// An Objective is V + λ Σₛ Σₐ ln π(a|s), over the states where the episode goes on. The second
// term is, but for a constant and a factor, minus the KL divergence of uniform from π. V is a gain.
type Objective struct {
	Model *mdp.Model
	// KL is λ.
	KL float64
}

// A Point is an Objective at one policy.
type Point struct {
	Objective, StartValue float64

	model      *mdp.Model
	kl, sign   float64
	policy     *mdp.Policy
	advantages []float64
}

// At evaluates the objective.
func (o Objective) At(ctx context.Context, softmax *Softmax[int]) (*Point, error) {
	m := o.Model
	policy, err := ModelPolicy(m, softmax)
	if err != nil {
		return nil, err
	}
	exact, err := solve.Evaluate(ctx, m, policy, solve.Options{Tolerance: 1e-10, Threads: 1})
	if err != nil {
		return nil, err
	}
	sign := learn.Task[int]{Minimize: m.Minimize()}.Sign()
	p := &Point{sign * exact.StartValue, exact.StartValue, m, o.KL, sign, policy, exact.Advantages()}
	p.eachPair(func(_, _, pair int) { p.Objective += o.KL * math.Log(policy.Probabilities()[pair]) })
	return p, ctx.Err()
}

func (p *Point) eachPair(visit func(state, action, pair int)) {
	for state := range p.model.NumStates() {
		for pair, end := p.model.Pairs(state); pair < end && !p.model.Terminal(state); pair++ {
			visit(state, int(p.model.Rows().Action[pair]), pair)
		}
	}
}

// Direction returns the gradient or, for Natural, the w that best fits w·∇ln π to the
// advantages under the policy's occupancy. The softmax must be as it was for At.
func (p *Point) Direction(ctx context.Context, softmax *Softmax[int], method Method) ([]float64, error) {
	occupancy, err := solve.Occupancy(ctx, p.model, p.policy, solve.Options{Threads: 1})
	if err != nil {
		return nil, err
	}
	var equations []approx.Equation
	gradient := make([]float64, len(softmax.Weights))
	p.eachPair(func(state, action, pair int) {
		visits, advantage, score := occupancy.Pairs[pair]*occupancy.Steps, p.sign*p.advantages[pair], softmax.Score(state, action)
		switch {
		case !(visits > 0):
			approx.Add(gradient, p.kl, score)
		case method == Natural:
			equations = append(equations, approx.Equation{Row: slices.Clone(score), Target: advantage, Weight: visits})
		default:
			approx.Add(gradient, visits*advantage+p.kl, score)
		}
	})
	if method == Natural {
		return approx.LeastSquares(ctx, equations, len(gradient), 200), nil
	}
	return gradient, nil
}

// tabularNatural is the natural gradient in closed form: with one weight for each pair, it is the advantage.
func (p *Point) tabularNatural(size int) []float64 {
	direction := make([]float64, size)
	p.eachPair(func(state, action, pair int) {
		if advantage := p.advantages[pair]; !math.IsInf(advantage, 0) {
			direction[action*p.model.NumStates()+state] = p.sign * advantage
		}
	})
	return direction
}

// Exact climbs the objective with gradients computed from the model. An actor with no
// features has one for each pair. A step is one update, and by default its size comes
// from a line search, so that the objective only rises. The curve holds exact values.
func Exact(ctx context.Context, objective Objective, actor approx.Function[int], method Method, options learn.Options) (*Result[int], error) {
	m := objective.Model
	task, err := learn.ModelTask(m)
	switch {
	case err != nil:
		return nil, err
	case method != Plain && method != Natural:
		return nil, fmt.Errorf("%q is not an exact method of policy gradient", method)
	case !(objective.KL >= 0) || math.IsInf(objective.KL, 0) || objective.KL > 0 && method == Natural:
		return nil, errors.New("the KL weight must be a number from 0 up, and 0 for the natural gradient")
	}
	closedForm := method == Natural && actor.Features == nil && actor.Hidden == 0
	if actor.Features == nil {
		actor.Features = mdp.PerAction[int](mdp.OneHot(m.NumStates()), m.Actions().Len())
	}
	options.Steps = cmp.Or(options.Steps, options.Episodes, DefaultIterations)
	run, preferences, err := approx.Begin(ctx, task, actor, options)
	if err != nil {
		return nil, err
	}
	c := &climber{objective: objective, softmax: &Softmax[int]{Estimator: preferences, Actions: task.Actions}, reach: 0.5, furthest: 1}
	if closedForm {
		c.furthest = 1000 // Long steps tend to policy iteration, which is safe.
	}
	if c.point, err = objective.At(ctx, c.softmax); err == nil && math.IsInf(c.point.Objective, 0) {
		err = solve.ErrUnbounded
	}
	for err == nil && run.Next() {
		var direction []float64
		if closedForm {
			direction = c.point.tabularNatural(len(preferences.Weights))
		} else if direction, err = c.point.Direction(ctx, c.softmax, method); err != nil {
			break
		}
		var moved bool
		if moved, err = c.step(ctx, direction, options); !moved {
			run.Stopped = "converged"
			for ctx.Err() == nil && len(run.Curve) < min(learn.CurvePoints, options.Steps) {
				run.Curve = append(run.Curve, c.point.StartValue)
			}
			break
		}
		run.End(1, c.point.StartValue, true)
	}
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	run.Stopped = cmp.Or(learn.StopReason(ctx), run.Stopped)
	return &Result[int]{run.Progress, c.softmax}, nil
}

type climber struct {
	objective       Objective
	softmax         *Softmax[int]
	point           *Point
	reach, furthest float64 // the largest change of a weight in the last step, and in any
}

// step moves along a direction, unless no step along it helps.
func (c *climber) step(ctx context.Context, direction []float64, options learn.Options) (moved bool, err error) {
	weights, longest := c.softmax.Weights, floats.Norm(direction, math.Inf(1))
	before := slices.Clone(weights)
	for c.reach = min(2*c.reach, c.furthest); c.reach > 1e-9 && longest > 1e-300 && ctx.Err() == nil; c.reach /= 2 {
		floats.AddScaledTo(weights, before, cmp.Or(options.StepSize, c.reach/longest), direction)
		point, err := c.objective.At(ctx, c.softmax)
		valid := err == nil && point.Objective*0 == 0
		if valid && (options.StepSize != 0 || point.Objective > c.point.Objective) {
			c.point = point
			return true, nil
		} else if options.StepSize != 0 && ctx.Err() == nil {
			return false, options.Diverged()
		}
	}
	copy(weights, before)
	return false, nil
}
