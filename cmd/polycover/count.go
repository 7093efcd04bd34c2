package main

import (
	"fmt"
	"io"
	"math"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/geometry"
	"github.com/polycover/polycover/radius"
)

type countCommand struct {
	Pairs  int     `required:"" placeholder:"N" help:"The simplex's number of coordinates."`
	Sigma  float64 `required:"" placeholder:"X" help:"The radius asked for."`
	Output string  `short:"o" placeholder:"FILE" help:"Save the centres of the best construction here."`
	reportFlag
}

func (*countCommand) Help() string {
	return `The bounds are for the whole simplex. A real model usually needs far fewer: see inspect.

Example:

	polycover geometry count --pairs 1000 --sigma 505 -o centres.csv`
}

func (cmd *countCommand) Validate() error {
	if cmd.Pairs < 1 {
		return fmt.Errorf("give --pairs, from 1 to %d", geometry.MaxPairs)
	}
	return radius.ValidSigma(cmd.Sigma)
}

// counts are two numbers of centres, with logarithms for those too large to write.
type counts struct {
	interval
	Log10 interval `json:"log10"`
}

type namedBound struct {
	Name   string  `json:"name"`
	Log10  number  `json:"log10"`
	Radius float64 `json:"radius,omitempty"`
}

type countResult struct {
	common
	Pairs  int     `json:"pairs"`
	Sigma  float64 `json:"sigma"`
	Proved struct {
		counts
		LowerBounds   []namedBound `json:"lower_bounds"`
		Constructions []namedBound `json:"constructions"`
	} `json:"proved"`
	Thesis struct {
		counts
		Lambda            int     `json:"lambda"`
		F                 float64 `json:"f"`
		ClosedF           float64 `json:"f_closed_form"`
		AlgorithmF        float64 `json:"f_algorithm"`
		Simplex           number  `json:"log10_simplex_volume"`
		Ball              number  `json:"log10_ball_volume"`
		FaceRadius        float64 `json:"face_radius"`
		PrintedFaceRadius float64 `json:"printed_face_radius"`
		TwoPairs          float64 `json:"two_pairs,omitempty"`
	} `json:"thesis"`
	Output string `json:"centres_file,omitempty"`
}

func log10(natural float64) number { return number(natural / math.Ln10) }

func (cmd *countCommand) Run(c *console) error {
	if err := c.checkOutputs(cmd.Output); err != nil {
		return err
	}
	found, err := geometry.CountCentres(cmd.Pairs, cmd.Sigma)
	if err != nil {
		return err
	}
	r := &countResult{common: common{Stopped: "done"}, Pairs: cmd.Pairs, Sigma: cmd.Sigma, Output: cmd.Output}
	best, e, t := found.Constructions[0], found.Thesis, &r.Thesis
	r.Proved.counts = counts{interval{number(found.Lower), number(found.Upper)}, interval{log10(found.LowerBounds[0].Log), log10(best.Log)}}
	for _, bound := range found.LowerBounds {
		r.Proved.LowerBounds = append(r.Proved.LowerBounds, namedBound{bound.Name, log10(bound.Log), 0})
	}
	for _, bound := range found.Constructions {
		r.Proved.Constructions = append(r.Proved.Constructions, namedBound{bound.Name, log10(bound.Log), bound.Radius})
	}
	t.counts = counts{interval{number(e.Lower), number(e.Upper)}, interval{log10(e.LogLower), log10(e.LogUpper)}}
	t.Lambda, t.F, t.ClosedF, t.AlgorithmF, t.Simplex, t.Ball = e.Lambda, e.F, e.ClosedF, e.AlgorithmF, log10(e.LogSimplex), log10(e.LogBall)
	t.FaceRadius, t.PrintedFaceRadius, t.TwoPairs = e.FaceRadius, e.PrintedFaceRadius, e.TwoPairs

	var centres [][]float64
	if r.Output != "" {
		centres, err = best.Centres(c.ctx)
	}
	if err == nil {
		err = c.save(output{&r.Output, func(w io.Writer) error { return format.WriteDistributions(w, centres) }})
	}
	if err != nil {
		return err
	}
	return c.print(r)
}

// fromLog10 writes a positive number of any size.
func fromLog10(logarithm number) string {
	if x := float64(logarithm); math.Abs(x) > 12 {
		return fmt.Sprintf("%.3fe%.0f", math.Pow(10, x-math.Floor(x)), math.Floor(x))
	}
	return fmt.Sprintf("%.6g", math.Pow(10, float64(logarithm)))
}

func (c counts) String() string {
	write := func(value, logarithm number) string {
		if value < 1e12 {
			return fmt.Sprintf("%.0f", value)
		}
		return "about " + fromLog10(logarithm)
	}
	return write(c.Lower, c.Log10.Lower) + " to " + write(c.Upper, c.Log10.Upper)
}

func (r *countResult) summarise(p *page) {
	t := &r.Thesis
	p.line("Centres that cover the simplex of %d pairs with a radius of %v:\n", r.Pairs, r.Sigma)
	p.table(nil, [][]any{{"proved", r.Proved.String()}, {"the thesis's estimate", t.String() + " (not a bound: it can be wrong on either side)"}})
	var rows [][]any
	for _, bound := range r.Proved.LowerBounds {
		rows = append(rows, []any{"at least", fromLog10(bound.Log10), bound.Name})
	}
	for _, bound := range r.Proved.Constructions {
		rows = append(rows, []any{"at most", fromLog10(bound.Log10), bound.Name + ", with a radius of at most " + roundedUp(bound.Radius)})
	}
	p.line("\nThe proofs:")
	p.table(nil, rows)
	rows = [][]any{
		{"λ", fmt.Sprint(t.Lambda)},
		{"F(λ)", fmt.Sprintf("%v as printed, %.6f by the closed form, %.6f by the algorithm", t.F, t.ClosedF, t.AlgorithmF)},
		{"volumes", fromLog10(t.Simplex) + " for the simplex, " + fromLog10(t.Ball) + " for the uniform centre's ball"},
		{"radius on a face", fmt.Sprintf("%.6g as printed, and rightly %.6g", t.PrintedFaceRadius, t.FaceRadius)},
	}
	if t.TwoPairs > 0 {
		rows = append(rows, []any{"count for two pairs", fmt.Sprint(t.TwoPairs)})
	}
	p.line("\nBehind the thesis's estimate:")
	p.table(nil, rows)
	p.saved("centres", r.Output)
}
