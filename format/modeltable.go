package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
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
	modelOutcome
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
	modelTerminated:  {Name: "terminated", Kind: table.Flag, Aliases: []string{"done", "terminal", "is_terminal", "terminates"}},
	modelOutcome:     {Name: "idoutcome", Aliases: []string{"outcome_id"}},
}

// ReadModelTable reads rows of state, action, next_state, probability and,
// optionally, reward or cost, and terminated. Leading "# discount:" and
// "# start:" lines carry those values.
func ReadModelTable(ctx context.Context, text io.Reader, options Options) (*mdp.Model, error) {
	rows, err := table.NewReader(ctx, text, modelColumns)
	if err != nil {
		return nil, err
	}
	b, payoff := mdp.NewBuilder(), payoffColumn(rows)
	if err := applyEarlySettings(b, rows.Settings, &options); err != nil {
		return nil, err
	}
	build := mdp.Options{Normalize: options.Normalize, Terminal: options.Terminal, NoRewards: !rows.Has(payoff)}
	rewards := rewardFile{ctx: ctx, options: options}
	if options.Rewards != "" {
		if build.Rewards, build.NoRewards = rewards.load, false; rows.Has(payoff) {
			rows.Fail(fmt.Errorf("the table has rewards of its own, so it cannot take those of %s", options.Rewards))
		}
	}
	var notes []string
	switch {
	case rows.Has(modelOutcome):
		notes, err = readOutcome(rows, b, options)
	case options.Outcome != "":
		err = errors.New("an outcome was chosen, but the table has no idoutcome column")
	default:
		err = readTransitions(rows, b, options.size)
	}
	if err != nil {
		return nil, err
	}
	m, err := b.Build(ctx, build)
	if err != nil {
		return nil, err
	}
	if rows.Offset() > largeFile {
		runtime.GC() // The caller's work can then reuse the builder's memory.
	}
	if len(rows.Ignored) > 0 {
		notes = append(notes, fmt.Sprintf("ignored the model's columns %q", rows.Ignored))
	}
	m = m.WithNotes(append(notes, rewards.notes...)...).WithMinimize(payoff == modelCost || rewards.areCosts)
	return applySettings(m, rows.Settings, options)
}

// applyEarlySettings reads what bears on the rows: "# normalize: true",
// "# terminal: NAME" for a state with no rows, and "# action name: NAME" for the actions' order.
func applyEarlySettings(b *mdp.Builder, settings []table.Setting, options *Options) error {
	options.Terminal = slices.Clone(options.Terminal)
	for _, setting := range settings {
		name := setting.Value
		if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
			name = unquoted
		}
		switch {
		case name == "":
		case setting.Key == "normalize":
			on, err := table.ParseBool(name)
			if err != nil {
				return &table.Error{Line: setting.Line, Err: fmt.Errorf("normalize: %w", err)}
			}
			options.Normalize = options.Normalize || on
		case setting.Key == "terminal":
			b.State(name)
			options.Terminal = append(options.Terminal, name)
		case setting.Key == "actionname":
			b.Action(name)
		}
	}
	return nil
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
	if quoted, err := strconv.QuotedPrefix(value); err == nil && value[0] == '"' {
		name, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it.
		if share, ok := strings.CutPrefix(strings.TrimSpace(value[len(quoted):]), "="); ok {
			return s.addShare(name, share)
		} else if quoted == value {
			return s.add(name, 1, 0)
		}
	}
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
	return s.addShare(strings.TrimSpace(value[:at]), value[at+1:])
}

func (s *start) addShare(name, share string) error {
	probability, rounding, err := table.ParseNumber(share, table.Probability)
	if err != nil {
		return fmt.Errorf("the start's probability %w", err)
	}
	return s.add(name, probability, rounding)
}
