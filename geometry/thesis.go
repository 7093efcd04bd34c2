package geometry

import "math"

// An Estimate holds the thesis's formulas for the number of centres. They are not
// bounds: each of the two is false for some pairs and sigma.
type Estimate struct {
	// Lower and Upper are rounded up, with F as the thesis prints it. They are
	// infinite if they are too large for a float64, but their logarithms are not.
	Lower, Upper       float64
	LogLower, LogUpper float64
	// Lambda is the number of coordinates of the largest face whose middle is beyond the uniform centre's reach.
	Lambda int
	// F is the thesis's factor for what a face does not show: as printed, by its
	// closed forms, and by its algorithm, which takes one more factor.
	F, ClosedF, AlgorithmF float64
	// The logarithms of the simplex's volume, and of the ball that the uniform centre covers.
	LogSimplex, LogBall float64
	// FaceRadius is the Euclidean radius that the uniform centre covers on a face
	// of Lambda coordinates. The estimates use PrintedFaceRadius, which is wrong.
	FaceRadius, PrintedFaceRadius float64
	// TwoPairs is the thesis's count for two pairs, or 0 for any other number.
	TwoPairs float64
}

func thesisEstimate(pairs int, sigma float64) Estimate {
	n := float64(pairs)
	e := Estimate{Lower: 1, Upper: 1, Lambda: 1, F: 1, ClosedF: 1, AlgorithmF: 1, LogSimplex: logSimplexVolume(n)}
	if e.LogBall = logBallVolume(n, math.Sqrt((sigma-1)/n)); sigma >= n {
		return e // The formulas divide by zero, and the uniform centre is enough.
	}
	e.Lambda = min(int(n/sigma)+1, pairs)
	lambda := float64(e.Lambda)
	e.FaceRadius, e.PrintedFaceRadius = math.Sqrt(max(0, sigma/n-1/lambda)), math.Sqrt(lambda*(sigma-1))/n
	e.ClosedF, e.AlgorithmF = hidden(e.Lambda, min(pairs-e.Lambda, 5)), hidden(e.Lambda, pairs-e.Lambda+1)
	e.F = min(math.Floor(100*e.ClosedF)/100, 2.3) // Two decimals are printed, but 2.311 as 2.3.

	lower, upper := n*n/(lambda*(lambda-1)), n*(n-1)/(lambda*(lambda-1))
	if e.Lambda == pairs { // Small sigma has formulas of its own, to which the general ones do not reduce.
		lower, upper = 1, (n-1)/n
	}
	estimate := func(base float64) float64 {
		return math.Log(e.F*math.Sqrt(lambda/2)) + (lambda-1)/2*math.Log(math.E*base/(2*math.Pi*(sigma-1)))
	}
	e.LogLower, e.LogUpper = estimate(lower), math.Ln2+estimate(upper*sigma/(sigma-1))
	e.Lower, e.Upper = max(1, math.Ceil(math.Exp(e.LogLower))), max(1, math.Ceil(math.Exp(e.LogUpper)))
	if pairs == 2 {
		e.TwoPairs = 2*math.Ceil(math.Log((1-math.Sqrt(sigma-1))/sigma)/math.Log((2-sigma)/sigma)) - 1
	}
	return e
}

// hidden returns Π (1 + 2⁻ⁱ) over so many i from λ−1 on.
func hidden(lambda, factors int) float64 {
	product := 1.0
	for i := range min(factors, 64) {
		product *= 1 + math.Ldexp(1, 1-lambda-i)
	}
	return product
}
