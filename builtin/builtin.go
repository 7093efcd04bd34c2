// Package builtin makes textbook and benchmark models from a short description,
// such as "gridworld,size=20,slip=0.1". Each has a start and a discount.
package builtin

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// MaxTransitions bounds the size of a built-in model.
const MaxTransitions = 100_000_000

// A Definition describes a built-in model.
type Definition struct {
	Name       string      `json:"name"`
	Aliases    []string    `json:"aliases"`
	Summary    string      `json:"summary"`
	Discount   float64     `json:"discount"`
	Parameters []Parameter `json:"parameters"`

	plan func(values) plan
}

// A Parameter is a number from Min to Max.
type Parameter struct {
	Name    string  `json:"name"`
	Summary string  `json:"summary"`
	Default float64 `json:"default"`
	Min     float64 `json:"min"`
	Max     float64 `json:"max"`
	Whole   bool    `json:"whole"`
}

// IsSwitch reports whether the parameter is true or false, held as 1 or 0.
func (p Parameter) IsSwitch() bool { return p.Whole && p.Max == 1 }

func count(name string, value, least float64, summary string) Parameter {
	return Parameter{name, summary, value, least, mdp.MaxStates, true}
}

func chance(name string, value float64, summary string) Parameter {
	return Parameter{name, summary, value, 0, 1, false}
}

func amount(name string, value float64, summary string) Parameter {
	return Parameter{name, summary, value, -1e12, 1e12, false}
}

func toggle(name string, value float64, summary string) Parameter {
	return Parameter{name, summary, value, 0, 1, true}
}

var seed = Parameter{"seed", "seed of the random draws", 1, 0, 1 << 53, true}

type values map[string]float64

func (v values) whole(name string) int { return int(v[name]) }

// A plan gives a model's size before prepare spends any memory on it.
type plan struct {
	states   int
	actions  *mdp.Names
	outcomes int // of a pair, at most
	prepare  func() (rule rule, start int)
	err      error
}

type rule = func(state, action int, add func(mdp.Outcome))

func named(actions ...string) *mdp.Names {
	names, err := mdp.NewNames(actions...)
	if err != nil {
		panic(err)
	}
	return names
}

// Definitions lists the finite models, which Load builds.
func Definitions() []Definition {
	return []Definition{riverSwim(), gridworld(), cliff(), garnet(), forest(), inventory(), queue(), gambler(), jumpGrid(), cornerGrid(), randomWalk(), corridor()}
}

// MountainCarDefinition describes the one built-in that is not finite. MountainCar simulates it.
func MountainCarDefinition() Definition {
	return Definition{
		Name: "mountaincar", Aliases: []string{}, Discount: 1, Parameters: []Parameter{},
		Summary: "Rock a weak car out of a valley, at -1 a step. Its states are continuous, so only learn takes it.",
	}
}

// A Workload is a benchmark model. Load takes its Description.
type Workload struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Workloads lists the ten models of the solver's benchmark.
func Workloads() []Workload {
	return []Workload{
		{"garnet", "garnet,states=100000,actions=10,successors=10"},
		{"garnet2", "garnet,states=100000,actions=4,successors=2"},
		{"grid300", "gridworld,size=300"},
		{"grid1000", "gridworld,size=1000"},
		{"gridshuf", "gridworld,size=300,shuffle=true"},
		{"gridrand", "gridworld,size=300,goal=false"},
		{"river", "riverswim,states=100000"},
		{"queue", "queue,states=100000"},
		{"inventory", "inventory,states=1000,orders=100,demands=100,mean=40,spread=20"},
		{"forest", "forest,states=100000"},
	}
}

// Load builds the model that NAME[,key=value…] describes. A workload's name
// also serves as NAME, unless a model has that name.
func Load(ctx context.Context, description string) (*mdp.Model, error) {
	name, settings, _ := strings.Cut(description, ",")
	if IsMountainCar(name) {
		return nil, errors.New("mountaincar has continuous states, so it can only be learned, and it has no parameters")
	}
	var known []string
	for _, d := range Definitions() {
		if simplify(name) == d.Name || slices.Contains(d.Aliases, simplify(name)) {
			return d.build(ctx, settings)
		}
		known = append(known, d.Name)
	}
	for _, w := range Workloads() {
		if simplify(name) == w.Name {
			return Load(ctx, w.Description+","+settings)
		}
	}
	return nil, fmt.Errorf("there is no built-in model %.40q; choose from %s", name, strings.Join(known, ", ")+" or, to learn on, mountaincar")
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func simplify(name string) string { return separators.Replace(strings.ToLower(name)) }

func (d *Definition) build(ctx context.Context, settings string) (*mdp.Model, error) {
	v, err := d.parse(settings)
	if err != nil {
		return nil, err
	}
	p := d.plan(v)
	if p.err != nil {
		return nil, p.err
	}
	if size := float64(p.states) * float64(p.actions.Len()) * float64(p.outcomes); size > MaxTransitions {
		return nil, fmt.Errorf("%w: it could have %.3g transitions, and a built-in model may have %d", mdp.ErrTooLarge, size, MaxTransitions)
	}
	rule, start := p.prepare()
	pairs := p.states * p.actions.Len()
	m, err := mdp.FromFunc(ctx, mdp.Func{
		States: mdp.Numbered(p.states), Actions: p.actions, Outcomes: rule, Pairs: pairs, Transitions: pairs * p.outcomes,
	}, mdp.Options{})
	if err == nil {
		m, err = m.WithDiscount(v["discount"])
	}
	if err != nil {
		return nil, err
	}
	return m.WithStartState(m.States().Name(start))
}

func (d *Definition) parse(settings string) (values, error) {
	parameters := append(slices.Clone(d.Parameters), chance("discount", d.Discount, ""))
	var names []string
	for _, p := range parameters {
		names = append(names, p.Name)
	}
	v := values{}
	for setting := range strings.SplitSeq(settings, ",") {
		key, text, isPair := strings.Cut(setting, "=")
		key = simplify(key)
		at := slices.Index(names, key)
		if key == "n" || key == "size" && at < 0 {
			at = 0 // Every model's first parameter is its size.
		}
		switch {
		case strings.TrimSpace(setting) == "":
			continue
		case !isPair:
			return nil, fmt.Errorf("expected key=value, found %.40q", setting)
		case at < 0:
			return nil, fmt.Errorf("%s has no parameter %.40q; it has %s", d.Name, key, strings.Join(names, ", "))
		}
		if _, twice := v[names[at]]; twice {
			return nil, fmt.Errorf("%s is given twice", names[at])
		}
		value, err := parameters[at].parse(strings.TrimSpace(text))
		if err != nil {
			return nil, err
		}
		v[names[at]] = value
	}
	for _, p := range parameters {
		if _, given := v[p.Name]; !given {
			v[p.Name] = p.Default
		}
	}
	return v, nil
}

func (p Parameter) parse(text string) (float64, error) {
	if p.IsSwitch() {
		on, err := table.ParseBool(text)
		if err != nil || text == "" {
			return 0, fmt.Errorf("%s must be true or false, not %.40q", p.Name, text)
		} else if on {
			return 1, nil
		}
		return 0, nil
	}
	wanted := "a number"
	if p.Whole {
		wanted = "a whole number"
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value >= p.Min && value <= p.Max) || p.Whole && value != math.Trunc(value) {
		return 0, fmt.Errorf("%s must be %s from %v to %v, not %.40q", p.Name, wanted, p.Min, p.Max, text)
	}
	return value, nil
}
