package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// maxPolicyWeights bounds policies × pairs, since each policy is stored in full.
const maxPolicyWeights = 200_000_000

const (
	policyName = iota
	policyStep
	policyState
	policyAction
	policyProbability
)

var policyColumns = []table.Column{
	policyName:        {Name: "policy", Aliases: []string{"policy_id", "policy_name"}},
	policyStep:        {Name: "step"},
	policyState:       optional(stateColumn),
	policyAction:      actionColumn,
	policyProbability: optional(probabilityColumn),
}

// Policies are the policies in a file, with what was assumed in reading them.
type Policies struct {
	List  []*mdp.Policy
	Notes []string
}

// LoadPolicies reads a table of policies for a model.
func LoadPolicies(ctx context.Context, path string, m *mdp.Model, options Options) (Policies, error) {
	return loadText(path, options, func(text io.Reader) (Policies, error) { return ReadPolicies(ctx, text, m, options) })
}

// ReadPolicies reads rows of [policy,] [state,] action [, probability]. With no
// state column a policy is the same in every state. Other columns are ignored.
func ReadPolicies(ctx context.Context, text io.Reader, m *mdp.Model, options Options) (Policies, error) {
	rows, err := table.NewReader(ctx, text, policyColumns)
	if err != nil {
		return Policies{}, err
	}
	if rows.Has(policyStep) {
		rows.Fail(errors.New("these policies change with the step, and only policies that do not can be used here"))
	}
	var drafts []*draftPolicy
	byName := map[string]*draftPolicy{}
	for rows.Next() {
		name := "1"
		if rows.Has(policyName) {
			name = rows.Name(policyName)
		}
		draft := byName[name]
		if draft == nil {
			if (len(drafts)+1)*m.NumPairs() > maxPolicyWeights {
				return Policies{}, fmt.Errorf("%w: policies × pairs may be at most %d", mdp.ErrTooLarge, maxPolicyWeights)
			}
			draft = newDraftPolicy(m, strings.Clone(name))
			drafts, byName[draft.name] = append(drafts, draft), draft
		}
		if err := draft.addRow(rows); err != nil {
			rows.Fail(err)
		}
	}
	if rows.Err() != nil {
		return Policies{}, rows.Err()
	} else if len(drafts) == 0 {
		return Policies{}, errors.New("the table holds no policy")
	}
	rule := mdp.SumRule{Normalize: options.Normalize}
	policies := Policies{List: make([]*mdp.Policy, len(drafts))}
	for k, draft := range drafts {
		if policies.List[k], err = draft.finish(&rule); err != nil {
			return Policies{}, err
		}
	}
	policies.Notes = rule.Notes("the policies' probabilities")
	if !rows.Has(policyState) && len(rows.Ignored) > 0 {
		policies.Notes = append(policies.Notes, fmt.Sprintf("found no state column, so each policy is the same in every state; ignored %q", rows.Ignored))
	}
	return policies, nil
}

// A draftPolicy collects one policy's rows.
type draftPolicy struct {
	model    *mdp.Model
	name     string
	weights  []float64
	listed   []bool    // by pair
	line     []int32   // by state: its first row, or 0
	rounding []float64 // by state
}

func newDraftPolicy(m *mdp.Model, name string) *draftPolicy {
	return &draftPolicy{
		m, name, make([]float64, m.NumPairs()), make([]bool, m.NumPairs()),
		make([]int32, m.NumStates()), make([]float64, m.NumStates()),
	}
}

func (d *draftPolicy) addRow(rows *table.Reader) error {
	m := d.model
	action, err := lookUp(m.Actions(), "action", rows.Name(policyAction))
	if err != nil {
		return err
	}
	probability, rounding := 1.0, 0.0
	if rows.Has(policyProbability) {
		probability, rounding = rows.Probability(policyProbability)
	}
	first, end := 0, m.NumStates()
	if rows.Has(policyState) {
		if first, err = lookUp(m.States(), "state", rows.Name(policyState)); err != nil {
			return err
		}
		end = first + 1
	}
	for state := first; state < end; state++ {
		pair, available := m.Pair(state, action)
		switch {
		case !available && (probability == 0 || m.Terminal(state)):
			continue
		case !available:
			return fmt.Errorf("action %q is not available in state %q", m.Actions().Name(action), m.States().Name(state))
		case d.listed[pair]:
			return fmt.Errorf("policy %q lists state %q, action %q twice", d.name, m.States().Name(state), m.Actions().Name(action))
		case d.line[state] == 0:
			d.line[state] = int32(rows.Line())
		}
		d.weights[pair], d.listed[pair] = probability, true
		if probability > 0 {
			d.rounding[state] += rounding
		}
	}
	return nil
}

func (d *draftPolicy) finish(rule *mdp.SumRule) (*mdp.Policy, error) {
	for state, line := range d.line {
		sum := 0.0
		for pair, end := d.model.Pairs(state); pair < end; pair++ {
			sum += d.weights[pair]
		}
		if sum == 0 || d.model.Terminal(state) {
			continue // Left out: NewPolicy decides whether it may be.
		}
		if err := rule.Check(sum, d.rounding[state]); err != nil {
			return nil, &table.Error{Line: int(line), Err: fmt.Errorf("policy %q, state %q: %w", d.name, d.model.States().Name(state), err)}
		}
	}
	return mdp.NewPolicy(d.model, d.name, d.weights)
}

// WritePolicies writes rows of policy, state, action and probability that read back exactly.
func WritePolicies(w io.Writer, m *mdp.Model, policies []*mdp.Policy) error {
	rows := table.NewWriter(w)
	rows.Text("policy", "state", "action", "probability").EndRow()
	for _, policy := range policies {
		if err := policy.Fits(m); err != nil {
			return err
		}
		for state := range m.NumStates() {
			for pair, end := m.Pairs(state); pair < end; pair++ {
				if weight := policy.Weights()[pair]; weight > 0 {
					action := m.Actions().Name(int(m.Rows().Action[pair]))
					rows.Text(policy.Name(), m.States().Name(state), action).Number(weight).EndRow()
				}
			}
		}
	}
	return rows.Flush()
}
