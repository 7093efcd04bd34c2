package table

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestStreamMatchesNext(t *testing.T) {
	plain := strings.Repeat("a long name, to fill the chunks with few rows;12\n", 3000)
	for name, body := range map[string]string{
		"several rounds":  strings.Repeat(plain, 16) + "last;1",
		"quoted newlines": plain + strings.Repeat("\"x\ny;1\nz\";2\n", 20000) + plain,
		"lone returns":    "a;1\rb;2\r\n" + plain + strings.Repeat("a name;1\r", 20000) + plain + "c;x\n",
		"late mark":       plain + "a;1,000\n" + plain + "b;2,000\n" + plain + "c;0,5\n" + plain,
		"both marks":      plain + "a;0.5\n" + plain + "b;2,000\n" + plain + "c;0,5\n" + plain,
		"skipped rows":    plain + "name;x\n\n# note\n" + plain + "a;1;2\n" + plain,
		"open quote":      plain + "\"a;1\n" + plain,
	} {
		open := func() *Reader {
			rows, err := NewReader(context.Background(), strings.NewReader("name;x\n"+body), []Column{{Name: "name"}, {Name: "x", Kind: Number}})
			if err != nil {
				t.Fatal(err)
			}
			return rows
		}
		type row struct {
			line int
			name string
			x    float64
		}
		fill := func(batch *[]row, rows *Reader) {
			for *batch = nil; rows.Next(); {
				*batch = append(*batch, row{rows.Line(), rows.Name(0), rows.Number(1)})
			}
		}
		var got, want []row
		streamed, looped := open(), open()
		Stream(streamed, fill, func(batch *[]row, _ int64) bool { got = append(got, *batch...); return true })
		fill(&want, looped)
		if !slices.Equal(got, want) || fmt.Sprint(streamed.Err()) != fmt.Sprint(looped.Err()) {
			t.Errorf("%s: got %d rows and %v, want %d and %v", name, len(got), streamed.Err(), len(want), looped.Err())
		}
	}
}
