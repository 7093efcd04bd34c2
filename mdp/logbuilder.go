package mdp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxLogRows limits a log, which is held in memory at 20 to 70 bytes a row.
const MaxLogRows = 1_000_000_000

// A LogRow is one logged step.
type LogRow struct {
	Episode                     string
	Step                        int
	Policy, State, Action, Next string
	Reward                      float64
	// Terminated ends the episode, and Truncated cuts it off.
	Terminated, Truncated bool
	// Propensity and Target are the action's probability under the logging
	// policy, and under a policy to be judged.
	Propensity, Target float64
	// Line, if not 0, is where the row stands in its file.
	Line int
}

// LogFields says which fields of a log's rows are filled in, besides Action and Reward.
type LogFields struct {
	Episode, Step, Policy, State, Next, Terminated, Truncated, Propensity, Target bool
}

// A LogBuilder collects rows. With Episode and Step they may come in any order,
// and with Episode alone episodes may be interleaved. Otherwise an episode runs
// until Step stops rising or a row ends it or, with nothing to go by, is one row.
//
// A row with no action, terminated with no reward, whose state is also its next
// state, stands for an episode that began in a terminal state.
type LogBuilder struct {
	log                       Log
	states, actions, policies interner
	pairs                     map[uint64]int32
	episodeName               string
	episode                   int32 // a number, or the complement of an index into otherEpisodes
	otherEpisodes             map[string]int32

	runs                       blocks[logRun]
	open                       *logRun
	pair                       blocks[int32]
	reward, propensity, target blocks[float64]
}

// A logRun is a stretch of rows that follow one another both in the input and in their episode.
type logRun struct {
	episode, policy, step, first, line, next int32
	ending                                   Ending
}

// blocks is a list that grows without copying, which matters at millions of rows.
type blocks[T any] struct {
	list  []*[blockSize]T
	count int
}

const blockSize = 1 << 12

func (b *blocks[T]) at(i int) *T { return &b.list[uint(i)/blockSize][uint(i)%blockSize] }

func (b *blocks[T]) add(value T) {
	if b.count%blockSize == 0 {
		b.list = append(b.list, new([blockSize]T))
	}
	*b.at(b.count) = value
	b.count++
}

// drain empties the list into a slice, in the given order or else in its own.
func (b *blocks[T]) drain(order []int32) []T {
	if b.count == 0 {
		return nil
	}
	values := make([]T, b.count)
	for i, from := range order {
		values[i] = *b.at(int(from))
	}
	for i := 0; order == nil && i < len(b.list); i++ {
		copy(values[i*blockSize:], b.list[i][:])
	}
	*b = blocks[T]{}
	return values
}

// NewLogBuilder returns a builder for rows that have the given fields.
func NewLogBuilder(has LogFields) *LogBuilder {
	b := &LogBuilder{log: Log{Has: has}, pairs: map[uint64]int32{}, otherEpisodes: map[string]int32{}}
	if !has.State {
		b.states.id("0")
	}
	if !has.Policy {
		b.policies.id("0")
	}
	return b
}

// Add adds a row, or returns what is wrong with it. It keeps none of the row's memory.
func (b *LogBuilder) Add(row *LogRow) error {
	has := &b.log.Has
	if err := b.check(row); err != nil {
		return atLine(row.Line, err)
	}
	var state, policy int32
	if has.State {
		state = int32(b.states.id(row.State))
	}
	if has.Policy {
		policy = int32(b.policies.id(row.Policy))
	}
	episode, run := b.episodeOf(row), b.open
	if b.continues(row, episode, policy) {
		if err := b.checkLink(run.next, state); err != nil {
			return atLine(row.Line, err)
		}
	} else {
		b.runs.add(logRun{episode: episode, policy: policy, step: int32(row.Step), first: int32(b.pair.count), line: int32(row.Line)})
		run = b.runs.at(b.runs.count - 1)
		b.open = run
	}
	if run.next = -1; has.State && row.Next != "" {
		run.next = int32(b.states.id(row.Next))
	}
	if row.Terminated {
		run.ending = Ended
	} else if row.Truncated {
		run.ending = CutOff
	}
	if row.Action == "" {
		return nil
	}
	b.pair.add(b.pairOf(state, int32(b.actions.id(row.Action))))
	b.reward.add(row.Reward)
	if has.Propensity {
		b.propensity.add(row.Propensity)
	}
	if has.Target {
		b.target.add(row.Target)
	}
	return nil
}

func (b *LogBuilder) check(row *LogRow) error {
	has := &b.log.Has
	switch {
	case b.pair.count+b.runs.count >= 2*MaxLogRows || b.pair.count >= MaxLogRows:
		return fmt.Errorf("%w: a log may have %d rows", ErrTooLarge, MaxLogRows)
	case has.Episode && row.Episode == "":
		return errors.New("the episode is empty")
	case has.Policy && row.Policy == "":
		return errors.New("the policy is empty")
	case has.State && row.State == "":
		return errors.New("the state is empty")
	case row.Step < 0 || row.Step > MaxLogRows:
		return fmt.Errorf("step %d is out of range", row.Step)
	case row.Action == "":
		if !row.Terminated || row.Reward != 0 || row.Propensity != 0 || row.Step > 0 || !has.State || row.State != row.Next {
			return errors.New("the action is empty")
		}
	case row.Reward-row.Reward != 0:
		return fmt.Errorf("reward %v is not finite", row.Reward)
	case has.Propensity && !(row.Propensity > 0 && row.Propensity <= 1+1e-6):
		return fmt.Errorf("propensity %v must be above 0 and at most 1, since the action was taken", row.Propensity)
	case has.Target && !(row.Target >= 0 && row.Target <= 1+1e-6):
		return fmt.Errorf("target probability %v must be from 0 to 1", row.Target)
	}
	return nil
}

func (b *LogBuilder) episodeOf(row *LogRow) int32 {
	has, run := &b.log.Has, b.open
	switch {
	case has.Episode && row.Episode == b.episodeName:
	case has.Episode:
		b.episodeName = row.Episode
		if number, ok := smallNumber(row.Episode); ok {
			b.episode = int32(number)
		} else if b.episode, ok = b.otherEpisodes[row.Episode]; !ok {
			b.episode = ^int32(len(b.otherEpisodes))
			b.otherEpisodes[strings.Clone(row.Episode)] = b.episode
		}
	case run == nil:
	case has.Step && row.Step < int(run.step)+b.pair.count-int(run.first),
		run.ending != Unmarked && (!has.Step || row.Action == "" || int(run.first) == b.pair.count),
		!has.Step && !has.Terminated && !has.Truncated:
		b.episode++
	}
	return b.episode
}

func (b *LogBuilder) continues(row *LogRow, episode, policy int32) bool {
	run := b.open
	if run == nil || run.episode != episode || run.policy != policy || run.ending != Unmarked || row.Action == "" {
		return false
	}
	length := b.pair.count - int(run.first)
	return (!b.log.Has.Step || row.Step == int(run.step)+length) && (row.Line == 0 || row.Line == int(run.line)+length)
}

// checkLink catches rows that are missing or out of order.
func (b *LogBuilder) checkLink(next, state int32) error {
	if next < 0 || next == state || looseKey(b.states.names[next]) == looseKey(b.states.names[state]) {
		return nil
	}
	return fmt.Errorf("the state is %q, but the episode's step before led to %q; rows are missing or out of order",
		b.states.names[state], b.states.names[next])
}

func (b *LogBuilder) pairOf(state, action int32) int32 {
	key := uint64(state)<<32 | uint64(action)
	pair, ok := b.pairs[key]
	if !ok {
		pair = int32(len(b.pairs))
		b.pairs[key] = pair
		b.log.PairState, b.log.PairAction = append(b.log.PairState, state), append(b.log.PairAction, action)
	}
	return pair
}

// Build orders the episodes by name and checks that each is whole. It leaves the builder empty.
func (b *LogBuilder) Build() (*Log, error) {
	defer func() { *b = LogBuilder{} }()
	if b.pair.count == 0 {
		return nil, errors.New("the log has no steps")
	}
	order, err := b.joinRuns()
	if err != nil {
		return nil, err
	}
	b.runs, b.open = blocks[logRun]{}, nil
	log := b.log
	log.States, log.Actions, log.Policies = distinctNames(b.states.names), distinctNames(b.actions.names), distinctNames(b.policies.names)
	log.Pair = b.pair.drain(order)
	log.Reward = b.reward.drain(order)
	log.Propensity = b.propensity.drain(order)
	log.Target = b.target.drain(order)
	return &log, nil
}

// A runKey orders runs. With steps to go by, each policy may number its episodes afresh.
type runKey struct{ episode, policy, step, run int32 }

func (a runKey) compare(b runKey) int {
	switch {
	case a.episode != b.episode:
		return cmp.Compare(a.episode, b.episode)
	case a.policy != b.policy:
		return cmp.Compare(a.policy, b.policy)
	}
	return cmp.Or(cmp.Compare(a.step, b.step), cmp.Compare(a.run, b.run))
}

// ranks gives each name its place in sorted order, so that the order of rows cannot matter.
func ranks(names []string) []int32 {
	byName, rank := make([]int32, len(names)), make([]int32, len(names))
	for i := range byName {
		byName[i] = int32(i)
	}
	slices.SortFunc(byName, (&Names{text: names}).compare)
	for place, i := range byName {
		rank[i] = int32(place)
	}
	return rank
}

// sortRuns returns the key of the run in each place, and whether any run moved.
func (b *LogBuilder) sortRuns() (keyAt func(place int) runKey, moved bool) {
	names := make([]string, len(b.otherEpisodes))
	for name, id := range b.otherEpisodes {
		names[^id] = name
	}
	episodeRank, policyRank := ranks(names), ranks(b.policies.names)
	keyOf := func(i int) runKey {
		run := b.runs.at(i)
		key := runKey{episode: run.episode, run: int32(i)}
		if run.episode < 0 {
			key.episode = episodeRank[^run.episode] - int32(len(names))
		}
		if b.log.Has.Step {
			key.policy, key.step = policyRank[run.policy], run.step
		}
		return key
	}
	for i := 1; i < b.runs.count && !moved; i++ {
		moved = keyOf(i-1).compare(keyOf(i)) > 0
	}
	if !moved {
		return keyOf, false
	}
	keys := make([]runKey, b.runs.count)
	for i := range keys {
		keys[i] = keyOf(i)
	}
	slices.SortFunc(keys, runKey.compare)
	return func(place int) runKey { return keys[place] }, true
}

// joinRuns fills in the episodes. It returns the rows in their new order, or nil if none moved.
func (b *LogBuilder) joinRuns() (order []int32, err error) {
	log := &b.log
	keyAt, moved := b.sortRuns()
	if moved {
		order = make([]int32, 0, b.pair.count)
	}
	begins := func(place int) bool {
		key, before := keyAt(place), keyAt(max(place-1, 0))
		return place == 0 || key.episode != before.episode || key.policy != before.policy
	}
	episodes, firstNumber := 0, int32(1)
	for place := range b.runs.count {
		if firstNumber = min(firstNumber, keyAt(place).step); begins(place) {
			episodes++
		}
	}
	log.FirstStep, log.Policy = make([]int32, episodes+1), make([]int32, episodes)
	log.Last, log.Ending = make([]int32, episodes), make([]Ending, episodes)
	e, steps := -1, int32(0)
	for place := range b.runs.count {
		i := int(keyAt(place).run)
		run, end := b.runs.at(i), int32(b.pair.count)
		if i+1 < b.runs.count {
			end = b.runs.at(i + 1).first
		}
		if begins(place) {
			e++
			log.Policy[e], log.Last[e] = run.policy, -1
		}
		if err := b.checkRun(run, end, e, firstNumber+steps-log.FirstStep[e]); err != nil {
			return nil, atLine(int(run.line), err)
		}
		if n := len(log.lines); run.line > 0 && (n == 0 || run.line-log.lines[n-1].line != steps-log.lines[n-1].step) {
			log.lines = append(log.lines, lineMark{steps, run.line})
		}
		for row := run.first; moved && row < end; row++ {
			order = append(order, row)
		}
		steps += end - run.first
		log.FirstStep[e+1], log.Last[e], log.Ending[e] = steps, run.next, run.ending
	}
	b.markOpenEpisodes()
	return order, nil
}

// checkRun checks that a run can come next in an episode.
func (b *LogBuilder) checkRun(run *logRun, end int32, episode int, due int32) error {
	log := &b.log
	switch {
	case log.Has.Step && run.step < due:
		return fmt.Errorf("the episode has step %d twice; each episode needs a name of its own", run.step)
	case log.Ending[episode] != Unmarked:
		return errors.New("the episode goes on after a row that ended it")
	case log.Has.Step && run.step > due:
		return fmt.Errorf("the episode has step %d but not step %d", run.step, due)
	case log.Policy[episode] != run.policy:
		return errors.New("the policy changes within the episode")
	case run.first == end:
		return nil
	}
	return b.checkLink(log.Last[episode], log.PairState[*b.pair.at(int(run.first))])
}

// markOpenEpisodes reads the absence of one mark as the other.
func (b *LogBuilder) markOpenEpisodes() {
	for e, ending := range b.log.Ending {
		if ending == Unmarked && b.log.Has.Terminated {
			b.log.Ending[e] = CutOff
		} else if ending == Unmarked && b.log.Has.Truncated {
			b.log.Ending[e] = Ended
		}
	}
}
