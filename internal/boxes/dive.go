package boxes

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/lp"
	"github.com/polycover/polycover/proof"
)

// A dive is a depth-first search of one open box: its orders, and then its results.
type dive struct {
	ctx           context.Context
	target, alarm float64
	budget        int // of nodes

	nodes, work int
	closed      float64
	best        []float64
	distance    float64
	steps       proof.Steps
	holes       []hole
}

// A worker holds one goroutine's scratch.
type worker struct {
	*shape
	dive
	test   *proof.Lagrangian
	levels []*level

	multipliers, duals, point, slack, entries []float64
	changed                                   []int32
	cuts                                      []proof.Cut
}

// A level is one depth of a dive: a box, and the best multipliers that are known for it.
type level struct {
	*relaxation
	bound       float64
	multipliers []float64
}

func newWorker(problem *Problem) *worker {
	s := newShape(problem)
	w := &worker{shape: s, test: proof.NewLagrangian(problem.Polytope, problem.Weights, problem.Unit)}
	w.multipliers, w.duals = make([]float64, w.test.Multipliers()), make([]float64, len(s.rowScale))
	w.point, w.slack, w.entries = make([]float64, s.coordinates), make([]float64, s.coordinates), make([]float64, s.coordinates)
	w.changed = make([]int32, s.coordinates)
	return w
}

func (w *worker) level(depth int) *level {
	if depth == len(w.levels) {
		w.levels = append(w.levels, &level{relaxation: w.newRelaxation(), multipliers: make([]float64, len(w.multipliers))})
	}
	return w.levels[depth]
}

func (w *worker) explore(box *node, orders dive) dive {
	w.dive = orders
	top := w.level(0)
	top.load(box, w.target)
	top.bound = box.bound
	copy(top.multipliers, box.multipliers)
	w.visit(0)
	for _, l := range w.levels {
		w.work += l.program.Pivots * len(w.duals)
		l.program.Pivots = 0
	}
	return w.dive
}

// visit rules out the box at a depth, or leaves it open once the dive is over.
func (w *worker) visit(depth int) {
	for l := w.level(depth); ; {
		if w.nodes >= w.budget || w.nodes%16 == 15 && w.ctx.Err() != nil {
			w.leaveOpen(l)
			return
		}
		w.nodes++
		if w.tighten(l) {
			return
		}
		i, at, ok := w.chooseSplit(l)
		if !ok {
			w.close(l.multipliers, l)
			return
		}
		if w.Record {
			w.steps = w.steps.Split(i, at)
		}
		lower := w.level(depth + 1)
		lower.copyFrom(l.relaxation)
		lower.bound, lower.high[i], l.low[i] = l.bound, float64(at), float64(at)
		copy(lower.multipliers, l.multipliers)
		w.visit(depth + 1)
	}
}

func (w *worker) leaveOpen(l *level) {
	w.test.Set(l.multipliers, l.low, l.high)
	open := &node{bound: w.test.Bound(), multipliers: slices.Clone(l.multipliers), basis: l.program.Basis()}
	open.low, open.high = make([]float32, len(l.low)), make([]float32, len(l.low))
	for i := range l.low {
		open.low[i], open.high[i] = float32(l.low[i]), float32(l.high[i])
	}
	w.holes = append(w.holes, hole{len(w.steps), open})
}

// close rules out a box at whatever bound the multipliers prove.
func (w *worker) close(multipliers []float64, l *level) {
	w.test.Set(multipliers, l.low, l.high)
	w.ruleOut(multipliers)
}

func (w *worker) ruleOut(multipliers []float64) {
	if w.closed = max(w.closed, w.test.Bound()); w.Record {
		w.steps = w.steps.Close(multipliers)
	}
}

const (
	probes = 4   // coordinates pushed in a round of tightening
	shrink = 0.7 // another round follows while the gap falls to this share
	// toward moves a split from the middle of its range towards the linear program's optimum.
	toward = 0.25
	// leastCut is the smallest share of a range that is worth a step in the proof.
	leastCut = 0.015
)

// tighten shrinks a box while that pays, and reports whether it ruled the box out.
// Otherwise point is the linear program's optimum, and slack its chords' errors.
func (w *worker) tighten(l *level) bool {
	l.program.Refresh()
	for before := math.Inf(1); ; {
		l.updateChords(w.changed, w.entries)
		status := l.program.Maximise(w.coordinates, 0, w.maxPivots())
		if w.price(l) {
			return true
		}
		if bound := w.test.Bound(); bound < l.bound {
			l.bound = bound
			copy(l.multipliers, w.multipliers)
		}
		w.readPoint(l, status)
		w.cut(l)
		gap := l.bound - w.target
		if !(gap < shrink*before) || status != lp.Optimal {
			return false
		}
		before = gap
		for range probes {
			i := floats.MaxIdx(w.slack)
			if w.slack[i] <= 0 {
				break
			}
			w.slack[i] = 0
			if w.probe(l, i) {
				return true
			}
		}
	}
}

func (w *worker) maxPivots() int { return 50 + 10*len(w.duals) }

// probe raises a coordinate as far as points that reach the target go, and cuts off the rest.
func (w *worker) probe(l *level, i int) bool {
	l.program.Maximise(i, 1e-3, w.maxPivots())
	if w.price(l) {
		return true
	}
	w.cut(l)
	return false
}

// price tests the last solve's multipliers, and reports whether they rule the box out.
func (w *worker) price(l *level) bool {
	l.relaxation.multipliers(w.multipliers, w.duals)
	w.test.Set(w.multipliers, l.low, l.high)
	w.work += 40
	if w.test.Bound() > w.target {
		return false
	}
	w.ruleOut(w.multipliers)
	return true
}

func (w *worker) readPoint(l *level, status lp.Status) {
	for i := range w.point {
		x := l.program.Value(i)
		if !(x > l.low[i]) {
			x = l.low[i]
		} else if x > l.high[i] {
			x = l.high[i]
		}
		w.point[i], w.slack[i] = x, w.test.Square[i]*(x-l.low[i])*(l.high[i]-x)
	}
	if distance := l.measure(w.point); status == lp.Optimal && distance > w.distance {
		w.distance, w.best = distance, floats.MulTo(make([]float64, len(w.point)), w.point, w.Unit)
		if distance > w.alarm {
			w.budget = 0
		}
	}
}

// cut removes from each coordinate the end where its parabola cannot reach the target.
func (w *worker) cut(l *level) {
	test := w.test
	room := test.Total - w.target*test.Mass // how far a parabola must fall from its peak
	w.cuts = w.cuts[:0]
	for i, square := range test.Square {
		low, high := l.low[i], l.high[i]
		rise := (square*(low+high) - test.Linear[i]) * (high - low)
		if !(math.Abs(rise) > room) {
			continue
		}
		// From the peak's end, the parabola falls by slope·y − square·y² over a length y.
		from, to, inward := high, low, -1.0
		if rise < 0 {
			from, to, inward = low, high, 1
		}
		slope := inward * (test.Linear[i] - 2*square*from)
		length := 2 * room / (slope + math.Sqrt(max(0, slope*slope-4*square*room)))
		at := float32(from + inward*(length*(1+1e-6)+1.2e-7*high))
		if removed := inward * (to - float64(at)); !(removed > leastCut*(high-low)) {
			continue
		}
		if bound := test.Slab(i, to, float64(at)); bound <= w.target {
			w.closed, w.cuts = max(w.closed, bound), append(w.cuts, proof.Cut{Coordinate: i, Upper: rise < 0, At: at})
			if rise < 0 {
				l.high[i] = float64(at)
			} else {
				l.low[i] = float64(at)
			}
		}
	}
	if w.Record && len(w.cuts) > 0 {
		w.steps = w.steps.Cut(w.multipliers, w.cuts)
	}
}

// chooseSplit picks the coordinate whose chord errs most or, if the linear
// program gave no usable point, whose chord can err most.
func (w *worker) chooseSplit(l *level) (i int, at float32, ok bool) {
	for attempt := range 2 {
		i = floats.MaxIdx(w.slack)
		low, high := l.low[i], l.high[i]
		middle := (low + high) / 2
		at = float32(middle + toward*(min(max(w.point[i], low), high)-middle))
		if w.slack[i] > 1e-12*w.test.Mass && float64(at) > low && float64(at) < high {
			return i, at, true
		}
		for j := 0; j < len(w.slack) && attempt == 0; j++ {
			width, heaviest := l.high[j]-l.low[j], 0.0
			for _, weights := range w.weights {
				heaviest = max(heaviest, weights[j])
			}
			if w.point[j], w.slack[j] = l.low[j]+width/2, 0; heaviest*width*width > 1e-7*w.target {
				w.slack[j] = heaviest * width * width * (1 + w.test.Mass)
			}
		}
	}
	return 0, 0, false
}
