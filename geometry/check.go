package geometry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/polycover/polycover/radius"
)

// A Method is a way to check a cover.
type Method string

// The methods. The two types of algorithm work on the simplex only.
const (
	BranchAndBound Method = "branch-and-bound"
	Reformulation1 Method = "reformulation-1"
	Reformulation2 Method = "reformulation-2"
	SDP            Method = "sdp"
	FirstType      Method = "first-type"
	SecondType     Method = "second-type"
)

// DefaultGap is how narrow an interval is by default, as a share of the radius.
const DefaultGap = 1e-8

// Options say how to check. The zero value finds the radius by branch and bound.
type Options struct {
	Method Method
	// Sigma, if not 0, asks for a verdict. The reformulations need it.
	Sigma float64
	Gap   float64
	Time  time.Duration
}

// A Result is the outcome of a check.
type Result struct {
	// Radius holds under rounding, whatever the method. Worst is a point at its
	// lower end, or as near that as one likes if some centre has a 0.
	Radius  radius.Interval
	Worst   []float64
	Status  radius.Status
	Stopped radius.Stop

	// Value is the radius that an enumeration found in plain floating point, by
	// solving so many Systems. Branch and bound then proves Radius around it.
	Value   float64
	Systems int
	// Programs holds, for Reformulation1 and each centre, its largest divergence
	// from a point that is farther than sigma from all other centres, or 0 if there is none.
	Programs []float64
	// Mass is, for Reformulation2, the least total of a vector whose divergence from
	// every centre is at least sigma. Below 1 means uncovered. Mass × Worst is that vector.
	Mass float64
}

// Check bounds the radius. If the context ends, the interval is still valid.
func (p *Problem) Check(ctx context.Context, options Options) (*Result, error) {
	if err := (radius.Options{Sigma: options.Sigma, Gap: options.Gap, Time: options.Time}).Validate(); err != nil {
		return nil, err
	}
	working, cancel := context.WithTimeout(ctx, cmp.Or(options.Time, radius.DefaultTime))
	defer cancel()
	usable, gap := p.usable(), cmp.Or(options.Gap, DefaultGap)
	r := &Result{Radius: radius.Interval{Lower: math.Inf(1), Upper: math.Inf(1)}, Worst: p.middle(), Stopped: radius.Answered}
	run, err := p.method(options)
	if err == nil && len(usable.weights) > 0 {
		r.Radius.Lower = 0
		r.consider(usable, usable.corners()...)
		if err = run(working, usable, r); err == nil && options.Method != SDP {
			usable.narrow(working, r, gap, options.Sigma)
		}
		r.Radius.Lower = max(r.Radius.Lower, 1)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s did not finish in time; allow more, or use %s", options.Method, BranchAndBound)
	} else if err != nil {
		return nil, err
	}
	if r.Stopped != radius.Answered {
		r.Stopped = radius.StopFor(ctx, working)
	}
	if options.Sigma > 0 {
		r.Status = r.Radius.Status(options.Sigma)
	}
	if options.Method == Reformulation2 { // Every constraint is homogeneous, so scaling d by m scales the divergences by m².
		r.Mass = math.Sqrt(options.Sigma / r.Radius.Lower)
	}
	return r, nil
}

// method returns what a method does before branch and bound.
func (p *Problem) method(options Options) (func(context.Context, *Problem, *Result) error, error) {
	switch method := cmp.Or(options.Method, BranchAndBound); {
	case options.Sigma == 0 && (method == Reformulation1 || method == Reformulation2):
		return nil, fmt.Errorf("%s needs a sigma", method)
	case p.vertices != nil && (method == FirstType || method == SecondType):
		return nil, fmt.Errorf("%s works on the simplex only: elsewhere its systems are not linear; use %s", method, BranchAndBound)
	case method == BranchAndBound || method == Reformulation2:
		return func(context.Context, *Problem, *Result) error { return nil }, nil
	case method == Reformulation1:
		return func(ctx context.Context, usable *Problem, r *Result) error {
			if len(usable.weights) < len(p.weights) {
				return fmt.Errorf("%s needs centres with no 0", method)
			}
			for j := range p.weights {
				r.Programs = append(r.Programs, p.program(ctx, j, options.Sigma))
			}
			return ctx.Err()
		}, nil
	case method == SDP:
		return func(_ context.Context, usable *Problem, r *Result) error {
			r.Radius.Upper = usable.relaxation()
			return nil
		}, nil
	case method == FirstType:
		return firstType, nil
	case method == SecondType:
		return secondType, nil
	}
	return nil, fmt.Errorf("unknown method %q", options.Method)
}

// consider keeps the farthest of some points.
func (r *Result) consider(p *Problem, points ...[]float64) {
	for _, d := range points {
		if lower := p.distance(d) * (1 - p.slop()); lower > r.Radius.Lower {
			r.Radius.Lower, r.Worst = lower, d
		}
	}
}

// program solves the first reformulation for centre j by bisection. Its value is
// above x just if the radius is above sigma once centre j's weights are scaled by sigma/x.
func (p *Problem) program(ctx context.Context, j int, sigma float64) float64 {
	scaled := *p
	scaled.weights = slices.Clone(p.weights)
	above := func(x float64) bool {
		scaled.weights[j] = slices.Clone(p.weights[j])
		for i := range scaled.weights[j] {
			scaled.weights[j][i] *= sigma / x
		}
		r := &Result{Radius: radius.Interval{Upper: math.Inf(1)}}
		r.consider(&scaled, scaled.corners()...)
		scaled.narrow(ctx, r, math.Inf(1), sigma)
		return r.Radius.Upper > sigma
	}
	low, high := 0.5, 1.0 // No divergence is below 1.
	for _, corner := range p.corners() {
		high = max(high, divergence(corner, p.weights[j]))
	}
	if !above(low) {
		return 0
	}
	for high > low*(1+1e-8) && ctx.Err() == nil {
		if middle := math.Sqrt(low * high); above(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}
