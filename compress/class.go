package compress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/internal/parallel"
	"github.com/polycover/polycover/internal/setcover"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/radius"
)

// MaxClass bounds the policies in a class, since all pairs of them are compared.
const MaxClass = 5000

// A ClassResult is a cover of a finite class of policies by some of its own.
type ClassResult struct {
	// Members indexes the class. Radius holds, under rounding, the largest
	// divergence of a policy of the class from its closest member. It says nothing
	// about other policies. Farthest is a policy that attains it.
	Members  []int
	Radius   radius.Interval
	Farthest int
	// Status is Covered if a sigma was asked for and reached, as it is unless Policies forbids.
	Status radius.Status
	// Stopped is Answered if no cover is smaller, for a sigma, or closer, for a number of policies.
	Stopped radius.Stop
	Pairs   int
}

// Class covers a list of policies by set cover. Options.Method, Seed and Progress play no part.
func Class(ctx context.Context, m *mdp.Model, class []*mdp.Policy, options Options) (*ClassResult, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	} else if len(class) == 0 {
		return nil, errors.New("the class has no policies")
	} else if len(class) > MaxClass {
		return nil, fmt.Errorf("%w: a class may have %d policies, not %d", mdp.ErrTooLarge, MaxClass, len(class))
	}
	working, cancel := context.WithTimeout(ctx, cmp.Or(options.Time, radius.DefaultTime))
	defer cancel()
	c, err := compareClass(ctx, m, class)
	if err != nil {
		return nil, err
	}
	r := &ClassResult{Pairs: m.ReachablePairs(), Stopped: radius.Answered}
	best := true
	if options.Sigma > 0 {
		r.Members, best = setcover.Smallest(working, len(class), c.within(options.Sigma), 0)
	}
	if most := options.Policies; options.Sigma == 0 || most > 0 && len(r.Members) > most {
		r.Members, best = c.closest(working, max(most, 1))
	}
	slices.Sort(r.Members)
	r.Radius, r.Farthest = c.radius(r.Members)
	if options.Sigma > 0 {
		r.Status = r.Radius.Status(options.Sigma)
	}
	if !best {
		r.Stopped = radius.StopFor(ctx, working)
	}
	return r, nil
}

// A comparison holds bounds on each policy's occupancy, and upper bounds on their divergences.
type comparison struct {
	floors, ceilings [][]float64
	upper            [][]float64 // by centre, then by policy
	slop             float64
}

func compareClass(ctx context.Context, m *mdp.Model, class []*mdp.Policy) (*comparison, error) {
	sys, err := flow.NewSystem(ctx, m)
	if err != nil {
		return nil, err
	}
	weights := make([][]float64, len(class))
	for k, policy := range class {
		if weights[k], err = sys.Weights(policy); err != nil {
			return nil, err
		}
	}
	c := &comparison{make([][]float64, len(class)), make([][]float64, len(class)), make([][]float64, len(class)), float64(sys.NumPairs()+4) * 0x1p-52}
	parallel.For(0, len(class), func(_, k int) {
		if ctx.Err() == nil {
			s := sys.Solver()
			defer s.Release()
			c.floors[k], c.ceilings[k] = s.Floor(weights[k]), s.Ceiling(weights[k])
			clearMissed(sys, weights[k], c.ceilings[k])
		}
	})
	parallel.For(0, len(class), func(_, centre int) {
		for k := 0; k < len(class) && ctx.Err() == nil; k++ {
			distance := 1.0
			if !slices.Equal(weights[k], weights[centre]) {
				distance = mdp.Divergence(c.ceilings[k], c.floors[centre]) * (1 + c.slop)
			}
			c.upper[centre] = append(c.upper[centre], distance)
		}
	})
	return c, ctx.Err()
}

// clearMissed makes a ceiling exactly 0 on the pairs that its policy never takes.
func clearMissed(sys *flow.System, weights, ceiling []float64) {
	visited := make([]bool, sys.NumStates())
	var open []int32
	for s := range visited {
		if visited[s] = sys.Starts(s); visited[s] {
			open = append(open, int32(s))
		}
	}
	for ; len(open) > 0; open = open[1:] {
		for pair, end := sys.Pairs(int(open[0])); pair < end; pair++ {
			next, _ := sys.Row(pair)
			for _, t := range next {
				if weights[pair] > 0 && sys.Discount > 0 && !visited[t] {
					visited[t], open = true, append(open, t)
				}
			}
		}
	}
	for pair, s := range sys.State {
		if !visited[s] || weights[pair] == 0 {
			ceiling[pair] = 0
		}
	}
}

func (c *comparison) within(sigma float64) func(centre, k int) bool {
	return func(centre, k int) bool { return c.upper[centre][k] <= sigma }
}

// closest bisects on the divergences that occur, for the least at which so many members are enough.
func (c *comparison) closest(ctx context.Context, most int) (members []int, best bool) {
	levels := slices.Concat(c.upper...)
	slices.Sort(levels)
	members, best = []int{0}, true
	for levels = slices.Compact(levels); len(levels) > 0; {
		middle := len(levels) / 2
		found, sure := setcover.Smallest(ctx, len(c.upper), c.within(levels[middle]), most)
		if len(found) <= most {
			members, levels = found, levels[:middle]
		} else {
			best, levels = best && sure, levels[middle+1:]
		}
	}
	return members, best
}

func (c *comparison) radius(members []int) (r radius.Interval, farthest int) {
	r = radius.Interval{Lower: 1, Upper: 1}
	for k := range c.upper {
		lower, upper := math.Inf(1), math.Inf(1)
		for _, centre := range members {
			lower, upper = min(lower, mdp.Divergence(c.floors[k], c.ceilings[centre])*(1-c.slop)), min(upper, c.upper[centre][k])
		}
		if upper > r.Upper {
			r.Upper, farthest = upper, k
		}
		r.Lower = max(r.Lower, lower)
	}
	return r, farthest
}
