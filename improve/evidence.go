package improve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Evidence is independent contrasts, none larger in size than the bound. A bound of 0 is unknown.
type evidence struct {
	gains []float64
	bound float64
}

// shows tests whether the true mean is above a level ≥ 0, by betting on each contrast.
// If it is not, the wealth is a supermartingale, and by Ville's inequality it ever
// reaches 1/(1−confidence) with probability at most 1−confidence. That holds for any
// number of contrasts, even one that depends on their lengths.
func (e *evidence) shows(level, confidence float64) bool {
	if len(e.gains) == 0 || e.bound == 0 || max(slices.Max(e.gains), -slices.Min(e.gains)) > e.bound*(1+1e-9) {
		return false
	}
	level += tail * e.bound
	stakes, wealth := [...]float64{0.95, 0.5, 0.2, 0.05, 0.01}, [...]float64{0.2, 0.2, 0.2, 0.2, 0.2}
	for _, gain := range e.gains {
		total, outcome := 0.0, (gain-level)/(e.bound+level)
		for i, stake := range stakes {
			wealth[i] *= 1 + stake*outcome
			total += wealth[i]
		}
		if total*(1-confidence) >= 1 {
			return true
		}
	}
	return false
}

// lower returns a lower confidence bound on the mean if there is one above 0, and else 0.
func (e *evidence) lower(confidence float64) (low float64) {
	if !e.shows(0, confidence) {
		return 0
	}
	high := e.bound
	for range 30 {
		if middle := (low + high) / 2; e.shows(middle, confidence) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// doubtful is a heuristic: the mean is below 0 by more than its standard error. A few
// contrasts tend to miss a rare, large gain, so it counts one more of the size hoped for.
func (e *evidence) doubtful(hope float64) bool {
	gains := append(slices.Clip(e.gains), hope)
	mean, deviation := stat.MeanStdDev(gains, nil)
	return mean+deviation/math.Sqrt(float64(len(gains))) < 0
}
