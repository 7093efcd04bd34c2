package table

import (
	"errors"
	"io"
	"math/bits"
	"strings"
	"unicode"
	"unsafe"
)

const (
	chunkSize = 1 << 16
	// maxRecord keeps an unclosed quote from swallowing a large file.
	maxRecord = 1 << 20
)

var (
	errOpenQuote  = errors.New("a quote is opened and never closed")
	errAfterQuote = errors.New("text follows a closing quote")
	errLongRecord = errors.New("the row is longer than 1 MB, or a quote is never closed")
	errNeedMore   = errors.New("the record goes on in the next chunk")
)

// A chunk is a piece of the input. Chunks are linked so that a copy of a
// scanner can read ahead without disturbing the original.
type chunk struct {
	text    string
	carried int   // how much of text repeats the end of the chunk before
	err     error // what follows text: io.EOF or a failure
	next    *chunk
}

// A scanner splits text into records. Cells are substrings of a chunk, so a
// record costs no allocation; encoding/csv makes one for each.
type scanner struct {
	source    io.Reader
	last      *chunk
	text      string // read but not yet scanned
	separator byte
	line      int   // of the start of text
	read      int64 // bytes up to the end of text
}

func (s *scanner) refill() error {
	if s.last.err != nil {
		return s.last.err
	}
	if len(s.text) > maxRecord {
		return errLongRecord
	}
	if s.last.next == nil {
		buffer := make([]byte, max(chunkSize, 2*len(s.text)))
		filled, err := copy(buffer, s.text), error(nil)
		for n := 0; filled < len(buffer) && err == nil; filled += n {
			n, err = s.source.Read(buffer[filled:])
		}
		// The buffer is never written again.
		s.last.next = &chunk{text: unsafe.String(&buffer[0], filled), carried: len(s.text), err: err}
	}
	s.last = s.last.next
	s.read += int64(len(s.last.text) - s.last.carried)
	if skip := s.last.carried - len(s.text); skip >= 0 {
		s.text = s.last.text[skip:]
	} else {
		s.text += s.last.text[s.last.carried:]
	}
	return nil
}

// scan appends the next record's cells to cells[:0]. At the end it returns io.EOF.
func (s *scanner) scan(cells []string) ([]string, error) {
	if plain, ok := s.splitPlain(cells[:0]); ok {
		return plain, nil
	}
	for {
		var err error
		if cells, err = s.split(cells[:0]); err != errNeedMore { //nolint:errorlint // never wrapped, and on the hot path
			return cells, err
		}
		if err := s.refill(); err != nil {
			return cells[:0], err
		}
	}
}

// splitPlain is split for a line of ASCII with no quotes or spaces. It tests eight bytes at a time.
func (s *scanner) splitPlain(cells []string) ([]string, bool) {
	text, separator, begin := s.text, s.separator, 0
	for at := 0; at+9 <= len(text); at += 8 {
		for marks := specials(wordAt(text, at), separator); marks != 0; marks &= marks - 1 {
			i := at + bits.TrailingZeros64(marks)>>3
			c := text[i]
			cells, begin = append(cells, text[begin:i]), i+1
			if c == separator {
				continue
			}
			if c == '\r' && text[begin] == '\n' {
				begin++
			} else if c != '\n' {
				return cells, false
			}
			s.text = text[begin:]
			s.line++
			return cells, true
		}
	}
	return cells, false
}

// split consumes one record if all of it has been read.
func (s *scanner) split(cells []string) ([]string, error) {
	text, separator := s.text, s.separator
	begin, lines := 0, 1
	quoted, isQuoted := "", false
	for i := 0; ; i++ {
		c := byte('\n')
		if i < len(text) {
			if c = text[i]; c > '"' && c != separator {
				continue
			}
		} else if text == "" || !s.atEnd() {
			return cells, errNeedMore
		}
		switch c {
		case '"':
			if isQuoted || trim(text[begin:i]) != "" {
				continue
			}
			length := quotedLength(text[i+1:])
			if length < 0 && s.atEnd() {
				return cells, errOpenQuote
			} else if length < 0 {
				return cells, errNeedMore
			}
			quoted, isQuoted = strings.ReplaceAll(text[i+1:i+1+length], `""`, `"`), true
			lines += strings.Count(quoted, "\n")
			i += length + 1
			begin = i + 1
		case separator, '\n', '\r':
			cell := trim(text[begin:i])
			if isQuoted {
				if cell != "" {
					return cells, errAfterQuote
				}
				cell, isQuoted = trim(quoted), false
			}
			cells, begin = append(cells, cell), i+1
			if c == separator {
				continue
			}
			if c == '\r' && begin == len(text) && !s.atEnd() {
				return cells, errNeedMore
			}
			if c == '\r' && begin < len(text) && text[begin] == '\n' {
				begin++
			}
			s.text = text[min(begin, len(text)):]
			s.line += lines
			return cells, nil
		}
	}
}

func (s *scanner) offset() int64 { return s.read - int64(len(s.text)) }

func (s *scanner) atEnd() bool { return errors.Is(s.last.err, io.EOF) }

// rawLine consumes one line whatever its quotes, and returns it with its ending.
func (s *scanner) rawLine() (string, error) {
	for {
		end := strings.IndexAny(s.text, "\r\n") + 1
		switch {
		case end > 0 && end < len(s.text):
			if s.text[end-1:end+1] == "\r\n" {
				end++
			}
		case s.text != "" && s.atEnd():
			end = len(s.text)
		default:
			if err := s.refill(); err != nil {
				return "", err
			}
			continue
		}
		line := s.text[:end]
		s.text = s.text[end:]
		s.line++
		return line, nil
	}
}

// quotedLength finds the first quote that is not doubled, or returns -1.
func quotedLength(text string) int {
	for at := 0; ; at += 2 {
		i := strings.IndexByte(text[at:], '"')
		if i < 0 {
			return -1
		}
		if at += i; at+1 == len(text) || text[at+1] != '"' {
			return at
		}
	}
}

func trim(cell string) string {
	if n := len(cell); n == 0 || cell[0]-'!' < 94 && cell[n-1]-'!' < 94 {
		return cell
	}
	return strings.TrimFunc(cell, func(c rune) bool { return unicode.IsSpace(c) || c == '\ufeff' || c == '\u200b' })
}
