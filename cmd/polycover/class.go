package main

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/polycover/polycover/compress"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/radius"
)

type classResult struct {
	coverFields
	Radius   interval `json:"radius"`
	Class    int      `json:"class"`
	Members  []string `json:"members"`
	Farthest string   `json:"farthest_policy"`
	Output   string   `json:"policies_file,omitempty"`
	Witness  string   `json:"witness_file,omitempty"`

	model          *mdp.Model
	class, members []*mdp.Policy
	farthest       *mdp.Policy
}

// coverClass is compress --class.
func (cmd *compressCommand) coverClass(c *console, m *mdp.Model, class []*mdp.Policy, read time.Duration) error {
	began := time.Now()
	found, err := compress.Class(c.ctx, m, class, cmd.options())
	if err != nil {
		return err
	}
	r := &classResult{
		Radius: interval{number(found.Radius.Lower), number(found.Radius.Upper)}, Class: len(class),
		Farthest: class[found.Farthest].Name(), Output: cmd.Output, Witness: cmd.Witness,
		model: m, class: class, farthest: class[found.Farthest],
	}
	r.Stopped, r.Pairs, r.Policies, r.Sigma, r.Status = string(found.Stopped), found.Pairs, len(found.Members), cmd.options().Sigma, found.Status
	r.Seconds.Read, r.Seconds.Work = read.Seconds(), time.Since(began).Seconds()
	for _, k := range found.Members {
		r.members, r.Members = append(r.members, class[k]), append(r.Members, class[k].Name())
	}
	if err := c.save(policiesOutput(&r.Output, m, r.members...), policiesOutput(&r.Witness, m, r.farthest)); err != nil {
		return err
	}
	return cmp.Or(c.print(r), r.exit())
}

func (r *classResult) summarise(p *page) {
	if upper := float64(r.Radius.Upper); math.IsInf(upper, 1) {
		p.line("No %s of the class can judge the rest: policy %s takes pairs that each of them misses.", policyCount(r.Policies), shown(r.Farthest))
	} else {
		p.line("%sEach of the class's %s is within %s of a cover with %s (%s):", r.verdict(), policyCount(r.Class), roundedUp(upper), policyCount(r.Policies), r.pairs())
		p.line("\n  %s\n", shown(strings.Join(r.Members, ", ")))
		p.line("Policy %s is the farthest. Nothing is claimed for policies outside the class; check measures that.", shown(r.Farthest))
	}
	if r.Stopped != string(radius.Answered) {
		p.line("The search was not exhaustive, so a better choice may exist.")
	}
	p.saved("policies", r.Output)
	p.saved("witness", r.Witness)
}
