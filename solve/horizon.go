package solve

import (
	"context"
	"fmt"
	"slices"

	"github.com/polycover/polycover/mdp"
)

// MaxHorizon is the longest horizon.
const MaxHorizon = mdp.MaxSteps

// maxKept bounds the choices and values that are kept for the steps of a horizon.
const maxKept = 500_000_000

// induct works back from the horizon. Each backup adds its rounding to the bound.
func induct(ctx context.Context, m *mdp.Model, options Options, choose bool, at func(step int) *problem) (*Result, error) {
	n, steps := m.NumStates(), options.Horizon
	tooLarge := fmt.Errorf("%w: at most %d choices or values can be kept for the steps of a horizon", mdp.ErrTooLarge, maxKept)
	r := &Result{Iterations: steps}
	if choose {
		r.StepPairs = make([][]int32, steps)
	}
	if options.EveryStep {
		if steps*n > maxKept {
			return nil, tooLarge
		}
		r.StepValues = make([][]float64, steps+1)
		r.StepValues[steps] = make([]float64, n)
	}
	own := slices.Clone[[]float64]
	if m.Minimize() {
		own = negated
	}
	v, later, pairs := make([]float64, n+1), make([]float64, n+1), make([]int32, n)
	var b bellman
	var bound float64
	for step, kept := steps-1, 0; step >= 0; step-- {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if p := at(step); p != b.problem {
			b = bellman{problem: p}
		}
		v, later = later, v
		size := b.backup(v, later, pairs).size
		if !(size < maxValue) {
			return nil, ErrOverflow
		}
		bound = (b.discount*bound + b.rounding(size)) * roundUp
		r.ErrorBound = max(r.ErrorBound, bound)
		if choose {
			if !slices.Equal(pairs, r.Pairs) {
				if r.Pairs, kept = slices.Clone(pairs), kept+n; kept > maxKept {
					return nil, tooLarge
				}
			}
			r.StepPairs[step] = r.Pairs
		}
		if options.EveryStep {
			r.StepValues[step] = own(v[:n])
		}
	}
	r.Values = v
	r.finish(m, b.discount, options.Tolerance)
	r.following = own(later)
	return r, nil
}
