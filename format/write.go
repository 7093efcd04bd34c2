package format

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/npz"
	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// needsNormalize reports whether a strict reader might refuse some sum of the weights as given.
func needsNormalize(m *mdp.Model) bool {
	isOff := func(weights []float64) bool { sum := floats.Sum(weights); return sum < 1-9e-7 || sum > 1+9e-7 }
	for pair := range m.NumPairs() {
		if first, end := m.Entries(pair); isOff(m.Rows().Weight[first:end]) {
			return true
		}
	}
	return m.Start() != nil && isOff(m.StartWeights())
}

// terminatedEntries marks the entries that end the episode short of a terminal state. It is nil if none does.
func terminatedEntries(m *mdp.Model) (marks []bool) {
	for entry, next := range m.Rows().Next {
		if int(next) != m.End() {
			continue
		}
		if landing := m.Landing(entry); landing >= m.NumStates() || !m.Terminal(landing) {
			if marks == nil {
				marks = make([]bool, len(m.Rows().Next))
			}
			marks[entry] = true
		}
	}
	return marks
}

// WriteModelTable writes a table that ReadModelTable reads back as the same
// model, with every probability as it was given.
func WriteModelTable(w io.Writer, m *mdp.Model) error {
	out, rows, terminated := table.NewWriter(w), m.Rows(), terminatedEntries(m)
	writeSettings(out, m)
	out.Text("state", "action", "next_state", "probability")
	if m.HasRewards() && m.Minimize() {
		out.Text("cost")
	} else if m.HasRewards() {
		out.Text("reward")
	}
	if terminated != nil {
		out.Text("terminated")
	}
	out.EndRow()
	for state := range m.NumStates() {
		name := m.States().Name(state)
		for pair, end := m.Pairs(state); pair < end; pair++ {
			action := m.Actions().Name(int(rows.Action[pair]))
			for entry, end := m.Entries(pair); entry < end; entry++ {
				out.Text(name, action, m.NextName(entry)).Number(rows.Weight[entry])
				if m.HasRewards() {
					out.Number(m.EntryReward(pair, entry))
				}
				if terminated != nil {
					out.Text(strconv.FormatBool(terminated[entry]))
				}
				out.EndRow()
			}
		}
	}
	return out.Flush()
}

func writeSettings(out *table.Writer, m *mdp.Model) {
	setting := func(key string, value any) { out.Text(fmt.Sprintf("# %s: %v", key, value)).EndRow() }
	if discount, ok := m.Discount(); ok {
		setting("discount", discount)
	}
	if needsNormalize(m) {
		setting("normalize", true)
	}
	weights := m.StartWeights()
	if _, taken := m.States().Index("uniform"); !taken && len(weights) > 1 && slices.Equal(weights, m.WithUniformStart().StartWeights()) {
		setting("start", "uniform")
		weights = nil
	}
	for state, weight := range weights {
		if weight == 0 {
			continue
		}
		name, share := m.States().Name(state), fmt.Sprint(" = ", weight)
		if _, taken := m.States().Index(name + share); taken {
			setting("start", strconv.Quote(name)+share)
		} else if weight == 1 {
			setting("start", settingName(name))
		} else {
			setting("start", settingName(name)+share)
		}
	}
	for state := range m.NumStates() {
		if first, end := m.Pairs(state); first == end {
			setting("terminal", settingName(m.States().Name(state)))
		}
	}
	if !m.Actions().IsNumbered() && !rowsShowActions(m) {
		for _, name := range allNames(m.Actions()) {
			setting("action name", settingName(name))
		}
	}
}

// rowsShowActions reports whether the rows use every action, and first do so in order.
func rowsShowActions(m *mdp.Model) bool {
	seen := int32(0)
	for _, action := range m.Rows().Action {
		if action > seen {
			return false
		}
		seen = max(seen, action+1)
	}
	return int(seen) == m.Actions().Len()
}

// settingName quotes a name that one line of a setting could not hold as it is.
func settingName(name string) string {
	if quoted := strconv.Quote(name); len(quoted) != len(name)+2 || strings.ContainsAny(name, ";|") {
		return quoted
	}
	return name
}

func allNames(names *mdp.Names) []string {
	texts := make([]string, names.Len())
	for i := range texts {
		texts[i] = names.Name(i)
	}
	return texts
}

// WriteNames adds a model's names to an archive, unless they are 0, 1, 2, …
func WriteNames(out *npz.Writer, m *mdp.Model) {
	if !m.States().IsNumbered() {
		out.Strings("state_names", allNames(m.States()))
	}
	if !m.Actions().IsNumbered() {
		out.Strings("action_names", allNames(m.Actions()))
	}
}

// WriteNPZ writes QuantEcon's form with one sparse row for each pair, and
// further arrays for what that form lacks. ReadNPZ reads it back as the same model.
func WriteNPZ(w io.Writer, m *mdp.Model) error {
	rows, out := m.Rows(), npz.NewWriter(w)
	pairs, entries := m.NumPairs(), len(rows.Next)
	if entries > maxArrayEntries {
		return fmt.Errorf("%w: a .npz file may hold %d transitions; use .csv", mdp.ErrTooLarge, maxArrayEntries)
	}
	states, landings := make([]int32, pairs), make([]int32, entries)
	for state := range m.NumStates() {
		for pair, end := m.Pairs(state); pair < end; pair++ {
			states[pair] = int32(state)
		}
	}
	for entry := range landings {
		landings[entry] = int32(m.Landing(entry))
	}
	npz.Write(out, "s_indices", states, pairs)
	npz.Write(out, "a_indices", rows.Action, pairs)
	npz.Write(out, "data", rows.Weight, entries)
	npz.Write(out, "indices", landings, entries)
	npz.Write(out, "indptr", rows.FirstEntry, pairs+1)
	npz.Write(out, "shape", []int32{int32(pairs), int32(m.NumStates() + len(m.EndLabels()))}, 2)
	if m.HasRewards() {
		npz.Write(out, "R", rows.Reward, pairs)
		if rewards := m.EntryRewards(); rewards != nil {
			npz.Write(out, "entry_rewards", rewards, entries)
		}
	}
	if terminated := terminatedEntries(m); terminated != nil {
		npz.Write(out, "terminated", terminated, entries)
	}
	if labels := m.EndLabels(); len(labels) > 0 {
		out.Strings("end_labels", labels)
	}
	WriteNames(out, m)
	if discount, ok := m.Discount(); ok {
		npz.Write(out, "beta", []float64{discount})
	}
	if m.Start() != nil {
		npz.Write(out, "start", m.StartWeights(), m.NumStates())
	}
	if m.Minimize() {
		npz.Write(out, "minimize", []bool{true})
	}
	if needsNormalize(m) {
		npz.Write(out, "normalize", []bool{true})
	}
	return out.Close()
}
