package cells

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"
)

func gaussian(length int, random *rand.Rand) []float64 {
	values := make([]float64, length)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}

// Band gives each cell a band of states, of equal mass and by distance from the
// start: a cell holds the policies that spend unusually long in its band.
//
// A model may fall into parts that no episode crosses. A cut across several of them
// gains almost nothing, so each prime factor of the number of cells goes to one part.
func (s *Search) Band() {
	for _, score := range s.scores {
		floats.Scale(1e-3, score) // What is left separates cells whose bands are empty.
	}
	parts := s.parts()
	bands := slices.Repeat([]int{1}, len(parts))
	for left, factor, turn := s.Len(), 2, 0; left > 1; {
		if left%factor != 0 {
			factor++
			continue
		}
		bands[turn%len(parts)] *= factor
		left, turn = left/factor, turn+1
	}
	for k, score := range s.scores {
		for at, part := range parts {
			own, mass := k%bands[at], 0.0
			k /= bands[at]
			for _, state := range part.states {
				inBand := bands[at] > 1 && min(int(mass/part.mass*float64(bands[at])), bands[at]-1) == own
				for i, end := s.Pairs(int(state)); i < end; i++ {
					if mass += s.scale[i]; inBand {
						score[i] += s.root[i]
					}
				}
			}
		}
	}
	for _, score := range s.scores {
		floats.AddScaled(score, -floats.Dot(score, s.root), s.root)
	}
	s.normalise()
}

// normalise projects the scores, centres them on 0 and gives them a mean length of 1.
func (s *Search) normalise() {
	mean, length := make([]float64, s.NumPairs()), 0.0
	for _, score := range s.scores {
		s.project(score)
		floats.AddScaled(mean, 1/float64(s.Len()), score)
	}
	for _, score := range s.scores {
		floats.Sub(score, mean)
		length += math.Sqrt(floats.Dot(score, score)) / float64(s.Len())
	}
	for _, score := range s.scores {
		floats.Scale(1/max(length, 1e-30), score)
	}
}

// Split cuts cell k in two through the mean of its worst occupancies. The cut
// runs across a random direction, turned towards their widest spread by so many
// steps of the power method.
func (s *Search) Split(k, turns int) {
	s.scores, s.cells = append(s.scores, nil), append(s.cells, nil)
	s.splitInto(k, s.Len()-1, turns)
	for _, c := range s.cells {
		c.grow(s.Len())
	}
}

// reseed replaces a cell that has all but emptied, and so feels no gradient, by half of
// the worst. Cells that outnumber their given policies may also change policy.
func (s *Search) reseed() {
	for _, c := range s.cells {
		if len(c.given) > 1 && s.Len() > len(c.given) {
			c.reassign()
		}
	}
	if s.Len() == len(s.cells[0].given) {
		return // Each given policy keeps its one cell.
	}
	bounds := s.estimates()
	if least := floats.MinIdx(bounds); bounds[least] < (1+slices.Max(bounds))/2 {
		s.splitInto(floats.MaxIdx(bounds), least, 2)
	}
}

func (s *Search) splitInto(k, other, turns int) {
	parent := s.cells[k]
	mean, direction := parent.timesMean([][]float64{s.root}, 1)[0], gaussian(s.NumPairs(), s.random)
	for range turns {
		along := floats.Dot(mean, direction)
		direction = parent.timesMean([][]float64{direction}, 1)[0]
		floats.AddScaled(direction, -along, mean)
		floats.Scale(1/max(floats.Norm(direction, 2), 1e-30), direction)
	}
	floats.AddScaled(direction, -floats.Dot(mean, direction), s.root)
	floats.Scale(0.3/max(floats.Norm(direction, 2), 1e-30), direction)
	s.scores[other], s.cells[other] = floats.AddTo(make([]float64, len(direction)), s.scores[k], direction), parent.clone()
	floats.Sub(s.scores[k], direction)
	s.normalise()
}

// gradients returns the gradient of the cell's bound in each difference of scores.
func (c *cell) gradients(threads int) [][]float64 {
	rows := make([][]float64, c.count)
	for j, side := range c.sides {
		if side != nil {
			rows[j] = c.meanRow(c.slackRow(j))
			floats.Scale(-1/c.length[j], rows[j])
		}
	}
	return c.timesMean(rows, threads)
}

// moveScores descends on a soft maximum of the cells' bounds, which hardens with progress.
func (s *Search) moveScores(gradients [][][]float64, momentum [][]float64, stride, progress float64) {
	bounds := s.estimates()
	worst, sharpness := slices.Max(bounds), 20+60*progress
	descent := make([][]float64, s.Len())
	for k := range descent {
		descent[k] = make([]float64, s.NumPairs())
	}
	for k, bound := range bounds {
		weight := math.Pow((bound-0.999)/(worst-0.999), sharpness) // No bound is below 1.
		for j, gradient := range gradients[k] {
			floats.AddScaled(descent[k], -weight, gradient)
			floats.AddScaled(descent[j], weight, gradient)
		}
	}
	norm := 1e-300
	for _, direction := range descent {
		s.project(direction)
		norm += floats.Dot(direction, direction)
	}
	length := stride * math.Sqrt(float64(s.Len())) * (1 - progress)
	const kept = 0.6
	for k, direction := range descent {
		floats.Scale(kept, momentum[k])
		floats.AddScaled(momentum[k], (1-kept)/math.Sqrt(norm), direction)
		// A long step would swing the side that it shares with a close neighbour right round.
		nearest := math.Inf(1)
		for j, distance := range s.cells[k].length {
			if s.cells[k].sides[j] != nil {
				nearest = min(nearest, distance*sideLength)
			}
		}
		floats.AddScaled(s.scores[k], min(length, 0.5*stride*(1-progress)*nearest/floats.Norm(momentum[k], 2)), momentum[k])
	}
	s.normalise()
}

// A part lists states by their distance from the start.
type part struct {
	states []int32
	mass   float64
}

// parts returns the model's connected parts, the heaviest first. The end of an
// episode connects nothing, and parts much lighter than the first are left out.
func (b *Basis) parts() []*part {
	links := simple.NewUndirectedGraph()
	for state, own := range b.ModelState {
		if own >= 0 {
			links.AddNode(simple.Node(state))
		}
	}
	for _, column := range b.Columns {
		for _, term := range column[1:] {
			if from, to := simple.Node(column[0].Index), simple.Node(term.Index); b.ModelState[to] >= 0 {
				links.SetEdge(simple.Edge{F: from, T: to})
			}
		}
	}
	partOf := make([]*part, b.NumStates())
	for _, nodes := range topo.ConnectedComponents(links) {
		own := new(part)
		for _, node := range nodes {
			partOf[node.ID()] = own
		}
	}
	var parts []*part
	for _, state := range b.Outward {
		if own := partOf[state]; own != nil {
			if own.states == nil {
				parts = append(parts, own)
			}
			first, end := b.Pairs(int(state))
			own.states, own.mass = append(own.states, state), own.mass+floats.Sum(b.scale[first:end])
		}
	}
	slices.SortStableFunc(parts, func(a, b *part) int { return cmp.Compare(b.mass, a.mass) })
	heaviest := parts[0].mass
	return slices.DeleteFunc(parts, func(p *part) bool { return p.mass < heaviest/2 })
}
