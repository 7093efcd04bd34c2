// Command improve times exact CPI on large grids and the simulator on Taxi. With
// -plot it compares API and CPI's step rules on Garnets instead.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/improve"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
)

func main() {
	plotPath := flag.String("plot", "", "save the comparison on Garnets in this .svg file")
	size := flag.Int("size", 317, "the side of the grids")
	steps := flag.Int("steps", 100_000_000, "the number of Taxi steps")
	flag.Parse()
	ctx := context.Background()
	if *plotPath != "" {
		if err := compare(ctx, *plotPath); err != nil {
			log.Fatal(err)
		}
		return
	}
	timeGrids(ctx, *size)
	taxi, err := fixture.LoadCover(ctx, "taxi")
	if err != nil {
		log.Fatal(err)
	}
	timeSimulator(taxi, *steps)
}

// timeGrids starts anywhere: from a corner, the discount hides most of a large grid.
func timeGrids(ctx context.Context, size int) {
	for _, variant := range []string{"goal=true", "goal=false", "goal=true,shuffle=true"} {
		m := fixture.Must(builtin.Load(ctx, fmt.Sprintf("gridworld,size=%d,%s", size, variant))).WithUniformStart()
		began := time.Now()
		r := fixture.Must(improve.Run(ctx, m, improve.Options{}))
		fmt.Printf("exact CPI, %d states, %s: %.2f s, %d updates, stopped on %s, gap at most %.2g\n",
			m.NumStates(), variant, time.Since(began).Seconds(), r.Updates(), r.Stopped, r.Gap)
	}
}

// timeSimulator counts the draw of each uniform action, and of each new start.
func timeSimulator(m *mdp.Model, steps int) {
	simulator, random := fixture.Must(mdp.NewSimulator(m)), mdp.NewRand(0, 0)
	state, total, began := simulator.Start(random), 0.0, time.Now()
	for range steps {
		actions := simulator.Actions(state)
		next, reward, terminated := simulator.Step(state, int(actions[random.IntN(len(actions))]), random)
		if state, total = next, total+reward; terminated {
			state = simulator.Start(random)
		}
	}
	fmt.Printf("simulator on Taxi, one core: %.1f million steps a second (mean reward %.3f)\n",
		float64(steps)/time.Since(began).Seconds()/1e6, total/float64(steps))
}
