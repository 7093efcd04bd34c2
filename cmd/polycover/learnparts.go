package main

import (
	"encoding/gob"
	"fmt"
	"io"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/mdp"
)

// partFlags split the runs among processes. Each makes a part, and a last one merges
// them. A run's random numbers depend only on its number, so the result is the same.
type partFlags struct {
	FirstRun uint64   `hidden:"" help:"The number of this part's first run."`
	Part     string   `hidden:"" help:"Save the runs here, and summarise nothing."`
	Merge    []string `hidden:"" sep:"none" help:"Take the runs from these parts, in order."`
}

// A part holds some runs of every method.
type part[R any] struct {
	Runs    [][]R
	Seconds float64
}

// gatherRuns makes the runs of every method, or reads them from parts. It returns nil once it has saved a part.
func gatherRuns[R any](f *runFlags, methods int, play func(method int) (runs []R, seconds float64, err error)) (*part[R], error) {
	all := &part[R]{Runs: make([][]R, methods)}
	for _, path := range f.Merge {
		own, err := format.Load(path, func(r io.Reader) (*part[R], error) {
			own := new(part[R])
			return own, gob.NewDecoder(r).Decode(own)
		})
		if err != nil {
			return nil, err
		}
		for method, runs := range own.Runs[:min(methods, len(own.Runs))] {
			all.Runs[method] = append(all.Runs[method], runs...)
		}
		all.Seconds += own.Seconds
	}
	for method := range methods {
		if f.Merge == nil {
			runs, seconds, err := play(method)
			if err != nil {
				return nil, err
			}
			all.Runs[method], all.Seconds = runs, all.Seconds+seconds
		} else if len(all.Runs[method]) != int(f.Runs) {
			return nil, fmt.Errorf("the parts hold %d runs, not %d", len(all.Runs[method]), f.Runs)
		}
	}
	if f.Part != "" {
		return nil, createFile(f.Part, func(w io.Writer) error { return gob.NewEncoder(w).Encode(all) })
	}
	return all, nil
}

// A lessonRecord is a scored lesson as a part holds it.
type lessonRecord struct {
	learn.Progress
	Pairs                      []int32
	Softmax, Estimates, Values []float64
	Scores                     [5]float64
}

// record keeps the arrays only of the first run, which is the one that is saved.
func (l *lesson) record(run uint64) lessonRecord {
	r := lessonRecord{Progress: l.Progress, Scores: [5]float64{l.startValue, l.errorBound, l.stochasticValue, l.estimate, l.rmsError}}
	if run == 0 {
		if r.Pairs, r.Estimates, r.Values = l.pairs, l.estimates, l.values; l.softmax != nil {
			r.Softmax = l.softmax.Weights()
		}
	}
	return r
}

func (r *lessonRecord) lesson(m *mdp.Model) (l *lesson, err error) {
	l = &lesson{Progress: r.Progress, pairs: r.Pairs, estimates: r.Estimates, values: r.Values}
	l.startValue, l.errorBound, l.stochasticValue, l.estimate, l.rmsError = r.Scores[0], r.Scores[1], r.Scores[2], r.Scores[3], r.Scores[4]
	if r.Softmax != nil {
		l.softmax, err = mdp.NewPolicy(m, "learned", r.Softmax)
	}
	return l, err
}

func (h *handover) addLesson(l *lesson, cmd *learnCommand) {
	h.addRows("values", [][]float64{l.values})
	switch {
	case cmd.Policy != "":
		h.addRows("estimates", [][]float64{l.estimates})
	case cmd.Stochastic && l.softmax != nil:
		h.addByPair("policies", [][]float64{l.softmax.Weights()})
	default:
		h.addChoices(l.pairs)
	}
}
