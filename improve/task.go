package improve

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/sparse"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

// A task is one call of Run.
type task struct {
	Options
	model, restarted *mdp.Model // the second starts from μ
	simulator        *mdp.ModelSimulator
	discount, sign   float64 // sign turns the model's values into gains
	width            float64 // W, the range of the expected rewards
	accuracy         solve.Options
	optimum          *solve.Result
	epsilon          float64
	last             *point // the latest with an occupancy, to warm-start the next
}

// A point is a policy with its values.
type point struct {
	policy                               *mdp.Policy
	values                               *solve.Result
	startValue, restartValue, errorBound float64
	occupancy, advantages                []float64 // by state and by pair, once examined
}

// newValuer returns a task that can only evaluate policies.
func newValuer(m *mdp.Model) *task {
	t := &task{model: m, restarted: m, sign: signOf(m.Minimize())}
	t.discount, _ = m.Discount()
	low, high := rewardRange(m, m.Rows().Reward)
	t.width = high - low
	t.accuracy.Tolerance = max(1e-11*t.width/(1-t.discount), 1e-14*max(-low, high)/(1-t.discount)/(1-t.discount), 1e-300)
	if m.NumStates() <= sparse.Small {
		t.accuracy.Method = solve.PolicyIteration
	}
	return t
}

func newTask(ctx context.Context, m *mdp.Model, options Options) (t *task, err error) {
	t = newValuer(m)
	t.Options, t.epsilon = options, options.Epsilon
	if t.simulator, err = mdp.NewSimulator(m); err != nil {
		return nil, err
	}
	if t.optimum, err = solve.Solve(ctx, m, t.accuracy); err != nil {
		return nil, err
	}
	if len(t.Class) > 0 {
		t.Oracle = Listed(tabulars(m, t.Class)...)
	}
	return t, cmp.Or(t.findRestart(ctx), ctx.Err())
}

func signOf(minimize bool) float64 {
	if minimize {
		return -1
	}
	return 1
}

// rewardRange counts the 0 that follows the end of an episode.
func rewardRange(m *mdp.Model, rewards []float64) (low, high float64) {
	if len(rewards) > 0 {
		low, high = slices.Min(rewards), slices.Max(rewards)
	}
	if m.Ends() {
		return min(low, 0), max(high, 0)
	}
	return low, high
}

// preciseOccupancy is for occupancies that are divided by, or reported.
func preciseOccupancy(ctx context.Context, m *mdp.Model, policy *mdp.Policy) (*solve.Occupancies, error) {
	return solve.Occupancy(ctx, m, policy, solve.Options{Tolerance: 1e-13})
}

func (t *task) findRestart(ctx context.Context) (err error) {
	restart := make([]float64, t.model.NumStates())
	for _, policy := range t.Restart {
		visits, err := preciseOccupancy(ctx, t.model, policy)
		if err != nil {
			return err
		}
		floats.Add(restart, visits.States)
	}
	if floats.Sum(restart) > 0 {
		t.restarted, err = t.model.WithStart(restart)
	}
	return err
}

// evaluate finds a policy's values, starting from those of a point nearby, if any.
func (t *task) evaluate(ctx context.Context, policy *mdp.Policy, near *point) (*point, error) {
	options := t.accuracy
	if near != nil {
		options.Initial = near.values.Values
	}
	values, err := solve.Evaluate(ctx, t.model, policy, options)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	p := &point{policy: policy, values: values, startValue: values.StartValue, restartValue: values.StartValue, errorBound: values.ErrorBound}
	if t.restarted != t.model {
		p.restartValue = floats.Dot(t.restarted.Start(), values.Values)
	}
	return p, nil
}

// examine fills in a point's occupancy from μ and its advantages.
func (t *task) examine(ctx context.Context, p *point) error {
	if p.occupancy != nil {
		return nil
	}
	var options solve.Options
	if t.last != nil {
		options.Initial = t.last.occupancy
	}
	visits, err := solve.Occupancy(ctx, t.restarted, p.policy, options)
	if err != nil {
		return err
	}
	p.occupancy, p.advantages, t.last = visits.States, p.values.Advantages(), p
	floats.Scale(t.sign, p.advantages)
	return nil
}

// mix returns (1−α)·from + α·to, as one table, so its cost does not grow with the updates.
func (t *task) mix(from *mdp.Policy, to []float64, step float64) (*mdp.Policy, error) {
	weights := slices.Clone(from.Probabilities())
	blend(weights, to, step)
	return mdp.NewPolicy(t.model, "improved", weights)
}

func blend(shares, to []float64, step float64) {
	for i, share := range to {
		shares[i] = float64((1-step)*shares[i]) + float64(step*share)
	}
}

// tabulate returns a policy's probability of each pair.
func (t *task) tabulate(policy Policy[int]) ([]float64, error) {
	m := t.model
	shares, byAction := make([]float64, m.NumPairs()), make([]float64, m.Actions().Len())
	for s := range m.NumStates() {
		first, end := m.Pairs(s)
		if first < end && !sharesOf(shares[first:end], byAction, policy, s, t.simulator.Actions(s)) {
			return nil, fmt.Errorf("state %q: %w", m.States().Name(s), ErrPolicy)
		}
	}
	return shares, nil
}

func (t *task) record(trace *Trace, p *point, iteration Iteration) {
	iteration.StartValue, iteration.RestartValue, iteration.ErrorBound = p.startValue, p.restartValue, p.errorBound
	trace.History = append(trace.History, iteration)
	if t.Observe != nil {
		t.Observe(iteration, p.policy)
	}
}

// shortfall is how far a point's value from the start seems to be from the optimum.
func (t *task) shortfall(p *point) float64 {
	return max(0, t.sign*(t.optimum.StartValue-p.startValue))
}

// sampled runs Simulate on the model's simulator. The model itself only values the policies.
func (t *task) sampled(ctx context.Context) (*point, Trace, error) {
	var trace Trace
	current, err := t.evaluate(ctx, t.From, nil)
	if err != nil {
		return nil, trace, err
	}
	m := t.model
	problem := Problem[int]{
		Simulator: t.simulator, Discount: t.discount, Minimize: m.Minimize(), RewardRange: t.width,
		From: Tabular(m, t.From), Features: t.Features, Oracle: t.Oracle, Restart: tabulars(m, t.Restart),
	}
	if m.EntryRewards() != nil {
		low, high := rewardRange(m, m.EntryRewards())
		problem.RewardRange = high - low
	}
	_, run, err := simulate(ctx, problem, t.Settings, func(iteration Iteration, selected Policy[int]) error {
		if t.record(&trace, current, iteration); iteration.Step == 0 {
			return nil
		}
		shares, err := t.tabulate(selected)
		if err != nil {
			return err
		}
		policy, err := t.mix(current.policy, shares, iteration.Step)
		if err == nil {
			current, err = t.evaluate(context.WithoutCancel(ctx), policy, current)
		}
		return err
	})
	trace.Stopped, trace.Period = run.Stopped, run.Period
	return current, trace, err
}

// noise is the difference in value that two points cannot resolve.
func noise(a, b *point) float64 {
	return a.values.ErrorBound + b.values.ErrorBound + 0x1p-50*math.Abs(a.restartValue)
}
