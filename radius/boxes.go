package radius

import (
	"context"
	"math"

	"github.com/polycover/polycover/internal/boxes"
	"github.com/polycover/polycover/internal/witness"
	"github.com/polycover/polycover/proof"
)

// maxTableau bounds the entries of the linear program, beyond which boxes get nowhere.
const maxTableau = 300_000

// A boxMethod runs the branch and bound.
type boxMethod struct {
	m    *measurement
	tree *boxes.Tree
	// The tree's bound when its work last doubled, and the work at which it next does.
	lastBound, nextReview float64
}

func newBoxMethod(m *measurement) *boxMethod {
	problem := boxes.Problem{Polytope: m.sys.Proof.Polytope(), Weights: m.members.Reciprocals, Unit: m.sys.Upper, Record: m.Proof}
	return &boxMethod{m: m, tree: boxes.NewTree(problem), lastBound: math.Inf(1), nextReview: 0.25}
}

func (b *boxMethod) possible() bool {
	return (b.m.sys.NumStates()+len(b.m.full))*b.m.sys.NumPairs() <= maxTableau
}

func (b *boxMethod) bound() float64 { return b.tree.Bound() }

// spent estimates the seconds of work so far, from counts.
func (b *boxMethod) spent() float64 {
	return float64(b.tree.Work) * 20e-9 * max(1, float64(b.m.sys.NumPairs())/200)
}

// turn does some work, and reports whether more could help.
func (b *boxMethod) turn(ctx context.Context) bool {
	m, tree, known := b.m, b.tree, b.tree.Distance
	target := m.target()
	tree.Advance(ctx, target, m.Lower+(target-m.Lower)/3)
	if tree.Distance > max(known, m.farthest.Distance) {
		s := m.sys.Solver()
		m.consider(witness.Climb(ctx, s, witness.At(s.Occupancy(tree.Best), m.centres), m.centres))
		s.Release()
	}
	m.Upper = min(m.Upper, tree.Bound())
	return !tree.Done(m.target()) && tree.Bytes < boxes.MaxBytes && !b.hopeless()
}

// hopeless reports whether, at its present pace, the tree would need a thousand
// times the work just to match the other method's bound.
func (b *boxMethod) hopeless() bool {
	if b.spent() < b.nextReview {
		return false
	}
	fall := b.lastBound - b.bound()
	b.lastBound, b.nextReview = b.bound(), 2*b.spent()
	return b.nextReview > 2 && b.bound()-10*fall > b.m.Upper
}

// finalProof returns the best proof, and replays the tree if that is it.
func (b *boxMethod) finalProof(ctx context.Context) (*proof.Proof, error) {
	if b.bound() >= b.m.proof.Radius() {
		return b.m.proof, nil
	}
	return b.m.members.Prove(ctx, b.m.sys.Boxes(b.tree.Steps()))
}
