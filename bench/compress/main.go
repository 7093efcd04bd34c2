// Command compress measures package compress on the public benchmark in
// ../shared/covers, beside the radii that its README lists.
//
//	go run ./bench/compress [-models grid5,cliff] [-k 4] [-time 30s] [-seed 0]
//	go run ./bench/compress -threads
//	go run ./bench/compress -psca
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/polycover/polycover/compress"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
)

// toBeat holds the prototypes' proved radii for 1, 2, 4, 8 and 16 policies.
var toBeat = map[string][]float64{
	"riverswim6": {3.90, 2.84, 2.25, 1.97}, "garnet10": {5.66, 4.96, 4.42, 3.95},
	"grid3": {17.97, 13.48, 10.44, 8.73, 7.89}, "riverswim20": {4.69, 3.40, 2.81, 2.49, 2.26},
	"lake4": {3.78, 3.12, 2.73, 2.54}, "grid5": {37.79, 29.26, 22.23, 18.87, 17.18},
	"garnet30": {14.49, 13.20, 12.09, 10.94, 10.22}, "cliff": {51.06, 36.40, 27.30, 23.74, 21.67},
	"lake8": {8.14, 6.82, 6.30, 6.29}, "grid10": {98.3, 72.4, 57.2, 49.8, 45.4},
}

func main() {
	names := flag.String("models", "riverswim6,garnet10,grid3,riverswim20,lake4,grid5,garnet30,cliff,lake8,grid10", "the models")
	k := flag.Int("k", 0, "the number of policies (default: each that has a radius to beat)")
	limit := flag.Duration("time", 30*time.Second, "the time limit of each run")
	seed := flag.Uint64("seed", 0, "the seed")
	threads := flag.Bool("threads", false, "compare one thread with two, on grid10 with four policies")
	baseline := flag.Bool("psca", false, "compare PSCA with the default method, on the models of up to 100 pairs")
	flag.Parse()
	if *baseline {
		comparePSCA(*seed)
		return
	}
	if *threads {
		compareThreads()
		return
	}
	fmt.Println("| Model | Pairs | K | Radius | Against the prototype | Any one policy | Seconds | Verify | Stopped |\n|---|---|---|---|---|---|---|---|---|")
	for name := range strings.SplitSeq(*names, ",") {
		m := load(name)
		for doubling := range max(1, len(toBeat[name])) {
			policies, against := 1<<doubling, ""
			if len(toBeat[name]) == 0 {
				policies = max(*k, 1)
			} else if *k != 0 && *k != policies {
				continue
			}
			r, work, verify := measure(m, compress.Options{Policies: policies, Time: *limit, Seed: *seed})
			if len(toBeat[name]) > 0 {
				against = fmt.Sprintf("%+.1f%%", 100*(r.Radius.Upper/toBeat[name][doubling]-1))
			}
			fmt.Printf("| %s | %d | %d | %.4g to %.4g | %s | %.4g | %.2f | %.3f | %s |\n",
				name, r.Pairs, policies, r.Radius.Lower, r.Radius.Upper, against, r.BestSingle, work, verify, r.Stopped)
		}
	}
}

func load(name string) *mdp.Model {
	m, err := fixture.LoadCover(context.Background(), name)
	if err != nil {
		log.Fatal(err)
	}
	return m
}

func measure(m *mdp.Model, options compress.Options) (r *compress.Result, work, verify float64) {
	began := time.Now()
	r = fixture.Must(compress.Cover(context.Background(), m, options))
	work = time.Since(began).Seconds()
	var encoded bytes.Buffer
	fixture.Must(r.Proof.WriteTo(&encoded))
	began = time.Now()
	fixture.Must(proof.Verify(context.Background(), m, r.Policies, &encoded))
	return r, work, time.Since(began).Seconds()
}

// compareThreads alternates between the two, and takes the medians.
func compareThreads() {
	m, seconds := load("grid10"), [2][]float64{}
	for run := range 10 {
		runtime.GOMAXPROCS(1 + run%2)
		r, work, verify := measure(m, compress.Options{Policies: 4})
		seconds[run%2] = append(seconds[run%2], work)
		fmt.Printf("threads %d: radius %.4g in %.2f s, verified in %.3f s\n", 1+run%2, r.Radius.Upper, work, verify)
	}
	slices.Sort(seconds[0])
	slices.Sort(seconds[1])
	fmt.Printf("two threads are %.2f times as fast\n", seconds[0][2]/seconds[1][2])
	for _, options := range []compress.Options{{Policies: 4, Time: 2 * time.Second}, {Policies: 4, Time: 5 * time.Second}, {Sigma: 60}} {
		r, work, _ := measure(m, options)
		fmt.Printf("limit %v, sigma %v: %d policies, radius %.4g in %.2f s\n", options.Time, options.Sigma, len(r.Policies), r.Radius.Upper, work)
	}
}

func comparePSCA(seed uint64) {
	fmt.Println("| Model | Pairs | Policies | PSCA's radius | Seconds | Its linear bound | Default's radius | Seconds |\n|---|---|---|---|---|---|---|---|")
	for _, name := range []string{"riverswim6", "garnet10", "grid3", "riverswim20", "lake4", "grid5"} {
		for _, policies := range []int{1, 2, 4} {
			baseline, slow, _ := measure(load(name), compress.Options{Policies: policies, Method: compress.PSCA, Seed: seed})
			r, fast, _ := measure(load(name), compress.Options{Policies: policies, Seed: seed})
			fmt.Printf("| %s | %d | %d | %.4g | %.2f | %.4g | %.4g | %.2f |\n", name, r.Pairs, policies, baseline.Radius.Upper, slow, baseline.PSCA.Linear, r.Radius.Upper, fast)
		}
	}
}
