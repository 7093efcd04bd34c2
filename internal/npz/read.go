// Package npz reads and writes NumPy archives. Arrays are streamed and converted
// as they unpack, so a large array of zeros costs no memory.
package npz

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zip"
)

// Limits on one array.
const (
	MaxBytes    = 4 << 30
	MaxElements = MaxBytes / 8
)

const (
	magic     = "\x93NUMPY"
	maxHeader = 1 << 16
	// maxRatio is the most by which deflate can shrink anything.
	maxRatio = 1032
)

// An Archive is an open .npz file.
type Archive struct {
	// Names lists the arrays in the file's order.
	Names  []string
	files  map[string]*zip.File
	source io.ReaderAt
}

// Open reads an archive's list of arrays.
func Open(file io.ReaderAt, size int64) (*Archive, error) {
	packed, err := zip.NewReader(file, size)
	if err != nil {
		return nil, fmt.Errorf("not a whole .npz archive, as numpy.savez writes: %w", err)
	}
	a := &Archive{files: map[string]*zip.File{}, source: file}
	for _, f := range packed.File {
		name, isArray := strings.CutSuffix(f.Name, ".npy")
		switch {
		case !isArray:
		case a.files[name] != nil:
			return nil, fmt.Errorf("two arrays are named %q", name)
		case f.CompressedSize64 > uint64(size) || f.Method <= zip.Deflate && f.UncompressedSize64/maxRatio > f.CompressedSize64:
			return nil, fmt.Errorf("array %q is damaged: the archive is too small to hold it", name)
		default:
			a.Names, a.files[name] = append(a.Names, name), f
		}
	}
	return a, nil
}

// An Array is an array whose header has been read and checked.
type Array struct {
	Name  string
	Shape []int
	// Len is the number of elements.
	Len int

	file               *zip.File
	source             io.ReaderAt
	headerSum          uint32
	offset             int64
	kind               byte // b, i, u, f, or U or S for text
	width              int  // in bytes
	bigEndian, fortran bool
}

// String gives the name and shape, as in P[2,3,3].
func (a *Array) String() string {
	return a.Name + strings.ReplaceAll(fmt.Sprint(a.Shape), " ", ",")
}

// Array reads the header of one of Names.
func (a *Archive) Array(name string) (*Array, error) {
	array := &Array{Name: name, file: a.files[name], source: a.source, Len: 1}
	header, err := array.readHeader()
	if err == nil {
		err = array.parseHeader(header)
	}
	if err != nil {
		return nil, fmt.Errorf("array %q: %w", name, err)
	}
	return array, nil
}

var (
	errHeader = errors.New("its header is damaged")

	descrField = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)([a-zA-Z])(\d{0,7})['"]`)
	orderField = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeField = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\dL,\s]*)\)`)
)

func (a *Array) readHeader() (string, error) {
	content, err := a.file.Open()
	if err != nil {
		return "", err
	}
	defer content.Close() //nolint:errcheck // It was only read.
	start, err := io.ReadAll(io.LimitReader(content, 12))
	if err != nil {
		return "", err
	} else if len(start) < 12 || !bytes.HasPrefix(start, []byte(magic)) {
		return "", errHeader
	}
	first, length := int64(10), int64(binary.LittleEndian.Uint16(start[8:]))
	if start[6] > 1 {
		first, length = 12, int64(binary.LittleEndian.Uint32(start[8:]))
	}
	if a.offset = first + length; a.offset < 12 || a.offset > maxHeader {
		return "", errHeader
	}
	start = append(start, make([]byte, a.offset-12)...)
	if _, err := io.ReadFull(content, start[12:]); err != nil {
		return "", errHeader
	}
	a.headerSum = crc32.ChecksumIEEE(start)
	return string(start[first:]), nil
}

func (a *Array) parseHeader(header string) error {
	descr, order, shape := descrField.FindStringSubmatch(header), orderField.FindStringSubmatch(header), shapeField.FindStringSubmatch(header)
	if order == nil || shape == nil {
		return errHeader
	} else if descr == nil {
		return errors.New("it holds records or dates; save plain numbers")
	}
	a.bigEndian, a.kind, a.fortran = descr[1] == ">", descr[2][0], order[1] == "True"
	a.width, _ = strconv.Atoi(descr[3]) // An object has no width.
	switch dtype := descr[2] + descr[3]; {
	case a.kind == 'O':
		return errors.New("it holds pickled Python objects, which are never loaded; save plain numbers or text, and a sparse matrix as data, indices and indptr")
	case a.kind == 'U' && a.width > 0:
		a.width *= 4
	case a.kind == 'S' && a.width > 0:
	case decoders[dtype] == nil:
		return fmt.Errorf("its dtype %s is not read; save it with .astype(float)", dtype)
	}
	for _, field := range strings.FieldsFunc(shape[1], func(c rune) bool { return c < '0' || c > '9' }) {
		size, err := strconv.Atoi(field)
		if err != nil || size > MaxElements || a.Len*size > MaxElements || a.Len*size*a.width > MaxBytes {
			return fmt.Errorf("too large: its shape is (%s), and an array may have %d elements and unpack to %d GiB", shape[1], MaxElements, MaxBytes>>30)
		}
		a.Shape, a.Len = append(a.Shape, size), a.Len*size
	}
	if want := uint64(a.offset) + uint64(a.Len*a.width); want != a.file.UncompressedSize64 {
		return fmt.Errorf("it is damaged: its shape (%s) needs %d bytes, and it has %d", shape[1], want, a.file.UncompressedSize64)
	}
	return nil
}

// blocks hands the data to visit in blocks of whole elements, and checks its checksum.
func (a *Array) blocks(ctx context.Context, visit func([]byte) error) error {
	content, err := a.file.Open()
	if err != nil {
		return err
	}
	defer content.Close() //nolint:errcheck // It was only read.
	_, err = io.CopyN(io.Discard, content, a.offset)
	block := make([]byte, max(1, min(a.Len, 1<<15/a.width))*a.width)
	for left := a.Len * a.width; left > 0 && err == nil; left -= len(block) {
		block = block[:min(left, len(block))]
		if _, err = io.ReadFull(content, block); err == nil {
			if err := errors.Join(ctx.Err(), visit(block)); err != nil {
				return err
			}
		}
	}
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	if err != nil {
		return a.damaged(err)
	}
	return nil
}

func (a *Array) damaged(err error) error { return fmt.Errorf("array %q is damaged: %w", a.Name, err) }
