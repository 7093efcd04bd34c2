// Package cells searches for the proof.Cells argument, and for the centres and
// scores that make its bound small.
//
// For one cell, extend d by a slack for each other cell, so that Md = 0 holds the
// flow equations and the slacks' definitions. The best bound is the value of
//
//	maximise Σ Xᵢᵢ/qᵢ over symmetric X ≥ 0 with MX = 0 and Σ over pairs of X = 1,
//
// where X stands for ddᵀ; the multipliers V of MX = 0 are the proof. A primal–dual
// iteration solves it, preconditioned by (M·diag(s)·Mᵀ)⁻¹ for a fixed occupancy s.
// Each pair's coordinate is divided by √s and each row of M has length 1, which
// makes float32 enough. Only repair.go works in the original units.
package cells

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/internal/kernel"
	"github.com/polycover/polycover/internal/sparse"
)

const (
	lanes = kernel.Lanes32
	side  = kernel.TileSide
	// relax lengthens every step. Below 2 the iteration still converges.
	relax = 1.8
)

func panelsFor(size int) int { return (size + lanes - 1) / lanes }

// A Basis holds what all cells of a model share. It is safe for concurrent use.
type Basis struct {
	*flow.System
	scale, root []float64 // s and √s
	rowScale    []float64 // what gives each row of A·diag(√s) length 1
	gram        *sparse.Factor
	rho         float64 // the primal step is 1/ρ

	roots []kernel.Row32 // √s, in lanes
	// On a panel Y, these give T = MY, T ← C⁻¹T, V += T and G = MᵀV/2 for the flow
	// rows. T and V have one more row, bᵀV, and T another, √sᵀY.
	// T's rows are in the factor's order.
	multiply, update, expand kernel.Program[float32]
	solve                    []*kernel.Program[float32]

	sweeper *flow.Sweeper
	scratch sync.Pool
}

// NewBasis takes an occupancy that is positive on every pair. A stiffness below 1
// finds bad policies sooner, and multipliers later.
func NewBasis(sys *flow.System, scale []float64, stiffness float64) *Basis {
	b := &Basis{System: sys, scale: scale, gram: sys.NewGram(), sweeper: sys.NewSweeper()}
	b.rho = stiffness * max(2.5, math.Pow(float64(len(scale)), 0.75)/14)
	b.roots = make([]kernel.Row32, panelsFor(len(scale)+MaxCells))
	for i, s := range scale {
		b.root = append(b.root, math.Sqrt(s))
		b.roots[i/lanes][i%lanes] = float32(b.root[i])
	}
	for _, row := range sys.Rows {
		square := 0.0
		for _, term := range row {
			square += term.Value * term.Value * scale[term.Index]
		}
		b.rowScale = append(b.rowScale, 1/math.Sqrt(square))
	}
	sys.FactorGram(b.gram, scale)
	b.compile()
	return b
}

// project removes from a scaled score what is 0 on every occupancy. What is left
// is orthogonal to M's flow rows, so C has separate blocks for flows and slacks.
func (b *Basis) project(score []float64) {
	offset := floats.Dot(score, b.root)
	floats.Mul(score, b.root)
	y, work := make([]float64, b.NumStates()), make([]float64, b.NumStates())
	for s, row := range b.Rows {
		y[s] = flow.Dot(row, score)
	}
	b.gram.Solve(y, work)
	for i, column := range b.Columns {
		score[i] = score[i]/b.root[i] + b.root[i]*(offset-flow.Dot(column, y))
	}
}

// Work returns about how many vector operations one step of so many cells takes.
func (b *Basis) Work(cells int) float64 {
	size := b.NumPairs() + cells
	terms := b.multiply.Terms() + b.update.Terms() + b.expand.Terms() + (cells+4)*size
	for _, stage := range b.solve {
		terms += stage.Terms()
	}
	return float64(cells) * float64(terms*panelsFor(size)+5000)
}

// Seconds guesses how long some steps take on one thread.
func (b *Basis) Seconds(cells, steps int) float64 { return 1.3e-9 * float64(steps) * b.Work(cells) }

// MaxMemory bounds the bytes that the searches on a model may take at one time.
const MaxMemory = 3.7e9

// large reports whether a model's matrices are far too big for any cache. Then
// all threads work on one cell at a time, and X has no running mean.
func large(sys *flow.System) bool { return sys.NumPairs() > 3000 }

// Memory returns about how many bytes some searches need, with a proof for one of them and a smaller one kept.
func Memory(sys *flow.System, searches, cells int) float64 {
	size, count := float64(sys.NumPairs()+cells+lanes), float64(cells)
	square, v := size*size, float64(sys.NumStates()+2*cells)*size
	x, workspaces := 2*square, 4*square
	if !large(sys) {
		x, workspaces = 2*x, 2*workspaces
	}
	return float64(searches)*count*(x+8*v) + workspaces + (8*count+24)*v
}

// Fits reports whether there is room for a search with so many cells.
func Fits(sys *flow.System, cells int) bool {
	return cells <= MaxCells && Memory(sys, 1, cells) <= MaxMemory
}
