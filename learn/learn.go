// Package learn holds what the textbook learners share: settings, the budget of
// a run, and learning curves. The learners are in its four subpackages.
//
// An episode that is cut off has not ended. Every learner then adds its own
// estimate of the rest, and only a true end is worth 0.
package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/polycover/polycover/mdp"
)

// Defaults and limits of a run.
const (
	DefaultSteps = 1_000_000
	MaxHorizon   = 10_000_000
	CurvePoints  = 100
)

// Errors of a run.
var (
	ErrDiverged = errors.New("learning diverged")
	ErrEndless  = errors.New("no episode ever ends, so the discount must be below 1")
)

// Options are the settings of one run. The zero value is ready for use.
type Options struct {
	// Steps and Episodes limit the run, and the first one reached ends it.
	// With neither, it takes DefaultSteps.
	Steps, Episodes int
	// Horizon cuts an episode off. By default that is where the discount leaves
	// a thousandth, but from 100 to 10,000 steps.
	Horizon int
	// StepSize is a constant α. By default each learner has a schedule.
	StepSize float64
	// Epsilon is a constant chance of a random action. By default it falls to 0 over the run.
	Epsilon *float64
	// Seed and Run choose the stream of random numbers.
	Seed, Run uint64
}

// Check returns an error for a setting out of range.
func (o Options) Check() error {
	switch {
	case o.Steps < 0 || o.Episodes < 0:
		return errors.New("the numbers of steps and episodes must not be negative")
	case o.Horizon < 0 || o.Horizon > MaxHorizon:
		return fmt.Errorf("the horizon must be from 1 to %d", MaxHorizon)
	case !(o.StepSize >= 0) || math.IsInf(o.StepSize, 0):
		return fmt.Errorf("the step size must be a number above 0, not %v", o.StepSize)
	case o.Epsilon != nil && !(*o.Epsilon >= 0 && *o.Epsilon <= 1):
		return fmt.Errorf("epsilon must be from 0 to 1, not %v", *o.Epsilon)
	}
	return nil
}

// Diverged returns an ErrDiverged that names the step size.
func (o Options) Diverged() error {
	if o.StepSize == 0 {
		return fmt.Errorf("%w with the default step size", ErrDiverged)
	}
	return fmt.Errorf("%w with step size %v", ErrDiverged, o.StepSize)
}

// A Task is a simulator with what is asked of it.
type Task[S any] struct {
	mdp.Simulator[S]
	Discount float64
	// Minimize says that the simulator's rewards are costs.
	Minimize bool
}

// Sign turns the simulator's rewards into gains, and back.
func (t Task[S]) Sign() float64 {
	if t.Minimize {
		return -1
	}
	return 1
}

// ModelTask returns the task of a model with rewards, a discount and a start.
// Its Simulator is a *mdp.ModelSimulator.
func ModelTask(m *mdp.Model) (Task[int], error) {
	discount, ok := m.Discount()
	switch {
	case !m.HasRewards():
		return Task[int]{}, mdp.ErrNoRewards
	case !ok:
		return Task[int]{}, mdp.ErrNoDiscount
	case discount == 1 && !m.Ends():
		return Task[int]{}, ErrEndless
	}
	simulator, err := mdp.NewSimulator(m)
	return Task[int]{simulator, discount, m.Minimize()}, err
}

// Progress says how a run went.
type Progress struct {
	Steps, Episodes int
	// Curve holds the mean discounted return of the episodes, as they were played,
	// in each of up to CurvePoints equal stretches of the budget.
	Curve []float64
	// Stopped is "steps", "episodes", "time" or "interrupted"; an exact method may say "converged".
	Stopped string
}

// A Run counts a learner's episodes against its budget:
//
//	for run.Next() {
//		… at most run.Limit() steps …
//		run.End(steps, total, terminated)
//	}
type Run struct {
	Progress
	Options Options
	Random  mdp.Rand

	ctx                 context.Context
	perStep, perEpisode float64 // shares of the budget
	spent, nextCheck    int     // an episode with no steps spends one
	points, pending     int
	sum, largestReward  float64
}

// NewRun checks the options and begins a run. If the context ends, so does the run, with no error.
func NewRun(ctx context.Context, discount float64, o Options) (*Run, error) {
	if !(discount >= 0 && discount <= 1) {
		return nil, fmt.Errorf("the discount must be from 0 to 1, not %v", discount)
	}
	if o.Steps == 0 && o.Episodes == 0 {
		o.Steps = DefaultSteps
	}
	o.Steps, o.Episodes = cmp.Or(o.Steps, math.MaxInt), cmp.Or(o.Episodes, math.MaxInt)
	o.Horizon = cmp.Or(o.Horizon, int(min(max(math.Abs(math.Log(1000)/math.Log(discount)), 100), 10_000)))
	return &Run{
		Options: o, Random: *mdp.NewRand(o.Seed, o.Run), ctx: ctx, points: min(CurvePoints, o.Steps, o.Episodes),
		perStep: 1 / float64(o.Steps), perEpisode: 1 / float64(o.Episodes), Progress: Progress{Curve: make([]float64, 0, CurvePoints)},
	}, o.Check()
}

// StopReason names the way in which a context ended, or is empty if it has not.
func StopReason(ctx context.Context) string {
	switch err := ctx.Err(); {
	case errors.Is(err, context.DeadlineExceeded):
		return "time"
	case err != nil:
		return "interrupted"
	}
	return ""
}

// Next reports whether another episode is due.
func (r *Run) Next() bool {
	switch {
	case r.spent >= r.Options.Steps:
		r.Stopped = "steps"
	case r.Episodes >= r.Options.Episodes:
		r.Stopped = "episodes"
	case r.spent >= r.nextCheck:
		r.Stopped, r.nextCheck = StopReason(r.ctx), r.spent+4096
	}
	return r.Stopped == ""
}

// Limit returns the most steps that this episode may take.
func (r *Run) Limit() int { return min(r.Options.Horizon, r.Options.Steps-r.spent) }

// Used returns the share of the budget that is spent.
func (r *Run) Used() float64 {
	used := float64(r.spent) * r.perStep
	if episodes := float64(r.Episodes) * r.perEpisode; episodes > used {
		return episodes
	}
	return used
}

// Epsilon returns this episode's chance of a random action: by default, the
// fourth power of the share of the budget that is left.
func (r *Run) Epsilon() float64 {
	if r.Options.Epsilon != nil {
		return *r.Options.Epsilon
	}
	left := 1 - r.Used()
	return left * left * left * left
}

// End records an episode and its discounted return.
func (r *Run) End(steps int, total float64, terminated bool) {
	r.Steps, r.spent, r.Episodes = r.Steps+steps, r.spent+max(steps, 1), r.Episodes+1
	// The budget may cut the last episode short, which would bend the curve.
	if terminated || steps == r.Options.Horizon || r.Episodes == 1 {
		r.sum, r.pending = r.sum+total, r.pending+1
	}
	for reached := r.Used() * float64(r.points) * (1 + 1e-12); float64(len(r.Curve)+1) <= reached; {
		if r.pending == 0 {
			r.Curve = append(r.Curve, r.Curve[len(r.Curve)-1])
			continue
		}
		r.Curve = append(r.Curve, r.sum/float64(r.pending))
		r.sum, r.pending = 0, 0
	}
}

// Saw notes the size of a reward, which Plausible measures against.
func (r *Run) Saw(reward float64) { r.largestReward = max(r.largestReward, math.Abs(reward)) }

// Plausible is false for an estimate that is not finite, or is so far beyond the
// rewards seen that learning has diverged.
func (r *Run) Plausible(estimate float64) bool {
	return math.Abs(estimate)*1e-9 <= r.largestReward+1e-6
}
