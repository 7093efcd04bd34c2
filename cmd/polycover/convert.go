package main

import (
	"errors"
	"io"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/mdp"
)

type fileCommands struct {
	Convert convertCommand `cmd:"" help:"Write a model as a .csv table or a NumPy .npz archive."`
	Models  modelsCommand  `cmd:"" help:"List the built-in models and their parameters."`
}

type convertCommand struct {
	Model  string `arg:"" help:"The model: a file or builtin:NAME."`
	Output string `short:"o" required:"" placeholder:"FILE" help:"The file to write: .csv or .npz, with .gz after it to pack it."`
	modelFlags
}

func (*convertCommand) Help() string {
	return "The file keeps the names, discount, start, ends and sense of costs, and loads with no flags.\n\n" +
		"Example:\n\n\tpolycover convert builtin:cliff --discount 0.99 -o cliff.csv"
}

var modelWriters = map[string]func(io.Writer, *mdp.Model) error{".csv": format.WriteModelTable, ".npz": format.WriteNPZ}

// Validate runs as the flags are parsed.
func (cmd *convertCommand) Validate() error {
	if cmd.Output != "" && modelWriters[format.Extension(cmd.Output)] == nil {
		return errors.New("the output's name must end in .csv, .npz, .csv.gz or .npz.gz")
	}
	return nil
}

type convertResult struct {
	common
	Output      string `json:"output"`
	States      int    `json:"states"`
	Pairs       int    `json:"pairs"`
	Transitions int    `json:"transitions"`
}

func (cmd *convertCommand) Run(c *console) error {
	write := modelWriters[format.Extension(cmd.Output)]
	if write == nil {
		return errors.New("the output's name is empty")
	}
	m, err := cmd.loadModel(c, cmd.Model)
	if err == nil {
		err = c.checkOutputs(cmd.Output)
	}
	if err == nil {
		err = c.save(output{&cmd.Output, func(w io.Writer) error { return write(w, m) }})
	}
	if err != nil {
		return err
	}
	return c.print(&convertResult{common{Stopped: "done"}, cmd.Output, m.NumStates(), m.NumPairs(), len(m.Rows().Next)})
}

func (r *convertResult) summarise(p *page) {
	p.line("Wrote %s: %s, %s and %s.", shown(r.Output), counted(r.States, "state", "states"),
		counted(r.Pairs, "pair", "pairs"), counted(r.Transitions, "transition", "transitions"))
}
