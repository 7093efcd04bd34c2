package solve

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/mdp"
)

// undiscounted maximises the total reward. Each set of states in which a policy
// can idle for nothing becomes one node that may quit. Every loop that is left
// must lose, so a state that cannot surely end the episode is worth −∞, and the
// rest is a shortest-path problem (Bertsekas and Tsitsiklis, 1991).
func (p *problem) undiscounted(ctx context.Context, m *mdp.Model, options Options) (*Result, error) {
	g := newGraph(p)
	idle, label := g.idle()
	merged := &quotient{graph: g}
	if slices.Contains(idle, true) || slices.ContainsFunc(label[:p.states], g.isEmpty) {
		active := make([]bool, len(idle))
		for pair := range active {
			active[pair] = !idle[pair]
		}
		merged = g.merge(label, active, func(s int32) bool { return slices.Contains(idle[p.firstPair[s]:p.firstPair[s+1]], true) })
	}
	if err := merged.checkLoops(ctx, m); err != nil {
		return nil, err
	}
	allowed, distance := merged.surelyEnding()
	finite := &quotient{graph: merged.graph}
	if slices.Contains(allowed, false) {
		finite = merged.restrict(allowed, false)
	}
	r, err := finite.shortestPaths(ctx, options)
	if err != nil {
		return nil, err
	}
	values, pairs := make([]float64, p.states+1), make([]int32, p.states)
	var exits []int32
	for s := range int32(p.states) {
		node, first, end := merged.nodeOf(s), p.firstPair[s], p.firstPair[s+1]
		chosen := merged.originOf(finite.originOf(r.Pairs[node]))
		switch values[s], pairs[s] = r.Values[node], first; {
		case first == end:
			pairs[s] = -1
		case distance[node] < 0:
			values[s] = math.Inf(-1)
		case chosen < 0:
			pairs[s] += int32(slices.Index(idle[first:end], true))
		case g.owner[chosen] == s:
			pairs[s], exits = chosen, append(exits, s)
		}
	}
	// The other states of a node head for the one that leaves it, and do not merely tie with it.
	g.approach(pairs, idle, g.distances(idle, exits...))
	r.Values, r.Pairs = values, pairs
	return r, nil
}

func (g *graph) isEmpty(s int32) bool { return g.firstPair[s] == g.firstPair[s+1] }

// A quotient with no node or origin is its problem, unchanged.
func (q *quotient) nodeOf(s int32) int32 {
	if q.node == nil {
		return s
	}
	return q.node[s]
}

func (q *quotient) originOf(pair int32) int32 {
	if q.origin == nil || pair < 0 {
		return pair
	}
	return q.origin[pair]
}

// checkLoops proves that every way to go on for ever loses, or else names a state on a
// loop that does not. With leave to quit anywhere, only such a loop keeps a policy going.
func (q *quotient) checkLoops(ctx context.Context, m *mdp.Model) error {
	looping, gains := slices.Repeat([]bool{true}, q.pairs()), false
	q.endComponents(looping)
	for pair, reward := range q.reward {
		gains = gains || looping[pair] && reward >= -q.rewardError
	}
	if !gains {
		return nil
	}
	loops := q.restrict(looping, true)
	v, pairs := make([]float64, q.states+1), make([]int32, q.states)
	for s := range pairs {
		pairs[s] = loops.firstPair[s+1] - 1
	}
	fault := "%w: at discount 1, a policy can go on gaining for ever from state %q"
	_, node := loops.climb(ctx, v, pairs, 0)
	if node < 0 {
		fault = "%w or never settles: at discount 1, gains and losses cancel on an endless loop from state %q"
		_, node = loops.excess(ctx, loops.shaped(v), pairs)
	}
	if node < 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	if q.node != nil {
		node = slices.Index(q.node, int32(node))
	}
	return fmt.Errorf(fault, ErrUnbounded, m.States().Name(node))
}

// shortestPaths solves a problem in which every state can surely end and every loop loses.
func (g *graph) shortestPaths(ctx context.Context, options Options) (*Result, error) {
	r := &Result{Values: make([]float64, g.states+1), Pairs: make([]int32, g.states), ErrorBound: math.Inf(1)}
	all := slices.Repeat([]bool{true}, g.pairs())
	g.approach(r.Pairs, all, g.distances(all, int32(g.states)))
	if options.Method != PolicyIteration {
		g.warmUp(ctx, r.Values, r.Pairs, options)
	}
	r.Iterations, _ = g.climb(ctx, r.Values, r.Pairs, 0)
	if !(floats.Norm(r.Values, 1) < maxValue) {
		return nil, ErrOverflow
	}
	shaped := g.shaped(r.Values)
	if r.ErrorBound = g.certify(ctx, shaped, r.Pairs); r.ErrorBound > options.Tolerance/2 && ctx.Err() == nil {
		// Over a long episode the values' own rounding adds up. Solve for it, and prove the sum.
		w, pairs := make([]float64, g.states+1), slices.Clone(r.Pairs)
		g.with(shaped).climb(ctx, w, pairs, 0)
		bound := g.certify(ctx, shaped.shaped(w), pairs)
		floats.Add(w, r.Values)
		if bound += unit * floats.Norm(w, math.Inf(1)); bound < r.ErrorBound {
			r.Values, r.Pairs, r.ErrorBound = w, pairs, bound
		}
	}
	r.Stopped = stopOf(ctx)
	return r, nil
}

// with returns the graph of a problem that differs only in its rewards.
func (g *graph) with(p *problem) *graph { return &graph{p, g.owner, g.inbound} }

// certify bounds how far the optimum is above 0, and a policy below it, in a problem of advantages.
func (g *graph) certify(ctx context.Context, shaped *problem, pairs []int32) float64 {
	above, _ := g.excess(ctx, shaped, pairs)
	own := g.with(shaped).restrict(g.only(pairs), false)
	floats.Scale(-1, own.reward)
	below, _ := own.excess(ctx, own.problem, own.firstPair[:g.states])
	return max(above, below)
}

// warmUp runs a method's sweeps up from the values of a policy that ends, and takes the greedy policy.
func (g *graph) warmUp(ctx context.Context, v []float64, pairs []int32, options Options) {
	const maxBackups, sweeps = 10_000, 10
	if g.pairs() == g.states && options.Method == Auto {
		return
	}
	c, greedy, spare := newChain(g.problem), slices.Clone(pairs), make([]float64, len(v))
	c.follow(pairs)
	c.system.Solve(ctx, &c.Chain, v, c.reward, options.Tolerance, false)
	if options.Method == Auto && !g.focusOnEnds(ctx, v, 4*g.rounding(floats.Norm(v, math.Inf(1)))) {
		return
	}
	b := bellman{problem: g.problem}
	for range maxBackups {
		width := b.backup(spare, v, greedy).width()
		copy(v, spare)
		if !(width > options.Tolerance) || options.Method == Auto || ctx.Err() != nil {
			break
		}
		if options.Method == ModifiedPolicyIteration {
			c.follow(greedy)
			for range sweeps {
				c.sweep(spare, v, false)
				c.sweep(v, spare, false)
			}
		}
	}
	g.adopt(pairs, greedy)
}

// adopt takes the proposed pair in every state from which the proposal can end the
// episode, so a policy that surely ends still does. It returns one of the other states, or -1.
func (g *graph) adopt(pairs, proposed []int32) (looping int) {
	distance := g.distances(g.only(proposed), int32(g.states))
	for s, pair := range proposed {
		if distance[s] >= 0 {
			pairs[s] = pair
		}
	}
	return slices.Index(distance, -1)
}

// climb is policy iteration from a policy that surely ends. It stops when no gain is
// above margin and rounding, or at a state from which the better policy would never end.
func (g *graph) climb(ctx context.Context, v []float64, pairs []int32, margin float64) (evaluations, looping int) {
	c, proposed, spare := newChain(g.problem), make([]int32, len(pairs)), make([]float64, len(v))
	for highest, caution := math.Inf(-1), 2.0; ctx.Err() == nil; {
		c.follow(pairs)
		c.system.Solve(ctx, &c.Chain, v, c.reward, margin/4, false)
		evaluations++
		if total := floats.Sum(v); total > highest {
			highest = total
		} else {
			caution *= 2 // The last gains were rounding, so ties cannot cycle.
		}
		residual := c.sweep(spare, v, true)
		if !(residual.size < maxValue) {
			break
		}
		copy(proposed, pairs)
		if !g.improve(spare, proposed, max(margin, caution*(g.rounding(residual.size)+residual.width()))) {
			break
		}
		if looping = g.adopt(pairs, proposed); looping >= 0 {
			return evaluations, looping
		}
	}
	return evaluations, -1
}

// excess bounds the values of a problem on the same graph whose rewards are
// advantages. It adds a bonus to each, solves for w, and checks that w > Tw without
// the bonus. If that fails, it returns +∞ and a state where it does.
func (g *graph) excess(ctx context.Context, shaped *problem, pairs []int32) (bound float64, failed int) {
	bonus := max(shaped.rounding(0), slices.Max(shaped.reward), 0x1p-900)
	for _, pair := range pairs {
		bonus = max(bonus, -shaped.reward[pair])
	}
	bonus *= 2
	raised := *shaped
	raised.reward, raised.rewardError = slices.Clone(shaped.reward), 0
	floats.AddConst(bonus, raised.reward)
	w, backed, pairs := make([]float64, g.states+1), make([]float64, g.states+1), slices.Clone(pairs)
	if _, looping := g.with(&raised).climb(ctx, w, pairs, bonus/8); looping >= 0 {
		return math.Inf(1), looping
	}
	changes := shaped.backupRange(backed, w, pairs, 0, g.states)
	if changes.high+shaped.rounding(changes.size) < 0 {
		return max(0, slices.Max(w)), -1
	}
	floats.Sub(backed, w)
	return math.Inf(1), floats.MaxIdx(backed[:g.states])
}
