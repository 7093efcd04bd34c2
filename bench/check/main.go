// Command check times radius.Check beside SCIP on the public covers in
// ../shared/covers: one thread each, to a 1% gap, the work alone.
//
//	go run ./bench/check -python PYTHON   # one with pyscipopt; leave it out to time only polycover
//	go run ./bench/check -threads         # two threads against one, and the time to verify
//	go run ./bench/check -recover         # check on covers that compress wrote
package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/polycover/polycover/compress"
	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
	"github.com/polycover/polycover/radius"
)

//go:embed scip.py
var scipScript string

// scipFinishes lists the covers on which SCIP closes the gap within a minute.
const scipFinishes = "cliff-k1,garnet10-k2,grid3-k1,grid3-k2,grid3-k4,grid5-k1,grid5-k2,lake4-k1,riverswim20-k2,riverswim6-k16,riverswim6-k4"

var ctx = context.Background()

func main() {
	python := flag.String("python", "", "a Python that has pyscipopt")
	covers := flag.String("covers", scipFinishes, "the covers")
	threads := flag.Bool("threads", false, "compare one thread with two")
	recovery := flag.Bool("recover", false, "check covers that compress wrote")
	flag.Parse()
	switch {
	case *threads:
		compareThreads()
	case *recovery:
		recoverRadii()
	default:
		race(strings.Split(*covers, ","), *python)
	}
}

func load(cover string) (*mdp.Model, []*mdp.Policy) {
	name, _, _ := strings.Cut(cover, "-")
	m, err := fixture.LoadCover(ctx, name)
	if err != nil {
		log.Fatal(err)
	}
	return m, fixture.Must(format.LoadPolicies(ctx, fixture.SharedPath("covers/"+cover+".csv"), m, format.Options{})).List
}

// timed returns the median of some runs.
func timed(runs int, m *mdp.Model, policies []*mdp.Policy, options radius.Options) (r *radius.Result, seconds float64) {
	var all []float64
	for range runs {
		began := time.Now()
		r = fixture.Must(radius.Check(ctx, m, policies, options))
		all = append(all, time.Since(began).Seconds())
	}
	slices.Sort(all)
	return r, all[runs/2]
}

func race(covers []string, python string) {
	runtime.GOMAXPROCS(1)
	fmt.Println("| Cover | Radius | polycover, ms | SCIP, s | Ratio |\n|---|---|---|---|---|")
	logSum := 0.0
	for _, cover := range covers {
		m, policies := load(cover)
		r, ours := timed(5, m, policies, radius.Options{})
		theirs, mark := math.NaN(), ""
		if python != "" {
			theirs, mark = scip(python, m, policies, r.Radius)
		}
		logSum += math.Log(theirs / ours)
		fmt.Printf("| %s | %.4g to %.4g | %.1f | %s%.2f | %s%.0f |\n", cover, r.Radius.Lower, r.Radius.Upper, 1000*ours, mark, theirs, mark, theirs/ours)
	}
	fmt.Printf("geometric mean: %.0f\n", math.Exp(logSum/float64(len(covers))))
}

// scip marks its time with ">" if it did not finish.
func scip(python string, m *mdp.Model, policies []*mdp.Policy, ours radius.Interval) (seconds float64, mark string) {
	sys := fixture.Must(flow.NewSystem(ctx, m))
	solver, upper := sys.Solver(), make([]float64, sys.NumPairs())
	for i := range upper { // The system's own bounds are a little high.
		reward := make([]float64, len(upper))
		reward[i] = 1
		solver.Maximise(reward, new(flow.Vertex))
		upper[i] = solver.Evaluator.Occupancy(nil)[i]
	}
	var rows, weights [][]float64
	for _, terms := range sys.Rows {
		row := make([]float64, len(upper))
		for _, term := range terms {
			row[term.Index] = term.Value * upper[term.Index]
		}
		rows = append(rows, row)
	}
	for _, policy := range policies {
		w := fixture.Must(sys.Occupancy(ctx, policy))
		for i, u := range upper {
			w[i] = u * u / w[i]
		}
		weights = append(weights, w)
	}
	command := exec.Command(python, "-c", scipScript)
	command.Stdin = bytes.NewReader(fixture.Must(json.Marshal(map[string]any{"rows": rows, "right": sys.B, "weights": weights, "seconds": 60})))
	command.Stderr = os.Stderr
	var answer struct {
		Seconds, Lower float64
		Finished       bool
	}
	if err := json.Unmarshal(fixture.Must(command.Output()), &answer); err != nil {
		log.Fatal(err)
	}
	if !answer.Finished {
		return answer.Seconds, ">"
	} else if answer.Lower > 1.001*ours.Upper || answer.Lower < 0.989*ours.Lower {
		log.Fatalf("SCIP found %v, against %v", answer.Lower, ours)
	}
	return answer.Seconds, ""
}

// compareThreads needs work that takes over a second, which no public cover does.
func compareThreads() {
	fmt.Println("| Cover | One thread, s | Two threads, s | Ratio | With a proof, s | Verify, s |\n|---|---|---|---|---|---|")
	for _, cover := range []struct {
		model    string
		policies int
	}{{"garnet10", 12}, {"lake4", 8}, {"grid5", 4}} {
		m := fixture.Must(fixture.LoadCover(ctx, cover.model))
		policies := fixture.Must(compress.Cover(ctx, m, compress.Options{Policies: cover.policies})).Policies
		options := radius.Options{Gap: 0.001}
		runtime.GOMAXPROCS(1)
		_, one := timed(3, m, policies, options)
		runtime.GOMAXPROCS(2)
		_, two := timed(3, m, policies, options)
		options.Proof = true
		r, proving := timed(1, m, policies, options)
		var encoded bytes.Buffer
		fixture.Must(r.Proof.WriteTo(&encoded))
		began := time.Now()
		fixture.Must(proof.Verify(ctx, m, policies, &encoded))
		fmt.Printf("| %s, K=%d | %.2f | %.2f | %.2f | %.2f | %.2f |\n", cover.model, cover.policies, one, two, one/two, proving, time.Since(began).Seconds())
	}
}

func recoverRadii() {
	fmt.Println("| Cover | compress proved | check | Above | Seconds | Stopped |\n|---|---|---|---|---|---|")
	for _, name := range []string{"grid5", "garnet30", "cliff", "lake8", "grid10"} {
		for _, count := range []int{4, 16} {
			m := fixture.Must(fixture.LoadCover(ctx, name))
			cover := fixture.Must(compress.Cover(ctx, m, compress.Options{Policies: count}))
			r, seconds := timed(1, m, cover.Policies, radius.Options{})
			fmt.Printf("| %s, K=%d | %.4g | %.4g to %.4g | %+.1f%% | %.1f | %s |\n", name, count,
				cover.Radius.Upper, r.Radius.Lower, r.Radius.Upper, 100*(r.Radius.Upper/cover.Radius.Upper-1), seconds, r.Stopped)
		}
	}
}
