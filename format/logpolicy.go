package format

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// LogPolicies are the policies in a file as one log sees them, with what was assumed in reading them.
type LogPolicies struct {
	List  []mdp.LogPolicy
	Notes []string
}

// LoadLogPolicies reads a table of policies for a log that has no model.
func LoadLogPolicies(ctx context.Context, path string, log *mdp.Log, options Options) (LogPolicies, error) {
	return loadText(path, options, func(text io.Reader) (LogPolicies, error) { return ReadLogPolicies(ctx, text, log, options) })
}

// ReadLogPolicies is ReadPolicies with a log in place of a model. The policies
// may name states and actions that the log lacks.
func ReadLogPolicies(ctx context.Context, text io.Reader, log *mdp.Log, options Options) (LogPolicies, error) {
	content, err := io.ReadAll(text)
	if err != nil {
		return LogPolicies{}, err
	}
	m, byState, err := menuModel(ctx, bytes.NewReader(content))
	if err != nil {
		return LogPolicies{}, err
	}
	if byState && !log.Has.State && m.NumStates() > 1 {
		return LogPolicies{}, errors.New("the policies depend on the state, but the log has no state column")
	}
	policies, err := ReadPolicies(ctx, bytes.NewReader(content), m, options)
	if err != nil {
		return LogPolicies{}, err
	}
	result := LogPolicies{Notes: policies.Notes}
	unlisted, _ := m.Actions().Index(unlistedAction)
	for _, policy := range policies.List {
		own := mdp.LogPolicy{Name: policy.Name(), Probabilities: make([]float64, log.NumPairs()), LeftOut: make([]bool, log.States.Len())}
		for i, logState := range log.PairState {
			state, listed := 0, true
			if byState && log.Has.State {
				state, listed = m.States().Index(log.States.Name(int(logState)))
			}
			if listed {
				marker, _ := m.Pair(state, unlisted)
				listed = policy.Probabilities()[marker] == 0
			}
			own.LeftOut[logState] = !listed
			if action, known := m.Actions().Index(log.Actions.Name(int(log.PairAction[i]))); listed && known {
				if pair, ok := m.Pair(state, action); ok {
					own.Probabilities[i] = policy.Probabilities()[pair]
				}
			}
		}
		result.List = append(result.List, own)
	}
	return result, nil
}

// unlistedAction is in every state of a menuModel and in no file, so a policy
// takes it only in a state that it left out.
const unlistedAction = "\x00"

// menuModel builds a model of one step that offers the pairs in a table of policies.
func menuModel(ctx context.Context, text io.Reader) (m *mdp.Model, byState bool, err error) {
	rows, err := table.NewReader(ctx, text, policyColumns)
	if err != nil {
		return nil, false, err
	}
	b, offered := mdp.NewBuilder(), map[[2]int]bool{}
	for rows.Next() {
		state := b.State("any")
		if rows.Has(policyState) {
			state = b.State(rows.Name(policyState))
		}
		for _, action := range []int{b.Action(rows.Name(policyAction)), b.Action(unlistedAction)} {
			if key := [2]int{state, action}; !offered[key] {
				offered[key] = true
				b.Add(mdp.Transition{State: state, Action: action, Next: state, Probability: 1, Reward: 1, Terminated: true})
			}
		}
	}
	if rows.Err() != nil {
		return nil, false, rows.Err()
	} else if len(offered) == 0 {
		return nil, false, errors.New("the table holds no policy")
	}
	m, err = b.Build(ctx, mdp.Options{})
	return m, rows.Has(policyState), err
}
