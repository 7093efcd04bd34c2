package flow

import (
	"slices"
)

// sweeps is how many sweeps of value iteration give a good policy.
func (sys *System) sweeps() int { return 6 + int(min(1/(1-sys.Discount), 1e6)) }

func (sys *System) sweepWork() float64 { return float64(len(sys.Next) + 2*sys.NumPairs()) }

// iterative reports whether sweeps are cheaper than exact solves.
func (sys *System) iterative() bool { return float64(sys.sweeps())*sys.sweepWork() < sys.Work() }

// ResponseWork returns about how many multiplications Respond takes.
func (sys *System) ResponseWork() float64 {
	if sys.iterative() {
		return 1.5 * float64(sys.sweeps()) * sys.sweepWork()
	}
	return 4 * sys.Work()
}

// Respond returns the occupancy of a policy with a large reward·d. It is Maximise
// where exact solves are cheap, and an approximation elsewhere.
func (s *Solver) Respond(reward []float64, v *Vertex) []float64 {
	if !s.iterative() {
		s.Maximise(reward, v)
		return s.Evaluator.Occupancy(nil)
	}
	s.warm(v)
	for sweep := range s.sweeps() {
		s.sweep(reward, v, sweep)
	}
	return s.QuickFloor(s.chosen(v))
}

// QuickFloor is Floor, but may lose a small share of each pair's Upper to save time.
func (s *Solver) QuickFloor(weights []float64) []float64 {
	if !s.iterative() {
		return s.Floor(weights)
	}
	// Push waiting inflow through each state in turn. What has passed is a floor at any moment.
	const kept = 1 - 1e-9
	shares, waiting, passed := s.Shares(weights), slices.Clone(s.B), make([]float64, s.NumStates())
	for moved := true; moved; {
		moved = false
		for _, state := range s.Outward {
			first, end := s.Pairs(int(state))
			if waiting[state] <= 1e-5*(1-s.Discount)*s.Upper[first] {
				continue
			}
			leaves := 0.0
			for pair := first; pair < end; pair++ {
				leaves += shares[pair] * s.Columns[pair][0].Value
			}
			mass := kept * waiting[state] / leaves
			passed[state], waiting[state], moved = passed[state]+mass, 0, true
			for pair := first; pair < end; pair++ {
				for at := 1; at < len(s.Columns[pair]) && shares[pair] > 0; at++ {
					waiting[s.Columns[pair][at].Index] -= mass * shares[pair] * s.Columns[pair][at].Value
				}
			}
		}
	}
	return s.Proof.Floor(weights, passed)
}
