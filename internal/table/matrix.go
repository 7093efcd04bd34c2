package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// A MatrixRow is one row of probabilities. Its name is its number, from 1, unless the table gives one.
type MatrixRow struct {
	Name     string
	Line     int
	Values   []float64
	Rounding float64 // of their sum
}

// nameHeadings mark a first column of names, even if those are numbers.
var nameHeadings = []string{"", "centre", "center", "vertex", "policy", "name", "id", "index"}

// ReadMatrix reads rows of probabilities whose columns need no names. Spaces may
// separate them too. Rows with no number above them are skipped, and the first
// column may hold names.
func ReadMatrix(text string) ([]MatrixRow, error) {
	if strings.ContainsRune(text, 0) {
		return nil, ErrNotText
	}
	lines := textScanner(text, matrixSeparator(text))
	var rows []MatrixRow
	var headed, named bool
	for {
		line := lines.line
		cells, err := lines.scan(nil)
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, &Error{line, err}
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if lines.separator == ' ' {
			cells = slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
		}
		switch {
		case len(cells) == 0 || cells[0] == "#" || strings.HasPrefix(cells[0], "#") && !slices.ContainsFunc(cells, isNumber):
		case len(rows) == 0 && slices.Contains(nameHeadings, simplify(cells[0])) && !isNumber(cells[0]) && len(cells) > 1:
			headed, named = true, true
		case len(rows) == 0 && !slices.ContainsFunc(cells, isNumber):
		default:
			named = named || len(rows) == 0 && !isNumber(cells[0])
			if named && !headed && isNumber(cells[0]) {
				return nil, &Error{rows[0].Line, fmt.Errorf("%.40q is not a finite number; if the column holds names, head it with \"name\"", rows[0].Name)}
			}
			row, err := matrixRow(cells, named, len(rows)+1)
			if err != nil {
				return nil, &Error{line, err}
			}
			row.Line = line
			rows = append(rows, row)
		}
	}
}

func isNumber(cell string) bool {
	n, _ := readings(cell, Probability)
	return n.ok
}

// matrixSeparator goes by the last row. A comma is the separator only if nothing else is there.
func matrixSeparator(text string) byte {
	var last string
	for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		if line = strings.TrimSpace(line); strings.ContainsAny(line, "0123456789") && line[0] != '#' {
			last = line
		}
	}
	for _, separator := range []byte(";\t|,") {
		if strings.IndexByte(last, separator) >= 0 {
			return separator
		}
	}
	return ' '
}

func matrixRow(cells []string, named bool, number int) (MatrixRow, error) {
	row := MatrixRow{Name: strconv.Itoa(number)}
	if named {
		row.Name, cells = strings.Clone(unescape(cells[0])), cells[1:]
	}
	for _, cell := range cells {
		value, rounding, err := ParseNumber(cell, Probability)
		if err != nil {
			return row, err
		} else if value < 0 {
			return row, fmt.Errorf("probability %v is negative", value)
		}
		row.Values, row.Rounding = append(row.Values, value), row.Rounding+rounding
	}
	return row, nil
}

func textScanner(text string, separator byte) scanner {
	return scanner{text: text, last: &chunk{err: io.EOF}, separator: separator, line: 1}
}
