package format

import (
	"runtime"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

const (
	batchRows = 2048
	largeFile = 32 << 20 // bytes
)

// A batch holds parsed rows whose names are yet to be looked up.
type batch struct {
	transitions []mdp.Transition
	states      []string // each row's state, then its next state
	actions     []string
}

// readTransitions parses rows on one goroutine while another numbers their names and stores them.
func readTransitions(rows *table.Reader, b *mdp.Builder, size int64) error {
	const inFlight = 8
	empty, full := make(chan *batch, inFlight), make(chan *batch, inFlight)
	for range inFlight {
		empty <- new(batch)
	}
	var perByte float64 // rows, as the first full batch shows
	go func() {
		defer close(full)
		collected := int64(0)
		for next := range empty {
			more := next.fill(rows)
			if more && perByte == 0 {
				perByte = batchRows / float64(rows.Offset())
			}
			// The room set aside counts as live memory, so the collector would let the spent text pile up.
			if rows.Offset()-collected > max(largeFile, collected/8) {
				collected = rows.Offset()
				go runtime.GC()
			}
			if full <- next; !more {
				return
			}
		}
	}()
	var states, actions []int
	for done := range full {
		if b.Err() != nil {
			continue
		}
		isFirst := states == nil
		if isFirst {
			states, actions = make([]int, len(done.states)), make([]int, len(done.actions))
		}
		b.StateIDs(states, done.states)
		b.ActionIDs(actions, done.actions)
		for i := range done.transitions {
			t := &done.transitions[i]
			t.State, t.Action, t.Next = states[2*i], actions[i], states[2*i+1]
			b.Add(*t)
		}
		if isFirst && len(done.transitions) == batchRows {
			b.Expect(int(perByte * float64(size)))
		}
		if b.Err() != nil {
			close(empty)
		} else {
			empty <- done
		}
	}
	return rows.Err()
}

// fill reads the next rows, and reports whether more may follow.
func (b *batch) fill(rows *table.Reader) bool {
	b.transitions, b.states, b.actions = b.transitions[:0], b.states[:0], b.actions[:0]
	for len(b.transitions) < batchRows && rows.Next() {
		b.states, b.actions = append(b.states, rows.Name(modelState), rows.Text(modelNext)), append(b.actions, rows.Name(modelAction))
		b.transitions = append(b.transitions, mdp.Transition{})
		readValues(rows, &b.transitions[len(b.transitions)-1])
	}
	return len(b.transitions) == batchRows
}

func transitionOf(rows *table.Reader, b *mdp.Builder) mdp.Transition {
	t := mdp.Transition{State: b.State(rows.Name(modelState)), Action: b.Action(rows.Name(modelAction)), Next: b.State(rows.Text(modelNext))}
	readValues(rows, &t)
	return t
}

// readValues reads all of a transition but its names.
func readValues(rows *table.Reader, t *mdp.Transition) {
	t.Terminated, t.Line = rows.Has(modelTerminated) && rows.Bool(modelTerminated), rows.Line()
	t.Probability, t.Rounding = rows.Probability(modelProbability)
	if rows.Has(modelReward) {
		t.Reward = rows.Number(modelReward)
	} else if rows.Has(modelCost) {
		t.Reward = rows.Number(modelCost)
	}
}
