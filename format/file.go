// Package format reads and writes the files that users bring: models, starts
// and policies. docs/formats.md describes each layout.
//
// Readers take an io.Reader of UTF-8 text. Loaders take a path, unpack gzip,
// decode the text, and name the file in errors:
//
//	model.csv:14: state "low", action "wait": probabilities sum to 0.9, not 1
package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// Options say how to read a file. The zero value is strict, and reads UTF-8.
type Options struct {
	// Encoding names the text's encoding, such as windows-1252. A byte-order mark overrides it.
	Encoding string
	// Normalize accepts probabilities with any positive sum, and rescales them.
	Normalize bool
	// Terminal names next states that have no rows and end the episode.
	Terminal []string
	// Rewards is the path of a table of state, action and reward, for a model table that has none.
	Rewards string
	// Outcome chooses a model from a table with an idoutcome column: an id, or "mean".
	Outcome string
	// Arrays names the arrays of a .npz file by their roles, as in {"P": "tx_mat"}.
	Arrays map[string]string
	// Layout is the order of P's axes in a .npz file: "ass" or "sas".
	Layout string

	size int64 // of the file, if known, so that memory can be set aside once
}

// An Error is a fault in a file. Line is 0 if no one line is at fault.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// inFile gives a reader's error its file.
func inFile(path string, err error) error {
	if _, placed := errors.AsType[*Error](err); err == nil || placed {
		return err
	}
	if e, ok := errors.AsType[*table.Error](err); ok {
		return &Error{path, e.Line, e.Err}
	}
	if e, ok := errors.AsType[*mdp.LineError](err); ok {
		return &Error{path, e.Line, e.Err}
	}
	return &Error{path, 0, err}
}

// ErrEncoding marks text that is not valid in the encoding it was read with.
var ErrEncoding = errors.New("the file is not UTF-8 text")

// Extension returns a path's extension in lower case, ignoring a final .gz.
func Extension(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

// Gzipped reports whether a path ends in .gz.
func Gzipped(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

// Load opens a file, unpacks it if it is Gzipped, and hands it to read.
func Load[T any](path string, read func(io.Reader) (T, error)) (result T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return result, &Error{path, 0, errors.Unwrap(err)}
	}
	defer file.Close() //nolint:errcheck // It was only read.
	var content io.Reader = bufio.NewReaderSize(file, 1<<16)
	if Gzipped(path) {
		if content, err = gzip.NewReader(content); err != nil {
			return result, inFile(path, fmt.Errorf("cannot unpack it: %w", err))
		}
	}
	result, err = read(content)
	return result, inFile(path, err)
}

// loadText is Load for text, which read gets as UTF-8.
func loadText[T any](path string, options Options, read func(io.Reader) (T, error)) (result T, err error) {
	var decoder transform.Transformer = transform.Nop
	if options.Encoding != "" {
		named, err := htmlindex.Get(options.Encoding)
		if err != nil {
			return result, fmt.Errorf("unknown encoding %q; try windows-1252, utf-16le or shift_jis", options.Encoding)
		} else if named != unicode.UTF8 { // Its decoder would replace invalid bytes in silence.
			decoder = named.NewDecoder()
		}
	}
	return Load(path, func(content io.Reader) (T, error) {
		result, err := read(transform.NewReader(content, transform.Chain(unicode.BOMOverride(decoder), validUTF8{})))
		if errors.Is(err, encoding.ErrInvalidUTF8) || errors.Is(err, table.ErrNotText) {
			line := new(table.Error)
			errors.As(err, &line)
			err = &table.Error{Line: line.Line, Err: ErrEncoding}
		}
		return result, err
	})
}

// maxWhole is the size of the largest JSON or Cassandra file.
const maxWhole = 1 << 30

// readWhole reads the text of a format that is not streamed.
func readWhole(text io.Reader) ([]byte, error) {
	var all bytes.Buffer
	for all.Len() <= maxWhole {
		copied, err := io.CopyN(&all, text, 1<<20)
		switch {
		case bytes.IndexByte(all.Bytes()[all.Len()-int(copied):], 0) >= 0:
			return nil, table.ErrNotText
		case err == nil:
		case !errors.Is(err, io.EOF):
			return nil, &table.Error{Line: 1 + bytes.Count(all.Bytes(), []byte("\n")), Err: err}
		case len(bytes.TrimSpace(all.Bytes())) == 0:
			return nil, errors.New("the file is empty")
		default:
			return all.Bytes(), nil
		}
	}
	return nil, fmt.Errorf("%w: a file of this format may hold 1 GiB; use a table for more", mdp.ErrTooLarge)
}
