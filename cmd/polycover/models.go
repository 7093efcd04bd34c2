package main

import (
	"fmt"

	"github.com/polycover/polycover/builtin"
)

type modelsCommand struct{}

func (*modelsCommand) Help() string {
	return "Any MODEL may be builtin:NAME[,key=value...].\n\nExample:\n\n\tpolycover models\n\tpolycover solve builtin:gridworld,size=20,slip=0.1"
}

type modelsResult struct {
	common
	Models    []builtin.Definition `json:"models"`
	Workloads []builtin.Workload   `json:"workloads"`
}

func (*modelsCommand) Run(c *console) error {
	return c.print(&modelsResult{common{Stopped: "done"}, append(builtin.Definitions(), builtin.MountainCarDefinition()), builtin.Workloads()})
}

func (r *modelsResult) summarise(p *page) {
	for _, d := range r.Models {
		p.line("builtin:%s (discount %v)\n  %s", d.Name, d.Discount, d.Summary)
		var rows [][]any
		for _, parameter := range d.Parameters {
			var value any = parameter.Default
			if parameter.IsSwitch() {
				value = parameter.Default == 1
			}
			rows = append(rows, []any{fmt.Sprintf("%s=%v", parameter.Name, value), parameter.Summary})
		}
		p.table(nil, rows)
		p.line("")
	}
	p.line("Set parameters after commas: polycover solve builtin:gridworld,size=20,slip=0.1")
}
