package cells

import (
	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/internal/kernel"
)

// compile writes the programs for M = (A − b1ᵀ)·diag(√s), with scaled rows. C comes
// from A alone, since MMᵀ is singular; MᵀC⁻¹M is still the projection on M's rows.
func (b *Basis) compile() {
	states, place := b.NumStates(), b.gram.Place
	start, sum := states, states+1
	b.multiply.Set(sum)
	for i, root := range b.root {
		b.multiply.Term(i, root)
	}
	for s, row := range b.Rows {
		b.multiply.Set(int(place[s]))
		for _, term := range row {
			b.multiply.Term(int(term.Index), term.Value*b.rowScale[s]*b.root[term.Index])
		}
		b.update.Merge(s)
		b.update.Term(int(place[s]), relax)
	}
	b.update.Merge(start)
	b.update.Term(start, relax)

	first, last := new(kernel.Program[float32]), new(kernel.Program[float32])
	last.Set(start)
	for s, mass := range b.B {
		if mass > 0 {
			first.Merge(int(place[s]))
			first.Term(sum, -mass*b.rowScale[s])
			last.Term(int(place[s]), mass*b.rowScale[s])
		}
	}
	b.solve = append(b.solve, first)
	b.compileSolve()
	b.solve = append(b.solve, last)

	for i, column := range b.Columns {
		b.expand.Set(i)
		b.expand.Term(start, -b.root[i]/2)
		for _, term := range column {
			b.expand.Term(int(term.Index), term.Value*b.rowScale[term.Index]*b.root[i]/2)
		}
	}
}

// compileSolve substitutes forward, divides by the pivots, and substitutes back.
func (b *Basis) compileSolve() {
	f := b.gram
	earlier, later := make([][]flow.Term, f.Size()), make([][]flow.Term, f.Size())
	divide := new(kernel.Program[float32])
	for j, s := range f.Order {
		divide.Set(j)
		divide.Term(j, f.Inverse[j]/b.rowScale[s]/b.rowScale[s])
		for e := f.First[j]; e < f.First[j+1]; e++ {
			weight := f.Lower[e] * f.Inverse[j] * b.rowScale[f.Order[f.Later[e]]] / b.rowScale[s]
			earlier[f.Later[e]] = append(earlier[f.Later[e]], flow.Term{Index: int32(j), Value: weight})
			later[j] = append(later[j], flow.Term{Index: f.Later[e], Value: weight})
		}
	}
	groups := (f.Size() + kernel.Wide - 1) / kernel.Wide
	for group := range groups {
		b.substitute(earlier, group*kernel.Wide, false)
	}
	b.solve = append(b.solve, divide)
	for group := groups - 1; group >= 0; group-- {
		b.substitute(later, group*kernel.Wide, true)
	}
}

// substitute adds the steps for a group of rows of a triangular factor. Rows that
// share most of their sources, as the factor's dense parts do, take one wide step.
func (b *Basis) substitute(rows [][]flow.Term, first int, backward bool) {
	group := rows[first:min(len(rows), first+kernel.Wide)]
	inGroup := func(term flow.Term) bool { return int(term.Index) >= first && int(term.Index) < first+len(group) }
	shared, terms := map[int32][kernel.Wide]float64{}, 0
	var sources []int32
	for r, row := range group {
		for _, term := range row {
			if weights, seen := shared[term.Index]; !inGroup(term) {
				if weights[r], terms = term.Value, terms+1; !seen {
					sources = append(sources, term.Index)
				}
				shared[term.Index] = weights
			}
		}
	}
	wide := len(group) == kernel.Wide && terms > 5*len(sources)/2+40
	if wide {
		stage := new(kernel.Program[float32])
		stage.Merge(first)
		for _, source := range sources {
			stage.Terms4(int(source), shared[source])
		}
		b.solve = append(b.solve, stage, new(kernel.Program[float32]))
	}
	stage := b.solve[len(b.solve)-1]
	for r := range group {
		if backward {
			r = len(group) - 1 - r
		}
		begun := false
		for _, term := range group[r] {
			if wide && !inGroup(term) {
				continue
			} else if !begun {
				stage.Merge(first + r)
			}
			stage.Term(int(term.Index), term.Value)
			begun = true
		}
	}
}
