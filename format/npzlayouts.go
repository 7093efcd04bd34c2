package format

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/memory"
	"github.com/polycover/polycover/internal/npz"
	"github.com/polycover/polycover/internal/parallel"
	"github.com/polycover/polycover/mdp"
)

// ErrLayout marks an array that is a valid model in both orders of its axes.
var ErrLayout = errors.New("could be [action, state, next] or [state, action, next]")

// sparseRows keeps the non-zeros of an array whose last axis is the next state.
func (a *arrays) sparseRows() (c mdp.CSR, err error) {
	p := a.probabilities
	c.States, c.Rounding = p.Shape[len(p.Shape)-1], p.Rounding()
	if p.Len == 0 {
		return c, fmt.Errorf("%v is empty", p)
	} else if p.Len/c.States > maxArrayEntries {
		return c, fmt.Errorf("%w: %v may have %d rows", mdp.ErrTooLarge, p, maxArrayEntries)
	}
	if p.Direct() && p.Len <= maxWholeArray {
		return c, a.packRows(&c)
	}
	// Counting first gives each row its place, in either storage order, with no spare memory.
	first, entries := make([]int32, p.Len/c.States+2), 0
	err = p.NonZeros(a.ctx, func(index int, _ float64) error {
		first[index/c.States+2]++
		if entries++; entries > maxArrayEntries {
			return fmt.Errorf("%w: %v may have %d non-zeros", mdp.ErrTooLarge, p, maxArrayEntries)
		}
		return nil
	})
	if err != nil {
		return c, err
	}
	for row := 2; row < len(first); row++ {
		first[row] += first[row-1]
	}
	c.FirstEntry, c.Next, c.Probability = first[:len(first)-1], make([]int32, entries), make([]float64, entries)
	return c, p.NonZeros(a.ctx, func(index int, value float64) error {
		place := &first[index/c.States+1]
		if int(*place) >= entries {
			return errors.New("the file changed while it was read")
		}
		c.Next[*place], c.Probability[*place] = int32(index%c.States), value
		*place++
		return nil
	})
}

// maxWholeArray is the length up to which a dense array is read whole, which is faster than streaming it twice.
const maxWholeArray = 1 << 26

// packRows counts the non-zeros of each row, and then keeps them, on all cores.
func (a *arrays) packRows(c *mdp.CSR) error {
	values, err := a.probabilities.Floats(a.ctx)
	if err != nil {
		return err
	}
	rows, parts := len(values)/c.States, len(values)>>16+1
	eachRow := func(visit func(row int, values []float64)) {
		parallel.For(0, parts, func(_, part int) {
			for row := part * rows / parts; row < (part+1)*rows/parts; row++ {
				visit(row, values[row*c.States:][:c.States])
			}
		})
	}
	c.FirstEntry = make([]int32, rows+1)
	eachRow(func(row int, values []float64) {
		c.FirstEntry[row+1] = int32(floats.Count(func(value float64) bool { return value != 0 }, values))
	})
	for row := range rows {
		c.FirstEntry[row+1] += c.FirstEntry[row]
	}
	c.Next, c.Probability = memory.Zeros[int32](int(c.FirstEntry[rows])), memory.Zeros[float64](int(c.FirstEntry[rows]))
	eachRow(func(row int, values []float64) {
		entry := c.FirstEntry[row]
		for state, value := range values {
			if value != 0 {
				c.Next[entry], c.Probability[entry] = int32(state), value
				entry++
			}
		}
	})
	return nil
}

// entryRewards keeps the rewards of the transitions that can happen, from an array of the probabilities' shape.
func (a *arrays) entryRewards(c *mdp.CSR) error {
	c.EntryReward = make([]float64, len(c.Next))
	return a.rewards.NonZeros(a.ctx, func(index int, value float64) error {
		first, end := c.FirstEntry[index/c.States], c.FirstEntry[index/c.States+1]
		if at, ok := slices.BinarySearch(c.Next[first:end], int32(index%c.States)); ok {
			c.EntryReward[int(first)+at] = value
		}
		return nil
	})
}

func (a *arrays) build(c mdp.CSR) (*mdp.Model, error) {
	if a.err != nil {
		return nil, a.err
	}
	return mdp.FromCSR(a.ctx, c, mdp.Options{Normalize: a.options.Normalize})
}

// layouts lists the orders of axes that the probabilities' name and shape allow.
func (a *arrays) layouts() ([]string, error) {
	p, asked := a.probabilities, strings.ToLower(a.options.Layout)
	var layouts []string
	if len(p.Shape) == 3 && p.Shape[1] == p.Shape[2] && a.byRole["Q"] == nil {
		layouts = append(layouts, "ass")
	}
	if len(p.Shape) == 3 && p.Shape[0] == p.Shape[2] {
		layouts = append(layouts, "sas")
	}
	switch {
	case layouts == nil:
		return nil, fmt.Errorf("%v has the wrong shape: P is [action, state, next] or [state, action, next], and Q is the latter", p)
	case asked == "":
		return layouts, nil
	case !slices.Contains(layouts, asked):
		return nil, fmt.Errorf("%v cannot have the layout %q, only %s", p, asked, strings.Join(layouts, " or "))
	}
	return []string{asked}, nil
}

func (a *arrays) readDense() (*mdp.Model, error) {
	layouts, err := a.layouts()
	if err != nil {
		return nil, err
	}
	for _, role := range []string{"terminated", "entry_rewards"} {
		if array := a.byRole[role]; array != nil {
			return nil, fmt.Errorf("%v is read only beside data, indices and indptr", array)
		}
	}
	c, err := a.sparseRows()
	if err == nil && a.rewards != nil && slices.Equal(a.rewards.Shape, a.probabilities.Shape) {
		err = a.entryRewards(&c)
	}
	if err != nil {
		return nil, err
	}
	c.Consume = len(layouts) == 1
	m, err := a.readLayout(c, layouts[0])
	if len(layouts) == 1 {
		return m, err
	}
	switch other, otherErr := a.readLayout(c, layouts[1]); {
	case err != nil && otherErr != nil:
		return nil, fmt.Errorf("%v read as [action, state, next]: %w", a.probabilities, err)
	case err != nil:
		return other.WithNotes(fmt.Sprintf("read %v as [state, action, next], since the other order fails: %v", a.probabilities, err)), nil
	case otherErr != nil:
		return m.WithNotes(fmt.Sprintf("read %v as [action, state, next], since the other order fails: %v", a.probabilities, otherErr)), nil
	case !reflect.DeepEqual(m, other):
		return nil, fmt.Errorf("%v %w", a.probabilities, ErrLayout)
	}
	return m, nil
}

func (a *arrays) readLayout(c mdp.CSR, layout string) (*mdp.Model, error) {
	rows := len(c.FirstEntry) - 1
	states, actions := c.States, rows/c.States
	c.State, c.Action = make([]int32, rows), make([]int32, rows)
	for row := range rows {
		if c.State[row], c.Action[row] = int32(row/actions), int32(row%actions); layout == "ass" {
			c.State[row], c.Action[row] = int32(row%states), int32(row/states)
		}
	}
	if r := a.rewards; r != nil && c.EntryReward == nil {
		var perState, perAction int
		switch {
		case slices.Equal(r.Shape, []int{states, actions}):
			perState, perAction = actions, 1
		case slices.Equal(r.Shape, []int{actions, states}):
			perState, perAction = 1, states
		case slices.Equal(r.Shape, []int{states}) || slices.Equal(r.Shape, []int{states, 1}):
			perState = 1
		default:
			return nil, fmt.Errorf("%v must have the shape [%d], [%d,%d] or that of %v", r, states, states, actions, a.probabilities)
		}
		rewards, err := r.Floats(a.ctx)
		if err != nil {
			return nil, err
		}
		c.Reward = make([]float64, rows)
		for row := range rows {
			c.Reward[row] = rewards[int(c.State[row])*perState+int(c.Action[row])*perAction]
		}
	}
	c.StateNames, c.ActionNames = a.names("state_names", states), a.names("action_names", actions)
	return a.build(c)
}

// readPairs reads the form with one row for each pair.
func (a *arrays) readPairs() (*mdp.Model, error) {
	p, needed := a.probabilities, []string{"s_indices", "a_indices"}
	isCSR := a.byRole["data"] != nil
	if isCSR {
		needed = append(needed, "indices", "indptr")
	}
	for _, role := range needed {
		if a.byRole[role] == nil {
			return nil, fmt.Errorf("the archive has no %s; one row for each pair needs %s beside %v", role, strings.Join(needed, ", "), p)
		}
	}
	rows := a.byRole["s_indices"].Len
	var c mdp.CSR
	switch {
	case isCSR:
		c = a.compressedRows(rows)
	case len(p.Shape) != 2 || p.Shape[0] != rows:
		return nil, fmt.Errorf("%v must have one row for each of the %d pairs in s_indices", p, rows)
	default:
		c, a.err = a.sparseRows()
	}
	c.State, c.Action = a.ints("s_indices", rows), a.ints("a_indices", rows)
	c.StateNames, c.ActionNames = a.names("state_names", cmp.Or(c.States, anyLength)), a.names("action_names", anyLength)
	if c.StateNames != nil {
		c.States = c.StateNames.Len()
	} else if c.States == 0 && len(c.State) > 0 {
		c.States = int(slices.Max(c.State)) + 1
	}
	for _, flag := range a.floats("terminated", len(c.Next)) {
		c.Terminated = append(c.Terminated, flag != 0)
	}
	c.Consume = true
	c.Reward = list(a, a.rewards, rows, (*npz.Array).Floats)
	if c.EntryReward = a.floats("entry_rewards", len(c.Next)); c.EntryReward == nil {
		return a.build(c)
	}
	means := c.Reward
	c.Reward = nil
	m, err := a.build(c)
	for row := 0; row < len(means) && err == nil; row++ {
		pair, ok := m.Pair(int(c.State[row]), int(c.Action[row]))
		if ok && !(math.Abs(m.Rows().Reward[pair]-means[row]) <= 4*m.RewardError()+1e-9*math.Abs(means[row])) {
			err = fmt.Errorf("%s[%d] is not the mean of that pair's entry_rewards; keep one of the two arrays", a.rewards.Name, row)
		}
	}
	return m, err
}

func (a *arrays) compressedRows(rows int) mdp.CSR {
	if format := a.strings("format", 1); format != nil && format[0] != "csr" {
		a.err = fmt.Errorf("the sparse format is %.20q; save the matrix after .tocsr()", format[0])
	}
	c := mdp.CSR{
		FirstEntry: a.ints("indptr", rows+1), Next: a.ints("indices", a.probabilities.Len), Probability: a.floats("data", anyLength),
		Rounding: a.probabilities.Rounding(), EndLabels: a.strings("end_labels", anyLength),
	}
	if shape := a.ints("shape", 2); shape != nil {
		c.States = int(shape[1]) - len(c.EndLabels)
	}
	return c
}
