package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/polycover/polycover/compress"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/radius"
)

type compressCommand struct {
	Model    string        `arg:"" help:"The model: a file or builtin:NAME."`
	Sigma    *float64      `placeholder:"X" help:"Find the fewest policies whose radius is at most X."`
	Policies *int          `short:"k" placeholder:"K" help:"Find the smallest radius with K policies."`
	Output   string        `short:"o" placeholder:"FILE" help:"Save the policies here."`
	Proof    string        `placeholder:"FILE" help:"Save the proof here."`
	Witness  string        `placeholder:"FILE" help:"Save the worst-covered policy that was found here."`
	Method   string        `enum:"auto,psca" default:"auto" help:"The search: auto, or psca for the thesis's baseline."`
	Class    string        `placeholder:"POLICIES" help:"Cover only the policies in this file, with some of their own."`
	Time     time.Duration `default:"60s" help:"Stop after this long with the best cover so far."`
	Seed     uint64        `placeholder:"N" help:"The seed of the random starts."`
	reportFlag
	modelFlags
}

func (*compressCommand) Help() string {
	return `The radius says how much data is lost at worst: with a radius of 3, 300 episodes from the closest policy of the cover
judge any policy, under any reward, about as well as 100 of its own. Give --sigma or -k. Exits 4 if sigma is not reached.

Without -o the policies are printed or, if they are long or a proof is saved, put in a new file such as policies.csv.

Examples:

	polycover compress examples/machine.csv --sigma 3 -o cover.csv --proof cover.proof
	polycover compress builtin:gridworld --discount 0.9 -k 4 -o cover.csv`
}

func (cmd *compressCommand) options() (options compress.Options) {
	if cmd.Sigma != nil {
		options.Sigma = *cmd.Sigma
	}
	if cmd.Policies != nil {
		options.Policies = *cmd.Policies
	}
	options.Method, options.Time, options.Seed = compress.Method(cmd.Method), cmd.Time, cmd.Seed
	return options
}

func (cmd *compressCommand) Validate() error {
	options := cmd.options()
	switch {
	case cmd.Model == "":
		return nil // The parser has its own message.
	case (cmd.Sigma == nil) == (cmd.Policies == nil):
		return errors.New("give either --sigma X, the radius to reach, or -k K, the number of policies")
	case options.Sigma == 0 && options.Policies == 0:
		return errors.New("--sigma must be above 1, and -k at least 1")
	case cmd.Class != "" && (cmd.Proof != "" || options.Method == compress.PSCA):
		return errors.New("--class takes neither --proof nor --method: it compares every two policies, which is its own check")
	case cmd.Time <= 0:
		return errTime
	}
	return options.Validate()
}

type pscaFields struct {
	Game        number `json:"game_value"`
	Linear      number `json:"linear_bound"`
	Equilibrium bool   `json:"equilibrium"`
}

type rung struct {
	Policies int     `json:"policies"`
	Upper    float64 `json:"upper"`
}

type compressResult struct {
	coverFields
	Radius     interval    `json:"radius"`
	Uniform    number      `json:"uniform_radius_lower"`
	BestSingle number      `json:"best_single_radius_lower"`
	Needed     int         `json:"policies_needed_lower,omitempty"`
	Ladder     []rung      `json:"radius_by_policies"`
	PSCA       *pscaFields `json:"psca,omitempty"`
	// Table holds the policies as CSV when they are not saved.
	Table   string `json:"policies_csv,omitempty"`
	Output  string `json:"policies_file,omitempty"`
	Proof   string `json:"proof_file,omitempty"`
	Witness string `json:"witness_file,omitempty"`

	model *mdp.Model
	cover *compress.Result
}

// maxPrintedRows is the length of the longest table of policies that is printed and not saved.
const maxPrintedRows = 100

func (cmd *compressCommand) Run(c *console) error {
	began := time.Now()
	m, err := cmd.loadModel(c, cmd.Model)
	if err != nil {
		return err
	}
	var class []*mdp.Policy
	if cmd.Class != "" {
		if class, err = cmd.loadPolicies(c, cmd.Class, m); err != nil {
			return err
		}
	}
	if err := c.checkOutputs(cmd.Output, cmd.Proof, cmd.Witness); err != nil {
		return err
	}
	read, options := time.Since(began), cmd.options()
	if class != nil {
		return cmd.coverClass(c, m, class, read)
	}
	options.Progress = func(r compress.Rung) {
		c.progress("%s, radius at most %s (Ctrl-C keeps the best so far)", policyCount(r.Policies), roundedUp(r.Radius))
	}
	limitGarbage()
	cover, err := compress.Cover(c.ctx, m, options)
	if err != nil {
		return err
	}
	r := newCompressResult(m, cover)
	r.Sigma, r.Output, r.Proof, r.Witness = options.Sigma, cmd.Output, cmd.Proof, cmd.Witness
	r.Seconds.Read, r.Seconds.Work = read.Seconds(), (time.Since(began) - read).Seconds()
	if cmd.Policies != nil && r.Policies < *cmd.Policies && cover.Stopped == radius.Stalled {
		c.note(fmt.Sprintf("the cover has %s, since the search found nothing better with more", policyCount(r.Policies)))
	}
	if err := r.save(c); err != nil {
		return err
	}
	if err := c.print(r); err != nil {
		return err
	}
	return r.exit()
}

func newCompressResult(m *mdp.Model, cover *compress.Result) *compressResult {
	r := &compressResult{
		Radius:  interval{number(cover.Radius.Lower), number(cover.Radius.Upper)},
		Uniform: number(cover.Uniform), BestSingle: number(cover.BestSingle), Needed: cover.Needed, model: m, cover: cover,
	}
	r.Stopped, r.Pairs, r.Policies, r.Status = string(cover.Stopped), cover.Pairs, len(cover.Policies), cover.Status
	if report := cover.PSCA; report != nil {
		r.PSCA = &pscaFields{number(report.Game), number(report.Linear), report.Equilibrium.Holds()}
	}
	for _, step := range cover.Ladder {
		r.Ladder = append(r.Ladder, rung{step.Policies, step.Radius})
	}
	return r
}

// save never loses the policies: with no file named, they are printed or saved under a new name.
func (r *compressResult) save(c *console) error {
	policies := policiesOutput(&r.Output, r.model, r.cover.Policies...)
	if r.Output == "" && (r.Proof != "" || r.Policies*r.model.NumPairs() > maxPrintedRows && !c.json) {
		name := unusedName("policies.csv")
		if c.checkOutputs(name, r.Proof, r.Witness) == nil {
			r.Output = name
		}
	}
	if r.Output == "" {
		var table strings.Builder
		if err := policies.write(&table); err != nil {
			return err
		}
		r.Table = table.String()
	}
	return c.save(policies, proofOutput(&r.Proof, r.cover.Proof), policiesOutput(&r.Witness, r.model, r.cover.Witness))
}

func (r *compressResult) summarise(p *page) {
	upper := roundedUp(r.cover.Radius.Upper)
	switch r.Status {
	case radius.Covered:
		p.line("covered: a radius of at most %s is proved with %s, for sigma %v (%s).", upper, policyCount(r.Policies), r.Sigma, r.pairs())
	case radius.Undecided:
		p.line("undecided: sigma %v was not reached. The best cover found has %s (%s).", r.Sigma, policyCount(r.Policies), r.pairs())
		p.line("Any cover for that sigma needs at least %s, and perhaps far more.", policyCount(r.Needed))
	default:
		p.line("A radius of at most %s is proved with %s (%s).", upper, policyCount(r.Policies), r.pairs())
	}
	p.optional(stopReasons[r.Stopped])
	p.line("")
	rows := [][]any{radiusRow("this cover", r.cover.Radius), atLeastRow("uniform logging", r.cover.Uniform)}
	p.radiusTable(append(rows, atLeastRow("any one policy", r.cover.BestSingle)))
	if r.PSCA != nil {
		p.line("\nPSCA's own estimates: the game's value is %.4g, and the linear bound %.4g.", r.PSCA.Game, r.PSCA.Linear)
		p.line("It ended %s.", equilibriumText(r.cover.PSCA.Equilibrium))
	}
	r.summariseDifferences(p)
	p.saved("policies", r.Output)
	p.saved("proof", r.Proof)
	p.saved("witness", r.Witness)
	if r.Table != "" {
		p.line("\n%s", strings.Join(shownLines(r.Table), "\n"))
	}
}

func equilibriumText(e compress.Equilibrium) string {
	const missed = "at no differential Stackelberg equilibrium: "
	switch {
	case !e.Smooth:
		return missed + "two leaders tie, so there is no gradient"
	case !e.Stationary:
		return missed + "the gradients do not vanish"
	case !e.Follower:
		return missed + "the follower is at no strict maximum"
	case !e.Leader:
		return missed + "the leader is at no strict minimum"
	}
	return "at a differential Stackelberg equilibrium, which is only a local property"
}

func shownLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, shown(strings.TrimSuffix(line, "\n")))
	}
	return lines
}

func (r *compressResult) summariseDifferences(p *page) {
	const mostStates, mostPolicies = 5, 6
	states, policies := r.cover.Differences, r.cover.Policies[:min(r.Policies, mostPolicies)]
	if len(states) == 0 {
		return
	}
	header := []any{"state"}
	for _, policy := range policies {
		header = append(header, "policy "+policy.Name())
	}
	var rows [][]any
	for _, state := range states[:min(len(states), mostStates)] {
		row := []any{shown(r.model.States().Name(state))}
		for _, policy := range policies {
			row = append(row, favourite(r.model, policy, state))
		}
		rows = append(rows, row)
	}
	p.line("\nWhere the policies differ most, with the action that each favours:")
	p.table(header, rows)
}

// favourite names a policy's likeliest action in a state.
func favourite(m *mdp.Model, policy *mdp.Policy, state int) string {
	best, end := m.Pairs(state)
	for pair := best; pair < end; pair++ {
		if policy.Probabilities()[pair] > policy.Probabilities()[best] {
			best = pair
		}
	}
	share := strconv.FormatFloat(100*policy.Probabilities()[best], 'f', 0, 64)
	return shown(m.Actions().Name(int(m.Rows().Action[best]))) + " (" + share + "%)"
}
