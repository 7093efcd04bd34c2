package geometry

import (
	"context"
	"math"
	"slices"

	"github.com/polycover/polycover/internal/boxes"
	"github.com/polycover/polycover/internal/lp"
	"github.com/polycover/polycover/proof"
	"github.com/polycover/polycover/radius"
)

// forBoxes writes the polytope as equations. Its last coordinates are the
// weights α on the corners: Σα = 1 and, unless it is the simplex, d = Σ α·vertex.
func (p *Problem) forBoxes() boxes.Problem {
	polytope := &proof.Polytope{First: []int32{0}, B: []float64{1}, Slop: p.slop()}
	problem := boxes.Problem{Polytope: polytope, Weights: make([][]float64, len(p.weights))}
	endColumn := func(unit float64, coordinate int) {
		polytope.First, problem.Unit = append(polytope.First, int32(len(polytope.Row))), append(problem.Unit, unit)
		for k, weights := range p.weights {
			if problem.Weights[k] = append(problem.Weights[k], 0); coordinate >= 0 {
				problem.Weights[k][len(problem.Unit)-1] = weights[coordinate] * (1 + p.slop())
			}
		}
	}
	add := func(row int, value float64) {
		polytope.Row, polytope.Value = append(polytope.Row, int32(row)), append(polytope.Value, value)
	}
	var live []int // the coordinates that are not 0 everywhere
	for i := range p.coordinates {
		if p.vertices == nil {
			add(0, 1)
			endColumn(1, i)
			continue
		}
		largest := 0.0
		for _, vertex := range p.vertices {
			largest = max(largest, vertex[i])
		}
		if largest > 0 {
			live, polytope.B = append(live, i), append(polytope.B, 0)
			add(len(live), -1)
			endColumn(min(1, largest*(1+p.slop())), i)
		}
	}
	for _, vertex := range p.vertices {
		add(0, 1)
		for row, i := range live {
			add(row+1, vertex[i])
		}
		endColumn(1, -1)
	}
	return problem
}

// narrow runs branch and bound until the gap is closed and sigma, if not 0, is decided.
func (p *Problem) narrow(ctx context.Context, r *Result, gap, sigma float64) {
	tree, corners := boxes.NewTree(p.forBoxes()), len(p.corners())
	for {
		target := (1 + gap) * r.Radius.Lower
		if sigma >= r.Radius.Lower {
			target = min(target, sigma)
		}
		if r.Radius.Upper <= target {
			return
		}
		if target *= 1 - 1e-12; tree.Done(target) || tree.Bytes > boxes.MaxBytes || ctx.Err() != nil {
			r.Stopped = radius.Stalled
			return
		}
		tree.Advance(ctx, target, (2*r.Radius.Lower+target)/3)
		if r.Radius.Upper = min(r.Radius.Upper, tree.Bound()); tree.Best != nil {
			r.consider(p, p.mix(tree.Best[len(tree.Best)-corners:]))
		}
	}
}

// relaxation returns the bound of the semidefinite relaxation in the weights α on
// the corners. With the cuts X ≥ 0 and X·1 = α, its optimum is X = diag α, so it is
// the linear program max over α of min over k of Σ α·D2(corner‖qₖ). No convex
// relaxation is tighter, and none can pass the best single centre's radius.
func (p *Problem) relaxation() float64 {
	corners, count := p.corners(), len(p.weights)
	payoffs := make([][]float64, count)
	for k, weights := range p.weights {
		for _, corner := range corners {
			payoffs[k] = append(payoffs[k], divergence(corner, weights))
		}
	}
	game := lp.New(count+1, len(corners)+1)
	value, first := len(corners), len(corners)+1
	game.High[value] = math.Inf(1)
	for k, row := range payoffs {
		largest := slices.Max(row)
		for v, payoff := range row {
			game.Row(k)[v], game.Row(count)[v], game.High[v] = payoff/largest, 1, 1
		}
		game.Row(k)[value], game.High[first+k], game.High[value] = -1/largest, 2, min(game.High[value], 2*largest)
	}
	game.Low[first+count], game.High[first+count] = 1, 1
	game.SetBasis(nil)
	game.Maximise(value, 0, 100+20*count)
	duals := make([]float64, count+1)
	game.Duals(duals)

	// Any mix of the centres gives a bound, so nothing rests on the solver.
	mixed, mass := make([]float64, len(corners)), 0.0
	for k, row := range payoffs {
		share := max(0, -duals[k]) / slices.Max(row)
		for v, payoff := range row {
			mixed[v] += share * payoff
		}
		mass += share
	}
	if bound := slices.Max(mixed) / mass * (1 + p.slop()); bound < game.High[value] {
		return bound
	}
	return game.High[value] / 2 * (1 + p.slop())
}
