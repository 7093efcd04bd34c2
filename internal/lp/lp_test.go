package lp

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// dualBound is the weak duality bound on weight × a column from any multipliers, which needs no solver.
func dualBound(p *Problem, column int, weight float64, y []float64) (bound float64) {
	costs := make([]float64, p.columns)
	costs[column] = weight
	for row, multiplier := range y {
		for j, entry := range p.Row(row) {
			costs[j] -= multiplier * entry
		}
	}
	for variable, cost := range slices.Concat(costs, y) {
		bound += max(cost*p.Low[variable], cost*p.High[variable])
	}
	return bound
}

// checkAnswer confirms an optimum by a feasible point and a matching bound, and infeasibility by Farkas's lemma.
func checkAnswer(t *testing.T, p *Problem, column int, status Status) {
	t.Helper()
	y := make([]float64, p.rows)
	p.Duals(y)
	if status == Infeasible {
		if bound := dualBound(p, column, 0, y); bound >= 0 {
			t.Fatalf("infeasible, but the multipliers give %v", bound)
		}
		return
	}
	for variable := range p.Low {
		value := p.Value(variable)
		if row := variable - p.columns; row >= 0 {
			value = 0
			for j, entry := range p.Row(row) {
				value += entry * p.Value(j)
			}
		}
		if value < p.Low[variable]-1e-7 || value > p.High[variable]+1e-7 {
			t.Fatalf("status %d: variable %d is %v, outside %v to %v", status, variable, value, p.Low[variable], p.High[variable])
		}
	}
	if bound := dualBound(p, column, 1, y); math.Abs(bound-p.Value(column)) > 1e-7 {
		t.Fatalf("the optimum is %v, but its multipliers prove %v", p.Value(column), bound)
	}
}

func TestWarmStartsStayOptimal(t *testing.T) {
	random, outcomes := rand.New(rand.NewPCG(1, 1)), map[Status]int{}
	for range 200 {
		rows, columns := 1+random.IntN(8), 9+random.IntN(12)
		p := New(rows, columns)
		for row := range rows {
			for j := range columns {
				p.Row(row)[j] = float64(random.IntN(3)) * (random.Float64() - 0.5)
			}
			p.High[columns+row] = float64(random.IntN(2)) // Half of the rows are equations.
		}
		for j := range columns {
			p.High[j] = 1
		}
		p.SetBasis(nil)
		for range 30 {
			j := random.IntN(columns)
			switch random.IntN(5) {
			case 0:
				p.Low[j] = p.High[j] * random.Float64() * random.Float64()
			case 1:
				p.High[j] = (p.Low[j] + p.High[j]) / 2
			case 2:
				p.ChangeRow(random.IntN(rows), []int32{int32(j), int32((j + 1) % columns)}, []float64{random.Float64(), -random.Float64()})
			case 3:
				p.SetBasis(p.Basis())
			default:
				copied := New(rows, columns)
				copied.CopyFrom(p, 0)
				p = copied
			}
			column := random.IntN(columns)
			status := p.Maximise(column, 0, 1000)
			checkAnswer(t, p, column, status)
			outcomes[status]++
		}
	}
	if outcomes[Optimal] < 1000 || outcomes[Infeasible] < 100 || outcomes[Unfinished] > 0 {
		t.Errorf("outcomes by status: %v", outcomes)
	}
}
