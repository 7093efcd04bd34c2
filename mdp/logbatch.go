package mdp

import (
	"math"
	"strings"
)

// A LogBatch holds rows in columns of one length. Several batches can be filled at once.
type LogBatch struct {
	Episode, Policy, State, Action, Next NameList
	Step                                 []int
	Reward, Propensity, Target           []float64
	Terminated, Truncated                []bool
	Line                                 []int32
}

// Reset empties the batch.
func (b *LogBatch) Reset() {
	for _, names := range [...]*NameList{&b.Episode, &b.Policy, &b.State, &b.Action, &b.Next} {
		names.reset()
	}
	b.Step, b.Reward, b.Propensity, b.Target = b.Step[:0], b.Reward[:0], b.Propensity[:0], b.Target[:0]
	b.Terminated, b.Truncated, b.Line = b.Terminated[:0], b.Truncated[:0], b.Line[:0]
}

// Add adds a row.
func (b *LogBatch) Add(row *LogRow) {
	b.Episode.Add(row.Episode)
	b.Policy.Add(row.Policy)
	b.State.Add(row.State)
	b.Action.Add(row.Action)
	b.Next.Add(row.Next)
	b.Step, b.Reward, b.Line = append(b.Step, row.Step), append(b.Reward, row.Reward), append(b.Line, int32(row.Line))
	b.Propensity, b.Target = append(b.Propensity, row.Propensity), append(b.Target, row.Target)
	b.Terminated, b.Truncated = append(b.Terminated, row.Terminated), append(b.Truncated, row.Truncated)
}

// Add adds a row, or returns what is wrong with it.
func (b *LogBuilder) Add(row *LogRow) error {
	b.one.Reset()
	b.one.Add(row)
	return b.AddBatch(&b.one)
}

// noName stands for an empty name.
const noName = math.MinInt32

// AddBatch adds rows up to the first that is wrong, and returns its fault. It keeps none of the batch's memory.
func (b *LogBuilder) AddBatch(batch *LogBatch) error {
	has, e := b.log.Has, logEntry{next: noName}
	for i, line := range batch.Line {
		if has.Episode {
			if e.episode = batch.Episode.codes[i]; e.episode < 0 {
				e.episode = b.episodeNamed(&batch.Episode, ^e.episode)
			}
		}
		if has.Policy {
			e.policy = b.policies.unlessEmpty(&batch.Policy, i)
		}
		if has.State {
			if e.state = b.states.unlessEmpty(&batch.State, i); has.Next {
				e.next = b.states.unlessEmpty(&batch.Next, i)
			}
		}
		e.action, e.step, e.line = b.actions.unlessEmpty(&batch.Action, i), batch.Step[i], int(line)
		e.reward, e.propensity, e.target = batch.Reward[i], batch.Propensity[i], batch.Target[i]
		e.terminated, e.truncated = batch.Terminated[i], batch.Truncated[i]
		if err := b.add(&e); err != nil {
			return err
		}
	}
	return nil
}

func (in *interner) unlessEmpty(names *NameList, row int) int32 {
	code := names.codes[row]
	if code < 0 && names.texts[^code] == "" {
		return noName
	}
	return in.coded(names, code)
}

func (b *LogBuilder) episodeNamed(names *NameList, place int32) int32 {
	name := names.texts[place]
	switch name {
	case "":
		return noName
	case b.episodeName:
		return b.namedEpisode
	}
	if number, ok := smallNumber(name); ok {
		b.namedEpisode = int32(number)
	} else if b.namedEpisode, ok = b.otherEpisodes[name]; !ok {
		b.namedEpisode = ^int32(len(b.otherEpisodes))
		b.otherEpisodes[strings.Clone(name)] = b.namedEpisode
	}
	b.episodeName = name
	return b.namedEpisode
}
