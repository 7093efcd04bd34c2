package npz

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

var little = binary.LittleEndian

var decoders = map[string]func([]byte) float64{
	"b1": func(b []byte) float64 { return float64(min(b[0], 1)) },
	"u1": func(b []byte) float64 { return float64(b[0]) },
	"u2": func(b []byte) float64 { return float64(little.Uint16(b)) },
	"u4": func(b []byte) float64 { return float64(little.Uint32(b)) },
	"u8": func(b []byte) float64 { return float64(little.Uint64(b)) },
	"i1": func(b []byte) float64 { return float64(int8(b[0])) },
	"i2": func(b []byte) float64 { return float64(int16(little.Uint16(b))) },
	"i4": func(b []byte) float64 { return float64(int32(little.Uint32(b))) },
	"i8": func(b []byte) float64 { return float64(int64(little.Uint64(b))) },
	"f2": halfFloat,
	"f4": func(b []byte) float64 { return float64(math.Float32frombits(little.Uint32(b))) },
	"f8": func(b []byte) float64 { return math.Float64frombits(little.Uint64(b)) },
}

func halfFloat(b []byte) float64 {
	bits := int(little.Uint16(b))
	sign, exponent, fraction := float64(1-bits>>15*2), bits>>10&31, bits&1023
	switch {
	case exponent == 0:
		return sign * math.Ldexp(float64(fraction), -24)
	case exponent < 31:
		return sign * math.Ldexp(float64(1024+fraction), exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

// IsText reports whether the array holds strings.
func (a *Array) IsText() bool { return a.kind == 'U' || a.kind == 'S' }

// IsInteger reports whether the array's type is one of whole numbers.
func (a *Array) IsInteger() bool { return a.kind == 'i' || a.kind == 'u' }

// Rounding returns the relative error of storing a float64 in the array.
func (a *Array) Rounding() float64 {
	if a.kind != 'f' {
		return 0
	}
	return map[int]float64{2: 0x1p-11, 4: 0x1p-24}[a.width]
}

// NonZeros visits each element that is not 0, with its index in C order. The
// indices rise unless the array is stored in Fortran order.
func (a *Array) NonZeros(ctx context.Context, visit func(index int, value float64) error) error {
	if a.IsText() {
		return fmt.Errorf("array %q holds text, not numbers", a.Name)
	}
	decode, width, first := decoders[string(a.kind)+strconv.Itoa(a.width)], a.width, 0
	return a.blocks(ctx, func(block []byte) error {
		for at := 0; at < len(block); at += width {
			if at+8 <= len(block) && little.Uint64(block[at:]) == 0 {
				at += 8 - width
				continue
			}
			if a.bigEndian {
				slices.Reverse(block[at : at+width])
			}
			if value := decode(block[at:]); value != 0 {
				if err := visit(a.inCOrder(first+at/width), value); err != nil {
					return err
				}
			}
		}
		first += len(block) / width
		return nil
	})
}

func (a *Array) inCOrder(stored int) (index int) {
	if !a.fortran {
		return stored
	}
	for _, size := range a.Shape {
		index, stored = index*size+stored%size, stored/size
	}
	return index
}

// Strings returns the elements of a list as text. A float32 is written in the
// fewest digits that identify it, so 0.95 stays 0.95.
func (a *Array) Strings(ctx context.Context) ([]string, error) {
	var texts []string
	if !a.IsText() {
		values, err := a.Floats(ctx)
		bits := 64
		if a.kind == 'f' && a.width == 4 {
			bits = 32
		}
		for _, value := range values {
			texts = append(texts, strconv.FormatFloat(value, 'f', -1, bits))
		}
		return texts, err
	}
	err := a.blocks(ctx, func(block []byte) error {
		for element := range slices.Chunk(block, a.width) {
			text := a.text(element)
			if !utf8.ValidString(text) {
				return fmt.Errorf("array %q holds bytes that are not UTF-8 text", a.Name)
			}
			texts = append(texts, strings.Clone(strings.TrimRight(text, "\x00")))
		}
		return nil
	})
	return texts, err
}

func (a *Array) text(element []byte) string {
	if a.kind == 'S' {
		return string(element)
	}
	var text []byte
	for unit := range slices.Chunk(element, 4) {
		if a.bigEndian {
			slices.Reverse(unit)
		}
		text = utf8.AppendRune(text, rune(little.Uint32(unit)))
	}
	return string(text)
}
