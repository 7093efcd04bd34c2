package offpolicy

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/polycover/polycover/internal/parallel"
	"github.com/polycover/polycover/mdp"
)

const (
	// neglectedShare is how much of an episode's value the default horizon may leave out.
	neglectedShare = 1e-6
	// longestEpisode cuts off undiscounted episodes that are sure to end, but take too long.
	longestEpisode = 10_000_000
)

// ErrEndless marks a policy whose undiscounted episodes may never end.
var ErrEndless = errors.New("may never end an episode, and the discount is 1")

// SampleOptions say what to log.
type SampleOptions struct {
	// Episodes is the total. The policies take turns.
	Episodes int
	// Horizon cuts episodes off after so many steps. By default that is where
	// the discount leaves less than 1e-6 of their value.
	Horizon int
	Seed    uint64
}

// Sampled counts what was logged.
type Sampled struct {
	Episodes, Steps, CutOff int
	// Horizon is the one that was applied.
	Horizon int
}

// Sample runs episodes and hands over their steps in order, one call at a time. The row is
// reused. If the context is done, Sample stops after a whole episode and
// returns the context's error with the counts so far.
func Sample(ctx context.Context, m *mdp.Model, policies []*mdp.Policy, options SampleOptions, emit func(*mdp.LogRow) error) (Sampled, error) {
	horizon, err := sampleHorizon(m, policies, options)
	if err != nil {
		return Sampled{}, err
	}
	simulator, err := mdp.NewSimulator(m)
	if err != nil {
		return Sampled{}, err
	}
	samplers := make([]*mdp.Sampler, len(policies))
	for k, policy := range policies {
		samplers[k] = policy.Sampler()
	}
	draw := func(episode int, e *drawnEpisode) {
		sampler, random := samplers[episode%len(policies)], mdp.NewRand(options.Seed, uint64(episode))
		e.start, e.steps = simulator.Start(random), e.steps[:0]
		for state, next := e.start, m.Rows().Next; state != m.End() && !m.Terminal(state) && len(e.steps) < horizon; {
			pair := sampler.Draw(state, random)
			entry := simulator.DrawEntry(pair, random)
			state = int(next[entry])
			e.steps = append(e.steps, drawnStep{int32(pair), int32(entry), int32(state)})
		}
	}
	teller := teller{m: m, states: allNames(m.States()), actions: allNames(m.Actions()), emit: emit, Sampled: Sampled{Horizon: horizon}}
	// One thread hands over a batch of episodes while the others draw the next.
	var ready, drawing []drawnEpisode
	for drawn, size := 0, 1; teller.Episodes < options.Episodes && err == nil; ready, drawing = drawing, ready {
		count := min(size, options.Episodes-drawn)
		drawing = slices.Grow(drawing[:0], count)[:count]
		parallel.For(0, 1+count, func(_, task int) {
			for i := 0; task == 0 && i < len(ready) && err == nil; i++ {
				if err = ctx.Err(); err == nil {
					err = teller.tell(&ready[i], policies[teller.Episodes%len(policies)])
				}
			}
			if task > 0 && ctx.Err() == nil {
				draw(drawn+task-1, &drawing[task-1])
			}
		})
		drawn, size = drawn+count, max(1, min(2*size, batchSteps*(teller.Episodes+1)/(teller.Steps+teller.Episodes+1)))
	}
	return teller.Sampled, err
}

// batchSteps is about how many steps are drawn ahead.
const batchSteps = 1 << 15

type drawnEpisode struct {
	start int
	steps []drawnStep
}

type drawnStep struct{ pair, entry, next int32 }

// A teller turns episodes into rows, and counts them.
type teller struct {
	Sampled
	m               *mdp.Model
	states, actions []string
	emit            func(*mdp.LogRow) error
	row             mdp.LogRow
}

func (t *teller) tell(e *drawnEpisode, policy *mdp.Policy) (err error) {
	m, row, actions := t.m, &t.row, t.m.Rows().Action
	*row = mdp.LogRow{Episode: strconv.Itoa(t.Episodes), Policy: policy.Name(), State: t.states[e.start], Next: t.states[e.start]}
	if row.Terminated = len(e.steps) == 0; row.Terminated {
		err = t.emit(row)
	}
	for ; row.Step < len(e.steps) && err == nil; row.Step++ {
		pair, entry, next := int(e.steps[row.Step].pair), int(e.steps[row.Step].entry), int(e.steps[row.Step].next)
		row.State, row.Action, row.Reward, row.Propensity = row.Next, t.actions[actions[pair]], m.EntryReward(pair, entry), policy.Probabilities()[pair]
		if row.Terminated = next == m.End(); row.Terminated {
			row.Next = m.NextName(entry)
		} else {
			row.Next = t.states[next]
		}
		err = t.emit(row)
	}
	if t.Episodes, t.Steps = t.Episodes+1, t.Steps+row.Step; !row.Terminated {
		t.CutOff++
	}
	return err
}

// SampleLog is Sample into memory.
func SampleLog(ctx context.Context, m *mdp.Model, policies []*mdp.Policy, options SampleOptions) (*mdp.Log, error) {
	b := mdp.NewLogBuilder(mdp.LogFields{Episode: true, Step: true, Policy: true, State: true, Next: true, Terminated: true, Propensity: true})
	if _, err := Sample(ctx, m, policies, options, b.Add); err != nil {
		return nil, err
	}
	log, err := b.Build()
	if err == nil {
		log.Minimize = m.Minimize()
	}
	return log, err
}

func allNames(names *mdp.Names) []string {
	list := make([]string, names.Len())
	for i := range list {
		list[i] = names.Name(i)
	}
	return list
}

// sampleHorizon checks the request, and returns where episodes are cut off.
func sampleHorizon(m *mdp.Model, policies []*mdp.Policy, options SampleOptions) (int, error) {
	for _, policy := range policies {
		if err := policy.Fits(m); err != nil {
			return 0, err
		}
	}
	discount, hasDiscount := m.Discount()
	switch {
	case len(policies) == 0 || options.Episodes < 1 || options.Horizon < 0:
		return 0, errors.New("sampling needs a policy, at least one episode and a horizon that is not negative")
	case !m.HasRewards():
		return 0, mdp.ErrNoRewards
	case m.Start() == nil:
		return 0, mdp.ErrNoStart
	case options.Horizon > 0:
		return options.Horizon, nil
	case !hasDiscount:
		return 0, mdp.ErrNoDiscount
	case discount < 1:
		return int(min(stepsUntil(discount, neglectedShare), longestEpisode)), nil
	}
	for _, policy := range policies {
		if !alwaysEnds(m, policy) {
			return 0, fmt.Errorf("policy %q %w", policy.Name(), ErrEndless)
		}
	}
	return longestEpisode, nil
}

// stepsUntil returns the least t with discountᵗ below share.
func stepsUntil(discount, share float64) float64 {
	return math.Floor(math.Log(share)/math.Log(discount)) + 1
}

// alwaysEnds reports whether the end can be reached from every state that the policy can reach.
func alwaysEnds(m *mdp.Model, policy *mdp.Policy) bool {
	rows := m.Rows()
	reached, enteredFrom := make([]bool, m.End()+1), make([][]int32, m.End()+1)
	var open []int32
	for state, p := range m.Start() {
		if p > 0 && !m.Terminal(state) {
			reached[state], open = true, append(open, int32(state))
		}
	}
	for i := 0; i < len(open); i++ {
		for pair, end := m.Pairs(int(open[i])); pair < end; pair++ {
			for entry, last := m.Entries(pair); entry < last && policy.Probabilities()[pair] > 0; entry++ {
				next := rows.Next[entry]
				if enteredFrom[next] = append(enteredFrom[next], open[i]); !reached[next] && int(next) != m.End() {
					reached[next], open = true, append(open, next)
				}
			}
		}
	}
	ending := []int32{int32(m.End())}
	for i := 0; i < len(ending); i++ {
		for _, state := range enteredFrom[ending[i]] {
			if reached[state] {
				reached[state], ending = false, append(ending, state)
			}
		}
	}
	return len(ending)-1 == len(open)
}
