package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/geometry"
	"github.com/polycover/polycover/radius"
)

type geometryCommand struct {
	Check      geometryCheckCommand `cmd:"" help:"Measure how well some distributions cover the simplex or a polytope."`
	Neighbours neighboursCommand    `cmd:"" aliases:"neighbors" help:"List the centres and sides that border on each centre's region."`
	Sides      sidesCommand         `cmd:"" help:"Find the sides of a polytope from its vertices."`
	Count      countCommand         `cmd:"" help:"Bound how many centres cover the simplex."`
}

type distributionFlags struct {
	Normalize bool   `help:"Rescale distributions that do not sum to 1."`
	Encoding  string `placeholder:"NAME" help:"The encoding of text files, such as windows-1252 (default: UTF-8)."`
}

// load reads one file, or distributions typed as arguments.
func (f *distributionFlags) load(c *console, sources ...string) (found format.Distributions, err error) {
	options := format.Options{Normalize: f.Normalize, Encoding: f.Encoding}
	if len(sources) == 1 && (exists(sources[0]) || !strings.Contains(sources[0], ",")) {
		c.inputs = append(c.inputs, sources[0])
		found, err = format.LoadDistributions(sources[0], options)
	} else {
		lines := strings.NewReplacer(", ", ",", " ", "\n", ";", "\n").Replace(strings.Join(sources, "\n"))
		if found, err = format.ReadDistributions(strings.NewReader(lines), options); err != nil {
			err = fmt.Errorf("the distributions given as arguments, one to a line: %w", err)
		}
	}
	c.note(found.Notes...)
	return found, err
}

type problemFlags struct {
	Centres  []string `arg:"" sep:"none" help:"A file with one distribution in each row, or distributions such as 0.25,0.75."`
	Vertices string   `placeholder:"FILE" help:"The polytope's vertices, given like the centres (default: the simplex)."`
	Sigma    *float64 `placeholder:"X" help:"The radius asked for."`
	distributionFlags
}

func (f *problemFlags) problem(c *console) (p *geometry.Problem, centres, vertices format.Distributions, err error) {
	centres, err = f.load(c, f.Centres...)
	if err == nil && f.Vertices != "" {
		vertices, err = f.load(c, f.Vertices)
	}
	if err == nil {
		p, err = geometry.NewProblem(centres.Rows, vertices.Rows)
	}
	return p, centres, vertices, err
}

type geometryCheckCommand struct {
	problemFlags
	Method string        `enum:"branch-and-bound,reformulation-1,reformulation-2,sdp,first-type,second-type" default:"branch-and-bound" help:"One of ${enum}."`
	Gap    float64       `placeholder:"1e-8" help:"Narrow the interval to this share of the radius."`
	Time   time.Duration `default:"60s" help:"Stop after this long."`
	reportFlag
}

func (*geometryCheckCommand) Help() string {
	return `With --sigma, exits 0 if covered, 3 if not, and 4 if undecided.

Example:

	polycover geometry check 0.39,0.61 0.94,0.06 0.06,0.94 0.76,0.24 --sigma 1.25`
}

func (cmd *geometryCheckCommand) Validate() error {
	if strings.HasPrefix(cmd.Method, "reformulation") && cmd.Sigma == nil {
		return errors.New(cmd.Method + " needs --sigma")
	}
	return cmp.Or(validSigma(cmd.Sigma), radius.Options{Gap: cmd.Gap, Time: cmd.Time}.Validate())
}

type geometryCheckResult struct {
	coverFields
	Method   string    `json:"method"`
	Radius   interval  `json:"radius"`
	Worst    []float64 `json:"worst"`
	Value    float64   `json:"value,omitempty"`
	Systems  int       `json:"systems,omitempty"`
	Programs []float64 `json:"programs,omitempty"`
	Mass     float64   `json:"mass,omitempty"`

	centres  format.Distributions
	vertices [][]float64
}

func (cmd *geometryCheckCommand) Run(c *console) error {
	began := time.Now()
	p, centres, vertices, err := cmd.problem(c)
	if err == nil {
		err = c.checkOutputs()
	}
	if err != nil {
		return err
	}
	read, options := time.Since(began), geometry.Options{Method: geometry.Method(cmd.Method), Sigma: *cmp.Or(cmd.Sigma, new(0.0)), Gap: cmd.Gap, Time: cmd.Time}
	if systems := p.Systems(options.Method); systems > 0 && systems <= geometry.MaxSystems {
		c.note(fmt.Sprintf("%s solves at most %.0f systems of equations", cmd.Method, systems))
	}
	found, err := p.Check(c.ctx, options)
	if err != nil {
		return err
	}
	r := &geometryCheckResult{
		Method: cmd.Method, Radius: interval{number(found.Radius.Lower), number(found.Radius.Upper)}, Worst: found.Worst,
		Value: found.Value, Systems: found.Systems, Programs: found.Programs, Mass: found.Mass, centres: centres, vertices: vertices.Rows,
	}
	r.Stopped, r.Pairs, r.Policies, r.Sigma, r.Status = string(found.Stopped), len(found.Worst), len(centres.Rows), options.Sigma, found.Status
	r.Seconds.Read, r.Seconds.Work = read.Seconds(), (time.Since(began) - read).Seconds()
	return cmp.Or(c.print(r), r.exit())
}

func vector(values []float64) string {
	var texts []string
	for _, value := range values {
		texts = append(texts, strconv.FormatFloat(value, 'g', 7, 64))
	}
	return strings.Join(texts, ", ")
}

func (r *geometryCheckResult) summarise(p *page) {
	lower, upper := float64(r.Radius.Lower), float64(r.Radius.Upper)
	if math.IsInf(lower, 1) {
		p.line("%sThe radius is infinite: every centre is 0 in some coordinate where a point is not.", r.verdict())
		return
	}
	p.line("%sThe radius is from %s to %s (%s, %d coordinates).", r.verdict(), roundedToward(lower, -1, 10), roundedToward(upper, 1, 10), counted(r.Policies, "centre", "centres"), r.Pairs)
	p.optional(stopReasons[r.Stopped])
	p.line("The worst point found is (%s).", vector(r.Worst))
	switch geometry.Method(r.Method) {
	case geometry.FirstType, geometry.SecondType:
		p.line("The enumeration solved %d systems and found %.10g; branch and bound proved the interval.", r.Systems, r.Value)
	case geometry.Reformulation1:
		p.line("The programs' values are about %s (0 means infeasible).\nEach is above sigma just if the centres do not cover, but none need equal the radius.", vector(r.Programs))
	case geometry.Reformulation2:
		p.line("The least mass is about %.7g, which is below 1 just if the centres do not cover.", r.Mass)
	case geometry.SDP:
		p.line("The upper end is the semidefinite bound. It is loose: a value above sigma does not mean uncovered.")
	}
}

type neighboursCommand struct {
	problemFlags
	Method string `enum:"enumerate,lp" default:"enumerate" help:"enumerate finds them all, on the simplex. lp gives the quick hint of one linear program, and needs --sigma."`
}

func (*neighboursCommand) Help() string {
	return "Example:\n\n\tpolycover geometry neighbours 0.39,0.61 0.94,0.06 0.06,0.94 0.76,0.24 --method lp --sigma 1.1"
}

func (cmd *neighboursCommand) Validate() error {
	if cmd.Method == "lp" && cmd.Sigma == nil {
		return errors.New("--method lp needs --sigma")
	} else if cmd.Method != "lp" && cmd.Vertices != "" {
		return errors.New("on a polytope only the hint is offered: add --method lp --sigma X")
	}
	return validSigma(cmd.Sigma)
}

type neighbourhood struct {
	Centre  string    `json:"centre"`
	Centres []string  `json:"centres"`
	Sides   []int     `json:"sides"`
	Value   float64   `json:"value,omitempty"`
	Squares []float64 `json:"squares,omitempty"`
}

type neighboursResult struct {
	common
	Hint       bool            `json:"hint"`
	Systems    int             `json:"systems,omitempty"`
	Neighbours []neighbourhood `json:"neighbours"`
}

func (cmd *neighboursCommand) Run(c *console) error {
	p, centres, _, err := cmd.problem(c)
	if err != nil {
		return err
	}
	r := &neighboursResult{common: common{Stopped: "done"}, Hint: cmd.Method == "lp"}
	var found []geometry.Neighbourhood
	if r.Hint {
		found, err = p.Hints(c.ctx, *cmd.Sigma)
	} else {
		found, r.Systems, err = p.Neighbours(c.ctx)
	}
	if err != nil {
		return err
	}
	for j, own := range found {
		n := neighbourhood{centres.Names[j], []string{}, []int{}, own.Value, own.Squares}
		for _, k := range own.Centres {
			n.Centres = append(n.Centres, centres.Names[k])
		}
		for _, side := range own.Sides {
			n.Sides = append(n.Sides, side+1)
		}
		r.Neighbours = append(r.Neighbours, n)
	}
	return c.print(r)
}

func (r *neighboursResult) summarise(p *page) {
	header := []any{"centre", "neighbouring centres", "sides"}
	if r.Hint {
		header = append(header, "least divergence", "at the squares")
	}
	var rows [][]any
	for _, n := range r.Neighbours {
		row := []any{shown(n.Centre), shown(strings.Join(n.Centres, " ")), strings.Trim(fmt.Sprint(n.Sides), "[]"), vector([]float64{n.Value}), vector(n.Squares)}
		if n.Squares == nil {
			row[3] = "infeasible"
		}
		rows = append(rows, row[:len(header)])
	}
	p.table(header, rows)
	p.line("\nOn the simplex, side i is where coordinate i is 0; on a polytope, see geometry sides.")
	if r.Hint {
		p.line("These are hints: one linear program can miss neighbours, so no check may rest on them.")
	} else {
		p.line("The enumeration solved %d systems, in plain floating point.", r.Systems)
	}
}

type sidesCommand struct {
	Vertices []string `arg:"" optional:"" sep:"none" help:"A file with one vertex in each row, or vertices such as 0.1,0.9."`
	Named    string   `name:"vertices" placeholder:"FILE" help:"The same, as a flag."`
	distributionFlags
}

func (*sidesCommand) Help() string {
	return "Example:\n\n\tpolycover geometry sides 0.8,0.1,0.1 0.1,0.8,0.1 0.1,0.1,0.8"
}

func (cmd *sidesCommand) Validate() error {
	if (len(cmd.Vertices) == 0) == (cmd.Named == "") {
		return errors.New("give the vertices once: as a file, or as arguments")
	}
	return nil
}

type sidesResult struct {
	common
	Dimension int         `json:"dimension"`
	Equations [][]float64 `json:"equations"`
	Sides     [][]float64 `json:"sides"`
	Systems   int         `json:"systems"`
}

func (cmd *sidesCommand) Run(c *console) error {
	if cmd.Named != "" {
		cmd.Vertices = []string{cmd.Named}
	}
	vertices, err := cmd.load(c, cmd.Vertices...)
	if err != nil {
		return err
	}
	hull, err := geometry.FindHull(c.ctx, vertices.Rows)
	if err != nil {
		return err
	}
	return c.print(&sidesResult{common{Stopped: "done"}, hull.Dimension, append([][]float64{}, hull.Equations...), append([][]float64{}, hull.Sides...), hull.Systems})
}

func (r *sidesResult) summarise(p *page) {
	p.line("The polytope has dimension %d and %s (%d choices of vertices tried, in plain floating point).", r.Dimension, counted(len(r.Sides), "side", "sides"), r.Systems)
	rows := [][]any{{"", "d sums to 1"}}
	for _, equation := range r.Equations {
		rows = append(rows, []any{"", "(" + vector(equation) + ")·d = 0"})
	}
	for at, side := range r.Sides {
		rows = append(rows, []any{fmt.Sprint("side ", at+1), "(" + vector(side) + ")·d ≥ 0"})
	}
	p.table(nil, rows)
}
