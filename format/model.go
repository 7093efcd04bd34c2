package format

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/mdp"
)

// LoadModel reads a model in the format that its extension names. A file with
// any other extension is read as a table, and builtin:NAME[,key=value…] is a
// model of package builtin.
func LoadModel(ctx context.Context, path string, options Options) (*mdp.Model, error) {
	prefix, description, hasPrefix := strings.Cut(path, ":")
	isBuiltin, extension := hasPrefix && strings.EqualFold(prefix, "builtin"), Extension(path)
	read, isTable := ReadModelTable, !isBuiltin && extension != ".npz"
	switch extension {
	case ".json":
		read, isTable = ReadGymnasium, false
	case ".mdp", ".pomdp":
		read, isTable = ReadCassandra, false
	case ".xlsx", ".xls", ".ods":
		return nil, inFile(path, errors.New("workbooks are not read: save the sheet as CSV"))
	case ".npy":
		return nil, inFile(path, errors.New("one array is not a model: save it with numpy.savez(path, P=P, R=R)"))
	}
	switch {
	case !isTable && (options.Rewards != "" || options.Outcome != ""):
		return nil, inFile(path, errors.New("a file of rewards or an outcome goes only with a model table"))
	case extension != ".npz" && (len(options.Arrays) > 0 || options.Layout != ""):
		return nil, inFile(path, errors.New("arrays or a layout go only with a .npz file"))
	case isBuiltin:
		m, err := builtin.Load(ctx, description)
		return m, inFile(path, err)
	case extension == ".npz":
		return loadNPZ(ctx, path, options)
	}
	if info, err := os.Stat(path); err == nil {
		options.size = info.Size()
	}
	return loadText(path, options, func(text io.Reader) (*mdp.Model, error) { return read(ctx, text, options) })
}
