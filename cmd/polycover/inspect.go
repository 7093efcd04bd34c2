package main

import (
	"errors"

	"github.com/polycover/polycover/mdp"
)

type inspectCommand struct {
	Model string `arg:"" help:"The model: a file or builtin:NAME."`
	modelFlags
}

func (*inspectCommand) Help() string {
	return "Example:\n\n\tpolycover inspect examples/machine.csv"
}

type inspectResult struct {
	common
	States int `json:"states"`
	Pairs  int `json:"pairs"`
}

func (cmd *inspectCommand) Run(c *console) error {
	m, err := cmd.loadModel(c, cmd.Model)
	if err != nil {
		return err
	}
	r := &inspectResult{common: common{Stopped: "done"}, States: m.NumStates(), Pairs: m.NumPairs()}
	if space, err := mdp.NewSpace(orUniformStart(c, m)); err == nil {
		r.Pairs = space.NumPairs()
	} else if !errors.Is(err, mdp.ErrNoDiscount) && !errors.Is(err, mdp.ErrUndiscounted) {
		return err
	}
	return c.print(r)
}

func (r *inspectResult) summarise(p *page) {
	p.table(nil, [][]any{{"States", r.States}, {"Pairs", r.Pairs}})
}
