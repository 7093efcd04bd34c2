package table

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

const (
	separators = ",;\t|"
	// maxTitleLines bounds the search for a header. Settings do not count.
	maxTitleLines = 200
)

// ErrNotText reports NUL bytes, as in a binary file or UTF-16 with no byte-order mark.
var ErrNotText = errors.New("the file holds bytes that are not text")

// A Setting is a "# key: value" line above the header. Key is in lower case.
type Setting struct {
	Key, Value string
	Line       int
}

func (r *Reader) findHeader() error {
	known := map[string]int{}
	for c, column := range r.columns {
		for _, name := range append([]string{column.Name}, column.Aliases...) {
			known[simplify(name)] = c
		}
	}
	var above strings.Builder
	var nearest headerMiss
	for titles := 0; titles < maxTitleLines; {
		r.line = r.scanner.line
		for _, separator := range []byte(separators) {
			trial := r.scanner
			trial.separator = separator
			cells, err := trial.scan(nil)
			if err != nil {
				continue // A title may hold any quotes; rawLine reports other faults.
			}
			miss := r.matchHeader(cells, known)
			if len(miss.missing) == 0 && miss.found > 0 {
				r.scanner = trial
				r.Settings = readSettings(above.String(), separator)
				return r.adoptHeader(cells, known)
			}
			if miss.found > nearest.found {
				nearest = miss
			}
		}
		line, err := r.scanner.rawLine()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return &Error{r.line, err}
		} else if strings.ContainsRune(line, 0) {
			return &Error{r.line, ErrNotText}
		}
		above.WriteString(line)
		if !strings.HasPrefix(strings.TrimLeft(line, ` "`), "#") {
			titles++
		}
	}
	return r.noHeader(nearest, above.String())
}

// A headerMiss says how near a line came to being the header.
type headerMiss struct {
	line, found int
	cells       []string
	missing     []string
}

func (r *Reader) matchHeader(cells []string, known map[string]int) headerMiss {
	miss := headerMiss{line: r.line, cells: cells}
	present := make([]bool, len(r.columns))
	for _, cell := range cells {
		if c, ok := known[simplify(cell)]; ok {
			present[c] = true
			miss.found++
		} else if c := slices.IndexFunc(r.columns, func(column Column) bool { return column.standsIn(cell) }); c >= 0 {
			present[c] = true
		}
	}
	for c, column := range r.columns {
		if column.Required && !present[c] {
			miss.missing = append(miss.missing, column.Name)
		}
	}
	return miss
}

func (r *Reader) noHeader(nearest headerMiss, text string) error {
	if nearest.found > 0 {
		return &Error{nearest.line, fmt.Errorf("the header has no column for %s; it has %.200q",
			strings.Join(nearest.missing, " or "), strings.Join(nearest.cells, ", "))}
	}
	if strings.TrimSpace(text) == "" {
		return errors.New("the file is empty")
	}
	return fmt.Errorf("found no header: one line must name the columns %s, with commas, semicolons or tabs between them",
		strings.Join(r.matchHeader(nil, nil).missing, ", "))
}

func (r *Reader) adoptHeader(cells []string, known map[string]int) error {
	for cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	r.header, r.wanted = cells, slices.Repeat([]int{-1}, len(cells))
	r.position = make([]int, len(r.columns))
	for c := range r.position {
		r.position[c] = -1
	}
	for at, cell := range cells {
		switch c, ok := known[simplify(cell)]; {
		case ok && r.Has(c):
			return &Error{r.line, fmt.Errorf("columns %q and %q both give the %s", cells[r.position[c]], cell, r.columns[c].Name)}
		case ok:
			r.position[c], r.wanted[at] = at, c
		case cell != "":
			r.Ignored = append(r.Ignored, cell)
		}
	}
	for c, column := range r.columns {
		if spare := slices.IndexFunc(r.Ignored, column.standsIn); spare >= 0 && !r.Has(c) {
			at := slices.Index(cells, r.Ignored[spare])
			r.position[c], r.wanted[at], r.Ignored = at, c, slices.Delete(r.Ignored, spare, spare+1)
		}
	}
	return nil
}

func (c Column) standsIn(heading string) bool {
	return c.StandIn != "" && simplify(heading) == c.StandIn
}

// simplify keeps a heading's letters, digits and primes, in lower case.
func simplify(heading string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || c == '\'' {
			return unicode.ToLower(c)
		}
		return -1
	}, heading)
}

// readSettings undoes the quotes and padding that a spreadsheet gives to a setting.
func readSettings(text string, separator byte) []Setting {
	var settings []Setting
	lines := textScanner(text, separator)
	for lines.text != "" {
		line := lines.line
		cells, err := lines.scan(nil)
		if err != nil {
			_, _ = lines.rawLine() // Skip a title with stray quotes; text in memory cannot fail to be read.
			continue
		}
		for len(cells) > 1 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		rest, isComment := strings.CutPrefix(strings.Join(cells, string(separator)), "#")
		if at := strings.IndexAny(rest, ":="); isComment && at >= 0 {
			value := strings.TrimPrefix(rest[at+1:], string(separator))
			settings = append(settings, Setting{simplify(rest[:at]), strings.TrimSpace(value), line})
		}
	}
	return settings
}
