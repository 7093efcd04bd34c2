package format

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/polycover/polycover/internal/npz"
	"github.com/polycover/polycover/internal/parallel"
	"github.com/polycover/polycover/internal/table"
)

// ColumnsToTable writes an archive of columns as a table, so that one reader serves
// every table. The list headings names the columns, which are the arrays 0, 1, 2, …
// A column of text holds indices into labels0, labels1, …, or -1 for an empty cell.
// Any list of settings goes above the header.
func ColumnsToTable(ctx context.Context, path string, w io.Writer) error {
	_, err := loadArchive(ctx, path, func(archive *npz.Archive) (_ any, err error) {
		a := arrays{ctx: ctx, byRole: map[string]*npz.Array{}}
		for _, name := range archive.Names {
			if a.byRole[name], err = archive.Array(name); err != nil {
				return nil, err
			}
		}
		headings, out := a.strings("headings", anyLength), table.NewWriter(w)
		if a.byRole["0"] == nil || len(headings) == 0 {
			return nil, errors.New("the table has no columns")
		}
		rows, cells := a.byRole["0"].Len, make([]cellWriter, len(headings))
		for c := range cells {
			cells[c] = a.column(strconv.Itoa(c), rows)
		}
		for _, setting := range a.strings("settings", anyLength) {
			out.Text(setting).EndRow()
		}
		out.Text(headings...).EndRow()
		if err := errors.Join(a.err, out.Flush()); err != nil {
			return nil, err
		}
		return nil, writeRows(ctx, w, cells, rows)
	})
	return err
}

// A cellWriter appends a column's cell in some row to a text.
type cellWriter func(text []byte, row int) []byte

// writeRows spells blocks of rows on all cores, and writes them in order.
func writeRows(ctx context.Context, w io.Writer, cells []cellWriter, rows int) error {
	const blockRows = 1 << 14
	blocks := make([][]byte, 2*parallel.Threads(0))
	for first := 0; first < rows && ctx.Err() == nil; first += len(blocks) * blockRows {
		parallel.For(0, len(blocks), func(_, b int) {
			text := blocks[b][:0]
			for row := first + b*blockRows; row < min(rows, first+(b+1)*blockRows); row++ {
				for _, cell := range cells {
					text = append(cell(text, row), ',')
				}
				text[len(text)-1] = '\n'
			}
			blocks[b] = text
		})
		for _, text := range blocks {
			if _, err := w.Write(text); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// spelled returns each label as a table's cell, quoted and escaped.
func spelled(labels []string) [][]byte {
	var text bytes.Buffer
	out, cells := table.NewWriter(&text), make([][]byte, len(labels))
	for i, label := range labels {
		out.Text(label).EndRow()
		_ = out.Flush() // A buffer takes anything.
		cells[i] = bytes.Clone(bytes.TrimSuffix(text.Next(text.Len()), []byte("\n")))
	}
	return cells
}

func (a *arrays) column(name string, rows int) cellWriter {
	if a.byRole[name] == nil {
		a.err = fmt.Errorf("the table has no column %s", name)
		return nil
	} else if a.byRole["labels"+name] != nil {
		labels, codes := spelled(a.strings("labels"+name, anyLength)), a.ints(name, rows)
		return func(text []byte, row int) []byte {
			if uint(codes[row]) >= uint(len(labels)) {
				return text
			}
			return append(text, labels[codes[row]]...)
		}
	}
	values, bits := a.floats(name, rows), 64
	if a.byRole[name].Rounding() > 0 {
		bits = 32
	}
	return func(text []byte, row int) []byte {
		value := values[row]
		if math.IsNaN(value) {
			return text
		} else if value == math.Trunc(value) && math.Abs(value) <= 1<<53 {
			return strconv.AppendInt(text, int64(value), 10)
		}
		return strconv.AppendFloat(text, value, 'g', -1, bits)
	}
}
