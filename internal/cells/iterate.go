package cells

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/kernel"
	"github.com/polycover/polycover/internal/parallel"
)

// A workspace holds a square matrix in panels of lanes, and rows for each thread's solves.
type workspace struct {
	panels, solved [][]kernel.Row32
	sums           []float64
}

func (c *cell) borrow(threads int) *workspace {
	w, _ := c.scratch.Get().(*workspace)
	rows := (c.size() + side - 1) / side * side
	if w == nil || len(w.panels[0]) != rows {
		w = &workspace{sums: make([]float64, len(c.v))}
		for range c.v {
			w.panels = append(w.panels, make([]kernel.Row32, rows))
		}
	}
	for len(w.solved) < threads {
		w.solved = append(w.solved, make([]kernel.Row32, c.NumStates()+2))
	}
	return w
}

// A round says how to iterate.
type round struct {
	steps    int
	moving   bool // the centre
	roaming  bool // the scores
	averaged int  // how many steps the means hold already
	threads  int
}

// iterate takes primal–dual steps. With E = W − (MᵀV + VᵀM)/2 − level·eeᵀ, each is
//
//	X⁺ = max(0, X + E/ρ),   Y = 2X⁺ − X,   V += ρC⁻¹MY,   level += ρ(eᵀYe − 1)/2.
func (c *cell) iterate(ctx context.Context, r round) {
	w := c.borrow(r.threads)
	if r.moving && c.centre.pull == nil {
		c.fitCentre(ctx)
	}
	defer c.scratch.Put(w)
	parallel.For(r.threads, len(c.v), func(_, panel int) { c.expandPanel(w.panels[panel], panel) })
	for step := 0; step < r.steps && ctx.Err() == nil; step++ {
		blend := 8 / float64(r.averaged+step+8) // Later steps weigh more.
		c.addWeights(w, r.moving)
		c.project(w, r.threads, c.x, c.level, blend)
		parallel.For(r.threads, len(c.v), func(worker, panel int) {
			w.sums[panel] = c.updatePanel(w.panels[panel], w.solved[worker], panel)
			first := 0
			if r.roaming { // Only the gradient reads the mean then.
				first = c.slackRow(0)
			}
			kernel.Blend(c.meanV[panel][first:], c.v[panel][first:], float32(blend))
			if step < r.steps-1 { // while the panel is in cache
				c.expandPanel(w.panels[panel], panel)
			}
		})
		c.level += relax * (floats.Sum(w.sums) - 1) / 2
		c.meanLevel += blend * (c.level - c.meanLevel)
	}
	if r.moving {
		c.fitCentre(ctx)
	}
}

// updatePanel adds C⁻¹MY to a panel of V, and returns that panel's part of eᵀYe.
func (c *cell) updatePanel(y, solved []kernel.Row32, panel int) (sum float64) {
	kernel.Add(&c.multiply, solved, y)
	for _, stage := range c.solve {
		kernel.Add(stage, solved, solved)
	}
	kernel.Add(&c.Basis.update, c.v[panel], solved)
	kernel.Add(&c.update, c.v[panel], y)
	for lane, x := range &solved[len(solved)-1] {
		sum += float64(x * c.roots[panel][lane])
	}
	return sum
}

// expandPanel stores a panel of MᵀV/2 in g.
func (c *cell) expandPanel(g []kernel.Row32, panel int) {
	clear(g[c.NumPairs():])
	kernel.Add(&c.Basis.expand, g, c.v[panel])
	kernel.Add(&c.expand, g, c.v[panel])
	kernel.Add(&c.expandSlacks, g, c.v[panel])
}

// addWeights takes W/2ρ from the workspace's G.
func (c *cell) addWeights(w *workspace, moving bool) {
	for i := range c.NumPairs() {
		g := w.panels[i/lanes]
		weight := c.scale[i] / c.centre.q[i] / c.rho
		if moving {
			weight = c.implicitWeight(i, 2*float64(g[i][i%lanes])+c.level*c.scale[i])
		}
		own := g[i][i%lanes] - float32(weight/2)
		if c.deterministic() {
			for j, end := c.Pairs(int(c.State[i])); j < end; j++ {
				g[j][i%lanes] = 1e30
			}
		}
		g[i][i%lanes] = own
	}
}

// project steps x with the workspace's G, and leaves Y there.
func (c *cell) project(w *workspace, threads int, x []kernel.Tile, level, blend float64) {
	if c.mean == nil {
		blend = 0
	}
	strips, perPanel := len(w.panels[0])/side, lanes/side
	parallel.For(threads, len(w.panels), func(_, index int) {
		down := len(w.panels) - 1 - index // the longest first
		var left kernel.Row32
		for lane, root := range &c.roots[down] {
			left[lane] = float32(level) * root
		}
		s := kernel.Strip{Relax: float32(relax), Blend: float32(blend)}
		for across := range down + 1 {
			s.Right, s.Down = &c.roots[across], w.panels[down][across*lanes:]
			for strip := down * perPanel; strip < min(strips, (down+1)*perPanel); strip++ {
				first := strip*(strip+1)/2 + across*perPanel
				end := first + min(perPanel, strip+1-across*perPanel)
				s.X, s.Mean, s.Across, s.Lane = x[first:end], c.meanX()[first:end], w.panels[across][strip*side:], strip%perPanel*side
				s.Left = (*[side]float32)(left[s.Lane:])
				kernel.Project(&s)
			}
		}
	})
}

// timesMean multiplies the mean of X by vectors over all coordinates.
func (c *cell) timesMean(vectors [][]float64, threads int) [][]float64 {
	w := c.borrow(1)
	defer c.scratch.Put(w)
	parallel.For(threads, len(w.panels), func(_, panel int) { clear(w.panels[panel]) })
	c.project(w, threads, c.meanX(), 0, 0) // With G = 0 this unfolds the triangle, and changes only negative entries.
	var product kernel.Program[float32]
	products := make([][]float64, len(vectors))
	for r, vector := range vectors {
		product.Set(r)
		for i, weight := range vector {
			product.Term(i, weight)
		}
	}
	rows := make([]kernel.Row32, len(vectors))
	for _, panel := range w.panels {
		kernel.Add(&product, rows, panel)
		for r := range rows {
			products[r] = appendLanes(products[r], &rows[r], c.NumPairs())
		}
	}
	return products
}

// meanRow returns a row of the mean of V/ρ.
func (c *cell) meanRow(row int) (values []float64) {
	for _, panel := range c.meanV {
		values = appendLanes(values, &panel[row], c.size())
	}
	return values
}

// appendLanes appends a row's lanes until values has the given length.
func appendLanes(values []float64, row *kernel.Row32, length int) []float64 {
	values = slices.Grow(values, length-len(values))
	for _, x := range row[:min(lanes, length-len(values))] {
		values = append(values, float64(x))
	}
	return values
}
