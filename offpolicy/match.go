package offpolicy

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/polycover/polycover/mdp"
)

// A match is a log laid over the dynamics, with every row checked.
type match struct {
	*Dynamics
	log         *mdp.Log
	state, pair []int32 // the model's, by the log's; a state that the model lacks is End
	logger      []int   // by the log's policy
	// attributed means that each episode's logging policy is known.
	attributed bool
	ending     []mdp.Ending
	notes      []string

	// How often the log has each start, each entry, and each logger's pairs.
	// Ends count at the start's End and at a pair's last entry.
	starts, entries []float64
	choices         [][]float64
}

func (d *Dynamics) match(log *mdp.Log) (*match, error) {
	m := d.model
	t := &match{
		Dynamics: d, log: log, ending: slices.Clone(log.Ending), choices: make([][]float64, len(d.loggers)),
		starts: make([]float64, m.End()+1), entries: make([]float64, len(m.Rows().Next)),
	}
	for k := range t.choices {
		t.choices[k] = make([]float64, m.NumPairs())
	}
	if err := t.matchNames(); err != nil {
		return nil, err
	} else if err := t.matchLoggers(); err != nil {
		return nil, err
	}
	for e := range log.NumEpisodes() {
		if err := t.matchEpisode(e); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *match) matchNames() error {
	m, log := t.model, t.log
	t.state, t.pair = make([]int32, log.States.Len()), make([]int32, log.NumPairs())
	var acting []int32
	for state := range m.NumStates() {
		if !m.Terminal(state) {
			acting = append(acting, int32(state))
		}
	}
	if !log.Has.State && len(acting) != 1 {
		return errors.New("the log has no state column, so it cannot be matched with the model")
	}
	for s := range t.state {
		if state, ok := m.States().Index(log.States.Name(s)); !log.Has.State {
			t.state[s] = acting[0]
		} else if t.state[s] = int32(state); !ok {
			t.state[s] = int32(m.End())
		}
	}
	for i, s := range log.PairState {
		stateName, actionName := log.States.Name(int(s)), log.Actions.Name(int(log.PairAction[i]))
		action, ok := m.Actions().Index(actionName)
		var err error
		if state := int(t.state[s]); state == m.End() {
			err = fmt.Errorf("the model has no state %q; %s", stateName, m.States().Hint(stateName))
		} else if !ok {
			err = fmt.Errorf("the model has no action %q; %s", actionName, m.Actions().Hint(actionName))
		} else if pair, available := m.Pair(state, action); available {
			t.pair[i] = int32(pair)
		} else {
			err = fmt.Errorf("the model has no action %q in state %q", actionName, stateName)
		}
		if err != nil {
			return log.Fault(slices.Index(log.Pair, int32(i)), err)
		}
	}
	return nil
}

func (t *match) matchLoggers() error {
	log := t.log
	t.logger = make([]int, log.Policies.Len())
	t.attributed = len(t.loggers) == 1 || len(t.loggers) > 1 && log.Has.Policy
	if len(t.loggers) > 1 && !log.Has.Policy {
		t.notes = append(t.notes, "the log has no policy column, so each logging policy is taken to have run an equal share of the episodes")
	}
	if len(t.loggers) < 2 || !log.Has.Policy {
		return nil
	}
	var list []string
	for _, logger := range t.loggers {
		list = append(list, logger.Name())
	}
	names, err := mdp.NewNames(list...)
	if err != nil {
		return fmt.Errorf("the logging policies: %w", err)
	}
	for i := range t.logger {
		name, ok := log.Policies.Name(i), false
		if t.logger[i], ok = names.Index(name); !ok {
			first, _ := log.Steps(slices.Index(log.Policy, int32(i)))
			return log.Fault(first, fmt.Errorf("policy %q is not among the logging policies; %s", name, names.Hint(name)))
		}
	}
	return nil
}

// stateAt returns the model's state at a step, or End if the episode is over there.
func (t *match) stateAt(step int) int { return t.live(t.log.PairState[t.log.Pair[step]]) }

func (t *match) live(logState int32) int {
	if state := int(t.state[logState]); state != t.model.End() && !t.model.Terminal(state) {
		return state
	}
	return t.model.End()
}

func (t *match) matchEpisode(e int) error {
	m, log := t.model, t.log
	first, end := log.Steps(e)
	state := m.End()
	if first < end {
		state = t.stateAt(first)
	}
	if t.starts[state]++; len(t.loggers) > 0 && state != m.End() && m.Start()[state] == 0 {
		return log.Fault(first, fmt.Errorf("the episode begins in state %q, where the model's start never does", m.States().Name(state)))
	}
	for step := first; step < end; step++ {
		if state == m.End() {
			if t.ending[e] = mdp.Ended; log.Reward[step] != 0 || t.stateAt(step) != m.End() {
				return log.Fault(step, errors.New("the episode goes on from a state where the model says that it is over"))
			}
			continue
		}
		pair := int(t.pair[log.Pair[step]])
		if err := t.matchChoice(e, step, pair); err != nil {
			return log.Fault(step, err)
		}
		if step+1 < end {
			state = t.stateAt(step + 1)
		} else if state = t.lastState(e, pair); state < 0 {
			break
		}
		if entry, ok := t.entry(pair, state); ok {
			t.entries[entry]++
		} else if len(t.loggers) > 0 {
			outcome := "ends the episode"
			if state != m.End() {
				outcome = fmt.Sprintf("leads to state %q", m.States().Name(state))
			}
			return log.Fault(step, fmt.Errorf("%s %s, which it never does in the model", t.describe(pair), outcome))
		}
	}
	return nil
}

// lastState settles how an episode stopped, and returns where: a state, End, or -1 if the log does not say.
func (t *match) lastState(e, pair int) int {
	_, canEnd := t.entry(pair, t.model.End())
	next := -1
	if last := t.log.Last[e]; last >= 0 {
		next = t.live(last)
	}
	_, canGoOn := t.entry(pair, next)
	if t.ending[e] == mdp.Ended || next == t.model.End() || t.ending[e] == mdp.Unmarked && canEnd && !canGoOn {
		t.ending[e] = mdp.Ended
		return t.model.End()
	}
	t.ending[e] = mdp.CutOff
	return next
}

// entry finds a pair's last entry that leads to a state.
func (t *match) entry(pair, next int) (entry int, ok bool) {
	first, end := t.model.Entries(pair)
	row := t.model.Rows().Next[first:end]
	after, _ := slices.BinarySearch(row, int32(next+1))
	return first + after - 1, after > 0 && int(row[after-1]) == next
}

// matchChoice checks that a logging policy could have taken the step, with its propensity.
func (t *match) matchChoice(e, step, pair int) error {
	candidates := t.loggers
	if t.attributed {
		k := t.logger[t.log.Policy[e]]
		candidates = candidates[k : k+1]
		t.choices[k][pair]++
	}
	for _, logger := range candidates {
		// Half a unit in the second decimal allows for propensities that were rounded.
		if p := logger.Probabilities()[pair]; p > 0 && (t.log.Propensity == nil || math.Abs(t.log.Propensity[step]-p) <= min(0.00501, p/2)) {
			return nil
		}
	}
	switch {
	case len(candidates) == 0:
		return nil
	case len(candidates) > 1:
		return fmt.Errorf("none of the logging policies takes %s as the row says", t.describe(pair))
	case t.log.Propensity == nil:
		return fmt.Errorf("logging policy %q never takes %s", candidates[0].Name(), t.describe(pair))
	}
	return fmt.Errorf("the propensity is %.6g, but logging policy %q takes %s with probability %.6g, so another policy wrote this log",
		t.log.Propensity[step], candidates[0].Name(), t.describe(pair), candidates[0].Probabilities()[pair])
}

// describe names one of the model's pairs.
func (t *match) describe(pair int) string {
	m := t.model
	after, _ := slices.BinarySearch(m.Rows().FirstPair, int32(pair+1))
	return fmt.Sprintf("action %q in state %q", m.Actions().Name(int(m.Rows().Action[pair])), m.States().Name(after-1))
}

func (t *match) onLogPairs(policy *mdp.Policy) []float64 {
	probabilities := make([]float64, len(t.pair))
	for i, pair := range t.pair {
		probabilities[i] = policy.Probabilities()[pair]
	}
	return probabilities
}

func (t *match) propensities() []float64 {
	propensity := make([]float64, len(t.log.Pair))
	for e, policy := range t.log.Policy {
		for step, end := t.log.Steps(e); step < end; step++ {
			propensity[step] = t.loggers[t.logger[policy]].Probabilities()[t.pair[t.log.Pair[step]]]
		}
	}
	return propensity
}

// misfit describes the count that least fits the dynamics, if chance cannot
// explain it. By Chernoff's bound, a share f of n draws of probability p has a
// chance of at most exp(−n·KL(f‖p)).
func (t *match) misfit() (reason string) {
	m, rows := t.model, t.model.Rows()
	worst := math.Log(1e6 * float64(len(t.starts)+len(t.entries)+len(t.loggers)*m.NumPairs()))
	test := func(counts, probability []float64, name func(i int) string) {
		n := 0.0
		for _, count := range counts {
			n += count
		}
		for i := 0; n > 0 && i < len(counts); i++ {
			f, p := counts[i]/n, min(probability[i], 1)
			if surprise := n * (xLogRatio(f, p) + xLogRatio(1-f, 1-p)); surprise > worst && math.Abs(f-p) > 1e-9 {
				worst = surprise
				reason = fmt.Sprintf("the log does not fit the model and the logging policies: %s in %.0f of %.0f cases, where %.4g were expected", name(i), counts[i], n, n*p)
			}
		}
	}
	place := func(state int) string {
		if state == m.End() {
			return "the end"
		}
		return fmt.Sprintf("state %q", m.States().Name(state))
	}
	start := append(slices.Clone(m.Start()), 0)
	var merged []float64
	for state := range m.NumStates() {
		if m.Terminal(state) {
			start[state], start[m.End()] = 0, start[m.End()]+start[state]
			continue
		}
		firstPair, endPair := m.Pairs(state)
		for k, logger := range t.loggers {
			test(t.choices[k][firstPair:endPair], logger.Probabilities()[firstPair:endPair], func(i int) string {
				return fmt.Sprintf("policy %q took %s", logger.Name(), t.describe(firstPair+i))
			})
		}
		for pair := firstPair; pair < endPair; pair++ {
			first, end := m.Entries(pair)
			merged = append(merged[:0], rows.Probability[first:end]...)
			for i := range end - first - 1 {
				if int(rows.Next[first+i]) == m.End() {
					merged[i], merged[i+1] = 0, merged[i]+merged[i+1]
				}
			}
			test(t.entries[first:end], merged, func(i int) string { return t.describe(pair) + " led to " + place(int(rows.Next[first+i])) })
		}
	}
	test(t.starts, start, func(state int) string { return "episodes began at " + place(state) })
	return reason
}

func xLogRatio(x, y float64) float64 {
	if x <= 0 {
		return 0
	}
	return x * math.Log(x/y)
}
