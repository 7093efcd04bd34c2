package mdp

import (
	"cmp"
	"slices"
)

// An Ending says how an episode's last step left it.
type Ending uint8

// An episode that was cut off would have gone on earning.
const (
	Unmarked Ending = iota // the log does not say
	Ended
	CutOff
)

// A Log holds episodes under the names that it was given, so it needs no model.
// A LogBuilder validates it. Do not change its fields.
type Log struct {
	Has LogFields
	// States and Policies have one name each if the log lacks that field.
	States, Actions, Policies *Names
	// PairState and PairAction describe the pairs that occur.
	PairState, PairAction []int32

	// The steps of episode e are FirstStep[e] to FirstStep[e+1]-1. An episode
	// that began in a terminal state has none.
	FirstStep []int32
	// By episode: its policy, its last next state or else -1, and how it stopped.
	Policy, Last []int32
	Ending       []Ending

	// By step. Propensity and Target are nil if the log lacks them.
	Pair                       []int32
	Reward, Propensity, Target []float64

	// Discount is nil unless the log's file states one.
	Discount *float64
	// Minimize says that the rewards are costs.
	Minimize bool
	// Notes lists what was assumed in reading the log.
	Notes []string

	lines []lineMark
}

// A lineMark starts a stretch of steps that stand on consecutive lines.
type lineMark struct{ step, line int32 }

// NumEpisodes returns the number of episodes.
func (l *Log) NumEpisodes() int { return len(l.Policy) }

// NumPairs returns the number of distinct pairs.
func (l *Log) NumPairs() int { return len(l.PairState) }

// Steps returns the range of an episode's steps: first to end-1.
func (l *Log) Steps(episode int) (first, end int) {
	return int(l.FirstStep[episode]), int(l.FirstStep[episode+1])
}

// Fault gives an error the line of a step, if the log came from a file.
func (l *Log) Fault(step int, err error) error {
	after, _ := slices.BinarySearchFunc(l.lines, step+1, func(mark lineMark, step int) int { return cmp.Compare(int(mark.step), step) })
	if after == 0 {
		return err
	}
	mark := l.lines[after-1]
	return atLine(int(mark.line)+step-int(mark.step), err)
}

// A LogPolicy is a policy as far as one log can show it.
type LogPolicy struct {
	Name string
	// Probabilities are by the log's pairs. What a state's lack of 1 is the
	// chance of an action that the log never took there. Nil stands for the
	// log's own Target.
	Probabilities []float64
	// LeftOut, which may be nil, marks the log's states for which the policy has no action.
	LeftOut []bool
}

// UniformPolicy returns the policy that takes each of the log's actions alike, in every state.
func (l *Log) UniformPolicy() LogPolicy {
	return LogPolicy{Name: "uniform", Probabilities: slices.Repeat([]float64{1 / float64(l.Actions.Len())}, l.NumPairs())}
}
