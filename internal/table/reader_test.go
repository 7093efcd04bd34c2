package table

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func read(text string) string {
	rows, err := NewReader(context.Background(), strings.NewReader(text), []Column{{Name: "name", Required: true}, {Name: "x", Required: true, Kind: Number}})
	if err != nil {
		return err.Error()
	}
	var got []string
	for rows.Next() {
		got = append(got, fmt.Sprint(rows.Name(0), "=", rows.Number(1)))
	}
	if rows.Err() != nil {
		return rows.Err().Error()
	}
	return strings.Join(got, " ") + "."
}

func TestReader(t *testing.T) {
	for text, want := range map[string]string{
		"Title\r\n\r\nX\tName\r\n 1/4 \t a \r\n\t\r\n80%\tb": "a=0.25 b=0.8.",
		"name,x\n\"a,\"\"b\",1e-3\nname,x\n'=c,\u22122\n":    `a,"b=0.001 =c=-2.`,
		"name;x\na;1,000\nb;0,5\n":                           "a=1 b=0.5.",
		"name;x\na;1,000\nb;0.5\n":                           "a=1000 b=0.5.",
		"name;x\na;1,000\n":                                  `line 2: "1,000" could mean 1 or 1000`,
		"name,x\na,1,5\n":                                    "line 2: the row has 3 cells",
		"name,x\n\"a\nb\",1\nc,nan\n":                        `line 4: x "nan" is not a finite number`,
		"name,x\n\"a,1\n":                                    "line 2: a quote is opened",
		"name,y\n":                                           "line 1: the header has no column for x",
		"name,x\n" + strings.Repeat("a", 4*maxRecord):        "line 2: the row is longer",
		"": "the file is empty",
	} {
		if got := read(text); !strings.HasPrefix(got, want) {
			t.Errorf("%.60q: got %q, want %q", text, got, want)
		}
	}
}

// FuzzSplit holds the fast splitter to the general one.
func FuzzSplit(f *testing.F) {
	f.Add("a,bc,,1\r\n\"x\",2\nlonger,than,eight\n        ", uint8(0))
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		fast := scanner{text: text, last: &chunk{err: io.EOF}, separator: separators[choice%4]}
		general := fast
		if got, ok := fast.splitPlain(nil); ok {
			if want, err := general.split(nil); err != nil || !slices.Equal(got, want) || fast != general {
				t.Fatalf("got %q, want %q (%v)", got, want, err)
			}
		}
	})
}

func ExampleParseNumber() {
	fmt.Println(ParseNumber("0,25", Probability))
	// Output: 0.25 0.005 <nil>
}
