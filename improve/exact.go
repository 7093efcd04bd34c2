package improve

import (
	"cmp"
	"context"
	"hash/maphash"
	"math"

	"gonum.org/v1/gonum/floats"
)

const defaultUpdates = 100_000

// A direction is a selected policy π′, measured against the current one.
type direction struct {
	shares    []float64 // by pair
	advantage float64   // 𝔸
	ceiling   float64   // 𝔸 of the best of all policies
	low, high float64   // the range of π′'s advantages over the states
	distance  float64   // the largest ‖π′ − π‖₁ of any state
}

// exact runs API or CPI with the model's own advantages.
func (t *task) exact(ctx context.Context) (*point, Trace, error) {
	var trace Trace
	current, err := t.evaluate(ctx, t.From, nil)
	if err != nil {
		return nil, trace, err
	}
	t.chooseEpsilon(current)
	best, seen, previous := current, newVisits(), 1.0
	for {
		if t.Method == API {
			trace.Period = seen.add(current.policy.Probabilities())
		}
		d, err := t.selectAt(context.WithoutCancel(ctx), current)
		if err != nil {
			return nil, trace, err
		}
		var next move
		switch {
		case t.settled(current, d):
			trace.Stopped, trace.Period = Converged, 0
		case trace.Period > 0:
			trace.Stopped = Cycle
		case len(trace.History) == cmp.Or(t.MaxUpdates, defaultUpdates):
			trace.Stopped = Updates
		default:
			if next, trace.Stopped, err = t.step(ctx, current, d, previous); err != nil {
				if trace.Stopped, next = stopOf(ctx), (move{}); trace.Stopped == "" {
					return nil, trace, err
				}
			}
		}
		t.record(&trace, current, Iteration{Advantage: d.advantage, Step: next.step, Gain: next.gain})
		if trace.Stopped != "" {
			return best, trace, nil
		}
		if current, previous = next.point, next.step; t.sign*(current.startValue-best.startValue) >= 0 {
			best = current
		}
	}
}

// fullSteps reports whether the method comes down to policy iteration.
func (t *task) fullSteps() bool {
	return t.Oracle == nil && t.Features == nil && (t.Step == Auto || t.Step == LineSearch)
}

// chooseEpsilon sets a default that scales with the rewards. Mixtures converge
// too slowly to be asked for the accuracy of policy iteration.
func (t *task) chooseEpsilon(first *point) {
	if t.Epsilon > 0 {
		return
	}
	t.epsilon = max(1e-7*(1-t.discount)*t.width, 4*first.errorBound)
	if !t.fullSteps() {
		t.epsilon = max(t.epsilon, 1e-4*(1-t.discount)*t.shortfall(first))
	}
}

// settled is the stopping rule. The advantage is blind to states that the policy
// avoids, so by default policy iteration goes on until the start's value is optimal.
func (t *task) settled(p *point, d direction) bool {
	if t.width == 0 || d.high <= 2*p.values.ErrorBound {
		return true
	}
	return d.advantage <= t.epsilon && (t.Epsilon > 0 || !t.fullSteps() || t.shortfall(p) <= t.epsilon/(1-t.discount))
}

// selectAt asks the class for its greedy policy at a point.
func (t *task) selectAt(ctx context.Context, p *point) (d direction, err error) {
	if err := t.examine(ctx, p); err != nil {
		return d, err
	}
	m, own := t.model, p.policy.Probabilities()
	if d.shares, err = t.greedy(p); err != nil {
		return d, err
	}
	if !m.Ends() { // Otherwise the end counts as a state with advantage 0.
		d.low, d.high = math.Inf(1), math.Inf(-1)
	}
	for s, weight := range p.occupancy {
		var advantage, distance, level float64
		top := math.Inf(-1)
		first, end := m.Pairs(s)
		for pair := first; pair < end; pair++ {
			change := d.shares[pair] - own[pair]
			advantage += change * p.advantages[pair] // π's own advantage is 0 but for rounding.
			level += own[pair] * p.advantages[pair]
			distance += math.Abs(change)
			top = max(top, p.advantages[pair])
		}
		if first < end {
			d.advantage += weight * advantage
			d.ceiling += weight * (top - level)
			d.low, d.high, d.distance = min(d.low, advantage), max(d.high, advantage), max(d.distance, distance)
		}
	}
	return d, nil
}

func (t *task) greedy(p *point) ([]float64, error) {
	m := t.model
	if t.Oracle == nil && t.Features == nil {
		shares := make([]float64, m.NumPairs())
		for s := range m.NumStates() {
			first, end := m.Pairs(s)
			greedyShares(shares[first:end], p.policy.Probabilities()[first:end], p.advantages[first:end], p.values.ErrorBound)
		}
		return shares, nil
	}
	var cases []Case[int]
	for s, weight := range p.occupancy {
		if first, end := m.Pairs(s); weight > 0 {
			cases = append(cases, Case[int]{s, weight, t.simulator.Actions(s), p.advantages[first:end:end]})
		}
	}
	oracle := t.Oracle
	if oracle == nil {
		oracle = Regression(t.simulator, t.Features)
	}
	selected, err := oracle(cases)
	if err != nil {
		return nil, err
	}
	return t.tabulate(selected)
}

// greedyShares puts one state's mass on its best action. Where that gains no more
// than a tolerance, it keeps the current shares.
func greedyShares(dst, current, advantages []float64, tolerance float64) {
	if len(dst) == 0 {
		return
	}
	if best := floats.MaxIdx(advantages); advantages[best]-floats.Dot(current, advantages) > tolerance {
		dst[best] = 1
	} else {
		copy(dst, current)
	}
}

// visits remembers policies by a 64-bit hash, so that a long run needs little memory.
type visits struct {
	seed  maphash.Seed
	when  map[uint64]int
	count int
}

func newVisits() *visits { return &visits{seed: maphash.MakeSeed(), when: map[uint64]int{}} }

// add returns how many calls ago the same shares were added, or 0 if never.
func (v *visits) add(shares []float64) (period int) {
	var hash maphash.Hash
	hash.SetSeed(v.seed)
	for _, share := range shares {
		maphash.WriteComparable(&hash, float32(share)) // Rescaling may change the last bits.
	}
	v.count++
	if earlier, ok := v.when[hash.Sum64()]; ok {
		period = v.count - earlier
	}
	v.when[hash.Sum64()] = v.count
	return period
}
