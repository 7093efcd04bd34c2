package format

import (
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// validUTF8 is encoding.UTF8Validator, which goes byte by byte, with utf8.Valid's speed on good text.
type validUTF8 struct{ transform.NopResetter }

func (validUTF8) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if len(src) <= len(dst) && utf8.Valid(src) {
		return copy(dst, src), len(src), nil
	}
	return encoding.UTF8Validator.Transform(dst, src, atEOF)
}
