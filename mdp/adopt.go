package mdp

import (
	"context"
	"math"
	"slices"

	"github.com/polycover/polycover/internal/memory"
	"github.com/polycover/polycover/internal/parallel"
)

// adoptWork is about how many entries one task checks.
const adoptWork = 1 << 16

// adopt is FromCSR for rows that need nothing dropped or merged. It checks them on
// all cores, and the model keeps their memory. It returns nil for any other rows,
// faulty ones too, which are the Builder's to mend or explain.
func (c *CSR) adopt(ctx context.Context, options Options, rising bool) *Model {
	if c.EntryReward != nil || c.Terminated != nil || options.Rewards != nil || len(c.Next) == 0 || len(c.Next) > MaxTransitions {
		return nil
	}
	if !rising || !c.Consume {
		if c = c.gathered(); c == nil {
			return nil
		}
	}
	m := &Model{states: c.StateNames, actions: c.ActionNames, endLabels: c.EndLabels, hasRewards: !options.NoRewards}
	m.rows = Rows{FirstPair: memory.Zeros[int32](c.States + 1), Action: c.Action, FirstEntry: c.FirstEntry, Next: c.Next, Weight: c.Probability, Reward: c.Reward}
	if c.Reward == nil {
		m.rows.Reward = make([]float64, len(c.State))
	}
	parts := make([]adoption, min(len(c.Next)/adoptWork+1, c.States))
	m.terminal, m.rows.FirstPair[c.States] = make([]bool, c.States), int32(len(c.State))
	parallel.For(0, len(parts), func(_, i int) { c.indexStates(m, i*c.States/len(parts), (i+1)*c.States/len(parts)) })
	ends := slices.Contains(m.terminal, true)
	parallel.For(0, len(parts), func(_, i int) {
		parts[i].sound = ctx.Err() == nil && parts[i].check(m, i*len(c.State)/len(parts), (i+1)*len(c.State)/len(parts), ends)
	})
	rule := SumRule{Normalize: options.Normalize}
	var offSum []int32
	for i := range parts {
		if !parts[i].sound {
			return nil
		}
		for _, off := range parts[i].missed {
			if rule.Check(off.sum, c.Rounding*off.sum*(1+1e-4)) != nil {
				return nil
			}
			offSum = append(offSum, off.pair)
		}
		m.endings = append(m.endings, parts[i].endings...)
	}
	if m.rescale(offSum) != nil {
		return nil
	}
	for _, e := range m.endings {
		m.rows.Next[e.entry] = int32(m.End())
	}
	m.notes = rule.Notes("the transition probabilities")
	return m
}

// gathered copies the rows in the order of their pairs. It is nil if a pair is listed twice.
func (c *CSR) gathered() *CSR {
	rows, place := len(c.State), make([]int32, c.States+1)
	for _, state := range c.State {
		place[state+1]++
	}
	for state := range c.States {
		place[state+1] += place[state]
	}
	g, order := *c, memory.Zeros[int32](rows)
	g.State, g.Action, g.FirstEntry = memory.Zeros[int32](rows), memory.Zeros[int32](rows), memory.Zeros[int32](rows+1)
	g.Next, g.Probability, g.Reward = memory.Zeros[int32](len(c.Next)), memory.Zeros[float64](len(c.Next)), slices.Clone(c.Reward)
	for row, state := range c.State {
		order[place[state]] = int32(row)
		place[state]++
	}
	first := int32(0)
	for state, end := range place[:c.States] {
		slices.SortFunc(order[first:end], func(a, b int32) int { return int(c.Action[a] - c.Action[b]) })
		for at := first; at < end; at++ {
			row := order[at]
			g.State[at], g.Action[at], g.FirstEntry[at+1] = int32(state), c.Action[row], g.FirstEntry[at]+c.FirstEntry[row+1]-c.FirstEntry[row]
			if at > first && g.Action[at] == g.Action[at-1] {
				return nil
			}
		}
		first = end
	}
	parts := len(c.Next)/adoptWork + 1
	parallel.For(0, parts, func(_, i int) {
		for at := i * rows / parts; at < (i+1)*rows/parts; at++ {
			row := order[at]
			copy(g.Next[g.FirstEntry[at]:g.FirstEntry[at+1]], c.Next[c.FirstEntry[row]:])
			copy(g.Probability[g.FirstEntry[at]:g.FirstEntry[at+1]], c.Probability[c.FirstEntry[row]:])
			if c.Reward != nil {
				g.Reward[at] = c.Reward[row]
			}
		}
	})
	return &g
}

// indexStates finds the first pair of each state from first to end-1, and whether it is terminal.
func (c *CSR) indexStates(m *Model, first, end int) {
	row, _ := slices.BinarySearch(c.State, int32(first))
	for state := int32(first); state < int32(end); state++ {
		m.rows.FirstPair[state] = int32(row)
		terminal := true
		for ; row < len(c.State) && c.State[row] == state; row++ {
			terminal = terminal && m.rows.Reward[row] == 0 && c.FirstEntry[row+1] == c.FirstEntry[row]+1 && c.Next[c.FirstEntry[row]] == state
		}
		m.terminal[state] = terminal
	}
}

// An adoption is what was found in a stretch of rows.
type adoption struct {
	sound   bool
	endings []ending
	missed  []missedSum
}

type missedSum struct {
	pair int32
	sum  float64
}

// check sorts each row as Rows wants it, and reports whether all are fit to keep.
func (a *adoption) check(m *Model, first, end int, ends bool) bool {
	rows, terminal := m.rows, m.terminal
	var row []outcome
	for pair := first; pair < end; pair++ {
		begin := rows.FirstEntry[pair]
		next := rows.Next[begin:rows.FirstEntry[pair+1]]
		weights := rows.Weight[begin:][:len(next)]
		sum, previous, plain := 0.0, int32(-1), true
		for e, target := range next {
			if uint(target) >= uint(len(terminal)) || !(weights[e] > 0) {
				return false
			} else if target <= previous || ends && terminal[target] {
				plain = false
			}
			sum, previous = sum+weights[e], target
		}
		if !plain {
			row = row[:0]
			for e, target := range next {
				if terminal[target] {
					target = ^target
				}
				row = append(row, outcome{next: target, weight: weights[e]})
			}
			if len(mergeRepeats(row)) < len(next) {
				return false
			}
			sum = 0
			for e, o := range row {
				if o.next < 0 {
					o.next = ^o.next
					a.endings = append(a.endings, ending{begin + int32(e), o.next})
				}
				next[e], weights[e], sum = o.next, o.weight, sum+o.weight
			}
		}
		if len(next) == 0 || rows.Reward[pair]*0 != 0 {
			return false
		} else if !(math.Abs(sum-1) <= float64(len(next))*0x1p-52) {
			a.missed = append(a.missed, missedSum{int32(pair), sum})
		}
	}
	return true
}
