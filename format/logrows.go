package format

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// readLogRows parses rows on all cores, while one of them builds the log.
func readLogRows(rows *table.Reader, has mdp.LogFields, size int64) (*mdp.Log, error) {
	fill := func(batch *logBatch, rows *table.Reader) { batch.fill(rows, &has) }
	b, count := mdp.NewLogBuilder(has), 0
	var err error
	table.Stream(rows, fill, func(batch *logBatch, offset int64) bool {
		if count += len(batch.Line); count >= typicalRows && size > 0 {
			b.Expect(int(1.05 * float64(count) * float64(size) / float64(offset)))
			size = 0
		}
		err = b.AddBatch(&batch.LogBatch)
		return err == nil
	})
	if err = cmp.Or(err, rows.Err()); err != nil {
		return nil, err
	}
	return b.Build()
}

// A logBatch keeps the memory in which its rows were parsed.
type logBatch struct {
	mdp.LogBatch
	block table.Block
}

func (batch *logBatch) fill(rows *table.Reader, has *mdp.LogFields) {
	batch.Reset()
	for row := new(mdp.LogRow); ; {
		switch {
		case rows.NextBlock(&batch.block):
			batch.addBlock(rows)
		case !rows.Next():
			return
		case readLogRow(row, rows, has):
			batch.Add(row)
		}
	}
}

func (batch *logBatch) addBlock(rows *table.Reader) {
	block, columns := &batch.block, batch.block.Columns
	addNames(&batch.Episode, block, logEpisode)
	addNames(&batch.Policy, block, logPolicy)
	addNames(&batch.State, block, logState)
	addNames(&batch.Action, block, logAction)
	addNames(&batch.Next, block, logNext)
	ended := columns[logTerminated].Flag
	for row := 0; row < block.Rows && !rows.Has(logTerminated); row++ {
		ended[row] = columns[logDone].Flag[row] && !columns[logTruncated].Flag[row]
	}
	batch.Terminated, batch.Truncated = append(batch.Terminated, ended...), append(batch.Truncated, columns[logTruncated].Flag...)
	batch.Reward, batch.Propensity = append(batch.Reward, columns[logReward].Value...), append(batch.Propensity, columns[logPropensity].Value...)
	batch.Target, batch.Line = append(batch.Target, columns[logTarget].Value...), block.AppendLines(batch.Line)
	for _, step := range columns[logStep].Whole {
		batch.Step = append(batch.Step, int(step))
	}
}

func readLogRow(row *mdp.LogRow, rows *table.Reader, has *mdp.LogFields) (ok bool) {
	row.Episode, row.Policy, row.State = rows.Text(logEpisode), rows.Text(logPolicy), rows.Text(logState)
	row.Action, row.Next, row.Line = rows.Text(logAction), rows.Text(logNext), rows.Line()
	row.Reward = rows.Number(logReward)
	row.Truncated = rows.Bool(logTruncated)
	if rows.Has(logTerminated) {
		row.Terminated = rows.Bool(logTerminated)
	} else if has.Terminated {
		row.Terminated = rows.Bool(logDone) && !row.Truncated
	}
	if has.Step {
		row.Step = readStep(rows)
	}
	if row.Propensity = 0; has.Propensity && (row.Action != "" || rows.Text(logPropensity) != "") {
		row.Propensity = rows.Number(logPropensity)
	}
	if has.Target && row.Action != "" {
		row.Target = rows.Number(logTarget)
	}
	return rows.Err() == nil
}

func readStep(rows *table.Reader) int {
	if step, err := strconv.Atoi(rows.Text(logStep)); err == nil {
		return step
	}
	step := rows.Number(logStep)
	if step != float64(int32(step)) {
		rows.Fail(fmt.Errorf("step %v is not a whole number from 0 or 1 up", step))
	}
	return int(step)
}
