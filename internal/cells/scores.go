package cells

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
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
func (s *Search) Band() {
	for _, score := range s.scores {
		floats.Scale(1e-3, score) // What is left separates cells whose bands are empty.
	}
	states := slices.DeleteFunc(slices.Clone(s.Outward), func(state int32) bool { return s.ModelState[state] < 0 })
	total, mass := 0.0, 0.0
	for _, state := range states {
		first, end := s.Pairs(int(state))
		total += floats.Sum(s.scale[first:end])
	}
	for _, state := range states {
		score := s.scores[min(int(mass/total*float64(s.Len())), s.Len()-1)]
		for i, end := s.Pairs(int(state)); i < end; i++ {
			mass, score[i] = mass+s.scale[i], score[i]+s.root[i]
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
