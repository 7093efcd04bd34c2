package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
	"github.com/polycover/polycover/radius"
)

type checkCommand struct {
	Model    string        `arg:"" help:"The model: a file or builtin:NAME."`
	Policies string        `arg:"" help:"The cover: a file of policies, or uniform."`
	Sigma    *float64      `placeholder:"X" help:"Decide whether the radius is at most X."`
	Gap      *float64      `placeholder:"0.01" help:"Narrow the interval to this share of the radius (default: 0.01, unless --sigma is given)."`
	Proof    string        `placeholder:"FILE" help:"Save a proof of the upper bound here."`
	Witness  string        `placeholder:"FILE" help:"Save the worst-covered policy that was found here."`
	Time     time.Duration `default:"60s" help:"Stop after this long with the interval so far."`
	Seed     uint64        `placeholder:"N" help:"The seed of the random starts."`
	reportFlag
	modelFlags
}

func (*checkCommand) Help() string {
	return `The interval holds the radius whenever the search stops. With --sigma, exits 0 if covered, 3 if not, and 4 if undecided.

Examples:

	polycover check examples/machine.csv uniform
	polycover check examples/machine.csv examples/machine-policies.csv --witness worst.csv`
}

func (cmd *checkCommand) Validate() error {
	switch {
	case cmd.Gap != nil && !(*cmd.Gap > 0 && *cmd.Gap < math.Inf(1)):
		return errors.New("--gap must be a positive share, such as 0.01")
	case cmd.Time <= 0 && cmd.Policies != "":
		return errTime
	}
	return validSigma(cmd.Sigma)
}

type pairName struct {
	State  string `json:"state"`
	Action string `json:"action"`
}

func namePair(m *mdp.Model, pair int) pairName {
	if pair < 0 {
		return pairName{State: "(episode over)"}
	}
	return pairName{m.States().Name(m.PairState(pair)), m.Actions().Name(int(m.Rows().Action[pair]))}
}

type missedPairs struct {
	Policy string     `json:"policy"`
	Count  int        `json:"count"`
	First  []pairName `json:"first"`
}

type exposure struct {
	pairName
	Witness float64 `json:"witness_occupancy"`
	Member  float64 `json:"closest_occupancy"`
	Share   float64 `json:"share"`
}

type checkResult struct {
	coverFields
	Radius    interval      `json:"radius"`
	Missed    []missedPairs `json:"missed_pairs"`
	Closest   string        `json:"closest_policy,omitempty"`
	Exposures []exposure    `json:"exposed_pairs"`
	Proof     string        `json:"proof_file,omitempty"`
	Witness   string        `json:"witness_file,omitempty"`

	model   *mdp.Model
	members []*mdp.Policy
	witness *mdp.Policy
}

func (cmd *checkCommand) Run(c *console) error {
	began := time.Now()
	m, policies, err := cmd.loadCover(c, cmd.Model, cmd.Policies)
	if err != nil {
		return err
	}
	if err := c.checkOutputs(cmd.Proof, cmd.Witness); err != nil {
		return err
	}
	read := time.Since(began)
	options := radius.Options{
		Sigma: *cmp.Or(cmd.Sigma, new(0.0)), Gap: *cmp.Or(cmd.Gap, new(0.0)), Proof: cmd.Proof != "", Time: cmd.Time, Seed: cmd.Seed,
		Progress: func(i radius.Interval) {
			c.progress("radius %s to %s (Ctrl-C stops here)", roundedDown(i.Lower), roundedUp(i.Upper))
		},
	}
	limitGarbage()
	found, err := radius.Check(c.ctx, m, policies, options)
	if err != nil {
		return err
	}
	work := time.Since(began) - read
	r := newCheckResult(m, policies, found)
	r.Sigma, r.Proof, r.Witness, r.Seconds.Read, r.Seconds.Work = options.Sigma, cmd.Proof, cmd.Witness, read.Seconds(), work.Seconds()
	if r.Proof != "" && found.Proof == nil {
		c.note("there is no finite bound to prove, so " + r.Proof + " was not written")
		r.Proof = ""
	}
	if err := c.save(proofOutput(&r.Proof, found.Proof), policiesOutput(&r.Witness, m, found.Witness)); err != nil {
		return err
	}
	if err := c.print(r); err != nil {
		return err
	}
	return r.exit()
}

func newCheckResult(m *mdp.Model, policies []*mdp.Policy, found *radius.Result) *checkResult {
	const mostNamed = 20
	r := &checkResult{Radius: interval{number(found.Radius.Lower), number(found.Radius.Upper)}, Missed: []missedPairs{}, Exposures: []exposure{}}
	r.Stopped, r.Pairs, r.Policies, r.Status = string(found.Stopped), found.Pairs, len(policies), found.Status
	r.model, r.members, r.witness = m, policies, found.Witness
	for k, pairs := range found.Misses {
		missed := missedPairs{Policy: policies[k].Name(), Count: len(pairs)}
		for _, pair := range pairs[:min(len(pairs), mostNamed)] {
			missed.First = append(missed.First, namePair(m, pair))
		}
		if missed.Count > 0 {
			r.Missed = append(r.Missed, missed)
		}
	}
	if len(r.Missed) < len(policies) {
		r.Closest = policies[found.Closest].Name()
	}
	for _, e := range found.Exposures {
		r.Exposures = append(r.Exposures, exposure{namePair(m, e.Pair), e.Witness, e.Member, e.Share})
	}
	return r
}

func (r *checkResult) summarise(p *page) {
	bounds, verdict := radius.Interval{Lower: float64(r.Radius.Lower), Upper: float64(r.Radius.Upper)}, r.verdict()
	if math.IsInf(bounds.Lower, 1) {
		p.line("%sThe radius is infinite (%s, %s).", verdict, policyCount(r.Policies), r.pairs())
		p.optional(r.caveat())
	} else {
		p.line("%sThe radius is from %s to %s (%s, %s).", verdict, roundedDown(bounds.Lower), roundedUp(bounds.Upper), policyCount(r.Policies), r.pairs())
		p.optional(stopReasons[r.Stopped])
		p.optional(r.caveat())
		p.line("")
		p.radiusTable([][]any{radiusRow("these policies", bounds)})
	}
	r.summariseMisses(p)
	r.summariseExposures(p)
	p.saved("proof", r.Proof)
	p.saved("witness", r.Witness)
}

// caveat says why the interval is infinite or wide, if it is.
func (r *checkResult) caveat() string {
	switch lower, upper := r.Radius.floats(); {
	case math.IsInf(lower, 1):
		return "Each policy never takes some pair, so its logs cannot judge a policy that does, such as the uniform one."
	case math.IsInf(upper, 1):
		return "Each policy takes some pair too rarely for a proof in float64."
	case r.Stopped == string(radius.Stalled):
		return "The search stalled before it could narrow the interval as far as was asked."
	}
	return ""
}

func (m missedPairs) examples() string {
	var examples []string
	for _, pair := range m.First[:min(len(m.First), 3)] {
		examples = append(examples, shown(pair.Action)+" in "+shown(pair.State))
	}
	return strings.Join(examples, "; ")
}

func (r *checkResult) summariseMisses(p *page) {
	if len(r.Missed) == 0 {
		return
	}
	var rows [][]any
	for _, missed := range r.Missed[:min(len(r.Missed), 8)] {
		rows = append(rows, []any{shown(missed.Policy), fmt.Sprint(missed.Count), missed.examples()})
	}
	p.line("\n%s cannot lower the radius. Give every action some probability to mend that.", counted(len(r.Missed), "policy misses pairs, and so", "policies miss pairs, and so"))
	p.table([]any{"policy", "pairs missed", "such as"}, rows)
}

func (r *checkResult) summariseExposures(p *page) {
	if len(r.Exposures) == 0 {
		return
	}
	var rows [][]any
	for _, e := range r.Exposures[:min(len(r.Exposures), 5)] {
		member := fmt.Sprintf("%.3g%%", 100*e.Member)
		if e.Member <= proof.MinOccupancy {
			member = "at most " + member
		}
		rows = append(rows, []any{
			shown(e.State), shown(e.Action), fmt.Sprintf("%.3g%%", 100*e.Witness), member, fmt.Sprintf("%.0f%%", 100*e.Share),
		})
	}
	p.line("\nThe worst-covered policy found (the witness) spends its time where even the closest, policy %s, seldom does:", shown(r.Closest))
	p.table([]any{"state", "action", "witness's time", "closest's time", "part of the radius"}, rows)
}
