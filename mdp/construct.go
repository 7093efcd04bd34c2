package mdp

import (
	"context"
	"errors"
	"fmt"
	"math"
)

// An Outcome is one result of taking an action. Next is a state's index.
type Outcome struct {
	Next                int
	Probability, Reward float64
	Terminated          bool
}

// A Func describes a model by a rule.
type Func struct {
	States, Actions *Names
	// Outcomes calls add for each outcome of a pair, and not at all if the action
	// is unavailable. It is called once for each pair, in rising order.
	Outcomes func(state, action int, add func(Outcome))
	// Pairs and Transitions, if known, bound those counts and save memory.
	Pairs, Transitions int
}

// FromFunc builds a model from a rule. A state with no available action is terminal.
func FromFunc(ctx context.Context, f Func, options Options) (*Model, error) {
	if f.States == nil || f.Actions == nil || f.Outcomes == nil {
		return nil, errors.New("a Func needs States, Actions and Outcomes")
	}
	b := NewIndexedBuilder(f.States, f.Actions)
	b.Grow(f.Pairs, f.Transitions)
	var state, action int
	add := func(o Outcome) {
		b.Add(Transition{State: state, Action: action, Next: o.Next, Probability: o.Probability, Reward: o.Reward, Terminated: o.Terminated})
	}
	for state = 0; state < f.States.Len() && b.Err() == nil; state++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for action = range f.Actions.Len() {
			f.Outcomes(state, action, add)
		}
	}
	return b.Build(ctx, options)
}

// FromDense builds a model from probability[state][action][next] and
// reward[state][action], which is nil for a model of dynamics alone. A row of
// zeros or a reward of −∞ marks an unavailable action. A state with none
// available ends the episode, provided that its rewards are 0.
func FromDense(ctx context.Context, probability [][][]float64, reward [][]float64, options Options) (*Model, error) {
	states := len(probability)
	if states == 0 || reward != nil && len(reward) != states {
		return nil, fmt.Errorf("there are probabilities for %d states and rewards for %d", states, len(reward))
	}
	actions := len(probability[0])
	csr := CSR{States: states, FirstEntry: []int32{0}, Consume: true}
	for state, rows := range probability {
		if len(rows) != actions || reward != nil && len(reward[state]) != actions {
			return nil, fmt.Errorf("state %d must have probabilities and rewards for %d actions", state, actions)
		}
		for action, row := range rows {
			if len(row) != states {
				return nil, fmt.Errorf("state %d, action %d: there are %d probabilities for %d states", state, action, len(row), states)
			}
			for next, p := range row {
				if p != 0 {
					csr.Next, csr.Probability = append(csr.Next, int32(next)), append(csr.Probability, p)
				}
			}
			csr.State, csr.Action = append(csr.State, int32(state)), append(csr.Action, int32(action))
			csr.FirstEntry = append(csr.FirstEntry, int32(len(csr.Next)))
		}
		if reward != nil {
			csr.Reward = append(csr.Reward, reward[state]...)
		}
	}
	return FromCSR(ctx, csr, options)
}

// A CSR is a model in compressed sparse rows, with one row for each pair, in any order.
type CSR struct {
	// States is the number of states.
	States int
	// State and Action give each row's pair.
	State, Action []int32
	// The entries of row i are FirstEntry[i] to FirstEntry[i+1]-1.
	FirstEntry, Next []int32
	Probability      []float64
	// Reward has a value for each row or else EntryReward one for each entry.
	// With neither, the model is of dynamics alone.
	Reward, EntryReward []float64

	// The rest are optional. The names default to numbers.
	StateNames, ActionNames *Names
	// Terminated marks the entries that end the episode.
	Terminated []bool
	// EndLabels name the next states from States on, which only terminated entries may have.
	EndLabels []string
	// Rounding is the relative error of storing a probability, if it was not a float64.
	Rounding float64
	// Consume lets the model change and keep the slices, which spares a copy.
	Consume bool
}

// FromCSR builds a model from sparse rows, by the rules of FromDense.
func FromCSR(ctx context.Context, c CSR, options Options) (*Model, error) {
	rising, err := c.complete()
	if err != nil {
		return nil, err
	}
	options.NoRewards = options.NoRewards || c.Reward == nil && c.EntryReward == nil
	b := NewIndexedBuilder(c.StateNames, c.ActionNames)
	if b.Err() != nil {
		return nil, b.Err()
	} else if m := c.adopt(ctx, options, rising); m != nil {
		return m, nil
	} else if err := c.checkRepeats(rising); err != nil {
		return nil, err
	}
	b.endLabels = c.EndLabels
	b.Grow(len(c.State), len(c.Next))
	available := make([]bool, c.States)
	for row, state := range c.State {
		if !c.available(row) {
			continue
		}
		available[state] = true
		for e := c.FirstEntry[row]; e < c.FirstEntry[row+1]; e++ {
			t := Transition{State: int(state), Action: int(c.Action[row]), Next: int(c.Next[e]), Probability: c.Probability[e], Rounding: c.Rounding * c.Probability[e]}
			if c.Reward != nil {
				t.Reward = c.Reward[row]
			} else if c.EntryReward != nil {
				t.Reward = c.EntryReward[e]
			}
			t.Terminated = c.Terminated != nil && c.Terminated[e]
			b.Add(t)
		}
	}
	for row, state := range c.State {
		reward := 0.0
		if c.Reward != nil {
			reward = c.Reward[row]
		} else if c.EntryReward != nil && c.FirstEntry[row] < c.FirstEntry[row+1] {
			reward = c.EntryReward[c.FirstEntry[row]]
		}
		if reward != 0 && !available[state] {
			return nil, fmt.Errorf("state %q has no available action, yet its reward is %v; give it a transition, or rewards of 0 to end the episode there",
				c.StateNames.Name(int(state)), reward)
		}
	}
	return b.Build(ctx, options)
}

func (c *CSR) available(row int) bool {
	possible, forbidden := false, true
	for e := c.FirstEntry[row]; e < c.FirstEntry[row+1]; e++ {
		if c.Probability[e] != 0 {
			possible, forbidden = true, forbidden && c.EntryReward != nil && math.IsInf(c.EntryReward[e], -1)
		}
	}
	return possible && !forbidden && (c.Reward == nil || !math.IsInf(c.Reward[row], -1))
}

// complete checks the lengths and indices, and fills in the names. It reports whether the pairs are in rising order.
func (c *CSR) complete() (rising bool, err error) {
	rows, entries := len(c.State), len(c.Next)
	switch {
	case len(c.Action) != rows || len(c.FirstEntry) != rows+1 || c.Reward != nil && len(c.Reward) != rows:
		return false, fmt.Errorf("%d rows need as many actions and rewards, and one more row pointer; there are %d, %d and %d",
			rows, len(c.Action), len(c.Reward), len(c.FirstEntry))
	case len(c.Probability) != entries || c.EntryReward != nil && len(c.EntryReward) != entries || c.Terminated != nil && len(c.Terminated) != entries:
		return false, fmt.Errorf("there are %d next states, and another number of probabilities, rewards or end flags", entries)
	case c.FirstEntry[0] != 0 || int(c.FirstEntry[rows]) != entries:
		return false, fmt.Errorf("the row pointers must run from 0 to %d", entries)
	case c.Reward != nil && c.EntryReward != nil:
		return false, errors.New("there are rewards for both rows and entries; keep one")
	case c.States < 1 || c.StateNames != nil && c.StateNames.Len() != c.States:
		return false, fmt.Errorf("there are %d states; a model needs at least one, and any names must be as many", c.States)
	}
	actions, limit := 0, MaxStates
	if c.ActionNames != nil {
		limit = c.ActionNames.Len()
	}
	rising, previous := true, int64(-1)
	for row := range c.State {
		switch state, action := int(c.State[row]), int(c.Action[row]); {
		case state < 0 || state >= c.States:
			return false, fmt.Errorf("state %d is out of range: there are %d states", state, c.States)
		case action < 0 || action >= limit:
			return false, fmt.Errorf("action %d is out of range: there can be %d actions", action, limit)
		case c.FirstEntry[row] > c.FirstEntry[row+1]:
			return false, fmt.Errorf("the row pointers fall after row %d", row)
		}
		rising, previous, actions = rising && c.key(row) > previous, c.key(row), max(actions, int(c.Action[row])+1)
	}
	if c.StateNames == nil {
		c.StateNames = Numbered(c.States)
	}
	if c.ActionNames == nil {
		c.ActionNames = Numbered(actions)
	}
	return rising, nil
}

func (c *CSR) key(row int) int64 { return int64(c.State[row])<<32 | int64(c.Action[row]) }

func (c *CSR) checkRepeats(rising bool) error {
	seen := map[int64]bool{}
	for row := 0; row < len(c.State) && !rising; row++ {
		if seen[c.key(row)] {
			return pairError(c.StateNames.Name(int(c.State[row])), c.ActionNames.Name(int(c.Action[row])), errors.New("the pair is listed twice"))
		}
		seen[c.key(row)] = true
	}
	return nil
}
