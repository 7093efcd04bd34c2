package bandit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

// Arms are the choices of a bandit. They are safe for concurrent use.
type Arms struct {
	// Means are the true means. Only the scoring sees them.
	Means []float64

	pull      func(arm int, random *source) float64
	spread    float64 // a reward's sub-Gaussian scale, or 0 if it is not known
	bernoulli bool
	minimize  bool
}

// A source offers one stream of random numbers in both forms.
type source struct {
	*rand.Rand
	stream *mdp.Rand
}

func newSource(seed, stream uint64) *source {
	random := mdp.NewRand(seed, stream)
	return &source{rand.New(random), random}
}

// Bernoulli returns arms that pay 1 with the given chances, and otherwise 0.
func Bernoulli(chances []float64) (*Arms, error) {
	for _, chance := range chances {
		if !(chance >= 0 && chance <= 1) {
			return nil, fmt.Errorf("a Bernoulli arm's mean must be from 0 to 1, not %v", chance)
		}
	}
	return &Arms{Means: chances, spread: 0.5, bernoulli: true, pull: func(arm int, random *source) float64 {
		if random.stream.Float64() < chances[arm] {
			return 1
		}
		return 0
	}}, nil
}

// Gaussian returns arms with normal rewards of one standard deviation.
func Gaussian(means []float64, deviation float64) (*Arms, error) {
	for _, mean := range means {
		if !(math.Abs(mean) <= 1e100 && deviation >= 0 && deviation <= 1e100) {
			return nil, errors.New("a Gaussian arm needs a mean within ±1e100 and a deviation from 0 to 1e100")
		}
	}
	return gaussian(means, deviation), nil
}

func gaussian(means []float64, deviation float64) *Arms {
	return &Arms{Means: means, spread: deviation, pull: func(arm int, random *source) float64 {
		return means[arm] + deviation*random.NormFloat64()
	}}
}

// Testbed draws one problem of Sutton and Barto's testbed: standard normal means, and deviation 1.
func Testbed(arms int, seed, run uint64) *Arms {
	means, random := make([]float64, arms), newSource(seed, ^run)
	for arm := range means {
		means[arm] = random.NormFloat64()
	}
	return gaussian(means, 1)
}

// Policies returns arms that play one episode of a policy and pay its discounted
// return. The episode is cut off where the discount leaves less than 1e-6, or after a million steps.
func Policies(ctx context.Context, m *mdp.Model, policies []*mdp.Policy) (*Arms, error) {
	task, err := learn.ModelTask(m)
	if err != nil {
		return nil, err
	}
	simulator, arms := task.Simulator.(*mdp.ModelSimulator), &Arms{minimize: m.Minimize()}
	var samplers []*mdp.Sampler
	for _, policy := range policies {
		exact, err := solve.Evaluate(ctx, m, policy, solve.Options{})
		if err == nil && math.IsInf(exact.StartValue, 0) {
			err = solve.ErrUnbounded
		}
		if err != nil {
			return nil, fmt.Errorf("policy %q: %w", policy.Name(), err)
		}
		arms.Means, samplers = append(arms.Means, exact.StartValue), append(samplers, policy.Sampler())
	}
	arms.pull = func(arm int, random *source) (total float64) {
		state, reward := simulator.Start(random.stream), 0.0
		for steps, weight := 0, 1.0; steps < 1e6 && weight >= 1e-6 && state != m.End() && !m.Terminal(state); steps++ {
			state, reward = simulator.StepPair(samplers[arm].Draw(state, random.stream), random.stream)
			total, weight = total+weight*reward, weight*task.Discount
		}
		return total
	}
	return arms, nil
}

// Best returns the arm with the best true mean.
func (a *Arms) Best() (best int) {
	for arm, mean := range a.Means {
		if a.gain(mean) > a.gain(a.Means[best]) {
			best = arm
		}
	}
	return best
}

func (a *Arms) gain(reward float64) float64 {
	if a.minimize {
		return -reward
	}
	return reward
}
