package geometry

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/fixture"
)

func count(pairs int, sigma float64) *Count { return fixture.Must(CountCentres(pairs, sigma)) }

func TestTheAppendixsCounts(t *testing.T) {
	for _, test := range []struct {
		pairs              int
		sigma              float64
		printed            [4]float64 // λ, F, lower and upper
		closed, algorithm  [3]float64 // F, lower and upper
		lower, upperAtMost float64
	}{
		{100, 30, [4]float64{4, 1.26, 79, 162}, [3]float64{1.261707, 78.213, 162.123}, [3]float64{1.271590, 78.825, 163.393}, 4, 57},
		{100, 40, [4]float64{3, 1.56, 36, 72}, [3]float64{1.564908, 35.435, 71.960}, [3]float64{1.589487, 35.992, 73.091}, 3, 10},
		{100, 20, [4]float64{6, 1.06, 292, 647}, [3]float64{1.061739, 291.862, 647.123}, [3]float64{1.063814, 292.432, 648.387}, 7, 561},
		{6, 4, [4]float64{2, 2.24, 4, 8}, [3]float64{2.241211, 3.611, 7.612}, [3]float64{2.311249, 3.724, 7.850}, 2, 2},
		{80, 45, [4]float64{2, 2.3, 13, 26}, [3]float64{2.311249, 12.964, 26.057}, [3]float64{2.384231, 13.374, 26.880}, 3, 3},
		{1000, 505, [4]float64{2, 2.3, 48, 96}, [3]float64{2.311249, 47.882, 95.811}, [3]float64{2.384231, 49.394, 98.837}, 3, 4},
	} {
		c := count(test.pairs, test.sigma)
		e := c.Thesis
		if got := [4]float64{float64(e.Lambda), e.F, e.Lower, e.Upper}; got != test.printed || c.Lower != test.lower || c.Upper > test.upperAtMost {
			t.Errorf("%d, %v: the thesis's %v, proved %v to %v", test.pairs, test.sigma, got, c.Lower, c.Upper)
		}
		for f, want := range map[float64][3]float64{e.ClosedF: test.closed, e.AlgorithmF: test.algorithm} {
			if math.Abs(f-want[0]) > 1e-6 || math.Abs(math.Exp(e.LogLower)*f/e.F-want[1]) > 1e-3 || math.Abs(math.Exp(e.LogUpper)*f/e.F-want[2]) > 1e-3 {
				t.Errorf("%d, %v: F is %v, want %v", test.pairs, test.sigma, f, want)
			}
		}
	}
	for sigma, want := range map[float64][4]float64{1.3: {1.2009, 3.5353, 2, 4}, 1.1: {2.0800, 9.7559, 3, 10}, 1.05: {2.9415, 19.0633, 3, 20}} {
		if e := count(2, sigma).Thesis; !floats.EqualFunc([]float64{math.Exp(e.LogLower), math.Exp(e.LogUpper), e.Lower, e.Upper}, want[:], func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
			t.Errorf("two pairs, %v: %+v", sigma, e)
		}
	}
	e := count(100, 30).Thesis
	near(t, "the face's radius", []float64{e.FaceRadius, e.PrintedFaceRadius}, []float64{0.223607, 0.107703})
	if c := count(2, 1.9); math.Abs(math.Exp(c.Thesis.LogUpper)-1.4246) > 1e-4 || c.Lower != 2 {
		t.Errorf("the thesis's upper estimate should be below the true 2: %+v", c)
	}
	if got := count(1000, 2.5).Thesis.LogUpper; math.Abs(got-222.66) > 0.01 {
		t.Errorf("the logarithm of the upper estimate is %v", got)
	}
}

func TestTwoPairs(t *testing.T) {
	for sigma, want := range map[float64][2]float64{
		1.9: {3, 2}, 1.5: {3, 2}, 1.3: {3, 3}, 1.2: {3, 3}, 1.1: {5, 5}, 1.05: {7, 7}, 1.02: {9, 11}, 1.01: {11, 15}, 1.001: {33, 49}, 2: {0, 1}, 4.0 / 3: {3, 2},
	} {
		if c := count(2, sigma); c.Thesis.TwoPairs != want[0] || c.Lower != want[1] || c.Upper != want[1] {
			t.Errorf("sigma %v: the thesis's %v, proved %v to %v; want %v", sigma, c.Thesis.TwoPairs, c.Lower, c.Upper, want)
		}
	}
	var radii []float64
	for _, centres := range []float64{3, 5, 7, 9, 11, 33} {
		radii = append(radii, segment(centres).Radius)
	}
	near(t, "the best radii", radii, []float64{1.171573, 1.071797, 1.039566, 1.025086, 1.017332, 1.002137})
}

func TestLowerBounds(t *testing.T) {
	for _, test := range []struct {
		name        string
		pairs       int
		sigma, want float64
	}{{"L1", 100, 30, 4}, {"L2", 100, 20, 6.25}, {"L2", 100, 5, 1554.26}, {"L3", 3, 1.1, 8.269933}, {"L3", 10, 1.1, 2641.918}, {"L4", 80, 45, 3}} {
		bounds := count(test.pairs, test.sigma).LowerBounds
		got := bounds[slices.IndexFunc(bounds, func(f Figure) bool { return strings.HasPrefix(f.Name, test.name) })].Value()
		if math.Abs(got/test.want-1) > 1e-6 {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestConstructionsReachTheirRadius(t *testing.T) {
	for _, size := range []struct {
		pairs int
		sigma float64
	}{{1, 2}, {2, 1.1}, {3, 1.5}, {4, 1.9}, {5, 2.4}, {6, 4}, {7, 3}, {8, 4}} {
		for _, c := range count(size.pairs, size.sigma).Constructions {
			if c.Size() > 40 {
				continue
			}
			centres := fixture.Must(c.Centres(t.Context()))
			r := fixture.Must(problem(centres, nil).Check(t.Context(), Options{Gap: 1e-4}))
			if float64(len(centres)) != c.Size() || r.Radius.Lower > c.Radius || c.Radius > size.sigma*(1+1e-9) {
				t.Errorf("%v, %s: %d centres with radius %v, not %v with %v", size, c.Name, len(centres), r.Radius, c.Size(), c.Radius)
			}
		}
	}
	if c := lattice(3, 1.5); c.Size() != 10 || c.Radius != 1.5 {
		t.Errorf("the lattice of 4 steps: %+v", c)
	}
	for size, want := range map[[2]int]float64{{100, 40}: 40, {80, 45}: 134.0 / 3, {1000, 505}: 500} {
		near(t, "the groups' radius", []float64{count(size[0], float64(size[1])).Constructions[0].Radius}, []float64{want})
	}
}

// Large designs are beyond any exact check, so test what their proof rests on, and then try points.
func TestLargeDesigns(t *testing.T) {
	for _, d := range []design{hyperplanes(2, 5, true), hyperplanes(2, 7, false), hyperplanes(3, 3, true), hyperplanes(3, 2, false), unions(7, 3)} {
		blocks := d.blocks(t.Context())
		for chosen := range subsets(t.Context(), upTo(d.points), d.t) {
			if !slices.ContainsFunc(blocks, func(block []int) bool {
				return len(block) == d.width && !slices.ContainsFunc(chosen, func(point int) bool { return !slices.Contains(block, point) })
			}) || float64(len(blocks)) != math.Round(math.Exp(d.logBlocks)) {
				t.Fatalf("%s: no block of %d holds %v", d.name, len(blocks), chosen)
			}
		}
	}
	c, random := count(100, 30).Constructions[0], rand.New(rand.NewPCG(3, 3))
	centres := fixture.Must(c.Centres(t.Context()))
	p := problem(centres, nil)
	for trial := range 3000 {
		shares := make([]float64, 100)
		for range 1 + trial%6 {
			shares[random.IntN(100)] = 1 + 0.2*random.Float64()
		}
		if distance := p.distance(p.mix(shares)); distance > c.Radius*(1+1e-12) || math.Abs(floats.Sum(centres[trial%len(centres)])-1) > 1e-12 {
			t.Fatalf("%s: a point is %v away, beyond %v", c.Name, distance, c.Radius)
		}
	}
}

func TestBoundsNeverCross(t *testing.T) {
	for _, pairs := range []int{1, 2, 3, 4, 7, 12, 50, 1000, 1_000_000} {
		for _, sigma := range []float64{1 + 1e-9, 1.01, 1.5, 2, 3.3, 10, 333, 4e5, 1e9} {
			if c := count(pairs, sigma); !(c.Lower >= 1 && c.Lower <= c.Upper && c.LowerBounds[0].Log <= c.Constructions[0].Log+1e-9) {
				t.Errorf("%d, %v: %v to %v", pairs, sigma, c.LowerBounds[0], c.Constructions[0].Figure)
			}
		}
	}
}

func ExampleCountCentres() {
	c, err := CountCentres(1000, 505)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("proved:", c.Lower, "to", c.Upper, "by", c.Constructions[0].Name)
	fmt.Println("the thesis's estimate:", c.Thesis.Lower, "to", c.Thesis.Upper)
	// Output:
	// proved: 3 to 4 by U1, 4 groups
	// the thesis's estimate: 48 to 96
}

func ExampleProblem_Check() {
	p, err := NewProblem([][]float64{{0.39, 0.61}, {0.94, 0.06}, {0.06, 0.94}, {0.76, 0.24}}, nil)
	if err != nil {
		log.Fatal(err)
	}
	r, err := p.Check(context.Background(), Options{Method: SecondType, Sigma: 1.1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: the radius is %.9f, at %.3f, from %d systems\n", r.Status, r.Value, r.Worst, r.Systems)
	// Output: uncovered: the radius is 1.207046665, at [0.168 0.832], from 14 systems
}
