package geometry

import (
	"context"
	"fmt"
	"math"
	"math/big"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/polycover/polycover/mdp"
)

// maxWritten bounds centres × pairs in a construction that is written out.
const maxWritten = 50_000_000

// A Construction is a cover of the simplex with a proved radius.
type Construction struct {
	Figure
	Radius float64

	pairs int
	build func(context.Context) [][]float64
}

// Size returns the number of centres. Past 1e12 it is rounded up, perhaps to infinity.
func (c Construction) Size() float64 {
	if c.Value() < 1e12 {
		return math.Round(c.Value())
	}
	return math.Ceil(math.Exp(c.Log * (1 + 1e-12)))
}

// Centres builds the centres, unless there are too many.
func (c Construction) Centres(ctx context.Context) ([][]float64, error) {
	if c.Size()*float64(c.pairs) > maxWritten {
		return nil, fmt.Errorf("%w: centres × pairs may be at most %d to be written out", mdp.ErrTooLarge, maxWritten)
	}
	return c.build(ctx), ctx.Err()
}

// logBinomial adds up small cases term by term, where the gamma function would cancel.
func logBinomial(n, k float64) (sum float64) {
	if k = min(k, n-k); k > 1e6 {
		return combin.LogGeneralizedBinomial(n, k) + 1e-14*n*math.Log(n)
	}
	for i := 1.0; i <= k; i++ {
		sum += math.Log((n - k + i) / i)
	}
	return sum
}

func constructions(pairs int, sigma float64) []Construction {
	if sigma >= float64(pairs) {
		return []Construction{{Figure{"the uniform centre", 0}, float64(pairs), pairs, func(context.Context) [][]float64 {
			return [][]float64{slices.Repeat([]float64{1 / float64(pairs)}, pairs)}
		}}}
	}
	found := []Construction{lattice(pairs, sigma)}
	if pairs == 2 {
		found = slices.Insert(found, 0, segment(segmentCount(sigma)))
	}
	if best := designs(pairs, sigma); len(best) > 0 {
		found = append(found, slices.MinFunc(best, func(a, b Construction) int { return compare(a.Figure, b.Figure) }))
	}
	return found
}

func segment(count float64) Construction {
	angle := math.Pi / (2*count + 2)
	return Construction{Figure{"exact, for two pairs", math.Log(count)}, math.Pow(math.Cos(angle), -2), 2, func(context.Context) (centres [][]float64) {
		for k := 1.0; k <= count; k++ {
			sin, cos := math.Sincos(k * angle)
			centres = append(centres, []float64{sin * sin, cos * cos})
		}
		return centres
	}}
}

// lattice takes every vector of positive whole numbers with the sum steps+n−1.
// Rounding steps·d up gives one whose every entry is large enough.
func lattice(pairs int, sigma float64) Construction {
	n := float64(pairs)
	steps := math.Ceil((n - 1) / (sigma - 1))
	figure := Figure{fmt.Sprintf("U2, a lattice of %.0f steps", steps), logBinomial(steps+n-2, n-1)}
	return Construction{figure, 1 + (n-1)/steps, pairs, func(ctx context.Context) (centres [][]float64) {
		total := int(steps) + pairs - 1
		for cuts := range subsets(ctx, upTo(total)[1:], pairs-1) {
			centre, before := make([]float64, pairs), 0
			for i, cut := range append(slices.Clip(cuts), total) {
				centre[i], before = float64(cut-before)/float64(total), cut
			}
			centres = append(centres, centre)
		}
		return centres
	}}
}

func upTo(count int) []int {
	items := make([]int, count)
	for i := range items {
		items[i] = i
	}
	return items
}

// A design has points, and blocks of them such that any t points share a block.
// Pair i sits on point i mod points. A block's centre gives its pairs 4t−1 times
// the mass of the others, and with k pairs in a block the radius is k + (n−k)/(4t−1).
type design struct {
	name             string
	t, points, width int
	logBlocks        float64
	blocks           func(context.Context) [][]int
}

func (d design) blockSize(pairs int) int {
	return d.width*(pairs/d.points) + min(d.width, pairs%d.points)
}

// designs lists those from unions of groups and from finite geometries that reach sigma.
func designs(pairs int, sigma float64) (found []Construction) {
	n := float64(pairs)
	for t := max(1, int(n/sigma/4)); t < pairs && t <= 64+2*int(n/sigma/4) && len(found) < 256; t++ {
		ratio := float64(4*t - 1)
		largest := min(int((sigma*ratio-n)/(ratio-1)), pairs)
		if largest < t {
			if t > 4096 {
				break // The lattice is far smaller by now.
			}
			continue
		}
		candidates := []design{unions((pairs+largest/t-1)/(largest/t), t)}
		for order := 2; t > 1 && math.Pow(float64(order), float64(t)) <= 4*n; order++ {
			if big.NewInt(int64(order)).ProbablyPrime(0) {
				candidates = append(candidates, hyperplanes(t, order, true), hyperplanes(t, order, false))
			}
		}
		for _, d := range candidates {
			if size := d.blockSize(pairs); size <= largest && d.points >= t {
				found = append(found, d.construction(pairs, size))
			}
		}
	}
	return found
}

func (d design) construction(pairs, size int) Construction {
	ratio := float64(4*d.t - 1)
	reach := float64(size) + float64(pairs-size)/ratio
	return Construction{Figure{"U1, " + d.name, d.logBlocks}, reach, pairs, func(ctx context.Context) (centres [][]float64) {
		for _, block := range d.blocks(ctx) {
			centre, left := slices.Repeat([]float64{1 / ratio / reach}, pairs), size
			for _, point := range block {
				for i := point; i < pairs; i += d.points {
					centre[i], left = 1/reach, left-1
				}
			}
			for i := 0; left > 0; i++ { // A short block is padded.
				if centre[i] < 1/reach {
					centre[i], left = 1/reach, left-1
				}
			}
			centres = append(centres, centre)
		}
		return centres
	}}
}

func unions(groups, t int) design {
	name := fmt.Sprintf("%d groups", groups)
	if t > 1 {
		name = fmt.Sprintf("every %d of %d groups", t, groups)
	}
	return design{name, t, groups, t, logBinomial(float64(groups), float64(t)), func(ctx context.Context) (blocks [][]int) {
		for block := range subsets(ctx, upTo(groups), t) {
			blocks = append(blocks, slices.Clone(block))
		}
		return blocks
	}}
}

// hyperplanes takes those of the affine or projective space of dimension t over a prime order.
func hyperplanes(t, order int, affine bool) design {
	power := int(math.Round(math.Pow(float64(order), float64(t))))
	all := (power*order - 1) / (order - 1)
	d := design{fmt.Sprintf("the projective space of dimension %d and order %d", t, order), t, all, (power - 1) / (order - 1), math.Log(float64(all)), nil}
	if affine { // One hyperplane goes, with its points.
		d = design{fmt.Sprintf("the affine space of dimension %d and order %d", t, order), t, power, power / order, math.Log(float64(all - 1)), nil}
	}
	d.blocks = func(context.Context) (blocks [][]int) {
		// Vectors are numbers in base order whose first digit is 1. The longest, which are the affine points, come first.
		var vectors []int
		for lead := power; lead > 0; lead /= order {
			for rest := range lead {
				vectors = append(vectors, lead+rest)
			}
		}
		for _, normal := range vectors {
			var block []int
			for point, vector := range vectors[:d.points] {
				dot := 0
				for a, b := normal, vector; a > 0; a, b = a/order, b/order {
					dot += a % order * (b % order)
				}
				if dot%order == 0 {
					block = append(block, point)
				}
			}
			if len(block) > 0 {
				blocks = append(blocks, block)
			}
		}
		return blocks
	}
	return d
}
