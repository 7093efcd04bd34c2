package mdp

import (
	"errors"
	"fmt"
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
	one                       LogBatch       // for Add
	episodeName               string         // the latest that was looked up
	namedEpisode              int32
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

// A logEntry is a row whose names are ids, or noName where they are empty.
type logEntry struct {
	episode, policy, state, action, next int32
	step, line                           int
	reward, propensity, target           float64
	terminated, truncated                bool
}

func (b *LogBuilder) add(row *logEntry) error {
	has := &b.log.Has
	if err := b.check(row); err != nil {
		return atLine(row.line, err)
	}
	state, policy := row.state, row.policy
	episode, run := b.episodeOf(row), b.open
	if b.continues(row, episode, policy) {
		if err := b.checkLink(run.next, state); err != nil {
			return atLine(row.line, err)
		}
	} else {
		b.runs.add(logRun{episode: episode, policy: policy, step: int32(row.step), first: int32(b.pair.count), line: int32(row.line)})
		run = b.runs.at(b.runs.count - 1)
		b.open = run
	}
	run.next = max(row.next, -1)
	if row.terminated {
		run.ending = Ended
	} else if row.truncated {
		run.ending = CutOff
	}
	if row.action == noName {
		return nil
	}
	b.pair.add(b.pairOf(state, row.action))
	b.reward.add(row.reward)
	if has.Propensity {
		b.propensity.add(row.propensity)
	}
	if has.Target {
		b.target.add(row.target)
	}
	return nil
}

func (b *LogBuilder) check(row *logEntry) error {
	has := &b.log.Has
	switch {
	case b.pair.count+b.runs.count >= 2*MaxLogRows || b.pair.count >= MaxLogRows:
		return fmt.Errorf("%w: a log may have %d rows", ErrTooLarge, MaxLogRows)
	case row.episode == noName:
		return errors.New("the episode is empty")
	case row.policy == noName:
		return errors.New("the policy is empty")
	case row.state == noName:
		return errors.New("the state is empty")
	case row.step < 0 || row.step > MaxLogRows:
		return fmt.Errorf("step %d is out of range", row.step)
	case row.action == noName:
		if !row.terminated || row.reward != 0 || row.propensity != 0 || row.step > 0 || !has.State || row.state != row.next {
			return errors.New("the action is empty")
		}
	case row.reward-row.reward != 0:
		return fmt.Errorf("reward %v is not finite", row.reward)
	case has.Propensity && !(row.propensity > 0 && row.propensity <= 1+1e-6):
		return fmt.Errorf("propensity %v must be above 0 and at most 1, since the action was taken", row.propensity)
	case has.Target && !(row.target >= 0 && row.target <= 1+1e-6):
		return fmt.Errorf("target probability %v must be from 0 to 1", row.target)
	}
	return nil
}

func (b *LogBuilder) episodeOf(row *logEntry) int32 {
	has, run := &b.log.Has, b.open
	switch {
	case has.Episode:
		b.episode = row.episode
	case run == nil:
	case has.Step && row.step < int(run.step)+b.pair.count-int(run.first),
		run.ending != Unmarked && (!has.Step || row.action == noName || int(run.first) == b.pair.count),
		!has.Step && !has.Terminated && !has.Truncated:
		b.episode++
	}
	return b.episode
}

func (b *LogBuilder) continues(row *logEntry, episode, policy int32) bool {
	run := b.open
	if run == nil || run.episode != episode || run.policy != policy || run.ending != Unmarked || row.action == noName {
		return false
	}
	length := b.pair.count - int(run.first)
	return (!b.log.Has.Step || row.step == int(run.step)+length) && (row.line == 0 || row.line == int(run.line)+length)
}

// checkLink catches rows that are missing or out of order.
func (b *LogBuilder) checkLink(next, state int32) error {
	if next < 0 || next == state || looseKey(b.states.names()[next]) == looseKey(b.states.names()[state]) {
		return nil
	}
	return fmt.Errorf("the state is %q, but the episode's step before led to %q; rows are missing or out of order",
		b.states.names()[state], b.states.names()[next])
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
	log.States, log.Actions, log.Policies = distinctNames(b.states.names()), distinctNames(b.actions.names()), distinctNames(b.policies.names())
	log.Pair = b.pair.drain(order)
	log.Reward = b.reward.drain(order)
	log.Propensity = b.propensity.drain(order)
	log.Target = b.target.drain(order)
	return &log, nil
}
