package geometry

import (
	"fmt"
	"math"
	"slices"

	"github.com/polycover/polycover/radius"
)

// MaxPairs bounds the simplex that Count takes.
const MaxPairs = 1_000_000_000

// A Figure is a number of centres, which may be far too large for a float64.
type Figure struct {
	Name string
	// Log is its natural logarithm.
	Log float64
}

// Value returns the figure, or infinity if it is too large.
func (f Figure) Value() float64 { return math.Exp(f.Log) }

// whole rounds a figure up. Rounding errors may lower it, and never raise it.
func (f Figure) whole() float64 {
	return min(max(1, math.Ceil(math.Exp(f.Log-1e-13*max(1, f.Log)))), math.MaxFloat64)
}

// A Count says how many centres it takes to cover the whole simplex. Its lower
// bounds do not hold for an MDP, whose polytope is smaller, and the centres of its
// constructions need not be occupancies of any policy.
type Count struct {
	// Lower and Upper are proved. Upper is infinite if it is too large for a float64.
	Lower, Upper float64
	// LowerBounds and Constructions list the proofs, the best first.
	LowerBounds   []Figure
	Constructions []Construction
	Thesis        Estimate
}

// onThreshold is how close sigma must be to a threshold, such as 4/3, to count as on it.
const onThreshold = 1e-12

// CountCentres bounds the fewest centres that cover the simplex of so many pairs with a radius of sigma.
func CountCentres(pairs int, sigma float64) (*Count, error) {
	if err := radius.ValidSigma(sigma); err != nil {
		return nil, err
	} else if pairs < 1 || pairs > MaxPairs {
		return nil, fmt.Errorf("the pairs must number from 1 to %d, not %d", MaxPairs, pairs)
	}
	reach := sigma + min(onThreshold*sigma, 1e-9*(sigma-1))
	c := &Count{LowerBounds: lowerBounds(pairs, reach), Constructions: constructions(pairs, reach), Thesis: thesisEstimate(pairs, sigma)}
	slices.SortStableFunc(c.LowerBounds, func(a, b Figure) int { return compare(b, a) })
	slices.SortStableFunc(c.Constructions, func(a, b Construction) int { return compare(a.Figure, b.Figure) })
	c.Lower, c.Upper = c.LowerBounds[0].whole(), c.Constructions[0].Size()
	return c, nil
}

func compare(a, b Figure) int {
	if math.Abs(a.Log-b.Log) < 1e-12 {
		return 0
	}
	return int(math.Copysign(1, a.Log-b.Log))
}

func logGamma(x float64) float64 {
	value, _ := math.Lgamma(x)
	return value
}

func lowerBounds(pairs int, sigma float64) []Figure {
	n := float64(pairs)
	// A centre covers vertex i only if qᵢ ≥ 1/σ.
	bounds := []Figure{{"L1, vertices", math.Log(math.Ceil(n / math.Floor(sigma)))}}
	if sigma >= n {
		return bounds
	}
	// By AM–GM and Maclaurin, a centre covers at most a share (σm/n)^m of the middles of the m-faces.
	faces := math.Inf(-1)
	for _, m := range []float64{math.Floor(n / math.E / sigma), math.Ceil(n / math.E / sigma)} {
		m = max(m, 1)
		faces = max(faces, m*math.Log(n/(sigma*m)))
	}
	// A centre covers an ellipsoid, which is largest for the uniform one.
	volume := logSimplexVolume(n) - logBallVolume(n, math.Sqrt((sigma-1)/n))
	volume -= 1e-14 * n * (1 + math.Log(n)) // Large terms cancel.
	bounds = append(bounds, Figure{"L2, faces", faces}, Figure{"L3, volume", volume})
	if sigma < 4*n/7 {
		bounds = append(bounds, Figure{"L4, two are too few", math.Log(3)})
	}
	if pairs == 2 {
		bounds = slices.Insert(bounds, 0, Figure{"exact, for two pairs", math.Log(segmentCount(sigma))})
	}
	return bounds
}

// segmentCount is exact for two pairs. With 2q−1 = sin φ and 2d−1 = √σ·sin ψ, a
// centre covers |ψ−φ| ≤ β = arctan √(σ−1), and ψ ranges over a length of π − 2β.
func segmentCount(sigma float64) float64 {
	return max(1, math.Ceil(math.Pi/(2*math.Atan(math.Sqrt(sigma-1))))-1)
}

// logSimplexVolume is for n coordinates, and so n−1 dimensions.
func logSimplexVolume(n float64) float64 { return math.Log(n)/2 - logGamma(n) }

func logBallVolume(n, length float64) float64 {
	return (n-1)*(math.Log(math.Pi)/2+math.Log(length)) - logGamma((n+1)/2)
}
