package main

import (
	"github.com/polycover/polycover/radius"
)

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
