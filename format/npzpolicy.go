package format

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/polycover/polycover/internal/npz"
	"github.com/polycover/polycover/mdp"
)

// loadPolicyArrays reads an archive of policies. Each array is an action for each
// state, a probability for each state and action, or a stack of either. The lists
// state_names, action_names and policy_names are optional. If the flag steps is
// set, an array's first axis is the step.
func loadPolicyArrays(ctx context.Context, path string, m *mdp.Model, options Options) (Schedules, error) {
	return loadArchive(ctx, path, func(archive *npz.Archive) (found Schedules, err error) {
		p := policyArrays{arrays: arrays{ctx: ctx, byRole: map[string]*npz.Array{}}, model: m, rule: mdp.SumRule{Normalize: options.Normalize}}
		var policies []*npz.Array
		for _, name := range archive.Names {
			if p.byRole[name], err = archive.Array(name); err != nil {
				return found, err
			} else if !slices.Contains([]string{"state_names", "action_names", "policy_names", "steps"}, name) {
				policies = append(policies, p.byRole[name])
			}
		}
		p.states, p.actions = p.positions("state", m.States()), p.positions("action", m.Actions())
		names, hasSteps := p.strings("policy_names", anyLength), p.flag("steps")
		if p.err != nil {
			return found, p.err
		}
		for _, array := range policies {
			stack, err := p.read(array)
			if err != nil {
				return found, err
			}
			for len(stack) > 0 {
				name, steps := strconv.Itoa(len(found.List)+1), 1
				if len(found.List) < len(names) {
					name = names[len(found.List)]
				} else if len(policies) > 1 && len(stack) == 1 {
					name = array.Name
				}
				if hasSteps {
					steps = len(stack)
				}
				schedule, err := p.finish(name, stack[:steps], hasSteps, array.Rounding())
				if err != nil {
					return found, err
				}
				found.List, stack = append(found.List, schedule), stack[steps:]
			}
		}
		if len(found.List) == 0 {
			return found, errors.New("there is no policy")
		} else if names != nil && len(names) != len(found.List) {
			return found, fmt.Errorf("there are %d names for %d policies", len(names), len(found.List))
		}
		found.Notes = p.rule.Notes("the policies' probabilities")
		return found, nil
	})
}

type policyArrays struct {
	arrays
	model           *mdp.Model
	states, actions []int // the model's index for each position along an axis
	rule            mdp.SumRule
	weights         int
}

func (p *policyArrays) positions(kind string, names *mdp.Names) []int {
	given := p.strings(kind+"_names", anyLength)
	indices, seen := make([]int, cmp.Or(len(given), names.Len())), make([]bool, names.Len())
	for i := 0; i < len(indices) && p.err == nil; i++ {
		if indices[i] = i; given != nil {
			indices[i], p.err = lookUp(names, kind, given[i])
		}
		if p.err == nil && seen[indices[i]] {
			p.err = fmt.Errorf("%s %q is listed twice", kind, given[i])
		}
		seen[indices[i]] = true
	}
	return indices
}

// read returns the weights on the model's pairs of each policy in an array.
func (p *policyArrays) read(array *npz.Array) (stack [][]float64, err error) {
	states, actions, shape := len(p.states), len(p.actions), array.Shape
	values, err := array.Floats(p.ctx)
	if err != nil {
		return nil, err
	}
	isTable := len(shape) >= 2 && len(shape) <= 3 && slices.Equal(shape[len(shape)-2:], []int{states, actions})
	isChoice := len(shape) == 1 && shape[0] == states || len(shape) == 2 && shape[1] == states && array.IsInteger()
	if isTable && isChoice {
		isTable = !p.flag("steps")
		for row := range slices.Chunk(values, actions) {
			isTable = isTable && slices.Min(row) >= 0 && slices.Max(row) == 1 && !slices.Contains(row[slices.Index(row, 1)+1:], 1)
		}
		if isTable && states > 1 {
			return nil, fmt.Errorf("%v could be one policy's probabilities or several policies' actions; give probabilities as floats, or each policy by itself", array)
		}
	}
	width := states
	switch {
	case isTable:
		width *= actions
	case !isChoice:
		return nil, fmt.Errorf("%v must hold an action for each state, as [%d], or probabilities, as [%d,%d], or a stack of those", array, states, states, actions)
	case p.byRole["action_names"] == nil && namedByOtherNumbers(p.model.Actions()):
		return nil, fmt.Errorf("%v could hold the actions' names or their positions, which are different numbers here; give the states and actions by name", array)
	}
	for own := range slices.Chunk(values, width) {
		if p.weights += p.model.NumPairs(); p.weights > mdp.MaxPolicyWeights {
			return nil, fmt.Errorf("%w: policies × steps × pairs may be at most %d", mdp.ErrTooLarge, mdp.MaxPolicyWeights)
		}
		weights := make([]float64, p.model.NumPairs())
		for i, value := range own {
			switch {
			case isTable:
				err = p.set(weights, i/actions, i%actions, value)
			case value == -1: // The state is left out.
			case value != math.Trunc(value) || value < 0 || value >= float64(actions):
				err = fmt.Errorf("%v holds %v, and the actions run from 0 to %d", array, value, actions-1)
			default:
				err = p.set(weights, i, int(value), 1)
			}
			if err != nil {
				return nil, err
			}
		}
		stack = append(stack, weights)
	}
	return stack, nil
}

func namedByOtherNumbers(names *mdp.Names) bool {
	return !names.IsNumbered() && !slices.ContainsFunc(allNames(names), func(name string) bool {
		_, err := strconv.Atoi(name)
		return err != nil
	})
}

func (p *policyArrays) set(weights []float64, row, column int, probability float64) error {
	m, state, action := p.model, p.states[row], p.actions[column]
	if pair, available := m.Pair(state, action); available {
		weights[pair] = probability
	} else if probability != 0 && !m.Terminal(state) {
		return fmt.Errorf("action %q is not available in state %q", m.Actions().Name(action), m.States().Name(state))
	}
	return nil
}

func (p *policyArrays) finish(name string, steps [][]float64, hasSteps bool, rounding float64) (*mdp.Schedule, error) {
	for _, weights := range steps {
		for state := range p.model.NumStates() {
			if err := checkStateSum(p.model, name, weights, state, rounding, &p.rule); err != nil {
				return nil, err
			}
		}
	}
	return newSchedule(p.model, name, steps, hasSteps)
}

func loadStartArray(ctx context.Context, path string, m *mdp.Model, options Options) (*mdp.Model, error) {
	return loadArchive(ctx, path, func(archive *npz.Archive) (*mdp.Model, error) {
		if len(archive.Names) != 1 {
			return nil, fmt.Errorf("a start is one array, and the archive has %.300s", describe(archive))
		}
		array, err := archive.Array(archive.Names[0])
		if err != nil {
			return nil, err
		}
		return (&arrays{ctx: ctx, options: options, byRole: map[string]*npz.Array{"start": array}}).withStart(m)
	})
}
