package geometry

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/polycover/polycover/mdp"
)

// MaxSystems bounds how many systems of equations an enumeration may solve.
const MaxSystems = 30_000_000

// In the squares D = d², the points at least 1 from every centre form a polyhedron
// whose constraints are the centres, Σ Dᵢ/qₖᵢ ≥ 1, and the sides, Dᵢ ≥ 0. Since 1/√R is
// the least Σ√Dᵢ there, and that is concave, a vertex attains it. A constraint is
// numbered as its centre, or as the number of centres plus its coordinate.

func binomial(n, k int) float64 {
	if k > n {
		return 0
	}
	return math.Round(math.Exp(combin.LogGeneralizedBinomial(float64(n), float64(k))))
}

func affordable(what string, systems float64) error {
	if systems <= MaxSystems {
		return nil
	}
	count := fmt.Sprintf("%.4g", systems)
	if math.IsInf(systems, 1) {
		count = "over 1e308"
	}
	return fmt.Errorf("%w: %s would solve %s systems, and the limit is %d", mdp.ErrTooLarge, what, count, MaxSystems)
}

// Systems returns the most systems of equations that a method must solve, or 0 if it is no enumeration.
func (p *Problem) Systems(method Method) float64 {
	all := binomial(len(p.weights)+p.coordinates, p.coordinates)
	switch method {
	case FirstType:
		return float64(len(p.weights)) * all
	case SecondType:
		return all - 1
	}
	return 0
}

// subsets yields each choice of some of the items, in one reused slice, while the context lasts.
func subsets(ctx context.Context, items []int, size int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		if size > len(items) {
			return
		}
		chosen := make([]int, size)
		var extend func(depth, from int) bool
		extend = func(depth, from int) bool {
			if depth == size {
				return ctx.Err() == nil && yield(chosen)
			}
			for at := from; at <= len(items)-size+depth; at++ {
				if chosen[depth] = items[at]; !extend(depth+1, at+1) {
					return false
				}
			}
			return true
		}
		extend(0, 0)
	}
}

// constraints lists them all but one, which may be −1.
func (p *Problem) constraints(except int) (all []int) {
	for c := range len(p.weights) + p.coordinates {
		if c != except {
			all = append(all, c)
		}
	}
	return all
}

// A meeting solves for the point where some constraints are tight.
type meeting struct {
	*Problem
	matrix, right, root []float64
	free, pivots        []int
	systems             int
}

func (p *Problem) newMeeting() *meeting {
	size := min(p.coordinates, len(p.weights))
	return &meeting{Problem: p, matrix: make([]float64, size*size), right: make([]float64, size), root: make([]float64, p.coordinates), pivots: make([]int, size)}
}

// solve returns √D in a reused slice, or nil if the system is singular or some square is negative.
func (m *meeting) solve(tight []int) []float64 {
	for i := range m.root {
		m.root[i] = 1
	}
	for _, c := range tight {
		if c >= len(m.weights) {
			m.root[c-len(m.weights)] = 0
		}
	}
	m.free = m.free[:0]
	for i, open := range m.root {
		if open > 0 {
			m.free = append(m.free, i)
		}
	}
	size, row := len(m.free), 0
	if size == 0 {
		return nil
	}
	for _, c := range tight {
		if c < len(m.weights) {
			for column, i := range m.free {
				m.matrix[row*size+column] = m.weights[c][i]
			}
			m.right[row], row = 1, row+1
		}
	}
	m.systems++
	matrix := blas64.General{Rows: size, Cols: size, Stride: size, Data: m.matrix}
	if !lapack64.Getrf(matrix, m.pivots[:size]) {
		return nil
	}
	lapack64.Getrs(blas.NoTrans, matrix, blas64.General{Rows: size, Cols: 1, Stride: 1, Data: m.right}, m.pivots[:size])
	for column, i := range m.free {
		if !(m.right[column] >= -1e-13) {
			return nil
		}
		m.root[i] = math.Sqrt(max(0, m.right[column]))
	}
	return m.root
}

// score judges a meeting by the closest of all centres, not just the tight ones.
func (m *meeting) score(r *Result, tight []int) {
	root := m.solve(tight)
	if root == nil {
		return
	}
	d := m.mix(root)
	if distance := m.distance(d); distance > r.Value {
		r.Value = distance
		r.consider(m.Problem, d)
	}
}

// secondType tries every meeting of as many constraints as there are coordinates.
func secondType(ctx context.Context, p *Problem, r *Result) error {
	if err := affordable("the algorithm of the second type", p.Systems(SecondType)); err != nil {
		return err
	}
	m := p.newMeeting()
	for tight := range subsets(ctx, p.constraints(-1), p.coordinates) {
		m.score(r, tight)
	}
	r.Systems = m.systems
	return ctx.Err()
}

// firstType tries, for each centre, only its meetings with its neighbours.
func firstType(ctx context.Context, p *Problem, r *Result) error {
	count, n := len(p.weights), p.coordinates
	if err := affordable("the algorithm of the first type", p.Systems(FirstType)); err != nil {
		return err
	}
	m := p.newMeeting()
	for j := range count {
		for others := range subsets(ctx, m.neighbours(ctx, j), n-1) {
			m.score(r, append(slices.Clip(others), j))
		}
	}
	r.Systems = m.systems
	return ctx.Err()
}

// neighbours lists the constraints at those vertices of the others' polyhedron that centre j cuts off.
func (m *meeting) neighbours(ctx context.Context, j int) []int {
	const tolerance = 1e-9
	others := m.constraints(j)
	if len(m.weights) == 1 {
		return others // The one vertex is the origin, where all sides meet.
	}
	found := make([]bool, len(others)+1)
	for tight := range subsets(ctx, others, m.coordinates) {
		root := m.solve(tight)
		cutOff := root != nil && divergence(root, m.weights[j]) <= 1+tolerance
		for k := 0; cutOff && k < len(m.weights); k++ {
			cutOff = k == j || divergence(root, m.weights[k]) >= 1-tolerance
		}
		for _, c := range tight {
			found[c] = found[c] || cutOff
		}
	}
	return slices.DeleteFunc(others, func(c int) bool { return !found[c] })
}
