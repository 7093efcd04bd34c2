package format

import (
	"context"
	"errors"
	"io"

	"github.com/polycover/polycover/mdp"
)

// LoadModel reads a model in the format that its extension names. A file with
// any other extension is read as a table.
func LoadModel(ctx context.Context, path string, options Options) (*mdp.Model, error) {
	read := ReadModelTable
	switch Extension(path) {
	case ".json":
		read = ReadGymnasium
	case ".xlsx", ".xls", ".ods":
		return nil, inFile(path, errors.New("workbooks are not read: save the sheet as CSV"))
	}
	return loadText(path, options, func(text io.Reader) (*mdp.Model, error) { return read(ctx, text, options) })
}
