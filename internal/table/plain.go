package table

import (
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// readPlain is the fast path, for numbers such as -12, 0.25, 0,25 and 1.5e-07 that have one meaning.
func readPlain(cell string) reading {
	digits := strings.TrimPrefix(cell, "-")
	mantissa, whole := appendDigits(0, digits, 0)
	end, decimals, exponent, n := whole, 0, 0, reading{ok: true}
	if end < len(digits) && (digits[end] == '.' || digits[end] == ',') {
		mantissa, end = appendDigits(mantissa, digits, whole+1)
		n.mark, decimals = digits[whole], end-whole-1
	}
	if end < len(digits) {
		power, err := strconv.ParseInt(digits[end+1:], 10, 16)
		if exponent = int(power); err != nil || digits[end]|0x20 != 'e' {
			return reading{}
		}
	} else if decimals == 3 && whole > 0 && whole <= 3 && digits[0] != '0' {
		return reading{} // It may be a number of thousands.
	}
	if end == 0 || n.mark != 0 && decimals == 0 {
		return reading{}
	}
	places := decimals - exponent
	if places > 0 {
		n.rounding = halfUnit(places)
	}
	if uint(places) >= uint(len(fives)) || whole+decimals > 19 && len(strings.TrimLeft(digits[:end], "0.,")) > 19 {
		var err error
		n.value, err = strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
		n.ok = err == nil
		return n
	}
	if n.value = overTens(mantissa, places); len(digits) < len(cell) {
		n.value = -n.value
	}
	return n
}

// appendDigits extends a number by the digits from text[at] on, and returns where they end.
func appendDigits(number uint64, text string, at int) (uint64, int) {
	if len(text) < 8 || at == 0 {
		for ; at < len(text) && text[at]-'0' < 10; at++ {
			number = number*10 + uint64(text[at]-'0')
		}
		return number, at
	}
	for {
		from := min(at, len(text)-8)
		digits := wordAt(text, from)>>(8*uint(at-from)) ^ ones*'0'
		length := bits.TrailingZeros64(notDigits(digits)) >> 3
		number, at = number*(fives[length]<<length)+uint64(digitsValue(digits<<(64-8*uint(length)))), at+length
		if length < 8 {
			return number, at
		}
	}
}

// overTens returns mantissa/10^places, correctly rounded. It divides by 5^places
// to over 60 bits, and the last bit records whether anything was left.
func overTens(mantissa uint64, places int) float64 {
	if mantissa == 0 {
		return 0
	}
	up, down := bits.LeadingZeros64(mantissa), bits.LeadingZeros64(fives[places])
	mantissa <<= up
	quotient, rest := bits.Div64(mantissa>>2, mantissa<<62, fives[places]<<down)
	return float64(int64(quotient|min(rest, 1))) * math.Float64frombits(uint64(1023+down-up-62-places)<<52)
}

// fives holds the powers of 5 that fit in 63 bits, and halves holds 10⁻ⁱ/2.
var fives, halves = func() (fives [28]uint64, halves [28]float64) {
	for i, power := 0, uint64(1); i < len(fives); i, power = i+1, 5*power {
		fives[i], halves[i] = power, 0.5/math.Pow10(i)
	}
	return fives, halves
}()

func halfUnit(decimals int) float64 {
	if decimals < len(halves) {
		return halves[decimals]
	}
	return math.Pow10(-decimals) / 2
}
