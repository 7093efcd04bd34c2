package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/learn/bandit"
)

type banditCommand struct {
	Arms      string   `arg:"" help:"[bernoulli:]CHANCE,…, gaussian:MEAN,… or testbed[:ARMS]; with --model, a table of policies."`
	Model     string   `placeholder:"MODEL" help:"The model in which each pull plays one episode of a policy."`
	Method    []string `default:"ucb" enum:"greedy,epsilon-greedy,ucb,thompson" placeholder:"NAME" help:"greedy, epsilon-greedy, ucb (the default) or thompson, or several with commas."`
	Steps     tally    `default:"1000" placeholder:"N" help:"Pulls in each run (default: 1000)."`
	Epsilon   *float64 `placeholder:"X" help:"The chance of a random arm in epsilon-greedy (default: 0.1)."`
	Bonus     float64  `default:"2" help:"The weight of UCB's bonus."`
	Deviation *float64 `placeholder:"X" help:"The standard deviation of gaussian arms (default: 1)."`
	runFlags
	modelFlags
}

func (*banditCommand) Help() string {
	return "Example:\n\n\tpolycover bandit 0.3,0.5,0.55 --method ucb,thompson --runs 100"
}

func (cmd *banditCommand) Validate() error {
	if !(cmd.Bonus > 0) {
		return errors.New("--bonus must be above 0")
	} else if cmd.Deviation != nil && !strings.HasPrefix(strings.ToLower(cmd.Arms), "gaussian:") {
		return errors.New("--deviation is for arms written gaussian:MEAN,MEAN,…")
	}
	return cmd.check(cmd.Epsilon)
}

// loadArms returns the arms of each run, and their names unless every run draws its own.
func (cmd *banditCommand) loadArms(c *console) (armsOf func(run uint64) *bandit.Arms, names []string, err error) {
	var arms *bandit.Arms
	kind, list, hasKind := strings.Cut(strings.ToLower(cmd.Arms), ":")
	switch {
	case cmd.Model != "":
		arms, names, err = cmd.policyArms(c)
	case kind == "testbed":
		count, err := strconv.Atoi(cmp.Or(list, "10"))
		if err != nil || count < 1 || count > 10_000 {
			return nil, nil, fmt.Errorf("a testbed has from 1 to 10000 arms, not %.40q", list)
		}
		return func(run uint64) *bandit.Arms { return bandit.Testbed(count, cmd.Seed, run) }, nil, nil
	default:
		if !hasKind {
			kind, list = "bernoulli", kind
		}
		var means []float64
		for text := range strings.SplitSeq(list, ",") {
			mean, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			if err != nil || kind != "bernoulli" && kind != "gaussian" {
				return nil, nil, fmt.Errorf("%.40q is not a list of arms, such as 0.3,0.5 or gaussian:1,2.5 or testbed; a table of policies needs --model", cmd.Arms)
			}
			means, names = append(means, mean), append(names, strconv.Itoa(len(names)+1))
		}
		if kind == "gaussian" {
			arms, err = bandit.Gaussian(means, *cmp.Or(cmd.Deviation, new(1.0)))
		} else if arms, err = bandit.Bernoulli(means); err != nil {
			err = fmt.Errorf("%w\nFor normal rewards, write gaussian:%s", err, list)
		}
	}
	return func(uint64) *bandit.Arms { return arms }, names, err
}

func (cmd *banditCommand) policyArms(c *console) (arms *bandit.Arms, names []string, err error) {
	m, err := cmd.loadModel(c, cmd.Model)
	if err != nil {
		return nil, nil, err
	}
	policies, err := cmd.loadPolicies(c, cmd.Arms, m)
	if err != nil {
		return nil, nil, err
	}
	for _, policy := range policies {
		names = append(names, policy.Name())
	}
	arms, err = bandit.Policies(c.ctx, m, policies)
	return arms, names, err
}

type banditArm struct {
	Name string  `json:"name"`
	Mean float64 `json:"mean"`
}

type banditMethod struct {
	Method      string    `json:"method"`
	Regret      band      `json:"regret"`
	Pulls       []float64 `json:"pulls,omitempty"`
	Curve       []band    `json:"curve"`
	RegretCurve []band    `json:"regret_curve"`
	BestCurve   []band    `json:"best_curve"`
}

type banditResult struct {
	common
	Steps    int            `json:"steps"`
	Runs     int            `json:"runs"`
	BestMean band           `json:"best_mean"`
	Arms     []banditArm    `json:"arms,omitempty"`
	Methods  []banditMethod `json:"methods"`
	Seconds  struct {
		Learn float64 `json:"learn"`
	} `json:"seconds"`

	cmd *banditCommand
}

func (cmd *banditCommand) Run(c *console) error {
	armsOf, names, err := cmd.loadArms(c)
	if err == nil {
		err = c.checkOutputs(cmd.Curve)
	}
	if err != nil {
		return err
	}
	all, err := gatherRuns(&cmd.runFlags, len(cmd.Method), func(method int) ([]*bandit.Result, float64, error) {
		return cmd.play(c, armsOf, cmd.Method[method])
	})
	if all == nil {
		return err
	}
	answer := &banditResult{Runs: int(cmd.Runs), cmd: cmd}
	for arm, name := range names {
		answer.Arms = append(answer.Arms, banditArm{name, armsOf(0).Means[arm]})
	}
	var curves []format.Curve
	best := make([]float64, cmd.Runs)
	for run := range best {
		arms := armsOf(uint64(run))
		best[run] = arms.Means[arms.Best()]
	}
	for method, runs := range all.Runs {
		curves = append(curves, answer.add(cmd.Method[method], runs)...)
	}
	answer.BestMean, answer.Seconds.Learn = newBand(learn.NewBand(best)), all.Seconds
	if err := c.save(curveOutput(&cmd.Curve, curves)); err != nil {
		return err
	}
	return c.print(answer)
}

func (cmd *banditCommand) play(c *console, armsOf func(run uint64) *bandit.Arms, method string) ([]*bandit.Result, float64, error) {
	c.progress("playing by %s", method)
	ctx, cancel := cmd.share(c, len(cmd.Method))
	defer cancel()
	began := time.Now()
	runs, err := learn.Repeat(int(cmd.Runs), func(run uint64) (*bandit.Result, error) {
		options := bandit.Options{Steps: int(cmd.Steps), Epsilon: cmd.Epsilon, Bonus: cmd.Bonus, Seed: cmd.Seed, Run: cmd.FirstRun + run}
		return bandit.Play(ctx, armsOf(options.Run), bandit.Method(method), options)
	})
	return runs, time.Since(began).Seconds(), err
}

func (r *banditResult) add(name string, runs []*bandit.Result) []format.Curve {
	method := banditMethod{Method: name, Pulls: make([]float64, len(r.Arms)), Regret: bandOver(runs, func(run *bandit.Result) float64 { return run.Regret })}
	for _, run := range runs {
		r.Steps, r.Stopped = max(r.Steps, run.Steps), worstStop(r.Stopped, run.Stopped)
		for arm := range method.Pulls {
			method.Pulls[arm] += float64(run.Pulls[arm]) / float64(len(runs))
		}
	}
	curves := make([]format.Curve, 3)
	method.Curve, curves[0] = curveOver(name, "reward", runs, func(run *bandit.Result) []float64 { return run.Curve })
	method.RegretCurve, curves[1] = curveOver(name, "regret", runs, func(run *bandit.Result) []float64 { return run.RegretCurve })
	method.BestCurve, curves[2] = curveOver(name, "best", runs, func(run *bandit.Result) []float64 { return run.BestCurve })
	r.Methods = append(r.Methods, method)
	return curves
}

func (r *banditResult) summarise(p *page) {
	var rows [][]any
	for _, method := range r.Methods {
		row := []any{method.Method, method.Regret, "", "", ""}
		if last := len(method.Curve) - 1; last >= 0 {
			row[2], row[3] = method.Curve[last], fmt.Sprintf("%.0f%%", 100*method.BestCurve[last].Mean)
		}
		if len(r.Arms) > 0 {
			row[4] = shown(r.Arms[learn.Best(method.Pulls, nil)].Name)
		}
		rows = append(rows, row)
	}
	p.table([]any{"method", "regret", "reward at the end", "best arm at the end", "most pulled"}, rows)
	p.line("The best arm's mean is %.6g, and a run has %s.", r.BestMean.Mean, counted(r.Steps, "pull", "pulls"))
	if r.Runs > 1 {
		p.line("Figures are means of %d runs, with 95%% confidence intervals.", r.Runs)
	}
	explainShortRun(p, r.Stopped)
	mentionSaved(p, r.cmd.Curve)
}
