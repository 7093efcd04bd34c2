package report

import (
	"context"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/mdp"
)

func html(t *testing.T, sections ...Section) string {
	t.Helper()
	var out strings.Builder
	if err := (&Page{Sections: sections}).WriteHTML(&out); err != nil {
		t.Fatal(err)
	}
	if broken := regexp.MustCompile(`.{0,40}(NaN|Inf|ZgotmplZ|%!|no value).{0,40}`).FindString(out.String()); broken != "" || out.Len() > 400_000 {
		t.Errorf("the page has %d bytes, and holds %q", out.Len(), broken)
	}
	return out.String()
}

func TestAwkwardNumbers(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, values := range [][]float64{
		{}, {0}, {5}, {-3, -3, -3}, {nan}, {inf, -inf}, {1, nan, 2, inf, 3}, {1, 1 + 1e-15}, {1, 1 + 1e-8}, {5e-324, 1e-310}, {1e-299, 1e299}, {-1e299, 1e299}, {-math.MaxFloat64, math.MaxFloat64},
	} {
		for _, axis := range []Axis{{}, {Log: true}, {Whole: true}} {
			ranges := Ranges{Axis: axis, Level: &Level{"level", nan}}
			for _, x := range values {
				ranges.Rows = append(ranges.Rows, Range{Value: x, Lower: x, Upper: inf}, Bar("", "", x))
			}
			chart := Chart{X: axis, Y: axis, Series: []Series{{X: values, Y: values, Lower: values, Upper: values}}, Levels: []Level{{"level", inf}}}
			html(t, Section{Pictures: []Picture{chart, ranges}})
		}
	}
}

func TestTicksAreRoundAndDistinct(t *testing.T) {
	for want, s := range map[string]*span{
		"0 0.2 0.4 0.6 0.8 1": {Axis{}, 0, 1}, "1 2": {Axis{Whole: true}, 0.9, 2.1}, "-0.3 -0.2 -0.1 0": {Axis{}, -0.35, 0.01},
		"1 2 5 10": {Axis{Log: true}, 1, 12}, "1 100 10000 1e+06": {Axis{Log: true}, 1, 2e6}, "2.5 3 3.5 4": {Axis{Log: true}, 2.4, 4.1},
	} {
		var labels []string
		for _, tick := range s.ticks() {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("ticks are %s, want %s", got, want)
		}
	}
}

func TestThinningKeepsSpikes(t *testing.T) {
	s := Series{X: floats.Span(make([]float64, 1e6), 0, 1), Y: make([]float64, 1e6)}
	s.Y[123_457], s.Y[765_431] = 9, -9
	if kept := s.kept(Axis{}); len(kept) > maxPoints+2 || !slices.Contains(kept, 123_457) || !slices.Contains(kept, 765_431) {
		t.Errorf("kept %d points, or lost a spike", len(kept))
	}
	if kept := s.kept(Axis{Log: true}); len(kept) > maxPoints || kept[10] != 10 {
		t.Errorf("on a log axis, kept %d points, beginning with %v", len(kept), kept[:11])
	}
	if !strings.Contains(html(t, Section{Pictures: []Picture{Chart{Series: []Series{s}}}}), "highest and lowest point") {
		t.Error("the page does not say that points were left out")
	}
}

func TestLargeInputsGiveSmallPagesThatSaySo(t *testing.T) {
	for source, want := range map[string]string{"builtin:gridworld,size=120": "mean of 8 by 8 cells", "builtin:garnet,states=5000": "20 most visited of 5000 states"} {
		m := load(t, source)
		page := html(t, NewAtlas(m).Time(t.Context(), "", slices.Repeat([]Panel{{Policy: mdp.UniformPolicy(m)}}, 256)...))
		if !strings.Contains(page, want) || !strings.Contains(page, "The first 8 of 256 policies") {
			t.Errorf("the page of %s does not say what it leaves out", source)
		}
	}
}

func TestTimeOnAKnownPath(t *testing.T) {
	m := load(t, "builtin:gridworld,size=3,slip=0")
	rightwards := make([]int32, m.NumStates())
	for state := range rightwards {
		rightwards[state] = m.Rows().FirstPair[state] + 1
	}
	panel := Panel{Policy: mdp.DeterministicPolicy(m, "", rightwards)}
	page := html(t, NewAtlas(m).Time(t.Context(), "", panel))
	// At discount 0.95 the shares are 0.05, 0.05·0.95, and the rest against the wall.
	for _, want := range []string{"state 0: 5%; right", "state 2: 90%; right", "state 3: 0%"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	if late := NewAtlas(m).Time(stopped, "", panel); late.Pictures != nil || !strings.Contains(late.Text, "left out") {
		t.Errorf("out of time, the section is %+v", late)
	}
}

func TestABadPictureLosesNothingElse(t *testing.T) {
	uneven := Chart{Series: []Series{{X: []float64{1}}}}
	short := Maps{Grid: FindGrid(load(t, "builtin:cliff")), Panels: []Panel{{Values: []float64{1}}}}
	var out strings.Builder
	err := (&Page{Answer: "the answer", Sections: []Section{{Pictures: []Picture{uneven, short, Table{Header: []string{"kept"}}}}}}).WriteHTML(&out)
	if page := out.String(); !errors.Is(err, ErrPicture) || strings.Count(page, "could not be drawn") != 2 || !strings.Contains(page, "the answer") || !strings.Contains(page, "kept") {
		t.Errorf("error %v, with the page %s", err, page)
	}
	if uneven.WriteSVG(io.Discard) == nil {
		t.Error("an uneven series was drawn")
	}
}

func TestChartsKeepLabelsAsText(t *testing.T) {
	const label = "</text><script>$x^$\x00\u202e"
	var out strings.Builder
	err := Chart{Title: label, X: Axis{Label: label}, Series: []Series{{Name: label, X: []float64{1}, Y: []float64{1}}}}.WriteSVG(&out)
	if err != nil || strings.Count(out.String(), `&lt;/text&gt;&lt;script&gt;$x^$\x00\u202e`) != 3 {
		t.Errorf("error %v, with the picture %s", err, out.String())
	}
}
