// Package solve finds optimal policies and the values of given ones, by dynamic
// programming, with an error bound that holds under rounding.
//
// The Bellman backup is (Tv)(s) = maxₐ r(s,a) + γ Σ P(s′|s,a) v(s′). For any v,
// the optimal values and those of the policy that is greedy for v both lie in
//
//	Tv + γ/(1−γ)·[min(Tv − v), max(Tv − v)]
//
// (Puterman, Markov Decision Processes, section 6.6). Every method only proposes
// a v. One last backup, with its rounding counted, turns that into the answer.
// At discount 1 a checked solution of v > Tv, and one of v < Tv, take its place.
package solve

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/polycover/polycover/mdp"
)

// A Method is a way to find values. A horizon always uses backward induction.
type Method string

// The methods. The zero Method is Auto.
const (
	// Auto chooses, and switches, by the progress that it measures.
	Auto Method = "auto"
	// ValueIteration repeats the backup. For a given policy it is iterative policy evaluation.
	ValueIteration Method = "vi"
	// PolicyIteration solves for each greedy policy's values.
	PolicyIteration Method = "pi"
	// ModifiedPolicyIteration evaluates each greedy policy in part, by sweeps.
	ModifiedPolicyIteration Method = "mpi"
)

// A Stop says why the work ended.
type Stop string

// The reasons to stop. The error bound is valid after each, but may be infinite.
const (
	Converged   Stop = "tolerance"
	Precision   Stop = "precision" // float64 cannot prove the tolerance
	OutOfTime   Stop = "time"
	Interrupted Stop = "interrupted"
	Iterations  Stop = "iterations"
)

// DefaultTolerance is the error bound sought if Options names none.
const DefaultTolerance = 1e-6

// Errors for a model whose values cannot be given.
var (
	ErrUnbounded = errors.New("the total is unbounded")
	ErrOverflow  = errors.New("the values are too large for float64; scale the rewards down")
)

// Options say how to solve. The zero value is ready for use.
type Options struct {
	Method Method
	// Tolerance is the error bound to reach.
	Tolerance float64
	// Horizon, if not 0, ends every episode after that many steps. The discount is then 1 by default.
	Horizon int
	// EveryStep keeps the values at every step of a horizon.
	EveryStep bool
	// Initial is a guess with one number for each state, such as the Values of a
	// similar policy or, for Occupancy, its States. A horizon or discount 1 ignores it.
	Initial []float64
	// MaxIterations, if not 0, limits the backups of a discounted problem.
	MaxIterations int
	// Threads limits the threads used; 0 means all. The result does not depend on it.
	Threads int
}

// A Result holds values, in the model's own sense of rewards or costs.
type Result struct {
	// Values holds each state's value. At discount 1 it is infinite where losses never end.
	Values []float64
	// StartValue is the mean of Values over the start, or over all states if the model has none.
	StartValue float64
	// ErrorBound bounds the error of StartValue and of every finite value. After Solve
	// it holds both for the optimal values and for those of the policy returned.
	ErrorBound float64
	// Pairs, after Solve, holds the pair chosen in each state, or -1 if it has none.
	// With a horizon these are the first step's, and StepPairs holds every step's.
	Pairs     []int32
	StepPairs [][]int32
	// StepValues holds, with EveryStep, the values before each step and after the last.
	StepValues [][]float64
	Stopped    Stop
	// Iterations counts the backups, or at discount 1 the policies evaluated.
	Iterations int

	model     *mdp.Model
	discount  float64
	following []float64 // the values one step later
}

// Solve finds an optimal policy and its values. If the context ends first, it
// returns the best result so far, with no error; a horizon has none to return.
func Solve(ctx context.Context, m *mdp.Model, options Options) (*Result, error) {
	p, err := newProblem(m, &options)
	if err != nil {
		return nil, err
	}
	if options.Horizon > 0 {
		return induct(ctx, m, options, true, func(int) *problem { return p })
	}
	return p.solve(ctx, m, options)
}

// Evaluate finds a policy's values, with the same guarantee as Solve.
func Evaluate(ctx context.Context, m *mdp.Model, policy *mdp.Policy, options Options) (*Result, error) {
	return EvaluateSchedule(ctx, m, mdp.Stationary(policy), options)
}

// EvaluateSchedule is Evaluate for a policy that may change with the step.
func EvaluateSchedule(ctx context.Context, m *mdp.Model, schedule *mdp.Schedule, options Options) (*Result, error) {
	p, err := newProblem(m, &options)
	if err = errors.Join(err, schedule.Fits(m, options.Horizon)); err != nil {
		return nil, err
	}
	at := p.following(schedule)
	if options.Horizon > 0 {
		return induct(ctx, m, options, false, at)
	}
	r, err := at(0).solve(ctx, m, options)
	if err == nil {
		r.Pairs = nil
	}
	return r, err
}

func (o *Options) settle(m *mdp.Model) error {
	if o.Tolerance == 0 {
		o.Tolerance = DefaultTolerance
	}
	switch o.Method {
	case "":
		o.Method = Auto
	case Auto, ValueIteration, PolicyIteration, ModifiedPolicyIteration:
	default:
		return fmt.Errorf("unknown method %q", o.Method)
	}
	switch {
	case !(o.Tolerance > 0):
		return fmt.Errorf("the tolerance must be above 0, not %v", o.Tolerance)
	case o.Horizon < 0:
		return fmt.Errorf("the horizon must be at least 1, not %d", o.Horizon)
	case o.Horizon > MaxHorizon:
		return fmt.Errorf("%w: a horizon may be at most %d", mdp.ErrTooLarge, MaxHorizon)
	case o.Initial != nil && len(o.Initial) != m.NumStates():
		return fmt.Errorf("the initial guess has %d numbers for %d states", len(o.Initial), m.NumStates())
	}
	return nil
}

func (p *problem) solve(ctx context.Context, m *mdp.Model, options Options) (*Result, error) {
	run := p.discounted
	if p.discount == 1 {
		run = p.undiscounted
	}
	r, err := run(ctx, m, options)
	if err != nil {
		return nil, err
	}
	r.finish(m, p.discount, options.Tolerance)
	return r, nil
}

// finish turns maximised values, which end with End's 0, into the model's own.
func (r *Result) finish(m *mdp.Model, discount, tolerance float64) {
	r.model, r.discount, r.following = m, discount, r.Values
	r.Values = r.Values[:m.NumStates()]
	size := 0.0
	for s, value := range r.Values {
		if m.Terminal(s) {
			r.Values[s] = 0
		} else if m.Minimize() {
			r.Values[s] = 0 - value
		}
		if value = math.Abs(value); value > size && value <= math.MaxFloat64 {
			size = value
		}
	}
	r.StartValue = mean(r.Values, m.StartWeights())
	r.ErrorBound = (r.ErrorBound + meanRounding*size) * roundUp
	if r.ErrorBound <= tolerance {
		r.Stopped = Converged
	} else if r.Stopped == "" {
		r.Stopped = Precision
	}
}

// meanRounding bounds the error of mean, relative to the largest value.
const meanRounding = 12 * unit

// mean returns Σwv/Σw by compensated sums. With no weights it is the plain mean.
func mean(values, weights []float64) float64 {
	var sum, sumLost, total, totalLost float64
	scale := 1.0
	if len(weights) > 0 { // A power of two keeps the ratios exact, and the products in range.
		largest := 0.0
		for _, weight := range weights {
			if weight > largest {
				largest = weight
			}
		}
		scale = math.Ldexp(1, min(-math.Ilogb(largest), 1000))
	}
	for s, value := range values {
		weight := 1.0
		if weights != nil {
			if weights[s] == 0 {
				continue
			}
			weight = weights[s] * scale
		}
		if math.IsInf(value, 0) {
			return value
		}
		sum, sumLost = addExactly(sum, sumLost, float64(weight*value))
		total, totalLost = addExactly(total, totalLost, weight)
	}
	return (sum + sumLost) / (total + totalLost)
}

// addExactly adds x to sum, and what rounding drops to lost (Knuth's two-sum).
func addExactly(sum, lost, x float64) (float64, float64) {
	next := sum + x
	taken := next - sum
	return next, lost + ((sum - (next - taken)) + (x - taken))
}

// Policy returns the policy that Solve found; with a horizon, its first step.
func (r *Result) Policy() *mdp.Policy { return mdp.DeterministicPolicy(r.model, "optimal", r.Pairs) }

// Schedule returns the policy that Solve found, for every step.
func (r *Result) Schedule() (*mdp.Schedule, error) {
	if r.StepPairs == nil {
		return mdp.Stationary(r.Policy()), nil
	}
	return mdp.DeterministicSchedule(r.model, "optimal", r.StepPairs)
}

// Q returns each pair's value: its reward, and then the discounted value of where it
// leads. With a horizon it is for the first step. Its error is at most ErrorBound,
// apart from the rounding of that one sum.
func (r *Result) Q() []float64 {
	rows, q := r.model.Rows(), make([]float64, r.model.NumPairs())
	for pair := range q {
		q[pair] = rows.Reward[pair]
		for e, end := r.model.Entries(pair); e < end; e++ {
			q[pair] += r.discount * rows.Probability[e] * r.following[rows.Next[e]]
		}
	}
	return q
}

// Advantages returns Q less the value of each pair's state, or 0 where both are infinite.
func (r *Result) Advantages() []float64 {
	advantages := r.Q()
	for s, value := range r.Values {
		for pair, end := r.model.Pairs(s); pair < end; pair++ {
			if advantages[pair] == value {
				advantages[pair] = 0
			} else {
				advantages[pair] -= value
			}
		}
	}
	return advantages
}

// stopOf returns why a context has ended, or "" if it has not.
func stopOf(ctx context.Context) Stop {
	switch err := ctx.Err(); {
	case err == nil:
		return ""
	case errors.Is(err, context.DeadlineExceeded):
		return OutOfTime
	}
	return Interrupted
}
