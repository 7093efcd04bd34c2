package report

import (
	"fmt"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// An Axis says how numbers are laid out. Its range comes from the data.
type Axis struct {
	Label string
	// Log spaces the powers of ten evenly, and leaves out numbers that are not above 0.
	Log bool
	// Whole puts ticks only at whole numbers.
	Whole bool
	// Include lists numbers that the range must hold, such as 0.
	Include []float64
}

// A span is an axis with its range.
type span struct {
	Axis
	low, high float64
}

func newSpan(a Axis) *span {
	s := &span{a, math.Inf(1), math.Inf(-1)}
	s.hold(a.Include...)
	return s
}

// shows is false for NaN and infinities, and for sizes whose differences could overflow.
func (a Axis) shows(x float64) bool { return math.Abs(x) < 1e300 && (!a.Log || x > 1e-300) }

func (s *span) hold(values ...float64) {
	for _, x := range values {
		if s.shows(x) {
			s.low, s.high = min(s.low, x), max(s.high, x)
		}
	}
}

// widen adds a margin, and gives an empty or constant range some width.
func (s *span) widen(margin float64) {
	if s.low > s.high {
		s.low, s.high = 1, 1
	}
	size := max(-s.low, s.high)
	flat := s.high-s.low <= max(1e-9*size, 1e-300)
	if s.Log {
		factor := math.Exp(min(margin*(math.Log(s.high)-math.Log(s.low)), 10))
		if flat {
			factor = 2
		}
		s.low, s.high = s.low/factor, s.high*factor
		return
	}
	room := margin * (s.high - s.low)
	if flat {
		if room = size / 10; s.Whole || size < 1e-290 {
			room = max(room, 1)
		}
	}
	s.low, s.high = s.low-room, s.high+room
}

// share places x from 0 to 1. What lies beyond goes to the nearer end.
func (s *span) share(x float64) float64 {
	return (s.at(min(max(x, s.low), s.high)) - s.at(s.low)) / (s.at(s.high) - s.at(s.low))
}

// at is where x lies on a linear axis. The plotting library's own log scale misplaces long labels.
func (a Axis) at(x float64) float64 {
	if a.Log {
		return math.Log(x)
	}
	return x
}

// ticks returns up to about six round numbers. The plotting library's own are
// never whole on demand, and on a short log axis there may be none.
func (s *span) ticks() (ticks []plot.Tick) {
	add := func(x float64) {
		if x >= s.low && x <= s.high {
			label := strconv.FormatFloat(x+0, 'g', 12, 64)
			if size := math.Abs(x); size >= 1e6 && s.high-s.low > size/1e4 {
				label = strconv.FormatFloat(x, 'g', 6, 64)
			}
			ticks = append(ticks, plot.Tick{Value: x, Label: label})
		}
	}
	if decades := math.Log10(s.high) - math.Log10(s.low); s.Log && decades > 0.8 {
		for power := int(math.Floor(math.Log10(s.low))); math.Pow10(power) <= s.high; power += int(decades/5) + 1 {
			if add(math.Pow10(power)); decades < 2.2 {
				add(2 * math.Pow10(power))
				add(5 * math.Pow10(power))
			}
		}
		return ticks
	}
	least := (s.high - s.low) / 6
	if s.high-s.low < max(-s.low, s.high)/1000 {
		least *= 2 // The labels are long.
	}
	unit := math.Pow10(int(math.Floor(math.Log10(least))))
	step := 10 * unit
	for _, factor := range []float64{5, 2, 1} {
		if factor*unit >= least {
			step = factor * unit
		}
	}
	if s.Whole {
		step = max(step, 1)
	}
	for i := range 8 {
		add((math.Ceil(s.low/step) + float64(i)) * step)
	}
	return ticks
}

// palette is Okabe and Ito's, which stays distinct under colour blindness, less its yellow.
var palette = []color.NRGBA{{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}, {230, 159, 0, 255}, {86, 180, 233, 255}, {60, 60, 60, 255}}

// shade runs from light to dark as share goes from 0 to 1, so it reads without colour too.
func shade(share float64) (fill, ink string) {
	stops := [][3]float64{{250, 252, 232}, {190, 228, 190}, {88, 184, 196}, {36, 104, 170}, {16, 36, 98}}
	at := min(max(share, 0), 1) * float64(len(stops)-1)
	below := min(int(at), len(stops)-2)
	mix := func(i int) uint8 {
		return uint8(stops[below][i] + (at-float64(below))*(stops[below+1][i]-stops[below][i]))
	}
	if ink = "#111"; share > 0.62 {
		ink = "#fff"
	}
	return hex(color.NRGBA{R: mix(0), G: mix(1), B: mix(2)}), ink
}

func hex(c color.NRGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }
