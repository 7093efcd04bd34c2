package report

import (
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// text spells out the characters that a browser would drop or obey, such as a
// right-to-left override. The templates then escape the markup.
func text(s string) string { return spelled(s, 4000) }

// shortName is text for a label.
func shortName(s string) string { return spelled(s, 100) }

// rowName is text for a label that shares its line with a picture.
func rowName(s string) string { return spelled(s, 44) }

// headline is text whose numbers do not break at a minus sign.
func headline(s string) template.HTML {
	words := strings.Split(template.HTMLEscapeString(text(s)), " ")
	for i, word := range words {
		if strings.Contains(word, "-") && len(word) <= 20 {
			words[i] = `<span class="whole">` + word + "</span>"
		}
	}
	return template.HTML(strings.Join(words, " "))
}

// spelled keeps both ends of a long text, since names often differ only in the last letters.
func spelled(s string, most int) string {
	if utf8.RuneCountInString(s) > most {
		runes := []rune(s)
		s = string(runes[:most*2/3]) + "…" + string(runes[len(runes)-most/3:])
	}
	var out strings.Builder
	for _, c := range s {
		if unicode.IsGraphic(c) || c == '\u200c' || c == '\u200d' { // Persian and emoji need the joiners.
			out.WriteRune(c)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		}
	}
	return out.String()
}

// Number writes x to the nearest four digits, or more if it is whole. It is not for bounds.
func Number(x float64) string {
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return "unknown"
	case math.IsInf(x, 0):
		return strings.NewReplacer("+", "", "Inf", "infinity").Replace(fmt.Sprint(x))
	case size >= 1000 && size < 1e7:
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x+0, 'g', 4, 64)
}

// Percent writes a share. It says 0% and 100% only of those.
func Percent(share float64) string {
	switch {
	case math.IsNaN(share):
		return "unknown"
	case share > 0 && share < 1e-5:
		return "<0.001%"
	case share >= 0.995 && share < 1-1e-9:
		return ">99%"
	case share >= 0.1:
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	return fmt.Sprintf("%.2g%%", 100*max(share, 0))
}

func written(x float64, isShare bool) string {
	if isShare {
		return Percent(x)
	}
	return Number(x)
}

// sentences joins those that are not empty.
func sentences(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, " ")
}

// maxRows is the most rows that a picture shows.
const maxRows = 25

// firstRows cuts a long list, and returns a sentence that says so.
func firstRows[T any](rows []T) ([]T, string) {
	if len(rows) <= maxRows {
		return rows, ""
	}
	return rows[:maxRows], fmt.Sprintf("The first %d of %d rows are shown.", maxRows, len(rows))
}
