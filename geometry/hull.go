package geometry

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// A Hull describes the polytope of some distributions, in plain floating point.
// Every constraint passes through the origin, so it also holds for multiples of d.
type Hull struct {
	Dimension int
	// Each equation a has a·d = 0, and each side a·d ≥ 0. The largest entry of each is ±1.
	Equations, Sides [][]float64
	// Systems counts the choices of vertices that were tried.
	Systems int
}

// flat is the distance under which a point counts as on a hyperplane.
const flat = 1e-9

// FindHull first finds the space that the vertices span, since an MDP's span only
// part of the simplex. Inside it, it tries the hyperplane through each choice of vertices.
func FindHull(ctx context.Context, vertices [][]float64) (*Hull, error) {
	if len(vertices) == 0 {
		return nil, errors.New("there are no vertices")
	}
	n := len(vertices[0])
	if _, err := NewProblem(vertices[:1], vertices); err != nil {
		return nil, err
	}
	vertices, _ = distributions("vertex", vertices, n) // NewProblem has checked them.
	points := mat.NewDense(len(vertices), n, slices.Concat(vertices...))
	rank, basis := rowSpace(points)
	if err := affordable("finding the sides", binomial(len(vertices), rank-1)); err != nil {
		return nil, err
	}
	hull := &Hull{Dimension: rank - 1}
	for column := rank; column < n; column++ {
		hull.Equations = append(hull.Equations, tidy(mat.Col(nil, column, basis)))
	}
	if rank == 1 {
		return hull, nil
	}
	span := basis.Slice(0, n, 0, rank)
	var inside mat.Dense
	inside.Mul(points, span)
	seen := map[string]bool{}
	through := mat.NewDense(rank-1, rank, nil)
	for chosen := range subsets(ctx, upTo(len(vertices)), rank-1) {
		hull.Systems++
		for row, v := range chosen {
			through.SetRow(row, inside.RawRowView(v))
		}
		if found, directions := rowSpace(through); found == rank-1 {
			var normal mat.VecDense
			normal.MulVec(span, directions.ColView(found))
			if side, touched := support(normal.RawVector().Data, vertices); side != nil && !seen[touched] {
				hull.Sides, seen[touched] = append(hull.Sides, side), true
			}
		}
	}
	return hull, ctx.Err()
}

// rowSpace returns a matrix's rank, and an orthonormal basis whose first columns span its rows.
func rowSpace(rows *mat.Dense) (rank int, basis *mat.Dense) {
	var svd mat.SVD
	basis = new(mat.Dense)
	svd.Factorize(rows, mat.SVDFullV)
	svd.VTo(basis)
	return svd.Rank(flat), basis
}

// support turns a normal towards the vertices and names those on its hyperplane,
// or returns nil if there are some on either side.
func support(normal []float64, vertices [][]float64) (side []float64, touched string) {
	var on []int
	var above, below bool
	for v, vertex := range vertices {
		height := floats.Dot(normal, vertex)
		if above, below = above || height > flat, below || height < -flat; math.Abs(height) <= flat {
			on = append(on, v)
		}
	}
	if above == below {
		return nil, ""
	} else if below {
		floats.Scale(-1, normal)
	}
	return tidy(normal), fmt.Sprint(on)
}

// tidy scales a vector's largest entry to ±1 and clears the noise from its last digits.
func tidy(vector []float64) []float64 {
	largest := floats.Norm(vector, math.Inf(1))
	for i, x := range vector {
		vector[i] = math.Round(x/largest*1e12)/1e12 + 0
	}
	return vector
}
