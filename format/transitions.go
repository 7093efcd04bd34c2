package format

import (
	"runtime"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

const largeFile = 32 << 20 // bytes

// readTransitions parses rows on all cores, while one of them numbers their names and stores them.
func readTransitions(rows *table.Reader, b *mdp.Builder, size int64) error {
	count, collected := 0, int64(0)
	table.Stream(rows, fillBatch, func(batch *mdp.Batch, offset int64) bool {
		count += batch.Len()
		b.AddBatch(batch)
		if count >= typicalRows && size > 0 {
			b.Expect(int(float64(count) * float64(size) / float64(offset)))
			size = 0
		}
		// The room set aside counts as live memory, so the collector would let the spent text pile up.
		if offset-collected > max(largeFile, collected/8) {
			collected = offset
			go runtime.GC()
		}
		return b.Err() == nil
	})
	return rows.Err()
}

// typicalRows are enough to tell from a file's size how many rows it has.
const typicalRows = 2048

func fillBatch(rows *table.Reader, batch *mdp.Batch) {
	batch.Reset()
	var t mdp.Transition
	cells, payoff := make([]table.Cell, len(modelColumns)), payoffColumn(rows)
	for {
		switch {
		case rows.NextQuick(cells):
			t.State, t.Action, t.Next, t.Line = cells[modelState].Whole, cells[modelAction].Whole, cells[modelNext].Whole, rows.Line()
			t.Probability, t.Rounding, t.Reward = cells[modelProbability].Value, cells[modelProbability].Rounding, cells[payoff].Value
			t.Terminated = cells[modelTerminated].Whole == 1
			batch.AddNumbered(&t)
		case rows.Next():
			state, next, action := rows.Name(modelState), rows.Text(modelNext), rows.Name(modelAction)
			readValues(rows, &t)
			batch.Add(state, action, next, &t)
		default:
			return
		}
	}
}

func transitionOf(rows *table.Reader, b *mdp.Builder) mdp.Transition {
	t := mdp.Transition{State: b.State(rows.Name(modelState)), Action: b.Action(rows.Name(modelAction)), Next: b.State(rows.Text(modelNext))}
	readValues(rows, &t)
	return t
}

// readValues reads all of a transition but its names.
func readValues(rows *table.Reader, t *mdp.Transition) {
	t.Terminated, t.Line = rows.Has(modelTerminated) && rows.Bool(modelTerminated), rows.Line()
	t.Probability, t.Rounding = rows.Probability(modelProbability)
	if rows.Has(modelReward) {
		t.Reward = rows.Number(modelReward)
	} else if rows.Has(modelCost) {
		t.Reward = rows.Number(modelCost)
	}
}
