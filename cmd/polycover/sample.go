package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/offpolicy"
)

type logCommands struct {
	Sample   sampleCommand   `cmd:"" help:"Log episodes from a model under one or more policies."`
	Estimate estimateCommand `cmd:"" help:"Estimate from a log what policies would have earned."`
}

type sampleCommand struct {
	Model    string `arg:"" help:"The model: a file or builtin:NAME."`
	Policies string `arg:"" help:"The policies to run: a file or uniform."`
	Episodes int    `required:"" placeholder:"N" help:"The number of episodes in all. The policies take turns."`
	Horizon  *int   `placeholder:"T" help:"Cut episodes off after T steps (default: where the discount leaves less than 1e-6 of their value)."`
	Seed     uint64 `placeholder:"N" help:"The seed of the random numbers."`
	Output   string `short:"o" required:"" placeholder:"FILE" help:"Where to save the log; .gz packs it."`
	modelFlags
}

func (*sampleCommand) Help() string {
	return "Example:\n\n\tpolycover sample examples/machine.csv uniform --episodes 1000 -o log.csv"
}

func (cmd *sampleCommand) Validate() error {
	if cmd.Episodes < 1 {
		return errors.New("--episodes must be at least 1")
	} else if cmd.Horizon != nil && *cmd.Horizon < 1 {
		return errors.New("--horizon must be at least 1")
	}
	return nil
}

type sampleResult struct {
	common
	Episodes int    `json:"episodes"`
	Steps    int    `json:"steps"`
	CutOff   int    `json:"cut_off"`
	Horizon  int    `json:"horizon"`
	Policies int    `json:"policies"`
	Output   string `json:"output"`
}

func (cmd *sampleCommand) Run(c *console) error {
	m, err := cmd.loadModel(c, cmd.Model)
	if err != nil {
		return err
	}
	policies, err := cmd.loadPolicies(c, cmd.Policies, m)
	if err != nil {
		return err
	} else if err := c.checkOutputs(cmd.Output); err != nil {
		return err
	}
	if cmd.Episodes < len(policies) {
		c.note(fmt.Sprintf("there are fewer episodes than policies, so only the first %d of %d ran", cmd.Episodes, len(policies)))
	}
	done, err := cmd.stream(c, m, policies)
	if err != nil {
		return adviseHorizon(err)
	}
	r := &sampleResult{common{Stopped: "done"}, done.Episodes, done.Steps, done.CutOff, done.Horizon, len(policies), cmd.Output}
	if done.Episodes < cmd.Episodes {
		r.Stopped = "interrupted"
	}
	return c.print(r)
}

// stream writes the log as it is drawn. Unlike console.save, it learns of Ctrl-C
// while writing, and then saves the whole episodes so far beside any older file.
func (cmd *sampleCommand) stream(c *console, m *mdp.Model, policies []*mdp.Policy) (done offpolicy.Sampled, err error) {
	options := offpolicy.SampleOptions{Episodes: cmd.Episodes, Horizon: *cmp.Or(cmd.Horizon, new(0)), Seed: cmd.Seed}
	d, err := newDraft(cmd.Output)
	if err != nil {
		return done, cannotWrite(cmd.Output, err)
	}
	defer d.discard()
	var sampleErr error
	var columns logColumns
	h, isKept := c.handover(), !strings.EqualFold(cmd.Output, os.DevNull)
	err = d.fill(func(w io.Writer) error {
		log, rows := format.NewLogWriter(w, m.Minimize()), 0
		done, sampleErr = offpolicy.Sample(c.ctx, m, policies, options, func(row *mdp.LogRow) error {
			if h != nil {
				columns.add(row)
			}
			if isKept {
				log.Write(row)
			}
			if rows++; rows%(1<<18) != 0 {
				return nil
			}
			c.progress("episode %s of %d", row.Episode, cmd.Episodes)
			return log.Flush()
		})
		return log.Flush()
	}, format.Gzipped(cmd.Output))
	switch {
	case err != nil:
		return done, cannotWrite(cmd.Output, err)
	case errors.Is(sampleErr, context.Canceled) && done.Episodes > 0:
		if info, err := os.Stat(cmd.Output); err == nil && info.Mode().IsRegular() {
			d.target = unusedName(cmd.Output)
			c.note(fmt.Sprintf("interrupted, so %s is unchanged and the episodes so far are in %s", cmd.Output, d.target))
			cmd.Output = d.target
		}
	case sampleErr != nil:
		return done, sampleErr
	}
	if h != nil {
		h.addLog(&columns)
	}
	if err := d.commit(); err != nil {
		return done, cannotWrite(cmd.Output, err)
	}
	return done, nil
}

func adviseHorizon(err error) error {
	if errors.Is(err, offpolicy.ErrEndless) {
		return fmt.Errorf("%w; give --horizon, or a --discount below 1", err)
	}
	return err
}

func (r *sampleResult) summarise(p *page) {
	p.line("Logged %s of %s in %s: %s.", counted(r.Episodes, "episode", "episodes"), counted(r.Policies, "policy", "policies"),
		r.Output, counted(r.Steps, "step", "steps"))
	if r.CutOff > 0 {
		p.line("%d ended, and %d were cut off after %s.", r.Episodes-r.CutOff, r.CutOff, counted(r.Horizon, "step", "steps"))
	}
}
