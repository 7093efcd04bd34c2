package table

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// readAll lists each row's values and the fault, if any. It counts the rows that took the shortcut.
func readAll(t *testing.T, text string, quick bool) (got []string, shortcuts int) {
	t.Helper()
	r, err := NewReader(t.Context(), strings.NewReader(text), []Column{{Name: "s", Required: true}, {Name: "p", Kind: Probability}, {Name: "r", Kind: Number}, {Name: "end", Kind: Flag}})
	if err != nil {
		t.Fatal(err)
	}
	for block := new(Block); ; {
		r.blockAt = 0
		switch {
		case quick && r.NextBlock(block):
			s, p := &block.Columns[0], &block.Columns[1]
			for row := range block.Rows {
				name := block.Text(0, row)
				if s.Whole[row] >= 0 {
					name = strconv.Itoa(int(s.Whole[row]))
				}
				got = append(got, fmt.Sprint(block.Line+row, name, p.Value[row], p.Rounding[row], block.Columns[2].Value[row], block.Columns[3].Flag[row]))
			}
			shortcuts += block.Rows
		case r.Next():
			p, rounding := r.Probability(1)
			got = append(got, fmt.Sprint(r.Line(), r.Text(0), p, rounding, r.Number(2), r.Bool(3)))
		default:
			return append(got, fmt.Sprint(r.Err())), shortcuts
		}
	}
}

func TestTheShortcutChangesNothing(t *testing.T) {
	random, total := rand.New(rand.NewPCG(1, 1)), 0
	pick := func(usual []string, odd ...string) string {
		if random.IntN(25) == 0 {
			return odd[random.IntN(len(odd))]
		}
		return usual[random.IntN(len(usual))]
	}
	for range 2000 {
		separator, ending := pick([]string{",", ";"}, "\t"), pick([]string{"\n", "\r\n"}, "\r")
		text := strings.Join([]string{"s", "note", "p", "r", "end"}, separator) + ending
		for range 30 {
			text += strings.Join([]string{
				pick([]string{"0", "7", "1234567", strconv.Itoa(random.IntN(100000))}, "007", "12345678", "-1", "1.0", "a1", "1a", " 2", `"3"`, "", "#", "9:", "'=x", "s"),
				pick([]string{"x", "", "a-long-note-indeed"}, "a b", `"q;,"`, "é"),
				pick([]string{"1", "0.5", "0.25", "0.3333333333333333"}, "1/3", "5%", "1e-3", "0,5", "1.000", "-0.5", ""),
				pick([]string{"-1", "10", "2.5", "123456789.25"}, "1.250", "1,250", "-0", "+3", "x"),
				pick([]string{"0", "1"}, "true", "", "2", "10", "0"+separator),
			}, separator) + pick([]string{ending}, ending+ending, " "+ending)
		}
		want, _ := readAll(t, text, false)
		got, shortcuts := readAll(t, text, true)
		if total += shortcuts; !slices.Equal(got, want) {
			t.Fatalf("%q:\n got %v\nwant %v", text, got, want)
		}
	}
	if total < 10000 {
		t.Errorf("only %d rows took the shortcut", total)
	}
}

func TestBothWaysMarkTheSameBytes(t *testing.T) {
	text := make([]byte, 1024)
	for i := range text {
		text[i] = byte(i + i/256)
	}
	for _, separator := range []byte(",;\t") {
		var want []uint16
		for i, c := range text {
			if c == separator || c <= '"' || c > 127 {
				want = append(want, uint16(i+1))
			}
		}
		for _, find := range []func([]uint16, string, byte) int{findCells, findCellsGo} {
			got := make([]uint16, len(text)+8)
			if got = got[:find(got, string(text), separator)]; !slices.Equal(got, want) {
				t.Errorf("separator %q: got %v, want %v", separator, got, want)
			}
		}
	}
}
