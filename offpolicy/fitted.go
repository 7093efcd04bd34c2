package offpolicy

import (
	"maps"
	"math"
	"slices"
)

// folds holds the empirical models of the log's two halves. Values fitted on one
// half are used on the other, so the estimate stays right however poor they
// are, and even if the states are not Markov.
type folds struct {
	*study
	halves [2]half
}

type half struct {
	count, reward []float64 // by pair: visits, and their total reward
	moves         []move    // by rising pair
}

type move struct {
	pair, next int32
	count      float64
}

// fold gives each half its share of policies that take turns.
func (s *study) fold(episode int) int { return int(uint32(episode) / uint32(s.log.Policies.Len()) % 2) }

func (s *study) fitFolds() *folds {
	log, f := s.log, &folds{study: s}
	counts := [2]map[uint64]int32{{}, {}}
	for i := range f.halves {
		f.halves[i] = half{count: make([]float64, log.NumPairs()), reward: make([]float64, log.NumPairs())}
	}
	for e := range log.NumEpisodes() {
		first, end, cutOff := s.steps(e)
		h, moves := &f.halves[s.fold(e)], counts[s.fold(e)]
		for step := first; step < end && (step+1 < end || !cutOff); step++ {
			pair := log.Pair[step]
			h.count[pair]++
			if h.reward[pair] += log.Reward[step]; step+1 < end {
				moves[uint64(pair)<<32|uint64(log.PairState[log.Pair[step+1]])]++
			}
		}
	}
	for i, moves := range counts {
		for _, key := range slices.Sorted(maps.Keys(moves)) {
			f.halves[i].moves = append(f.halves[i].moves, move{int32(key >> 32), int32(uint32(key)), float64(moves[key])})
		}
	}
	return f
}

// fitted holds, by pair, Q(s,a) and V(s) = Σ target(a|s)·Q(s,a).
type fitted struct{ pair, state []float64 }

// values iterates the target's values on one half. An action that the half
// lacks gets its state's value, which keeps V the mean of Q.
func (f *folds) values(fold int, target []float64) fitted {
	log, h := f.log, &f.halves[fold]
	q, v, known := make([]float64, log.NumPairs()), make([]float64, log.States.Len()), make([]float64, log.States.Len())
	for pair, count := range h.count {
		if count > 0 {
			known[log.PairState[pair]] += target[pair]
		}
	}
	// More sweeps would only lower the variance, so their work is kept near that of reading the log.
	sweeps := min(f.limit*4, max(20, (1e8+20*len(log.Pair))/(len(h.moves)+len(q))))
	for previous := slices.Clone(v); sweeps > 0; sweeps-- {
		copy(q, h.reward)
		for _, m := range h.moves {
			q[m.pair] += f.Discount * m.count * v[m.next]
		}
		v, previous = previous, v
		clear(v)
		for pair, state := range log.PairState {
			q[pair] = share(q[pair], h.count[pair])
			v[state] += share(target[pair], known[state]) * q[pair]
		}
		change, size := 0.0, 0.0
		for state, value := range v {
			change, size = max(change, math.Abs(value-previous[state])), max(size, math.Abs(value))
		}
		if change <= 1e-12*size {
			break
		}
	}
	result := fitted{q, make([]float64, len(q))}
	for pair, state := range log.PairState {
		if result.state[pair] = v[state]; h.count[pair] == 0 {
			q[pair] = v[state]
		}
	}
	return result
}
