package main

import (
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
	"github.com/polycover/polycover/radius"
)

type verifyCommand struct {
	Model    string   `arg:"" help:"The model: a file or builtin:NAME."`
	Policies string   `arg:"" help:"The cover: a file of policies, or uniform."`
	Proof    string   `arg:"" help:"A proof saved by compress or check."`
	Sigma    *float64 `placeholder:"X" help:"Also say whether the proved radius is at most X."`
	reportFlag
	modelFlags
}

func (*verifyCommand) Help() string {
	return `Give the discount and the start that the proof was made with. Exits 3 if the proof is rejected.

Example:

	polycover compress examples/machine.csv --sigma 3 -o cover.csv --proof cover.proof
	polycover verify examples/machine.csv cover.csv cover.proof`
}

func (cmd *verifyCommand) Validate() error { return validSigma(cmd.Sigma) }

func validSigma(sigma *float64) error {
	if sigma == nil {
		return nil
	}
	return radius.ValidSigma(*sigma)
}

type verifyResult struct {
	coverFields
	Accepted bool   `json:"accepted"`
	Reason   string `json:"reason,omitempty"`
	Radius   struct {
		Upper number `json:"upper"`
	} `json:"radius"`

	model   *mdp.Model
	members []*mdp.Policy
}

func (cmd *verifyCommand) Run(c *console) error {
	began := time.Now()
	m, policies, err := cmd.loadCover(c, cmd.Model, cmd.Policies)
	if err != nil && slices.Contains([]string{format.Extension(cmd.Model), format.Extension(cmd.Policies)}, ".proof") {
		return errors.New("the proof comes last: give the model, the policies and then the proof")
	}
	if c.inputs = append(c.inputs, cmd.Proof); err == nil {
		err = c.checkOutputs()
	}
	if err != nil {
		return err
	}
	read := time.Since(began)
	upper, err := format.Load(cmd.Proof, func(r io.Reader) (float64, error) { return proof.Verify(c.ctx, m, policies, r) })
	if _, unreadable := errors.AsType[*os.PathError](err); err != nil && (unreadable || c.ctx.Err() != nil || !exists(cmd.Proof)) {
		return err
	}
	r := &verifyResult{Accepted: err == nil, model: m, members: policies}
	if r.Stopped = "accepted"; err != nil {
		r.Stopped, r.Reason, upper = "rejected", err.Error(), math.Inf(1)
	}
	r.Pairs, r.Policies, r.Radius.Upper = m.ReachablePairs(), len(policies), number(upper)
	r.Seconds.Read, r.Seconds.Work = read.Seconds(), (time.Since(began) - read).Seconds()
	if cmd.Sigma != nil {
		r.Sigma, r.Status = *cmd.Sigma, radius.Interval{Lower: 1, Upper: upper}.Status(*cmd.Sigma)
	}
	if err := c.print(r); err != nil {
		return err
	} else if !r.Accepted {
		return statusNo
	}
	return r.exit()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (r *verifyResult) summarise(p *page) {
	if !r.Accepted {
		p.line("%s", r.Reason)
		return
	}
	p.line("accepted: a radius of at most %s is proved for %s (%s).", roundedUp(float64(r.Radius.Upper)), policyCount(r.Policies), r.pairs())
	switch r.Status {
	case radius.Covered:
		p.line("covered: that is within sigma %v.", r.Sigma)
	case radius.Undecided:
		p.line("undecided: this proof does not reach sigma %v.", r.Sigma)
	}
}
