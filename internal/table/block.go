package table

import (
	"slices"
	"strings"
)

const (
	blockBytes = 8192 // A block's text and columns stay in the first cache.
	// slowLines are left to Next after a row that is not plain, so that little work is wasted on a file of them.
	slowLines = 512
)

// A Block holds consecutive plain rows, column by column. A plain row has a cell for
// every heading, no quotes, spaces or empty names, and numbers with one meaning.
type Block struct {
	Rows, Line int // the count, and the line of the first
	// Columns are the wanted ones. One that the table lacks holds zeros.
	Columns []Cells

	text     string
	position []int
	starts   []uint16 // of every cell, and of what follows the last
	stride   int      // cells in a row; CRLF makes an empty one
}

// Cells are one column of a block. Its kind says which fields are filled.
type Cells struct {
	// Whole is the number that a Text or Count cell spells in up to seven digits, or -1.
	Whole []int32
	// Value and Rounding are what Probability returns.
	Value, Rounding []float64
	Flag            []bool
}

// Text is Reader.Text for a row of the block.
func (b *Block) Text(column, row int) string {
	return unescape(b.cell(row*b.stride + b.position[column]))
}

func (b *Block) cell(i int) string { return b.text[b.starts[i] : b.starts[i+1]-1] }

// AppendLines appends each row's line number.
func (b *Block) AppendLines(lines []int32) []int32 {
	for row := range b.Rows {
		lines = append(lines, int32(b.Line+row))
	}
	return lines
}

// NextBlock is a shortcut for large files, which reads many plain rows at once.
// If it returns false it has read nothing, and the caller goes on with Next,
// which would have given the same values. The table must have a column of
// numbers, since that tells data from comments and repeats of the header.
func (r *Reader) NextBlock(b *Block) bool {
	s := &r.scanner
	// A word is read from the start of every cell, so the text must go on for that long.
	length := int(min(blockBytes, int64(len(s.text)-8), r.stop-s.offset())) &^ 63
	if length <= 0 || s.line < r.blockAt || r.err != nil || r.marks.doubtful != "" {
		return false
	} else if r.err = r.ctx.Err(); r.err != nil {
		return false
	}
	b.text, b.position, b.Line = s.text, r.position, s.line
	hoped := b.split(length, s.separator, len(r.header))
	b.Columns = resized(b.Columns, len(r.columns))
	for _, fill := range []bool{true, false} { // The second pass cuts all to the rows that every column took.
		for column := range r.columns {
			if b.Columns[column].resize(r.columns[column].Kind, b.Rows, !r.Has(column)); fill && r.Has(column) {
				b.Rows = r.fill(b, column)
			}
		}
	}
	if b.Rows < hoped || b.Rows == 0 {
		r.blockAt = s.line + b.Rows + slowLines
	}
	if b.Rows > 0 {
		r.line, s.line, s.text = s.line+b.Rows-1, s.line+b.Rows, s.text[b.starts[b.Rows*b.stride]:]
	}
	return b.Rows > 0
}

func resized[T any](list []T, length int) []T { return slices.Grow(list[:0], length)[:length] }

func (c *Cells) resize(kind Kind, rows int, absent bool) {
	switch kind {
	case Text, Count:
		c.Whole = resized(c.Whole, rows)
	case Flag:
		c.Flag = resized(c.Flag, rows)
	case Number, Probability:
		c.Value, c.Rounding = resized(c.Value, rows), resized(c.Rounding, rows)
	}
	if absent {
		clear(c.Flag)
	}
}

// split finds the cells of the leading rows that have the right shape. It returns how many there would be if all had.
func (b *Block) split(length int, separator byte, width int) (hoped int) {
	b.starts = resized(b.starts, blockBytes+9)
	count := 1 + findCells(b.starts[1:], b.text[:length], separator)
	text, starts, stride := b.text, b.starts[:count], width
	if width < count && text[starts[width]-1] == '\r' {
		stride++
	}
	rows := 0
	for i := stride; i < count && text[starts[i]-1] == '\n' && (stride == width || text[starts[i]-2] == '\r'); i += stride {
		rows++
	}
	// The ends of lines are accounted for, so this count leaves no room for any other special byte.
	for strings.Count(text[:starts[rows*stride]], string(rune(separator))) != rows*(width-1) {
		rows /= 2
	}
	b.Rows, b.stride = rows, stride
	return (count - 1) / stride
}

// fill reads a column, and returns the number of rows before the first that is not plain.
func (r *Reader) fill(b *Block, column int) int {
	cells, first := &b.Columns[column], r.position[column]
	switch kind := r.columns[column].Kind; kind {
	case Text, Count:
		return b.fillWhole(cells.Whole, first, kind == Text)
	case Flag:
		return b.fillFlags(cells.Flag, first)
	default:
		return b.fillNumbers(cells, first, &r.recent[column], r.marks, kind == Number)
	}
}

func (b *Block) fillWhole(wholes []int32, i int, anyText bool) int {
	text, starts, stride := b.text, b.starts, b.stride
	for row := range wholes {
		at := int(starts[i])
		length, digits := uint(int(starts[i+1])-at-1), wordAt(text, at)^ones*'0'
		shifted := digits << ((64 - 8*length) & 63)
		switch i += stride; {
		case length-1 < 7 && notDigits(shifted) == 0 && (byte(digits) != 0 || length == 1):
			wholes[row] = int32(digitsValue(shifted))
		case length == 0 || !anyText:
			return row
		default:
			wholes[row] = -1
		}
	}
	return len(wholes)
}

func (b *Block) fillFlags(flags []bool, i int) int {
	previous, value, err := "", false, error(nil)
	for row := range flags {
		if cell := b.cell(i + row*b.stride); cell != previous {
			if value, err = ParseBool(cell); err != nil {
				return row
			}
			previous = cell
		}
		flags[row] = value
	}
	return len(flags)
}

func (b *Block) fillNumbers(cells *Cells, i int, recent *recentNumbers, seen marks, signed bool) int {
	text, starts, stride, values, roundings := b.text, b.starts, b.stride, cells.Value, cells.Rounding[:len(cells.Value)]
	for row := range values {
		at, end, key := int(starts[i]), int(starts[i+1])-1, uint64(0)
		if i += stride; end-at < 8 {
			key = packed(wordAt(text, at), end-at)
		}
		slot := recent.slot(key)
		n, known := &slot.reading, slot.key == key && slot.ok
		if !known {
			n, known = recent.find(key, text[at:end])
		}
		if !known {
			*n = readPlain(text[at:end])
			// A mark's first sighting is left to Next, which records it.
			if n.ok = n.ok && (n.mark != '.' || seen.point) && (n.mark != ',' || seen.comma); !n.ok {
				return row
			}
		}
		if n.value < 0 && !signed {
			return row
		}
		values[row], roundings[row] = n.value, n.rounding
	}
	return len(values)
}
