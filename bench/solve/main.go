// Command solve times the solver beside QuantEcon and mdpsolver on the same models.
//
//	go run ./bench/solve -python PYTHON [-workloads grid300,queue] [-discounts 0.95] [-client]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

const tolerance = 1e-6

var (
	python    = flag.String("python", "python3", "a Python with quantecon and mdpsolver, or none to time this solver alone")
	only      = flag.String("workloads", "", "workloads or groups (standard, new), separated by commas (default: all)")
	discounts = flag.String("discounts", "0.95,0.99,0.999", "discounts, separated by commas")
	patience  = flag.Float64("patience", 3, "cut a peer off after this many seconds, or at -cap times our own time if that is longer")
	capRatio  = flag.Float64("cap", 4, "see -patience")
	methods   = flag.String("methods", "", "a regular expression for the peers' methods to try, such as 'quantecon (pi|vi)' (default: all)")
	client    = flag.Bool("client", false, "time whole polycover.solve calls from Python, beside QuantEcon alone")
	profile   = flag.String("profile", "", "write a CPU profile to this file")
	verbose   = flag.Bool("v", false, "show every attempt of the peers")
)

type workload struct {
	group, name string
	build       func(context.Context) (*mdp.Model, error)
}

func workloads() []workload {
	var all []workload
	for _, w := range builtin.Workloads() {
		all = append(all, workload{"standard", w.Name, func(ctx context.Context) (*mdp.Model, error) { return builtin.Load(ctx, w.Description) }})
	}
	all = append(all, workload{"new", "tandem", tandem}, workload{"new", "reservoir", reservoir}, workload{"new", "smallworld", smallWorld})
	chosen := strings.Split(*only, ",")
	return slices.DeleteFunc(all, func(w workload) bool {
		return *only != "" && !slices.Contains(chosen, w.name) && !slices.Contains(chosen, w.group)
	})
}

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	if len(workloads()) == 0 {
		return fmt.Errorf("no workload is named %q", *only)
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	folder, err := os.MkdirTemp("", "bench-solve")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // It is temporary.
	fmt.Printf("%-11s %8s %9s %7s %8s  %-20s %-20s %s\n", "workload", "discount", "ours ms", "backups", "bound", "QuantEcon ms", "mdpsolver ms", "ratio")
	ratios := map[string][]float64{}
	for _, w := range workloads() {
		cells, m, err := timeOurs(ctx, w)
		if err == nil && *python != "none" {
			err = timePeers(ctx, folder, m, cells)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		for _, c := range cells {
			fmt.Printf("%-11s %8g %9.1f %7d %8.1e", w.name, c.Discount, 1000*c.Seconds, c.result.Iterations, c.result.ErrorBound)
			if len(c.peers) > 0 {
				best, mark := slices.MinFunc(c.peers, func(a, b attempt) int { return int(math.Copysign(1, a.Seconds-b.Seconds)) }), ""
				if !slices.ContainsFunc(c.peers, func(a attempt) bool { return a.Method != "" }) {
					mark = ">"
				}
				ratios[w.group] = append(ratios[w.group], best.Seconds/c.Seconds)
				second := "-"
				if !*client {
					second = c.peers[1].String()
				}
				fmt.Printf("  %-20v %-20v %s%.1f", c.peers[0], second, mark, best.Seconds/c.Seconds)
			}
			fmt.Println()
		}
	}
	for _, group := range []string{"standard", "new"} {
		if own := ratios[group]; own != nil {
			sum := 0.0
			for _, ratio := range own {
				sum += math.Log(ratio)
			}
			fmt.Printf("%s: %d cells, least ratio %.1f, geometric mean %.1f (a lower bound if any cell has >)\n", group, len(own), slices.Min(own), math.Exp(sum/float64(len(own))))
		}
	}
	return nil
}

// A cell is one workload at one discount.
type cell struct {
	Discount, Seconds, Limit float64

	result *solve.Result
	peers  []attempt
}

// timeOurs takes, as for the peers, the best of up to three runs that each begin from the bare model.
func timeOurs(ctx context.Context, w workload) ([]*cell, *mdp.Model, error) {
	m, err := w.build(ctx)
	if err != nil {
		return nil, nil, err
	}
	var cells []*cell
	for text := range strings.SplitSeq(*discounts, ",") {
		c := &cell{Seconds: math.Inf(1)}
		if c.Discount, err = strconv.ParseFloat(text, 64); err != nil {
			return nil, nil, err
		}
		if m, err = m.WithDiscount(c.Discount); err != nil {
			return nil, nil, err
		}
		for runs := 0; runs == 0 || runs < 3 && c.Seconds < 0.5; runs++ {
			runtime.GC()
			began := time.Now()
			if c.result, err = solve.Solve(ctx, m, solve.Options{Tolerance: tolerance}); err != nil {
				return nil, nil, err
			} else if c.result.Stopped != solve.Converged {
				return nil, nil, fmt.Errorf("stopped by %s at a bound of %g", c.result.Stopped, c.result.ErrorBound)
			}
			c.Seconds = min(c.Seconds, time.Since(began).Seconds())
		}
		c.Limit = max(*patience, *capRatio*c.Seconds)
		cells = append(cells, c)
	}
	return cells, m, nil
}
