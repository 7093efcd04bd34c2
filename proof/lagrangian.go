package proof

import "math"

// A Polytope is a set of distributions, {d ≥ 0 : Ad = b}.
type Polytope struct {
	// Column i of A has the entries First[i] to First[i+1]-1. A row may be in a column twice.
	First, Row []int32
	Value      []float64
	B          []float64
	// Slop is as in Flow.
	Slop float64
}

// Polytope returns the flow equations, with no two terms combined.
func (f *Flow) Polytope() *Polytope {
	space := f.space
	p := &Polytope{First: []int32{0}, Slop: f.Slop}
	for pair, s := range space.State {
		p.Row, p.Value = append(p.Row, s), append(p.Value, 1)
		next, probability := space.Row(pair)
		for e, t := range next {
			p.Row, p.Value = append(p.Row, t), append(p.Value, -space.Discount*probability[e])
		}
		p.First = append(p.First, int32(len(p.Row)))
	}
	for _, start := range space.Start {
		p.B = append(p.B, (1-space.Discount)*start)
	}
	return p
}

// Price returns a lower bound on (Aᵀv)ᵢ.
func (p *Polytope) Price(i int, v []float64) float64 {
	sum, magnitude := 0.0, 0.0
	values := p.Value[p.First[i]:p.First[i+1]]
	for e, row := range p.Row[p.First[i]:p.First[i+1]] {
		term := values[e] * v[row]
		sum, magnitude = sum+term, magnitude+math.Abs(term)
	}
	return sum - p.Slop*magnitude
}

// Budget returns an upper bound on b·v, which is Σᵢ (Aᵀv)ᵢ dᵢ all over the polytope.
func (p *Polytope) Budget(v []float64) float64 {
	sum, magnitude := 0.0, 0.0
	for row, b := range p.B {
		sum, magnitude = sum+b*v[row], magnitude+math.Abs(b*v[row])
	}
	return sum + p.Slop*magnitude + underflow
}

// Narrow lowers upper bounds u on d with any v. With prices c = Aᵀv, and as d
// sums to 1, cᵢdᵢ ≤ b·v − min(0, least price).
func (p *Polytope) Narrow(u, v []float64) {
	// Prices under the budget would give u > 1, so only a few are kept.
	budget, least := max(0, p.Budget(v)), 0.0
	var useful []int
	for i := range u {
		price := p.Price(i, v)
		if least = min(least, price); price > budget {
			useful = append(useful, i)
		}
	}
	for _, i := range useful {
		u[i] = min(u[i], max(MinOccupancy, (budget-least)/p.Price(i, v)*(1+p.Slop)))
	}
}

// A Lagrangian bounds the distance to the closest centre on a box. For any v and
// any λ ≥ 0, with W = Σₖ λₖ/qₖ and c = Aᵀv, every d of the polytope has
//
//	Σλ · minₖ D2(d‖qₖ) ≤ b·v + Σᵢ (Wᵢdᵢ² − cᵢdᵢ),
//
// and each parabola is largest at one end of its range. If λ = 0 and the right
// side is negative, the box is empty. Boxes are given in units of u: x = d/u.
type Lagrangian struct {
	polytope *Polytope
	weights  [][]float64 // 1/q times u²
	unit     []float64
	slop     float64

	// Square and Linear hold each parabola, Square·x² − Linear·x, rounded up.
	// Total is the whole bound, and Mass is Σλ. Do not change them.
	Square, Linear []float64
	Total, Mass    float64
	peak           []float64
}

// NewLagrangian takes upper bounds on each centre's 1/q, and units of at most 1.
func NewLagrangian(polytope *Polytope, weights [][]float64, unit []float64) *Lagrangian {
	n := len(unit)
	l := &Lagrangian{
		polytope: polytope, unit: unit, slop: float64(n+len(weights)+16) * 0x1p-52,
		Square: make([]float64, n), Linear: make([]float64, n), peak: make([]float64, n),
	}
	for _, w := range weights {
		scaled := make([]float64, n)
		for i, u := range unit {
			scaled[i] = w[i] * u * u
		}
		l.weights = append(l.weights, scaled)
	}
	return l
}

// Multipliers returns how many Set takes: v, then λ.
func (l *Lagrangian) Multipliers() int { return len(l.polytope.B) + len(l.weights) }

// Set chooses the multipliers and the box, within 0 ≤ x ≤ 1. A negative λ counts as 0.
func (l *Lagrangian) Set(multipliers, low, high []float64) {
	v := multipliers[:len(l.polytope.B)]
	clear(l.Square)
	l.Mass = 0
	for k, lambda := range multipliers[len(v):] {
		if lambda > 0 {
			l.Mass += lambda
			for i, w := range l.weights[k] {
				l.Square[i] += lambda * w
			}
		}
	}
	total := l.polytope.Budget(v)
	magnitude := math.Abs(total)
	for i, u := range l.unit {
		l.Linear[i] = l.polytope.Price(i, v) * u
		l.Square[i] *= 1 + l.slop
		l.Linear[i] -= l.slop * math.Abs(l.Linear[i])
		l.peak[i] = l.peakOn(i, low[i], high[i])
		total, magnitude = total+l.peak[i], magnitude+math.Abs(l.peak[i])
	}
	l.Total = total + l.slop*magnitude + underflow
}

func (l *Lagrangian) peakOn(i int, a, b float64) float64 {
	return max((l.Square[i]*a-l.Linear[i])*a, (l.Square[i]*b-l.Linear[i])*b)
}

// Bound returns the bound on the whole box.
func (l *Lagrangian) Bound() float64 { return l.perMass(l.Total) }

// Slab returns the bound on the part of the box where coordinate i is between a and b.
func (l *Lagrangian) Slab(i int, a, b float64) float64 {
	return l.perMass(l.Total - l.peak[i] + l.peakOn(i, a, b))
}

func (l *Lagrangian) perMass(total float64) float64 {
	switch {
	case total-total != 0:
		return math.Inf(1)
	case total < 0:
		return 0
	}
	return (total + underflow) / l.Mass * (1 + l.slop)
}
