package mdp

import (
	"errors"
	"fmt"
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
	recentPairs               [1 << 12]int32 // guesses that spare the map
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

// Expect makes room for about so many rows in all, which saves copying a large log.
func (b *LogBuilder) Expect(rows int) {
	rows = min(rows, MaxLogRows)
	b.pair.reserve(rows)
	b.reward.reserve(rows)
	if b.log.Has.Propensity {
		b.propensity.reserve(rows)
	}
	if b.log.Has.Target {
		b.target.reserve(rows)
	}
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
	recent := &b.recentPairs[uint32(state*31+action)%uint32(len(b.recentPairs))]
	if pair := int(*recent); pair < len(b.log.PairState) && b.log.PairState[pair] == state && b.log.PairAction[pair] == action {
		return *recent
	}
	key := uint64(state)<<32 | uint64(action)
	pair, ok := b.pairs[key]
	if !ok {
		pair = int32(len(b.pairs))
		b.pairs[key] = pair
		b.log.PairState, b.log.PairAction = append(b.log.PairState, state), append(b.log.PairAction, action)
	}
	*recent = pair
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
