package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/polycover/polycover/compress"
	"github.com/polycover/polycover/mdp"
)

type inspectCommand struct {
	Model string        `arg:"" help:"The model: a file or builtin:NAME."`
	Time  time.Duration `default:"2s" help:"Spend about this long on the range of sigma."`
	reportFlag
	modelFlags
}

func (*inspectCommand) Help() string {
	return "Example:\n\n\tpolycover inspect examples/machine.csv"
}

type inspectResult struct {
	common
	States      int      `json:"states"`
	Actions     int      `json:"actions"`
	AllPairs    int      `json:"all_pairs"`
	Transitions int      `json:"transitions"`
	Terminal    int      `json:"terminal_states"`
	Ends        bool     `json:"episodes_end"`
	Discount    *float64 `json:"discount"`
	StartStates int      `json:"start_states"`
	Minimize    bool     `json:"minimize"`
	// Rewards is the range of the pairs' expected rewards.
	Rewards *interval `json:"rewards"`
	// Pairs counts those that the start can reach, with all ends as one.
	Pairs int `json:"pairs"`
	// Single holds the radius of the best single policy.
	Single  *interval `json:"best_single_radius,omitempty"`
	Uniform number    `json:"uniform_radius_lower,omitempty"`

	model *mdp.Model
}

func (cmd *inspectCommand) Run(c *console) error {
	m, err := cmd.loadModel(c, cmd.Model)
	if err == nil {
		err = c.checkOutputs()
	}
	if err != nil {
		return err
	}
	m = orUniformStart(c, m)
	r := describe(m)
	if r.Discount == nil || *r.Discount == 1 {
		c.note("the range of sigma needs a --discount below 1")
	} else if err := r.findRange(c, cmd.Time); err != nil {
		return err
	}
	return c.print(r)
}

func describe(m *mdp.Model) *inspectResult {
	r := &inspectResult{
		common: common{Stopped: "done"}, States: m.NumStates(), Actions: m.Actions().Len(), AllPairs: m.NumPairs(),
		Transitions: len(m.Rows().Next), Ends: m.Ends(), Minimize: m.Minimize(), Pairs: m.ReachablePairs(), model: m,
	}
	if discount, ok := m.Discount(); ok {
		r.Discount = &discount
	}
	for state, weight := range m.StartWeights() {
		if weight > 0 {
			r.StartStates++
		}
		if m.Terminal(state) {
			r.Terminal++
		}
	}
	if m.HasRewards() {
		r.Rewards = &interval{number(math.Inf(1)), number(math.Inf(-1))}
		for _, reward := range m.Rows().Reward {
			r.Rewards.Lower, r.Rewards.Upper = min(r.Rewards.Lower, number(reward)), max(r.Rewards.Upper, number(reward))
		}
	}
	return r
}

// maxInspectedPairs is the size above which only the theorem on the range of sigma is quoted.
const maxInspectedPairs = 20_000

// findRange falls back on what holds for every model: some policy has a radius of at most the number of pairs.
func (r *inspectResult) findRange(c *console, limit time.Duration) error {
	r.Single = &interval{1, number(r.Pairs)}
	if r.Pairs > maxInspectedPairs {
		c.note("the model is large, so the range of sigma is only what holds for every model; compress -k 1 narrows it")
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, 2*limit)
	defer cancel()
	cover, err := compress.Cover(ctx, r.model, compress.Options{Time: limit})
	switch {
	case c.ctx.Err() != nil:
		return c.ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		c.note("a longer --time narrows the range of sigma")
	case err != nil:
		c.note("compress cannot take this model: " + err.Error())
	default:
		r.Single, r.Uniform = &interval{number(cover.BestSingle), min(r.Single.Upper, number(cover.Radius.Upper))}, number(cover.Uniform)
	}
	return nil
}

func (r *inspectResult) facts() [][]any {
	payoff, rewards, discount, ends := "rewards", "none", "none", "never end"
	if r.Minimize {
		payoff = "costs"
	}
	if r.Rewards != nil {
		rewards = fmt.Sprintf("%.6g to %.6g a step, on average", r.Rewards.Lower, r.Rewards.Upper)
	}
	if r.Discount != nil {
		discount = fmt.Sprint(*r.Discount)
	}
	if r.Ends {
		ends = "can end; " + counted(r.Terminal, "state is", "states are") + " terminal"
	}
	m := r.model
	return [][]any{
		{"states", listed(m.States(), func(int) bool { return true }, r.States)},
		{"actions", listed(m.Actions(), func(int) bool { return true }, r.Actions)},
		{"pairs", fmt.Sprintf("%d within reach of the start, with all ends as one; %d in the model", r.Pairs, r.AllPairs)},
		{"transitions", fmt.Sprint(r.Transitions)},
		{payoff, rewards},
		{"episodes", ends},
		{"discount", discount},
		{"start", listed(m.States(), func(state int) bool { return m.StartWeights()[state] > 0 }, r.StartStates)},
	}
}

func (r *inspectResult) summarise(p *page) {
	p.table(nil, r.facts())
	if r.Single == nil {
		return
	}
	lower, upper := roundedDown(float64(r.Single.Lower)), roundedUp(float64(r.Single.Upper))
	p.line("\nUseful values of sigma lie between 1 and %s: from there up, one policy is enough.", upper)
	if r.Uniform > 0 {
		p.line("No single policy does better than %s, so a lower sigma needs at least %s/sigma policies.", lower, lower)
		p.line("Uniform logging has a radius of at least %s.", roundedDown(float64(r.Uniform)))
	}
}

// listed writes a count and the first few names that it counts.
func listed(names *mdp.Names, include func(int) bool, count int) string {
	const most = 6
	var first []string
	for i := 0; i < names.Len() && len(first) < most; i++ {
		if include(i) {
			first = append(first, shown(names.Name(i)))
		}
	}
	if count > most {
		first = append(first, "…")
	}
	return fmt.Sprintf("%d: %s", count, strings.Join(first, ", "))
}
