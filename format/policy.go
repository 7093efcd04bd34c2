package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

const (
	policyName = iota
	policyStep
	policyState
	policyAction
	policyProbability
)

var policyColumns = []table.Column{
	policyName:        {Name: "policy", Aliases: []string{"policy_id", "policy_name"}},
	policyStep:        {Name: "step", Kind: table.Number},
	policyState:       optional(stateColumn),
	policyAction:      actionColumn,
	policyProbability: optional(probabilityColumn),
}

// Policies are the policies in a file, with what was assumed in reading them.
type Policies struct {
	List  []*mdp.Policy
	Notes []string
}

// LoadPolicies reads a table of policies for a model, or a .npz archive of them.
func LoadPolicies(ctx context.Context, path string, m *mdp.Model, options Options) (Policies, error) {
	if Extension(path) == ".npz" {
		schedules, err := loadPolicyArrays(ctx, path, m, options)
		if err == nil && schedules.List[0].Steps() > 0 {
			err = inFile(path, errSteps)
		}
		return schedules.stationary(), err
	}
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
		rows.Fail(errSteps)
	}
	schedules, err := readSchedules(rows, m, options)
	return schedules.stationary(), err
}

var errSteps = errors.New("these policies change with the step, and only policies that do not can be used here")

func (s Schedules) stationary() Policies {
	policies := Policies{Notes: s.Notes}
	for _, schedule := range s.List {
		policies.List = append(policies.List, schedule.At(0))
	}
	return policies
}

// Schedules are Policies that may change with the step.
type Schedules struct {
	List  []*mdp.Schedule
	Notes []string
}

// LoadSchedules is LoadPolicies for a table that may have a step column.
func LoadSchedules(ctx context.Context, path string, m *mdp.Model, options Options) (Schedules, error) {
	if Extension(path) == ".npz" {
		return loadPolicyArrays(ctx, path, m, options)
	}
	return loadText(path, options, func(text io.Reader) (Schedules, error) { return ReadSchedules(ctx, text, m, options) })
}

// ReadSchedules is ReadPolicies for a table that may have a step column. Steps
// count from 0 or, if no row has step 0, from 1.
func ReadSchedules(ctx context.Context, text io.Reader, m *mdp.Model, options Options) (Schedules, error) {
	rows, err := table.NewReader(ctx, text, policyColumns)
	if err != nil {
		return Schedules{}, err
	}
	return readSchedules(rows, m, options)
}

// A policyKey names one step of one policy.
type policyKey struct {
	name string
	step int
}

// draftPolicies are the rows of a table, by policy and step.
type draftPolicies struct {
	names     []string
	steps     map[string]int // how many each policy has
	drafts    map[policyKey]*draftPolicy
	firstStep int
}

func readSchedules(rows *table.Reader, m *mdp.Model, options Options) (Schedules, error) {
	all := draftPolicies{steps: map[string]int{}, drafts: map[policyKey]*draftPolicy{}, firstStep: 1}
	for rows.Next() {
		if err := all.addRow(rows, m); err != nil {
			rows.Fail(err)
		}
	}
	if rows.Err() != nil {
		return Schedules{}, rows.Err()
	} else if len(all.names) == 0 {
		return Schedules{}, errors.New("the table holds no policy")
	}
	rule := mdp.SumRule{Normalize: options.Normalize}
	var schedules Schedules
	for _, name := range all.names {
		schedule, err := all.finish(m, name, rows.Has(policyStep), &rule)
		if err != nil {
			return Schedules{}, err
		}
		schedules.List = append(schedules.List, schedule)
	}
	schedules.Notes = rule.Notes("the policies' probabilities")
	if all.firstStep == 1 {
		schedules.Notes = append(schedules.Notes, "found no step 0, so step 1 is the first")
	}
	if !rows.Has(policyState) && len(rows.Ignored) > 0 {
		schedules.Notes = append(schedules.Notes, fmt.Sprintf("found no state column, so each policy is the same in every state; ignored %q", rows.Ignored))
	}
	return schedules, nil
}

func (all *draftPolicies) addRow(rows *table.Reader, m *mdp.Model) error {
	key := policyKey{name: "1"}
	if rows.Has(policyName) {
		key.name = norm.NFC.String(rows.Name(policyName))
	}
	if rows.Has(policyStep) {
		step := rows.Number(policyStep)
		if step < 0 || step > mdp.MaxSteps || step != math.Trunc(step) {
			return fmt.Errorf("step %v is not a whole number from 0 to %d", step, mdp.MaxSteps)
		}
		key.step = int(step)
	}
	draft := all.drafts[key]
	if draft == nil {
		if (len(all.drafts)+1)*m.NumPairs() > mdp.MaxPolicyWeights {
			return fmt.Errorf("%w: policies × steps × pairs may be at most %d", mdp.ErrTooLarge, mdp.MaxPolicyWeights)
		}
		key.name = strings.Clone(key.name)
		if all.steps[key.name]++; all.steps[key.name] == 1 {
			all.names = append(all.names, key.name)
		}
		draft = newDraftPolicy(m, key.name)
		all.drafts[key], all.firstStep = draft, min(all.firstStep, key.step)
	}
	return draft.addRow(rows)
}

func (all *draftPolicies) finish(m *mdp.Model, name string, hasSteps bool, rule *mdp.SumRule) (*mdp.Schedule, error) {
	weights := make([][]float64, all.steps[name])
	for i := range weights {
		draft := all.drafts[policyKey{name, all.firstStep + i}]
		if draft == nil {
			return nil, fmt.Errorf("policy %q has no rows for step %d", name, all.firstStep+i)
		} else if err := draft.checkSums(rule, all.names); err != nil {
			return nil, err
		}
		weights[i] = draft.weights
	}
	return newSchedule(m, name, weights, hasSteps)
}

func newSchedule(m *mdp.Model, name string, weights [][]float64, hasSteps bool) (*mdp.Schedule, error) {
	if hasSteps {
		return mdp.NewSchedule(m, name, weights)
	}
	policy, err := mdp.NewPolicy(m, name, weights[0])
	return mdp.Stationary(policy), err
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

func (d *draftPolicy) checkSums(rule *mdp.SumRule, names []string) error {
	for state, line := range d.line {
		if err := checkStateSum(d.model, d.name, d.weights, state, d.rounding[state], rule); err != nil {
			return &table.Error{Line: int(line), Err: mdp.BlameTwin(err, d.name, names)}
		}
	}
	return nil
}

func checkStateSum(m *mdp.Model, name string, weights []float64, state int, rounding float64, rule *mdp.SumRule) error {
	sum := 0.0
	for pair, end := m.Pairs(state); pair < end; pair++ {
		sum += weights[pair]
	}
	if sum == 0 || m.Terminal(state) {
		return nil // Left out: NewPolicy decides whether it may be.
	} else if err := rule.Check(sum, rounding); err != nil {
		return fmt.Errorf("policy %q, state %q: %w", name, m.States().Name(state), err)
	}
	return nil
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

// WriteChoices writes a deterministic policy as rows of state, action and value,
// given each state's pair and value at each step. With steps, a step column comes first.
func WriteChoices(w io.Writer, m *mdp.Model, pairs [][]int32, values [][]float64, withSteps bool) error {
	rows := table.NewWriter(w)
	if withSteps {
		rows.Text("step")
	}
	rows.Text("state", "action", "value").EndRow()
	for step := range pairs {
		for state, pair := range pairs[step] {
			if pair < 0 {
				continue
			}
			if withSteps {
				rows.Text(strconv.Itoa(step))
			}
			rows.Text(m.States().Name(state), m.Actions().Name(int(m.Rows().Action[pair]))).Number(values[step][state]).EndRow()
		}
	}
	return rows.Flush()
}

// PairValues describe a policy: Values by state, and the rest by pair.
type PairValues struct {
	Policy                           *mdp.Policy
	Values, Q, Advantages, Occupancy []float64
}

// WritePairValues writes one row for each policy and pair. It reads back as those policies.
func WritePairValues(w io.Writer, m *mdp.Model, all []PairValues) error {
	rows := table.NewWriter(w)
	rows.Text("policy", "state", "action", "probability", "value", "q", "advantage", "occupancy").EndRow()
	for _, v := range all {
		for state := range m.NumStates() {
			for pair, end := m.Pairs(state); pair < end; pair++ {
				rows.Text(v.Policy.Name(), m.States().Name(state), m.Actions().Name(int(m.Rows().Action[pair])))
				rows.Number(v.Policy.Weights()[pair]).Number(v.Values[state]).Number(v.Q[pair])
				rows.Number(v.Advantages[pair]).Number(v.Occupancy[pair]).EndRow()
			}
		}
	}
	return rows.Flush()
}
