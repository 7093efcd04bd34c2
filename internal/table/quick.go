package table

import "math/bits"

// A Cell is a wanted column's content in a row of plain numbers.
type Cell struct {
	// Whole is a Text column's number, of at most seven digits, or a Flag's 0 or 1.
	Whole int
	// Value and Rounding are what Probability returns for a numeric column.
	Value, Rounding float64
}

// NextQuick is a shortcut for the commonest rows of large files, in which every
// name is a whole number and every number is plain. It reads such a row into
// cells, by wanted column. On any other row it does nothing and returns false, and
// the caller goes on with Next, which would have given the same values.
func (r *Reader) NextQuick(cells []Cell) bool {
	s := &r.scanner
	text, at, separator, last := s.text, 0, s.separator, len(r.wanted)-1
	if r.err != nil || s.offset() >= r.stop || r.marks.doubtful != "" || s.line%4096 == 0 {
		return false
	}
	for position, column := range r.wanted {
		if at+16 > len(text) {
			return false
		}
		word, length := wordAt(text, at), 0
		if column < 0 {
			length = plainLength(text[at:], separator)
		} else if kind := r.columns[column].Kind; kind == Text || kind == Flag {
			digits := word ^ (ones * '0')
			length = bits.TrailingZeros64(notDigits(digits)) >> 3
			whole := int(byte(digits))
			if length != 1 {
				if uint(length-2) >= 6 || whole == 0 {
					return false
				}
				whole = digitsValue(digits << ((64 - 8*uint(length)) & 63))
			}
			if cells[column].Whole = whole; kind == Flag && whole > 1 {
				return false
			}
		} else {
			key := uint64(0)
			if length = bits.TrailingZeros64(specials(word, separator)) >> 3; length < 8 {
				key = packed(word, length)
			} else {
				length = plainLength(text[at:], separator)
			}
			n, known := r.recent[column].find(key, text[at:at+length])
			if !known {
				*n = readPlain(text[at : at+length])
				n.ok = n.ok && (n.mark != '.' || r.marks.point) && (n.mark != ',' || r.marks.comma)
			}
			if !n.ok || n.value < 0 && kind == Probability {
				return false
			}
			cells[column].Value, cells[column].Rounding = n.value, n.rounding
		}
		if at += length + 1; at+1 > len(text) || (text[at-1] == separator) == (position == last) {
			return false
		}
	}
	if text[at-1] == '\r' && text[at] == '\n' {
		at++
	} else if text[at-1] != '\n' {
		return false
	}
	r.line, s.line, s.text = s.line, s.line+1, text[at:]
	return true
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

// wordAt returns eight bytes, the first one lowest.
func wordAt(text string, at int) uint64 {
	t := text[at : at+8]
	return uint64(t[0]) | uint64(t[1])<<8 | uint64(t[2])<<16 | uint64(t[3])<<24 |
		uint64(t[4])<<32 | uint64(t[5])<<40 | uint64(t[6])<<48 | uint64(t[7])<<56
}

// specials sets a byte's high bit if it is the separator, a quote or below, or not ASCII.
func specials(word uint64, separator byte) uint64 {
	low := word &^ highs
	return (^((low ^ ones*uint64(separator)) + ones*0x7f) | ^(low + ones*(0x7f-'"')) | word) & highs
}

// plainLength counts the bytes before the first special one, or all of them if the text ends too soon to tell.
func plainLength(text string, separator byte) int {
	for at := 0; at+8 <= len(text); at += 8 {
		if marks := specials(wordAt(text, at), separator); marks != 0 {
			return at + bits.TrailingZeros64(marks)>>3
		}
	}
	return len(text)
}

// packed keeps a word's first bytes, up to seven, with their count on top.
func packed(word uint64, length int) uint64 {
	return word&(1<<(8*uint(length)&63)-1) | uint64(length)<<56
}

// notDigits sets the high bit of each byte above 9.
func notDigits(digits uint64) uint64 { return (digits&^highs + ones*(0x80-10) | digits) & highs }

// digitsValue reads eight digits, one in each byte, by merging neighbours three times.
func digitsValue(digits uint64) int {
	digits = digits * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	digits = digits * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int(digits * (10000<<32 + 1) >> 32)
}
