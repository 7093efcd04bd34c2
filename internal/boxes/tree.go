// Package boxes is the branch and bound. It bounds
//
//	max over d in a polytope of min over k of Σᵢ wₖᵢ dᵢ²
//
// by splitting boxes l ≤ d ≤ h, on which d² ≤ (l+h)d − lh makes the problem linear.
// A linear program only suggests multipliers: each box is ruled out by the
// checker's own test, proof.Lagrangian, so the bound holds whatever the solver did.
package boxes

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/polycover/polycover/internal/parallel"
	"github.com/polycover/polycover/proof"
)

// MaxBytes is the size at which callers should give up on a tree.
const MaxBytes = 1 << 30

// A Problem is what a Tree bounds.
type Problem struct {
	Polytope *proof.Polytope
	// Weights holds upper bounds on each centre's 1/q. A centre with an infinite one is left out.
	Weights [][]float64
	// Unit holds a positive upper bound on each coordinate.
	Unit []float64
	// Record keeps the steps, for a proof.
	Record bool
}

// A Tree is a search in progress. It keeps its open boxes best first, and works
// on a batch of them at a time, so that its course does not depend on the threads.
type Tree struct {
	Problem
	// Best is the farthest point that a linear program has landed on, and Distance
	// estimates how far it is. It may miss the polytope by rounding errors.
	Best     []float64
	Distance float64
	// Nodes counts the boxes visited, Work the operations on a row of the tableau,
	// and Bytes the memory that open boxes and steps take.
	Nodes, Work, Bytes int

	root    *node
	open    []*node // by rising bound
	closed  float64 // the largest bound of what has been ruled out
	workers []*worker
}

// A node is a box that was left open for a later batch.
type node struct {
	low, high []float32
	bound     float64
	// The multipliers prove the bound, and came from this basis.
	multipliers []float64
	basis       []int32
	// Once explored, its steps have a hole for each box that it left open.
	steps proof.Steps
	holes []hole
}

type hole struct {
	at   int
	node *node
}

func (n *node) bytes() int { return 8*len(n.low) + 12*len(n.multipliers) + 200 }

// NewTree returns a tree with one open box.
func NewTree(problem Problem) *Tree {
	n := len(problem.Unit)
	root := &node{
		low: make([]float32, n), high: slices.Repeat([]float32{1}, n), bound: math.Inf(1),
		multipliers: make([]float64, len(problem.Polytope.B)+len(problem.Weights)),
	}
	return &Tree{Problem: problem, root: root, open: []*node{root}, Bytes: root.bytes()}
}

// Bound returns an upper bound that holds under rounding.
func (t *Tree) Bound() float64 {
	bound := t.closed
	if len(t.open) > 0 {
		bound = max(bound, t.open[len(t.open)-1].bound)
	}
	return max(bound, 1) * (1 + 0x1p-50) // as the checker reports it
}

// Done reports whether no open box has a bound above the target.
func (t *Tree) Done(target float64) bool {
	return len(t.open) == 0 || t.open[len(t.open)-1].bound <= target
}

// Advance explores one batch of the worst boxes, ruling out what cannot pass the
// target. It breaks off wherever it finds a point farther than alarm, since the
// caller will then want a higher target.
func (t *Tree) Advance(ctx context.Context, target, alarm float64) {
	const batch = 32
	first := len(t.open)
	for first > 0 && len(t.open)-first < batch && t.open[first-1].bound > target {
		first--
	}
	jobs := slices.Clone(t.open[first:])
	slices.Reverse(jobs)
	t.open = t.open[:first]
	// Short dives fill the first batches, and long ones keep the open boxes few.
	budget := min(1+t.Nodes/batch, 64+len(t.open)/20)
	threads := parallel.Threads(0)
	if t.Nodes < 2*batch {
		threads = 1
	}
	t.workers = append(t.workers, make([]*worker, max(0, threads-len(t.workers)))...)
	results := make([]dive, len(jobs))
	parallel.For(threads, len(jobs), func(index, job int) {
		if t.workers[index] == nil {
			t.workers[index] = newWorker(&t.Problem)
		}
		results[job] = t.workers[index].explore(jobs[job], dive{ctx: ctx, target: target, alarm: alarm, budget: budget, distance: t.Distance})
	})
	var opened []*node
	for job, result := range results {
		t.Nodes, t.Work, t.closed = t.Nodes+result.nodes, t.Work+result.work, max(t.closed, result.closed)
		t.Bytes += len(result.steps) - jobs[job].bytes()
		if result.distance > t.Distance {
			t.Best, t.Distance = result.best, result.distance
		}
		for _, h := range result.holes {
			opened, t.Bytes = append(opened, h.node), t.Bytes+h.node.bytes()
		}
		if *jobs[job] = (node{}); t.Record {
			jobs[job].steps, jobs[job].holes = result.steps, result.holes
		}
	}
	t.merge(opened)
}

func (t *Tree) merge(opened []*node) {
	slices.SortStableFunc(opened, func(a, b *node) int { return cmp.Compare(a.bound, b.bound) })
	old := len(t.open)
	t.open = append(t.open, opened...)
	for at := len(t.open) - 1; len(opened) > 0; at-- {
		if last := opened[len(opened)-1]; old > 0 && t.open[old-1].bound > last.bound {
			t.open[at], old = t.open[old-1], old-1
		} else {
			t.open[at], opened = last, opened[:len(opened)-1]
		}
	}
}

// Steps returns the steps that prove Bound. The problem must ask to Record them.
func (t *Tree) Steps() proof.Steps { return t.root.appendSteps(make(proof.Steps, 0, t.Bytes)) }

func (n *node) appendSteps(steps proof.Steps) proof.Steps {
	if n.low != nil {
		return steps.Close(n.multipliers)
	}
	from := 0
	for _, h := range n.holes {
		steps, from = h.node.appendSteps(append(steps, n.steps[from:h.at]...)), h.at
	}
	return append(steps, n.steps[from:]...)
}
