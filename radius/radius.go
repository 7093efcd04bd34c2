// Package radius measures covers. The radius of a set of policies with
// occupancies q₁ … q_K is the largest divergence of any policy, stochastic ones
// too, from its closest member:
//
//	R = max over occupancies d of min over k of Σᵢ dᵢ²/qₖᵢ.
package radius

import (
	"context"
	"errors"
	"math"
)

// An Interval holds a radius. Both ends are bounds that hold under rounding.
type Interval struct{ Lower, Upper float64 }

// A Status is a verdict on whether a radius is at most some sigma.
type Status string

// The verdicts.
const (
	Covered   Status = "covered"
	Uncovered Status = "uncovered"
	Undecided Status = "undecided"
)

// Status compares the interval with sigma.
func (i Interval) Status(sigma float64) Status {
	switch {
	case i.Upper <= sigma:
		return Covered
	case i.Lower > sigma:
		return Uncovered
	}
	return Undecided
}

// A Stop says why a search ended.
type Stop string

// The reasons.
const (
	Answered    Stop = "answered"
	Stalled     Stop = "stalled"
	OutOfTime   Stop = "time"
	Interrupted Stop = "interrupted"
)

// StopFor says why a search ended with no answer, given its caller's context and the one with its time limit.
func StopFor(caller, limited context.Context) Stop {
	switch {
	case errors.Is(caller.Err(), context.Canceled):
		return Interrupted
	case limited.Err() != nil:
		return OutOfTime
	}
	return Stalled
}

// Episodes returns how many episodes from the closest member of a cover are
// enough to estimate any policy's value, under any reward, with a given standard
// error. The error is a share of the largest possible value, max|reward|/(1−γ).
func Episodes(radius, standardError float64) float64 {
	return math.Ceil(radius / standardError / standardError)
}
