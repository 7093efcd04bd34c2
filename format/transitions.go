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
	table.Stream(rows, (*modelBatch).fill, func(batch *modelBatch, offset int64) bool {
		count += batch.Len()
		b.AddBatch(&batch.Batch)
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

// A modelBatch keeps the memory in which its rows were parsed.
type modelBatch struct {
	mdp.Batch
	block table.Block
}

func (batch *modelBatch) fill(rows *table.Reader) {
	batch.Reset()
	block := &batch.block
	for t := new(mdp.Transition); ; {
		switch {
		case rows.NextBlock(block):
			addNames(&batch.State, block, modelState)
			addNames(&batch.Action, block, modelAction)
			addNames(&batch.Next, block, modelNext)
			batch.Probability = append(batch.Probability, block.Columns[modelProbability].Value...)
			batch.Rounding = append(batch.Rounding, block.Columns[modelProbability].Rounding...)
			batch.Reward = append(batch.Reward, block.Columns[payoffColumn(rows)].Value...)
			batch.Terminated = append(batch.Terminated, block.Columns[modelTerminated].Flag...)
			batch.Line = block.AppendLines(batch.Line)
		case rows.Next():
			state, next, action := rows.Name(modelState), rows.Text(modelNext), rows.Name(modelAction)
			readValues(rows, t)
			batch.Add(state, action, next, t)
		default:
			return
		}
	}
}

func addNames(names *mdp.NameList, block *table.Block, column int) {
	names.AddNumbered(block.Columns[column].Whole, func(row int) string { return block.Text(column, row) })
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
