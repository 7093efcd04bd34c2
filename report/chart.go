package report

import (
	"fmt"
	"html/template"
	"image/color"
	"io"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A Chart plots series of points. Those that are not finite leave gaps.
type Chart struct {
	Title, Caption string
	X, Y           Axis
	Series         []Series
	Levels         []Level
}

// A Series is a line, with a band from Lower to Upper if those are given.
// Series with the same name share a colour and a line of the legend.
type Series struct {
	Name               string
	X, Y, Lower, Upper []float64
	// Dots marks every point, and Scatter also leaves the line out.
	Dots, Scatter bool
}

// A Level is a value to compare with, such as an optimum. It is drawn as a dashed line.
type Level struct {
	Name  string
	Value float64
}

// A key is one line of a legend.
type key struct {
	Name, Colour, Dashes string
	Dot                  bool
	sample               plot.Thumbnailer
}

var (
	levelColour = color.NRGBA{70, 70, 70, 255}
	levelDashes = [][]vg.Length{{6, 3}, {1.5, 2.5}, {8, 3, 1.5, 3}}
)

func (c Chart) draw() (string, any, error) {
	p, keys, remarks, err := c.plot()
	if err != nil {
		return "", nil, err
	}
	// Names go in an HTML legend, which wraps and has every script's fonts.
	svg, err := svgOf(p, 420, 280)
	svg = strings.Replace(svg, "<svg ", `<svg class="chart" role="img" aria-label="`+template.HTMLEscapeString(text(c.Title))+`" `, 1)
	return "chart", map[string]any{"Title": c.Title, "SVG": template.HTML(svg), "Keys": keys, "Caption": sentences(c.Caption, remarks)}, err
}

// WriteSVG writes the chart as a picture of its own, with its title and legend.
func (c Chart) WriteSVG(w io.Writer) error {
	p, keys, _, err := c.plot()
	if err != nil {
		return err
	}
	p.Title.Text, p.Legend.Left = text(c.Title), true
	p.Legend.XOffs, p.Legend.YOffs, p.Legend.Padding = 8, 6, 3
	for _, k := range keys {
		p.Legend.Add(shortName(k.Name), k.sample)
	}
	svg, err := svgOf(p, 520, 320)
	if err == nil {
		_, err = io.WriteString(w, svg)
	}
	return err
}

func svgOf(p *plot.Plot, width, height vg.Length) (string, error) {
	canvas := vgsvg.New(width, height)
	p.Draw(draw.Crop(draw.New(canvas), 2, -6, 4, -4))
	var out strings.Builder
	_, err := canvas.WriteTo(&out)
	_, svg, _ := strings.Cut(out.String(), "<svg ")
	// Arial and Helvetica have the widths that the text was laid out with.
	return "<svg " + strings.ReplaceAll(svg, "font-family:Liberation Sans;", "font-family:Liberation Sans,Arial,Helvetica,sans-serif;"), err
}

func (c Chart) plot() (p *plot.Plot, keys []key, remarks string, err error) {
	p = plot.New()
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{225}, color.Gray{215}
	p.Add(grid)
	x, y := newSpan(c.X), newSpan(c.Y)
	var lines []plot.Plotter
	var thinned, gaps string
	order := map[string]int{}
	for _, s := range c.Series {
		if len(s.X) != len(s.Y) || len(s.Lower) != len(s.Upper) || s.Lower != nil && len(s.Lower) != len(s.X) {
			return nil, nil, "", fmt.Errorf("the slices of series %q differ in length", s.Name)
		}
		index, known := order[s.Name]
		if !known {
			index = len(order)
			order[s.Name] = index
		}
		style := draw.LineStyle{Color: palette[index%len(palette)], Width: 1.8}
		if index >= len(palette) {
			style.Dashes = []vg.Length{3, 2}
		}
		if !known && s.Name != "" {
			keys = append(keys, key{s.Name, hex(palette[index%len(palette)]), dashText(style.Dashes), s.Scatter, &plotter.Line{LineStyle: style}})
		}
		if len(s.X) > maxPoints {
			thinned = "Long series keep the highest and lowest point of each stretch."
		}
		runs, missing := s.runs(x, y)
		if missing {
			gaps = "Points that are infinite, unknown or off the scale are left out."
		}
		for _, r := range runs {
			p.Add(r.band(palette[index%len(palette)])...)
			lines = append(lines, r.marks(s, style)...)
		}
	}
	for _, level := range c.Levels {
		y.hold(level.Value)
	}
	x.widen(0.02)
	y.widen(0.05)
	for i, level := range c.Levels {
		if y.shows(level.Value) {
			style := draw.LineStyle{Color: levelColour, Width: 1.2, Dashes: levelDashes[i%len(levelDashes)]}
			line := &plotter.Line{XYs: plotter.XYs{place(x, y, x.low, level.Value), place(x, y, x.high, level.Value)}, LineStyle: style}
			lines, keys = append(lines, line), append(keys, key{level.Name, hex(levelColour), dashText(style.Dashes), false, line})
		}
	}
	p.Add(lines...)
	x.dress(&p.X)
	y.dress(&p.Y)
	p.Title.TextStyle.Font, p.Legend.TextStyle.Font = sans(14), sans(12)
	return p, keys, sentences(thinned, gaps), nil
}

func place(across, up *span, x, y float64) plotter.XY {
	return plotter.XY{X: across.at(x), Y: up.at(y)}
}

func dashText(dashes []vg.Length) string { return strings.Trim(fmt.Sprint(dashes), "[]") }

func sans(size font.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func (s *span) dress(a *plot.Axis) {
	a.Min, a.Max, a.Padding = s.at(s.low), s.at(s.high), 0
	if a.Label.Text = text(s.Label); s.Log {
		a.Label.Text += " (log scale)"
	}
	ticks := s.ticks()
	for i, tick := range ticks {
		ticks[i].Value = s.at(tick.Value)
	}
	a.Label.TextStyle.Font, a.Label.Padding, a.Tick.Label.Font = sans(13), 5, sans(12)
	a.Tick.Marker, a.Tick.Length = plot.ConstantTicks(ticks), 4
	a.Color, a.Tick.Color = color.Gray{130}, color.Gray{130}
}

// maxPoints is about one for each pixel.
const maxPoints = 500

// kept returns the indices of the points to draw. Stretches are about equally wide on the axis.
func (s Series) kept(x Axis) (indices []int) {
	for first, stretch := 0, 1; first < len(s.Y); first += stretch {
		if count := len(s.Y); count > maxPoints && x.Log {
			stretch = int(2*float64(first)*math.Log(float64(count))/maxPoints) + 1
		} else if count > maxPoints {
			stretch = 2*count/maxPoints + 1
		}
		low, high := first, first
		for i := first; i < min(first+stretch, len(s.Y)); i++ {
			if s.Y[i] < s.Y[low] {
				low = i
			} else if s.Y[i] > s.Y[high] {
				high = i
			}
		}
		if indices = append(indices, min(low, high)); low != high {
			indices = append(indices, max(low, high))
		}
	}
	return indices
}

// A run is a stretch of a series with no gap.
type run struct{ middle, lower, upper plotter.XYs }

// runs splits the series at its gaps, and stretches the spans over it.
func (s Series) runs(x, y *span) (runs []run, missing bool) {
	open := false
	for _, i := range s.kept(x.Axis) {
		if !x.shows(s.X[i]) || !y.shows(s.Y[i]) {
			open, missing = false, true
			continue
		} else if !open {
			runs, open = append(runs, run{}), true
		}
		r := &runs[len(runs)-1]
		r.middle = append(r.middle, place(x, y, s.X[i], s.Y[i]))
		x.hold(s.X[i])
		y.hold(s.Y[i])
		if s.Lower != nil && y.shows(s.Lower[i]) && y.shows(s.Upper[i]) {
			r.lower, r.upper = append(r.lower, place(x, y, s.X[i], s.Lower[i])), append(r.upper, place(x, y, s.X[i], s.Upper[i]))
			y.hold(s.Lower[i], s.Upper[i])
		}
	}
	return runs, missing
}

func (r run) band(colour color.NRGBA) []plot.Plotter {
	if len(r.lower) == 0 {
		return nil
	}
	outline := r.lower
	for i := range r.upper {
		outline = append(outline, r.upper[len(r.upper)-1-i])
	}
	colour.A = math.MaxUint8 / 5
	if len(r.lower) == 1 {
		return []plot.Plotter{&plotter.Line{XYs: outline, LineStyle: draw.LineStyle{Color: colour, Width: 8}}}
	}
	return []plot.Plotter{&plotter.Polygon{XYs: []plotter.XYs{outline}, Color: colour}}
}

func (r run) marks(s Series, style draw.LineStyle) (marks []plot.Plotter) {
	if !s.Scatter {
		marks = append(marks, &plotter.Line{XYs: r.middle, LineStyle: style})
	}
	if s.Dots || s.Scatter || len(r.middle) == 1 {
		marks = append(marks, &plotter.Scatter{XYs: r.middle, GlyphStyle: draw.GlyphStyle{Color: style.Color, Radius: 3, Shape: draw.CircleGlyph{}}})
	}
	return marks
}
