package proof

import (
	"encoding/binary"
	"math"
	"slices"
)

// Boxes is the argument by branch and bound. It starts from the box 0 ≤ d ≤ u,
// and its steps split boxes and rule out parts of them until nothing is left.
type Boxes struct {
	// Reach holds at most one row for each state. Each narrows u, which begins at 1: see Polytope.Narrow.
	Reach []Multipliers
	Steps Steps
}

// Multipliers are encoded, with only the bits that Short keeps.
type Multipliers []byte

// NewMultipliers encodes values.
func NewMultipliers(values []float64) Multipliers {
	return appendShort(make([]byte, 0, shortSize*len(values)+8), values)
}

// Steps lists a tree depth first, in encoded form. Each step acts on the current box.
type Steps []byte

const (
	stepSplit = iota
	stepCut
	stepClose
)

// Short rounds a multiplier to the 28 bits of mantissa that Steps keep. It turns what a proof cannot hold into 0.
func Short(x float64) float64 {
	if !(math.Abs(x) < MaxNumber/2) {
		return 0
	}
	const dropped = 8 * (8 - shortSize)
	return math.Float64frombits((math.Float64bits(x) + 1<<(dropped-1)) >> dropped << dropped)
}

// Split divides the box where a coordinate equals at. The steps for the lower
// part follow, then those for the upper.
func (s Steps) Split(coordinate int, at float32) Steps {
	return appendFloat32(binary.AppendUvarint(append(s, stepSplit), uint64(coordinate)), at)
}

// A Cut moves one side of the box inward.
type Cut struct {
	Coordinate int
	Upper      bool
	At         float32
}

// Cut rules out, with one set of multipliers, the slabs that the cuts remove.
func (s Steps) Cut(multipliers []float64, cuts []Cut) Steps {
	s = binary.AppendUvarint(appendShort(append(s, stepCut), multipliers), uint64(len(cuts)))
	for _, cut := range cuts {
		side := 2 * cut.Coordinate
		if cut.Upper {
			side++
		}
		s = appendFloat32(binary.AppendUvarint(s, uint64(side)), cut.At)
	}
	return s
}

// Close rules out the whole box. Like Cut, it keeps only the bits of Short.
func (s Steps) Close(multipliers []float64) Steps {
	return appendShort(append(s, stepClose), multipliers)
}

func (b Boxes) encode(e *encoder) {
	e.count(kindBoxes)
	e.count(len(b.Reach))
	for _, row := range b.Reach {
		e.share(row)
	}
	e.share(b.Steps)
}

func (f *Flow) checkBoxes(d *decoder, weights [][]float64) float64 {
	polytope := f.Polytope()
	unit := slices.Repeat([]float64{1}, f.space.NumPairs())
	v := make([]float64, f.space.NumStates())
	for rows := d.count(len(v) + 1); rows > 0 && d.err == nil; rows-- {
		d.fill(v, shortSize)
		polytope.Narrow(unit, v)
	}
	return replay(d, NewLagrangian(polytope, weights, unit))
}

// maxTrail bounds the splits and cuts on one path of a tree.
const maxTrail = 1 << 21

// replay walks the tree. Sides are in units of u, so that float32 can hold them.
func replay(d *decoder, l *Lagrangian) (radius float64) {
	n := len(l.unit)
	box := [2][]float64{make([]float64, n), slices.Repeat([]float64{1}, n)}
	// The trail lists the changes to undo. A split's entry also leads to its upper part.
	type change struct {
		side, coordinate int
		before           float64
		split            bool
	}
	var trail []change
	move := func(side, i int, to float64, split bool) {
		trail = append(trail, change{side, i, box[side][i], split})
		box[side][i] = to
	}
	multipliers := make([]float64, l.Multipliers())
	for d.err == nil {
		if len(trail) > maxTrail {
			d.fail(rejected("its tree is too deep"))
		}
		step := d.count(stepClose + 1)
		if step == stepSplit {
			move(1, d.count(n), d.fraction(), true)
			continue
		}
		if d.fill(multipliers, shortSize); d.err != nil {
			break
		}
		l.Set(multipliers, box[0], box[1])
		if step == stepCut {
			for range d.count(2*n + 1) {
				side, at := d.count(2*n), d.fraction()
				radius = max(radius, l.Slab(side/2, box[side%2][side/2], at))
				move(side%2, side/2, at, false)
			}
			continue
		}
		radius = max(radius, l.Bound())
		for split := false; !split; {
			if len(trail) == 0 {
				return radius
			}
			last := trail[len(trail)-1]
			at := box[last.side][last.coordinate]
			box[last.side][last.coordinate], trail, split = last.before, trail[:len(trail)-1], last.split
			if split {
				move(0, last.coordinate, at, false)
			}
		}
	}
	return math.Inf(1)
}
