package mdp

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/polycover/polycover/internal/memory"
	"github.com/polycover/polycover/internal/parallel"
)

// indexPairs lists the grouped runs as the model's pairs.
func (b *Builder) indexPairs(m *Model) {
	m.rows.FirstPair, m.rows.Action = memory.Zeros[int32](m.NumStates()+1), memory.Zeros[int32](len(b.runs))
	for i := range b.runs {
		r := &b.runs[i]
		m.rows.FirstPair[r.state+1]++
		m.rows.Action[i] = r.action
	}
	for s := range m.NumStates() {
		m.rows.FirstPair[s+1] += m.rows.FirstPair[s]
	}
}

// findTerminal marks the states whose every action, if they have any, stays put with reward 0.
func (b *Builder) findTerminal(states int) []bool {
	terminal := slices.Repeat([]bool{true}, states)
	var row []outcome
	for i := range b.runs {
		r := &b.runs[i]
		if !terminal[r.state] {
			continue
		}
		row = row[:0]
		for e := r.first; terminal[r.state] && e < b.runEnd(i); e++ {
			terminal[r.state] = b.next[e] == r.state || b.next[e] == ^r.state
			row = append(row, outcome{b.next[e], b.weight[e], b.reward(r, e)})
		}
		// Repeats merge first, so that a model and its written copy agree.
		terminal[r.state] = terminal[r.state] && !slices.ContainsFunc(mergeRepeats(row), func(o outcome) bool { return o.reward != 0 })
	}
	return terminal
}

func (b *Builder) reward(r *run, entry int32) float64 {
	if b.rewards == nil {
		return r.reward
	}
	return b.rewards[entry]
}

// An outcome is a transition within its row. A complemented next ends the episode.
type outcome struct {
	next           int32
	weight, reward float64
}

// A stretch holds the rows of the pairs from first to end-1, assembled over their own entries.
type stretch struct {
	Model
	first, end int
	offSums    []pairSum
}

type pairSum struct {
	pair, length int32
	sum          float64
}

// assemble turns the grouped runs into the model's rows, in place.
func (b *Builder) assemble(ctx context.Context, m *Model, options Options) error {
	m.terminal = b.findTerminal(m.NumStates())
	m.rows.FirstEntry, m.rows.Reward = memory.Zeros[int32](len(b.runs)+1), memory.Zeros[float64](len(b.runs))
	stretches := make([]stretch, len(b.runs)>>16+1)
	parallel.For(0, len(stretches), func(_, i int) {
		if s := &stretches[i]; ctx.Err() == nil {
			s.first, s.end = i*len(b.runs)/len(stretches), (i+1)*len(b.runs)/len(stretches)
			b.assembleStretch(m, s)
		}
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	m.rows.Next, m.rows.Weight, m.entryReward = b.next[:0], b.weight[:0], b.rewards[:0]
	rule := SumRule{Normalize: options.Normalize}
	var offSum []int32
	for i := range stretches {
		s := &stretches[i]
		m.appendStretch(s, b.runs[s.first].first)
		for _, off := range s.offSums {
			r := &b.runs[off.pair]
			if err := rule.Check(off.sum, float64(r.rounding)); err != nil {
				state, action := m.states.Name(int(r.state)), m.actions.Name(int(r.action))
				return atLine(int(r.line), pairError(state, action, BlameTwin(BlameTwin(err, action, m.actions.text), state, m.states.text)))
			}
			if math.Abs(off.sum-1) > float64(off.length)*0x1p-52 {
				offSum = append(offSum, off.pair)
			}
		}
	}
	m.notes = append(m.notes, rule.Notes("the transition probabilities")...)
	return m.rescale(offSum)
}

func (b *Builder) assembleStretch(m *Model, s *stretch) {
	begin := b.runs[s.first].first
	s.states, s.rows = m.states, m.rows
	s.rows.Next, s.rows.Weight = b.next[:begin], b.weight[:begin]
	if b.rewards != nil {
		s.entryReward = b.rewards[:begin]
	}
	var row []outcome
	for i := s.first; i < s.end; i++ {
		r := &b.runs[i]
		row = row[:0]
		for e, end := r.first, b.runEnd(i); e < end; e++ {
			next := b.next[e]
			if next >= 0 && m.terminal[next] {
				next = ^next
			}
			row = append(row, outcome{next, b.weight[e], b.reward(r, e)})
		}
		row = mergeRepeats(row)
		if sum := s.appendRow(i, row); !(math.Abs(sum-1) <= 0x1p-52) {
			s.offSums = append(s.offSums, pairSum{int32(i), int32(len(row)), sum})
		}
	}
}

// appendStretch closes the gap that merged repeats left before a stretch's first entry.
func (m *Model) appendStretch(s *stretch, begin int32) {
	gap := begin - int32(len(m.rows.Next))
	m.rows.Next, m.rows.Weight = append(m.rows.Next, s.rows.Next[begin:]...), append(m.rows.Weight, s.rows.Weight[begin:]...)
	if m.entryReward != nil {
		m.entryReward = append(m.entryReward, s.entryReward[begin:]...)
	}
	for pair := s.first; pair < s.end; pair++ {
		m.rows.FirstEntry[pair+1] -= gap
	}
	for _, e := range s.endings {
		e.entry -= gap
		m.endings = append(m.endings, e)
	}
	m.rewardError = max(m.rewardError, s.rewardError)
}

// mergeRepeats sorts a row, ends last, and adds up repeats in an order that
// does not depend on the order of the input.
func mergeRepeats(row []outcome) []outcome {
	if sortDistinct(row) {
		return row
	}
	slices.SortFunc(row, func(a, b outcome) int {
		if a.next != b.next {
			return cmp.Compare(uint32(a.next), uint32(b.next))
		}
		return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(a.reward, b.reward))
	})
	merged := row[:1]
	for _, o := range row[1:] {
		last := &merged[len(merged)-1]
		if o.next != last.next {
			merged = append(merged, o)
			continue
		}
		total := last.weight + o.weight
		if o.reward != last.reward {
			last.reward = last.reward*(last.weight/total) + o.reward*(o.weight/total)
		}
		last.weight = total
	}
	return merged
}

// sortDistinct sorts a row that is short or in order already, and reports
// whether it did so and met no repeat.
func sortDistinct(row []outcome) bool {
	const short = 16
	for e := 1; e < len(row); e++ {
		for at := e; at > 0 && uint32(row[at-1].next) >= uint32(row[at].next); at-- {
			if len(row) > short || row[at-1].next == row[at].next {
				return false
			}
			row[at-1], row[at] = row[at], row[at-1]
		}
	}
	return true
}

// appendRow stores a pair's entries and expected reward, and returns the sum of its weights.
func (m *Model) appendRow(pair int, row []outcome) (sum float64) {
	rows := &m.rows
	largest, varies := 0.0, false
	for _, o := range row {
		if o.next < 0 {
			m.endings = append(m.endings, ending{int32(len(rows.Next)), ^o.next})
			o.next = int32(m.End())
		}
		rows.Next, rows.Weight = append(rows.Next, o.next), append(rows.Weight, o.weight)
		if m.entryReward != nil {
			m.entryReward = append(m.entryReward, o.reward)
		}
		sum += o.weight
		varies = varies || o.reward != row[0].reward
	}
	rows.FirstEntry[pair+1] = int32(len(rows.Next))
	if varies {
		for _, o := range row {
			rows.Reward[pair] += o.weight / sum * o.reward
			largest += o.weight / sum * math.Abs(o.reward)
		}
		m.rewardError = max(m.rewardError, float64(len(row)+1)*0x1p-51*largest)
	} else if len(row) > 0 {
		rows.Reward[pair] = row[0].reward
	}
	return sum
}

// rescale fills in Probability. It shares Weight's memory unless some pair's sum is off.
func (m *Model) rescale(offSum []int32) error {
	m.rows.Probability = m.rows.Weight
	if len(offSum) > 0 {
		m.rows.Probability = slices.Clone(m.rows.Weight)
	}
	for _, pair := range offSum {
		first, end := m.Entries(int(pair))
		if err := divideBySum(m.rows.Probability[first:end], m.rows.Weight[first:end]); err != nil {
			return err
		}
	}
	return nil
}
