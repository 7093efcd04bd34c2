package npz

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"os"
	"slices"
	"unsafe"

	"github.com/klauspost/compress/zip"

	"github.com/polycover/polycover/internal/memory"
	"github.com/polycover/polycover/internal/parallel"
)

// chunkLen is how many elements one task reads. Their bytes stay in the cache.
const chunkLen = 1 << 16

var hostIsLittle = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// Bytes returns the memory of a list of numbers.
func Bytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

// Checksums returns the CRC of each megabyte of each block, found on all cores.
func Checksums(blocks ...[]byte) []int32 {
	var chunks [][]byte
	for _, block := range blocks {
		chunks = slices.AppendSeq(chunks, slices.Chunk(block, 1<<20))
	}
	sums := make([]int32, len(chunks))
	parallel.For(0, len(chunks), func(_, i int) { sums[i] = int32(crc32.ChecksumIEEE(chunks[i])) })
	return sums
}

// Direct reports whether the file holds the numbers as memory would, so that all cores can read them at once.
func (a *Array) Direct() bool {
	return a.file.Method == zip.Store && a.file.CompressedSize64 == a.file.UncompressedSize64 && hostIsLittle && !a.bigEndian &&
		(!a.fortran || len(a.Shape) < 2) && (a.kind == 'f' || a.kind == 'i') && a.width >= 4
}

// Floats returns the elements in C order.
func (a *Array) Floats(ctx context.Context) ([]float64, error) {
	if values := mapped[float64](a, 'f'); values != nil {
		return values, nil
	}
	values := memory.Zeros[float64](a.Len)
	if a.Direct() {
		return values, readDirect(ctx, a, values, a.kind == 'f' && a.width == 8)
	}
	return values, a.NonZeros(ctx, func(index int, value float64) error {
		values[index] = value
		return nil
	})
}

// Ints returns the elements in C order. They must be whole numbers that fit.
func (a *Array) Ints(ctx context.Context) ([]int32, error) {
	if values := mapped[int32](a, 'i'); values != nil {
		return values, nil
	}
	values := memory.Zeros[int32](a.Len)
	if a.Direct() && a.kind == 'i' {
		return values, readDirect(ctx, a, values, a.width == 4)
	}
	return values, a.NonZeros(ctx, func(index int, value float64) error {
		if value != math.Trunc(value) || math.Abs(value) > math.MaxInt32 {
			return a.notIndex(value)
		}
		values[index] = int32(value)
		return nil
	})
}

// mapped returns a long array without copying it, if it is aligned and has no checksum. The Python
// client writes such archives, and leaves them alone; NumPy's always have checksums.
func mapped[T float64 | int32](a *Array, kind byte) []T {
	file, isFile := a.source.(*os.File)
	if !isFile || a.file.CRC32 != 0 || a.Len < chunkLen || !a.Direct() || a.kind != kind || a.width != int(unsafe.Sizeof(T(0))) {
		return nil
	}
	start, err := a.file.DataOffset()
	info, _ := file.Stat()
	if start += a.offset; err != nil || info == nil || start%8 != 0 || start+int64(a.Len*a.width) > info.Size() {
		return nil
	}
	region := memory.Map(file, start, a.Len*a.width)
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(region))), len(region)/a.width)
}

func (a *Array) notIndex(value any) error {
	return fmt.Errorf("array %q holds %v, which is not an index", a.Name, value)
}

// readDirect fills values chunk by chunk, and in place if the file has their type.
func readDirect[T float64 | int32](ctx context.Context, a *Array, values []T, sameType bool) error {
	start, err := a.file.DataOffset()
	if err != nil {
		return a.damaged(err)
	}
	chunks := (a.Len + chunkLen - 1) / chunkLen
	sums, failures, spare := make([]uint32, chunks), make([]error, chunks), make([][]int64, parallel.Threads(0))
	parallel.For(len(spare), chunks, func(worker, chunk int) {
		own := values[chunk*chunkLen : min(a.Len, (chunk+1)*chunkLen)]
		raw := Bytes(own)
		if !sameType {
			spare[worker] = slices.Grow(spare[worker], len(own))
			raw = Bytes(spare[worker][:len(own)])[:len(own)*a.width]
		}
		if failures[chunk] = ctx.Err(); failures[chunk] != nil {
			return
		} else if _, err := a.source.ReadAt(raw, start+a.offset+int64(chunk*chunkLen*a.width)); err != nil {
			failures[chunk] = a.damaged(err)
			return
		}
		if a.file.CRC32 != 0 {
			sums[chunk] = crc32.ChecksumIEEE(raw)
		}
		if !sameType {
			failures[chunk] = convert(a, own, unsafe.Pointer(unsafe.SliceData(raw)))
		}
	})
	if err := cmp.Or(failures...); err != nil || a.file.CRC32 == 0 { // As in package zip, 0 means that there is no checksum.
		return err
	}
	sum := a.headerSum
	for chunk, own := range sums {
		sum = shiftSum(sum, min(chunkLen, a.Len-chunk*chunkLen)*a.width) ^ own
	}
	if sum != a.file.CRC32 {
		return a.damaged(zip.ErrChecksum)
	}
	return nil
}

func convert[T float64 | int32](a *Array, values []T, raw unsafe.Pointer) error {
	switch {
	case a.kind == 'f':
		for i, x := range unsafe.Slice((*float32)(raw), len(values)) {
			values[i] = T(x)
		}
	case a.width == 4:
		for i, x := range unsafe.Slice((*int32)(raw), len(values)) {
			values[i] = T(x)
		}
	default:
		isIndex := unsafe.Sizeof(values[0]) == 4
		for i, x := range unsafe.Slice((*int64)(raw), len(values)) {
			if values[i] = T(x); isIndex && int64(int32(x)) != x {
				return a.notIndex(x)
			}
		}
	}
	return nil
}

// shiftSum multiplies a CRC by x^(8·length), which is its part in the CRC of a text that goes on for length more bytes.
func shiftSum(sum uint32, length int) uint32 {
	times := func(a, b uint32) (product uint32) {
		for ; a != 0; a, b = a<<1, b>>1^crc32.IEEE&-(b&1) {
			product ^= b & -(a >> 31)
		}
		return product
	}
	for power := uint32(1 << (31 - 8)); length > 0; length, power = length>>1, times(power, power) {
		if length&1 == 1 {
			sum = times(sum, power)
		}
	}
	return sum
}
