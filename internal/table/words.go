package table

import "math/bits"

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

// findCellsGo lists the offset after each special byte, and returns their count. The
// text's length is a multiple of 64, and starts has room for eight more than that.
func findCellsGo(starts []uint16, text string, separator byte) (count int) {
	for at := 0; at < len(text); at += 8 {
		for marks := specials(wordAt(text, at), separator); marks != 0; marks &= marks - 1 {
			starts[count] = uint16(at + bits.TrailingZeros64(marks)>>3 + 1)
			count++
		}
	}
	return count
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
