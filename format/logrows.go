package format

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"strconv"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

const logBatchRows = 2048

// readLogRows parses batches of rows on one goroutine and builds the log on another.
func readLogRows(rows *table.Reader, has mdp.LogFields, size int64) (*mdp.Log, error) {
	const batches = 4
	empty, full := make(chan []mdp.LogRow, batches), make(chan []mdp.LogRow, batches)
	for range batches {
		empty <- make([]mdp.LogRow, logBatchRows)
	}
	b := mdp.NewLogBuilder(has)
	go func() {
		defer close(full)
		numbers := &numberCache{seed: maphash.MakeSeed()}
		for batch := range empty {
			count := 0
			for count < len(batch) && rows.Next() && readLogRow(&batch[count], rows, &has, numbers) {
				count++
			}
			if size > 0 && count == len(batch) { // Nothing has been sent yet, so the builder is idle.
				b.Expect(int(1.05 * logBatchRows * float64(size) / float64(rows.Offset())))
				size = 0
			}
			if full <- batch[:count]; count < len(batch) {
				return
			}
		}
	}()
	var err error
	for batch := range full {
		for i := 0; i < len(batch) && err == nil; i++ {
			if err = b.Add(&batch[i]); err != nil {
				close(empty)
			}
		}
		if err == nil {
			empty <- batch
		}
	}
	if err = cmp.Or(err, rows.Err()); err != nil {
		return nil, err
	}
	return b.Build()
}

func readLogRow(row *mdp.LogRow, rows *table.Reader, has *mdp.LogFields, numbers *numberCache) (ok bool) {
	row.Episode, row.Policy, row.State = rows.Text(logEpisode), rows.Text(logPolicy), rows.Text(logState)
	row.Action, row.Next, row.Line = rows.Text(logAction), rows.Text(logNext), rows.Line()
	row.Reward = numbers.read(rows, logReward)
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
		row.Propensity = numbers.read(rows, logPropensity)
	}
	if has.Target && row.Action != "" {
		row.Target = numbers.read(rows, logTarget)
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

// A numberCache spares parsing the few numbers that a log repeats millions of times.
type numberCache struct {
	seed  maphash.Seed
	slots [1 << 12]struct {
		value          float64
		column, length uint8
		text           [22]byte
	}
}

func (c *numberCache) read(rows *table.Reader, column int) float64 {
	text := rows.Text(column)
	if len(text) == 1 && text[0]-'0' < 10 {
		return float64(text[0] - '0')
	}
	slot := &c.slots[maphash.String(c.seed, text)%uint64(len(c.slots))]
	if int(slot.column) != column || string(slot.text[:slot.length]) != text {
		slot.value, slot.column = rows.Number(column), uint8(column)
		if slot.length = uint8(copy(slot.text[:], text)); len(text) > len(slot.text) {
			slot.column = logEpisode // No number is read from it, so the cut text never matches.
		}
	}
	return slot.value
}
