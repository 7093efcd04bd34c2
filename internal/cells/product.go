package cells

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Product returns a search with a cell for every way to choose one cell from each
// factor. A factor is a search on the same model, started in one of its parts.
func (b *Basis) Product(factors []*Search, random *rand.Rand) *Search {
	count := 1
	for _, factor := range factors {
		count *= factor.Len()
	}
	s := b.NewSearch(slices.Repeat([][]float64{b.scale}, count), random)
	for k, score := range s.scores {
		clear(score)
		for _, factor := range factors {
			floats.Add(score, b.lift(factor, k%factor.Len()))
			k /= factor.Len()
		}
	}
	s.normalise()
	return s
}

// lift writes a factor's score as one of the whole model. The part's share of the
// absorbing pair is its share of the start, less the time in its own pairs.
func (b *Basis) lift(factor *Search, k int) []float64 {
	own := floats.DivTo(make([]float64, factor.NumPairs()), factor.scores[k], factor.root)
	ended, start := 0.0, 0.0
	if last := len(own) - 1; factor.ModelPair[last] < 0 {
		ended = own[last]
	}
	byModelPair := make([]float64, b.Model.NumPairs())
	for i, pair := range factor.ModelPair {
		if pair >= 0 {
			byModelPair[pair] = own[i] - ended
		}
	}
	for _, state := range factor.ModelState {
		if state >= 0 && factor.Model.Start()[state] > 0 {
			start += b.Model.Start()[state]
		}
	}
	lifted := make([]float64, b.NumPairs())
	for i, pair := range b.ModelPair {
		if lifted[i] = ended * start; pair >= 0 {
			lifted[i] += byModelPair[pair]
		}
	}
	floats.Mul(lifted, b.root)
	return lifted
}
