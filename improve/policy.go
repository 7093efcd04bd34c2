package improve

import (
	"errors"
	"math"

	"github.com/polycover/polycover/mdp"
)

// ErrPolicy marks a user's Policy that is not a distribution over the available actions.
var ErrPolicy = errors.New("a policy's probabilities of the available actions do not sum to 1")

// A Policy acts in the states of a simulator. It is never asked about a state with no action.
type Policy[S any] interface {
	// Act draws an action.
	Act(state S, random *mdp.Rand) int
	// AddProbabilities adds weight times each action's probability to dst, which is indexed by action.
	AddProbabilities(dst []float64, state S, weight float64)
}

// Deterministic is the Policy that a function gives.
type Deterministic[S any] func(state S) int

// Act returns the function's action.
func (d Deterministic[S]) Act(state S, _ *mdp.Rand) int { return d(state) }

// AddProbabilities adds the weight to the function's action.
func (d Deterministic[S]) AddProbabilities(dst []float64, state S, weight float64) {
	if action := d(state); action >= 0 && action < len(dst) {
		dst[action] += weight
	}
}

type uniform[S any] struct{ simulator mdp.Simulator[S] }

func (u uniform[S]) Act(state S, random *mdp.Rand) int {
	actions := u.simulator.Actions(state)
	return int(actions[random.IntN(len(actions))])
}

func (u uniform[S]) AddProbabilities(dst []float64, state S, weight float64) {
	actions := u.simulator.Actions(state)
	for _, action := range actions {
		dst[action] += weight / float64(len(actions))
	}
}

// Tabular returns a policy that fits a model as a Policy of that model's simulator.
func Tabular(m *mdp.Model, policy *mdp.Policy) Policy[int] {
	return &tabular{m, m.Rows().Action, policy.Probabilities(), policy.Sampler()}
}

func tabulars(m *mdp.Model, policies []*mdp.Policy) (all []Policy[int]) {
	for _, policy := range policies {
		all = append(all, Tabular(m, policy))
	}
	return all
}

type tabular struct {
	model   *mdp.Model
	actions []int32
	shares  []float64
	sampler *mdp.Sampler
}

func (t *tabular) Act(state int, random *mdp.Rand) int {
	return int(t.actions[t.sampler.Draw(state, random)])
}

func (t *tabular) AddProbabilities(dst []float64, state int, weight float64) {
	for pair, end := t.model.Pairs(state); pair < end; pair++ {
		dst[t.actions[pair]] += weight * t.shares[pair]
	}
}

// sharesOf stores a policy's probabilities of the given actions in dst, and
// reports whether they are a distribution. byAction is scratch.
func sharesOf[S any](dst, byAction []float64, policy Policy[S], state S, actions []int32) bool {
	clear(byAction)
	policy.AddProbabilities(byAction, state, 1)
	sum := 0.0
	for i, action := range actions {
		dst[i] = byAction[action]
		sum += math.Abs(dst[i])
	}
	return math.Abs(sum-1) < 1e-6
}

// A mixture draws one of its parts afresh at every step. A draw takes constant
// time on average, however many parts there are.
type mixture[S any] struct {
	parts []Policy[S]
	ends  []float64 // the running sum of the parts' weights
	guide []int     // guide[i] is the first part that ends above i/len(guide)
}

func newMixture[S any](only Policy[S]) *mixture[S] {
	return &mixture[S]{[]Policy[S]{only}, []float64{1}, []int{0}}
}

// with returns (1−α)·m + α·part. Old parts are dropped once no draw could pick them.
func (m *mixture[S]) with(part Policy[S], step float64) *mixture[S] {
	mixed := new(mixture[S])
	for i, end := range m.ends {
		if end *= 1 - step; end >= 0x1p-53 {
			mixed.parts, mixed.ends = append(mixed.parts, m.parts[i]), append(mixed.ends, end)
		}
	}
	mixed.parts, mixed.ends = append(mixed.parts, part), append(mixed.ends, 1)
	at := 0
	for i := range mixed.parts {
		for mixed.ends[at] <= float64(i)/float64(len(mixed.parts)) {
			at++
		}
		mixed.guide = append(mixed.guide, at)
	}
	return mixed
}

func (m *mixture[S]) Act(state S, random *mdp.Rand) int {
	u := random.Float64()
	at := m.guide[int(u*float64(len(m.guide)))]
	for m.ends[at] <= u {
		at++
	}
	return m.parts[at].Act(state, random)
}

func (m *mixture[S]) AddProbabilities(dst []float64, state S, weight float64) {
	begin := 0.0
	for i, part := range m.parts {
		part.AddProbabilities(dst, state, weight*(m.ends[i]-begin))
		begin = m.ends[i]
	}
}
