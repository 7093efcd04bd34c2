package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/mdp"
)

type learnCommands struct {
	Learn  learnCommand  `cmd:"" help:"Run textbook learners on a model, and score what they learn exactly."`
	Bandit banditCommand `cmd:"" help:"Play a multi-armed bandit, and measure the regret."`
}

// A tally is a count from 1 up, which may be written 5000000, 5_000_000 or 5e6.
type tally int

func (t *tally) UnmarshalText(text []byte) error {
	value, err := strconv.ParseFloat(strings.ReplaceAll(string(text), "_", ""), 64)
	if err != nil || !(value >= 1 && value <= 1e15) || value != math.Trunc(value) {
		return fmt.Errorf("expected a whole number from 1 to 1e15, found %.40q", text)
	}
	*t = tally(value)
	return nil
}

// runFlags are shared by learn and bandit.
type runFlags struct {
	Runs  tally         `default:"1" placeholder:"N" help:"Independent runs. Several give a mean with a 95% band."`
	Seed  uint64        `placeholder:"N" help:"The seed of the random numbers."`
	Time  time.Duration `placeholder:"60s" help:"Stop after this long, shared equally among the methods (default: no limit)."`
	Curve string        `placeholder:"FILE" help:"Save the mean learning curves, with their bands."`
	reportFlag
	partFlags
}

func (f *runFlags) check(epsilon *float64) error {
	if f.Time < 0 || f.Runs > learn.MaxRuns {
		return fmt.Errorf("--time must not be negative, and --runs must be at most %d", learn.MaxRuns)
	}
	return learn.Options{Epsilon: epsilon}.Check()
}

// share returns the context for one of several methods.
func (f *runFlags) share(c *console, methods int) (context.Context, context.CancelFunc) {
	return (&valueFlags{Time: f.Time / time.Duration(methods)}).deadline(c)
}

type learnCommand struct {
	Model      string   `arg:"" help:"The model: a file, builtin:NAME or builtin:mountaincar."`
	Method     []string `default:"q-learning" placeholder:"NAME" help:"One of the methods above, or several with commas (default: q-learning)."`
	Steps      tally    `placeholder:"N" help:"Steps in each run (default: a million, or 1000 exact gradient steps)."`
	Episodes   tally    `placeholder:"N" help:"Stop each run after N episodes."`
	Horizon    tally    `placeholder:"T" help:"Cut episodes off after T steps. The rest is estimated, not taken as 0."`
	StepSize   *float64 `aliases:"alpha" placeholder:"X" help:"A constant step size (default: a schedule)."`
	Epsilon    *float64 `placeholder:"X" help:"A constant chance of a random action (default: falling to 0)."`
	Policy     string   `placeholder:"FILE|uniform" help:"The policy whose values are predicted."`
	Features   string   `placeholder:"one-hot|aggregate[:GROUPS]|tiles[:TILINGS[:SIDE]]|FILE" help:"Learn a function of these features."`
	Hidden     tally    `placeholder:"N" help:"Make the function a neural network with N hidden units."`
	KL         float64  `name:"kl" placeholder:"X" help:"The weight of policy-gradient's KL regulariser."`
	Stochastic bool     `help:"Score and save a gradient method's softmax policy, not its greedy one."`
	Output     string   `short:"o" placeholder:"FILE" help:"Save the first run's policy or, for a prediction, its values."`
	runFlags
	modelFlags

	methods []learnMethod
}

func (*learnCommand) Help() string {
	return `Methods:

	control          q-learning, sarsa, expected-sarsa, mc-control, off-policy-mc
	prediction       td, mc-prediction, off-policy-mc, fit (each with --policy)
	with features    gradient-mc, semi-gradient-td, semi-gradient-sarsa,
	                 semi-gradient-expected-sarsa, semi-gradient-q-learning
	policy gradient  reinforce, reinforce-baseline, actor-critic, policy-gradient,
	                 natural-gradient, sampled-natural-gradient

Example:

	polycover learn builtin:cliff --method q-learning,sarsa --runs 8`
}

func (cmd *learnCommand) Validate() (err error) {
	if cmd.StepSize != nil && *cmd.StepSize == 0 {
		return errors.New("--step-size must be above 0")
	}
	if cmd.methods, err = cmd.chooseMethods(); err != nil {
		return err
	}
	return errors.Join(cmd.check(cmd.Epsilon), cmd.settings(0).Check())
}

func (cmd *learnCommand) settings(run uint64) learn.Options {
	o := learn.Options{Steps: int(cmd.Steps), Episodes: int(cmd.Episodes), Horizon: int(cmd.Horizon), Epsilon: cmd.Epsilon, Seed: cmd.Seed, Run: run}
	if cmd.StepSize != nil {
		o.StepSize = *cmd.StepSize
	}
	return o
}

func (cmd *learnCommand) isMountainCar() bool {
	scheme, name, _ := strings.Cut(cmd.Model, ":")
	return strings.EqualFold(scheme, "builtin") && builtin.IsMountainCar(name)
}

func (cmd *learnCommand) Run(c *console) error {
	prepare := cmd.prepareModel
	if cmd.isMountainCar() {
		prepare = cmd.prepareCar
	}
	course, err := prepare(c)
	if err == nil {
		err = c.checkOutputs(cmd.Output, cmd.Curve)
	}
	if err != nil {
		return err
	}
	all, err := gatherRuns(&cmd.runFlags, len(cmd.methods), func(method int) ([]lessonRecord, float64, error) {
		return cmd.attend(c, course, cmd.methods[method])
	})
	if all == nil {
		return err
	}
	answer := &learnResult{cmd: cmd, course: course}
	answer.Seconds.Learn = all.Seconds
	var first *lesson
	var curves []format.Curve
	for method, records := range all.Runs {
		lessons := make([]*lesson, len(records))
		for run := range records {
			if lessons[run], err = records[run].lesson(course.model); err != nil {
				return err
			}
		}
		if first == nil {
			first = lessons[0]
		}
		curves = append(curves, answer.add(c, cmd.methods[method].name, lessons))
	}
	answer.lead(first)
	if h := c.handover(); h != nil && course.model != nil {
		h.addLesson(first, cmd)
	}
	if err := c.save(output{&cmd.Output, func(w io.Writer) error { return course.write(w, first) }}, curveOutput(&cmd.Curve, curves)); err != nil {
		return err
	}
	return c.print(answer)
}

// attend makes and scores the runs of one method, and times the learning.
func (cmd *learnCommand) attend(c *console, course *course, method learnMethod) ([]lessonRecord, float64, error) {
	c.progress("learning by %s", method.name)
	ctx, cancel := cmd.share(c, len(cmd.methods))
	defer cancel()
	began := time.Now()
	lessons, err := learn.Repeat(int(cmd.Runs), func(run uint64) (*lesson, error) {
		return course.learn(ctx, method, cmd.settings(cmd.FirstRun+run))
	})
	seconds := time.Since(began).Seconds()
	if errors.Is(err, learn.ErrDiverged) {
		return nil, 0, fmt.Errorf("%s: %w\nGive a smaller --step-size", method.name, err)
	} else if err != nil {
		return nil, 0, err
	}
	// Scoring finishes even after Ctrl-C, so that the result is kept.
	records, err := learn.Repeat(len(lessons), func(run uint64) (lessonRecord, error) {
		err := course.score(context.WithoutCancel(c.ctx), lessons[run])
		return lessons[run].record(cmd.FirstRun + run), err
	})
	return records, seconds, err
}

func curveOutput(path *string, curves []format.Curve) output {
	return output{path, func(w io.Writer) error { return format.WriteCurves(w, curves) }}
}

// A band is the JSON of a mean over runs.
type band struct {
	Mean number `json:"mean"`
	interval
}

func newBand(b learn.Band) band {
	return band{number(b.Mean), interval{number(b.Lower), number(b.Upper)}}
}

func bandOver[R any](runs []R, measure func(R) float64) band {
	var samples []float64
	for _, run := range runs {
		samples = append(samples, measure(run))
	}
	return newBand(learn.NewBand(samples))
}

// curveOver returns the mean curve for the JSON, and for a file.
func curveOver[R any](method, measure string, runs []R, curve func(R) []float64) ([]band, format.Curve) {
	var curves [][]float64
	for _, run := range runs {
		curves = append(curves, curve(run))
	}
	bands, saved := []band{}, format.Curve{Method: method, Measure: measure}
	for _, b := range learn.MeanCurve(curves) {
		bands, saved.Points = append(bands, newBand(b)), append(saved.Points, [3]float64{b.Mean, b.Lower, b.Upper})
	}
	return bands, saved
}

func (b band) String() string {
	if half := float64(b.Upper - b.Mean); half*0 == 0 {
		return fmt.Sprintf("%.6g ± %.2g", b.Mean, half)
	}
	return fmt.Sprintf("%.6g", b.Mean)
}

type learnedMethod struct {
	Method          string   `json:"method"`
	Steps           int      `json:"steps"`
	Episodes        int      `json:"episodes"`
	StartValue      band     `json:"start_value"`
	StartValues     []number `json:"start_values"`
	StochasticValue *band    `json:"stochastic_value,omitempty"`
	Estimate        *band    `json:"estimate,omitempty"`
	RMSError        *band    `json:"rms_error,omitempty"`
	Curve           []band   `json:"curve"`
}

type learnResult struct {
	common
	Steps        int             `json:"steps"`
	Runs         int             `json:"runs"`
	StartValue   number          `json:"start_value"`
	ErrorBound   number          `json:"error_bound"`
	OptimalValue number          `json:"optimal_value"`
	Methods      []learnedMethod `json:"methods"`
	Seconds      struct {
		Learn float64 `json:"learn"`
	} `json:"seconds"`

	cmd    *learnCommand
	course *course
	first  *lesson
}

// worstStop keeps the reason that a user most needs to hear.
func worstStop(so, next string) string {
	if so == "" || next == "time" || next == "interrupted" {
		return next
	}
	return so
}

func explainShortRun(p *page, stopped string) {
	if stopped == "time" || stopped == "interrupted" {
		p.line("Stopped early (%s): some runs had fewer steps than were asked for.", stopped)
	}
}

func (r *learnResult) add(c *console, name string, lessons []*lesson) (curve format.Curve) {
	method := learnedMethod{Method: name, Steps: lessons[0].Steps, Episodes: lessons[0].Episodes}
	for _, l := range lessons {
		method.StartValues, r.Stopped = append(method.StartValues, number(l.startValue)), worstStop(r.Stopped, l.Stopped)
	}
	method.StartValue = bandOver(lessons, func(l *lesson) float64 { return l.startValue })
	if slices.ContainsFunc(lessons, func(l *lesson) bool { return math.IsInf(l.startValue, 0) }) {
		c.note(fmt.Sprintf("a policy of %s may never end its episode, so its total is unbounded", name))
	}
	if lessons[0].softmax != nil {
		method.StochasticValue = new(bandOver(lessons, func(l *lesson) float64 { return l.stochasticValue }))
	}
	if r.cmd.Policy != "" {
		method.Estimate = new(bandOver(lessons, func(l *lesson) float64 { return l.estimate }))
		method.RMSError = new(bandOver(lessons, func(l *lesson) float64 { return l.rmsError }))
	}
	method.Curve, curve = curveOver(name, "return", lessons, func(l *lesson) []float64 { return l.Curve })
	r.Methods = append(r.Methods, method)
	return curve
}

// lead fills in the fields that describe the run that -o saves.
func (r *learnResult) lead(first *lesson) {
	r.first = first
	r.Steps, r.Runs, r.OptimalValue = first.Steps, int(r.cmd.Runs), number(r.course.optimum)
	r.StartValue, r.ErrorBound = number(first.startValue), number(first.errorBound)
}

func (r *learnResult) summarise(p *page) {
	m, predicts := r.course.model, r.cmd.Policy != ""
	header := []any{"method", "steps", "estimated value of the policy", "return while learning, at the end"}
	if predicts {
		header[2], header[3] = "estimate from the start", "RMS error"
	} else if m != nil {
		header[2] = "exact " + valueWord(m) + " of the policy"
	}
	var rows [][]any
	for _, method := range r.Methods {
		row := []any{method.Method, method.Steps, method.StartValue, ""}
		if predicts {
			row[2], row[3] = *method.Estimate, *method.RMSError
		} else if len(method.Curve) > 0 {
			row[3] = method.Curve[len(method.Curve)-1]
		}
		if method.StochasticValue != nil && !r.cmd.Stochastic {
			row[2] = fmt.Sprintf("%v (softmax: %v)", row[2], *method.StochasticValue)
		}
		rows = append(rows, row)
	}
	p.table(header, rows)
	switch {
	case predicts:
		p.line("The policy's exact %s from the start is %.6g.", valueWord(m), r.StartValue)
	case m != nil:
		p.line("The optimum is %.6g.", r.OptimalValue)
	}
	if r.Runs > 1 {
		p.line("Figures are means of %d runs, with 95%% confidence intervals.", r.Runs)
	}
	explainShortRun(p, r.Stopped)
	mentionSaved(p, r.cmd.Output, r.cmd.Curve)
}

func mentionSaved(p *page, paths ...string) {
	for _, path := range paths {
		if path != "" {
			p.line("Saved %s.", shown(path))
		}
	}
}

// onePolicy reads the policy to predict.
func (cmd *learnCommand) onePolicy(c *console, m *mdp.Model) (*mdp.Policy, error) {
	policies, err := cmd.loadPolicies(c, cmd.Policy, m)
	if err != nil {
		return nil, err
	} else if len(policies) != 1 {
		return nil, fmt.Errorf("%s holds %d policies, and --policy takes one", cmd.Policy, len(policies))
	}
	return policies[0], nil
}
