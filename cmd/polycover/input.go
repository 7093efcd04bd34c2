package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/mdp"
)

// modelFlags go with every MODEL. The file's own values are the defaults.
type modelFlags struct {
	Discount  *float64          `group:"Model" placeholder:"X" help:"The discount, from 0 to 1. Covers need it below 1."`
	Start     string            `group:"Model" placeholder:"STATE|FILE|uniform" help:"Where episodes begin."`
	Minimize  bool              `group:"Model" help:"Treat the rewards as costs."`
	Terminal  []string          `group:"Model" placeholder:"STATE" help:"Next states that have no rows and end the episode."`
	Normalize bool              `group:"Model" help:"Rescale probabilities that do not sum to 1."`
	Rewards   string            `group:"Model" placeholder:"FILE" help:"A table of state, action and reward, for a model table that has none."`
	Outcome   string            `group:"Model" placeholder:"ID|mean" help:"The model to take from a table with an idoutcome column."`
	Arrays    map[string]string `group:"Model" mapsep:"," placeholder:"P=NAME,R=NAME,start=NAME" help:"The names of the arrays in a .npz file."`
	Layout    string            `group:"Model" enum:",ass,sas" default:"" placeholder:"ass|sas" help:"Whether P in a .npz file is [action,state,next] or [state,action,next]."`
	Encoding  string            `group:"Model" placeholder:"NAME" help:"The encoding of text files, such as windows-1252 (default: UTF-8)."`
}

func (f *modelFlags) options() format.Options {
	return format.Options{
		Encoding: f.Encoding, Normalize: f.Normalize, Terminal: f.Terminal,
		Rewards: f.Rewards, Outcome: f.Outcome, Arrays: f.Arrays, Layout: f.Layout,
	}
}

// loadModel reads a model, applies the flags and shows its notes.
func (f *modelFlags) loadModel(c *console, source string) (*mdp.Model, error) {
	c.inputs = append(c.inputs, source)
	if f.Rewards != "" {
		c.inputs = append(c.inputs, f.Rewards)
	}
	m, err := format.LoadModel(c.ctx, source, f.options())
	if err != nil && !exists(source) && isBuiltinName(source) {
		err = fmt.Errorf("%w; the built-in model is builtin:%s", err, source)
	}
	if err == nil && f.Discount != nil {
		m, err = m.WithDiscount(*f.Discount)
	}
	if err == nil && f.Start != "" {
		m, err = f.withStart(c, m)
	}
	if err != nil {
		return nil, err
	}
	c.note(m.Notes()...)
	m = m.WithMinimize(m.Minimize() || f.Minimize)
	if h := c.handover(); h != nil {
		h.addModel(c, m)
	}
	return m, nil
}

func isBuiltinName(source string) bool {
	name, _, _ := strings.Cut(strings.ToLower(source), ",")
	return builtin.IsMountainCar(name) || slices.ContainsFunc(builtin.Definitions(), func(d builtin.Definition) bool {
		return d.Name == name || slices.Contains(d.Aliases, name)
	})
}

// withStart takes --start as a state if it names one, so ./NAME always means a file.
func (f *modelFlags) withStart(c *console, m *mdp.Model) (*mdp.Model, error) {
	_, isState := m.States().Index(f.Start)
	_, noFile := os.Stat(f.Start)
	switch extension := format.Extension(f.Start); {
	case isState:
	case strings.EqualFold(f.Start, "uniform"):
		return m.WithUniformStart(), nil
	case noFile == nil || extension == ".csv" || extension == ".json":
		c.inputs = append(c.inputs, f.Start)
		return format.LoadStart(c.ctx, f.Start, m, f.options())
	}
	return m.WithStartState(f.Start)
}

// orUniformStart is for commands whose answer is useful from any start.
func orUniformStart(c *console, m *mdp.Model) *mdp.Model {
	if m.Start() != nil {
		return m
	}
	c.note("the model has no start, so every state is taken as equally likely; --start gives another")
	return m.WithUniformStart()
}

// loadPolicies reads POLICIES, which is a file or the word uniform.
func (f *modelFlags) loadPolicies(c *console, source string, m *mdp.Model) ([]*mdp.Policy, error) {
	if strings.EqualFold(source, "uniform") {
		return []*mdp.Policy{mdp.UniformPolicy(m)}, nil
	}
	c.inputs = append(c.inputs, source)
	policies, err := format.LoadPolicies(c.ctx, source, m, f.options())
	c.note(policies.Notes...)
	return policies.List, err
}

// loadCover reads a model that has a start and a discount below 1, and policies for it.
func (f *modelFlags) loadCover(c *console, model, source string) (m *mdp.Model, policies []*mdp.Policy, err error) {
	if m, err = f.loadModel(c, model); err == nil {
		err = m.HasSpace()
	}
	if err == nil {
		policies, err = f.loadPolicies(c, source, m)
	}
	return m, policies, err
}
