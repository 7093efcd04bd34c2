package solve

import "math"

// A span is the range of the changes that a pass made, and a bound on the magnitudes that it met.
type span struct{ low, high, size float64 }

var emptySpan = span{low: math.Inf(1), high: math.Inf(-1)}

func (a span) width() float64 { return a.high - a.low }

func (a span) join(b span) span {
	return span{min(a.low, b.low), max(a.high, b.high), max(a.size, b.size)}
}

// portableSpan returns the span of after − before. Its size is not finite unless every change is.
func portableSpan(after, before []float64) span {
	changes := emptySpan
	for s, value := range after {
		change := value - before[s]
		changes = changes.join(span{change, change, math.Abs(value) + math.Abs(change)})
	}
	return changes
}
