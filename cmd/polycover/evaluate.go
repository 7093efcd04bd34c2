package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

type evaluateCommand struct {
	Model    string `arg:"" help:"The model: a file or builtin:NAME."`
	Policies string `arg:"" help:"A table of policies, or the word uniform."`
	valueFlags
	modelFlags
}

func (*evaluateCommand) Help() string {
	return "Example:\n\n\tpolycover evaluate examples/machine.csv uniform --discount 0.95"
}

type evaluatedPolicy struct {
	Name       string `json:"name"`
	StartValue number `json:"start_value"`
	ErrorBound number `json:"error_bound"`
}

type evaluateResult struct {
	common
	Policies []evaluatedPolicy `json:"policies"`
	Seconds  solveSeconds      `json:"seconds"`

	cmd   *evaluateCommand
	model *mdp.Model
	// These are kept only for a report.
	schedules []*mdp.Schedule
	values    [][]float64
}

func (cmd *evaluateCommand) Run(c *console) error {
	began := time.Now()
	m, err := cmd.loadModel(c, cmd.Model)
	if err != nil {
		return err
	}
	m = orUniformStart(c, m)
	schedules, err := cmd.loadSchedules(c, m)
	if err == nil {
		err = c.checkOutputs(cmd.Values)
	}
	if err != nil {
		return err
	}
	read, stopped := time.Now(), solve.Converged
	ctx, cancel := cmd.deadline(c)
	defer cancel()
	answer := &evaluateResult{cmd: cmd, model: m}
	var saved []format.PairValues
	prepareMemory(m)
	var handed [][]float64
	h := c.handover()
	withPairs := cmd.Values != "" || h.wantsPairs(max(cmd.solveOptions().Horizon, 100*len(schedules)-1))
	for k, schedule := range schedules {
		c.progress("evaluating policy %d of %d", k+1, len(schedules))
		options := cmd.optionsFor(c, schedule)
		noteDiscount(c, m, options.Horizon)
		r, err := solve.EvaluateSchedule(ctx, m, schedule, options)
		if err != nil {
			if len(schedules) > 1 {
				err = fmt.Errorf("policy %q: %w", schedule.Name(), err)
			}
			return cmd.explain(c, err)
		}
		noteInfinite(c, m, r, fmt.Sprintf("policy %q", schedule.Name()))
		answer.Policies = append(answer.Policies, evaluatedPolicy{schedule.Name(), number(r.StartValue), number(r.ErrorBound)})
		if r.Stopped != solve.Converged {
			stopped = r.Stopped
		}
		if c.report != "" {
			answer.schedules, answer.values = append(answer.schedules, schedule), append(answer.values, r.Values)
		}
		if h != nil {
			handed = append(handed, r.Values)
		}
		if withPairs {
			values, err := pairValues(c, m, schedule, r, options.Horizon)
			if err != nil {
				return err
			}
			saved = append(saved, values)
		}
	}
	answer.Stopped, answer.Seconds = string(stopped), solveSeconds{read.Sub(began).Seconds(), time.Since(read).Seconds()}
	if h != nil {
		h.addRows("values", handed)
		h.addPairValues(saved)
	}
	if err := c.save(output{&cmd.Values, func(w io.Writer) error { return format.WritePairValues(w, m, saved) }}); err != nil {
		return err
	}
	return openUnlessConverged(c.print(answer), stopped)
}

func (cmd *evaluateCommand) loadSchedules(c *console, m *mdp.Model) ([]*mdp.Schedule, error) {
	if strings.EqualFold(cmd.Policies, "uniform") {
		return []*mdp.Schedule{mdp.Stationary(mdp.UniformPolicy(m))}, nil
	}
	c.inputs = append(c.inputs, cmd.Policies)
	schedules, err := format.LoadSchedules(c.ctx, cmd.Policies, m, cmd.options())
	c.note(schedules.Notes...)
	return schedules.List, err
}

// optionsFor takes the horizon from a policy with steps, unless --horizon gives one.
func (cmd *evaluateCommand) optionsFor(c *console, schedule *mdp.Schedule) solve.Options {
	options, steps := cmd.solveOptions(), schedule.Steps()
	if steps > 0 && options.Horizon == 0 {
		options.Horizon = steps
		c.note(fmt.Sprintf("policy %q has %s, so that is its horizon", schedule.Name(), counted(steps, "step", "steps")))
	} else if steps > options.Horizon {
		c.note(fmt.Sprintf("policy %q has %d steps, and only the first %d are used", schedule.Name(), steps, options.Horizon))
	}
	return options
}

func (r *evaluateResult) summarise(p *page) {
	var rows [][]any
	for _, policy := range r.Policies {
		bound := float64(policy.ErrorBound)
		rows = append(rows, []any{shown(policy.Name), valueText(float64(policy.StartValue), bound), roundedUp(bound)})
	}
	p.table([]any{"policy", valueWord(r.model) + " from the start", "proved error bound"}, rows)
	r.cmd.explainStop(p, solve.Stop(r.Stopped))
	r.cmd.mentionValues(p)
}
