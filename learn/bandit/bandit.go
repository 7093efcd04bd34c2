// Package bandit plays multi-armed bandits, and scores the play by the arms' true
// means (Sutton and Barto, Reinforcement Learning, chapter 2).
package bandit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/polycover/polycover/learn"
)

// A Method is a way to choose an arm. Ties are broken at random.
type Method string

// The methods. Below, an arm has mean m after n of t pulls, and s is the scale of
// the rewards: ½ for Bernoulli arms, the deviation of Gaussian ones, and otherwise half the range seen.
const (
	// Greedy pulls the arm with the best m, which starts at 0.
	Greedy Method = "greedy"
	// EpsilonGreedy pulls a random arm with chance ε, and is otherwise Greedy.
	EpsilonGreedy Method = "epsilon-greedy"
	// UCB pulls each arm once, and then the one with the best m + c·s·√(ln t / n).
	UCB Method = "ucb"
	// Thompson pulls the arm with the best draw from its posterior: a Beta from a uniform
	// prior for Bernoulli arms, and otherwise, after one pull of each, N(m, s²/n).
	Thompson Method = "thompson"
)

// DefaultSteps is the number of pulls if Options names none.
const DefaultSteps = 1000

// Options are the settings of one run. The zero value is ready for use.
type Options struct {
	Steps int
	// Epsilon is 0.1 by default.
	Epsilon *float64
	// Bonus is UCB's c, by default 2.
	Bonus     float64
	Seed, Run uint64
}

// A Result describes one run. Its Curve is the mean reward.
type Result struct {
	learn.Progress
	// Pulls and Estimates are by arm.
	Pulls     []int
	Estimates []float64
	// Regret is the sum, over the pulls, of the gap between the best true mean and the pulled one.
	Regret float64
	// RegretCurve is the regret so far at each point of Curve, and BestCurve the share of its pulls that went to a best arm.
	RegretCurve, BestCurve []float64
}

type player struct {
	Result
	arms                       *Arms
	method                     Method
	random                     *source
	epsilon, bonus, least, top float64
	scores                     []float64
}

// Play makes one run. If the context ends, it returns the play so far.
func Play(ctx context.Context, arms *Arms, method Method, o Options) (*Result, error) {
	count := len(arms.Means)
	switch {
	case method != Greedy && method != EpsilonGreedy && method != UCB && method != Thompson:
		return nil, fmt.Errorf("%q is not a bandit method", method)
	case count == 0:
		return nil, errors.New("a bandit needs at least one arm")
	case !(o.Bonus >= 0) || math.IsInf(o.Bonus, 0):
		return nil, fmt.Errorf("the bonus must be a number above 0, not %v", o.Bonus)
	}
	run, err := learn.NewRun(ctx, 0, learn.Options{Steps: cmp.Or(o.Steps, DefaultSteps), Epsilon: o.Epsilon})
	if err != nil {
		return nil, err
	}
	p := &player{
		Result: Result{Pulls: make([]int, count), Estimates: make([]float64, count)},
		arms:   arms, method: method, random: newSource(o.Seed, o.Run), scores: make([]float64, count),
		epsilon: *cmp.Or(o.Epsilon, new(0.1)), bonus: cmp.Or(o.Bonus, 2), least: math.Inf(1), top: math.Inf(-1),
	}
	best := arms.Means[arms.Best()]
	for hits, pulls := 0.0, 0.0; run.Next(); {
		arm := p.choose(run.Steps)
		reward := arms.pull(arm, p.random)
		p.Pulls[arm]++
		p.Estimates[arm] += (reward - p.Estimates[arm]) / float64(p.Pulls[arm])
		p.least, p.top = min(p.least, reward), max(p.top, reward)
		p.Regret += math.Abs(best - arms.Means[arm])
		if pulls++; arms.Means[arm] == best {
			hits++
		}
		if run.End(1, reward, true); len(run.Curve) > len(p.BestCurve) {
			p.RegretCurve, p.BestCurve = append(p.RegretCurve, p.Regret), append(p.BestCurve, hits/pulls)
			hits, pulls = 0, 0
		}
	}
	p.Progress = run.Progress
	return &p.Result, nil
}

func (p *player) choose(step int) int {
	isBeta := p.method == Thompson && p.arms.bernoulli
	if step < len(p.scores) && (p.method == UCB || p.method == Thompson && !isBeta) {
		return step
	} else if p.method == EpsilonGreedy && p.random.Float64() < p.epsilon {
		return p.random.IntN(len(p.scores))
	}
	spread, logSteps := cmp.Or(p.arms.spread, (p.top-p.least)/2), math.Log(float64(step))
	for arm, estimate := range p.Estimates {
		score, pulls := p.arms.gain(estimate), float64(p.Pulls[arm])
		switch {
		case isBeta:
			wins := math.Round(score * pulls)
			score = distuv.Beta{Alpha: 1 + wins, Beta: 1 + pulls - wins, Src: p.random.stream}.Rand()
		case p.method == Thompson:
			score += spread * p.random.NormFloat64() / math.Sqrt(pulls)
		case p.method == UCB:
			score += p.bonus * spread * math.Sqrt(logSteps/pulls)
		}
		p.scores[arm] = score
	}
	return learn.Best(p.scores, p.random.IntN)
}
