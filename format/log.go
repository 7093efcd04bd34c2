package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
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
	logStep:       {Name: "step", Kind: table.Count, Aliases: []string{"t", "time_step", "step_id"}},
	logPolicy:     {Name: "policy", Aliases: []string{"policy_id", "policy_name"}},
	logState:      {Name: "state", Aliases: []string{"s", "state_id", "idstatefrom", "from_state", "obs", "observation"}},
	logAction:     {Name: "action", Required: true, Aliases: []string{"a", "action_id", "idaction"}},
	logReward:     {Name: "reward", Required: true, Kind: table.Number, Aliases: []string{"r", "rewards"}, StandIn: "cost"},
	logNext:       {Name: "next_state", Aliases: []string{"s'", "s_next", "idstateto", "to_state", "next_obs", "next_observation"}},
	logTerminated: {Name: "terminated", Kind: table.Flag, Aliases: []string{"terminal", "is_terminal"}},
	logPropensity: {Name: "propensity", Kind: table.Probability, Aliases: []string{
		"propensity_score", "pscore", "action_prob", "action_probability", "logging_probability", "behavior_probability", "behaviour_probability",
	}},
	logTarget:    {Name: "target_probability", Kind: table.Probability, Aliases: []string{"target_prob"}},
	logTruncated: {Name: "truncated", Kind: table.Flag},
	logDone:      {Name: "done", Kind: table.Flag},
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
	var size int64
	if info, err := os.Stat(path); err == nil && !Gzipped(path) {
		size = info.Size()
	}
	return loadText(path, options, func(text io.Reader) (*mdp.Log, error) { return readLog(ctx, text, headings, size) })
}

// ReadLog reads rows of [episode, step,] [policy,] [state,] action, reward
// [, next_state] [, terminated] [, propensity] [, target_probability].
// A cost column serves if there is no reward. Other columns are ignored.
func ReadLog(ctx context.Context, text io.Reader, headings map[string]string) (*mdp.Log, error) {
	return readLog(ctx, text, headings, 0)
}

// readLog takes the text's size in bytes, or 0 if that is unknown.
func readLog(ctx context.Context, text io.Reader, headings map[string]string, size int64) (*mdp.Log, error) {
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
	log, err := readLogRows(rows, has, size)
	if err != nil {
		return nil, err
	}
	if log.Minimize = rows.StoodIn(logReward); log.Minimize {
		log.Notes = append(log.Notes, "the log has costs and no rewards, so lower is better")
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

// A LogWriter writes rows that ReadLog reads back exactly.
type LogWriter struct{ rows *table.Writer }

// NewLogWriter writes the header, with cost in place of reward if asked. Finish with Flush.
func NewLogWriter(w io.Writer, costs bool) *LogWriter {
	rows := table.NewWriter(w)
	for c, column := range logColumns[:logTarget] {
		if c == logReward && costs {
			column.Name = column.StandIn
		}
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
