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
	for cells := make([]Cell, 4); ; {
		switch {
		case quick && r.NextQuick(cells):
			got = append(got, fmt.Sprint(r.Line(), strconv.Itoa(cells[0].Whole), cells[1].Value, cells[1].Rounding, cells[2].Value, cells[3].Whole == 1))
			shortcuts++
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
				pick([]string{"0", "7", "1234567", strconv.Itoa(random.IntN(100000))}, "007", "12345678", "-1", "1.0", "a1", "1a", " 2", `"3"`, "", "#", "9:"),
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
