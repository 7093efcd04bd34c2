package mdp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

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
	episodeRank, policyRank := ranks(names), ranks(b.policies.names())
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
		order, log.lines = make([]int32, 0, b.pair.count), make([]lineMark, 0, b.runs.count)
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
