package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/polycover/polycover/format"
)

// checkOutputs fails if a path is unwritable, is an input, or is given twice.
// Call it once the inputs are read and before the work starts. It skips empty paths, and adds the report's.
func (c *console) checkOutputs(paths ...string) error {
	var earlier []string
	for _, path := range append(paths, c.report) {
		if path == "" {
			continue
		}
		for _, input := range c.inputs {
			if input != "" && sameFile(path, input) {
				return fmt.Errorf("cannot write %s: it is also an input", path)
			}
		}
		for _, other := range earlier {
			if sameFile(path, other) {
				return fmt.Errorf("cannot write %s: it is named for two outputs", path)
			}
		}
		draft, err := newDraft(path)
		if err != nil {
			return cannotWrite(path, err)
		}
		draft.discard()
		earlier = append(earlier, path)
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	if errA != nil && errB != nil && filepath.Base(a) == filepath.Base(b) && filepath.Dir(a) != a {
		return sameFile(filepath.Dir(a), filepath.Dir(b))
	}
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// An output is a file to save. One with an empty path is skipped.
type output struct {
	path  *string
	write func(io.Writer) error
}

// save writes every output in full before it replaces any file. After Ctrl-C it
// replaces none: it saves beside them, and updates their paths.
func (c *console) save(outputs ...output) error {
	var drafts []*draft
	defer func() {
		for _, d := range drafts {
			d.discard()
		}
	}()
	interrupted := c.ctx.Err() != nil
	for _, o := range outputs {
		if *o.path == "" {
			continue
		}
		if info, err := os.Stat(*o.path); interrupted && err == nil && info.Mode().IsRegular() {
			kept := *o.path
			*o.path = unusedName(kept)
			c.note(fmt.Sprintf("interrupted, so %s is unchanged and the result is in %s", kept, *o.path))
		}
		d, err := newDraft(*o.path)
		if err == nil {
			drafts = append(drafts, d)
			err = d.fill(o.write, format.Gzipped(*o.path))
		}
		if err != nil {
			return cannotWrite(*o.path, err)
		}
	}
	for _, d := range drafts {
		if err := d.commit(); err != nil {
			return cannotWrite(d.target, err)
		}
	}
	return nil
}

func cannotWrite(path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// unusedName returns path or, if that exists, the first free one of name-2.csv, name-3.csv, …
func unusedName(path string) string {
	folder, name := filepath.Split(path)
	stem, _, _ := strings.Cut(name, ".")
	for version, candidate := 2, path; ; version++ {
		if _, err := os.Lstat(candidate); err != nil {
			return candidate
		}
		candidate = fmt.Sprintf("%s%s-%d%s", folder, stem, version, name[len(stem):])
	}
}

// A draft is a file being written beside its target. Atomic writers from
// libraries commit on Close, but here several files must be ready first.
type draft struct {
	target, temporary string // temporary is target itself for a device or a pipe
}

func newDraft(path string) (*draft, error) {
	info, err := os.Stat(path)
	mode := fs.FileMode(0o666)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case err != nil:
	case info.IsDir():
		return nil, errors.New("it is a folder")
	case !info.Mode().IsRegular():
		return &draft{path, path}, nil
	case info.Mode()&0o222 == 0:
		return nil, errors.New("it is read-only")
	default:
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
		mode = info.Mode().Perm()
	}
	temporary := unusedName(filepath.Join(filepath.Dir(path), fmt.Sprintf("polycover-%d.tmp", os.Getpid())))
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	return &draft{path, temporary}, file.Close()
}

func (d *draft) fill(write func(io.Writer) error, gzipped bool) error {
	file, err := os.OpenFile(d.temporary, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 1<<16)
	if gzipped {
		packer := gzip.NewWriter(buffer)
		err = errors.Join(write(packer), packer.Close())
	} else {
		err = write(buffer)
	}
	if err = errors.Join(err, buffer.Flush()); err == nil && d.temporary != d.target {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func (d *draft) commit() error {
	if d.temporary == d.target {
		return nil
	}
	return os.Rename(d.temporary, d.target)
}

func (d *draft) discard() {
	if d.temporary != d.target {
		_ = os.Remove(d.temporary) // It is already gone after a commit.
	}
}
