package npz

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/klauspost/compress/zip"
)

func TestChunksShareOneChecksum(t *testing.T) {
	want := make([]float64, 3*chunkLen+5)
	for i := range want {
		want[i] = float64(i) / 3
	}
	var file bytes.Buffer
	w := NewPlainWriter(&file)
	if Write(w, "R", want, len(want)); w.Close() != nil {
		t.Fatal("cannot write")
	}
	read := func() ([]float64, error) {
		archive, err := Open(bytes.NewReader(file.Bytes()), int64(file.Len()))
		if err != nil {
			return nil, err
		}
		array, err := archive.Array("R")
		if err != nil || !array.Direct() {
			t.Fatal("the array is not read directly", err)
		}
		return array.Floats(t.Context())
	}
	if got, err := read(); err != nil || !slices.Equal(got, want) {
		t.Errorf("the values differ: %v", err)
	}
	file.Bytes()[file.Len()/2] ^= 1
	if _, err := read(); !errors.Is(err, zip.ErrChecksum) {
		t.Errorf("a changed bit gave %v", err)
	}
}
