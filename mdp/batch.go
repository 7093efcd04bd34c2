package mdp

import "strconv"

// A Batch holds transitions given by name, in columns of one length. It does
// the work that needs no Builder, so several batches can be filled at once.
type Batch struct {
	State, Action, Next           NameList
	Probability, Reward, Rounding []float64
	Terminated                    []bool
	Line                          []int32
}

// Reset empties the batch.
func (b *Batch) Reset() {
	b.State.reset()
	b.Action.reset()
	b.Next.reset()
	b.Probability, b.Reward, b.Rounding, b.Terminated, b.Line = b.Probability[:0], b.Reward[:0], b.Rounding[:0], b.Terminated[:0], b.Line[:0]
}

// Len returns the number of transitions.
func (b *Batch) Len() int { return len(b.Line) }

// Add adds a transition, with names in place of its ids.
func (b *Batch) Add(state, action, next string, t *Transition) {
	b.State.Add(state)
	b.Action.Add(action)
	b.Next.Add(next)
	b.Probability, b.Reward, b.Rounding = append(b.Probability, t.Probability), append(b.Reward, t.Reward), append(b.Rounding, t.Rounding)
	b.Terminated, b.Line = append(b.Terminated, t.Terminated), append(b.Line, int32(t.Line))
}

// AddBatch adds a batch's transitions, and empties it. It is for a builder from NewBuilder.
func (b *Builder) AddBatch(batch *Batch) {
	n := batch.Len()
	states, actions, nexts := b.states.resolve(&batch.State)[:n], b.actions.resolve(&batch.Action)[:n], b.states.resolve(&batch.Next)[:n]
	probabilities, rewards, roundings, terminated := batch.Probability[:n], batch.Reward[:n], batch.Rounding[:n], batch.Terminated[:n]
	var t Transition
	for i := 0; i < n && b.err == nil; i++ {
		t.State, t.Action, t.Next, t.Line = int(states[i]), int(actions[i]), int(nexts[i]), int(batch.Line[i])
		t.Probability, t.Reward, t.Rounding, t.Terminated = probabilities[i], rewards[i], roundings[i], terminated[i]
		if b.add(&t); b.err != nil || t.Probability == 0 || b.rewards != nil {
			continue
		}
		// Rows that only go on with this run need a small part of that work.
		current, stored := &b.runs[len(b.runs)-1], len(b.next)
		room := min(cap(b.next), cap(b.weight), MaxTransitions)
		next, weight := b.next[:room], b.weight[:room]
		for j := i + 1; j < n && stored < room && states[j] == states[i] && actions[j] == actions[i] && rewards[j] == rewards[i] &&
			!terminated[j] && probabilities[j] > 0 && probabilities[j] <= 1 && b.wasEntered(int(nexts[j])); i, j = j, j+1 {
			next[stored], weight[stored], current.rounding = nexts[j], probabilities[j], current.rounding+roundingBound(roundings[j])
			stored++
		}
		b.next, b.weight = b.next[:stored], b.weight[:stored]
	}
	batch.Reset()
}

// A NameList is a column of names, in the form in which a builder looks them up.
type NameList struct {
	codes []int32 // a small number, or the complement of a place in keys and texts
	keys  []slot
	texts []string
}

func (n *NameList) reset() { n.codes, n.keys, n.texts = n.codes[:0], n.keys[:0], n.texts[:0] }

// Add adds a name.
func (n *NameList) Add(name string) { n.codes = append(n.codes, n.code(name)) }

// AddNumbered adds names that are whole numbers. For a negative one, it asks for the name at that place.
func (n *NameList) AddNumbered(numbers []int32, name func(place int) string) {
	n.codes = append(n.codes, numbers...)
	added := n.codes[len(n.codes)-len(numbers):]
	for place, number := range added {
		switch {
		case uint32(number) < maxDirect:
		case number < 0:
			added[place] = n.code(name(place))
		default:
			added[place] = n.code(strconv.Itoa(int(number)))
		}
	}
}

func (n *NameList) code(name string) int32 {
	if last := len(n.texts) - 1; last >= 0 && n.texts[last] == name {
		return ^int32(last)
	} else if number, ok := smallNumber(name); ok && number < maxDirect {
		return int32(number)
	}
	n.keys, n.texts = append(n.keys, keyOf(name)), append(n.texts, name)
	return ^int32(len(n.keys) - 1)
}
