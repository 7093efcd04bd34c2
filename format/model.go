package format

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/mdp"
)

// LoadModel reads a model in the format that its extension names. A file with
// any other extension is read as a table, and builtin:NAME[,key=value…] is a
// model of package builtin.
func LoadModel(ctx context.Context, path string, options Options) (*mdp.Model, error) {
	if prefix, description, _ := strings.Cut(path, ":"); strings.EqualFold(prefix, "builtin") {
		m, err := builtin.Load(ctx, description)
		return m, inFile(path, err)
	}
	read := ReadModelTable
	switch Extension(path) {
	case ".json":
		read = ReadGymnasium
	case ".xlsx", ".xls", ".ods":
		return nil, inFile(path, errors.New("workbooks are not read: save the sheet as CSV"))
	}
	return loadText(path, options, func(text io.Reader) (*mdp.Model, error) { return read(ctx, text, options) })
}
