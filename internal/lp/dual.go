package lp

import (
	"math"

	"github.com/polycover/polycover/internal/kernel"
)

// A Status says how a solve ended.
type Status int

// Duals give a valid bound after any of these.
const (
	Optimal Status = iota
	Infeasible
	Unfinished
)

const (
	feasibility = 1e-9
	leastPivot  = 1e-9
)

// Maximise maximises a column, in at most so many pivots. A share
// of the previous objective may be kept, to break ties.
func (p *Problem) Maximise(variable int, kept float64, pivots int) Status {
	p.objective, p.infeasible = variable, -1
	p.setObjective(kept)
	for range pivots {
		row, excess := p.leavingRow()
		if row < 0 {
			return Optimal
		}
		if !p.step(row, excess) {
			p.infeasible = row
			return Infeasible
		}
	}
	return Unfinished
}

// setObjective also puts each nonbasic variable at the bound that the objective favours.
func (p *Problem) setObjective(kept float64) {
	costs := p.tableauRow(p.rows)
	copy(p.pivotRow, costs)
	clear(costs)
	kernel.AddScaled(costs, kept, p.pivotRow)
	if place := p.place[p.objective]; place >= 0 {
		kernel.AddScaled(costs, 1, p.tableauRow(int(place)))
	} else {
		costs[^place]++
	}
	sides, movable, position := p.side[:len(p.nonbasic)], p.movable[:len(p.nonbasic)], p.position[:len(p.nonbasic)]
	for j, variable := range p.nonbasic {
		side := sides[j]
		if costs[j]*side > 1e-12 {
			side = -side
		}
		low, high := p.Low[variable], p.High[variable]
		sides[j], movable[j], position[j] = side, side, (low*(1+side)+high*(1-side))/2
		if low == high {
			movable[j] = 0
		}
	}
	kernel.Multiply(p.values, p.tableau, p.position)
}

// leavingRow picks the basic variable that is farthest out of bounds, and says how far above them it is.
func (p *Problem) leavingRow() (row int, excess float64) {
	// Once the objective cannot reach its own lower bound, nothing else matters.
	if row = int(p.place[p.objective]); row >= 0 {
		if excess = p.values[row] - p.Low[p.objective]; excess < -feasibility {
			return row, excess
		}
	}
	row = -1
	worst := feasibility
	for r, variable := range p.basic {
		if below, above := p.Low[variable]-p.values[r], p.values[r]-p.High[variable]; below > worst {
			row, worst, excess = r, below, -below
		} else if above > worst {
			row, worst, excess = r, above, above
		}
	}
	return row, excess
}

// step brings a row's variable to its bound, by the bound-flipping ratio test:
// the cheapest variables cross their whole range, until one need not. It reports
// false if all of them together are not enough.
func (p *Problem) step(row int, excess float64) bool {
	entries, costs, sign := p.tableauRow(row)[:p.columns], p.tableauRow(p.rows)[:p.columns], -math.Copysign(1, excess)
	count := 0
	for j, side := range p.movable[:len(entries)] {
		p.candidates[count] = int32(j)
		count += int(math.Float64bits(leastPivot-sign*side*entries[j]) >> 63) // A branch here is a coin toss.
	}
	candidates, ratios := p.candidates[:count], p.ratios[:count]
	for at, j := range candidates {
		ratios[at] = (math.Abs(costs[j]) + 1e-11) / math.Abs(entries[j]) // Ties go to the larger pivot.
	}
	for left, flips := math.Abs(excess), 0; flips < count; flips++ {
		cheapest := flips + least(ratios[flips:])
		j := candidates[cheapest]
		candidates[cheapest], ratios[cheapest], candidates[flips] = candidates[flips], ratios[flips], j
		variable := p.nonbasic[j]
		if left -= math.Abs(entries[j]) * (p.High[variable] - p.Low[variable]); left < feasibility {
			p.exchange(row, int(j), candidates[:flips], -sign)
			return true
		}
	}
	return false
}

// least finds the smallest of some positive numbers. With the index in their low
// bits, an integer minimum does it without a branch.
func least(values []float64) int {
	const index = 1<<16 - 1
	smallest := uint64(math.MaxUint64)
	for at, value := range values {
		smallest = min(smallest, math.Float64bits(value)&^index|uint64(at))
	}
	return int(smallest & index)
}

// exchange flips some variables and pivots. The leaving variable rests at its upper bound if above is 1.
func (p *Problem) exchange(row, column int, flipped []int32, above float64) {
	for _, j := range flipped {
		variable := p.nonbasic[j]
		move := p.side[j] * (p.High[variable] - p.Low[variable])
		p.side[j], p.movable[j], p.position[j] = -p.side[j], -p.side[j], p.position[j]+move
		for r, at := 0, int(j); r < len(p.values); r, at = r+1, at+p.stride {
			p.values[r] += move * p.tableau[at]
		}
	}
	leaving := p.basic[row]
	rest := p.Low[leaving]
	if above > 0 {
		rest = p.High[leaving]
	}
	move := (rest - p.values[row]) / p.tableau[row*p.stride+column]
	p.pivot(row, column)
	for r, entry := range p.factor[:len(p.values)] {
		p.values[r] += move * entry
	}
	p.values[row] = p.position[column] + move
	p.side[column], p.movable[column], p.position[column] = -above, -above, rest
	if p.Low[leaving] == p.High[leaving] {
		p.movable[column] = 0
	}
}
