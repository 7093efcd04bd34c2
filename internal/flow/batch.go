package flow

import (
	"context"
	"math"
	"slices"

	"github.com/polycover/polycover/internal/kernel"
	"github.com/polycover/polycover/internal/parallel"
	"github.com/polycover/polycover/proof"
)

// Lanes is the number of MDPs in a batch.
const Lanes = kernel.Lanes64

// sweepsPerCheck is how many double sweeps pass between tests of convergence.
const sweepsPerCheck = 4

// A Sweeper runs Gauss–Seidel value iteration on a batch of rewards at once. It
// works on rows of lanes: first a value for each state, then its inputs.
type Sweeper struct {
	*System
	program kernel.Program[float64]
	checks  int // as many as policy iteration on every lane would cost
}

// NewSweeper returns a sweeper whose inputs are a reward for each pair.
func (sys *System) NewSweeper() *Sweeper {
	return sys.newSweeper(1, func(p *kernel.Program[float64], pair int) {
		p.Term(sys.NumStates()+pair, 1/sys.Columns[pair][0].Value)
	}, func(*kernel.Program[float64], int) {})
}

func (sys *System) newSweeper(inflate float64, afterPair, afterState func(*kernel.Program[float64], int)) *Sweeper {
	w := &Sweeper{System: sys}
	inward := slices.Clone(sys.Outward)
	slices.Reverse(inward)
	for _, s := range slices.Concat(inward, sys.Outward) {
		first, end := sys.Pairs(int(s))
		for pair := first; pair < end; pair++ {
			if pair == first {
				w.program.Set(int(s))
			} else {
				w.program.Merge(int(s))
			}
			column := sys.Columns[pair]
			for _, term := range column[1:] {
				w.program.Term(int(term.Index), -inflate*term.Value/column[0].Value)
			}
			afterPair(&w.program, pair)
		}
		afterState(&w.program, int(s))
	}
	// In the time of one term on all lanes, scalar code does about two multiplications.
	const evaluations = 6
	w.checks = 8 + int(Lanes*evaluations*sys.Work())/(2*sweepsPerCheck*(w.program.Terms()+1))
	return w
}

// Sweep iterates until the values have settled, or until it would have been
// cheaper to solve each lane exactly. It returns the lanes that are not settled.
// unsettled marks the lanes in which a state moved too much in the last sweep.
func (w *Sweeper) Sweep(ctx context.Context, rows []kernel.Row64, unsettled func(state int, before, after *kernel.Row64) uint32) (lanes uint32) {
	before := make([]kernel.Row64, w.NumStates())
	for range w.checks {
		for sweep := range sweepsPerCheck {
			if sweep == sweepsPerCheck-1 {
				copy(before, rows)
			}
			kernel.Max(&w.program, rows, rows)
		}
		lanes = 0
		for s := 0; s < len(before) && lanes != math.MaxUint32; s++ {
			lanes |= unsettled(s, &before[s], &rows[s])
		}
		if lanes == 0 || ctx.Err() != nil {
			return 0
		}
	}
	return lanes
}

// findUpper finds, for each target state, a bound from every state on the largest
// E[γ^(steps to the target)], and the bounds on each pair's occupancy that follow.
func (sys *System) findUpper(ctx context.Context) {
	// Values that have settled under a slightly larger discount are bounds under the true one.
	states, excess := sys.NumStates(), min(1e-4, max((1-sys.Discount)/500, 0x1p-25), (1-sys.Discount)/2)
	w := sys.newSweeper(1+excess, func(*kernel.Program[float64], int) {}, func(p *kernel.Program[float64], s int) {
		p.Merge(s)
		p.Term(states+s, 1)
	})
	sys.reach = make([]proof.Multipliers, states)
	polytope, threads := sys.Proof.Polytope(), parallel.Threads(0)
	bounds, scratch := make([][]float64, threads), make([][]kernel.Row64, threads)
	for worker := range bounds {
		bounds[worker], scratch[worker] = slices.Repeat([]float64{1}, sys.NumPairs()), make([]kernel.Row64, 2*states)
	}
	parallel.For(threads, (states+Lanes-1)/Lanes, func(worker, batch int) {
		if ctx.Err() != nil {
			return
		}
		rows, targets := scratch[worker], sys.Outward[batch*Lanes:min(states, (batch+1)*Lanes)]
		clear(rows)
		for lane, target := range targets {
			rows[states+int(target)][lane] = 1
		}
		open := w.Sweep(ctx, rows, func(_ int, before, after *kernel.Row64) (lanes uint32) {
			for lane, value := range after {
				if value > before[lane]*(1+excess/2) {
					lanes |= 1 << lane
				}
			}
			return lanes
		})
		for lane, target := range targets {
			v := Lane(rows[:states], lane)
			if open>>lane&1 != 0 && ctx.Err() == nil {
				sys.reachExactly(int(target), v)
			}
			for s, value := range v {
				v[s] = proof.Short(value)
			}
			sys.reach[target] = proof.NewMultipliers(v)
			polytope.Narrow(bounds[worker], v)
		}
	})
	for _, other := range bounds[1:] {
		for i, bound := range other {
			bounds[0][i] = min(bounds[0][i], bound)
		}
	}
	sys.Upper = bounds[0]
}

// reachExactly maximises the time spent at the target, then adds a little of
// that value as a reward, which leaves room for rounding on every scale.
func (sys *System) reachExactly(target int, v []float64) {
	s := sys.Solver()
	defer s.Release()
	reward, vertex := make([]float64, sys.NumPairs()), Vertex{Values: v}
	for _, room := range []float64{0, 16*sys.Proof.Slop + 0x1p-26} {
		for pair, state := range sys.State {
			if reward[pair] = room * v[state]; int(state) == target {
				reward[pair] = 1
			}
		}
		s.Maximise(reward, &vertex)
	}
}

// Lane copies one lane out of rows.
func Lane(rows []kernel.Row64, lane int) []float64 {
	values := make([]float64, len(rows))
	for r := range rows {
		values[r] = rows[r][lane]
	}
	return values
}
