package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/memory"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

type solveCommands struct {
	Solve    solveCommand    `cmd:"" help:"Find the best policy and its value, with an error bound."`
	Evaluate evaluateCommand `cmd:"" help:"Find the values of given policies, with an error bound."`
}

// valueFlags are shared by solve and evaluate.
type valueFlags struct {
	Method    string        `enum:"auto,vi,pi,mpi" default:"auto" help:"auto, vi (value iteration), pi (policy iteration) or mpi (modified policy iteration)."`
	Tolerance float64       `default:"1e-6" help:"The error bound to reach, in every state."`
	Horizon   *int          `placeholder:"T" help:"End every episode after T steps. The discount is then 1 by default."`
	Time      time.Duration `placeholder:"60s" help:"Stop after this long, with the best result so far (default: no limit)."`
	Values    string        `placeholder:"FILE" help:"Save each pair's value, Q, advantage and occupancy."`
	reportFlag
}

func (f *valueFlags) Validate() error {
	switch {
	case !(f.Tolerance > 0) || math.IsInf(f.Tolerance, 0):
		return errors.New("--tolerance must be a number above 0")
	case f.Horizon != nil && *f.Horizon < 1:
		return errors.New("--horizon must be at least 1")
	case f.Time < 0:
		return errors.New("--time must not be negative")
	}
	return nil
}

func (f *valueFlags) solveOptions() solve.Options {
	options := solve.Options{Method: solve.Method(f.Method), Tolerance: f.Tolerance}
	if f.Horizon != nil {
		options.Horizon = *f.Horizon
	}
	return options
}

// noteDiscount says so when a horizon stands in for the discount.
func noteDiscount(c *console, m *mdp.Model, horizon int) {
	const note = "the model has no discount, so every step up to the horizon counts in full"
	if _, ok := m.Discount(); !ok && horizon > 0 && !slices.Contains(c.notes, note) {
		c.note(note)
	}
}

func (f *valueFlags) deadline(c *console) (context.Context, context.CancelFunc) {
	if f.Time == 0 {
		return context.WithCancel(c.ctx)
	}
	return context.WithTimeout(c.ctx, f.Time)
}

// explain gives an error from package solve its remedy.
func (f *valueFlags) explain(c *console, err error) error {
	switch {
	case errors.Is(err, solve.ErrUnbounded):
		return fmt.Errorf("%w\n%s", err, boundTheTotal)
	case errors.Is(err, context.DeadlineExceeded):
		_, _ = fmt.Fprintf(c.stderr, "polycover: --time %v ran out before there was a result; nothing was written\n", f.Time)
		return statusOpen
	}
	return err
}

const boundTheTotal = "Give a discount below 1, such as --discount 0.99, or a horizon, such as --horizon 100."

// pairValues gathers what --values saves. It finishes even after Ctrl-C, so that the result is kept.
func pairValues(c *console, m *mdp.Model, schedule *mdp.Schedule, r *solve.Result, horizon int) (format.PairValues, error) {
	occupancy, err := solve.ScheduleOccupancy(context.WithoutCancel(c.ctx), m, schedule, solve.Options{Horizon: horizon})
	if err != nil {
		return format.PairValues{}, err
	}
	return format.PairValues{Policy: schedule.At(0), Values: r.Values, Q: r.Q(), Advantages: r.Advantages(), Occupancy: occupancy.Pairs}, nil
}

// noteInfinite says where a result's losses never end.
func noteInfinite(c *console, m *mdp.Model, r *solve.Result, under string) {
	if s := slices.IndexFunc(r.Values, func(value float64) bool { return math.IsInf(value, 0) }); s >= 0 {
		c.note(fmt.Sprintf("under %s the total is unbounded from some states, such as %q, because losses may never end. %s", under, m.States().Name(s), boundTheTotal))
	}
}

type solveCommand struct {
	Model  string `arg:"" help:"The model: a file or builtin:NAME."`
	Output string `short:"o" placeholder:"FILE" help:"Save the policy, with each state's value."`
	valueFlags
	modelFlags
}

func (*solveCommand) Help() string {
	return "Example:\n\n\tpolycover solve examples/machine.csv --discount 0.95 -o policy.csv"
}

type solveSeconds struct {
	Read  float64 `json:"read"`
	Solve float64 `json:"solve"`
}

type solveResult struct {
	common
	StartValue number       `json:"start_value"`
	ErrorBound number       `json:"error_bound"`
	ValueRange interval     `json:"value_range"`
	States     int          `json:"states"`
	Iterations int          `json:"iterations"`
	Seconds    solveSeconds `json:"seconds"`

	cmd    *solveCommand
	model  *mdp.Model
	solved *solve.Result
}

func (cmd *solveCommand) Run(c *console) error {
	began := time.Now()
	m, err := cmd.loadModel(c, cmd.Model)
	if err != nil {
		return err
	}
	m = orUniformStart(c, m)
	if err := c.checkOutputs(cmd.Output, cmd.Values); err != nil {
		return err
	}
	read, options := time.Now(), cmd.solveOptions()
	noteDiscount(c, m, options.Horizon)
	options.EveryStep = cmd.Output != ""
	ctx, cancel := cmd.deadline(c)
	defer cancel()
	c.progress("solving %s", counted(m.NumStates(), "state", "states"))
	prepareMemory(m)
	r, err := solve.Solve(ctx, m, options)
	if err == nil && losesFromEveryStart(m, r) {
		err = fmt.Errorf("%w: at discount 1, every policy may go on losing for ever", solve.ErrUnbounded)
	}
	if err != nil {
		return cmd.explain(c, err)
	}
	seconds := solveSeconds{read.Sub(began).Seconds(), time.Since(read).Seconds()}
	noteInfinite(c, m, r, "every policy")
	if err := cmd.saveResult(c, m, r); err != nil {
		return err
	}
	err = c.print(&solveResult{
		common{Stopped: string(r.Stopped)}, number(r.StartValue), number(r.ErrorBound),
		interval{number(slices.Min(r.Values)), number(slices.Max(r.Values))}, m.NumStates(), r.Iterations, seconds, cmd, m, r,
	})
	return openUnlessConverged(err, r.Stopped)
}

// prepareMemory readies about as much as solving a model takes.
func prepareMemory(m *mdp.Model) {
	memory.Prepare(min(400*m.NumStates()+16*m.NumPairs()+4*len(m.Rows().Next), 1<<28))
}

func losesFromEveryStart(m *mdp.Model, r *solve.Result) bool {
	for s, value := range r.Values {
		if m.StartWeights()[s] > 0 && !math.IsInf(value, 0) {
			return false
		}
	}
	return true
}

func openUnlessConverged(err error, stopped solve.Stop) error {
	if err == nil && stopped != solve.Converged {
		return statusOpen
	}
	return err
}

func (cmd *solveCommand) saveResult(c *console, m *mdp.Model, r *solve.Result) error {
	h := c.handover()
	var saved []format.PairValues
	if cmd.Values != "" || h.wantsPairs(len(r.StepPairs)) {
		schedule, err := r.Schedule()
		if err != nil {
			return err
		}
		values, err := pairValues(c, m, schedule, r, schedule.Steps())
		if err != nil {
			return err
		}
		saved = append(saved, values)
	}
	if h != nil {
		if cmd.Horizon == nil {
			h.addChoices(r.Pairs)
		} else {
			h.addChoices(r.StepPairs...)
		}
		h.addRows("values", [][]float64{r.Values})
		h.addPairValues(saved)
	}
	return c.save(output{&cmd.Output, func(w io.Writer) error {
		if cmd.Horizon != nil {
			return format.WriteChoices(w, m, r.StepPairs, r.StepValues, true)
		}
		return format.WriteChoices(w, m, [][]int32{r.Pairs}, [][]float64{r.Values}, false)
	}}, output{&cmd.Values, func(w io.Writer) error { return format.WritePairValues(w, m, saved) }})
}

func (r *solveResult) summarise(p *page) {
	const maxRows = 20
	m, solved, word := r.model, r.solved, valueWord(r.model)
	p.line("Optimal %s from the start: %s", word, valueText(solved.StartValue, solved.ErrorBound))
	p.line("Proved error bound: %s, in every state, for the optimum and for this policy.", roundedUp(solved.ErrorBound))
	r.cmd.explainStop(p, solved.Stopped)
	var rows [][]any
	choices := 0
	for s, pair := range solved.Pairs {
		if m.Terminal(s) {
			continue
		}
		if choices++; choices <= maxRows {
			rows = append(rows, []any{shown(m.States().Name(s)), shown(m.Actions().Name(int(m.Rows().Action[pair]))), valueText(solved.Values[s], solved.ErrorBound)})
		}
	}
	p.line("")
	if r.cmd.Horizon != nil {
		p.line("At the first of %s:", counted(*r.cmd.Horizon, "step", "steps"))
	}
	p.table([]any{"state", "action", word}, rows)
	if choices > maxRows {
		p.line("  and %s", counted(choices-maxRows, "more state", "more states"))
	}
	if r.cmd.Output != "" {
		p.line("\nSaved the policy in %s.", r.cmd.Output)
	} else if choices > maxRows || r.cmd.Horizon != nil {
		p.line("\nSave the whole policy with -o policy.csv.")
	}
	r.cmd.mentionValues(p)
}

func (f *valueFlags) mentionValues(p *page) {
	if f.Values != "" {
		p.line("Saved values, Q, advantages and occupancies in %s.", f.Values)
	}
}

func (f *valueFlags) explainStop(p *page, stopped solve.Stop) {
	reasons := map[solve.Stop]string{
		solve.Precision:   "rounding allows no smaller bound for this model. Ask for a larger --tolerance.",
		solve.OutOfTime:   "time ran out. Allow more with --time.",
		solve.Interrupted: "the run was interrupted.",
	}
	if stopped != solve.Converged {
		p.line("The tolerance of %g was not reached: %s", f.Tolerance, reasons[stopped])
	}
}

func valueWord(m *mdp.Model) string {
	if m.Minimize() {
		return "cost"
	}
	return "value"
}

// valueText writes a value to the decimal place of its error bound, in at most 13 digits.
func valueText(value, bound float64) string {
	if math.IsInf(value, 0) {
		return roundedUp(value)
	}
	if bound > 0 && bound < math.Abs(value)+1 {
		places := int(max(0, -math.Floor(math.Log10(bound))))
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'f', places, 64), 64)
	}
	return strconv.FormatFloat(value+0, 'g', 13, 64)
}
