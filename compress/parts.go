package compress

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/polycover/polycover/internal/cells"
	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/internal/witness"
)

// A part is a piece of a model that no episode enters or leaves, such as one goal
// of several. The radius is nearly the mean of the parts' radii, and a cut across
// several parts gains almost nothing. So a small ladder cuts each part, and the
// whole model takes a product of their cells.
type part struct {
	states []int32 // of the space
	mass   float64 // at the start
	pairs  int

	own      *ladder
	best     []*cells.Search // with 1, 2, … cells
	polished map[int]bool    // by the number of cells
}

const (
	mostParts     = 4
	mostPartCells = 8
)

// findParts returns the weightiest parts that have a choice, or none if one is
// most of the model. The end of an episode connects nothing.
func findParts(sys *flow.System) (parts []*part) {
	links := simple.NewUndirectedGraph()
	for state, own := range sys.ModelState {
		if own >= 0 {
			links.AddNode(simple.Node(state))
		}
	}
	for _, column := range sys.Columns {
		for _, term := range column[1:] {
			if from, to := simple.Node(column[0].Index), simple.Node(term.Index); sys.ModelState[to] >= 0 && !links.HasEdgeBetween(from.ID(), to.ID()) {
				links.SetEdge(simple.Edge{F: from, T: to})
			}
		}
	}
	for _, nodes := range topo.ConnectedComponents(links) {
		p := &part{polished: map[int]bool{}}
		for _, node := range nodes {
			p.states = append(p.states, int32(node.ID()))
		}
		slices.Sort(p.states) // The graph's order is random.
		for _, state := range p.states {
			first, end := sys.Pairs(int(state))
			p.mass, p.pairs = p.mass+sys.Start[state], p.pairs+end-first
		}
		if 5*p.pairs > 3*sys.NumPairs() {
			return nil
		} else if p.pairs > len(p.states) {
			parts = append(parts, p)
		}
	}
	slices.SortFunc(parts, func(a, b *part) int {
		return cmp.Or(cmp.Compare(b.mass*float64(b.pairs), a.mass*float64(a.pairs)), cmp.Compare(a.states[0], b.states[0]))
	})
	return parts[:min(len(parts), mostParts)]
}

// begin finds the part's best single policy, and reports whether it could.
func (p *part) begin(ctx context.Context, whole *ladder) bool {
	start := make([]float64, whole.Model.NumStates())
	for _, state := range p.states {
		start[whole.ModelState[state]] = whole.Start[state]
	}
	floats.Scale(1/floats.Sum(start), start)
	m, err := whole.Model.WithStart(start)
	if err != nil {
		return false
	}
	s := &search{Options: Options{Seed: whole.Seed}, deadline: whole.deadline}
	if s.System, err = flow.NewSystem(ctx, m); err != nil || s.firstCover(ctx) != nil {
		return false
	}
	p.own = s.newLadder()
	p.own.firstRung(ctx, s.deadline)
	p.best = []*cells.Search{p.own.top}
	return true
}

// climb finds a cut into so many cells.
func (p *part) climb(ctx context.Context, count int, deadline time.Time) {
	for p.own.deadline = deadline; len(p.best) < count; {
		p.best = append(p.best, p.own.rung(ctx, p.best[len(p.best)-1].Clone(p.own.random(len(p.best), -1)), 0))
	}
}

// polish tries harder on a cut that will be used, since its steps cost far less than the whole model's.
func (p *part) polish(ctx context.Context, count int, deadline time.Time) *cells.Search {
	if p.climb(ctx, count, deadline); !p.polished[count] {
		tries := []*cells.Search{p.best[count-1]}
		for again := 1; again <= 2 && time.Now().Before(deadline); again++ {
			tries = append(tries, p.own.rung(ctx, p.best[count-2].Clone(p.own.random(count, -1-again)), again))
		}
		slices.SortStableFunc(tries, byEstimate)
		p.own.improve(ctx, tries[:min(len(tries), 2)], p.own.stretched(cells.Plan{Roaming: 4000, Centring: 200, Frozen: 100, Stride: 0.06}), deadline)
		p.best[count-1], p.polished[count] = slices.MinFunc(tries, byEstimate), true
	}
	return p.best[count-1]
}

// gain guesses what the next cut of a part with so many cells would take off the whole radius.
func (p *part) gain(count int) float64 {
	return p.mass * (p.best[0].Estimate() - p.best[1].Estimate()) * math.Pow(float64(count), -0.75)
}

// factors splits k into threes and twos, if it can and the parts have room for them.
func (l *ladder) factors(k int) (factors []int) {
	for _, prime := range []int{3, 2} {
		for ; k%prime == 0; k /= prime {
			factors = append(factors, prime)
		}
	}
	if k > 1 || len(factors) > 2*len(l.parts) {
		return nil
	}
	return factors
}

// product proves a cover whose k cells are a product of the parts' cells, or returns nil if there is none.
func (l *ladder) product(ctx context.Context, k int) *cells.Search {
	factors := l.factors(k)
	if factors == nil || !l.hasRoom(3, k) { // The rung below and the parts' searches stay in memory.
		return nil
	}
	cutBy := l.share(2)
	until := func(shares int) time.Time { return time.Now().Add(time.Until(cutBy) / time.Duration(shares)) }
	l.parts = slices.DeleteFunc(l.parts, func(p *part) bool { return p.own == nil && !p.begin(ctx, l) })
	if len(l.parts) == 0 {
		return nil
	}
	counts := make([]int, len(l.parts))
	for at, p := range l.parts {
		p.climb(ctx, 2, until(2*len(l.parts)-at))
		counts[at] = 1
	}
	for _, factor := range factors {
		gains := make([]float64, len(counts))
		for at, p := range l.parts {
			gains[at] = p.gain(counts[at])
		}
		counts[floats.MaxIdx(gains)] *= factor
	}
	if slices.Max(counts) > mostPartCells {
		return nil
	}
	var cuts []*cells.Search
	for at, p := range l.parts {
		if counts[at] > 1 {
			cuts = append(cuts, p.polish(ctx, counts[at], until(max(1, len(factors)-len(cuts)))))
		}
		l.hurried, l.work, p.own.work = l.hurried || p.own.hurried, l.work+p.own.work, 0
	}
	worst := l.worstOfParts(ctx, counts)
	product := l.finish(ctx, []*cells.Search{l.basis.Product(cuts, l.random(k, -1))}, l.stretched(centresOnly), l.deadline)
	l.best.suspects = slices.Insert(l.best.suspects, 0, worst)
	return product
}

// worstOfParts joins each part's worst-covered policy into one. A climb on the whole model seldom finds them all.
func (l *ladder) worstOfParts(ctx context.Context, counts []int) []float64 {
	byModelPair := make([]float64, l.Model.NumPairs())
	for at, p := range l.parts {
		cut := p.best[counts[at]-1]
		farthest := witness.Search(ctx, p.own.System, cut.Centres(), cut.Suspects(16), 8)[0]
		for i, share := range p.own.Shares(farthest.Occupancy) {
			if pair := p.own.ModelPair[i]; pair >= 0 {
				byModelPair[pair] = share
			}
		}
	}
	weights := slices.Repeat([]float64{1e-12}, l.NumPairs())
	for i, pair := range l.ModelPair {
		if pair >= 0 {
			weights[i] += byModelPair[pair]
		}
	}
	return weights
}
