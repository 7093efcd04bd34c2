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
	fill := func(rows *table.Reader, batch *[]mdp.LogRow) {
		*batch = (*batch)[:0]
		for rows.Next() {
			last := len(*batch)
			if *batch = append(*batch, mdp.LogRow{}); !readLogRow(&(*batch)[last], rows, &has) {
				*batch = (*batch)[:last]
			}
		}
	}
	b, count := mdp.NewLogBuilder(has), 0
	var err error
	table.Stream(rows, fill, func(batch *[]mdp.LogRow, offset int64) bool {
		if count += len(*batch); count >= typicalRows && size > 0 {
			b.Expect(int(1.05 * float64(count) * float64(size) / float64(offset)))
			size = 0
		}
		for i := 0; i < len(*batch) && err == nil; i++ {
			err = b.Add(&(*batch)[i])
		}
		return err == nil
	})
	if err = cmp.Or(err, rows.Err()); err != nil {
		return nil, err
	}
	return b.Build()
}

func readLogRow(row *mdp.LogRow, rows *table.Reader, has *mdp.LogFields) (ok bool) {
	row.Episode, row.Policy, row.State = rows.Text(logEpisode), rows.Text(logPolicy), rows.Text(logState)
	row.Action, row.Next, row.Line = rows.Text(logAction), rows.Text(logNext), rows.Line()
	row.Reward = rows.Number(logReward)
	row.Truncated = has.Truncated && readFlag(rows, logTruncated)
	if rows.Has(logTerminated) {
		row.Terminated = readFlag(rows, logTerminated)
	} else if has.Terminated {
		row.Terminated = readFlag(rows, logDone) && !row.Truncated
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

func readFlag(rows *table.Reader, column int) bool {
	text := rows.Text(column)
	return text != "0" && text != "False" && rows.Bool(column)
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
