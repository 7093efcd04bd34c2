package table

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// marks records what a file has shown about its decimal mark.
type marks struct {
	point, comma bool
	// doubtful is the first number whose reading rests on that evidence.
	doubtful     string
	doubtfulLine int
}

// A reading is one way to understand a written number.
type reading struct {
	value    float64
	rounding float64 // half a unit of the last decimal written; 0 for integers and fractions
	mark     byte    // the decimal mark that this reading implies, or 0
	ok       bool
}

// Number reads a finite number.
func (r *Reader) Number(column int) float64 { return r.number(column).value }

// Probability reads a number that is not negative. It also returns how far
// rounding to the digits written may have moved it.
func (r *Reader) Probability(column int) (probability, rounding float64) {
	n := r.number(column)
	if n.value < 0 {
		r.Fail(fmt.Errorf("%s %v is negative", r.columns[column].Name, n.value))
	}
	return n.value, n.rounding
}

func (r *Reader) number(column int) *reading {
	cell := r.cells[r.position[column]]
	recent, known := r.recent[column].find(shortKey(cell), cell)
	if !known {
		*recent = r.readNumber(column, cell)
	}
	return recent
}

func (r *Reader) readNumber(column int, cell string) reading {
	n, other := readPlain(cell), reading{}
	if !n.ok {
		n, other = readings(cell, r.columns[column].Kind)
	}
	switch {
	case !n.ok && cell == "":
		r.failEmpty(column)
	case !n.ok:
		r.Fail(fmt.Errorf("%s %.40q is not a finite number", r.columns[column].Name, cell))
	case other.ok:
		if r.marks.doubtful == "" {
			r.marks.doubtful, r.marks.doubtfulLine = strings.Clone(cell), r.line
			r.settleMark(cell)
		}
		if r.marks.comma {
			n = other
		}
	default:
		r.marks.see(n.mark)
	}
	if r.marks.doubtful != "" && r.marks.point == r.marks.comma && r.err == nil {
		r.err = &Error{r.marks.doubtfulLine, twoWays(r.marks.doubtful)}
	}
	return n
}

const recentBits = 6

// recentNumbers holds a column's latest short cells and its last long one, which later rows often repeat.
type recentNumbers struct {
	short    [1 << recentBits]shortNumber
	longCell string
	long     reading
}

type shortNumber struct {
	key uint64
	reading
}

func (r *recentNumbers) slot(key uint64) *shortNumber {
	return &r.short[key*0x9e3779b97f4a7c15>>(64-recentBits)]
}

// find returns the place for a cell's reading. Unless it is known, the caller must fill it.
func (r *recentNumbers) find(key uint64, cell string) (place *reading, known bool) {
	if key == 0 {
		known, r.longCell = r.longCell == cell, cell
		return &r.long, known && r.long.ok
	}
	slot := r.slot(key)
	known, slot.key = slot.key == key, key
	return &slot.reading, known && slot.ok
}

// shortKey packs a cell of up to seven bytes and its length. It is 0 for other cells.
func shortKey(cell string) (key uint64) {
	if len(cell) > 7 {
		return 0
	}
	for i := len(cell) - 1; i >= 0; i-- {
		key = key<<8 | uint64(cell[i])
	}
	return packed(key, len(cell))
}

func (m *marks) see(mark byte) {
	m.point = m.point || mark == '.'
	m.comma = m.comma || mark == ','
}

func twoWays(cell string) error {
	point, comma := readings(cell, Number)
	small, large := point.value, comma.value
	if math.Abs(small) > math.Abs(large) {
		small, large = large, small
	}
	return fmt.Errorf("%q could mean %v or %v, and the other numbers do not settle it: write %s0 or %v",
		cell, small, large, cell, large)
}

// settleMark reads ahead until some number shows the file's decimal mark.
func (r *Reader) settleMark(doubtful string) {
	if r.scanner.separator == ',' && !r.marks.comma && !strings.Contains(doubtful, ",") {
		r.marks.point = true
	}
	ahead, cells := r.scanner, append([]string(nil), r.cells...)
	for err := error(nil); err == nil && !r.marks.point && !r.marks.comma && r.ctx.Err() == nil; cells, err = ahead.scan(cells) {
		for c, at := range r.position {
			if kind := r.columns[c].Kind; (kind == Number || kind == Probability) && at >= 0 && at < len(cells) {
				if n, other := readings(cells[at], kind); !other.ok {
					r.marks.see(n.mark)
				}
			}
		}
	}
}

// ParseNumber reads a number outside a table's rows, in any form that a cell may take.
func ParseNumber(text string, kind Kind) (value, rounding float64, err error) {
	n, other := readings(trim(text), kind)
	if !n.ok {
		return 0, 0, fmt.Errorf("%.40q is not a finite number", text)
	} else if other.ok {
		return 0, 0, twoWays(text)
	}
	return n.value, n.rounding, nil
}

// ParseDecimal reads a number from a format whose decimal mark is always the point.
func ParseDecimal(text string) (value, rounding float64, err error) {
	n := readPlain(text)
	if !n.ok {
		n = readDecimal(text, '.')
	}
	if !n.ok || strings.ContainsAny(text, ", ") {
		return 0, 0, fmt.Errorf("%.40q is not a finite number", text)
	}
	return n.value, n.rounding, nil
}

// readings returns a cell's meaning. If it has two, as 1,000 does, the first
// takes the point for the decimal mark and the second the comma.
func readings(cell string, kind Kind) (first, second reading) {
	if n := readPlain(cell); n.ok {
		return n, reading{}
	}
	if strings.ContainsAny(cell, "eE") && !strings.ContainsAny(cell, ",/") { // One reading will do for +1.5e-07.
		return readStyled(cell, '.'), reading{}
	}
	point, comma := readStyled(cell, '.'), readStyled(cell, ',')
	switch {
	case !point.ok:
		return comma, reading{}
	case !comma.ok:
		return point, reading{}
	case point.value == comma.value:
		point.mark = 0
		return point, reading{}
	case kind == Probability && comma.value > point.value && comma.value > 1:
		return point, reading{}
	case kind == Probability && point.value > 1:
		return comma, reading{}
	}
	return point, comma
}

var (
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}([.,' ]\d{3})+$`)
	typography    = strings.NewReplacer("\u2212", "-", "\u2013", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", "'")
)

// readStyled reads fractions, percentages, exponents and grouped digits under one decimal mark.
func readStyled(cell string, mark byte) reading {
	if strings.ContainsFunc(cell, func(c rune) bool { return c > 127 }) {
		cell = typography.Replace(cell)
	}
	if top, bottom, isFraction := strings.Cut(cell, "/"); isFraction {
		a, b := readDecimal(trim(top), mark), readDecimal(trim(bottom), mark)
		value := a.value / b.value
		return reading{value: value, mark: max(a.mark, b.mark), ok: a.ok && b.ok && value-value == 0}
	}
	return readDecimal(cell, mark)
}

func readDecimal(cell string, mark byte) reading {
	var n reading
	exponent := 0
	if rest, isPercent := strings.CutSuffix(cell, "%"); isPercent {
		cell, exponent = trim(rest), -2
	}
	if at := strings.IndexAny(cell, "eE"); at >= 0 {
		power, err := strconv.ParseInt(cell[at+1:], 10, 16)
		if err != nil || strings.IndexByte(cell, '.'+','-mark) >= 0 { // Nobody groups digits before an exponent.
			return reading{}
		}
		cell, exponent = cell[:at], exponent+int(power)
	}
	sign := ""
	if cell != "" && (cell[0] == '-' || cell[0] == '+') {
		sign, cell = cell[:1], cell[1:]
	}
	whole, decimals, hasMark := strings.Cut(cell, string(rune(mark)))
	if hasMark || strings.ContainsAny(whole, ".,") {
		n.mark = mark
	}
	if !allDigits(whole) && groupedDigits.MatchString(whole) {
		whole = strings.ReplaceAll(whole, whole[len(whole)-4:len(whole)-3], "")
	}
	if !allDigits(whole) || !allDigits(decimals) || whole+decimals == "" {
		return reading{}
	}
	if places := len(decimals) - exponent; places > 0 {
		n.rounding = halfUnit(places)
	}
	var err error
	n.value, err = strconv.ParseFloat(sign+whole+"."+decimals+"e"+strconv.Itoa(exponent), 64)
	n.ok = !errors.Is(err, strconv.ErrRange)
	return n
}

func allDigits(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c < '0' || c > '9' })
}
