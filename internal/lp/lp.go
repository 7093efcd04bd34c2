// Package lp is a dense dual simplex method for small problems that are solved
// millions of times with small changes.
//
// The variables are the columns x and then the rows z = Ax, and each lies between
// finite bounds. So every basis can be made dual feasible by moving variables to
// their other bound, and any change to the bounds, the objective or A is followed
// by a warm start. The answers are guesses: callers prove what they need from Duals.
package lp

import (
	"math"
	"slices"

	"github.com/polycover/polycover/internal/kernel"
)

// A Problem holds A, the bounds and a basis. Scale each row's largest entry to about 1.
type Problem struct {
	// Low and High bound the variables. Change them freely between solves.
	Low, High []float64
	// Pivots counts the work done.
	Pivots int

	rows, columns, stride int
	matrix                []float64
	// Row r of the tableau gives basic[r] in terms of the nonbasic variables. One more row holds the objective.
	tableau         []float64
	basic, nonbasic []int32
	place           []int32   // of each variable: its row, or the complement of its column
	side            []float64 // by column: 1 at the lower bound, −1 at the upper
	age             int       // pivots since the tableau was built from the matrix

	objective  int
	infeasible int // the row that proves it, or −1

	values, position []float64 // of the basic and the nonbasic variables
	movable          []float64 // side, or 0 for a fixed variable
	pivotRow, factor []float64
	candidates       []int32
	ratios           []float64
}

// New returns a problem whose matrix and bounds are 0.
func New(rows, columns int) *Problem {
	stride := (columns + kernel.Chunk - 1) / kernel.Chunk * kernel.Chunk
	p := &Problem{
		Low: make([]float64, columns+rows), High: make([]float64, columns+rows), rows: rows, columns: columns, stride: stride,
		matrix: make([]float64, rows*stride), tableau: make([]float64, (rows+1)*stride),
		basic: make([]int32, rows), nonbasic: make([]int32, columns), place: make([]int32, columns+rows),
		side: slices.Repeat([]float64{1}, columns), values: make([]float64, rows), position: make([]float64, stride),
		movable: make([]float64, columns), pivotRow: make([]float64, stride), factor: make([]float64, rows+1),
		candidates: make([]int32, columns+1), ratios: make([]float64, columns),
	}
	p.SetBasis(nil)
	return p
}

// CopyFrom makes p the same problem at the same basis as another of its shape.
// It leaves out the matrix's first fixedRows rows, which must be equal already.
func (p *Problem) CopyFrom(other *Problem, fixedRows int) {
	copy(p.Low, other.Low)
	copy(p.High, other.High)
	copy(p.matrix[fixedRows*p.stride:], other.matrix[fixedRows*p.stride:])
	copy(p.tableau, other.tableau)
	copy(p.basic, other.basic)
	copy(p.nonbasic, other.nonbasic)
	copy(p.place, other.place)
	copy(p.side, other.side)
	p.age = other.age
}

// Row returns a row of A. Call SetBasis after changing it, or use ChangeRow.
func (p *Problem) Row(row int) []float64 { return p.matrix[row*p.stride:][:p.columns] }

func (p *Problem) tableauRow(row int) []float64 { return p.tableau[row*p.stride:][:p.stride] }

// Basis returns the basic variables.
func (p *Problem) Basis() []int32 { return slices.Clone(p.basic) }

// SetBasis rebuilds the tableau from A, with as many of the given variables basic as is safe.
func (p *Problem) SetBasis(basis []int32) {
	copy(p.tableau, p.matrix)
	clear(p.tableauRow(p.rows))
	for j := range int32(p.columns) {
		p.nonbasic[j], p.place[j], p.side[j] = j, ^j, 1
	}
	for r := range int32(p.rows) {
		p.basic[r], p.place[int32(p.columns)+r] = int32(p.columns)+r, r
	}
	open := slices.Repeat([]bool{true}, p.rows)
	for _, variable := range basis {
		if int(variable) >= p.columns {
			open[int(variable)-p.columns] = false
		}
	}
	for _, variable := range basis {
		best, largest := -1, 1e-7
		for r := 0; r < p.rows && int(variable) < p.columns; r++ {
			if entry := math.Abs(p.tableau[r*p.stride+int(variable)]); open[r] && entry > largest {
				best, largest = r, entry
			}
		}
		if best >= 0 {
			p.pivot(best, int(variable))
			open[best] = false
		}
	}
	p.age = 0
}

// Refresh rebuilds the tableau if rounding errors have had time to build up.
func (p *Problem) Refresh() {
	if p.age > 100+10*p.rows {
		p.SetBasis(p.Basis())
	}
}

// ChangeRow sets some entries of a row of A, and keeps the basis.
func (p *Problem) ChangeRow(row int, columns []int32, entries []float64) {
	change, own := p.pivotRow, p.Row(row) // of the row's variable, in terms of the nonbasic ones
	clear(change)
	for at, j := range columns {
		step := entries[at] - own[j]
		if own[j] = entries[at]; p.place[j] < 0 {
			change[^p.place[j]] += step
		} else {
			kernel.AddScaled(change, step, p.tableauRow(int(p.place[j])))
		}
	}
	place := p.place[p.columns+row]
	if place >= 0 {
		kernel.AddScaled(p.tableauRow(int(place)), 1, change)
		return
	}
	// The new variable is the old one plus the change, so solve for the old one.
	scale := 1 + change[^place]
	if math.Abs(scale) < 1e-3 {
		p.SetBasis(p.Basis())
		return
	}
	for r := range p.factor {
		p.factor[r] = -p.tableau[r*p.stride+int(^place)] / scale
	}
	kernel.RankOne(p.tableau, p.factor, change)
	p.age++
}

// pivot exchanges a row's basic variable and a column's nonbasic one. It leaves the old column in factor.
func (p *Problem) pivot(row, column int) {
	own := p.tableauRow(row)
	inverse := 1 / own[column]
	for r, at := 0, column; r < len(p.factor); r, at = r+1, at+p.stride {
		p.factor[r], p.tableau[at] = p.tableau[at], 0
	}
	own[column], p.factor[row] = -1, 0
	clear(p.pivotRow)
	kernel.AddScaled(p.pivotRow, -inverse, own)
	copy(own, p.pivotRow)
	kernel.RankOne(p.tableau, p.factor, p.pivotRow)
	leaving, entering := p.basic[row], p.nonbasic[column]
	p.basic[row], p.nonbasic[column] = entering, leaving
	p.place[entering], p.place[leaving] = int32(row), ^int32(column)
	p.Pivots, p.age = p.Pivots+1, p.age+1
}

// Value returns a variable's value in the last solve.
func (p *Problem) Value(variable int) float64 {
	place := p.place[variable]
	if place < 0 {
		return p.position[^place]
	}
	return p.values[place]
}

// Duals stores a multiplier y for each row, such that what the last solve
// maximised is y·z plus multiples of the columns. If the problem was infeasible,
// that was one variable, which cannot come within its bounds.
func (p *Problem) Duals(y []float64) {
	row, scale, objective := p.rows, 1.0, p.objective
	if p.infeasible >= 0 {
		row, objective = p.infeasible, int(p.basic[p.infeasible])
		scale = math.Copysign(1, p.Low[objective]-p.values[row])
	}
	costs := p.tableauRow(row)
	for r, place := range p.place[p.columns:] {
		if y[r] = 0; place < 0 {
			y[r] = scale * costs[^place]
		}
	}
	if objective >= p.columns {
		y[objective-p.columns] -= scale
	}
}
