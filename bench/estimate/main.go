// Command estimate runs the statistical experiments of docs/estimate.md on the
// public models in ../shared. Every run is seeded.
//
//	go run ./bench/estimate coverage [-logs 1000] [-episodes 100] [-no-model] MODEL=COVER…
//	go run ./bench/estimate episodes [-episodes 20000] MODEL=COVER…
//
// MODEL is a name in ../shared/covers, and COVER is a file of policies or uniform.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
)

const discount = 0.95

func main() {
	if len(os.Args) < 3 || os.Args[1] != "coverage" && os.Args[1] != "episodes" {
		log.Fatal("usage: estimate coverage|episodes [flags] MODEL=COVER…")
	}
	flags := flag.NewFlagSet(os.Args[1], flag.ExitOnError)
	logs := flags.Int("logs", 1000, "the number of logs")
	episodes := flags.Int("episodes", 100, "the episodes in each log")
	noModel := flags.Bool("no-model", false, "estimate without occupancy weights")
	_ = flags.Parse(os.Args[2:]) // It exits on an error.
	ctx := context.Background()
	for _, argument := range flags.Args() {
		name, cover, _ := strings.Cut(argument, "=")
		m, loggers := load(ctx, name, cover)
		if os.Args[1] == "episodes" {
			own, uniform := worstVariance(ctx, m, loggers, *episodes), worstVariance(ctx, m, []*mdp.Policy{mdp.UniformPolicy(m)}, *episodes)
			fmt.Printf("%s: uniform logging needs %.1f times the episodes by exact variances (%.4g / %.4g), and %.1f times by sampled ones\n",
				argument, uniform.exact/own.exact, uniform.exact, own.exact, uniform.sampled/own.sampled)
			continue
		}
		fmt.Printf("%s, %d logs of %d episodes\n", argument, *logs, *episodes)
		for _, t := range coverage(ctx, m, loggers, *logs, *episodes, *noModel) {
			fmt.Printf("  %-24s held %4d  missed %3d  cannot tell %4d  width %.2f of the normal one\n", t.name, t.held, t.missed, t.untold, t.width/t.normalWidth)
		}
	}
}

func load(ctx context.Context, name, cover string) (*mdp.Model, []*mdp.Policy) {
	stem := "../shared/covers/" + name
	path := stem + ".csv"
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		path += ".gz"
	}
	m := fixture.Must(format.LoadModel(ctx, path, format.Options{}))
	m = fixture.Must(fixture.Must(format.LoadStart(ctx, stem+".start.csv", m, format.Options{})).WithDiscount(discount))
	if cover == "uniform" {
		return m, []*mdp.Policy{mdp.UniformPolicy(m)}
	}
	return m, fixture.Must(format.LoadPolicies(ctx, cover, m, format.Options{})).List
}
