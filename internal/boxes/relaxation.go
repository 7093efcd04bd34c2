package boxes

import (
	"math"
	"slices"

	"github.com/polycover/polycover/internal/lp"
	"github.com/polycover/polycover/proof"
)

// A shape holds what the linear programs of all boxes share. The columns are
// x = d/unit and then the distance t, in units of the target. The rows are the
// polytope's, each with a largest entry of 1, and then one chord for each centre:
//
//	Σ w(l+h)x − t ≥ Σ w·l·h.
type shape struct {
	*Problem
	equations, coordinates int
	centres                []int       // those in use
	weights                [][]float64 // of those, times unit²
	rowScale               []float64
}

func newShape(problem *Problem) *shape {
	s := &shape{Problem: problem, equations: len(problem.Polytope.B), coordinates: len(problem.Unit)}
	s.rowScale = make([]float64, s.equations)
	column := make([]float64, s.equations)
	for i, unit := range s.Unit {
		for row, entry := range s.column(i, column) {
			s.rowScale[row] = max(s.rowScale[row], math.Abs(entry)*unit)
		}
	}
	for k, w := range s.Weights {
		scaled := make([]float64, len(w))
		for i, unit := range s.Unit {
			scaled[i] = w[i] * unit * unit
		}
		if largest := slices.Max(scaled); largest < math.Inf(1) {
			s.centres, s.weights, s.rowScale = append(s.centres, k), append(s.weights, scaled), append(s.rowScale, largest)
		}
	}
	for row, largest := range s.rowScale {
		if s.rowScale[row] = 1; largest > 0 {
			s.rowScale[row] = 1 / largest
		}
	}
	return s
}

func (s *shape) column(i int, dst []float64) []float64 {
	clear(dst)
	for e := s.Polytope.First[i]; e < s.Polytope.First[i+1]; e++ {
		dst[s.Polytope.Row[e]] += s.Polytope.Value[e]
	}
	return dst
}

// A relaxation is a box with its linear program.
type relaxation struct {
	*shape
	program *lp.Problem
	// low and high are the program's own bounds on x. The chords may lag behind them.
	low, high []float64
	chord     []float64 // l+h as the chords have it
	target    float64
}

func (s *shape) newRelaxation() *relaxation {
	n := s.coordinates
	p := lp.New(len(s.rowScale), n+1)
	r := &relaxation{shape: s, program: p, low: p.Low[:n], high: p.High[:n], chord: make([]float64, n)}
	column := make([]float64, s.equations)
	for i, unit := range s.Unit {
		for row, entry := range s.column(i, column) {
			p.Row(row)[i] = entry * unit * s.rowScale[row]
		}
	}
	for row, b := range s.Polytope.B {
		p.Low[n+1+row], p.High[n+1+row] = b*s.rowScale[row], b*s.rowScale[row]
	}
	return r
}

func (r *relaxation) load(box *node, target float64) {
	p, n := r.program, r.coordinates
	for i := range r.chord {
		r.low[i], r.high[i] = float64(box.low[i]), float64(box.high[i])
		r.chord[i] = r.low[i] + r.high[i]
	}
	r.target, p.Low[n], p.High[n] = target, 1, 1
	for k, weights := range r.weights {
		row, reach := r.equations+k, 0.0
		for i, w := range weights {
			p.Row(row)[i], reach = w*r.chord[i]*r.rowScale[row], reach+w
		}
		p.Row(row)[n], p.High[n+1+row] = -target*r.rowScale[row], 2*reach*r.rowScale[row]
		p.High[n] = max(p.High[n], 2*reach/target)
	}
	r.setChordBounds()
	p.SetBasis(box.basis)
}

func (r *relaxation) copyFrom(other *relaxation) {
	r.program.CopyFrom(other.program, r.equations)
	copy(r.chord, other.chord)
	r.target = other.target
}

// updateChords brings the chords up to date with the box. It uses changed and entries as scratch.
func (r *relaxation) updateChords(changed []int32, entries []float64) {
	changed = changed[:0]
	for i, chord := range r.chord {
		if r.chord[i] = r.low[i] + r.high[i]; r.chord[i] != chord {
			changed = append(changed, int32(i))
		}
	}
	for k := 0; k < len(r.weights) && len(changed) > 0; k++ {
		for at, i := range changed {
			entries[at] = r.weights[k][i] * r.chord[i] * r.rowScale[r.equations+k]
		}
		r.program.ChangeRow(r.equations+k, changed, entries)
	}
	r.setChordBounds()
}

func (r *relaxation) setChordBounds() {
	bounds := r.program.Low[r.coordinates+1+r.equations:]
	clear(bounds)
	for i, low := range r.low {
		for k := 0; low > 0 && k < len(bounds); k++ {
			bounds[k] += r.weights[k][i] * low * r.high[i] * r.rowScale[r.equations+k]
		}
	}
}

// multipliers turns the last solve's duals, which it stores in duals, into the checker's v and λ.
func (r *relaxation) multipliers(dst, duals []float64) {
	r.program.Duals(duals)
	clear(dst[r.equations:])
	for row, y := range duals {
		if y *= r.rowScale[row]; row < r.equations {
			dst[row] = proof.Short(y)
		} else if y < 0 {
			dst[r.equations+r.centres[row-r.equations]] = proof.Short(-y)
		}
	}
}

// measure estimates how far a point is from the closest centre.
func (s *shape) measure(x []float64) float64 {
	least := math.Inf(1)
	for _, weights := range s.weights {
		sum := 0.0
		for i, w := range weights[:len(x)] {
			sum += w * x[i] * x[i]
		}
		least = min(least, sum)
	}
	return least
}
