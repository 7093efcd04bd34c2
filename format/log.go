package format

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

const (
	logEpisode = iota
	logStep
	logPolicy
	logState
	logAction
	logReward
	logNext
	logTerminated
	logPropensity
	logTarget // A LogWriter writes the columns before this one.
	logTruncated
	logDone
)

// Logs carry many columns of their own, so only names that leave no doubt are aliases.
var logColumns = []table.Column{
	logEpisode:    {Name: "episode", Aliases: []string{"episode_id", "ep", "trajectory", "trajectory_id"}},
	logStep:       {Name: "step", Aliases: []string{"t", "time_step", "step_id"}},
	logPolicy:     {Name: "policy", Aliases: []string{"policy_id", "policy_name"}},
	logState:      {Name: "state", Aliases: []string{"s", "state_id", "idstatefrom", "from_state", "obs", "observation"}},
	logAction:     {Name: "action", Required: true, Aliases: []string{"a", "action_id", "idaction"}},
	logReward:     {Name: "reward", Required: true, Kind: table.Number, Aliases: []string{"r", "rewards"}},
	logNext:       {Name: "next_state", Aliases: []string{"s'", "s_next", "idstateto", "to_state", "next_obs", "next_observation"}},
	logTerminated: {Name: "terminated", Aliases: []string{"terminal", "is_terminal"}},
	logPropensity: {Name: "propensity", Kind: table.Probability, Aliases: []string{
		"propensity_score", "pscore", "action_prob", "action_probability", "logging_probability", "behavior_probability", "behaviour_probability",
	}},
	logTarget:    {Name: "target_probability", Kind: table.Probability, Aliases: []string{"target_prob"}},
	logTruncated: {Name: "truncated"},
	logDone:      {Name: "done"},
}

// renameLogColumns gives columns the user's headings, which no other column may then claim.
func renameLogColumns(headings map[string]string) ([]table.Column, error) {
	columns := slices.Clone(logColumns)
	var names []string
	taken := func(name string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(headings)), func(heading string) bool { return strings.EqualFold(heading, name) })
	}
	for c, column := range columns {
		names = append(names, column.Name)
		if columns[c].Aliases = slices.DeleteFunc(slices.Clone(column.Aliases), taken); taken(column.Name) {
			columns[c].Name = "the real " + column.Name
		}
	}
	for _, name := range slices.Sorted(maps.Keys(headings)) {
		c := slices.Index(names, strings.ToLower(strings.TrimSpace(name)))
		if c < 0 {
			return nil, fmt.Errorf("a log has no column %q to rename; its columns are %s", name, strings.Join(names, ", "))
		} else if headings[name] == "" {
			return nil, fmt.Errorf("no heading is given for the column %s", name)
		}
		columns[c] = table.Column{Name: headings[name], Required: true, Kind: columns[c].Kind}
	}
	return columns, nil
}

// LoadLog reads a log of episodes. Headings, which may be nil, maps a column's
// name to the heading that the file has for it.
func LoadLog(ctx context.Context, path string, headings map[string]string, options Options) (*mdp.Log, error) {
	return loadText(path, options, func(text io.Reader) (*mdp.Log, error) { return ReadLog(ctx, text, headings) })
}

// ReadLog reads rows of [episode, step,] [policy,] [state,] action, reward
// [, next_state] [, terminated] [, propensity] [, target_probability].
// Other columns are ignored.
func ReadLog(ctx context.Context, text io.Reader, headings map[string]string) (*mdp.Log, error) {
	columns, err := renameLogColumns(headings)
	if err != nil {
		return nil, err
	}
	rows, err := table.NewReader(ctx, text, columns)
	if err != nil {
		return nil, err
	}
	has := mdp.LogFields{
		Episode: rows.Has(logEpisode), Step: rows.Has(logStep), Policy: rows.Has(logPolicy), State: rows.Has(logState),
		Next: rows.Has(logNext), Terminated: rows.Has(logTerminated) || rows.Has(logDone), Truncated: rows.Has(logTruncated),
		Propensity: rows.Has(logPropensity), Target: rows.Has(logTarget),
	}
	bandit := !has.Episode && !has.Step && !has.Terminated && !has.Truncated
	if bandit && has.Next {
		return nil, &table.Error{Line: rows.Line(), Err: errors.New("the log has next states but does not say where episodes begin: it needs an episode, step or terminated column")}
	}
	log, err := readLogRows(rows, has)
	if err != nil {
		return nil, err
	}
	if bandit {
		log.Notes = append(log.Notes, "the log has no episode or step column, so each row is an episode of one step")
	}
	if len(rows.Ignored) > 0 && (!has.Propensity || !has.State && !bandit) {
		log.Notes = append(log.Notes, fmt.Sprintf("ignored the log's columns %.200s", fmt.Sprintf("%q", rows.Ignored)))
	}
	for _, setting := range rows.Settings {
		if setting.Key == "discount" {
			discount, _, err := table.ParseNumber(setting.Value, table.Probability)
			if err != nil {
				return nil, &table.Error{Line: setting.Line, Err: fmt.Errorf("the discount %w", err)}
			}
			log.Discount = &discount
		}
	}
	return log, nil
}

func readLogRows(rows *table.Reader, has mdp.LogFields) (*mdp.Log, error) {
	b, numbers := mdp.NewLogBuilder(has), &numberCache{seed: maphash.MakeSeed()}
	var row mdp.LogRow
	for rows.Next() {
		row.Episode, row.Policy, row.State = rows.Text(logEpisode), rows.Text(logPolicy), rows.Text(logState)
		row.Action, row.Next, row.Line = rows.Text(logAction), rows.Text(logNext), rows.Line()
		row.Reward = numbers.read(rows, logReward)
		row.Truncated = has.Truncated && readFlag(rows, logTruncated)
		if rows.Has(logTerminated) {
			row.Terminated = readFlag(rows, logTerminated)
		} else if has.Terminated {
			row.Terminated = readFlag(rows, logDone) && !row.Truncated
		}
		if has.Step {
			row.Step = readStep(rows)
		}
		if row.Propensity = 0; has.Propensity && (row.Action != "" || rows.Text(logPropensity) != "") {
			row.Propensity = numbers.read(rows, logPropensity)
		}
		if has.Target && row.Action != "" {
			row.Target = numbers.read(rows, logTarget)
		}
		if rows.Err() != nil {
			break
		} else if err := b.Add(&row); err != nil {
			return nil, err
		}
	}
	if rows.Err() != nil {
		return nil, rows.Err()
	}
	return b.Build()
}

func readFlag(rows *table.Reader, column int) bool {
	text := rows.Text(column)
	return text != "0" && text != "False" && rows.Bool(column)
}

func readStep(rows *table.Reader) int {
	if step, err := strconv.Atoi(rows.Text(logStep)); err == nil {
		return step
	}
	step := rows.Number(logStep)
	if step != float64(int32(step)) {
		rows.Fail(fmt.Errorf("step %v is not a whole number from 0 or 1 up", step))
	}
	return int(step)
}

// A numberCache spares parsing the few numbers that a log repeats millions of times.
type numberCache struct {
	seed  maphash.Seed
	slots [1 << 12]struct {
		value          float64
		column, length uint8
		text           [22]byte
	}
}

func (c *numberCache) read(rows *table.Reader, column int) float64 {
	text := rows.Text(column)
	if len(text) == 1 && text[0]-'0' < 10 {
		return float64(text[0] - '0')
	}
	slot := &c.slots[maphash.String(c.seed, text)%uint64(len(c.slots))]
	if int(slot.column) != column || string(slot.text[:slot.length]) != text {
		slot.value, slot.column = rows.Number(column), uint8(column)
		if slot.length = uint8(copy(slot.text[:], text)); len(text) > len(slot.text) {
			slot.column = logEpisode // No number is read from it, so the cut text never matches.
		}
	}
	return slot.value
}

// A LogWriter writes rows that ReadLog reads back exactly.
type LogWriter struct{ rows *table.Writer }

// NewLogWriter writes the header. Finish with Flush.
func NewLogWriter(w io.Writer) *LogWriter {
	rows := table.NewWriter(w)
	for _, column := range logColumns[:logTarget] {
		rows.Text(column.Name)
	}
	rows.EndRow()
	return &LogWriter{rows}
}

// Write writes a row. Flush reports a failure.
func (w *LogWriter) Write(row *mdp.LogRow) {
	terminated := "0"
	if row.Terminated {
		terminated = "1"
	}
	w.rows.Text(row.Episode, strconv.Itoa(row.Step), row.Policy, row.State, row.Action).Number(row.Reward).Text(row.Next, terminated)
	if row.Action == "" {
		w.rows.Text("").EndRow()
	} else {
		w.rows.Number(row.Propensity).EndRow()
	}
}

// Flush writes what is buffered and returns the first failure.
func (w *LogWriter) Flush() error { return w.rows.Flush() }
