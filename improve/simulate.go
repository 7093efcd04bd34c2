package improve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/mdp"
)

// A Problem is a policy to improve on a simulator. Simulator and Discount are required.
type Problem[S comparable] struct {
	Simulator mdp.Simulator[S]
	Discount  float64
	// Minimize makes the rewards costs.
	Minimize bool
	// RewardRange is the largest reward less the least, counting 0 if episodes end.
	// Without it no step can be shown to be safe.
	RewardRange float64
	// From is the policy to improve; uniform by default.
	From Policy[S]
	// Features are those in which advantages are fitted. With none, each pair has its
	// own, which suits only simulators whose states recur.
	Features mdp.PairFeatures[S]
	// Oracle selects the policy to move towards. By default it is greedy in the fit.
	Oracle Oracle[S]
	// Restart is as in Options.
	Restart []Policy[S]
}

const (
	defaultRounds = 50
	// safeRounds is fewer, because a confidence bound needs many samples.
	safeRounds = 10
	// autoSearch is the longest step that Auto takes on a table of counts. Other fits
	// are too biased or too noisy to compare steps, so there it takes autoStep.
	autoSearch = 0.5
	autoStep   = 0.2
)

// Simulate improves a policy with at most settings.Samples steps of a simulator. An action
// of the result takes constant time, however many updates there were. If the context
// ends, it returns the result so far, with no error.
func Simulate[S comparable](ctx context.Context, problem Problem[S], settings Settings) (Policy[S], Trace, error) {
	return simulate(ctx, problem, settings, func(Iteration, Policy[S]) error { return nil })
}

// A learner is one call of Simulate.
type learner[S comparable] struct {
	walker[S]
	Settings
	mixed *mixture[S] // the current policy, unless it is a table
}

func (p *Problem[S]) check(s Settings) error {
	switch {
	case p.Simulator == nil || s.Samples == 0:
		return errors.New("a simulation needs a simulator and a number of samples")
	case !(p.Discount >= 0 && p.Discount < 1):
		return fmt.Errorf("the discount must be at least 0 and below 1, not %v", p.Discount)
	case !(p.RewardRange >= 0):
		return fmt.Errorf("the range of the rewards cannot be %v", p.RewardRange)
	}
	return checkFeatures(p.Features)
}

// simulate shows observe each iteration, with the policy that its step moves towards.
func simulate[S comparable](ctx context.Context, problem Problem[S], settings Settings, observe func(Iteration, Policy[S]) error) (Policy[S], Trace, error) {
	var trace Trace
	if err := cmp.Or(settings.settle(), problem.check(settings)); err != nil {
		return nil, trace, err
	}
	if problem.From == nil {
		problem.From = uniform[S]{problem.Simulator}
	}
	l := &learner[S]{Settings: settings, mixed: newMixture(problem.From), walker: walker[S]{
		Problem: problem, ctx: ctx, random: mdp.NewRand(settings.Seed, 0), current: problem.From,
		experience: experience[S]{index: map[S]int32{}, first: []int32{0}, slots: map[[2]int32]int32{}},
		byAction:   make([]float64, problem.Simulator.NumActions()),
	}}
	cycle := cycleWatch{visits: newVisits()}
	for left := l.rounds(); left > 0 && trace.Stopped == ""; left-- {
		iteration, selected, err := l.round((l.Samples - l.used) / left)
		if trace.Stopped = stopOf(ctx); err != nil && trace.Stopped != "" {
			break
		} else if err == nil {
			err = observe(iteration, selected)
		}
		if err != nil {
			return nil, trace, err
		}
		trace.History = append(trace.History, iteration)
		if l.converged(iteration) {
			trace.Stopped = Converged
			return l.current, trace, nil
		} else if l.Method == API && cycle.closes(l.shares) {
			trace.Stopped, trace.Period = Cycle, cycle.period
		}
	}
	last := Iteration{Advantage: math.NaN(), Samples: l.used}
	trace.History, trace.Stopped = append(trace.History, last), cmp.Or(trace.Stopped, Samples)
	return l.current, trace, observe(last, nil)
}

// A cycleWatch allows for noise: a cycle counts once it has been run through twice.
type cycleWatch struct {
	*visits
	period, streak int
}

func (c *cycleWatch) closes(shares []float64) bool {
	if period := c.add(shares); period != c.period {
		c.period, c.streak = period, 0
	}
	c.streak++
	return c.period > 1 && c.streak > c.period
}

// rounds leaves each round about ten episodes or more.
func (l *learner[S]) rounds() int {
	most := defaultRounds
	if l.Step.isSafe() {
		most = safeRounds
	}
	return min(l.Samples, cmp.Or(l.MaxUpdates, min(most, 1+int(float64(l.Samples)*(1-l.Discount)/30))))
}

func (l *learner[S]) converged(iteration Iteration) bool {
	return l.Epsilon > 0 && iteration.Advantage <= l.Epsilon
}

// round spends steps on one update: most on selecting a policy, and the rest on testing the step.
func (l *learner[S]) round(steps int) (iteration Iteration, selected Policy[S], err error) {
	testing := steps / 4
	if l.Step.isSafe() {
		testing = steps / 2
	}
	if l.collect(steps-testing, l.Estimator); l.err != nil {
		return iteration, nil, l.err
	}
	estimate, err := l.fit(l.shares)
	if err != nil {
		return iteration, nil, err
	}
	selected, shares, err := l.choose(estimate)
	if err != nil {
		return iteration, nil, err
	}
	iteration.Advantage = l.mean(shares, estimate.q) - l.mean(l.shares, estimate.q)
	if !l.converged(iteration) {
		err = l.decide(&iteration, selected, shares, estimate, testing)
	}
	if err = cmp.Or(err, l.err); err != nil {
		return Iteration{}, nil, err
	}
	if iteration.Samples = l.used; iteration.Step > 0 {
		l.move(selected, shares, iteration.Step)
	}
	return iteration, selected, nil
}

func (l *learner[S]) fit(shares []float64) (fit, error) {
	switch {
	case l.Features != nil:
		return l.fitFeatures(l.Features, shares, l.Discount)
	case l.Estimator == Rollouts:
		return l.fitMeans(), nil
	}
	return l.fitCounts(l.ctx, shares, l.Discount)
}

// choose returns the selected policy, and its shares in the states met.
func (l *learner[S]) choose(estimate fit) (selected Policy[S], shares []float64, err error) {
	shares = make([]float64, len(l.shares))
	switch {
	case l.Oracle != nil:
		if selected, err = l.Oracle(l.cases(estimate.q)); err != nil {
			return nil, nil, err
		}
	case l.Features != nil:
		selected = greedyIn(l.Simulator, l.Features, estimate.weights)
	default:
		tolerance := 1e-10 * floats.Norm(estimate.q, math.Inf(1))
		for s := range l.states {
			first, end := l.pairs(s)
			greedyShares(shares[first:end], l.shares[first:end], estimate.q[first:end], tolerance)
		}
		return table[S]{&l.experience, shares, l.From}, shares, nil
	}
	for s, state := range l.states {
		if first, end := l.pairs(s); !sharesOf(shares[first:end], l.byAction, selected, state, l.actions[first:end]) {
			return nil, nil, ErrPolicy
		}
	}
	return selected, shares, nil
}

func (l *learner[S]) cases(q []float64) (cases []Case[S]) {
	for s, weight := range l.visits {
		if first, end := l.pairs(s); weight > 0 {
			advantages := slices.Clone(q[first:end])
			floats.AddConst(-floats.Dot(l.shares[first:end], advantages), advantages)
			cases = append(cases, Case[S]{l.states[s], weight, l.actions[first:end:end], advantages})
		}
	}
	return cases
}

// decide sets an iteration's step, and tests it on fresh samples.
func (l *learner[S]) decide(iteration *Iteration, selected Policy[S], shares []float64, estimate fit, steps int) (err error) {
	restarts, vetoes := len(l.Restart) > 0, l.Method == CPI && l.Step == Auto
	if restarts && (vetoes || l.Step.isSafe()) {
		steps /= 2 // The restart and the start need a test each.
	}
	switch {
	case l.Method == API:
		iteration.Step = 1
	case l.Step == Fixed:
		iteration.Step = l.Alpha
	case l.Step == LineSearch:
		iteration.Step, err = l.searchFit(shares, 1)
	case l.Step == Auto && l.Features == nil && l.Estimator == LSTD:
		iteration.Step, err = l.searchFit(shares, autoSearch)
	case l.Step == Auto:
		iteration.Step = autoStep
	default:
		if advantage := l.weigh(steps, selected, l.current, l.Restart).lower(l.Confidence); advantage > 0 {
			bound := lecturePromise(advantage, l.Discount, l.RewardRange)
			iteration.Step, iteration.Gain = bound.best(), bound.gain(bound.best())
		}
		if iteration.Step > 0 && !restarts {
			iteration.Confidence = l.Confidence
			return nil
		}
	}
	if iteration.Step == 0 {
		return err
	}
	// By the performance difference lemma, the step gains α/(1−γ) times the mean
	// contrast over the occupancy of the policy that it leads to.
	next := newMixture(l.current).with(selected, iteration.Step)
	fromStart := l.weigh(steps, selected, next, nil)
	if fromStart.shows(0, l.Confidence) {
		iteration.Confidence = l.Confidence
	} else if vetoes {
		judge := fromStart
		if restarts {
			judge = l.weigh(steps, selected, next, l.Restart)
		}
		if judge.doubtful(l.hope(shares, estimate.q)) {
			iteration.Step = 0
		}
	}
	return nil
}

// hope is the most that the fit expects the selected policy to gain in any state.
func (l *learner[S]) hope(shares, q []float64) (most float64) {
	for s := range l.states {
		first, end := l.pairs(s)
		most = max(most, floats.Dot(shares[first:end], q[first:end])-floats.Dot(l.shares[first:end], q[first:end]))
	}
	return most
}

// searchFit halves the step for as long as LSTD-Q values the result higher, over the states visited.
func (l *learner[S]) searchFit(to []float64, longest float64) (best float64, err error) {
	var top float64
	for _, share := range [...]float64{0, 1, 0.5, 0.25, 0.125, 0.0625, 0.03125} {
		step, shares := share*longest, slices.Clone(l.shares)
		blend(shares, to, step)
		estimate, err := l.fit(shares)
		if err != nil {
			return 0, err
		}
		if value := l.mean(shares, estimate.q); step == 0 || value > top {
			best, top = step, value
		} else if best > 0 {
			break
		}
	}
	return best, nil
}

func (l *learner[S]) move(selected Policy[S], shares []float64, step float64) {
	blend(l.shares, shares, step)
	if l.Oracle == nil && l.Features == nil {
		l.current = table[S]{&l.experience, slices.Clone(l.shares), l.From}
		return
	}
	l.mixed = l.mixed.with(selected, step)
	l.current = l.mixed
}
