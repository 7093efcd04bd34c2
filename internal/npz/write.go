package npz

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/zip"
)

// A Writer writes an archive. The first failure is kept for Close.
type Writer struct {
	zip    *zip.Writer
	file   io.Writer
	err    error
	method uint16
	names  []string
}

// NewWriter returns a Writer. Finish with Close.
func NewWriter(w io.Writer) *Writer { return &Writer{zip: zip.NewWriter(w), method: zip.Deflate} }

// NewPlainWriter is NewWriter with no compression.
func NewPlainWriter(w io.Writer) *Writer { return &Writer{zip: zip.NewWriter(w), method: zip.Store} }

// Has reports whether an array has been written.
func (w *Writer) Has(name string) bool { return slices.Contains(w.names, name) }

// Write adds an array in C order. With no shape it is a scalar.
func Write[T float64 | int32 | bool](w *Writer, name string, values []T, shape ...int) {
	descr := "<f8"
	switch any(values).(type) {
	case []int32:
		descr = "<i4"
	case []bool:
		descr = "|b1"
	}
	w.begin(name, descr, shape)
	if !hostIsLittle {
		w.put(values)
	} else if w.err == nil {
		_, w.err = w.file.Write(Bytes(values))
	}
}

// Strings adds a list of text, which NumPy loads without pickle.
func (w *Writer) Strings(name string, texts []string) {
	longest := 1
	for _, text := range texts {
		longest = max(longest, utf8.RuneCountInString(text))
	}
	if 4*longest*len(texts) > MaxBytes && w.err == nil {
		w.err = fmt.Errorf("array %q would unpack to more than %d GiB", name, MaxBytes>>30)
	}
	w.begin(name, fmt.Sprintf("<U%d", longest), []int{len(texts)})
	padded := make([]int32, longest)
	for i := 0; i < len(texts) && w.err == nil; i++ {
		clear(padded[copy(padded, []rune(texts[i])):])
		w.put(padded)
	}
}

func (w *Writer) begin(name, descr string, shape []int) {
	if w.names = append(w.names, name); w.err == nil {
		firstDay := time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC) // so that the same arrays give the same bytes
		w.file, w.err = w.zip.CreateHeader(&zip.FileHeader{Name: name + ".npy", Method: w.method, Modified: firstDay})
	}
	var sizes strings.Builder
	for _, size := range shape {
		fmt.Fprintf(&sizes, "%d,", size)
	}
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, &sizes)
	header += strings.Repeat(" ", 63-(10+len(header))%64) + "\n"
	w.put(append(little.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(header))), header...))
}

func (w *Writer) put(data any) {
	if w.err == nil {
		w.err = binary.Write(w.file, little, data)
	}
}

// Close finishes the archive and returns the first failure.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	return w.zip.Close()
}
