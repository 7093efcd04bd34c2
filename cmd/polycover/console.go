package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"
	"github.com/jedib0t/go-pretty/v6/table"
	"golang.org/x/term"
)

// A console is what every command's Run receives: where to print, and how.
// Results go to stdout, notes and progress to stderr.
type console struct {
	ctx            context.Context
	stdout, stderr io.Writer
	json, quiet    bool
	report         string        // where to save the page, if anywhere
	line           *kong.Context // for the page to quote

	notes       []string
	inputs      []string // files that no output may replace
	hasProgress bool
}

// common holds the JSON fields of every result. Results embed it.
type common struct {
	Notes      []string `json:"notes"`
	Stopped    string   `json:"stopped"`
	ReportFile string   `json:"report_file,omitempty"`
}

func (c *common) complete(notes []string, report string) {
	c.Notes, c.ReportFile = append([]string{}, notes...), report
}

// A result is a command's answer. Its exported fields are the JSON.
type result interface {
	complete(notes []string, report string)
	summarise(*page)
}

// note records and shows something that was assumed.
func (c *console) note(notes ...string) {
	c.notes = append(c.notes, notes...)
	for _, note := range notes {
		if !c.quiet {
			c.clearProgress()
			_, _ = fmt.Fprintln(c.stderr, "note:", note)
		}
	}
}

// progress shows one line, in place, if stderr is a terminal.
func (c *console) progress(format string, values ...any) {
	if file, ok := c.stderr.(*os.File); ok && !c.quiet && term.IsTerminal(int(file.Fd())) {
		_, _ = fmt.Fprintf(file, "\r\x1b[K"+format, values...)
		c.hasProgress = true
	}
}

func (c *console) clearProgress() {
	if c.hasProgress {
		c.progress("")
		c.hasProgress = false
	}
}

// print saves a result's report, if one was asked for, and writes the result even if that fails.
func (c *console) print(r result) error {
	var failure error
	if c.report != "" {
		if failure = c.saveReport(r); failure != nil {
			c.report = ""
			if h := c.handover(); h != nil && h.View { // Nobody asked for this page.
				c.note(fmt.Sprintf("the notebook shows no report: %v", failure))
				failure = nil
			}
		}
	}
	return cmp.Or(c.write(r), failure)
}

// write gives a result as JSON or as its summary.
func (c *console) write(r result) error {
	c.clearProgress()
	if c.json {
		r.complete(c.notes, c.report)
		return json.NewEncoder(c.stdout).Encode(r)
	}
	var p page
	r.summarise(&p)
	p.saved("report", c.report)
	_, err := io.WriteString(c.stdout, p.String())
	return err
}

// A number is a float64 whose JSON is null if it is not finite.
type number float64

func (n number) MarshalJSON() ([]byte, error) {
	if math.IsInf(float64(n), 0) || math.IsNaN(float64(n)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

// interval is the JSON of a pair of bounds.
type interval struct {
	Lower number `json:"lower"`
	Upper number `json:"upper"`
}

// A page collects a summary.
type page struct {
	strings.Builder
	listsFiles bool
}

func (p *page) line(format string, values ...any) { _, _ = fmt.Fprintf(p, format+"\n", values...) }

// table adds aligned, indented rows under a header, which may be nil.
func (p *page) table(header []any, rows [][]any) {
	style := table.StyleDefault
	style.Options, style.Format = table.OptionsNoBordersAndSeparators, table.FormatOptions{}
	style.Box.PaddingLeft, style.Box.PaddingRight = "  ", ""
	writer := table.NewWriter()
	writer.SetStyle(style)
	writer.SuppressTrailingSpaces()
	if header != nil {
		writer.AppendHeader(header)
	}
	for _, row := range rows {
		writer.AppendRow(row)
	}
	p.line("%s", writer.Render())
}

// shown keeps a user's name from acting on the terminal.
func shown(name string) string {
	if strings.ContainsFunc(name, func(c rune) bool { return !unicode.IsGraphic(c) }) {
		return strconv.Quote(name)
	}
	return name
}

// counted writes "1 policy" or "2 policies".
func counted(count int, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return strconv.Itoa(count) + " " + many
}

// roundedUp writes an upper bound in four digits, so that it stays a bound.
func roundedUp(x float64) string { return roundedToward(x, 1, 4) }

// roundedDown writes a lower bound in four digits, so that it stays a bound.
func roundedDown(x float64) string { return roundedToward(x, -1, 4) }

func roundedToward(x, direction float64, digits int) string {
	if math.IsInf(x, 0) {
		return strings.TrimPrefix(strings.Replace(fmt.Sprint(x), "Inf", "infinity", 1), "+")
	}
	nearest, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	if (x-nearest)*direction > 0 {
		nearest += direction * math.Pow10(int(math.Floor(math.Log10(math.Abs(x))))+1-digits)
	}
	if size := math.Abs(nearest); size >= math.Pow10(digits) && size < 1e7 {
		return strconv.FormatFloat(nearest, 'f', 0, 64)
	}
	return strconv.FormatFloat(nearest, 'g', digits, 64)
}
