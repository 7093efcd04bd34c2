package format

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/polycover/polycover/internal/table"
)

// A jsonReader walks a document token by token, which shows repeated keys and
// keeps track of the line.
type jsonReader struct {
	ctx     context.Context
	text    []byte
	decoder *json.Decoder
	counted int64 // lines holds the line at this offset
	lines   int
}

// readJSON calls read on a whole document, and gives any error its line.
func readJSON(ctx context.Context, text io.Reader, read func(*jsonReader) error) error {
	all, err := readWhole(text)
	if err != nil {
		return err
	}
	j := &jsonReader{ctx: ctx, text: all, decoder: json.NewDecoder(bytes.NewReader(all)), lines: 1}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(all, new(json.RawMessage))); ok {
		return &table.Error{Line: j.lineAt(max(syntax.Offset-1, 0)), Err: fmt.Errorf("not valid JSON: %w", syntax)}
	}
	j.decoder.UseNumber()
	if err := read(j); err != nil {
		return &table.Error{Line: j.line(), Err: err}
	}
	return nil
}

func (j *jsonReader) line() int { return j.lineAt(j.decoder.InputOffset()) }

func (j *jsonReader) lineAt(offset int64) int {
	j.lines += bytes.Count(j.text[j.counted:offset], []byte("\n"))
	j.counted = offset
	return j.lines
}

// peek returns the first byte of the next value.
func (j *jsonReader) peek() byte {
	return bytes.TrimLeft(j.text[j.decoder.InputOffset():], " \t\r\n,:")[0]
}

// members calls read, which must consume one value, for each member of an
// object or a list. A list's members are named by their positions.
func (j *jsonReader) members(read func(name string) error) error {
	opening, err := j.decoder.Token()
	if err != nil {
		return err
	} else if opening != json.Delim('{') && opening != json.Delim('[') {
		return fmt.Errorf("expected an object or a list, found %.40q", fmt.Sprint(opening))
	}
	seen := map[string]bool{}
	for position := 0; j.decoder.More(); position++ {
		name := strconv.Itoa(position)
		if opening == json.Delim('{') {
			if name, err = j.scalar("key"); err != nil {
				return err
			} else if seen[name] {
				return fmt.Errorf("the key %q is used twice", name)
			}
			seen[name] = true
		}
		if err := errors.Join(j.ctx.Err(), read(name)); err != nil {
			return err
		}
	}
	_, err = j.decoder.Token()
	return err
}

// scalar returns a string, number or boolean as text.
func (j *jsonReader) scalar(what string) (string, error) {
	token, err := j.decoder.Token()
	switch value := token.(type) {
	case string:
		return strings.TrimSpace(value), nil
	case json.Number:
		return value.String(), nil
	case bool:
		return strconv.FormatBool(value), nil
	}
	return "", errors.Join(err, fmt.Errorf("the %s is null, a list or an object", what))
}

func (j *jsonReader) number(what string, kind table.Kind) (value, rounding float64, err error) {
	quoted := j.peek() == '"'
	text, err := j.scalar(what)
	if err != nil {
		return 0, 0, err
	}
	if quoted {
		value, rounding, err = table.ParseNumber(text, kind)
	} else {
		value, rounding, err = table.ParseDecimal(text)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("%s %w", what, err)
	}
	return value, rounding, nil
}
