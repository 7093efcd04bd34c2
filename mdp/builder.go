package mdp

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/polycover/polycover/internal/memory"
)

// Limits on a model's size.
const (
	MaxStates      = 100_000_000
	MaxTransitions = 500_000_000
)

// ErrTooLarge marks input that is past a stated limit.
var ErrTooLarge = errors.New("too large")

// A Transition is one outcome of an action. State, Action and Next are ids from a Builder.
type Transition struct {
	State, Action, Next int
	Probability, Reward float64
	// Terminated pays the reward and then ends the episode.
	Terminated bool
	// Rounding is how far writing Probability in few digits may have moved it.
	Rounding float64
	// Line, if not 0, is where the transition stands in its file.
	Line int
}

// A LineError is a fault in a transition that has a Line.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

func atLine(line int, err error) error {
	if line == 0 {
		return err
	}
	return &LineError{line, err}
}

// Options say how to build a model. The zero value is strict.
type Options struct {
	// Normalize accepts probabilities with any positive sum, and rescales them.
	Normalize bool
	// NoRewards marks a model of dynamics alone.
	NoRewards bool
	// Terminal names next states that have no rows and end the episode.
	Terminal []string
	// Rewards, if set, is asked for every pair's reward once the pairs are known.
	// Its answer replaces the transitions' rewards.
	Rewards func(PairIndex) ([]float64, error)
}

// A PairIndex numbers the pairs of a model that is being built, as the Model will.
type PairIndex interface {
	States() *Names
	Actions() *Names
	NumPairs() int
	Pair(state, action int) (pair int, ok bool)
}

// A Builder collects transitions in any order. Repeated ones add their
// probabilities and weight their rewards by them.
type Builder struct {
	declaredStates, declaredActions *Names
	endLabels                       []string // of an indexed builder
	states, actions                 interner
	enteredOn                       []int32  // by state id: 1 + the line of the first transition that goes on from it
	entered                         []uint64 // a bit for each of those that is set, since bits stay in the cache

	runs    []run
	next    []int32 // a state id, complemented if terminated
	weight  []float64
	rewards []float64 // nil while every run has one reward
	err     error
}

// A run is a stretch of transitions of one pair.
type run struct {
	state, action, first, line int32
	reward                     float64
	rounding                   float32
}

// NewBuilder returns a builder that learns its names from State and Action.
// Names that are all whole numbers are put in rising order; others keep the
// order of their first rows.
func NewBuilder() *Builder { return new(Builder) }

// NewIndexedBuilder returns a builder whose ids are indices into the given
// names. A state that gets no transitions is terminal.
func NewIndexedBuilder(states, actions *Names) *Builder {
	b := &Builder{declaredStates: states, declaredActions: actions}
	if states.Len() > MaxStates || actions.Len() > MaxStates {
		b.err = fmt.Errorf("%w: a model may have %d states and as many actions", ErrTooLarge, MaxStates)
	}
	return b
}

// State returns the id of a state's name. It is for a builder from NewBuilder.
func (b *Builder) State(name string) int { return b.states.id(name) }

// Action returns the id of an action's name. It is for a builder from NewBuilder.
func (b *Builder) Action(name string) int { return b.actions.id(name) }

// Grow makes room for more pairs and transitions, which saves memory on large models.
func (b *Builder) Grow(pairs, transitions int) {
	transitions = min(transitions, MaxTransitions)
	b.runs = withRoom(b.runs, min(pairs, MaxTransitions))
	b.next, b.weight = withRoom(b.next, transitions), withRoom(b.weight, transitions)
}

// Expect is Grow for a guess at the number of transitions in all. It takes those so far as typical.
func (b *Builder) Expect(transitions int) {
	const mostGuessed = 1 << 25                               // A wrong guess must not exhaust the memory.
	transitions = min(transitions+transitions/8, mostGuessed) // Falling short would cost a copy.
	b.Grow(transitions*len(b.runs)/max(len(b.next), len(b.runs), 1), transitions)
}

// Add adds a transition. The first fault is kept for Err and Build.
func (b *Builder) Add(t Transition) {
	if b.err == nil {
		b.add(&t)
	}
}

func (b *Builder) add(t *Transition) {
	if err := b.check(t); err != nil {
		b.err = atLine(t.Line, err)
		return
	}
	var e loose
	e.action, e.next, e.line = int32(t.Action), int32(t.Next), int32(t.Line)
	e.rounding, e.weight, e.reward = roundingBound(t.Rounding), t.Probability, t.Reward
	if t.Terminated {
		e.next = ^e.next
	} else if b.declaredStates == nil && t.Probability > 0 && !b.wasEntered(t.Next) {
		b.noteEntered(t.Next, t.Line)
	}
	b.store(int32(t.State), &e)
}

// roundingBound has a margin that outweighs float32's own rounding.
func roundingBound(rounding float64) float32 { return float32(rounding * (1 + 1e-4)) }

func (b *Builder) wasEntered(state int) bool {
	return state>>6 < len(b.entered) && b.entered[state>>6]>>(state&63)&1 != 0
}

// store extends the last run, or begins another.
func (b *Builder) store(state int32, e *loose) {
	n := len(b.runs)
	if n == 0 || b.runs[n-1].state != state || b.runs[n-1].action != e.action {
		if n == cap(b.runs) {
			b.runs = withRoom(b.runs, 1)
		}
		b.runs = b.runs[:n+1]
		r := &b.runs[n]
		r.state, r.action, r.first, r.line, r.reward, r.rounding = state, e.action, int32(len(b.next)), e.line, 0, 0
		n++
	}
	if e.weight == 0 {
		return
	}
	current := &b.runs[n-1]
	current.rounding += e.rounding
	if int(current.first) == len(b.next) {
		current.reward = e.reward
	} else if e.reward != current.reward && b.rewards == nil {
		b.spreadRewards()
	}
	if b.rewards != nil {
		b.rewards = append(withRoom(b.rewards, 1), e.reward)
	}
	if len(b.next) == cap(b.next) {
		b.next, b.weight = withRoom(b.next, 1), withRoom(b.weight, 1)
	}
	b.next = append(b.next, e.next)
	b.weight = append(b.weight, e.weight)
}

func (b *Builder) noteEntered(state, line int) {
	for state >= len(b.enteredOn) {
		b.entered, b.enteredOn = append(b.entered, 0), append(withRoom(b.enteredOn, 64), make([]int32, 64)...)
	}
	b.entered[state>>6] |= 1 << (state & 63)
	b.enteredOn[state] = int32(line) + 1
}

// Err returns the first fault that Add met, so that a reader can stop early.
func (b *Builder) Err() error { return b.err }

func (b *Builder) check(t *Transition) error {
	states, actions := b.states.count, b.actions.count
	if b.declaredStates != nil {
		states, actions = b.declaredStates.Len(), b.declaredActions.Len()
	}
	switch {
	case uint(t.State) >= uint(states):
		return fmt.Errorf("state %d is out of range: there are %d states", t.State, states)
	case uint(t.Next) >= uint(states) && (!t.Terminated || uint(t.Next) >= uint(states+len(b.endLabels))):
		return fmt.Errorf("next state %d is out of range: there are %d states", t.Next, states)
	case uint(t.Action) >= uint(actions):
		return fmt.Errorf("action %d is out of range: there are %d actions", t.Action, actions)
	case max(len(b.next), len(b.runs)) >= MaxTransitions || states > MaxStates:
		return fmt.Errorf("%w: a model may have %d states and %d transitions", ErrTooLarge, MaxStates, MaxTransitions)
	case !(t.Probability >= 0 && t.Probability <= math.MaxFloat64):
		return b.pairError(t.State, t.Action, checkProbability(t.Probability))
	case t.Reward-t.Reward != 0:
		return b.pairError(t.State, t.Action, fmt.Errorf("reward %v is not finite", t.Reward))
	}
	return nil
}

func (b *Builder) pairError(state, action int, err error) error {
	if b.declaredStates != nil {
		return pairError(b.declaredStates.Name(state), b.declaredActions.Name(action), err)
	}
	return pairError(b.states.names()[state], b.actions.names()[action], err)
}

func pairError(state, action string, err error) error {
	return fmt.Errorf("state %q, action %q: %w", state, action, err)
}

// spreadRewards gives every transition so far a reward of its own.
func (b *Builder) spreadRewards() {
	b.rewards = memory.Make[float64](len(b.next), cap(b.next))
	for i, r := range b.runs {
		for e := r.first; e < b.runEnd(i); e++ {
			b.rewards[e] = r.reward
		}
	}
}

func (b *Builder) runEnd(i int) int32 {
	if i+1 < len(b.runs) {
		return b.runs[i+1].first
	}
	return int32(len(b.next))
}

// Build validates the model. It takes over the builder's memory and leaves it empty.
func (b *Builder) Build(ctx context.Context, options Options) (*Model, error) {
	defer func() { *b = Builder{} }()
	if b.err != nil {
		return nil, b.err
	}
	if len(b.runs) == 0 {
		return nil, errors.New("the model has no transitions")
	}
	m := &Model{states: b.declaredStates, actions: b.declaredActions, endLabels: b.endLabels, hasRewards: !options.NoRewards}
	if m.states == nil {
		if err := b.resolveNames(m, options.Terminal); err != nil {
			return nil, err
		}
	}
	b.groupPairs(m.NumStates(), m.actions.Len())
	b.indexPairs(m)
	if options.Rewards != nil {
		if err := b.replaceRewards(m, options.Rewards); err != nil {
			return nil, err
		}
	}
	if err := b.assemble(ctx, m, options); err != nil {
		return nil, err
	}
	return m, nil
}

func (b *Builder) replaceRewards(m *Model, ask func(PairIndex) ([]float64, error)) error {
	rewards, err := ask(m)
	if err != nil {
		return err
	} else if len(rewards) != len(b.runs) {
		return fmt.Errorf("there are %d rewards for %d pairs", len(rewards), len(b.runs))
	}
	b.rewards = nil
	for i, reward := range rewards {
		r := &b.runs[i]
		if r.reward = reward; reward-reward != 0 {
			return pairError(m.states.Name(int(r.state)), m.actions.Name(int(r.action)), fmt.Errorf("reward %v is not finite", reward))
		}
	}
	return nil
}

// A Row is a transition given by names, like a row of a model table.
type Row struct {
	State, Action, Next string
	Probability, Reward float64
	Terminated          bool
}

// FromRows builds a model from its transitions.
func FromRows(ctx context.Context, rows []Row, options Options) (*Model, error) {
	b := NewBuilder()
	for _, row := range rows {
		b.Add(Transition{
			State: b.State(row.State), Action: b.Action(row.Action), Next: b.State(row.Next),
			Probability: row.Probability, Reward: row.Reward, Terminated: row.Terminated,
		})
	}
	return b.Build(ctx, options)
}
