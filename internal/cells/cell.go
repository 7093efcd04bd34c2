package cells

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/polycover/polycover/internal/kernel"
)

// sideLength sets the slacks' units. Longer sides make thin cells converge slowly.
const sideLength = 0.5

// A cell is the state of one cell's iteration. Its coordinates are the pairs and
// then a slack for every cell; its own slack stays 0.
type cell struct {
	*Basis
	count int // of cells

	// The lower triangle of X and its running mean, strip by strip.
	x, mean []kernel.Tile
	// V/ρ and its running mean, by panel of lanes: flow rows, bᵀV, slack rows.
	v, meanV [][]kernel.Row32
	// level is the multiplier of ΣX = 1 over ρ. It tends to the bound.
	level, meanLevel float64

	centre centre
	// If the policies are given, these are their occupancies, and the centre is that of given[policy].
	given  [][]float64
	policy int

	sides  [][]float64 // the scaled differences of scores, of length sideLength, or nil
	length []float64   // what each difference was divided by
	// As in Basis, for the slack rows: V += C⁻¹MY and G += MᵀV/2.
	update, expand, expandSlacks kernel.Program[float32]
}

func (b *Basis) newCell(count int, q []float64) *cell {
	c := &cell{Basis: b, centre: centre{q: slices.Clone(q)}}
	c.grow(count)
	for i, left := range b.root {
		for j, right := range b.root[:min(len(q), (i|(side-1))+1)] {
			*entry(c.x, i, j) = float32(left * right)
		}
	}
	copy(c.meanX(), c.x)
	return c
}

func (c *cell) size() int { return c.NumPairs() + c.count }

// deterministic reports whether the worst policy is, so that X is 0 between a state's actions.
func (c *cell) deterministic() bool { return c.count == 1 || len(c.given) == 1 }

func (c *cell) slackRow(j int) int { return c.NumStates() + 1 + j }

// entry finds X's entry in row i and a column j up to the end of the diagonal tile.
func entry(x []kernel.Tile, i, j int) *float32 {
	strip := i / side
	return &x[strip*(strip+1)/2+j/side][i%side][j%side]
}

// grow makes room for the slacks of count cells.
func (c *cell) grow(count int) {
	c.count = count
	strips := (c.size() + side - 1) / side
	if c.x = lengthen(c.x, strips*(strips+1)/2); !large(c.System) {
		c.mean = lengthen(c.mean, len(c.x))
	}
	rows := c.slackRow(count + kernel.Wide - 1) // Wide steps write past the last slack.
	c.v, c.meanV = lengthen(c.v, panelsFor(c.size())), lengthen(c.meanV, panelsFor(c.size()))
	for panel := range c.v {
		c.v[panel], c.meanV[panel] = lengthen(c.v[panel], rows), lengthen(c.meanV[panel], rows)
	}
}

// meanX returns the running mean of X or, if there is none, X.
func (c *cell) meanX() []kernel.Tile {
	if c.mean == nil {
		return c.x
	}
	return c.mean
}

// lengthen pads with zeros, and leaves no spare capacity.
func lengthen[T any](list []T, length int) []T {
	if len(list) == length {
		return list
	}
	longer := make([]T, length)
	copy(longer, list)
	return longer
}

func (c *cell) clone() *cell {
	d := &cell{
		Basis: c.Basis, count: c.count, x: slices.Clone(c.x), mean: slices.Clone(c.mean), level: c.level, meanLevel: c.meanLevel,
		centre: c.centre.clone(), given: c.given, policy: c.policy,
	}
	for panel := range c.v {
		d.v, d.meanV = append(d.v, slices.Clone(c.v[panel])), append(d.meanV, slices.Clone(c.meanV[panel]))
	}
	return d
}

// setScores makes this the cell in which scores[own] is the largest. Slack j's row of M is (sides[j], −1).
func (c *cell) setScores(scores [][]float64, own int) {
	pairs := c.NumPairs()
	c.sides, c.length = make([][]float64, c.count), make([]float64, c.count)
	var others []int
	var stacked []float64
	for j, score := range scores {
		difference := floats.SubTo(make([]float64, pairs), scores[own], score)
		if c.length[j] = math.Sqrt(floats.Dot(difference, difference)) / sideLength; c.length[j] > 1e-9 {
			floats.Scale(1/c.length[j], difference)
			c.sides[j], others, stacked = difference, append(others, j), append(stacked, difference...)
		}
	}
	c.update.Reset()
	c.expand.Reset()
	c.expandSlacks.Reset()
	if len(others) == 0 {
		return
	}
	sides := mat.NewDense(len(others), pairs, stacked)
	var gram, inverse mat.SymDense
	gram.SymOuterK(1, sides)
	for r := range others {
		gram.SetSym(r, r, gram.At(r, r)+1)
	}
	// The level also acts along √s, so the slacks take shorter steps in that direction.
	var offsets mat.VecDense
	offsets.MulVec(sides, mat.NewVecDense(pairs, c.root))
	gram.SymRankOne(&gram, 2, &offsets)
	var factor mat.Cholesky
	if !factor.Factorize(&gram) || factor.InverseTo(&inverse) != nil {
		return // Only scores that are not finite get here, and the checker will refuse them.
	}
	solved := make([][]float64, c.count+kernel.Wide) // the rows of C⁻¹M, by slack
	for r, j := range others {
		solved[j] = make([]float64, c.size())
		for other, l := range others {
			kernel.AddScaled(solved[j], relax*inverse.At(r, other), c.sides[l])
			solved[j][pairs+l] = -relax * inverse.At(r, other)
		}
		c.expandSlacks.Merge(pairs + j)
		c.expandSlacks.Term(c.slackRow(j), -0.5)
	}
	for j := 0; j < c.count; j += kernel.Wide {
		c.update.Merge(c.slackRow(j))
		for i := range c.size() {
			var weights [kernel.Wide]float64
			for row, values := range solved[j:][:kernel.Wide] {
				if values != nil {
					weights[row] = values[i]
				}
			}
			c.update.Terms4(i, weights)
		}
	}
	for i := 0; i < pairs; i += kernel.Wide {
		c.expand.Merge(i)
		for _, j := range others {
			var weights [kernel.Wide]float64
			for row, side := range c.sides[j][i:min(pairs, i+kernel.Wide)] {
				weights[row] = side / 2
			}
			c.expand.Terms4(c.slackRow(j), weights)
		}
	}
}
