package main

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/radius"
)

type coverCommands struct {
	Compress compressCommand `cmd:"" help:"Find a few policies whose data can judge every policy, with a proof."`
	Check    checkCommand    `cmd:"" help:"Measure how well your own policies cover all others."`
	Verify   verifyCommand   `cmd:"" help:"Replay a proof, with no search."`
	Inspect  inspectCommand  `cmd:"" help:"Show what was read from a model, and which values of sigma are useful."`
	Geometry geometryCommand `cmd:"" help:"Cover bare distributions, with the thesis's checks and counts."`
}

var errTime = errors.New("--time must be positive, such as --time 30s")

// coverFields are the JSON fields that every command about a cover has.
type coverFields struct {
	common
	Pairs    int           `json:"pairs"`
	Policies int           `json:"policies"`
	Sigma    float64       `json:"sigma,omitempty"`
	Status   radius.Status `json:"status,omitempty"`
	Seconds  struct {
		Read float64 `json:"read"`
		Work float64 `json:"work"`
	} `json:"seconds"`
}

// exit turns a verdict on sigma into the command's exit status.
func (f *coverFields) exit() error {
	switch f.Status {
	case radius.Uncovered:
		return statusNo
	case radius.Undecided:
		return statusOpen
	}
	return nil
}

func (f *coverFields) pairs() string { return counted(f.Pairs, "pair", "pairs") }

// verdict begins a summary, if a sigma was asked for.
func (f *coverFields) verdict() string {
	if f.Status == "" {
		return ""
	}
	return fmt.Sprintf("%s for sigma %v. ", f.Status, f.Sigma)
}

func policiesOutput(path *string, m *mdp.Model, policies ...*mdp.Policy) output {
	return output{path, func(w io.Writer) error { return format.WritePolicies(w, m, policies) }}
}

func proofOutput(path *string, proof io.WriterTo) output {
	return output{path, func(w io.Writer) error {
		_, err := proof.WriteTo(w)
		return err
	}}
}

func policyCount(count int) string { return counted(count, "policy", "policies") }

var stopReasons = map[string]string{
	string(radius.OutOfTime):   "The time limit cut the search short; a longer --time may do better.",
	string(radius.Interrupted): "Interrupted; this is the best result so far.",
}

// limitGarbage keeps a search under 4 GB. Left alone, the collector would let the heap double.
func limitGarbage() { debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 3.5e9)) }

// summaryError is the standard error for which summaries count episodes.
const summaryError = 0.01

func radiusRow(name string, r radius.Interval) []any {
	return []any{name, roundedDown(r.Lower) + " to " + roundedUp(r.Upper), roundedUp(radius.Episodes(r.Upper, summaryError))}
}

func atLeastRow(name string, lower float64) []any {
	return []any{name, "at least " + roundedDown(lower), "at least " + roundedDown(radius.Episodes(lower, summaryError))}
}

// radiusTable compares ways to log, and says what the figures mean.
func (p *page) radiusTable(rows [][]any) {
	p.table([]any{"", "radius", "episodes for a 1% error"}, rows)
	p.line(`
The radius is the most data that can be lost: N episodes logged with the closest of these
policies judge any target policy, under any reward, about as well as N/radius episodes of the target.
The episodes shown guarantee a standard error of 1%% of the largest possible value; twice the
error takes a quarter as many.`)
}

// optional adds a line if it is not empty.
func (p *page) optional(line string) {
	if line != "" {
		p.line("%s", line)
	}
}

// saved says where a file went, if there is one.
func (p *page) saved(what, path string) {
	if path == "" {
		return
	}
	if !p.listsFiles {
		p.line("")
	}
	p.listsFiles = true
	p.line("Saved the %s in %s.", what, shown(path))
}
