package cells

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/internal/kernel"
	"github.com/polycover/polycover/internal/parallel"
	"github.com/polycover/polycover/proof"
)

// repairTolerance is the share of the bound that unfinished value iteration may cost.
const repairTolerance = 2e-4

// A repair turns a cell's approximate V into multipliers with a good bound.
//
// Each column of E = W − (MᵀV + VᵀM)/2 is a reward. Its best value function, added
// to that column of V, leaves no entry above the column's best value c. Doing the
// same for the vector c leaves no entry above the best value of c.
type repair struct {
	*cell
	weights     []float64
	differences [][]float64 // the slacks' rows on the pairs, in original units
	// V's flow and slack rows, bᵀV, and the changes to V's columns.
	flows, slacks, changes [][]float64
	start                  []float64
	// unit is how large an entry of E gets in each coordinate. lift is a value
	// function whose prices are at least unit.
	unit, lift, prices []float64
	bound              float64 // an estimate
}

// certify returns the multipliers for a centre with the given upper bounds on 1/q.
func (c *cell) certify(ctx context.Context, weights []float64) proof.Cell {
	r := c.newRepair(weights)
	best := make([]float64, c.size())
	parallel.For(0, (c.size()+flow.Lanes-1)/flow.Lanes, func(_, batch int) {
		if ctx.Err() == nil {
			r.repairColumns(ctx, batch*flow.Lanes, best[batch*flow.Lanes:min(len(best), (batch+1)*flow.Lanes)])
		}
	})
	if ctx.Err() != nil {
		return proof.Cell{}
	}
	solver := c.Solver()
	defer solver.Release()
	reward, moved := r.onPairs(best)
	var vertex flow.Vertex
	solver.Maximise(reward, &vertex)
	r.dominate(vertex.Values, reward, 1)
	last := slices.Concat(vertex.Values, moved)
	for row, values := range slices.Concat(r.flows, r.slacks) {
		for i, change := range r.changes {
			values[i] += change[row]
		}
		floats.AddConst(last[row], values[:c.NumPairs()])
	}
	return r.eliminateSlacks()
}

func (c *cell) newRepair(weights []float64) *repair {
	pairs := c.NumPairs()
	r := &repair{cell: c, weights: weights, changes: make([][]float64, c.size()), bound: max(1, c.rho*c.meanLevel)}
	original := func(row int, scale float64) []float64 {
		values := c.meanRow(row)
		floats.Scale(scale*c.rho, values)
		floats.Div(values[:pairs], c.root)
		return values
	}
	for s, scale := range c.rowScale {
		r.flows = append(r.flows, original(s, scale))
	}
	r.sumStart()
	for j, side := range c.sides {
		r.differences, r.slacks = append(r.differences, make([]float64, pairs)), append(r.slacks, make([]float64, c.size()))
		if side != nil {
			floats.DivTo(r.differences[j], side, c.root)
			r.slacks[j] = original(c.slackRow(j), 1)
		}
	}
	r.unit = slices.Repeat([]float64{1}, c.size())
	for i, w := range weights {
		r.unit[i] = math.Sqrt(max(w, 1/c.scale[i]))
	}
	solver := c.Solver()
	defer solver.Release()
	var vertex flow.Vertex
	solver.Maximise(r.unit[:pairs], &vertex)
	r.lift = vertex.Values
	for i, column := range c.Columns {
		r.prices = append(r.prices, max(r.unit[i], flow.Dot(column, r.lift)))
	}
	return r
}

func (r *repair) sumStart() {
	r.start = make([]float64, r.size())
	for s, mass := range r.B {
		if mass > 0 {
			floats.AddScaled(r.start, mass, r.flows[s])
		}
	}
}

// product stores row i of MᵀV in dst.
func (r *repair) product(dst []float64, i int) {
	if i >= r.NumPairs() {
		floats.ScaleTo(dst, -1, r.slacks[i-r.NumPairs()])
		return
	}
	floats.ScaleTo(dst, -1, r.start)
	for _, term := range r.Columns[i] {
		floats.AddScaled(dst, term.Value, r.flows[term.Index])
	}
	for j, difference := range r.differences {
		if r.sides[j] != nil {
			floats.AddScaled(dst, difference[i], r.slacks[j])
		}
	}
}

// columns returns some columns of E, less the estimated bound, which keeps their values near 0.
func (r *repair) columns(first, count int) [][]float64 {
	pairs, end := r.NumPairs(), first+count
	window := *r // the same product, on these columns of V only
	window.start, window.flows, window.slacks = r.start[first:end], slices.Clone(r.flows), slices.Clone(r.slacks)
	for _, rows := range [][][]float64{window.flows, window.slacks} {
		for row := range rows {
			rows[row] = rows[row][first:end]
		}
	}
	columns, across := make([][]float64, count), make([]float64, count)
	for lane := range columns {
		columns[lane] = make([]float64, r.size())
		r.product(columns[lane], first+lane)
	}
	for j := range r.size() {
		window.product(across, j)
		for lane, column := range columns {
			column[j] = -(column[j] + across[lane]) / 2
		}
	}
	for i := first; i < min(end, pairs); i++ {
		column := columns[i-first]
		floats.AddConst(-r.bound, column[:pairs])
		own := column[i] + r.weights[i]
		for j, end := r.Pairs(int(r.State[i])); j < end && r.deterministic(); j++ {
			column[j] = math.Inf(-1)
		}
		column[i] = own
	}
	return columns
}

// onPairs moves a column's positive slack entries onto the pairs, through the
// slacks' rows. It returns that reward, and the multipliers of those rows.
func (r *repair) onPairs(column []float64) (reward, multipliers []float64) {
	reward, multipliers = column[:r.NumPairs()], column[r.NumPairs():]
	for j, entry := range multipliers {
		if multipliers[j] = min(0, -entry); entry > 0 {
			floats.AddScaled(reward, entry, r.differences[j])
		}
	}
	return reward, multipliers
}

// repairColumns finds the changes to a batch of V's columns, and stores their best values.
func (r *repair) repairColumns(ctx context.Context, first int, best []float64) {
	states, pairs := r.NumStates(), r.NumPairs()
	columns, rows := r.columns(first, len(best)), make([]kernel.Row64, states+pairs)
	liftCost := floats.Dot(r.B, r.lift)
	var allowed kernel.Row64 // of a lane's residual, per unit of lift
	for lane, column := range columns {
		reward, _ := r.onPairs(column)
		for j, x := range reward {
			rows[states+j][lane] = x
		}
		allowed[lane] = repairTolerance * r.bound * r.unit[first+lane] / (liftCost * liftCost) * (1 - r.Discount)
	}
	open := r.sweeper.Sweep(ctx, rows, func(s int, before, after *kernel.Row64) (lanes uint32) {
		for lane, value := range after {
			if math.Abs(value-before[lane]) > allowed[lane]*r.lift[s] {
				lanes |= 1 << lane
			}
		}
		return lanes
	})
	solver := r.Solver()
	defer solver.Release()
	for lane, column := range columns {
		i, vertex := first+lane, flow.Vertex{Values: flow.Lane(rows[:states], lane)}
		if open>>lane&1 != 0 && ctx.Err() == nil {
			solver.Maximise(column[:pairs], &vertex)
		}
		r.dominate(vertex.Values, column, r.unit[i])
		best[lane] = floats.Dot(r.B, vertex.Values)
		r.changes[i] = append(vertex.Values, column[pairs:]...)
	}
}

// dominate lifts values until their prices pass a reward of the given size, with room for the checker's rounding.
func (r *repair) dominate(values, reward []float64, size float64) {
	raise := 0.0
	for j, column := range r.Columns {
		raise = max(raise, (reward[j]-flow.Dot(column, values))/r.prices[j])
	}
	room := max(1e-10, 16*r.Proof.Slop/(1-r.Discount))
	floats.AddScaled(values, raise+room*size, r.lift)
}

// eliminateSlacks writes each slack as its difference of scores times d, which is the checker's form.
func (r *repair) eliminateSlacks() proof.Cell {
	pairs := r.NumPairs()
	r.sumStart()
	var out proof.Cell
	for j, side := range r.sides {
		out.Sides, out.Corners = append(out.Sides, make([]float64, pairs)), append(out.Corners, make([]float64, r.count))
		if side == nil {
			continue
		}
		column := r.columns(pairs+j, 1)[0]
		for i, entry := range column[:pairs] {
			out.Sides[j][i] = max(0, -2*entry) / r.length[j]
		}
		for l, entry := range column[pairs:] {
			if r.sides[l] != nil {
				out.Corners[j][l] = max(0, -entry) / (r.length[j] * r.length[l])
			}
		}
	}
	for _, row := range r.flows {
		for j, difference := range r.differences {
			floats.AddScaled(row[:pairs], row[pairs+j], difference)
		}
		out.Flows = append(out.Flows, row[:pairs])
	}
	return out
}
