package mdp

import "strconv"

// A Batch holds transitions given by name. It does the work that needs no
// Builder, so several batches can be filled at once.
type Batch struct {
	values          []batchValues
	states, actions nameBatch // states has each transition's state, then its next state
}

type batchValues struct {
	probability, reward, rounding float64
	line                          int32
	terminated                    bool
}

// Reset empties the batch.
func (b *Batch) Reset() {
	b.values = b.values[:0]
	b.states.reset()
	b.actions.reset()
}

// Len returns the number of transitions.
func (b *Batch) Len() int { return len(b.values) }

// Add adds a transition, with names in place of its ids.
func (b *Batch) Add(state, action, next string, t *Transition) {
	b.states.add(state)
	b.states.add(next)
	b.actions.add(action)
	b.addValues(t)
}

// AddNumbered adds a transition whose State, Action and Next are its names, as whole numbers.
func (b *Batch) AddNumbered(t *Transition) {
	if uint(t.State|t.Action|t.Next) >= maxDirect {
		b.Add(strconv.Itoa(t.State), strconv.Itoa(t.Action), strconv.Itoa(t.Next), t)
		return
	}
	b.states.codes, b.actions.codes = append(b.states.codes, int32(t.State), int32(t.Next)), append(b.actions.codes, int32(t.Action))
	b.addValues(t)
}

func (b *Batch) addValues(t *Transition) {
	b.values = append(b.values, batchValues{})
	v := &b.values[len(b.values)-1] // Filled in place, since copying a struct just written stalls the processor.
	v.probability, v.reward, v.rounding, v.line, v.terminated = t.Probability, t.Reward, t.Rounding, int32(t.Line), t.Terminated
}

// AddBatch adds a batch's transitions, and empties it. It is for a builder from NewBuilder.
func (b *Builder) AddBatch(batch *Batch) {
	states, actions := b.states.resolve(&batch.states), b.actions.resolve(&batch.actions)
	var t Transition
	for i := 0; i < len(batch.values) && b.err == nil; i++ {
		v := &batch.values[i]
		t.State, t.Action, t.Next, t.Line = int(states[2*i]), int(actions[i]), int(states[2*i+1]), int(v.line)
		t.Probability, t.Reward, t.Rounding, t.Terminated = v.probability, v.reward, v.rounding, v.terminated
		b.add(&t)
	}
	batch.Reset()
}

// A nameBatch holds names in the form in which an interner looks them up.
type nameBatch struct {
	codes []int32 // a small number, or the complement of a place in keys and texts
	keys  []slot
	texts []string
}

func (n *nameBatch) reset() { n.codes, n.keys, n.texts = n.codes[:0], n.keys[:0], n.texts[:0] }

func (n *nameBatch) add(name string) {
	if number, ok := smallNumber(name); ok && number < maxDirect {
		n.codes = append(n.codes, int32(number))
		return
	}
	n.codes, n.keys, n.texts = append(n.codes, ^int32(len(n.keys))), append(n.keys, keyOf(name)), append(n.texts, name)
}
