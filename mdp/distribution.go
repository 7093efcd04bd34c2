package mdp

import (
	"errors"
	"fmt"
	"math"
)

// ErrSum marks probabilities that do not sum to 1.
var ErrSum = errors.New("probabilities sum to")

// A SumRule decides which sums of probabilities pass for 1, and counts those
// that pass only by being rescaled.
type SumRule struct {
	// Normalize accepts any positive sum.
	Normalize bool

	rescaled int
	worst    float64
}

// Check accepts a sum that misses 1 by under 1e-6, or by no more than both 0.001
// and rounding, which is what rounding to the digits written could explain.
func (r *SumRule) Check(sum, rounding float64) error {
	const noise = 1e-12 // float64's own rounding deserves no note
	miss := math.Abs(sum - 1)
	if miss <= noise {
		return nil
	}
	if !(miss < 1e-6 || miss <= min(0.001, rounding)+noise || r.Normalize && sum > 0 && !math.IsInf(sum, 0)) {
		return fmt.Errorf("%w %.10g, not 1", ErrSum, sum)
	}
	if r.rescaled++; r.rescaled == 1 || miss > math.Abs(r.worst-1) {
		r.worst = sum
	}
	return nil
}

// Notes returns one note if any sum was rescaled. The subject names the probabilities.
func (r *SumRule) Notes(subject string) []string {
	switch r.rescaled {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("rescaled %s to sum to 1: one sum was %.13g", subject, r.worst)}
	}
	return []string{fmt.Sprintf("rescaled %s to sum to 1: %d sums missed, and the worst was %.13g", subject, r.rescaled, r.worst)}
}

func checkProbability(p float64) error {
	if !(p >= 0) || math.IsInf(p, 0) {
		return fmt.Errorf("probability %v is negative or not finite", p)
	}
	return nil
}

// divideBySum sets dst to the weights' exact ratios, within rounding.
func divideBySum(dst, weights []float64) error {
	sum := 0.0
	for _, weight := range weights {
		if err := checkProbability(weight); err != nil {
			return err
		}
		sum += weight
	}
	if sum == 0 || sum > 1e300 { // The margin lets the same weights be added in any order.
		return fmt.Errorf("%w %v", ErrSum, sum)
	}
	for i, weight := range weights {
		dst[i] = weight / sum
	}
	return nil
}

// BlameTwin explains a wrong sum by a second spelling of a name, if there is one.
// The result is then no ErrSum, since rescaling would hide the slip.
func BlameTwin(err error, name string, names []string) error {
	key := looseKey(name)
	for _, other := range names {
		if other != name && looseKey(other) == key {
			return fmt.Errorf("%s; %q and %q count as two names, so spell them alike if they are one", err.Error(), name, other)
		}
	}
	return err
}
