package solve

import (
	"math"
	"math/big"
	"slices"

	"github.com/polycover/polycover/internal/parallel"
	"github.com/polycover/polycover/mdp"
)

const (
	unit      = 0x1p-53     // float64's relative rounding error
	roundUp   = 1 + 0x1p-48 // outweighs the rounding in computing a bound
	underflow = 0x1p-1000   // outweighs every product that underflows
	maxValue  = 0x1p960     // leaves room for sums of values
	// chunkWork is how many entries one task takes on. Chunks do not depend on the
	// number of threads, so neither do results.
	chunkWork = 1 << 14
)

// A problem is a model to maximise, laid out like mdp.Rows but with repeats
// allowed in a row. A given policy is a problem with one pair in each state.
// Value vectors have a last entry, for the end of the episode, which is 0.
type problem struct {
	states                      int
	firstPair, firstEntry, next []int32
	probability, reward         []float64
	discount                    float64
	ends                        bool
	longestRow                  int
	crew                        *crew

	// relativeError bounds the relative error of a sum over a row, that of its
	// probabilities included. A reward is within rewardError + unit·|reward|.
	relativeError, rewardError float64
	// exactReward returns a pair's exact reward, up to its sign, or nil if it pays nothing.
	exactReward func(pair int) *big.Rat
}

func newProblem(m *mdp.Model, options *Options) (*problem, error) {
	if !m.HasRewards() {
		return nil, mdp.ErrNoRewards
	}
	p, err := newDynamics(m, options)
	if err == nil && m.Minimize() {
		p.reward = negated(p.reward)
	}
	return p, err
}

func newDynamics(m *mdp.Model, options *Options) (*problem, error) {
	if err := options.settle(m); err != nil {
		return nil, err
	}
	discount, ok := m.Discount()
	if !ok && options.Horizon == 0 {
		return nil, mdp.ErrNoDiscount
	} else if !ok {
		discount = 1
	}
	rows := m.Rows()
	longestRow := longest(rows.FirstEntry)
	return &problem{
		states: m.NumStates(), firstPair: rows.FirstPair, firstEntry: rows.FirstEntry, next: rows.Next,
		probability: rows.Probability, reward: rows.Reward, discount: discount, ends: m.Ends(), crew: &crew{threads: parallel.Threads(options.Threads)},
		longestRow: longestRow, relativeError: float64(5*longestRow+10) * unit, rewardError: m.RewardError(),
		exactReward: func(pair int) *big.Rat {
			first, end := m.Entries(pair)
			return exactMean(rows.Weight[first:end], func(at int) *big.Rat {
				if reward := m.EntryReward(pair, first+at); reward != 0 {
					return new(big.Rat).SetFloat64(reward)
				}
				return nil
			})
		},
	}, nil
}

// exactMean returns Σwx/Σw, where nil stands for 0.
func exactMean(weights []float64, x func(at int) *big.Rat) (sum *big.Rat) {
	for at, weight := range weights {
		if weight == 0 {
			continue
		}
		if term := x(at); term != nil {
			if term.Mul(term, new(big.Rat).SetFloat64(weight)); sum != nil {
				term.Add(term, sum)
			}
			sum = term
		}
	}
	if sum == nil {
		return nil
	}
	total := new(big.Rat)
	for _, weight := range weights {
		total.Add(total, new(big.Rat).SetFloat64(weight))
	}
	return sum.Quo(sum, total)
}

func negated(x []float64) []float64 {
	result := make([]float64, len(x))
	for i, value := range x {
		result[i] = 0 - value
	}
	return result
}

// longest returns the length of the longest range in a list of offsets.
func longest(first []int32) int {
	var length, before int32
	for _, at := range first {
		length, before = max(length, at-before), at
	}
	return int(length)
}

func (p *problem) pairs() int { return len(p.reward) }

// row returns where a pair leads, and with what probabilities.
func (p *problem) row(pair int32) ([]int32, []float64) {
	first, end := p.firstEntry[pair], p.firstEntry[pair+1]
	return p.next[first:end], p.probability[first:end]
}

// successors returns where any of a state's pairs leads.
func (p *problem) successors(s int) []int32 {
	return p.next[p.firstEntry[p.firstPair[s]]:p.firstEntry[p.firstPair[s+1]]]
}

// graph returns each state's successors, for sparse.Analyze.
func (p *problem) graph() [][]int32 {
	lists := make([][]int32, p.states)
	for s := range lists {
		lists[s] = slices.DeleteFunc(slices.Clone(p.successors(s)), func(next int32) bool { return int(next) == p.states })
	}
	return lists
}

// each runs a pass that reads about work entries over chunks of the states, and joins their spans.
func (p *problem) each(work int, pass func(first, end int) span) span {
	all := emptySpan
	if p.ends {
		all = span{}
	}
	chunks := min(work/chunkWork, p.states, 256)
	if chunks < 4 {
		return all.join(pass(0, p.states))
	}
	spans := make([]span, chunks)
	p.crew.run(chunks, func(chunk int) { spans[chunk] = pass(chunk*p.states/chunks, (chunk+1)*p.states/chunks) })
	for _, b := range spans {
		all = all.join(b)
	}
	return all
}

// rounding bounds the error of each result of a backup, and of each change, given its span's size.
// A pair far below the best has a large error only in proportion to how far below it is.
func (p *problem) rounding(size float64) float64 {
	return (p.relativeError*size + p.rewardError + underflow) * (1 + 0x1p-16)
}

// following returns a function that gives the problem of following a schedule at a step.
func (p *problem) following(schedule *mdp.Schedule) func(step int) *problem {
	var policy *mdp.Policy
	var mixed *problem
	return func(step int) *problem {
		if at := schedule.At(step); at != policy {
			policy, mixed = at, p.mix(at)
		}
		return mixed
	}
}

// mix merges each state's pairs into one, by a policy's probabilities.
func (p *problem) mix(policy *mdp.Policy) *problem {
	n, shares := p.states, policy.Probabilities()
	q := *p
	q.firstPair, q.firstEntry, q.reward = make([]int32, n+1), make([]int32, n+1), make([]float64, n)
	room := min(len(p.next), 2*n*(len(p.next)/p.pairs()+1))
	next, probability := make([]int32, 0, room), make([]float64, 0, room)
	place := make([]int32, n+1) // 1 + each state's latest entry
	mixes, largest := 1, 0.0
	for s := range n {
		used, size, first := 0, 0.0, int32(len(next))
		for pair := p.firstPair[s]; pair < p.firstPair[s+1]; pair++ {
			share := shares[pair]
			if share == 0 && policy.Weights()[pair] == 0 {
				continue
			}
			used++
			q.reward[s] += share * p.reward[pair]
			size += share * math.Abs(p.reward[pair])
			targets, chances := p.row(pair)
			for e, target := range targets {
				if place[target] > first {
					probability[place[target]-1] += share * chances[e]
				} else {
					next, probability = append(next, target), append(probability, share*chances[e])
					place[target] = int32(len(next))
				}
			}
		}
		if used == 0 {
			next, probability = append(next, int32(n)), append(probability, 1)
		} else if used > 1 {
			mixes, largest = max(mixes, used), max(largest, size)
		}
		q.firstPair[s+1], q.firstEntry[s+1] = int32(s+1), int32(len(next))
	}
	q.next, q.probability = next, probability
	mixing := float64(3*mixes+4) * unit
	q.longestRow = longest(q.firstEntry)
	q.relativeError += mixing + float64(q.longestRow)*unit
	q.rewardError = (p.rewardError + mixing*largest) * roundUp
	q.exactReward = func(s int) *big.Rat {
		first, end := int(p.firstPair[s]), int(p.firstPair[s+1])
		return exactMean(policy.Weights()[first:end], func(at int) *big.Rat { return p.exactReward(first + at) })
	}
	return &q
}

// shaped returns the problem whose rewards are the advantages under v, and whose
// values are therefore the true ones less v. Working with differences,
//
//	A = r + γ Σ P·(v(s′) − v(s)) − (1−γ) v(s),
//
// keeps the rounding in proportion to them and not to v, since exact rows sum to 1.
func (p *problem) shaped(v []float64) *problem {
	q := *p
	q.reward = make([]float64, p.pairs())
	sizes := p.each(len(p.next), func(first, end int) (sizes span) {
		for s := first; s < end; s++ {
			decay := (1 - p.discount) * v[s]
			for pair := p.firstPair[s]; pair < p.firstPair[s+1]; pair++ {
				next, probability := p.row(pair)
				var sum, size float64
				for e, target := range next {
					term := probability[e] * (v[target] - v[s])
					sum, size = sum+term, size+math.Abs(term)
				}
				q.reward[pair] = p.reward[pair] + (p.discount*sum - decay)
				sizes.size = max(sizes.size, size+math.Abs(decay))
			}
		}
		return sizes
	})
	q.rewardError = p.rounding(sizes.size)
	return &q
}
