package sparse

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// randomChain has three entries a row, with repeats, self-loops and, at discount 1, ways out.
func randomChain(random *rand.Rand, n int, discount float64, next func(i int) int) *Chain {
	c := &Chain{Discount: discount}
	for i := range n {
		c.First = append(c.First, int32(len(c.Next)))
		weights := []float64{random.Float64(), random.Float64(), random.Float64()}
		for e, weight := range weights {
			j := min(max(next(i), 0), n-1)
			if discount == 1 && e == 0 {
				j = n
			}
			c.Next, c.Probability = append(c.Next, int32(j)), append(c.Probability, weight/floats.Sum(weights))
		}
		c.End = append(c.End, int32(len(c.Next)))
	}
	return c
}

func (c *Chain) graph() [][]int32 {
	lists := make([][]int32, c.Size())
	for i := range lists {
		for _, j := range c.Next[c.First[i]:c.End[i]] {
			if int(j) < c.Size() {
				lists[i] = append(lists[i], j)
			}
		}
	}
	return lists
}

func denseSolve(t *testing.T, c *Chain, b []float64, transposed bool) []float64 {
	n := c.Size()
	a := mat.NewDense(n, n+1, nil)
	for i := range n {
		a.Set(i, i, 1)
		for e := c.First[i]; e < c.End[i]; e++ {
			a.Set(i, int(c.Next[e]), a.At(i, int(c.Next[e]))-c.Discount*c.Probability[e])
		}
	}
	square := a.Slice(0, n, 0, n)
	if transposed {
		square = square.T()
	}
	var x mat.VecDense
	if err := x.SolveVec(square, mat.NewVecDense(n, b[:n])); err != nil {
		t.Fatal(err)
	}
	return x.RawVector().Data
}

func TestEveryPathAgreesWithDenseElimination(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	const n = 400
	for name, shape := range map[string]struct {
		next func(i int) int
		band bool
	}{
		"band":    {func(i int) int { return i + random.IntN(5) - 2 }, true},
		"restart": {func(i int) int { return (i + 1) * min(1, random.IntN(4)) }, true},
		"random":  {func(int) int { return random.IntN(n) }, false},
	} {
		for trial := range 6 {
			c, transposed := randomChain(random, n, []float64{0.9, 0.9999, 1}[trial/2], shape.next), trial%2 == 1
			b, x := make([]float64, n+1), make([]float64, n+1)
			for i := range n {
				b[i] = random.NormFloat64()
			}
			want := denseSolve(t, c, b, transposed)
			check := func(path string) {
				if gap := floats.Distance(x[:n], want, 2) / floats.Norm(want, 2); !(gap < 1e-9) {
					t.Errorf("%s, trial %d, %s: off by %g", name, trial, path, gap)
				}
				clear(x)
			}
			system := System{Graph: c.graph}
			system.Solve(t.Context(), c, x, b, 1e-12, transposed)
			if check("system"); system.filled == shape.band && c.Discount < 1 {
				t.Errorf("%s, trial %d: taken for a band: %v", name, trial, !system.filled)
			}
			pattern, err := Analyze(t.Context(), c.graph(), n*n)
			if err != nil {
				t.Fatal(err)
			}
			system = System{filled: true, analysed: true, ordered: pattern.NewChain()}
			system.Solve(t.Context(), c, x, b, 0, transposed)
			check("minimum degree")
		}
	}
}

// A walk that drifts left visits state i in proportion to 9⁻ⁱ, far below the rounding of state 0.
func TestTinySolutionsKeepTheirDigits(t *testing.T) {
	const n = 60
	c := &Chain{Discount: 1}
	for i := range int32(n) {
		c.First, c.End = append(c.First, 2*i), append(c.End, 2*i+2)
		c.Next, c.Probability = append(c.Next, (i+n)%(n+1), min(i+1, n-1)), append(c.Probability, 0.9, 0.1)
	}
	x, b := make([]float64, n+1), make([]float64, n+1)
	b[0] = 0.9
	new(System).Solve(t.Context(), c, x, b, 0, true)
	if ratio := x[n-1] * math.Pow(9, n-1); math.Abs(ratio-1) > 1e-12 {
		t.Errorf("the last entry is %v times what it should be", ratio)
	}
}

func TestSingularChainsAndFillAreReported(t *testing.T) {
	loop := &Chain{First: []int32{0, 1}, End: []int32{1, 2}, Next: []int32{1, 0}, Probability: []float64{1, 1}, Discount: 1}
	pattern, err := Analyze(t.Context(), loop.graph(), 10)
	if err != nil || new(RowFactors).Complete(loop, 100) || loop.Load(pattern.NewChain(), make([]float64, 2)) {
		t.Errorf("a singular chain was factored, or %v", err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	if _, err := Analyze(t.Context(), randomChain(random, 300, 0.9, func(int) int { return random.IntN(300) }).graph(), 1000); !errors.Is(err, ErrFill) {
		t.Errorf("got %v, want ErrFill", err)
	}
}

func TestSymmetricFactors(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	const n = 80
	graph := randomChain(random, n, 0.9, func(int) int { return random.IntN(n) }).graph()
	a, b := mat.NewSymDense(n, nil), make([]float64, n)
	for i, list := range graph {
		for _, j := range list {
			a.SetSym(i, int(j), random.NormFloat64())
		}
		a.SetSym(i, i, 20)
		b[i] = random.NormFloat64()
	}
	pattern, err := Analyze(t.Context(), graph, n*n)
	if err != nil {
		t.Fatal(err)
	}
	f, x := pattern.NewSymmetric(), append([]float64(nil), b...)
	f.FactorSymmetric(func(place int32, column []float64) float64 {
		i := int(f.Order[place])
		for later := place + 1; later < n; later++ {
			column[later] -= a.At(i, int(f.Order[later]))
		}
		return a.At(i, i)
	})
	f.Solve(x, make([]float64, n))
	var product mat.VecDense
	if product.MulVec(a, mat.NewVecDense(n, x)); !floats.EqualApprox(product.RawVector().Data, b, 1e-12) {
		t.Error("the solution does not give back the right side")
	}
}
