package learn

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/polycover/polycover/internal/parallel"
)

// MaxRuns is the most runs that Repeat makes.
const MaxRuns = 100_000

// Repeat makes independent runs on all threads, and returns them in order.
func Repeat[R any](runs int, run func(index uint64) (R, error)) ([]R, error) {
	if runs < 1 || runs > MaxRuns {
		return nil, fmt.Errorf("the number of runs must be from 1 to %d", MaxRuns)
	}
	results, failures := make([]R, runs), make([]error, runs)
	parallel.For(0, runs, func(_, index int) { results[index], failures[index] = run(uint64(index)) })
	return results, cmp.Or(failures...)
}

// A Band is a mean over runs with its 95% Student interval, which is infinite for one run.
type Band struct{ Mean, Lower, Upper float64 }

// NewBand summarises one number from each run.
func NewBand(samples []float64) Band {
	mean, deviation := stat.MeanStdDev(samples, nil)
	count, half := float64(len(samples)), math.Inf(1)
	if count < 2 || math.IsInf(mean, 0) {
		return Band{mean, -half, half}
	}
	half = distuv.StudentsT{Sigma: 1, Nu: count - 1}.Quantile(0.975) * deviation / math.Sqrt(count)
	return Band{mean, mean - half, mean + half}
}

// MeanCurve returns the band at each point, over the runs that reached it.
func MeanCurve(curves [][]float64) (bands []Band) {
	for point := 0; ; point++ {
		var samples []float64
		for _, curve := range curves {
			if point < len(curve) {
				samples = append(samples, curve[point])
			}
		}
		if samples == nil {
			return bands
		}
		bands = append(bands, NewBand(samples))
	}
}

// Best returns the index of the largest score. Pick draws among n that tie; if it is nil, the first wins.
func Best(scores []float64, pick func(n int) int) (best int) {
	ties := 1
	for i := 1; i < len(scores); i++ {
		if scores[i] > scores[best] {
			best, ties = i, 1
		} else if scores[i] == scores[best] && pick != nil {
			if ties++; pick(ties) == 0 {
				best = i
			}
		}
	}
	return best
}
