package mdp

// A Simulator is an environment that can be stepped from any state. S is the
// type of its states: int for a Model, or a struct for continuous ones. It keeps
// no state of its own, so runs on several threads can share it.
//
// A simulator has no time limit. Terminated means that nothing more can be
// earned; a caller that cuts an episode off still owes the next state's value.
type Simulator[S any] interface {
	// NumActions returns the number of actions. They are numbered from 0.
	NumActions() int
	// Actions lists the actions available in a state, which the caller must not
	// change. It is empty only if the episode is over, as it may be at the start.
	Actions(state S) []int32
	// Start draws the first state of an episode.
	Start(random *Rand) S
	// Step takes an available action. Next has no meaning once terminated is true.
	Step(state S, action int, random *Rand) (next S, reward float64, terminated bool)
}

// A ModelSimulator is a Model's Simulator. A step takes constant time and
// allocates nothing. Rewards are as in the model, so they may be costs.
type ModelSimulator struct {
	model          *Model
	start, entries *Sampler
	sure           []landing // by pair; next is -1 if the pair has several outcomes
	landings       []landing // by entry
}

type landing struct {
	reward float64
	next   int
}

var _ Simulator[int] = (*ModelSimulator)(nil)

// NewSimulator needs a model with a start.
func NewSimulator(m *Model) (*ModelSimulator, error) {
	if m.start == nil {
		return nil, ErrNoStart
	}
	s := &ModelSimulator{
		model: m, start: newSampler([]int32{0, int32(m.NumStates())}, m.start), entries: newSampler(m.rows.FirstEntry, m.rows.Probability),
		sure: make([]landing, m.NumPairs()), landings: make([]landing, len(m.rows.Next)),
	}
	for pair := range s.sure {
		first, end := m.Entries(pair)
		for entry := first; entry < end; entry++ {
			s.landings[entry] = landing{m.EntryReward(pair, entry), int(m.rows.Next[entry])}
		}
		if s.sure[pair] = s.landings[first]; end-first > 1 {
			s.sure[pair].next = -1
		}
	}
	return s, nil
}

// Model returns the model that is simulated.
func (s *ModelSimulator) Model() *Model { return s.model }

// NumActions returns the number of the model's actions.
func (s *ModelSimulator) NumActions() int { return s.model.actions.Len() }

// Actions lists a state's actions in the order of its pairs.
func (s *ModelSimulator) Actions(state int) []int32 {
	first, end := s.model.Pairs(state)
	return s.model.rows.Action[first:end:end]
}

// Start draws a state from the model's start. It may be a terminal one.
func (s *ModelSimulator) Start(random *Rand) int { return s.start.Draw(0, random) }

// Step takes an action, and panics if it is not available in the state.
func (s *ModelSimulator) Step(state, action int, random *Rand) (next int, reward float64, terminated bool) {
	first, end := s.model.Pairs(state)
	pair := first + action
	if pair >= end || int(s.model.rows.Action[pair]) != action {
		var available bool
		if pair, available = s.model.Pair(state, action); !available {
			panic("mdp: the action is not available in the state")
		}
	}
	next, reward = s.StepPair(pair, random)
	return next, reward, next == s.model.End()
}

// StepPair is the fastest step, for tabular loops. Next is Model.End if the episode ends.
func (s *ModelSimulator) StepPair(pair int, random *Rand) (next int, reward float64) {
	l := s.sure[pair]
	if l.next < 0 {
		l = s.landings[s.entries.Draw(pair, random)]
	}
	return l.next, l.reward
}

// DrawEntry draws one of a pair's entries, for callers that need Model.NextName.
func (s *ModelSimulator) DrawEntry(pair int, random *Rand) int { return s.entries.Draw(pair, random) }
