package table

import (
	"io"
	"math"
	"strings"

	"github.com/polycover/polycover/internal/parallel"
)

// partsPerRound chunks are parsed between one meeting of the threads and the next.
const partsPerRound = 32

// A part is a guess at a stretch of whole rows. The guess is wrong if it begins
// or ends inside quotes, or if its numbers bear on the file's decimal mark.
type part struct {
	text       string
	begin, end int64 // offsets
	line       int
	after      scanner // what follows it
	rows       *Reader // nil if it was not worth guessing
}

// Stream reads the remaining rows in batches, on all cores. fill empties a batch
// and reads rows into it until Next is false; calls may overlap, and may be
// repeated. use gets the batches in the file's order, with the offset of their
// end, and returns false to stop. Rows and faults are those of a loop over Next.
func Stream[B any](r *Reader, fill func(*B, *Reader), use func(batch *B, offset int64) bool) {
	var filling, ready [partsPerRound]*B
	var ends []int64 // of the ready batches
	wanted := true
	useReady := func() {
		for i := 0; i < len(ends) && wanted; i++ {
			wanted = use(ready[i], ends[i])
		}
	}
	for more := r.err == nil; more && wanted; filling, ready = ready, filling {
		parts := r.scanner.cut()
		for i := range parts {
			if filling[i] == nil {
				filling[i] = new(B)
			}
		}
		before := r.marks
		parallel.For(0, 2+len(parts), func(_, task int) {
			if task == 0 {
				useReady()
			} else if task == 1 {
				parts[len(parts)-1].after.cut() // Reads the next round's chunks.
			} else if p := &parts[task-2]; p.text != "" {
				p.rows = r.guess(p)
				fill(filling[task-2], p.rows)
			}
		})
		ends = ends[:0]
		for i := 0; i < len(parts) && more && wanted; i++ {
			p := &parts[i]
			if p.rows != nil && p.rows.err == nil && p.rows.marks == before && r.marks == before && p.begin == r.Offset() && p.line == r.scanner.line {
				r.scanner = p.after
				r.scanner.line, r.line = p.rows.scanner.line, p.rows.line
			} else {
				r.stop = p.end
				fill(filling[i], r)
			}
			ends, more = append(ends, r.Offset()), r.err == nil && p.end != math.MaxInt64
		}
	}
	useReady()
}

// cut guesses the next parts, leaving the scanner where it is. The last part of the input has no end.
func (s *scanner) cut() []part {
	ahead, parts := *s, make([]part, 0, partsPerRound)
	for len(parts) < cap(parts) {
		p := part{begin: ahead.offset(), line: ahead.line}
		if !strings.Contains(ahead.text, "\n") && ahead.refill() != nil {
			return append(parts, part{end: math.MaxInt64, after: ahead})
		}
		length := strings.LastIndexByte(ahead.text, '\n') + 1
		if p.text = ahead.text[:length]; length == 0 {
			length = len(ahead.text)
		}
		ahead.text, ahead.line = ahead.text[length:], ahead.line+strings.Count(p.text, "\n")
		p.end, p.after = ahead.offset(), ahead
		parts = append(parts, p)
	}
	return parts
}

// guess returns a reader of one part that shares nothing mutable with r.
func (r *Reader) guess(p *part) *Reader {
	return &Reader{
		ctx: r.ctx, columns: r.columns, position: r.position, wanted: r.wanted, header: r.header, marks: r.marks, stop: math.MaxInt64,
		recent: make([]recentNumbers, len(r.columns)), cells: make([]string, 0, len(r.header)+8),
		scanner: scanner{text: p.text, last: &chunk{err: io.EOF}, separator: r.scanner.separator, line: p.line, read: p.end},
	}
}
