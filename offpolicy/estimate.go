// Package offpolicy logs episodes, and estimates from a log what other policies
// would have earned.
//
// Estimate needs only the log. It weights step t of an episode by
//
//	wₜ = Π target(aᵤ|sᵤ) / propensity(aᵤ|sᵤ)   over u ≤ t,
//
// whose variance can grow exponentially with t. Dynamics.Estimate knows the
// transitions, and weights a step by the ratio of two occupancies, whose second
// moment is the divergence that a cover bounds.
//
// Intervals are approximate confidence intervals, not proved bounds. Each is the
// normal one, widened for an outcome too rare to be in the log and for the part
// of the target's behaviour that the log is known to miss. Where that part is
// large, there is no interval, and CannotTell says why.
package offpolicy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/polycover/polycover/internal/parallel"
	"github.com/polycover/polycover/mdp"
)

// A Method is an estimator.
type Method string

// Self-normalised methods divide the weights by their mean.
const (
	Trajectory                Method = "trajectory"
	PerDecision               Method = "per-decision"
	SelfNormalised            Method = "self-normalised"
	SelfNormalisedPerDecision Method = "self-normalised-per-decision"
	DoublyRobust              Method = "doubly-robust"
	Occupancy                 Method = "occupancy"
)

// Methods lists every estimator.
var Methods = []Method{Trajectory, PerDecision, SelfNormalised, SelfNormalisedPerDecision, DoublyRobust, Occupancy}

// Options say what to estimate, and how. The zero value suits a log that states
// its discount, a log with a model that does, and a log of one-step episodes.
type Options struct {
	// Method is by default the best that the input allows.
	Method Method
	// Discount overrides the model's and the log's.
	Discount *float64
	// Horizon, if positive, counts only so many steps of each episode.
	Horizon int
	// Confidence is 0.95 by default.
	Confidence float64
	// RewardRange holds every reward that one step could pay. By default it is
	// taken from the log.
	RewardRange *Interval
	// Baseline is the index of the target with which the others are compared.
	Baseline int
	Threads  int
}

// An Interval runs from Lower to Upper.
type Interval struct{ Lower, Upper float64 }

// A Value is an estimate with its confidence interval.
type Value struct {
	// Estimate is NaN if the log says nothing about some of the target's actions.
	Estimate, StandardError float64
	// Interval is the whole line if CannotTell is set.
	Interval Interval
	// CannotTell, if not empty, is why the log supports no answer.
	CannotTell string
}

// A PolicyValue is one target's value from the start.
type PolicyValue struct {
	Name string
	Value
	// EffectiveSamples is about how many of the target's own episodes the log is worth.
	EffectiveSamples float64
	// LargestWeight is the largest in the log.
	LargestWeight float64
	// Difference is this value less the baseline's, paired by episode. It is nil for the baseline.
	Difference *Value
}

// A Result has the targets' values in their order, and the options as they were settled.
type Result struct {
	Policies             []PolicyValue
	Method               Method
	Discount, Confidence float64
	Horizon              int
	Notes                []string
}

// A study is a log with the settled options. Estimators share it and do not change it.
type study struct {
	Result
	log        *mdp.Log
	options    Options
	ending     []mdp.Ending // by episode, none of them Unmarked
	propensity []float64    // by step, or nil
	// limit is how many steps of an episode are read, and discounts has γᵗ for t ≤ limit.
	limit     int
	discounts []float64
	rewards   rewardScale
}

// Estimate judges target policies from a log alone. Propensities that the log
// lacks are estimated from its counts.
func Estimate(ctx context.Context, log *mdp.Log, targets []mdp.LogPolicy, options Options) (Result, error) {
	s, err := newStudy(log, assumeEnded(log), options)
	if err != nil {
		return Result{}, err
	}
	if s.limit > 1 && slices.Contains(log.Ending, mdp.Unmarked) {
		s.note("the log has no terminated column, so each episode is taken to end at its last row")
	}
	return s.byImportance(ctx, targets)
}

func assumeEnded(log *mdp.Log) []mdp.Ending {
	ending := slices.Clone(log.Ending)
	for e := range ending {
		ending[e] = cmp.Or(ending[e], mdp.Ended)
	}
	return ending
}

func newStudy(log *mdp.Log, ending []mdp.Ending, options Options) (*study, error) {
	s := &study{log: log, options: options, ending: ending, propensity: log.Propensity}
	s.Method, s.Horizon, s.Confidence = options.Method, options.Horizon, cmp.Or(options.Confidence, 0.95)
	for e := range log.NumEpisodes() {
		first, end := log.Steps(e)
		s.limit = max(s.limit, end-first)
	}
	switch discount := cmp.Or(options.Discount, log.Discount); {
	case !(s.Confidence > 0 && s.Confidence < 1):
		return nil, fmt.Errorf("the confidence must be between 0 and 1, not %v", s.Confidence)
	case s.Horizon < 0:
		return nil, fmt.Errorf("the horizon must be at least 1, not %d", s.Horizon)
	case s.Method != "" && !slices.Contains(Methods, s.Method):
		return nil, fmt.Errorf("unknown method %q", s.Method)
	case discount != nil:
		if s.Discount = *discount; !(s.Discount >= 0 && s.Discount <= 1) {
			return nil, fmt.Errorf("the discount must be from 0 to 1, not %v", s.Discount)
		}
	case s.Horizon == 0 && s.limit > 1:
		return nil, noDiscount{}
	default:
		if s.Discount = 1; s.Horizon == 0 && slices.Contains(ending, mdp.CutOff) {
			s.Horizon = 1
			s.note("every episode stops after one step and no discount is given, so only that step's reward is estimated")
		}
	}
	if s.Horizon > 0 {
		s.limit = min(s.limit, s.Horizon)
	}
	if s.Discount < 1 {
		s.limit = int(min(float64(s.limit), stepsUntil(s.Discount, 0x1p-60)))
	}
	s.discounts = make([]float64, s.limit+1)
	for t := range s.discounts {
		s.discounts[t] = math.Pow(s.Discount, float64(t))
	}
	return s, s.measureRewards()
}

// noDiscount is mdp.ErrNoDiscount where there may be no model.
type noDiscount struct{}

func (noDiscount) Error() string {
	return "the log's episodes have several steps, and no discount is given"
}
func (noDiscount) Unwrap() error { return mdp.ErrNoDiscount }

func (s *study) note(format string, values ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, values...))
}

// steps returns the range of an episode's steps that count, and whether later ones are owed.
func (s *study) steps(episode int) (first, end int, cutOff bool) {
	first, end = s.log.Steps(episode)
	cutOff = s.ending[episode] == mdp.CutOff || end-first > s.limit
	end = min(end, first+s.limit)
	return first, end, cutOff && (s.Horizon == 0 || end-first < s.Horizon)
}

// remaining returns Σγᵘ over the steps u from t to the horizon. It may be infinite.
func (s *study) remaining(t int) float64 {
	horizon := math.Inf(1)
	if s.Horizon > 0 {
		horizon = float64(s.Horizon)
	}
	if s.Discount == 1 {
		return horizon - float64(t)
	}
	return (math.Pow(s.Discount, float64(t)) - math.Pow(s.Discount, horizon)) / (1 - s.Discount)
}

func (s *study) pairName(pair int32) string {
	action := fmt.Sprintf("action %q", s.log.Actions.Name(int(s.log.PairAction[pair])))
	if !s.log.Has.State {
		return action
	}
	return fmt.Sprintf("%s in state %q", action, s.log.States.Name(int(s.log.PairState[pair])))
}

// judge gathers the evidence on each target, the baseline first so that the rest can be paired with it.
func (s *study) judge(ctx context.Context, targets int, gather func(target int) (*evidence, error)) (Result, error) {
	baseline := s.options.Baseline
	if baseline < 0 || baseline >= targets {
		return Result{}, fmt.Errorf("there are %d target policies, so number %d cannot be the baseline", targets, baseline+1)
	}
	base, err := gather(baseline)
	if err != nil {
		return Result{}, err
	}
	s.Policies = make([]PolicyValue, targets)
	failures := make([]error, targets)
	parallel.For(s.options.Threads, targets, func(_, k int) {
		own := base
		if failures[k] = ctx.Err(); failures[k] == nil && k != baseline {
			own, failures[k] = gather(k)
		}
		if failures[k] != nil {
			return
		}
		s.Policies[k] = PolicyValue{Name: own.name, Value: s.boundedValue(own), EffectiveSamples: own.effective, LargestWeight: own.largest}
		if k != baseline {
			s.Policies[k].Difference = new(s.difference(own, base))
		}
	})
	return s.Result, cmp.Or(failures...)
}

// ErrNoDynamics marks a request for occupancy weights without what they need.
var ErrNoDynamics = errors.New("occupancy weights need the model and the logging policies")
