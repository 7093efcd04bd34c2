// Package report draws results as one HTML file that works offline: inline SVG
// and CSS, with no script and no request.
//
// A Page leads with an answer, and holds sections of pictures: charts, ranges,
// tables and maps. An Atlas makes the sections that show a model's policies, on
// a map if the model is a grid.
//
// Every string is plain text. Any size of input gives a small page: pictures
// that leave rows out, or merge points, say so.
package report

import (
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"
)

// A Page is a whole report.
type Page struct {
	// Title says what was asked, and Answer what came out, in a sentence.
	Title, Answer string
	// Caution marks an answer that is a no, or that leaves the question open.
	Caution bool
	Figures []Figure
	// Text holds paragraphs that say what the answer means, and how far off it can be.
	Text     []string
	Sections []Section
	// Notes lists what was assumed.
	Notes []string
	// Command and Settings reproduce the result.
	Command  string
	Settings []Setting
}

// A Figure is a headline number. Basis says how it is known, such as "proved" or "estimate".
type Figure struct{ Label, Value, Basis string }

// A Setting is one input of a run.
type Setting struct{ Name, Value string }

// A Section is some pictures under a heading. One with no pictures and no text is left out.
type Section struct {
	Title, Text string
	Pictures    []Picture
}

// A Picture is a Chart, a Ranges, a Table or a Maps.
type Picture interface {
	// draw returns the name of a template, and its data.
	draw() (name string, view any, err error)
}

// ErrPicture marks a page that was written in full, but for a picture that could not be drawn.
var ErrPicture = errors.New("a picture could not be drawn")

//go:embed page.html page.css
var files embed.FS

// Templates are parsed on first use, so that a run with no report pays nothing.
var templates = sync.OnceValue(func() *template.Template {
	functions := template.FuncMap{"text": text, "name": shortName, "rowName": rowName, "headline": headline}
	return template.Must(template.New("").Funcs(functions).ParseFS(files, "page.html", "page.css"))
})

// WriteHTML writes the page. If a picture fails, the page says so in its place, and the error is ErrPicture.
func (p *Page) WriteHTML(w io.Writer) error {
	type drawnSection struct {
		Section
		Drawn []template.HTML
	}
	var sections []drawnSection
	var failures []error
	for _, section := range p.Sections {
		drawn := drawnSection{Section: section}
		for _, picture := range section.Pictures {
			markup, err := render(picture)
			if err != nil {
				failures = append(failures, fmt.Errorf("%w: %w", ErrPicture, err))
				markup = "<p class=caption>This picture could not be drawn.</p>"
			}
			drawn.Drawn = append(drawn.Drawn, markup)
		}
		if section.Text != "" || len(section.Pictures) > 0 {
			sections = append(sections, drawn)
		}
	}
	view := struct {
		*Page
		Drawn []drawnSection
	}{p, sections}
	if err := templates().ExecuteTemplate(w, "page", view); err != nil {
		return err
	}
	return errors.Join(failures...)
}

func render(picture Picture) (markup template.HTML, err error) {
	defer func() {
		// The plotting library reports bad data by panicking.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	name, view, err := picture.draw()
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = templates().ExecuteTemplate(&out, name, view)
	return template.HTML(out.String()), err
}
