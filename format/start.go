package format

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// LoadStart returns a copy of the model with the start in a table, a .json list or a .npz archive of one array.
func LoadStart(ctx context.Context, path string, m *mdp.Model, options Options) (*mdp.Model, error) {
	read := ReadStartTable
	switch Extension(path) {
	case ".json":
		read = ReadStartList
	case ".npz":
		return loadStartArray(ctx, path, m, options)
	}
	return loadText(path, options, func(text io.Reader) (*mdp.Model, error) { return read(ctx, text, m, options) })
}

// ReadStartTable returns a copy of the model with the start in rows of state and probability.
func ReadStartTable(ctx context.Context, text io.Reader, m *mdp.Model, options Options) (*mdp.Model, error) {
	const state, probability = 0, 1
	rows, err := table.NewReader(ctx, text, []table.Column{state: stateColumn, probability: probabilityColumn})
	if err != nil {
		return nil, err
	}
	s := newStart(m)
	for rows.Next() {
		name := rows.Name(state)
		p, rounding := rows.Probability(probability)
		if err := s.add(name, p, rounding); err != nil {
			rows.Fail(err)
		}
	}
	if rows.Err() != nil {
		return nil, rows.Err()
	}
	return s.apply(m, options)
}

// ReadStartList returns a copy of the model with the start in a JSON list, one
// probability for each of the states 0, 1, 2, …
func ReadStartList(ctx context.Context, text io.Reader, m *mdp.Model, options Options) (*mdp.Model, error) {
	s := newStart(m)
	err := readJSON(ctx, text, func(j *jsonReader) error {
		isList := j.peek() == '['
		err := j.members(func(name string) error {
			if isList && !m.States().IsNumbered() {
				return errors.New("a list of probabilities needs states named 0, 1, 2, …; use a table of state and probability")
			}
			p, rounding, err := j.number("probability", table.Probability)
			if err != nil {
				return err
			}
			return s.add(name, p, rounding)
		})
		if err == nil && isList && s.given != m.NumStates() {
			return fmt.Errorf("the start lists %d probabilities for %d states", s.given, m.NumStates())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.apply(m, options)
}

// A start collects a start distribution state by state.
type start struct {
	states        *mdp.Names
	weights       []float64
	listed        []bool
	given         int
	sum, rounding float64
}

func newStart(m *mdp.Model) *start { return startOver(m.States()) }

func startOver(states *mdp.Names) *start {
	return &start{states: states, weights: make([]float64, states.Len()), listed: make([]bool, states.Len())}
}

func (s *start) add(name string, probability, rounding float64) error {
	state, err := lookUp(s.states, "state", name)
	if err != nil {
		return fmt.Errorf("the start: %w", err)
	}
	return s.set(state, probability, rounding)
}

func (s *start) set(state int, probability, rounding float64) error {
	if s.listed[state] {
		return fmt.Errorf("the start lists state %q twice", s.states.Name(state))
	} else if probability < 0 {
		return fmt.Errorf("the start gives state %q the negative probability %v", s.states.Name(state), probability)
	}
	s.weights[state], s.listed[state] = probability, true
	s.given++
	s.sum += probability
	if probability > 0 {
		s.rounding += rounding
	}
	return nil
}

func (s *start) apply(m *mdp.Model, options Options) (*mdp.Model, error) {
	if s.given == 0 {
		return nil, errors.New("the start gives no state a probability")
	}
	rule := mdp.SumRule{Normalize: options.Normalize}
	if err := rule.Check(s.sum, s.rounding); err != nil {
		return nil, fmt.Errorf("the start: %w", err)
	}
	return m.WithNotes(rule.Notes("the start")...).WithStart(s.weights)
}

// lookUp finds a state or an action of the model.
func lookUp(names *mdp.Names, kind, name string) (int, error) {
	index, ok := names.Index(name)
	if !ok {
		return 0, fmt.Errorf("the model has no %s %.60q; %s", kind, name, names.Hint(name))
	}
	return index, nil
}
