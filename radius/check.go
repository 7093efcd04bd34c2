package radius

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/internal/witness"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
)

// Defaults for Options.
const (
	DefaultGap  = 0.01
	DefaultTime = time.Minute
)

// Options say what to find out. The zero value asks for the radius to within DefaultGap.
type Options struct {
	// Sigma, if not 0, asks whether the radius is at most Sigma.
	Sigma float64
	// Gap, if not 0, asks for an upper bound at most that share above the lower.
	Gap float64
	// Proof asks for a proof of the upper bound, which takes memory.
	Proof bool
	// Time limits the search. A first interval is always finished.
	Time time.Duration
	// Seed fixes the result on any number of threads, unless time runs out.
	Seed uint64
	// Progress, if not nil, is told of the interval as it narrows.
	Progress func(Interval)
}

// ValidSigma returns an error unless some radius could be below sigma.
func ValidSigma(sigma float64) error {
	if !(sigma > 1 && sigma < math.Inf(1)) {
		return fmt.Errorf("sigma must be a number above 1, not %v: no radius is below 1", sigma)
	}
	return nil
}

// Validate returns an error for options that make no sense.
func (o Options) Validate() error {
	switch {
	case !(o.Gap >= 0 && o.Gap < math.Inf(1)):
		return fmt.Errorf("the gap must be a positive share, such as 0.01, not %v", o.Gap)
	case o.Time < 0:
		return errors.New("the time limit is negative")
	case o.Sigma != 0:
		return ValidSigma(o.Sigma)
	}
	return nil
}

// A Result is what is known about a cover's radius.
type Result struct {
	// Witness is at least Radius.Lower from every member. Proof, if it was asked
	// for and the bound is finite, proves Radius.Upper.
	Radius  Interval
	Witness *mdp.Policy
	Proof   *proof.Proof
	// Status is empty if no sigma was asked for.
	Status  Status
	Stopped Stop
	// Pairs counts the pairs that the start can reach.
	Pairs int

	// Misses lists, for each member, the model's pairs that it never takes although
	// they can be reached. A member with any cannot lower the radius, and if all
	// have some, the radius is infinite.
	Misses [][]int
	// Closest is the member nearest to the witness, and Exposures say where the two
	// part ways, the worst first. They are empty if the radius is infinite.
	Closest   int
	Exposures []Exposure
}

// An Exposure is one pair's part in the witness's divergence from the closest member.
type Exposure struct {
	// Pair is the model's, or −1 for the end of an episode.
	Pair int
	// Witness and Member are estimates of their occupancies, and Share of the pair's part.
	Witness, Member, Share float64
}

// Check measures the radius of some policies, on a model that has a start and a
// discount below 1. The problem is NP-hard, but the interval is valid whenever the
// search stops, also if the context ends once there is one. It uses all the
// threads that GOMAXPROCS allows.
func Check(ctx context.Context, m *mdp.Model, policies []*mdp.Policy, options Options) (*Result, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	} else if len(policies) == 0 {
		return nil, errors.New("a cover needs at least one policy")
	}
	if options.Sigma == 0 {
		options.Gap = cmp.Or(options.Gap, DefaultGap)
	}
	limit := cmp.Or(options.Time, DefaultTime)
	if options.Proof {
		limit -= limit / 8 // for the replay
	}
	deadline := time.Now().Add(limit)
	r, err := findMisses(m, policies)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.Misses, func(pairs []int) bool { return len(pairs) == 0 }) {
		if err := r.measure(ctx, m, policies, options, deadline); err != nil {
			return nil, err
		}
	}
	if options.Sigma > 0 {
		r.Status = r.Radius.Status(options.Sigma)
	}
	return r, nil
}

// findMisses returns the result that holds if every member misses a pair: the
// uniform policy takes all of them, and so is infinitely far from each member.
func findMisses(m *mdp.Model, policies []*mdp.Policy) (*Result, error) {
	space, err := mdp.NewSpace(m)
	if err != nil {
		return nil, err
	}
	r := &Result{Radius: Interval{math.Inf(1), math.Inf(1)}, Stopped: Answered, Pairs: space.NumPairs()}
	for _, policy := range policies {
		if err := policy.Fits(m); err != nil {
			return nil, err
		}
		r.Misses = append(r.Misses, m.Misses(policy))
	}
	r.Witness, err = mdp.NewPolicy(m, "witness", mdp.UniformPolicy(m).Weights())
	return r, err
}

// explain ranks the pairs by their part in the divergence from the closest member.
func (r *Result) explain(sys *flow.System, far witness.Witness, centres [][]float64, members []int) {
	closest := slices.IndexFunc(centres, func(q []float64) bool { return mdp.Divergence(far.Occupancy, q) <= far.Distance })
	r.Closest = members[max(closest, 0)]
	for i, d := range far.Occupancy {
		q := centres[max(closest, 0)][i]
		if share := d * (d / q) / far.Distance; share >= 0.01 {
			r.Exposures = append(r.Exposures, Exposure{int(sys.ModelPair[i]), d, q, share})
		}
	}
	slices.SortStableFunc(r.Exposures, func(a, b Exposure) int { return cmp.Compare(b.Share, a.Share) })
}
