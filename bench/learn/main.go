// Command learn reproduces Sutton and Barto's figures, and then scores the default
// settings on grids and Garnets. It fails if any is off. speed.py measures the speed.
package main

import (
	"context"
	"fmt"
	"math"
	"os"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/learn/approx"
	"github.com/polycover/polycover/learn/bandit"
	"github.com/polycover/polycover/learn/tabular"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

var (
	ctx    = context.Background()
	status int
)

func report(name string, got, want, slack float64) {
	verdict := "ok"
	if !(math.Abs(got-want) <= slack) {
		verdict, status = "OFF", 1
	}
	fmt.Printf("%-66s %11.6f  want %.7g ± %.2g  %s\n", name, got, want, slack, verdict)
}

func load(name string) *mdp.Model { return fixture.Must(builtin.Load(ctx, name)) }

func mean(runs int, run func(uint64) float64) float64 {
	return learn.NewBand(fixture.Must(learn.Repeat(runs, func(i uint64) (float64, error) { return run(i), nil }))).Mean
}

func learned(m *mdp.Model, method tabular.Method, options learn.Options) float64 {
	policy := mdp.DeterministicPolicy(m, "", fixture.Must(tabular.Control(ctx, m, method, options)).Pairs)
	return fixture.Must(solve.Evaluate(ctx, m, policy, solve.Options{Tolerance: 1e-9})).StartValue
}

func exactFigures() {
	row := func(name string, values []float64, slack float64, want map[int]float64) {
		for state, got := range values {
			if value, listed := want[state]; listed {
				report(fmt.Sprintf("%s, state %d", name, state), got, value, slack)
			}
		}
	}
	random := func(name string) []float64 {
		m := load(name)
		return fixture.Must(solve.Evaluate(ctx, m, mdp.UniformPolicy(m), solve.Options{})).Values
	}
	best := func(name string) []float64 { return fixture.Must(solve.Solve(ctx, load(name), solve.Options{})).Values }
	row("5x5 grid, random", random("jumpgrid"), 1e-4, map[int]float64{0: 3.3090, 1: 8.7893, 2: 4.4276, 3: 5.3224, 4: 1.4922})
	row("5x5 grid, optimal", best("jumpgrid"), 1e-4, map[int]float64{0: 21.9775, 1: 24.4194, 2: 21.9775, 3: 19.4194, 4: 17.4775})
	row("4x4 grid, random", random("cornergrid"), 1e-4, map[int]float64{0: 0, 1: -14, 2: -20, 3: -22})
	row("walk", random("walk"), 1e-3, map[int]float64{0: -0.922, 999: 0.922})
	row("gambler", best("gambler"), 1e-4, map[int]float64{25: 0.16, 50: 0.4, 75: 0.64, 99: 0.9643})
}

func sampledFigures() {
	play := func(method bandit.Method, steps int, run uint64) *bandit.Result {
		return fixture.Must(bandit.Play(ctx, bandit.Testbed(10, 0, run), method, bandit.Options{Steps: steps, Run: run}))
	}
	report("testbed, best possible", mean(2000, func(run uint64) float64 { a := bandit.Testbed(10, 0, run); return a.Means[a.Best()] }), 1.54, 0.04)
	report("testbed, greedy", mean(2000, func(run uint64) float64 { return play(bandit.Greedy, 1000, run).Curve[99] }), 1, 0.07)
	report("testbed, best arm at ε=0.1 by step 1000 (at most 0.91)", mean(2000, func(run uint64) float64 { return play(bandit.EpsilonGreedy, 1000, run).BestCurve[99] }), 0.8, 0.03)
	cliff := load("cliff,discount=1")
	for method, want := range map[tabular.Method]float64{tabular.SARSA: -27.1, tabular.QLearning: -49.8} {
		report("cliff, episodes 401-500, "+string(method), mean(500, func(run uint64) float64 {
			return learn.NewBand(fixture.Must(tabular.Control(ctx, cliff, method, learn.Options{Episodes: 500, StepSize: 0.5, Epsilon: new(0.1), Run: run})).Curve[80:]).Mean
		}), want, 1.5)
	}
	car := builtin.MountainCar{}
	q := approx.Function[builtin.Car]{Features: mdp.PerAction(fixture.Must(approx.Tiles(2, 8, 8, car.Locate)), 3)}
	report("mountain car, steps in episodes 476-500", mean(20, func(run uint64) float64 {
		options := learn.Options{Episodes: 500, StepSize: 0.5 / 8, Epsilon: new(0.0), Run: run}
		return -learn.NewBand(fixture.Must(approx.Control(ctx, learn.Task[builtin.Car]{Simulator: car, Discount: 1}, q, approx.SARSA, options)).Curve[95:]).Mean
	}), 120, 12)
	taxi := fixture.Must(format.LoadModel(ctx, fixture.SharedPath("models/gymnasium/taxi.json"), format.Options{}))
	taxi = fixture.Must(fixture.Must(format.LoadStart(ctx, fixture.SharedPath("models/gymnasium/taxi.start.json"), taxi, format.Options{})).WithDiscount(0.99))
	report("taxi, ε=α=0.1, 20 million steps", learned(taxi, tabular.QLearning, learn.Options{Steps: 2e7, StepSize: 0.1, Epsilon: new(0.1)}), 6.327464, 1e-6)
}

func main() {
	exactFigures()
	sampledFigures()
	for _, name := range []string{
		"grid,size=6,slip=0.1", "grid,size=10,slip=0.3,discount=0.99", "grid,size=7,goal=false,seed=5", "grid,size=5,goal=false,slip=0,seed=9,discount=0.99",
		"garnet,states=20,actions=4,successors=2,seed=11", "garnet,states=50,actions=5,successors=5,seed=12,discount=0.99",
		"garnet,states=100,seed=13,discount=0.9", "garnet,states=200,actions=4,successors=1,seed=14",
	} {
		m := load(name)
		best := fixture.Must(solve.Solve(ctx, m, solve.Options{})).StartValue
		for _, method := range []tabular.Method{tabular.QLearning, tabular.ExpectedSARSA} {
			report(fmt.Sprintf("%s, %s", name, method), learned(m, method, learn.Options{Steps: 5e6}), best, 0.05*math.Abs(best))
		}
	}
	os.Exit(status)
}
