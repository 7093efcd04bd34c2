package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// ReadCassandra reads a .mdp file, or the MDP that underlies a .pomdp file,
// with its rewards averaged over the observations.
func ReadCassandra(ctx context.Context, text io.Reader, options Options) (*mdp.Model, error) {
	all, err := readWhole(text)
	if err != nil {
		return nil, err
	}
	c := &cassandra{words: words{text: string(all), line: 1}, declared: map[string]bool{}}
	for c.peek() != "" {
		if err := ctx.Err(); err != nil {
			return nil, err
		} else if err := c.statement(); err != nil {
			return nil, &table.Error{Line: c.line, Err: err}
		}
	}
	if c.states == nil || c.actions == nil {
		return nil, errors.New("the file must have the lines states: and actions: at its top")
	}
	m, err := c.build(ctx, options)
	if err == nil && c.declared["discount"] {
		m, err = m.WithDiscount(c.discount)
	}
	if err == nil && c.start != nil {
		m, err = c.start.apply(m, options)
	}
	if err != nil {
		return nil, err
	}
	if c.observations != nil {
		m = m.WithNotes("read the POMDP's underlying MDP: the state is taken as seen, and rewards are averaged over observations")
	}
	return m.WithMinimize(c.minimize), nil
}

// words splits text at spaces and around colons, and drops comments.
type words struct {
	text string
	line int // of the last word
}

// next returns "" at the end.
func (w *words) next() string {
	for lines := 0; w.text != ""; {
		end := strings.IndexFunc(w.text, func(c rune) bool { return c == ':' || c == '#' || unicode.IsSpace(c) })
		switch {
		case end < 0:
			end = len(w.text)
		case w.text[0] == ':':
			end = 1
		case w.text[0] == '#':
			if end = strings.IndexAny(w.text, "\r\n"); end < 0 {
				end = len(w.text)
			}
			w.text = w.text[end:]
			continue
		case end == 0:
			rest := strings.TrimLeftFunc(w.text, unicode.IsSpace)
			lines += strings.Count(w.text[:len(w.text)-len(rest)], "\n")
			w.text = rest
			continue
		}
		word := w.text[:end]
		w.text, w.line = w.text[end:], w.line+lines
		return word
	}
	return ""
}

func (w words) peek() string { return w.next() }

// atStatement reports whether the values of a statement are over.
func (w words) atStatement() bool {
	first, second := w.next(), w.next()
	return first == "" || second == ":" || first == "start" && (second == "include" || second == "exclude") && w.next() == ":"
}

func (w *words) values() (values []string) {
	for !w.atStatement() {
		values = append(values, w.next())
	}
	return values
}

type cassandra struct {
	words
	declared                      map[string]bool
	states, actions, observations *mdp.Names
	discount                      float64
	minimize                      bool
	start                         *start
	reset                         []cell // the start as a row
	transitions, emissions, pay   ruleTable
}

func (c *cassandra) statement() (err error) {
	keyword, variant := strings.ToLower(c.next()), ""
	if keyword == "start" && (c.peek() == "include" || c.peek() == "exclude") {
		variant = c.next()
	}
	isPreamble := slices.Contains([]string{"discount", "values", "states", "actions", "observations"}, keyword)
	switch {
	case !isPreamble && !slices.Contains([]string{"start", "t", "o", "r"}, keyword) || c.next() != ":":
		return fmt.Errorf("expected discount:, values:, states:, actions:, observations:, start:, T:, O: or R:, found %.40q", keyword)
	case c.declared[keyword] && len(keyword) > 1:
		return fmt.Errorf("%s is given twice", keyword)
	case keyword == "observations" && c.declared["r"]:
		return errors.New("observations: must come before any R: line")
	case !isPreamble && (c.states == nil || c.actions == nil && keyword != "start"):
		return errors.New("states: and actions: must come first")
	}
	c.declared[keyword] = true
	switch keyword {
	case "discount":
		c.discount, _, err = table.ParseDecimal(strings.Join(c.values(), " "))
	case "values":
		sense := strings.TrimSuffix(strings.ToLower(strings.Join(c.values(), " ")), "s")
		if c.minimize = sense == "cost"; !c.minimize && sense != "reward" {
			err = errors.New("values: must be reward or cost")
		}
	case "states":
		c.states, err = declare(keyword, c.values())
	case "actions":
		c.actions, err = declare(keyword, c.values())
	case "observations":
		c.observations, err = declare(keyword, c.values())
	case "start":
		err = c.readStart(variant, c.values())
	case "t":
		err = c.readProbabilities(&c.transitions, axis{"state", c.states})
	case "o":
		if c.observations == nil {
			return errors.New("an O: line needs observations: before it")
		}
		err = c.readProbabilities(&c.emissions, axis{"observation", c.observations})
	case "r":
		err = c.readRewards()
	}
	return err
}

func declare(what string, values []string) (*mdp.Names, error) {
	if len(values) == 0 {
		return nil, fmt.Errorf("%s: needs a count or names", what)
	} else if len(values) > 1 || strings.Trim(values[0], "+-.0123456789") != "" {
		return mdp.NewNames(values...)
	}
	count, err := strconv.Atoi(values[0])
	if err != nil || count < 1 || count > maxCassandraPairs {
		return nil, fmt.Errorf("the number of %s must be from 1 to %d, not %.40s", what, maxCassandraPairs, values[0])
	}
	return mdp.Numbered(count), nil
}

// An axis is what one field of a statement ranges over.
type axis struct {
	kind  string
	names *mdp.Names
}

// find takes a name, a position or *.
func (a axis) find(word string) (int, error) {
	if word == "*" {
		return wildcard, nil
	}
	index, err := lookUp(a.names, a.kind, word)
	if err != nil || a.names.Name(index) != word {
		if position, notNumber := strconv.Atoi(word); notNumber == nil && position >= 0 && position < a.names.Len() {
			return position, nil
		}
	}
	return index, err
}

func (c *cassandra) readStart(variant string, values []string) error {
	states := c.states.Len()
	c.start = startOver(c.states)
	if variant == "" && len(values) == states && (states > 1 || values[0] != "0") {
		if _, _, err := table.ParseDecimal(values[0]); err == nil {
			cells, err := parseCells(values, true)
			for _, cell := range cells {
				err = errors.Join(err, c.start.set(int(cell.index), cell.value, float64(cell.rounding)))
			}
			return err
		}
	}
	if variant == "" && len(values) > 1 {
		if _, _, err := table.ParseDecimal(values[0]); err == nil {
			return fmt.Errorf("the start lists %d probabilities for %d states", len(values), states)
		}
	}
	if len(values) == 1 && (values[0] == "uniform" || values[0] == "*") {
		variant, values = "exclude", nil
	}
	listed := map[int]bool{}
	for _, word := range values {
		state, err := axis{"state", c.states}.find(word)
		if err != nil {
			return fmt.Errorf("the start: %w", err)
		} else if state == wildcard {
			return errors.New("the start cannot list * beside states")
		}
		listed[state] = true
	}
	chosen := len(listed)
	if variant == "exclude" {
		chosen = states - chosen
	}
	for state := range states {
		if listed[state] != (variant == "exclude") {
			if err := c.start.set(state, 1/float64(chosen), 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// fields reads "a : s : …", up to one field for each axis.
func (c *cassandra) fields(axes ...axis) (indices []int, err error) {
	for _, a := range axes {
		index, err := a.find(c.next())
		if err != nil {
			return nil, err
		}
		if indices = append(indices, index); c.peek() != ":" {
			return indices, nil
		}
		c.next()
		if _, _, err := table.ParseDecimal(c.peek()); err == nil && len(indices) == len(axes) {
			return indices, nil // Some files put a colon before the value.
		}
	}
	return nil, fmt.Errorf("the line has more than %d fields", len(axes))
}

// parseCells keeps the numbers of a row that are not 0.
func parseCells(values []string, areProbabilities bool) (cells []cell, err error) {
	for index, word := range values {
		value, rounding, err := table.ParseDecimal(word)
		switch {
		case err != nil:
			return nil, err
		case value < 0 && areProbabilities:
			return nil, fmt.Errorf("probability %v is negative", value)
		case value != 0:
			cells = append(cells, cell{index: int32(index), value: value, rounding: float32(rounding)})
		}
	}
	return cells, nil
}

// readProbabilities reads T: or O:, whose rows are over the given axis.
func (c *cassandra) readProbabilities(t *ruleTable, over axis) error {
	fields, err := c.fields(axis{"action", c.actions}, axis{"state", c.states}, over)
	if err != nil {
		return err
	}
	line, width := c.line, over.names.Len()
	values, key := c.values(), ruleKey{fields[0], wildcard, wildcard}
	if len(fields) > 1 {
		key[1] = fields[1]
	}
	word := strings.ToLower(strings.Join(values[:min(len(values), 2)], " "))
	switch {
	case len(fields) == 3:
		return t.setValue(key, fields[2], values, true, line)
	case word == "uniform" || word == "reset" && t == &c.transitions && c.start == nil:
		t.setRow(key, rule{fill: cell{value: 1 / float64(width)}, line: line})
	case word == "identity" && width == c.states.Len():
		t.setRow(key, rule{identity: true, line: line})
	case word == "reset" && t == &c.transitions:
		t.setRow(key, rule{listed: c.resetRow(), line: line})
	case len(fields) == 2:
		return t.setRows(key, 1, 1, width, values, true, line)
	default:
		return t.setRows(key, 1, c.states.Len(), width, values, true, line)
	}
	return nil
}

func (c *cassandra) resetRow() []cell {
	if c.reset == nil {
		for state, weight := range c.start.weights {
			if weight > 0 {
				c.reset = append(c.reset, cell{index: int32(state), value: weight, rounding: float32(c.start.rounding * weight)})
			}
		}
	}
	return c.reset
}

// readRewards reads R:, whose rows are over the observations. An MDP has one observation.
func (c *cassandra) readRewards() error {
	observations, state := c.observations, axis{"state", c.states}
	if observations == nil {
		observations = mdp.Numbered(1)
	}
	fields, err := c.fields(axis{"action", c.actions}, state, state, axis{"observation", observations})
	if err != nil {
		return err
	}
	line, states, width := c.line, c.states.Len(), observations.Len()
	values, key := c.values(), ruleKey{wildcard, wildcard, wildcard}
	copy(key[:], fields)
	switch {
	case len(fields) == 4:
		return c.pay.setValue(key, fields[3], values, false, line)
	case len(values) == 1:
		return c.pay.setValue(key, wildcard, values, false, line)
	case len(fields) == 3:
		return c.pay.setRows(key, 2, 1, width, values, false, line)
	case len(fields) == 2:
		return c.pay.setRows(key, 2, states, width, values, false, line)
	case width > 1 || len(values) != states*states:
		return fmt.Errorf("an R: line with only an action needs an MDP and %d numbers; found %d", states*states, len(values))
	}
	for key[1] = 0; key[1] < states && err == nil; key[1]++ {
		err = c.pay.setRows(key, 2, states, 1, values[key[1]*states:][:states], false, line)
	}
	return err
}
