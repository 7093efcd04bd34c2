// Package improve makes a policy better by approximate and conservative policy
// iteration, API and CPI.
//
// Let μ be the restart distribution, and d the state occupancy of the current
// policy π from μ. Each iteration selects a policy π′ from a class, with advantage
//
//	𝔸 = Σ d(s) Σ π′(a|s) A(s,a),
//
// and stops once 𝔸 ≤ ε. Otherwise API moves to π′, and may fall or cycle. CPI moves
// to (1−α)π + απ′, mixed in each state, which for a small α is sure to gain.
//
// Run improves a policy of a model, with exact or sampled advantages. Simulate
// needs only a simulator. For costs, values are costs and advantages are savings.
package improve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/polycover/polycover/mdp"
)

// A Method says how far to move towards the selected policy.
type Method string

// The methods. The zero Method is CPI.
const (
	CPI Method = "cpi"
	API Method = "api"
)

// An Estimator turns simulator steps into advantages.
type Estimator string

// The estimators. The zero Estimator is LSTD.
const (
	// LSTD solves the projected Bellman equation for Q on all transitions so far.
	LSTD Estimator = "lstd"
	// Rollouts regresses on fresh, unbiased advantages from two rollouts each.
	Rollouts Estimator = "rollouts"
)

// A Stop says why the work ended.
type Stop string

// The reasons to stop.
const (
	Converged   Stop = "epsilon"   // the advantage is at most ε
	Cycle       Stop = "cycle"     // API came back to an earlier policy
	Blocked     Stop = "blocked"   // every step tried would lower the value from the start
	Precision   Stop = "precision" // the gain is lost in rounding
	Samples     Stop = "samples"
	Updates     Stop = "updates"
	OutOfTime   Stop = "time"
	Interrupted Stop = "interrupted"
)

// Settings are what Run and Simulate share. The zero value is ready for Run.
type Settings struct {
	Method Method
	Step   Rule
	// Alpha is the size of a Fixed step.
	Alpha float64
	// Epsilon is the advantage at which to stop. By default it follows the scale
	// of the rewards or, with samples, the work goes on until they are spent.
	Epsilon float64
	// MaxUpdates is 100,000 by default. With samples it is the number of rounds
	// that share them, by default at most 50.
	MaxUpdates int

	// Samples is the total of simulator steps. With 0, advantages are exact.
	Samples   int
	Estimator Estimator
	// Confidence is the level at which a sampled step counts as safe; 0.95 by default.
	Confidence float64
	Seed       uint64
}

// Options say what Run improves, and how. Give at most one of Class, Features
// and Oracle, though Features may serve an Oracle's sampled advantages.
type Options struct {
	Settings
	// From is the policy to improve; uniform by default.
	From *mdp.Policy
	// Class lists the policies to select from; all by default.
	Class []*mdp.Policy
	// Features make the class those policies that are greedy in a linear function of them.
	Features mdp.PairFeatures[int]
	Oracle   Oracle[int]
	// Restart makes μ these policies' mean state occupancy from the start, given
	// that the episode has not ended. By default μ is the start. See also Reach.
	Restart []*mdp.Policy
	// Observe, if not nil, sees each entry of the history with its policy.
	Observe func(Iteration, *mdp.Policy)
}

// An Iteration describes one policy and the step taken from it.
type Iteration struct {
	// StartValue and RestartValue are exact to within ErrorBound. Simulate leaves all three 0.
	StartValue, RestartValue, ErrorBound float64
	// Advantage is 𝔸. With samples it is an estimate, and NaN for the last policy.
	Advantage float64
	// Step is α, or 0 if no step was taken.
	Step float64
	// Gain is the least rise in RestartValue that the step's rule promises, if any.
	Gain float64
	// Samples counts the simulator steps so far.
	Samples int
	// Confidence is the level at which samples showed that the step does not lower
	// the value from the start, or 0 if they did not show it.
	Confidence float64
}

// A Trace records a run.
type Trace struct {
	// History has an entry for each policy, from the first to the last.
	History []Iteration
	Stopped Stop
	// Period is the length of API's cycle, if it stopped on one.
	Period int
}

// Updates counts the steps taken.
func (t *Trace) Updates() (count int) {
	for _, iteration := range t.History {
		if iteration.Step > 0 {
			count++
		}
	}
	return count
}

// A Result is an improved policy of a model.
type Result struct {
	Trace
	// Policy is the last one or, for API with exact advantages, the best from the start.
	Policy                 *mdp.Policy
	StartValue, ErrorBound float64
	Guarantee
}

// Run improves a policy of a model with rewards, a start and a discount below 1.
// If the context ends during the updates, it returns the result so far, with no error.
func Run(ctx context.Context, m *mdp.Model, options Options) (*Result, error) {
	if err := cmp.Or(options.settle(), options.check(m)); err != nil {
		return nil, err
	}
	options.From = cmp.Or(options.From, mdp.UniformPolicy(m))
	t, err := newTask(ctx, m, options)
	if err != nil {
		return nil, err
	}
	run := t.exact
	if options.Samples > 0 {
		run = t.sampled
	}
	last, trace, err := run(ctx)
	if err != nil {
		return nil, err
	}
	guarantee, err := t.guarantee(context.WithoutCancel(ctx), last)
	if err != nil {
		return nil, err
	}
	return &Result{trace, last.policy, last.startValue, last.errorBound, guarantee}, nil
}

func (s *Settings) settle() error {
	s.Method, s.Step, s.Estimator = cmp.Or(s.Method, CPI), cmp.Or(s.Step, Auto), cmp.Or(s.Estimator, LSTD)
	s.Confidence = cmp.Or(s.Confidence, 0.95)
	switch {
	case s.Method != CPI && s.Method != API:
		return fmt.Errorf("unknown method %q", s.Method)
	case s.Estimator != LSTD && s.Estimator != Rollouts:
		return fmt.Errorf("unknown estimator %q", s.Estimator)
	case s.Step != Auto && s.Step != LineSearch && s.Step != Fixed && !s.Step.isSafe():
		return fmt.Errorf("unknown step rule %q", s.Step)
	case s.Method == API && s.Step != Auto:
		return errors.New("API always takes a full step, so it has no step rule")
	case s.Step == Fixed && !(s.Alpha > 0 && s.Alpha <= 1):
		return fmt.Errorf("a fixed step must be above 0 and at most 1, not %v", s.Alpha)
	case s.Step != Fixed && s.Alpha != 0:
		return errors.New("a step size needs the fixed step rule")
	case s.Step == LineSearch && s.Samples > 0 && s.Estimator == Rollouts:
		return errors.New("a line search on samples needs the LSTD estimator")
	case !(s.Epsilon >= 0) || math.IsInf(s.Epsilon, 1):
		return fmt.Errorf("epsilon must be a number above 0, not %v", s.Epsilon)
	case !(s.Confidence > 0 && s.Confidence < 1):
		return fmt.Errorf("the confidence must be between 0 and 1, not %v", s.Confidence)
	case s.Samples < 0 || s.MaxUpdates < 0:
		return errors.New("the numbers of samples and updates cannot be negative")
	}
	return nil
}

// Check returns the error that Run or Simulate would give for these settings.
func (s Settings) Check() error { return s.settle() }

func (o *Options) check(m *mdp.Model) error {
	switch {
	case !m.HasRewards():
		return mdp.ErrNoRewards
	case len(o.Class) > 0 && (o.Features != nil || o.Oracle != nil):
		return errors.New("a listed class cannot go with features or an oracle")
	}
	for _, policies := range [][]*mdp.Policy{o.Class, o.Restart} {
		for _, policy := range policies {
			if err := policy.Fits(m); err != nil {
				return err
			}
		}
	}
	return cmp.Or(m.HasSpace(), checkFeatures(o.Features))
}

// stopOf returns why a context has ended, or "" if it has not.
func stopOf(ctx context.Context) Stop {
	switch err := ctx.Err(); {
	case err == nil:
		return ""
	case errors.Is(err, context.DeadlineExceeded):
		return OutOfTime
	}
	return Interrupted
}
