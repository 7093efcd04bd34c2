package solve

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/sparse"
	"github.com/polycover/polycover/mdp"
)

// Auto leaves sweeps for a band solve, for Gauss–Seidel, or for any linear solve,
// once it forecasts that this many more would be needed.
const bandSweeps, focusSweeps, solveSweeps = 40, 120, 3000

// At a forecast of trialSweeps, Auto finds out whether trialSteps are enough for a linear solve.
const trialSweeps, trialSteps = 1000, 8

// Gauss–Seidel sweeps before a linear solve pay only if they read at most this many times its entries.
const improveRatio = 12

// discounted solves a problem with a discount below 1. If rounding stands in the
// way, it solves once more for the error of the first answer.
func (p *problem) discounted(ctx context.Context, m *mdp.Model, options Options) (*Result, error) {
	if options.Initial != nil {
		if m.Minimize() {
			options.Initial = negated(options.Initial)
		}
		if !(floats.Norm(options.Initial, 1) < maxValue) {
			options.Initial = nil
		}
	}
	r, err := p.iterate(ctx, options)
	if err != nil || r.Stopped != Precision {
		return r, err
	}
	for s := range p.states {
		if p.firstPair[s] == p.firstPair[s+1] {
			r.Values[s] = 0
		}
	}
	size := floats.Norm(r.Values, math.Inf(1))
	options.Initial, options.Tolerance = nil, max(options.Tolerance-2*meanRounding*size, unit*size)
	if options.MaxIterations > 0 {
		options.MaxIterations = max(1, options.MaxIterations-r.Iterations)
	}
	correction, err := p.shaped(r.Values).iterate(ctx, options)
	if err != nil {
		return nil, err
	}
	floats.Add(correction.Values, r.Values)
	correction.ErrorBound += unit * floats.Norm(correction.Values, math.Inf(1))
	r.Iterations, r.Stopped = r.Iterations+correction.Iterations, correction.Stopped
	if correction.ErrorBound < r.ErrorBound {
		r.Values, r.Pairs, r.ErrorBound = correction.Values, correction.Pairs, correction.ErrorBound
	}
	return r, nil
}

// A search proposes the values for the next backup.
type search struct {
	*problem
	method                  Method
	v, spare                []float64
	pairs                   []int32
	chain                   *chain
	goal                    float64 // the span that would meet the tolerance
	solving                 bool    // Auto has left sweeps for linear solves
	focused, probed, isDeep bool
	tried                   bool
	swept                   int // in all
	slowChain               int // how many evaluations in a row were forecast to be slow
}

// iterate alternates backups, which give the bound, with a method's own step.
func (p *problem) iterate(ctx context.Context, options Options) (*Result, error) {
	n, reach := p.states, p.discount/(1-p.discount)
	s := &search{problem: p, method: options.Method, v: make([]float64, n+1), spare: make([]float64, n+1), pairs: make([]int32, n)}
	s.solving = n <= sparse.Small
	copy(s.v, options.Initial)
	b, r := bellman{problem: p}, &Result{ErrorBound: math.Inf(1), Values: make([]float64, n+1), Pairs: make([]int32, n)}
	narrowest, idle, shift := math.Inf(1), 0, 0.0
	for {
		var changes span
		cold := r.Iterations == 0 && options.Initial == nil
		if cold {
			changes = p.backupZero(s.spare, s.v, s.pairs)
		} else {
			changes = b.backup(s.spare, s.v, s.pairs)
		}
		s.v, s.spare = s.spare, s.v
		r.Iterations++
		middle := reach * (changes.low + changes.high) / 2
		size := changes.size + reach*max(-changes.low, changes.high)
		if !(size < maxValue) {
			return nil, ErrOverflow
		}
		noise := p.rounding(changes.size)
		floor := noise/(1-p.discount) + 8*unit*size
		bound := (reach*changes.width()/2 + floor) * roundUp
		if idle++; bound < r.ErrorBound {
			r.ErrorBound, shift, idle = bound, middle, 0
			copy(r.Values, s.v)
			copy(r.Pairs, s.pairs)
		}
		room := options.Tolerance*(1-0x1p-20) - meanRounding*size
		switch {
		case bound <= room:
		case ctx.Err() != nil:
			r.Stopped = stopOf(ctx)
		case changes.width() <= 2*noise && (floor > room/2 || idle > 0), idle >= 16 && changes.width() <= 4*floor, idle >= 1000+n:
			r.Stopped = Precision
		case r.Iterations == options.MaxIterations:
			r.Stopped = Iterations
		default:
			s.goal = max(1.8*(room-floor)/reach, noise)
			narrowest = min(narrowest*0.95, changes.width())
			s.step(ctx, changes, narrowest, cold)
			continue
		}
		floats.AddConst(shift, r.Values[:n])
		return r, nil
	}
}

// step improves on the values of a backup whose changes are given.
func (s *search) step(ctx context.Context, changes span, narrowest float64, cold bool) {
	if s.method == ValueIteration {
		return
	}
	if s.method == Auto && cold && s.focusOnRewards(ctx, s.v, s.goal/2) {
		s.focused = true
		return
	}
	if s.chain == nil {
		s.chain = newChain(s.problem)
	}
	c := s.chain
	switch {
	case s.method == PolicyIteration:
		c.follow(s.pairs)
		c.system.Solve(ctx, &c.Chain, s.v, c.reward, s.goal/4, false)
	case s.method == Auto && s.solving:
		target := s.goal / 4
		if c.held != nil && len(s.next) <= improveRatio*len(c.Next) {
			s.improve(s.v, s.pairs, 0)
		}
		if c.follow(s.pairs) > 0 {
			target = max(target, narrowest/20)
		}
		c.system.Solve(ctx, &c.Chain, s.v, c.reward, target, false)
	default:
		s.sweep(ctx, changes.width(), cold)
	}
}

// sweep evaluates the greedy policy in part: far enough to narrow the span by a
// good factor while the policy still changes, and to the goal once it does not.
func (s *search) sweep(ctx context.Context, width float64, cold bool) {
	const stride = 3
	c, target, limit := s.chain, s.goal/2, math.MaxInt
	if changed := c.follow(s.pairs); changed > 0 {
		// The dearer a backup is beside a sweep, the further the sweeps should go.
		// So too the fewer states have changed their minds.
		factor := min(float64(len(c.Next))/float64(len(s.next)+len(c.Next))/1.5, math.Sqrt(float64(changed)/float64(s.states)))
		target, limit = max(target, width*factor), 8*stride
		if cold {
			target, limit = max(target, width/8), 2*stride
		}
	}
	for done := stride; ctx.Err() == nil; done += stride {
		var changes span
		for i := range stride {
			changes = c.sweep(s.spare, s.v, i == stride-1)
			s.v, s.spare = s.spare, s.v
		}
		s.swept += stride
		before := width
		if width = changes.width(); width <= target || !(width < before) {
			return
		}
		forecast := stride * math.Log(s.goal/width) / math.Log(width/before)
		if s.slowChain++; forecast < bandSweeps {
			s.slowChain = 0
		}
		if s.method == Auto && s.slowChain >= 2 && s.hurry(ctx, forecast, width, done) || done >= limit {
			return
		}
	}
}

// hurry tries the methods that beat slow sweeps, and reports whether it used one.
func (s *search) hurry(ctx context.Context, forecast, width float64, done int) bool {
	c := s.chain
	if !s.probed {
		s.probed, s.isDeep = true, s.deep()
	}
	if s.isDeep && c.system.Band(&c.Chain, s.v, c.reward, false) {
		s.solving = true
		return true
	}
	if forecast > focusSweeps && s.ends && !s.focused && c.held != nil {
		if s.focused = true; s.focusOnEnds(ctx, s.v, s.goal/2) {
			return true
		}
	}
	if done < 12 {
		return false
	}
	if forecast > trialSweeps && !s.tried && c.held != nil {
		s.tried = true
		copy(s.spare, s.v)
		if s.solving = c.system.Try(ctx, &c.Chain, s.spare, c.reward, width/20, trialSteps); s.solving {
			s.v, s.spare = s.spare, s.v
			return true
		}
	}
	// Sweeps often speed up once value has crossed the model. So a series of dear
	// solves, one for each policy, waits until the sweeps have cost as much as a few.
	s.solving = forecast > solveSweeps && (c.held == nil || s.swept > solveSweeps)
	return s.solving
}
