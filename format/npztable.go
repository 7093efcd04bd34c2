package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/polycover/polycover/internal/npz"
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
		if a.byRole["0"] == nil {
			return nil, errors.New("the table has no columns")
		}
		rows, cells := a.byRole["0"].Len, make([]func(int) string, len(headings))
		for c := range cells {
			cells[c] = a.column(strconv.Itoa(c), rows)
		}
		for _, setting := range a.strings("settings", anyLength) {
			out.Text(setting).EndRow()
		}
		out.Text(headings...).EndRow()
		for row := 0; row < rows && a.err == nil; row++ {
			for _, cell := range cells {
				out.Text(cell(row))
			}
			if out.EndRow(); row%(1<<16) == 0 {
				a.err = ctx.Err()
			}
		}
		return nil, errors.Join(a.err, out.Flush())
	})
	return err
}

func (a *arrays) column(name string, rows int) func(row int) string {
	if a.byRole[name] == nil {
		a.err = fmt.Errorf("the table has no column %s", name)
		return nil
	} else if a.byRole["labels"+name] != nil {
		labels, codes := a.strings("labels"+name, anyLength), a.ints(name, rows)
		return func(row int) string {
			if uint(codes[row]) >= uint(len(labels)) {
				return ""
			}
			return labels[codes[row]]
		}
	}
	values, bits := a.floats(name, rows), 64
	if a.byRole[name].Rounding() > 0 {
		bits = 32
	}
	return func(row int) string {
		value := values[row]
		if math.IsNaN(value) {
			return ""
		} else if value == math.Trunc(value) && math.Abs(value) <= 1<<53 {
			return strconv.Itoa(int(value))
		}
		return strconv.FormatFloat(value, 'g', -1, bits)
	}
}
