// Package witness finds policies that are far from a cover, which bound its
// radius from below. The search is local; the bound holds under rounding.
package witness

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/internal/parallel"
	"github.com/polycover/polycover/mdp"
)

// A Witness is an occupancy, with an estimate of its divergence from the closest centre.
type Witness struct {
	Occupancy []float64
	Distance  float64
}

// At measures an occupancy against centres.
func At(d []float64, centres [][]float64) Witness {
	w := Witness{d, math.Inf(1)}
	for _, q := range centres {
		w.Distance = min(w.Distance, mdp.Divergence(d, q))
	}
	return w
}

// Search climbs from the most promising suspects, which are policies as weights
// on the pairs, and from policies that make for one poorly covered pair. The
// centres must be positive. It returns the ends of its climbs, the farthest
// first, and at least one even if the context is done.
func Search(ctx context.Context, sys *flow.System, centres [][]float64, suspects [][]float64, climbs int) []Witness {
	exposure, order := make([]float64, sys.NumPairs()), make([]int, sys.NumPairs())
	for _, q := range centres {
		for i, u := range sys.Upper {
			exposure[i] = max(exposure[i], q[i]/u/u)
		}
	}
	floats.Argsort(exposure, order)
	starts := make([]Witness, len(suspects)+min(climbs, len(order)))
	each(ctx, sys, len(starts), func(s *flow.Solver, at int) {
		if at < len(suspects) {
			starts[at] = At(s.QuickFloor(suspects[at]), centres)
			return
		}
		reward := make([]float64, len(order))
		reward[order[at-len(suspects)]] = 1
		starts[at] = At(s.Respond(reward, new(flow.Vertex)), centres)
	})
	starts = ranked(starts)
	starts = starts[:min(len(starts), climbs)]
	each(ctx, sys, len(starts), func(s *flow.Solver, at int) { starts[at] = Climb(ctx, s, starts[at], centres) })
	return ranked(starts)
}

// each runs the first task, and the others while the context lasts.
func each(ctx context.Context, sys *flow.System, count int, task func(*flow.Solver, int)) {
	parallel.For(0, count, func(_, at int) {
		if at == 0 || ctx.Err() == nil {
			s := sys.Solver()
			defer s.Release()
			task(s, at)
		}
	})
}

// ranked sorts witnesses, and drops missing ones and repeats.
func ranked(witnesses []Witness) []Witness {
	witnesses = slices.DeleteFunc(witnesses, func(w Witness) bool { return w.Occupancy == nil })
	slices.SortStableFunc(witnesses, func(a, b Witness) int { return cmp.Compare(b.Distance, a.Distance) })
	return slices.CompactFunc(witnesses, func(a, b Witness) bool { return slices.Equal(a.Occupancy, b.Occupancy) })
}

// Climb moves away from the centres by conditional gradient steps on a soft
// minimum of the divergences, which hardens whenever it stalls.
func Climb(ctx context.Context, s *flow.Solver, from Witness, centres [][]float64) Witness {
	best, d := from, slices.Clone(from.Occupancy)
	var vertex flow.Vertex
	reward, lines := make([]float64, len(d)), make([]line, len(centres))
	for step, hardness := 0, 30.0; step < 60 && hardness < 3000 && ctx.Err() == nil; step++ {
		for k, q := range centres {
			lines[k] = line{start: mdp.Divergence(d, q)}
		}
		here := softMinimum(lines, 0, hardness)
		clear(reward)
		for k, q := range centres {
			for i, weight := 0, math.Pow(here/lines[k].start, hardness+1); i < len(d); i++ {
				reward[i] += weight * d[i] / q[i]
			}
		}
		toward := s.Respond(reward, &vertex)
		length, there := bestStep(lines, d, toward, centres, hardness)
		for i := range d {
			d[i] = (1-length)*d[i] + length*toward[i]
		}
		if w := At(d, centres); w.Distance > best.Distance {
			best = Witness{slices.Clone(d), w.Distance}
		}
		if there < here*(1+0.003/hardness) {
			if hardness *= 3; len(centres) == 1 {
				break
			}
		}
	}
	return best
}

// A line holds one centre's divergence along a segment: start + slope·t + curve·t².
type line struct{ start, slope, curve float64 }

func softMinimum(lines []line, t, hardness float64) float64 {
	least, sum := math.Inf(1), 0.0
	for _, l := range lines {
		least = min(least, l.start+t*(l.slope+t*l.curve))
	}
	for _, l := range lines {
		sum += math.Exp(hardness * math.Log(least/(l.start+t*(l.slope+t*l.curve))))
	}
	return least * math.Pow(sum, -1/hardness)
}

func bestStep(lines []line, d, toward []float64, centres [][]float64, hardness float64) (length, value float64) {
	for k, q := range centres {
		for i := range d {
			change := toward[i] - d[i]
			lines[k].slope += 2 * d[i] * change / q[i]
			lines[k].curve += change * change / q[i]
		}
	}
	value = softMinimum(lines, 0, hardness)
	for t := 1.0; t > 1e-4; t *= 0.7 {
		if there := softMinimum(lines, t, hardness); there > value {
			length, value = t, there
		}
	}
	return length, value
}

// Prove returns a lower bound, under rounding, on the divergence of one policy
// from the closest of some others. All are given as weights on the pairs.
func Prove(sys *flow.System, witness []float64, cover [][]float64) float64 {
	s := sys.Solver()
	defer s.Release()
	floor, least := s.Floor(witness), math.MaxFloat64
	for _, weights := range cover {
		least = min(least, mdp.Divergence(floor, s.Ceiling(weights)))
	}
	return max(1, least*(1-float64(len(floor)+4)*0x1p-52))
}

// Against returns a quick lower bound, under rounding, on the radius of members that visit every pair.
func Against(ctx context.Context, sys *flow.System, members *flow.Members) float64 {
	farthest := Search(ctx, sys, members.Centres(), nil, 16)
	return Prove(sys, farthest[0].Occupancy, members.Weights)
}
