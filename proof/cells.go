package proof

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/parallel"
)

// MaxCells bounds the number of cells in a proof.
const MaxCells = 1024

// Cells is the argument that splits the occupancies by scores. Cell k is where
// Scores[k]·d is the largest score, so the cells leave nothing out, whatever the
// scores are. There, gⱼ·d ≥ 0 for each exact difference gⱼ = Scores[k] − Scores[j].
//
// Every occupancy has Σd = 1 and Ad = b. So in cell k, with W = diag(1/q) for
// that cell's policy, adding terms that are 0 or positive gives
//
//	dᵀWd ≤ dᵀWd + (bΣd − Ad)ᵀ·Flows·d + Σⱼ (gⱼ·d)(Sides[j]·d + Σₗ Corners[j][l] gₗ·d).
//
// The right side is dᵀHd for a matrix H, and at most the largest entry of (H + Hᵀ)/2.
type Cells struct {
	Scores [][]float64 // cells × pairs
	// Cell is called once for each cell, in order, so only one need be in memory.
	Cell func(k int) Cell
}

// A Cell holds the multipliers for one cell. Sides and Corners may not be negative.
type Cell struct {
	Policy  int
	Flows   [][]float64 // states × pairs
	Sides   [][]float64 // cells × pairs
	Corners [][]float64 // cells × cells
}

func (c Cells) encode(e *encoder) {
	e.count(kindCells)
	e.count(len(c.Scores))
	e.matrix(c.Scores)
	for k := range c.Scores {
		cell := c.Cell(k)
		e.count(cell.Policy)
		e.matrix(cell.Flows)
		e.matrix(cell.Sides)
		e.matrix(cell.Corners)
	}
}

// checkCells reads and checks one cell at a time.
func (f *Flow) checkCells(d *decoder, weights [][]float64) (radius float64) {
	pairs, count := f.space.NumPairs(), d.count(MaxCells+1)
	if count == 0 {
		d.fail(rejected("it has no cells"))
	}
	scores, finite := d.matrix(count, pairs), 0
	for _, w := range weights {
		if slices.Max(w) < math.Inf(1) {
			finite++
		}
	}
	for k := 0; k < count && d.err == nil; k++ {
		cell := Cell{d.count(len(weights)), d.matrix(f.space.NumStates(), pairs), d.matrix(count, pairs), d.matrix(count, count)}
		if d.err == nil && slices.ContainsFunc(slices.Concat(cell.Sides, cell.Corners), func(row []float64) bool { return slices.Min(row) < 0 }) {
			d.fail(rejected("a multiplier of a cell's side is negative"))
		}
		if d.err == nil {
			h := f.newForm(scores, k, cell, weights[cell.Policy])
			h.deterministic = count == 1 || finite == 1
			radius = max(radius, h.largest(d))
		}
	}
	return radius
}

// A form bounds H entry by entry. Row i of H is a sum of rows of multipliers
// with coefficients of known sign, so each row is kept widened both ways, and
// each coefficient takes the version that can only raise the sum.
type form struct {
	*Flow
	weights      []float64
	differences  [][]float64
	flows, sides []widened
	start        []float64 // above bᵀ·Flows
	// If all cells must use one policy, the function bounded is convex. A
	// deterministic policy then attains its maximum, and never takes two actions
	// in one state, so those entries do not count.
	deterministic bool
}

type widened struct{ low, high []float64 }

// widen takes over its arguments.
func widen(row, magnitude []float64, slop float64) widened {
	for i, x := range row {
		margin := slop * math.Abs(magnitude[i])
		row[i], magnitude[i] = x-margin, x+margin
	}
	return widened{row, magnitude}
}

func (f *Flow) newForm(scores [][]float64, k int, cell Cell, weights []float64) *form {
	pairs, slop := len(weights), f.Slop+float64(len(scores))*0x1p-50
	h := &form{Flow: f, weights: floats.ScaleTo(make([]float64, pairs), 1+slop, weights), start: make([]float64, pairs)}
	for s, row := range cell.Flows {
		h.flows = append(h.flows, widen(row, slices.Clone(row), slop))
		floats.AddScaled(h.start, (1-f.space.Discount)*f.space.Start[s], h.flows[s].high)
	}
	for _, other := range scores {
		// A rounded difference has the exact one's sign, and a relative error that slop covers.
		h.differences = append(h.differences, floats.SubTo(make([]float64, pairs), scores[k], other))
	}
	for j, row := range cell.Sides {
		magnitude := slices.Clone(row)
		for l, corner := range cell.Corners[j] {
			for i := 0; i < pairs && corner > 0; i++ {
				row[i] += corner * h.differences[l][i]
				magnitude[i] += corner * math.Abs(h.differences[l][i])
			}
		}
		h.sides = append(h.sides, widen(row, magnitude, slop))
	}
	return h
}

// row stores upper bounds on row i of H, from a column on, in dst.
func (h *form) row(dst []float64, i, from int) {
	to := from + len(dst)
	floats.SubTo(dst, h.start[from:to], h.flows[h.space.State[i]].low[from:to])
	next, probability := h.space.Row(i)
	for e, t := range next {
		floats.AddScaled(dst, h.space.Discount*probability[e], h.flows[t].high[from:to])
	}
	for j, side := range h.sides {
		if g := h.differences[j][i]; g > 0 {
			floats.AddScaled(dst, g, side.high[from:to])
		} else if g < 0 {
			floats.AddScaled(dst, g, side.low[from:to])
		}
	}
	if from <= i && i < to {
		dst[i-from] += h.weights[i]
	}
}

// largest bounds the entries of (H + Hᵀ)/2, block by block. A NaN is kept.
func (h *form) largest(d *decoder) float64 {
	pairs := len(h.weights)
	side := min(pairs, 192)
	blocks := (pairs + side - 1) / side
	largest := make([]float64, blocks)
	parallel.For(0, blocks, func(_, block int) {
		row, mirror := make([]float64, side), make([]float64, side*side)
		top, bottom := block*side, min(pairs, (block+1)*side)
		for left := top; left < pairs && d.ctx.Err() == nil; left += side {
			right := min(pairs, left+side)
			for j := left; j < right; j++ {
				h.row(mirror[(j-left)*side:][:bottom-top], j, top)
			}
			for i := top; i < bottom; i++ {
				h.row(row[:right-left], i, left)
				largest[block] = max(largest[block], h.largestInRow(i, left, row[:right-left], mirror[i-top:], side))
			}
		}
	})
	d.fail(d.ctx.Err())
	return slices.Max(largest)
}

func (h *form) largestInRow(i, left int, row, mirror []float64, stride int) (largest float64) {
	state := h.space.State
	for at, entry := range row {
		entry = (entry + mirror[at*stride]) / 2
		if j := left + at; entry <= largest && entry >= -math.MaxFloat64 || h.deterministic && j != i && state[j] == state[i] {
			continue
		}
		largest = max(largest, math.Abs(entry)) // An overflow to −∞ must not pass either.
	}
	return largest
}
