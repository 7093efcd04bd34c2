// Package table reads and writes delimited text as people and spreadsheets save it.
//
// A caller names the columns it wants. The header is the first line that holds
// the required ones, in any case and order, and it fixes the separator:
//
//	Machine model, March
//	# discount: 0,95
//
//	Action; State; Probability
//	wait;   low;   0,25
//	mend;   low;   75%
//
// Lines above the header are skipped, except that "# key: value" lines are kept
// as settings. Below it, blank rows, comments and repeats of the header are skipped.
package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// An Error is a fault on one line of a table.
type Error struct {
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// A Kind says what a column holds.
type Kind int

// Numeric columns are evidence for the file's decimal mark.
const (
	Text Kind = iota
	Number
	Probability
	Flag  // read with Bool
	Count // a whole number
)

// A Column describes a wanted column. Readers refer to it by its position in
// the list given to NewReader.
type Column struct {
	Name    string
	Aliases []string
	// StandIn is a heading that serves only if the table has none of those.
	StandIn  string
	Required bool
	Kind     Kind
}

// A Reader reads a table row by row. The first fault stops it and is kept for
// Err, so a row's cells can be read with one check after them.
type Reader struct {
	// Settings are the "# key: value" lines above the header.
	Settings []Setting
	// Ignored lists the headings that match no wanted column.
	Ignored []string

	ctx      context.Context
	scanner  scanner
	columns  []Column
	position []int // of each wanted column in a row, or -1
	wanted   []int // the wanted column at each position, or -1
	header   []string
	cells    []string
	line     int
	marks    marks
	recent   []recentNumbers // by wanted column
	stop     int64           // Next is false from this offset on
	blockAt  int             // the line from which NextBlock tries again
	err      error
}

// NewReader finds the header in UTF-8 text.
func NewReader(ctx context.Context, text io.Reader, columns []Column) (*Reader, error) {
	r := &Reader{ctx: ctx, columns: columns, recent: make([]recentNumbers, len(columns)), stop: math.MaxInt64, scanner: scanner{source: text, last: new(chunk), line: 1}}
	if err := r.findHeader(); err != nil {
		return nil, err
	}
	return r, nil
}

// Next moves to the next row that holds data.
func (r *Reader) Next() bool {
	for r.err == nil && r.scanner.offset() < r.stop {
		if r.line = r.scanner.line; r.line%4096 == 0 && r.ctx.Err() != nil {
			r.err = r.ctx.Err()
			break
		}
		var err error
		if r.cells, err = r.scanner.scan(r.cells); err == nil && len(r.cells) == len(r.header) && r.isOrdinary(r.cells[0]) {
			return true
		} else if err != nil {
			if !errors.Is(err, io.EOF) {
				r.Fail(err)
			}
			break
		}
		if r.skippable(r.cells) {
			continue
		}
		if len(r.cells) > len(r.header) && !blank(r.cells[len(r.header):]) {
			r.Fail(fmt.Errorf("the row has %d cells but the header has %d; put quotes around a cell that holds %q",
				len(r.cells), len(r.header), r.scanner.separator))
			break
		}
		for len(r.cells) < len(r.header) {
			r.cells = append(r.cells, "")
		}
		return true
	}
	return false
}

// isOrdinary reports whether a row's first cell shows at a glance that it is not skippable.
func (r *Reader) isOrdinary(first string) bool {
	return first != "" && first[0] != '#' && (len(first) != len(r.header[0]) || first[0] != r.header[0][0])
}

func (r *Reader) skippable(cells []string) bool {
	if first := cells[0]; first == "" || first[0] == '#' && len(r.header) > 1 {
		if blank(cells[1:]) {
			return true
		}
	}
	return len(cells[0]) == len(r.header[0]) && (cells[0] == "" || cells[0][0] == r.header[0][0]) && len(cells) >= len(r.header) && slices.Equal(cells[:len(r.header)], r.header)
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

// Err returns the fault that stopped the reader, if any.
func (r *Reader) Err() error { return r.err }

// Fail stops the reader with a fault on the current row, unless it has one already.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = &Error{r.line, err}
	}
}

// Line returns the current row's line number, from 1.
func (r *Reader) Line() int { return r.line }

// Offset returns the number of bytes up to the end of the current row.
func (r *Reader) Offset() int64 { return r.scanner.offset() }

// Has reports whether the table has a column.
func (r *Reader) Has(column int) bool { return r.position[column] >= 0 }

// StoodIn reports whether a column is read under its StandIn heading.
func (r *Reader) StoodIn(column int) bool {
	return r.Has(column) && r.columns[column].standsIn(r.header[r.position[column]])
}

// Text returns a cell, or "" if the table lacks the column. The result shares
// memory with its part of the file: clone it to keep it.
func (r *Reader) Text(column int) string {
	if !r.Has(column) {
		return ""
	}
	return unescape(r.cells[r.position[column]])
}

// Name is Text for a cell that must not be empty.
func (r *Reader) Name(column int) string {
	name := r.Text(column)
	if name == "" {
		r.failEmpty(column)
	}
	return name
}

func (r *Reader) failEmpty(column int) { r.Fail(fmt.Errorf("the %s is empty", r.columns[column].Name)) }

// Bool reads a yes-or-no cell. An empty or absent cell is false.
func (r *Reader) Bool(column int) bool {
	value, err := ParseBool(r.Text(column))
	if err != nil {
		r.Fail(fmt.Errorf("%s %w", r.columns[column].Name, err))
	}
	return value
}

// ParseBool reads the usual spellings of true and false. Empty text is false.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "", "0", "false", "f", "no", "n", "0.0", "0,0":
		return false, nil
	case "1", "true", "t", "yes", "y", "1.0", "1,0":
		return true, nil
	}
	return false, fmt.Errorf("%.40q is neither true nor false", text)
}
