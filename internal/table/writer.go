package table

import (
	"encoding/csv"
	"io"
	"math"
	"strconv"
	"strings"
)

// A Writer writes comma-separated rows that a Reader reads back exactly.
type Writer struct {
	csv *csv.Writer
	row []string
	// recent holds the text of numbers, which later rows often repeat.
	recent [256]struct {
		bits uint64
		text string
	}
}

// NewWriter returns a Writer. Finish with Flush.
func NewWriter(w io.Writer) *Writer { return &Writer{csv: csv.NewWriter(w)} }

// Text adds cells to the row, escaped so that no spreadsheet takes one for a formula.
func (w *Writer) Text(cells ...string) *Writer {
	for _, cell := range cells {
		if cell != "" && cell[0]-'0' > 9 && cell[0] < 'A' && needsEscape(cell) { // Most cells begin with a digit or a letter.
			cell = "'" + cell
		}
		w.row = append(w.row, cell)
	}
	return w
}

// Number adds the shortest text that reads back as the same float64.
func (w *Writer) Number(value float64) *Writer {
	bits := math.Float64bits(value)
	slot := &w.recent[bits*0x9e3779b97f4a7c15>>56]
	if slot.bits != bits || slot.text == "" {
		slot.bits, slot.text = bits, strconv.FormatFloat(value, 'g', -1, 64)
	}
	w.row = append(w.row, slot.text)
	return w
}

// EndRow writes the row.
func (w *Writer) EndRow() {
	_ = w.csv.Write(w.row) // Flush reports the failure.
	w.row = w.row[:0]
}

// Flush writes what is buffered and returns the first failure.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

// needsEscape is also true of an escaped name, so that escaping can be undone.
func needsEscape(name string) bool {
	name = strings.TrimLeft(name, "'")
	if name == "" || strings.IndexByte("=+-@", name[0]) < 0 {
		return false
	}
	return strings.ContainsAny(name, "%,' ") || !readDecimal(name, '.').ok
}

func unescape(cell string) string {
	if cell != "" && cell[0] == '\'' && needsEscape(cell) {
		return cell[1:]
	}
	return cell
}
