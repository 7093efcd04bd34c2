// Package compress finds a few policies whose data can judge every policy of a
// model under any reward, and proves how well.
//
// It begins with one policy and a quick bound, and then adds one policy at a
// time. Each has a cell of occupancies to answer for, and the cells and the
// policies move together to shrink the proved radius. The work for K policies
// begins with exactly the work for fewer, and the best proved cover is kept, so
// more policies never give a larger radius unless time runs out.
// docs/compress.md has the mathematics.
package compress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/polycover/polycover/internal/cells"
	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
	"github.com/polycover/polycover/radius"
)

// MaxPolicies is the size of the largest cover that is searched for.
const MaxPolicies = cells.MaxCells

// A Method is a way to search for a cover.
type Method string

const (
	// Auto is the search by cells. It is the default.
	Auto Method = "auto"
	// PSCA is the thesis's descent and ascent on softmax policies, as a baseline.
	// For a sigma it tries up to 16 policies, unless Policies says otherwise.
	PSCA Method = "psca"
)

// Options say which cover to look for. The zero value asks for the best single policy.
type Options struct {
	// Sigma, if not 0, asks for the fewest policies whose radius is at most Sigma.
	Sigma float64
	// Policies, if not 0, is the most policies to use.
	Policies int
	Method   Method
	// Time limits the search, by default to radius.DefaultTime. The first proved cover is always finished.
	Time time.Duration
	// Seed fixes the result on any number of threads, unless time runs out.
	Seed uint64
	// Progress, if not nil, is told of each better proved cover.
	Progress func(Rung)
}

// Validate returns an error for options that make no sense.
func (o Options) Validate() error {
	switch {
	case o.Policies < 0 || o.Policies > MaxPolicies:
		return fmt.Errorf("the number of policies must be from 1 to %d, not %d", MaxPolicies, o.Policies)
	case o.Method != "" && o.Method != Auto && o.Method != PSCA:
		return fmt.Errorf("unknown method %q", o.Method)
	case o.Time < 0:
		return errors.New("the time limit is negative")
	case o.Sigma != 0:
		return radius.ValidSigma(o.Sigma)
	}
	return nil
}

// A Rung is the radius that was proved with some number of policies.
type Rung struct {
	Policies int
	Radius   float64
}

// A Result is a cover with its proof.
type Result struct {
	// Policies has fewer members than were allowed if more did not help.
	Policies []*mdp.Policy
	// Proof proves Radius.Upper, and Witness is at least Radius.Lower from every member.
	Radius  radius.Interval
	Proof   *proof.Proof
	Witness *mdp.Policy
	// Status is Covered or Undecided if a sigma was asked for.
	Status  radius.Status
	Stopped radius.Stop

	// Pairs counts the pairs that the start can reach.
	Pairs int
	// Uniform is a proved lower bound on the radius of the uniformly random policy.
	Uniform float64
	// BestSingle is a proved lower bound on the radius of every single policy.
	BestSingle float64
	// Needed is a proved lower bound on the policies that sigma needs, or 0 with no sigma.
	Needed int
	// Ladder lists the proved radius for each number of policies that lowered it.
	Ladder []Rung
	// Differences lists the states where the members differ, the most telling first.
	Differences []int
	// PSCA is set by that method.
	PSCA *PSCAReport
}

// Cover searches for a cover of a model that has a start and a discount below 1.
// If the context ends once a cover has been proved, it returns the best so far.
// It uses all the threads that GOMAXPROCS allows.
func Cover(ctx context.Context, m *mdp.Model, options Options) (*Result, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	limit := cmp.Or(options.Time, radius.DefaultTime)
	deadline := time.Now().Add(limit)
	switch {
	case options.Policies > 0:
	case options.Sigma == 0:
		options.Policies = 1
	case options.Method == PSCA:
		options.Policies = pscaCap
	default:
		options.Policies = MaxPolicies
	}
	sys, err := flow.NewSystem(ctx, m)
	if err != nil {
		return nil, err
	}
	// The last of the time is for the lower bounds.
	s := &search{System: sys, Options: options, deadline: deadline.Add(-limit / 12)}
	if !s.fits(1) {
		s.deadline = deadline.Add(-limit / 2)
	}
	working, cancel := context.WithDeadline(ctx, s.deadline)
	defer cancel()
	var report *PSCAReport
	if options.Method == PSCA {
		report, err = s.psca(working)
	} else if err = s.firstCover(ctx); err == nil {
		s.climb(working)
	}
	if err != nil {
		return nil, err
	}
	stopped := radius.StopFor(ctx, working)
	if s.covered() {
		stopped = radius.Answered
	} else if s.hurried && stopped == radius.Stalled {
		stopped = radius.OutOfTime
	}
	measuring, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	r, err := s.result(measuring)
	if err != nil {
		return nil, err
	}
	r.Stopped, r.PSCA = stopped, report
	return r, nil
}
