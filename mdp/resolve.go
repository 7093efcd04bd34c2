package mdp

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/polycover/polycover/internal/parallel"
)

// ErrNoRows marks a next state that has no rows and is not known to end the episode.
var ErrNoRows = errors.New("has no rows of its own")

// resolveNames settles which names are states, and turns ids into indices.
func (b *Builder) resolveNames(m *Model, terminal []string) error {
	listed := make([]bool, b.states.count)
	firstRows := make([]int32, 0, b.states.count) // the ids that have rows, in their order
	actions := b.actions.names()
	for i := range b.runs {
		r := &b.runs[i]
		if !listed[r.state] && int(r.state) < len(b.states.spelled) && b.states.spelled[r.state] == "" || actions[r.action] == "" {
			return atLine(int(r.line), errors.New("a state or action has an empty name"))
		}
		if !listed[r.state] {
			firstRows, listed[r.state] = append(firstRows, r.state), true
		}
	}
	m.actions = inUsualOrder(slices.Clone(actions))
	stateIndex := b.states.unspelled
	if count := len(firstRows); len(terminal) == 0 && len(stateIndex) == b.states.count && count == b.states.count && count == len(b.states.byNumber) {
		m.states = Numbered(count) // The names are 0 to count-1, and each is its own index.
	} else {
		names, all := make([]string, len(firstRows)), b.states.names()
		for i, id := range firstRows {
			names[i] = all[id]
		}
		names, err := b.addTerminal(names, listed, terminal)
		if err != nil {
			return err
		}
		m.states = inUsualOrder(names)
		if stateIndex, err = b.stateIndices(m); err != nil {
			return err
		}
	}
	actionIndex := make([]int32, b.actions.count)
	for id, name := range b.actions.names() {
		index, _ := m.actions.Index(name)
		actionIndex[id] = int32(index)
	}
	parts := len(b.next)>>16 + 1
	parallel.For(0, parts, func(_, part int) {
		for i, end := part*len(b.runs)/parts, (part+1)*len(b.runs)/parts; i < end; i++ {
			r := &b.runs[i]
			r.state, r.action = stateIndex[r.state], actionIndex[r.action]
		}
		nexts := b.next[part*len(b.next)/parts : (part+1)*len(b.next)/parts]
		for e, next := range nexts {
			if next >= 0 {
				nexts[e] = stateIndex[next]
			} else {
				nexts[e] = ^stateIndex[^next]
			}
		}
	})
	return nil
}

// addTerminal adds the names declared terminal, as the transitions spell them.
func (b *Builder) addTerminal(names []string, hasRows []bool, terminal []string) ([]string, error) {
	used, added := &Names{count: b.states.count, text: b.states.names()}, map[int]bool{}
	for _, name := range terminal {
		id, ok := used.Index(trimName(name))
		if !ok { // Several spellings may be in use.
			id = slices.IndexFunc(b.states.names(), func(spelling string) bool { return SameName(spelling, name) })
		}
		switch {
		case id < 0 || trimName(name) == "":
			return nil, fmt.Errorf("no transition leads to the terminal state %q; %s", name, used.Hint(name))
		case hasRows[id]:
			return nil, fmt.Errorf("the terminal state %q has rows of its own; remove them, or mark the rows that lead to it terminated", name)
		case !added[id]:
			names, added[id] = append(names, b.states.names()[id]), true
		}
	}
	return names, nil
}

// stateIndices maps each id to a state or, if only terminated transitions lead
// to it, to an end label.
func (b *Builder) stateIndices(m *Model) ([]int32, error) {
	indices := make([]int32, b.states.count)
	placed := make([]bool, len(indices))
	if !m.states.IsNumbered() { // The interner spares building the names' own index.
		const blockNames = 1024
		var block NameList
		for first := 0; first < m.NumStates(); first += blockNames {
			block.reset()
			for _, name := range m.states.text[first:min(first+blockNames, m.NumStates())] {
				block.Add(name)
			}
			for i, id := range b.states.resolve(&block) {
				indices[id], placed[id] = int32(first+i), true
			}
		}
	}
	for id, name := range b.states.names() {
		if placed[id] {
			continue
		}
		index, ok := m.states.Index(name)
		switch {
		case ok && len(m.notes) == 0 && !isSpelled(m.states, index, name):
			m.notes = append(m.notes, fmt.Sprintf("matched next states that differ from a state only in case or number form, such as %q to %q",
				name, m.states.Name(index)))
		case ok:
		case id < len(b.enteredOn) && b.enteredOn[id] > 0 && name == "":
			return nil, atLine(int(b.enteredOn[id])-1, errors.New("the next state is empty, and the row is not terminated"))
		case id < len(b.enteredOn) && b.enteredOn[id] > 0:
			return nil, atLine(int(b.enteredOn[id])-1, fmt.Errorf("next state %q %w; %s", name, ErrNoRows, m.states.Hint(name)))
		default:
			index = m.NumStates() + len(m.endLabels)
			m.endLabels = append(m.endLabels, name)
		}
		indices[id] = int32(index)
	}
	return indices, nil
}

func isSpelled(names *Names, index int, name string) bool {
	if names.IsNumbered() {
		_, usual := smallNumber(name)
		return usual
	}
	return names.text[index] == name
}

// inUsualOrder sorts names that are all whole numbers, and keeps others as they are.
func inUsualOrder(names []string) *Names {
	if !slices.ContainsFunc(names, func(name string) bool { number, ok := smallNumber(name); return !ok || number >= len(names) }) {
		return Numbered(len(names))
	}
	type numbered struct {
		number int64
		name   string
	}
	list := make([]numbered, len(names))
	for i, name := range names {
		number, err := strconv.ParseInt(name, 10, 64)
		if err != nil {
			return distinctNames(names)
		}
		list[i] = numbered{number, name}
	}
	slices.SortFunc(list, func(a, b numbered) int {
		return cmp.Or(cmp.Compare(a.number, b.number), strings.Compare(a.name, b.name))
	})
	for i := range list {
		names[i] = list[i].name
	}
	return distinctNames(names)
}
