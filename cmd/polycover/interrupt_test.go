package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/polycover/polycover/internal/fixture"
)

func TestInterruptSavesBesideAFile(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	kept := filepath.Join(t.TempDir(), "cover.csv")
	if err := os.WriteFile(kept, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	var notes strings.Builder
	path := kept
	err := (&console{ctx: ctx, stderr: &notes}).save(output{&path, func(w io.Writer) error {
		_, err := io.WriteString(w, "new")
		return err
	}})
	if err != nil || string(fixture.Must(os.ReadFile(kept))) != "old" || string(fixture.Must(os.ReadFile(path))) != "new" ||
		!strings.Contains(notes.String(), "cover-2.csv") {
		t.Errorf("saved to %s with error %v and notes %q", path, err, notes.String())
	}
}

func TestPrintedBoundsStayBounds(t *testing.T) {
	for x, want := range map[float64]string{2.5: "2.5 2.5", 2.99991: "2.999 3", 9.99951: "9.999 10", 10.0001: "10 10.01", 123456: "123400 123500", 8.00001e7: "8e+07 8.001e+07"} {
		if got := roundedDown(x) + " " + roundedUp(x); got != want {
			t.Errorf("%v is printed as %s, want %s", x, got, want)
		}
	}
}
