package flow

import "math"

// A Vertex is a deterministic policy, with its values under some reward.
type Vertex struct {
	Choice []int32 // the pair taken in each state
	Values []float64
}

// Maximise finds the policy with the largest reward·d by policy iteration, from
// the vertex's values if it has any. Then Aᵀ·Values ≥ reward, up to rounding, and
// the Evaluator holds the policy. A reward of −∞ forbids a pair.
func (s *Solver) Maximise(reward []float64, v *Vertex) {
	s.warm(v)
	// Sweeps spread an improvement much further than one evaluation does, so give them as much time.
	sweeps := min(max(int(s.Evaluator.Work())/(len(s.Next)+s.NumPairs())/4, 2), 100)
	for round := range 200 {
		changed := s.sweep(reward, v, round)
		if !changed && round > 0 {
			break
		}
		for sweep := 1; sweep < sweeps; sweep++ {
			s.sweep(reward, v, round+sweep)
		}
		s.Evaluator.SetPolicy(s.chosen(v))
		s.Evaluator.Values(v.Values, reward)
	}
}

func (s *Solver) warm(v *Vertex) {
	if v.Values == nil {
		v.Values = make([]float64, s.NumStates())
	}
	v.Choice = append(v.Choice[:0], s.FirstPair[:s.NumStates()]...)
}

// chosen returns a vertex's policy as shares, in the solver's scratch.
func (s *Solver) chosen(v *Vertex) []float64 {
	clear(s.shares)
	for _, pair := range v.Choice {
		s.shares[pair] = 1
	}
	return s.shares
}

// sweep improves each state in turn, inward or outward, and reports any change of action.
func (s *Solver) sweep(reward []float64, v *Vertex, direction int) (changed bool) {
	value := func(pair int32) float64 {
		column := s.Columns[pair]
		return (reward[pair] - Dot(column[1:], v.Values)) / column[0].Value
	}
	for at, state := range s.Outward {
		if direction%2 == 0 {
			state = s.Outward[len(s.Outward)-1-at]
		}
		current := v.Choice[state]
		best := value(current)
		for pair := s.FirstPair[state]; pair < s.FirstPair[state+1]; pair++ {
			if pair == current {
				continue
			}
			if x := value(pair); x-best > 1e-13*math.Abs(x) {
				best, v.Choice[state], changed = x, pair, true
			}
		}
		v.Values[state] = best
	}
	return changed
}
