package format

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/polycover/polycover/internal/npz"
	"github.com/polycover/polycover/mdp"
)

// maxArrayEntries bounds the transitions in an archive, and the length of any list in it.
const maxArrayEntries = 100_000_000

// ErrArrays marks an archive whose arrays cannot be told by their names.
var ErrArrays = errors.New("found no array of transition probabilities")

// arrayRoles gives the names that each array may have. The first is its role.
var arrayRoles = [][]string{
	{"P", "T", "transitions", "transition", "transition_matrix"}, {"Q"},
	{"R", "rewards", "reward"}, {"cost", "costs"},
	{"discount", "beta", "gamma"}, {"start", "initial", "initial_distribution", "initial_state_distrib"},
	{"s_indices"}, {"a_indices"}, {"data"}, {"indices"}, {"indptr"}, {"shape"}, {"format"},
	{"state_names"}, {"action_names"}, {"entry_rewards"}, {"terminated"}, {"end_labels"}, {"minimize"}, {"normalize"},
}

func roleOf(name string) string {
	for _, names := range arrayRoles {
		if slices.ContainsFunc(names, func(known string) bool { return strings.EqualFold(known, strings.TrimSpace(name)) }) {
			return names[0]
		}
	}
	return ""
}

func loadNPZ(ctx context.Context, path string, options Options) (*mdp.Model, error) {
	return loadArchive(ctx, path, func(archive *npz.Archive) (*mdp.Model, error) { return readArchive(ctx, archive, options) })
}

// loadArchive is Load for a NumPy archive.
func loadArchive[T any](ctx context.Context, path string, read func(*npz.Archive) (T, error)) (none T, err error) {
	open := func(file io.ReaderAt, size int64) (T, error) {
		archive, err := npz.Open(file, size)
		if err != nil {
			return none, err
		}
		return read(archive)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !Gzipped(path) {
		if file, err := os.Open(path); err == nil {
			defer file.Close() //nolint:errcheck // It was only read.
			result, err := open(file, info.Size())
			return result, inFile(path, err)
		}
	}
	// An archive's index is at its end, so a stream goes through a temporary file.
	return Load(path, func(content io.Reader) (T, error) {
		stream := bufio.NewReader(content)
		if start, _ := stream.Peek(2); string(start) != "PK" {
			return none, errors.New("not a .npz archive, as numpy.savez writes")
		}
		file, err := os.CreateTemp("", "polycover-*.npz")
		if err != nil {
			return none, err
		}
		defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
		for size := int64(0); size <= npz.MaxBytes; {
			copied, err := io.CopyN(file, stream, 1<<24)
			if size += copied; errors.Is(err, io.EOF) {
				return open(file, size)
			} else if err = errors.Join(err, ctx.Err()); err != nil {
				return none, err
			}
		}
		return none, fmt.Errorf("%w: a gzipped archive may unpack to %d GiB", mdp.ErrTooLarge, npz.MaxBytes>>30)
	})
}

// ReadNPZ reads a NumPy archive: dense arrays P and R, QuantEcon's Q, R and
// beta, or its form with one row for each pair.
func ReadNPZ(ctx context.Context, file io.ReaderAt, size int64, options Options) (*mdp.Model, error) {
	archive, err := npz.Open(file, size)
	if err != nil {
		return nil, err
	}
	return readArchive(ctx, archive, options)
}

func readArchive(ctx context.Context, archive *npz.Archive, options Options) (m *mdp.Model, err error) {
	a := &arrays{ctx: ctx, byRole: map[string]*npz.Array{}, options: options}
	if err := a.assignRoles(archive); err != nil {
		return nil, err
	}
	a.options.Normalize = a.flag("normalize") || options.Normalize
	minimize := a.flag("minimize") || a.byRole["cost"] != nil
	switch {
	case a.err != nil:
		return nil, a.err
	case a.probabilities == nil:
		return nil, fmt.Errorf("%w; the archive has %.300s", ErrArrays, describe(archive))
	case a.byRole["s_indices"] != nil || a.byRole["a_indices"] != nil || a.byRole["data"] != nil:
		m, err = a.readPairs()
	default:
		m, err = a.readDense()
	}
	if discount := a.strings("discount", 1); err == nil && discount != nil {
		m, err = withWrittenDiscount(m, discount[0])
	}
	if err == nil && a.byRole["start"] != nil {
		m, err = a.withStart(m)
	}
	if err != nil {
		return nil, err
	} else if a.err != nil {
		return nil, a.err
	}
	if len(a.ignored) > 0 {
		m = m.WithNotes(fmt.Sprintf("ignored the arrays %q", a.ignored))
	}
	return m.WithMinimize(minimize), nil
}

func describe(archive *npz.Archive) string {
	list := slices.Clone(archive.Names[:min(len(archive.Names), 30)])
	for i, name := range list {
		if array, err := archive.Array(name); err == nil {
			list[i] = array.String()
		}
	}
	return fmt.Sprintf("%q", list)
}

// arrays reads an archive's arrays by role. The first fault is kept in err.
type arrays struct {
	ctx                    context.Context
	options                Options
	byRole                 map[string]*npz.Array
	probabilities, rewards *npz.Array
	ignored                []string
	err                    error
}

// slotOf groups the roles of which an archive may fill only one.
func slotOf(role string) string {
	switch role {
	case "Q", "data":
		return "P"
	case "cost":
		return "R"
	}
	return role
}

func (a *arrays) assignRoles(archive *npz.Archive) error {
	slots, taken := map[string]*npz.Array{}, map[string]bool{}
	assign := func(role, name string) error {
		array, err := archive.Array(name)
		if err != nil {
			return err
		} else if other := slots[slotOf(role)]; other != nil {
			return fmt.Errorf("arrays %q and %q both give %s; choose one with --arrays %s=%s", other.Name, name, slotOf(role), role, name)
		}
		a.byRole[role], slots[slotOf(role)], taken[name] = array, array, true
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(a.options.Arrays)) {
		role, name := roleOf(key), strings.TrimSpace(a.options.Arrays[key])
		if role == "" {
			return fmt.Errorf("no array has the role %q; the usual roles are P, Q, R, cost, start and discount", key)
		} else if !slices.Contains(archive.Names, name) {
			return fmt.Errorf("the archive has no array %q; it has %.300s", name, describe(archive))
		} else if err := assign(role, name); err != nil {
			return err
		}
	}
	chosen := maps.Clone(slots)
	for _, name := range archive.Names {
		if role := roleOf(name); taken[name] {
			continue
		} else if role == "" || chosen[slotOf(role)] != nil {
			a.ignored = append(a.ignored, name)
		} else if err := assign(role, name); err != nil {
			return err
		}
	}
	a.probabilities, a.rewards = slots["P"], slots["R"]
	return nil
}

// anyLength stands for a list's length where nothing fixes it.
const anyLength = -1

// list reads an array that must be a list of some length. It is nil if the array is absent.
func list[T any](a *arrays, array *npz.Array, length int, read func(*npz.Array, context.Context) ([]T, error)) (values []T) {
	switch {
	case array == nil || a.err != nil:
	case array.Len > 1 && !slices.Contains(array.Shape, array.Len):
		a.err = fmt.Errorf("%v must have one axis", array)
	case length != anyLength && array.Len != length:
		a.err = fmt.Errorf("%v has %d elements, and must have %d", array, array.Len, length)
	case array.Len > maxArrayEntries+1:
		a.err = fmt.Errorf("%w: %v may have %d elements", mdp.ErrTooLarge, array, maxArrayEntries)
	default:
		if values, a.err = read(array, a.ctx); a.err != nil {
			return nil
		}
	}
	return values
}

func (a *arrays) floats(role string, length int) []float64 {
	return list(a, a.byRole[role], length, (*npz.Array).Floats)
}

func (a *arrays) ints(role string, length int) []int32 {
	return list(a, a.byRole[role], length, (*npz.Array).Ints)
}

func (a *arrays) strings(role string, length int) []string {
	return list(a, a.byRole[role], length, (*npz.Array).Strings)
}

func (a *arrays) flag(role string) bool {
	value := a.floats(role, 1)
	return value != nil && value[0] != 0
}

func (a *arrays) names(role string, length int) (names *mdp.Names) {
	if texts := a.strings(role, length); texts != nil {
		if names, a.err = mdp.NewNames(texts...); a.err != nil {
			a.err = fmt.Errorf("%v: %w", a.byRole[role], a.err)
		}
	}
	return names
}

// withStart takes a probability for each state, or a scalar that names one.
func (a *arrays) withStart(m *mdp.Model) (*mdp.Model, error) {
	array := a.byRole["start"]
	if len(array.Shape) == 0 {
		name := a.strings("start", 1)
		if a.err != nil {
			return nil, a.err
		} else if index, err := strconv.Atoi(name[0]); err == nil && !array.IsText() && index >= 0 && index < m.NumStates() {
			return m.WithStartState(m.States().Name(index))
		}
		return m.WithStartState(name[0])
	}
	s, rounding := newStart(m), array.Rounding()
	for state, weight := range a.floats("start", m.NumStates()) {
		if err := s.set(state, weight, weight*rounding); err != nil {
			return nil, err
		}
	}
	if a.err != nil {
		return nil, a.err
	}
	return s.apply(m, a.options)
}
