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
	upper       []float64 // bounds on each pair's occupancy
	rowScale    []float64 // what gives each row of A·diag(√s) length 1
	gram        *sparse.Factor
	rho         float64 // the primal step is 1/ρ

	roots []kernel.Row32 // √s, in lanes
	// On a panel Y, these give T = MY, T ← C⁻¹T, V += T and G = MᵀV/2 for the flow
	// rows. T and V have one more row, bᵀV, and T another, √sᵀY.
	multiply, solve, update, expand kernel.Program[float32]

	sweeper *flow.Sweeper
	scratch sync.Pool
}

// NewBasis takes an occupancy that is positive on every pair, and upper bounds on all
// occupancies. A stiffness below 1 finds bad policies sooner, and multipliers later.
func NewBasis(sys *flow.System, scale, upper []float64, stiffness float64) *Basis {
	b := &Basis{System: sys, scale: scale, upper: upper, gram: sys.NewGram(), sweeper: sys.NewSweeper()}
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

// compile writes the programs for M = (A − b1ᵀ)·diag(√s), with scaled rows. C comes
// from A alone, since MMᵀ is singular; MᵀC⁻¹M is still the projection on M's rows.
func (b *Basis) compile() {
	states := b.NumStates()
	start, sum := states, states+1
	for s, row := range b.Rows {
		b.multiply.Set(s)
		for _, term := range row {
			b.multiply.Term(int(term.Index), term.Value*b.rowScale[s]*b.root[term.Index])
		}
	}
	b.multiply.Set(sum)
	for i, root := range b.root {
		b.multiply.Term(i, root)
	}
	b.compileSolve(sum)
	b.solve.Set(start)
	for s, mass := range b.B {
		if mass > 0 {
			b.solve.Term(s, mass*b.rowScale[s])
		}
	}
	for row := range states + 1 {
		b.update.Merge(row)
		b.update.Term(row, relax)
	}
	for i, column := range b.Columns {
		b.expand.Set(i)
		b.expand.Term(start, -b.root[i]/2)
		for _, term := range column {
			b.expand.Term(int(term.Index), term.Value*b.rowScale[term.Index]*b.root[i]/2)
		}
	}
}

// compileSolve subtracts b times the row sum from T, and substitutes forward and back.
func (b *Basis) compileSolve(sum int) {
	f := b.gram
	earlier := make([][]flow.Term, f.Size())
	for j, s := range f.Order {
		if len(earlier[j]) > 0 || b.B[s] > 0 {
			b.solve.Merge(int(s))
		}
		if b.B[s] > 0 {
			b.solve.Term(sum, -b.B[s]*b.rowScale[s])
		}
		for _, term := range earlier[j] {
			b.solve.Term(int(term.Index), term.Value*b.rowScale[s])
		}
		for e := f.First[j]; e < f.First[j+1]; e++ {
			earlier[f.Later[e]] = append(earlier[f.Later[e]], flow.Term{Index: s, Value: f.Lower[e] * f.Inverse[j] / b.rowScale[s]})
		}
	}
	for j := f.Size() - 1; j >= 0; j-- {
		s := f.Order[j]
		scale := f.Inverse[j] / b.rowScale[s]
		b.solve.Set(int(s))
		b.solve.Term(int(s), scale/b.rowScale[s])
		for e := f.First[j+1] - 1; e >= f.First[j]; e-- {
			t := f.Order[f.Later[e]]
			b.solve.Term(int(t), scale*f.Lower[e]*b.rowScale[t])
		}
	}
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
	terms := b.multiply.Terms() + b.solve.Terms() + b.update.Terms() + b.expand.Terms() + 2*(cells-1)*size + 4*size
	return float64(cells) * float64(terms*panelsFor(size)+5000)
}

// Memory returns about how many bytes a search with so many cells needs on a model.
func Memory(sys *flow.System, cells int) float64 {
	size, rows := float64(sys.NumPairs()+cells+lanes), float64(sys.NumStates()+cells)
	return float64(cells)*(4*size*size+32*rows*size) + float64(min(cells, 2))*4*size*size
}

// MaxMemory bounds the bytes that all searches at one time may take.
const MaxMemory = 2 << 30

// Fits reports whether there is room for a search with so many cells, and a copy of it.
func Fits(sys *flow.System, cells int) bool {
	return cells <= MaxCells && 2*Memory(sys, cells) <= MaxMemory
}
