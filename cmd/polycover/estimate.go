package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/offpolicy"
)

type estimateCommand struct {
	Log         string            `arg:"" help:"The log of episodes."`
	Policies    string            `arg:"" optional:"" help:"The policies to judge: a file or uniform (default: the log's target_probability column)."`
	Method      string            `default:"auto" placeholder:"NAME" help:"auto, trajectory (is), per-decision (pdis), self-normalised (snis), self-normalised-per-decision (snpdis), doubly-robust (dr) or occupancy."`
	Model       string            `placeholder:"MODEL" help:"The dynamics. Its rewards are never used."`
	LoggedBy    string            `placeholder:"POLICIES" help:"The policies that wrote the log: a file or uniform. With --model, it allows occupancy weights."`
	Confidence  float64           `default:"0.95" placeholder:"0.95" help:"The confidence of each interval."`
	Horizon     *int              `placeholder:"T" help:"Count only the first T steps of each episode."`
	Baseline    string            `placeholder:"NAME" help:"The policy with which the others are compared (default: the first)."`
	RewardRange []float64         `placeholder:"LOW,HIGH" help:"The least and most that one step could pay (default: as in the log)."`
	Columns     map[string]string `mapsep:"," placeholder:"NAME=HEADING,…" help:"The log's own headings, as in action=item_id,reward=click."`
	reportFlag
	modelFlags
}

func (*estimateCommand) Help() string {
	return `A log has the columns episode, step, state, action, reward and propensity; only action and reward are required. Exits 4 if it cannot tell.

Examples:

	polycover sample examples/machine.csv uniform --episodes 2000 -o log.csv
	polycover estimate log.csv examples/plans.csv --model examples/machine.csv --logged-by uniform
	polycover estimate log.csv examples/plans.csv --discount 0.95 --horizon 3`
}

// methodAliases are the abbreviations that the literature uses.
var methodAliases = map[string]offpolicy.Method{
	"auto": "", "is": offpolicy.Trajectory, "ips": offpolicy.Trajectory, "pdis": offpolicy.PerDecision,
	"snis": offpolicy.SelfNormalised, "snips": offpolicy.SelfNormalised, "wis": offpolicy.SelfNormalised,
	"snpdis": offpolicy.SelfNormalisedPerDecision, "wpdis": offpolicy.SelfNormalisedPerDecision, "dr": offpolicy.DoublyRobust,
}

func (cmd *estimateCommand) method() offpolicy.Method {
	name := strings.Replace(strings.ToLower(cmd.Method), "normalized", "normalised", 1)
	if method, ok := methodAliases[name]; ok {
		return method
	}
	return offpolicy.Method(name)
}

func (cmd *estimateCommand) Validate() error {
	switch method := cmd.method(); {
	case method != "" && !slices.Contains(offpolicy.Methods, method):
		return fmt.Errorf("--method must be auto or one of %v", offpolicy.Methods)
	case !(cmd.Confidence > 0 && cmd.Confidence < 1):
		return errors.New("--confidence must be between 0 and 1, such as 0.95")
	case cmd.Horizon != nil && *cmd.Horizon < 1:
		return errors.New("--horizon must be at least 1")
	case cmd.RewardRange != nil && (len(cmd.RewardRange) != 2 || !(cmd.RewardRange[0] <= cmd.RewardRange[1]) || math.IsInf(cmd.RewardRange[1]-cmd.RewardRange[0], 0)):
		return errors.New("--reward-range takes two numbers, the lower first, such as 0,1")
	case cmd.Model == "" && (cmd.LoggedBy != "" || cmd.Start != ""):
		return errors.New("--logged-by and --start need --model")
	case method == offpolicy.Occupancy && (cmd.LoggedBy == "" || cmd.Policies == ""):
		return errors.New("--method occupancy needs POLICIES, --model and --logged-by")
	}
	return nil
}

type valueResult struct {
	Estimate      number   `json:"estimate"`
	Interval      interval `json:"interval"`
	StandardError number   `json:"standard_error"`
	CannotTell    string   `json:"cannot_tell,omitempty"`
}

type policyEstimate struct {
	Name string `json:"name"`
	valueResult
	EffectiveSamples number `json:"effective_samples"`
	LargestWeight    number `json:"largest_weight"`
}

type differenceResult struct {
	Policy   string `json:"policy"`
	Baseline string `json:"baseline"`
	valueResult
}

// estimateResult repeats its first policy at the top level.
type estimateResult struct {
	common
	policyEstimate
	Method      offpolicy.Method   `json:"method"`
	Confidence  float64            `json:"confidence"`
	Discount    float64            `json:"discount"`
	Horizon     int                `json:"horizon,omitempty"`
	Episodes    int                `json:"episodes"`
	Steps       int                `json:"steps"`
	Policies    []policyEstimate   `json:"policies"`
	Differences []differenceResult `json:"differences"`
	Seconds     struct {
		Read float64 `json:"read"`
		Work float64 `json:"work"`
	} `json:"seconds"`
	minimize bool
}

func (cmd *estimateCommand) Run(c *console) error {
	// A log is nearly all of the heap and holds no pointers, so collecting often is cheap and saves half the memory.
	defer debug.SetGCPercent(debug.SetGCPercent(15))
	began := time.Now()
	// The model and the policies are read along with the work, so they are listed here.
	c.inputs = append(c.inputs, cmd.Log, cmd.Policies, cmd.Model, cmd.LoggedBy, cmd.Start, cmd.Rewards)
	if err := c.checkOutputs(); err != nil {
		return err
	}
	log, err := format.LoadLog(c.ctx, cmd.Log, cmd.Columns, cmd.options())
	if err != nil {
		return err
	}
	c.note(log.Notes...)
	if log.Has.Target && cmd.Policies != "" {
		c.note("ignored the log's target_probability column, since policies were given")
	}
	r := &estimateResult{Episodes: log.NumEpisodes(), Steps: len(log.Pair), Differences: []differenceResult{}, minimize: cmd.Minimize || log.Minimize}
	r.Seconds.Read = time.Since(began).Seconds()
	options := offpolicy.Options{Method: cmd.method(), Discount: cmd.Discount, Horizon: *cmp.Or(cmd.Horizon, new(0)), Confidence: cmd.Confidence}
	if cmd.RewardRange != nil {
		options.RewardRange = &offpolicy.Interval{Lower: cmd.RewardRange[0], Upper: cmd.RewardRange[1]}
	}
	var found offpolicy.Result
	if cmd.Model == "" {
		found, err = cmd.fromLog(c, log, options)
	} else {
		found, err = cmd.withModel(c, log, options, r)
	}
	if row, ok := errors.AsType[*mdp.LineError](err); ok && !errors.As(err, new(*format.Error)) {
		return &format.Error{File: cmd.Log, Line: row.Line, Err: row.Err}
	} else if err != nil {
		return adviseHorizon(err)
	}
	r.Seconds.Work = time.Since(began).Seconds() - r.Seconds.Read
	c.note(found.Notes...)
	r.fill(found)
	if err := c.print(r); err != nil || r.Stopped == "done" {
		return err
	}
	return statusOpen
}

func (cmd *estimateCommand) fromLog(c *console, log *mdp.Log, options offpolicy.Options) (found offpolicy.Result, err error) {
	targets := []mdp.LogPolicy{{Name: "target"}}
	switch {
	case cmd.Policies == "":
	case !strings.EqualFold(cmd.Policies, "uniform"):
		policies, err := format.LoadLogPolicies(c.ctx, cmd.Policies, log, cmd.options())
		if err != nil {
			return found, err
		}
		c.note(policies.Notes...)
		targets = policies.List
	case log.Actions.Len() == 1:
		return found, errors.New("the log has only one action, so it does not show what uniform should choose from; give a file of policies, or --model")
	default:
		c.note(fmt.Sprintf("uniform takes each of the log's %d actions alike, in every state; a file of policies or --model gives other choices", log.Actions.Len()))
		targets = []mdp.LogPolicy{log.UniformPolicy()}
	}
	if options.Baseline, err = findBaseline(cmd.Baseline, targets, func(p mdp.LogPolicy) string { return p.Name }); err != nil {
		return found, err
	}
	return offpolicy.Estimate(c.ctx, log, targets, options)
}

func (cmd *estimateCommand) withModel(c *console, log *mdp.Log, options offpolicy.Options, r *estimateResult) (found offpolicy.Result, err error) {
	m, err := cmd.loadModel(c, cmd.Model)
	if err != nil {
		return found, err
	}
	r.minimize = r.minimize || m.Minimize()
	var loggers, targets []*mdp.Policy
	if cmd.LoggedBy == "" {
		c.note("without --logged-by the model gives only its names, actions and discount; with it the intervals are usually far narrower")
	} else if loggers, err = cmd.loadPolicies(c, cmd.LoggedBy, m); err != nil {
		return found, err
	}
	if cmd.Policies != "" {
		if targets, err = cmd.loadPolicies(c, cmd.Policies, m); err != nil {
			return found, err
		}
	}
	if options.Baseline, err = findBaseline(cmd.Baseline, targets, (*mdp.Policy).Name); err != nil {
		return found, err
	}
	dynamics, err := offpolicy.NewDynamics(m, loggers)
	if err != nil {
		return found, err
	}
	return dynamics.Estimate(c.ctx, log, targets, options)
}

func findBaseline[P any](wanted string, targets []P, name func(P) string) (int, error) {
	at := slices.IndexFunc(targets, func(target P) bool { return name(target) == wanted })
	if at < 0 && wanted != "" {
		return 0, fmt.Errorf("the baseline %q is not among the policies", wanted)
	}
	return max(at, 0), nil
}

func newValueResult(v offpolicy.Value) valueResult {
	return valueResult{number(v.Estimate), interval{number(v.Interval.Lower), number(v.Interval.Upper)}, number(v.StandardError), v.CannotTell}
}

func (r *estimateResult) fill(found offpolicy.Result) {
	r.Stopped, r.Method, r.Confidence, r.Discount, r.Horizon = "done", found.Method, found.Confidence, found.Discount, found.Horizon
	baseline := found.Policies[slices.IndexFunc(found.Policies, func(p offpolicy.PolicyValue) bool { return p.Difference == nil })]
	for _, p := range found.Policies {
		r.Policies = append(r.Policies, policyEstimate{p.Name, newValueResult(p.Value), number(p.EffectiveSamples), number(p.LargestWeight)})
		if p.Difference != nil {
			r.Differences = append(r.Differences, differenceResult{p.Name, baseline.Name, newValueResult(*p.Difference)})
		}
		if p.CannotTell != "" {
			r.Stopped = "cannot tell"
		}
	}
	r.policyEstimate = r.Policies[0]
}

// cells writes the estimate and its interval, in enough digits to show the interval's width.
func (v valueResult) cells() (estimate, bounds string) {
	if v.CannotTell != "" {
		return "cannot tell", ""
	}
	lower, upper := float64(v.Interval.Lower), float64(v.Interval.Upper)
	decimals := int(max(0, min(12, 2-math.Floor(math.Log10(upper-lower)))))
	scale := math.Pow10(decimals)
	text := func(x float64) string { return strconv.FormatFloat(x+0, 'f', decimals, 64) }
	return text(float64(v.Estimate)), text(math.Floor(lower*scale)/scale) + " to " + text(math.Ceil(upper*scale)/scale)
}

func (r *estimateResult) summarise(p *page) {
	horizon, level := "", fmt.Sprintf("%.6g%% interval", 100*r.Confidence)
	if r.Horizon > 0 {
		horizon = ", over " + counted(r.Horizon, "step", "steps")
	}
	p.line("Estimates from %s by the %s method, at discount %v%s:", counted(r.Episodes, "episode", "episodes"), r.Method, r.Discount, horizon)
	var rows [][]any
	for _, policy := range r.Policies {
		estimate, bounds := policy.cells()
		rows = append(rows, []any{shown(policy.Name), estimate, bounds, roundedDown(float64(policy.EffectiveSamples)), roundedUp(float64(policy.LargestWeight))})
	}
	p.table([]any{"Policy", "Estimate", level, "Effective samples", "Largest weight"}, rows)
	if rows = nil; len(r.Differences) > 0 {
		for _, d := range r.Differences {
			estimate, bounds := d.cells()
			rows = append(rows, []any{shown(d.Policy), estimate, bounds, r.verdict(d.Interval)})
		}
		p.line("Compared with %s, on the same episodes:", shown(r.Differences[0].Baseline))
		p.table([]any{"Policy", "Difference", level, "Verdict"}, rows)
	}
	for _, policy := range r.Policies {
		if policy.CannotTell != "" {
			p.line("For %s, cannot tell: %s.", shown(policy.Name), policy.CannotTell)
		}
	}
}

func (r *estimateResult) verdict(difference interval) string {
	switch {
	case math.IsInf(float64(difference.Upper), 1):
		return ""
	case difference.Lower <= 0 && difference.Upper >= 0:
		return "not shown to differ"
	case (difference.Lower > 0) != r.minimize:
		return "better"
	}
	return "worse"
}
