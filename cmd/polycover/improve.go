package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/improve"
	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

type improveCommands struct {
	Improve improveCommand `cmd:"" help:"Improve a policy without stepping back."`
}

type improveCommand struct {
	Model      string        `arg:"" help:"The model: a file or builtin:NAME."`
	Method     string        `enum:"cpi,api" default:"cpi" placeholder:"cpi|api" help:"Conservative (default) or approximate policy iteration."`
	From       string        `default:"uniform" placeholder:"POLICY" help:"The policy to improve: a file or uniform (default)."`
	Class      string        `xor:"class" placeholder:"POLICIES" help:"Move only towards these policies (default: all)."`
	Features   string        `xor:"class" placeholder:"FILE" help:"Move only towards policies that are greedy in these features."`
	Restart    string        `placeholder:"reach|POLICIES" help:"Weigh states by where these policies go (default: by the start)."`
	Step       string        `default:"auto" placeholder:"auto|line|lecture|pirotta|X" help:"CPI's step rule, or a fixed step such as 0.2."`
	Epsilon    *float64      `placeholder:"X" help:"Stop at this advantage (default: scaled to the rewards)."`
	Updates    *int          `placeholder:"N" help:"Make at most N updates (default: 100000, or up to 50 with samples)."`
	Samples    *int          `placeholder:"N" help:"Estimate advantages from N simulator steps in all (default: exact)."`
	Estimator  string        `enum:",lstd,rollouts" default:"" placeholder:"lstd|rollouts" help:"How samples become advantages (default: lstd)."`
	Confidence float64       `default:"0.95" placeholder:"X" help:"The level at which a sampled step counts as safe (default: 0.95)."`
	Seed       uint64        `placeholder:"N" help:"The seed of the random numbers."`
	Time       time.Duration `default:"60s" placeholder:"60s" help:"Stop then with the policy so far."`
	Output     string        `short:"o" placeholder:"FILE" help:"Where to save the policy."`
	reportFlag
	modelFlags
}

func (*improveCommand) Help() string {
	return "Example:\n\n\tpolycover improve examples/machine.csv --samples 100000 --restart reach -o policy.csv"
}

func (cmd *improveCommand) Validate() error {
	switch {
	case cmd.Epsilon != nil && !(*cmd.Epsilon > 0):
		return errors.New("--epsilon must be above 0")
	case cmd.Samples != nil && *cmd.Samples < 1:
		return errors.New("--samples must be at least 1")
	case cmd.Updates != nil && *cmd.Updates < 1:
		return errors.New("--updates must be at least 1")
	case cmd.Estimator != "" && cmd.Samples == nil:
		return errors.New("--estimator needs --samples")
	case cmd.Confidence == 0:
		return errors.New("--confidence must be between 0 and 1")
	case cmd.Time <= 0:
		return errors.New("--time must be above 0")
	}
	settings, err := cmd.settings()
	if err != nil {
		return err
	}
	return settings.Check()
}

func (cmd *improveCommand) settings() (s improve.Settings, err error) {
	s = improve.Settings{
		Method: improve.Method(cmd.Method), Step: improve.Rule(strings.ToLower(cmd.Step)),
		Estimator: improve.Estimator(cmd.Estimator), Confidence: cmd.Confidence, Seed: cmd.Seed,
	}
	if cmd.Epsilon != nil {
		s.Epsilon = *cmd.Epsilon
	}
	if cmd.Updates != nil {
		s.MaxUpdates = *cmd.Updates
	}
	if cmd.Samples != nil {
		s.Samples = *cmd.Samples
	}
	switch s.Step {
	case improve.Auto, improve.LineSearch, improve.Lecture, improve.Pirotta:
	case "line-search":
		s.Step = improve.LineSearch
	case "safe":
		s.Step = improve.Lecture
	default:
		s.Step = improve.Fixed
		if s.Alpha, _, err = table.ParseNumber(cmd.Step, table.Probability); err != nil {
			return s, fmt.Errorf("--step must be auto, line, lecture, pirotta or a number such as 0.2, not %q", cmd.Step)
		}
	}
	return s, nil
}

type improveIteration struct {
	StartValue   number   `json:"start_value"`
	RestartValue number   `json:"restart_value"`
	ErrorBound   number   `json:"error_bound"`
	Advantage    number   `json:"advantage"`
	Step         number   `json:"step"`
	Gain         number   `json:"promised_gain"`
	Samples      int      `json:"samples"`
	Confidence   *float64 `json:"confidence"`
}

type improveResult struct {
	common
	Method          string             `json:"method"`
	StartValue      number             `json:"start_value"`
	ErrorBound      number             `json:"error_bound"`
	Optimum         number             `json:"optimum"`
	Gap             number             `json:"gap"`
	Updates         int                `json:"updates"`
	Samples         int                `json:"samples"`
	Period          int                `json:"cycle_length"`
	Epsilon         number             `json:"epsilon"`
	Advantage       number             `json:"advantage"`
	ClassError      number             `json:"class_error"`
	OptimalMismatch number             `json:"c_star"`
	Mismatch        number             `json:"c"`
	Bound           number             `json:"gap_bound"`
	History         []improveIteration `json:"history"`
	Seconds         struct {
		Read float64 `json:"read"`
		Work float64 `json:"work"`
	} `json:"seconds"`

	cmd    *improveCommand
	model  *mdp.Model
	policy *mdp.Policy
}

func (cmd *improveCommand) Run(c *console) error {
	began := time.Now()
	m, err := cmd.loadModel(c, cmd.Model)
	if err != nil {
		return err
	}
	options, err := cmd.loadOptions(c, m)
	if err == nil {
		err = c.checkOutputs(cmd.Output)
	}
	if err != nil {
		return err
	}
	read := time.Now()
	r, err := cmd.improve(c, m, options)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("time ran out before the first update; allow more with --time")
	} else if err != nil {
		return err
	}
	answer := cmd.describe(m, r)
	answer.Seconds.Read, answer.Seconds.Work = read.Sub(began).Seconds(), time.Since(read).Seconds()
	if err := c.save(output{&cmd.Output, func(w io.Writer) error { return format.WritePolicies(w, m, []*mdp.Policy{r.Policy}) }}); err != nil {
		return err
	}
	if err := c.print(answer); err != nil || !answer.open() {
		return err
	}
	return statusOpen
}

// open reports whether a limit stopped the run before its own rule did.
func (r *improveResult) open() bool {
	return slices.Contains([]improve.Stop{improve.Updates, improve.Precision, improve.OutOfTime, improve.Interrupted}, improve.Stop(r.Stopped))
}

func (cmd *improveCommand) reaches() bool { return strings.EqualFold(cmd.Restart, "reach") }

func (cmd *improveCommand) loadOptions(c *console, m *mdp.Model) (options improve.Options, err error) {
	if options.Settings, err = cmd.settings(); err != nil {
		return options, err
	}
	from, err := cmd.loadPolicies(c, cmd.From, m)
	if err != nil {
		return options, err
	} else if len(from) != 1 {
		return options, fmt.Errorf("--from takes one policy, and %s holds %d", cmd.From, len(from))
	}
	options.From = from[0]
	if cmd.Class != "" {
		options.Class, err = cmd.loadPolicies(c, cmd.Class, m)
	}
	if err == nil && cmd.Restart != "" && !cmd.reaches() {
		options.Restart, err = cmd.loadPolicies(c, cmd.Restart, m)
	}
	if err == nil && cmd.Features != "" {
		c.inputs = append(c.inputs, cmd.Features)
		var features *mdp.FeatureTable
		if features, err = format.LoadFeatures(c.ctx, cmd.Features, m, cmd.options()); err == nil {
			options.Features = features.Pairs()
		}
	}
	return options, err
}

func (cmd *improveCommand) improve(c *console, m *mdp.Model, options improve.Options) (*improve.Result, error) {
	ctx, cancel := context.WithTimeout(c.ctx, cmd.Time)
	defer cancel()
	if cmd.reaches() {
		c.progress("finding the reach policy")
		reach, mismatch, err := improve.Reach(ctx, m)
		if err != nil {
			return nil, err
		}
		options.Restart = []*mdp.Policy{reach}
		c.note(fmt.Sprintf("with the reach policy, C* is at most %s for every reward", roundedUp(mismatch)))
	}
	var shownAt time.Time
	options.Observe = func(iteration improve.Iteration, _ *mdp.Policy) {
		if time.Since(shownAt) > 100*time.Millisecond {
			shownAt = time.Now()
			c.progress("%s from the start %.8g, advantage %.3g", valueWord(m), iteration.StartValue, iteration.Advantage)
		}
	}
	return improve.Run(ctx, m, options)
}

func (cmd *improveCommand) describe(m *mdp.Model, r *improve.Result) *improveResult {
	answer := &improveResult{
		common: common{Stopped: string(r.Stopped)}, cmd: cmd, model: m, policy: r.Policy, Method: cmd.Method,
		StartValue: number(r.StartValue), ErrorBound: number(r.ErrorBound), Optimum: number(r.Optimum), Gap: number(r.Gap),
		Updates: r.Updates(), Samples: r.History[len(r.History)-1].Samples, Period: r.Period,
		Epsilon: number(r.Epsilon), Advantage: number(r.Advantage), ClassError: number(r.ClassError),
		OptimalMismatch: number(r.OptimalMismatch), Mismatch: number(r.Mismatch), Bound: number(r.Bound),
	}
	for _, i := range r.History {
		entry := improveIteration{number(i.StartValue), number(i.RestartValue), number(i.ErrorBound), number(i.Advantage), number(i.Step), number(i.Gain), i.Samples, nil}
		if i.Confidence > 0 {
			entry.Confidence = &i.Confidence
		}
		answer.History = append(answer.History, entry)
	}
	return answer
}

func (r *improveResult) summarise(p *page) {
	word := valueWord(r.model)
	p.line("%s took the %s from the start from %.9g to %.9g in %s.",
		strings.ToUpper(r.Method), word, r.History[0].StartValue, r.StartValue, counted(r.Updates, "update", "updates"))
	r.listHistory(p)
	r.explainStop(p)
	r.countSafeSteps(p)
	p.line("The best of all policies has %s %.9g. The gap to it is at most %s (proved).", word, r.Optimum, roundedUp(float64(r.Gap)))
	if math.IsInf(float64(r.Bound), 1) {
		p.line("The lecture's own bound on that gap is infinite here, as C* is. The class error is %.6g, and C is at most %s.", r.ClassError, roundedUp(float64(r.Mismatch)))
	} else {
		p.line("In theory it is at most %s, from C* ≤ %s and the class error %.6g. C is at most %s.",
			roundedUp(float64(r.Bound)), roundedUp(float64(r.OptimalMismatch)), r.ClassError, roundedUp(float64(r.Mismatch)))
	}
	if math.IsInf(float64(r.OptimalMismatch), 1) && r.cmd.Restart == "" && r.Gap > 1e-3*max(r.Optimum, -r.Optimum)+1e3*r.ErrorBound {
		p.line("The optimal policy goes where episodes never start; --restart reach gives those states weight.")
	}
	if r.cmd.Output == "" {
		p.line("Save the policy with -o FILE.")
	} else {
		p.line("The policy is in %s.", shown(r.cmd.Output))
	}
}

func (r *improveResult) countSafeSteps(p *page) {
	if r.cmd.Samples != nil {
		safe := 0
		for _, i := range r.History {
			if i.Confidence != nil {
				safe++
			}
		}
		p.line("Steps shown to be safe, each with %.6g%% confidence: %d. Not shown to be safe: %d.", 100*r.cmd.Confidence, safe, r.Updates-safe)
	}
}

func (r *improveResult) listHistory(p *page) {
	const edge = 6 // rows shown at each end of a long history
	header := []any{"iteration", valueWord(r.model), "advantage", "step"}
	if r.cmd.Samples != nil {
		header = []any{"iteration", valueWord(r.model), "estimated advantage", "step", "safe"}
	}
	var rows [][]any
	for k, i := range r.History {
		row := []any{fmt.Sprint(k), fmt.Sprintf("%.9g", i.StartValue), "", "", ""}
		if !math.IsNaN(float64(i.Advantage)) {
			row[2] = fmt.Sprintf("%.4g", i.Advantage)
		}
		if i.Step > 0 {
			row[3], row[4] = fmt.Sprintf("%.4g", i.Step), "not shown"
		}
		if i.Confidence != nil {
			row[4] = fmt.Sprintf("%.6g%%", 100**i.Confidence)
		}
		if k < edge || k >= len(r.History)-edge {
			rows = append(rows, row[:len(header)])
		} else if k == edge {
			rows = append(rows, []any{"…"})
		}
	}
	p.table(header, rows)
}

func (r *improveResult) explainStop(p *page) {
	switch improve.Stop(r.Stopped) {
	case improve.Converged:
		p.line("Stopped: the advantage is at most epsilon, %.4g.", r.Epsilon)
	case improve.Cycle:
		p.line("Stopped: API is in a cycle of %d policies. --method cpi takes steps small enough to avoid that.", r.Period)
	case improve.Blocked:
		p.line("Stopped: the next step would gain from the restart but lose from the start.")
	case improve.Precision:
		p.line("Stopped: the next gain is too small for float64, although the advantage is above epsilon.")
	case improve.Samples:
		p.line("Stopped: the samples are spent, after %d simulator steps.", r.Samples)
	case improve.Updates:
		p.line("Stopped at the limit of updates; --updates raises it.")
	case improve.OutOfTime:
		p.line("Stopped: time ran out; --time allows more.")
	case improve.Interrupted:
		p.line("Stopped: interrupted.")
	}
	if r.Method == string(improve.API) && r.cmd.Samples == nil && r.StartValue != r.History[len(r.History)-1].StartValue {
		p.line("The result is the best policy met, not the last.")
	}
}
