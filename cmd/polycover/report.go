package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/report"
)

// reportFlag goes with every command that has something to show.
type reportFlag struct {
	Report string `placeholder:"FILE.html" help:"Save a page of pictures that works offline."`
}

// AfterApply hands the path to the console, which checks and saves it with the other outputs.
func (f *reportFlag) AfterApply(c *console, line *kong.Context) error {
	if slices.Contains([]string{".pdf", ".png", ".jpg", ".svg", ".csv", ".json", ".npz"}, format.Extension(f.Report)) {
		return fmt.Errorf("--report writes a web page, so give a name such as report.html, not %s", shown(f.Report))
	}
	c.report, c.line = f.Report, line
	return nil
}

// An illustrated result can fill in a report. What it works out for pictures alone stops with the context.
type illustrated interface {
	illustrate(context.Context, *report.Page)
}

// drawingTime limits the work that only pictures need.
const drawingTime = 10 * time.Second

// saveReport runs once the other files are safe. It draws even after Ctrl-C, in less time, so that the result is kept.
func (c *console) saveReport(r result) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // The result has yet to be printed.
			err = fmt.Errorf("cannot draw %s: %v", c.report, cause)
		}
	}()
	c.progress("drawing the report")
	parent, limit := c.ctx, drawingTime
	if c.ctx.Err() != nil {
		parent, limit = context.WithoutCancel(c.ctx), drawingTime/10
	}
	ctx, cancel := context.WithTimeout(parent, limit)
	defer cancel()
	page := &report.Page{Notes: c.notes, Command: commandText(c.line.Args)}
	r.(illustrated).illustrate(ctx, page)
	page.Title = "polycover " + c.line.Selected().Path() + " · " + page.Title
	page.Settings = append(page.Settings, settingsOf(c.line, page.Settings)...)
	var html bytes.Buffer
	if err := page.WriteHTML(&html); errors.Is(err, report.ErrPicture) {
		c.note(fmt.Sprintf("in %s, %v", c.report, err))
	} else if err != nil {
		return err
	}
	return c.save(output{&c.report, func(w io.Writer) error {
		_, err := html.WriteTo(w)
		return err
	}})
}

// commandText quotes the arguments for a POSIX shell.
func commandText(arguments []string) string {
	plain, words := regexp.MustCompile(`^[\w@%+=:,./-]+$`), []string{"polycover"}
	for _, word := range arguments {
		if shown(word) != word {
			word = "$'" + strings.ReplaceAll(strings.TrimSuffix(shown(word)[1:], `"`), "'", `\'`) + "'"
		} else if !plain.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// settingsOf lists the arguments and flags that have a value, defaults included, unless they are known already.
func settingsOf(line *kong.Context, known []report.Setting) (settings []report.Setting) {
	values := slices.Clone(line.Selected().Positional)
	for _, flag := range line.Selected().Flags {
		values = append(values, flag.Value)
	}
	for _, value := range values {
		listed := slices.ContainsFunc(known, func(s report.Setting) bool { return s.Name == value.Name })
		if !listed && value.Name != "report" && (value.Name == "seed" || !value.Target.IsZero()) {
			target := reflect.Indirect(value.Target)
			text := fmt.Sprint(target)
			if target.Kind() == reflect.Slice || target.Kind() == reflect.Map {
				text = strings.TrimSuffix(text[strings.Index(text, "[")+1:], "]")
			}
			if text != "" {
				settings = append(settings, report.Setting{Name: value.Name, Value: text})
			}
		}
	}
	return append(settings, report.Setting{Name: "version", Value: version})
}

// atlasFor adds what the model says of itself to the page's settings.
func atlasFor(p *report.Page, m *mdp.Model) *report.Atlas {
	p.Settings = append(p.Settings, report.Setting{Name: "states", Value: fmt.Sprint(m.NumStates())})
	if discount, ok := m.Discount(); ok {
		p.Settings = append(p.Settings, report.Setting{Name: "discount", Value: fmt.Sprint(discount)})
	}
	if first := slices.IndexFunc(m.Start(), func(chance float64) bool { return chance > 0 }); first >= 0 {
		start := "state " + brief(m.States().Name(first))
		if m.Start()[first] < 1 {
			start += " (" + report.Percent(m.Start()[first]) + "), and others"
		}
		p.Settings = append(p.Settings, report.Setting{Name: "episodes begin in", Value: start})
	}
	return report.NewAtlas(m)
}

func figure(label, value, basis string) report.Figure {
	return report.Figure{Label: label, Value: value, Basis: basis}
}

func section(title, text string, pictures ...report.Picture) report.Section {
	return report.Section{Title: title, Text: text, Pictures: pictures}
}

// prose gives a page the words of a summary.
func prose(write func(*page)) string {
	var p page
	write(&p)
	return strings.Join(strings.Fields(p.String()), " ")
}

func capital(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// brief keeps a name from swamping a sentence.
func brief(name string) string {
	if runes := []rune(name); len(runes) > 60 {
		return string(runes[:40]) + "…" + string(runes[len(runes)-19:])
	}
	return name
}
