package radius

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/cells"
)

// leans are the starts that the cell method tries when there are several members.
var leans = []float64{1, 0.5, 0.01}

// A cellMethod runs the cell bound with the centres fixed. It takes one turn each
// with the first 1, 4, 16, … members. With all that fit, it tries some starts,
// refines the best with ever shorter strides, and then splits its worst cells.
type cellMethod struct {
	m     *measurement
	most  int         // members that there is room for
	given [][]float64 // the occupancies of the members in use
	basis *cells.Basis

	search       *cells.Search
	starts       int
	stride       float64
	best, before float64 // the proved bound, now and before the last split
	estimate     float64 // the least so far
	idle         int     // turns since either fell
	seconds      float64 // estimated from counts
}

func newCellMethod(m *measurement) *cellMethod {
	c := &cellMethod{m: m, most: len(m.ranked), best: math.Inf(1), before: math.Inf(1), estimate: math.Inf(1), stride: 0.03}
	for c.most > 0 && !cells.Fits(m.sys, c.most) {
		c.most--
	}
	return c
}

// turn does some work, and reports whether more could help.
func (c *cellMethod) turn(ctx context.Context) bool {
	if c.most == 0 {
		return false
	}
	if len(c.given) < c.most {
		if c.useMembers(min(max(1, 4*len(c.given)), c.most)); len(c.given) < c.most {
			c.improve(ctx, c.basis.Measure(c.given, leans[0], rand.New(rand.NewPCG(c.m.Seed, 0))))
			c.idle, c.estimate = 0, math.Inf(1)
			return true
		}
	}
	if c.starts == 0 || len(c.given) > 1 && c.starts < len(leans) && cells.Memory(c.m.sys, 2, c.most) < cells.MaxMemory {
		start := c.basis.Measure(c.given, leans[c.starts], rand.New(rand.NewPCG(c.m.Seed, uint64(c.starts))))
		c.starts++
		if c.improve(ctx, start); c.search == nil || start.Estimate() < c.search.Estimate() {
			c.search = start
		}
		return true
	}
	if c.idle >= 3 || c.search.Len() == 1 && c.search.Estimate() > max(c.m.target(), c.best/1.005) {
		if !c.split() {
			return false
		}
	}
	c.improve(ctx, c.search)
	c.stride = max(c.stride/2, 0.004)
	return true
}

func (c *cellMethod) useMembers(count int) {
	c.given = nil
	for _, k := range c.m.ranked[:count] {
		c.given = append(c.given, c.m.centres[slices.Index(c.m.full, k)])
	}
	mean, stiffness := make([]float64, c.m.sys.NumPairs()), 0.4
	for _, q := range c.given {
		floats.AddScaled(mean, 1/float64(len(c.given)), q)
	}
	if len(c.given) == 1 {
		stiffness = 0.8
	}
	c.basis = cells.NewBasis(c.m.sys, mean, stiffness)
}

// split adds cells, unless the last split gained too little or there is no room.
func (c *cellMethod) split() bool {
	count := c.search.Len()
	more := min(count, max(2, count/4))
	if c.best > c.before-0.05*(c.before-c.m.Lower) || !cells.Fits(c.m.sys, count+more) {
		return false
	}
	for _, k := range c.search.WorstFirst()[:more] {
		c.search.Split(k, 5)
	}
	c.before, c.idle, c.stride = c.best, 0, 0.04
	return true
}

func (c *cellMethod) improve(ctx context.Context, search *cells.Search) {
	plan := cells.Plan{Roaming: 600, Frozen: 200, Stride: c.stride}
	if search.Len() == 1 {
		plan = cells.Plan{Frozen: 150 + min(int(c.seconds/c.basis.Seconds(1, 1)), 500)}
	}
	plan.Deadline, plan.Proved = ctx.Deadline()
	search.Improve(ctx, plan)
	c.seconds += c.basis.Seconds(search.Len(), plan.Steps()+cells.ProofSteps)
	if ctx.Err() != nil {
		return
	}
	proved, estimate := c.m.offer(ctx, search.Certify(ctx, c.m.members, c.m.ranked)), search.Estimate()
	if c.idle++; proved < 0.999*c.best || estimate < 0.997*c.estimate && search.Len() > 1 {
		c.idle = 0
	}
	if c.best, c.estimate = min(c.best, proved), min(c.estimate, estimate); !c.m.answered() {
		c.m.suspect(ctx, search.Suspects(max(4, 24/search.Len())))
	}
}
