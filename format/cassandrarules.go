package format

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// Wildcards let a few lines stand for a huge model, so both its pairs and the
// values that its lines expand to are bounded.
const (
	maxCassandraPairs  = 10_000_000
	maxCassandraValues = 100_000_000
	wildcard           = -1
)

var errExpansion = fmt.Errorf("%w: the lines may expand to %d values", mdp.ErrTooLarge, maxCassandraValues)

// A ruleKey is an action, a state and, for rewards, a next state. Any may be a wildcard.
type ruleKey [3]int

// A cell is one value of a row. Of two for one index, the later order wins.
type cell struct {
	index, order int32
	value        float64
	rounding     float32
}

// A rule holds what the lines with one key say: a whole row, then single cells.
type rule struct {
	order    int32 // of the whole row, or 0 if there is none
	identity bool
	fill     cell   // the value wherever listed has none
	listed   []cell // by rising index
	later    []cell // by rising order
	line     int
}

// A ruleTable keeps lines as they were written, and expands them one row at a time.
type ruleTable struct {
	rules    map[ruleKey]*rule
	patterns [8]bool // which sets of wildcards occur
	order    int32
}

func (t *ruleTable) at(key ruleKey) *rule {
	if t.rules == nil {
		t.rules = map[ruleKey]*rule{}
	}
	if t.order++; t.rules[key] == nil {
		pattern := 0
		for i, index := range key {
			if index == wildcard {
				pattern |= 1 << i
			}
		}
		t.rules[key], t.patterns[pattern] = new(rule), true
	}
	return t.rules[key]
}

func (t *ruleTable) setRow(key ruleKey, row rule) {
	r := t.at(key)
	*r = row
	r.order = t.order
}

func (t *ruleTable) setValue(key ruleKey, index int, values []string, isProbability bool, line int) error {
	if len(values) != 1 {
		return fmt.Errorf("expected one number, found %d", len(values))
	}
	cells, err := parseCells(values, isProbability)
	value := append(cells, cell{})[0]
	if index == wildcard {
		t.setRow(key, rule{fill: value, line: line})
		return err
	}
	r := t.at(key)
	value.index, value.order = int32(index), t.order
	r.later, r.line = append(r.later, value), line
	return err
}

// setRows sets one row or, counting along a field of the key, several.
func (t *ruleTable) setRows(key ruleKey, field, rows, width int, values []string, areProbabilities bool, line int) error {
	if len(values) != rows*width {
		return fmt.Errorf("the statement on line %d needs %d numbers, and has %d", line, rows*width, len(values))
	}
	for row := range rows {
		cells, err := parseCells(values[row*width:][:width], areProbabilities)
		if err != nil {
			return err
		}
		if rows > 1 {
			key[field] = row
		}
		t.setRow(key, rule{listed: cells, line: line})
	}
	return nil
}

// A match is the rules that bear on one row, by pattern.
type match [8]*rule

func (t *ruleTable) match(key ruleKey) (m match) {
	for pattern, occurs := range t.patterns {
		if !occurs {
			continue
		}
		general := key
		for i := range general {
			if pattern>>i&1 == 1 {
				general[i] = wildcard
			}
		}
		m[pattern] = t.rules[general]
	}
	return m
}

var noRule rule

// parts returns the last whole row, the single cells set after it, and how many values they expand to.
func (m *match) parts(width int) (base *rule, later [8][]cell, size int) {
	base = &noRule
	for _, r := range m {
		if r != nil && r.order >= base.order {
			base = r
		}
	}
	if size = len(base.listed); base.fill.value != 0 {
		size = width
	} else if base.identity {
		size = 1
	}
	for i, r := range m {
		if r != nil {
			later[i] = r.later[sort.Search(len(r.later), func(i int) bool { return r.later[i].order > base.order }):]
			size += len(later[i])
		}
	}
	return base, later, size
}

// expand writes the row of a state over an old row, by rising index, with no zeros.
func (m *match) expand(row []cell, state, width int) (_ []cell, line int) {
	base, later, _ := m.parts(width)
	row, line = append(row[:0], base.listed...), base.line
	if base.identity {
		row = append(row, cell{index: int32(state), value: 1})
	}
	for filled := base.fill; filled.value != 0 && int(filled.index) < width; filled.index++ {
		row = append(row, filled)
	}
	whole := len(row)
	for i, cells := range later {
		if row = append(row, cells...); len(cells) > 0 {
			line = max(line, m[i].line)
		}
	}
	if len(row) == whole {
		return row, line
	}
	slices.SortFunc(row, func(a, b cell) int { return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(b.order, a.order)) })
	row = slices.CompactFunc(row, func(a, b cell) bool { return a.index == b.index })
	return slices.DeleteFunc(row, func(c cell) bool { return c.value == 0 }), line
}

func (c *cassandra) build(ctx context.Context, options Options) (*mdp.Model, error) {
	states, actions, values := c.states.Len(), c.actions.Len(), 0
	if states*actions > maxCassandraPairs {
		return nil, fmt.Errorf("%w: states × actions may be at most %d", mdp.ErrTooLarge, maxCassandraPairs)
	}
	inPair := func(pair int, err error) error {
		return fmt.Errorf("state %q, action %q: %w", c.states.Name(pair/actions), c.actions.Name(pair%actions), err)
	}
	for pair := range states * actions {
		rules := c.transitions.match(ruleKey{pair % actions, pair / actions, wildcard})
		_, _, size := rules.parts(states)
		if values += size; size == 0 {
			return nil, inPair(pair, errors.New("no T: line gives it a next state"))
		} else if values > maxCassandraValues {
			return nil, errExpansion
		}
	}
	b := mdp.NewIndexedBuilder(c.states, c.actions)
	b.Grow(states*actions, values)
	rewards := averager{cassandra: c, rule: mdp.SumRule{Normalize: options.Normalize}, known: map[[2]match]float64{}}
	var row []cell
	for pair := 0; pair < states*actions && b.Err() == nil; pair++ {
		t := mdp.Transition{State: pair / actions, Action: pair % actions}
		rules := c.transitions.match(ruleKey{t.Action, t.State, wildcard})
		if row, t.Line = rules.expand(row, t.State, states); len(row) == 0 {
			b.Add(t) // Build reports the sum of 0.
		}
		err := ctx.Err()
		for i := 0; i < len(row) && err == nil; i++ {
			t.Next, t.Probability, t.Rounding = int(row[i].index), row[i].value, float64(row[i].rounding)
			t.Reward, err = rewards.mean(ruleKey{t.Action, t.State, t.Next})
			b.Add(t)
		}
		if err != nil {
			return nil, err
		}
	}
	m, err := b.Build(ctx, mdp.Options{Normalize: options.Normalize, NoRewards: !c.declared["r"] && !c.declared["values"]})
	if err != nil {
		return nil, err
	}
	return m.WithNotes(rewards.rule.Notes("the observation probabilities")...), nil
}

// An averager finds a transition's mean reward over the observations.
type averager struct {
	*cassandra
	rule             mdp.SumRule
	known            map[[2]match]float64 // by the rules of the rewards and of the observations
	expanded         int
	rewards, chances []cell
}

func (a *averager) mean(key ruleKey) (float64, error) {
	pay := a.pay.match(key)
	if base, _, size := pay.parts(0); size == 0 {
		return base.fill.value, nil
	} else if a.observations == nil || a.observations.Len() == 1 {
		a.rewards, _ = pay.expand(a.rewards, 0, 1)
		if a.expanded += size; a.expanded > maxCassandraValues {
			return 0, errExpansion
		}
		return append(a.rewards, cell{})[0].value, nil
	}
	emit := a.emissions.match(ruleKey{key[0], key[2], wildcard})
	if mean, ok := a.known[[2]match{pay, emit}]; ok {
		return mean, nil
	}
	width := a.observations.Len()
	base, _, chances := emit.parts(width)
	_, _, rewards := pay.parts(width)
	if a.expanded += chances + rewards; a.expanded > maxCassandraValues {
		return 0, errExpansion
	}
	var line int
	a.rewards, _ = pay.expand(a.rewards, 0, width)
	a.chances, line = emit.expand(a.chances, key[2], width)
	var sum, rounding, mean float64
	for _, chance := range a.chances {
		sum, rounding = sum+chance.value, rounding+float64(chance.rounding)
		if at, ok := slices.BinarySearchFunc(a.rewards, chance.index, func(c cell, index int32) int { return int(c.index - index) }); ok {
			mean += chance.value * a.rewards[at].value
		}
	}
	if err := a.rule.Check(sum, rounding); err != nil {
		return 0, &table.Error{Line: line, Err: fmt.Errorf("action %q, next state %q: the observation %w", a.actions.Name(key[0]), a.states.Name(key[2]), err)}
	}
	if len(a.known) >= 1<<16 {
		clear(a.known)
	}
	if !base.identity { // An identity's row differs from state to state.
		a.known[[2]match{pay, emit}] = mean / sum
	}
	return mean / sum, nil
}
