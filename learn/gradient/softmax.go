// Package gradient improves a softmax policy, π(a|s) ∝ exp h(s,a), along the gradient
//
//	∇V = E Σₜ γᵗ A(sₜ,aₜ) ∇ln π(aₜ|sₜ)
//
// of its value from the start (Sutton and Barto, Reinforcement Learning, chapter 13).
// Without the factor γᵗ this is the gradient of nothing, and can point the wrong way.
package gradient

import (
	"math"
	"slices"

	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/learn/approx"
	"github.com/polycover/polycover/mdp"
)

// A Method is a way to find the direction of a step.
type Method string

// The methods of Sampled, and then of Exact.
const (
	Reinforce      Method = "reinforce"          // A is the return
	Baseline       Method = "reinforce-baseline" // A is the return less V(s)
	ActorCritic    Method = "actor-critic"       // A is r + γV(s′) − V(s)
	SampledNatural Method = "sampled-natural-gradient"

	Plain   Method = "policy-gradient"
	Natural Method = "natural-gradient"
)

// A Softmax is a policy whose preferences h are an estimator's values. It is not safe for concurrent use.
type Softmax[S any] struct {
	*approx.Estimator[S]
	Actions func(state S) []int32

	chances []float64
	score   []mdp.Feature
}

// A Result holds the policy learned.
type Result[S any] struct {
	learn.Progress
	*Softmax[S]
}

// Chances returns the probabilities of a state's actions, which last until the next call.
func (p *Softmax[S]) Chances(state S) []float64 {
	p.chances = p.Values(p.chances[:0], state, p.Actions(state))
	top, sum := slices.Max(p.chances), 0.0
	for i, preference := range p.chances {
		p.chances[i] = math.Exp(max(preference-top, -200)) // No action becomes impossible.
		sum += p.chances[i]
	}
	for i := range p.chances {
		p.chances[i] /= sum
	}
	return p.chances
}

// Draw draws an action.
func (p *Softmax[S]) Draw(state S, random *mdp.Rand) int {
	chances, at := p.Chances(state), 0
	for left := random.Float64() - chances[0]; left >= 0 && at < len(chances)-1; left -= chances[at] {
		at++
	}
	return int(p.Actions(state)[at])
}

// Score returns ∇ln π(a|s) = Σ_b (1[b=a] − π(b|s)) ∇h(s,b), which lasts until
// the next call. Entries with the same index add up.
func (p *Softmax[S]) Score(state S, action int) []mdp.Feature {
	chances := p.Chances(state)
	p.score = p.score[:0]
	for i, other := range p.Actions(state) {
		share := -chances[i]
		if int(other) == action {
			share++
		}
		_, gradient := p.Gradient(state, int(other))
		for _, x := range gradient {
			p.score = append(p.score, mdp.Feature{Index: x.Index, Value: share * x.Value})
		}
	}
	return p.score
}

// ModelPolicy lists a softmax's probabilities in every state of a model.
func ModelPolicy(m *mdp.Model, p *Softmax[int]) (*mdp.Policy, error) {
	weights := make([]float64, m.NumPairs())
	for state := range m.NumStates() {
		if first, end := m.Pairs(state); first < end {
			copy(weights[first:end], p.Chances(state))
		}
	}
	return mdp.NewPolicy(m, "learned", weights)
}
