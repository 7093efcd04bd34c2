package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// Columns that several tables share.
var (
	stateColumn = table.Column{Name: "state", Required: true, Aliases: []string{
		"s", "from", "from_state", "state_from", "idstatefrom", "idstate", "state_id", "current_state", "source",
	}}
	actionColumn      = table.Column{Name: "action", Required: true, Aliases: []string{"a", "idaction", "action_id", "decision"}}
	probabilityColumn = table.Column{Name: "probability", Required: true, Kind: table.Probability, Aliases: []string{
		"p", "prob", "proba", "pr", "probabilities", "transition_probability", "transition_prob",
	}}
)

func optional(column table.Column) table.Column {
	column.Required = false
	return column
}

const (
	modelState = iota
	modelAction
	modelNext
	modelProbability
	modelReward
	modelCost
	modelTerminated
)

var modelColumns = []table.Column{
	modelState:  stateColumn,
	modelAction: actionColumn,
	modelNext: {Name: "next_state", Required: true, Aliases: []string{
		"next", "to", "to_state", "state_to", "idstateto", "s'", "sp", "s_next", "next_s", "s_prime", "state_next", "new_state", "successor", "target",
	}},
	modelProbability: probabilityColumn,
	modelReward:      {Name: "reward", Kind: table.Number, Aliases: []string{"r", "rewards", "payoff"}},
	modelCost:        {Name: "cost", Kind: table.Number, Aliases: []string{"costs"}},
	modelTerminated:  {Name: "terminated", Aliases: []string{"done", "terminal", "is_terminal", "terminates"}},
}

// ReadModelTable reads rows of state, action, next_state, probability and,
// optionally, reward or cost, and terminated. Leading "# discount:" and
// "# start:" lines carry those values.
func ReadModelTable(ctx context.Context, text io.Reader, options Options) (*mdp.Model, error) {
	rows, err := table.NewReader(ctx, text, modelColumns)
	if err != nil {
		return nil, err
	}
	payoff := modelReward
	if rows.Has(modelCost) {
		if payoff = modelCost; rows.Has(modelReward) {
			return nil, &table.Error{Line: rows.Line(), Err: errors.New("the table has both a reward and a cost column; keep one")}
		}
	}
	b := mdp.NewBuilder()
	for b.Err() == nil && rows.Next() {
		t := mdp.Transition{
			State: b.State(rows.Name(modelState)), Action: b.Action(rows.Name(modelAction)), Next: b.State(rows.Text(modelNext)),
			Terminated: rows.Has(modelTerminated) && rows.Bool(modelTerminated), Line: rows.Line(),
		}
		t.Probability, t.Rounding = rows.Probability(modelProbability)
		if rows.Has(payoff) {
			t.Reward = rows.Number(payoff)
		}
		b.Add(t)
	}
	if rows.Err() != nil {
		return nil, rows.Err()
	}
	m, err := b.Build(ctx, mdp.Options{Normalize: options.Normalize, Terminal: options.Terminal, NoRewards: !rows.Has(payoff)})
	if err != nil {
		return nil, err
	}
	if len(rows.Ignored) > 0 {
		m = m.WithNotes(fmt.Sprintf("ignored the model's columns %q", rows.Ignored))
	}
	return applySettings(m.WithMinimize(payoff == modelCost), rows.Settings, options)
}

// applySettings reads "# discount: 0.9", and "# start: low", "# start: uniform"
// or one "# start: low = 0.5" for each state.
func applySettings(m *mdp.Model, settings []table.Setting, options Options) (*mdp.Model, error) {
	start := newStart(m)
	for _, setting := range settings {
		var err error
		switch setting.Key {
		case "discount", "discountfactor", "gamma":
			m, err = withWrittenDiscount(m, setting.Value)
		case "start":
			err = start.addSetting(setting.Value)
		}
		if err != nil {
			return nil, &table.Error{Line: setting.Line, Err: err}
		}
	}
	if start.given == 0 {
		return m, nil
	}
	return start.apply(m, options)
}

func withWrittenDiscount(m *mdp.Model, text string) (*mdp.Model, error) {
	discount, _, err := table.ParseNumber(text, table.Probability)
	if err != nil {
		return nil, fmt.Errorf("the discount %w", err)
	}
	if earlier, ok := m.Discount(); ok && earlier != discount {
		return nil, fmt.Errorf("the discount is given as both %v and %v", earlier, discount)
	}
	return m.WithDiscount(discount)
}

func (s *start) addSetting(value string) error {
	if _, isState := s.states.Index(value); isState {
		return s.add(value, 1, 0)
	}
	if strings.EqualFold(value, "uniform") {
		for state := range s.weights {
			if err := s.set(state, 1/float64(len(s.weights)), 0); err != nil {
				return err
			}
		}
		return nil
	}
	at := strings.LastIndexByte(value, '=')
	if at < 0 {
		return s.add(value, 1, 0)
	}
	probability, rounding, err := table.ParseNumber(value[at+1:], table.Probability)
	if err != nil {
		return fmt.Errorf("the start's probability %w", err)
	}
	return s.add(strings.TrimSpace(value[:at]), probability, rounding)
}
