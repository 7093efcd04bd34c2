// Package kernel holds the vector code. A sparse matrix acts on many vectors at
// once when each of its entries scales a whole row of lanes, so the work is all
// in one operation: a row becomes a weighted sum of other rows.
//
// Each kernel has a portable twin. The twins differ in the last bits, since the
// assembly fuses multiplications and flushes subnormal numbers to zero; nothing
// that is proved depends on either.
package kernel

// Lanes in a row of each precision. Both rows are 256 bytes.
const (
	Lanes32 = 64
	Lanes64 = 32
)

// A Row32 is a row of float32 lanes.
type Row32 = [Lanes32]float32

// A Row64 is a row of float64 lanes.
type Row64 = [Lanes64]float64

const rowBytes = 256

// A step writes one row from the next terms of its program.
type step struct {
	target uint32 // in bytes
	terms  uint32
	merge  uint32 // 0 to overwrite the target
}

// A Program is a list of steps, run in order. The zero value is empty.
type Program[T float32 | float64] struct {
	steps            []step
	sources          []uint32 // in bytes
	weights          []T
	targetRows, rows int
	wide             bool
}

// Reset empties the program and keeps its memory.
func (p *Program[T]) Reset() {
	*p = Program[T]{steps: p.steps[:0], sources: p.sources[:0], weights: p.weights[:0]}
}

// Wide is how many rows a step of a wide program writes.
const Wide = 4

// Terms4 adds a source row to each of the Wide rows from the current step's
// target on, which reads it once for all four. A program that uses it, uses it in
// every step, only with Add, and never reads a step's own targets.
func (p *Program[T]) Terms4(source int, weights [Wide]float64) {
	p.Term(source, weights[0])
	p.weights = append(p.weights, T(weights[1]), T(weights[2]), T(weights[3]))
	p.wide = true
}

// Set begins a step that overwrites a row with the sum of the terms that follow.
func (p *Program[T]) Set(target int) { p.begin(target, 0) }

// Merge begins a step that merges the sum into a row: Add adds it, and Max keeps the larger.
func (p *Program[T]) Merge(target int) { p.begin(target, 1) }

func (p *Program[T]) begin(target int, merge uint32) {
	p.steps = append(p.steps, step{target: uint32(target) * rowBytes, merge: merge})
	p.targetRows = max(p.targetRows, target+1)
}

// Term adds weight × a source row to the current step.
func (p *Program[T]) Term(source int, weight float64) {
	p.steps[len(p.steps)-1].terms++
	p.sources = append(p.sources, uint32(source)*rowBytes)
	p.weights = append(p.weights, T(weight))
	p.rows = max(p.rows, source+1)
}

// Terms returns the program's cost, in plain terms.
func (p *Program[T]) Terms() int { return (2*len(p.sources) + len(p.weights)) / 3 }

// runnable guards the assembly, which checks no bounds.
func (p *Program[T]) runnable(targetRows, sourceRows int) bool {
	if p.targetRows > min(targetRows, 1<<32/rowBytes) || p.rows > min(sourceRows, 1<<32/rowBytes) {
		panic("kernel: a program's rows are out of range")
	}
	if p.wide && (len(p.weights) != Wide*len(p.sources) || p.targetRows+Wide-1 > targetRows) {
		panic("kernel: a wide program has a plain term, or its rows are out of range")
	}
	return len(p.steps) > 0
}

// Add runs a program whose merges add. dst and src may be the same rows.
func Add(p *Program[float32], dst, src []Row32) {
	switch {
	case !p.runnable(len(dst), len(src)):
	case p.wide:
		addWide(p.steps, p.sources, p.weights, dst, src)
	default:
		add(p.steps, p.sources, p.weights, dst, src)
	}
}

// Max runs a program whose merges keep the larger value. dst and src may be the same rows.
func Max(p *Program[float64], dst, src []Row64) {
	if p.runnable(len(dst), len(src)) {
		maximum(p.steps, p.sources, p.weights, dst, src)
	}
}

func addPortable(steps []step, sources []uint32, weights []float32, dst, src []Row32) {
	runPortable(steps, sources, weights, dst, src, func(a, b float32) float32 { return a + b })
}

func addWidePortable(steps []step, sources []uint32, weights []float32, dst, src []Row32) {
	var own []float32
	for _, s := range steps {
		for row := range uint32(Wide) {
			own = own[:0]
			for t := range s.terms {
				own = append(own, weights[Wide*t+row])
			}
			addPortable([]step{{s.target + row*rowBytes, s.terms, s.merge}}, sources, own, dst, src)
		}
		sources, weights = sources[s.terms:], weights[Wide*s.terms:]
	}
}

func maxPortable(steps []step, sources []uint32, weights []float64, dst, src []Row64) {
	runPortable(steps, sources, weights, dst, src, func(a, b float64) float64 { return max(a, b) })
}

func runPortable[T float32 | float64, Row ~[Lanes32]T | ~[Lanes64]T](steps []step, sources []uint32, weights []T, dst, src []Row, merge func(a, b T) T) {
	for _, s := range steps {
		target := &dst[s.target/rowBytes]
		for lane := 0; lane < len(*target); lane += 8 {
			var a, b, c, d, e, f, g, h T // Eight sums stay in registers.
			for t, source := range sources[:s.terms] {
				row, w := &src[source/rowBytes], weights[t]
				a, b, c, d = a+w*(*row)[lane], b+w*(*row)[lane+1], c+w*(*row)[lane+2], d+w*(*row)[lane+3]
				e, f, g, h = e+w*(*row)[lane+4], f+w*(*row)[lane+5], g+w*(*row)[lane+6], h+w*(*row)[lane+7]
			}
			for i, sum := range [...]T{a, b, c, d, e, f, g, h} {
				if s.merge != 0 {
					sum = merge((*target)[lane+i], sum)
				}
				(*target)[lane+i] = sum
			}
		}
		sources, weights = sources[s.terms:], weights[s.terms:]
	}
}

// Blend moves each row of mean a share of the way to the same row of rows.
func Blend(mean, rows []Row32, share float32) {
	if len(mean) > 0 {
		blend(mean, rows[:len(mean)], share)
	}
}

func blendPortable(mean, rows []Row32, share float32) {
	for r := range mean {
		for lane, x := range &rows[r] {
			mean[r][lane] += share * (x - mean[r][lane])
		}
	}
}
