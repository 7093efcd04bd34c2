package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/report"
)

// Each of these would make an element named mark, or break a formula, if it were not kept as text.
const (
	markupState  = `</svg></td><mark id="s">&amp;`
	markupAction = `"'><mark>$\frac{$`
	markupPolicy = `</title></h1><mark>{{.}}`
	foreignState = "状態 حالة\x07\u202e"
	markupFile   = "&lt;it's $x$ 日本.csv"
)

func writeTable(t *testing.T, path string, rows [][]string) {
	t.Helper()
	var text strings.Builder
	if err := errors.Join(csv.NewWriter(&text).WriteAll(rows), os.WriteFile(path, []byte(text.String()), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// writeInputs saves a model, its policies and a grid, all with awkward names.
func writeInputs(t *testing.T) {
	states, actions := []string{markupState, foreignState, strings.Repeat("long", 200)}, []string{markupAction, "stay"}
	model, policies := [][]string{{"state", "action", "next_state", "probability", "reward"}}, [][]string{{"policy", "state", "action", "probability"}}
	grid := slices.Clone(model)
	for s, state := range states {
		model = append(model, []string{state, actions[0], states[(s+1)%3], "1", fmt.Sprint(s)}, []string{state, actions[1], state, "1", "0.5"})
		for k, name := range []string{markupPolicy, strings.Repeat("wide", 100), "plain"} {
			policies = append(policies, []string{name, state, actions[0], fmt.Sprint(0.75 - 0.25*float64(k))}, []string{name, state, actions[1], fmt.Sprint(0.25 + 0.25*float64(k))})
		}
	}
	cell := func(x, y int) string { return fmt.Sprint(markupState, min(max(y, 0), 2), ",", min(max(x, 0), 2)) }
	for at := range 9 {
		for action, step := range [][2]int{{0, -1}, {1, 0}, {0, 1}, {-1, 0}} {
			grid = append(grid, []string{cell(at%3, at/3), fmt.Sprint(markupAction, action), cell(at%3+step[0], at/3+step[1]), "1", fmt.Sprint(at)})
		}
	}
	writeTable(t, markupFile, model)
	writeTable(t, "policies.csv", policies)
	writeTable(t, "grid.csv", grid)
}

// A browser is one tab, with whatever its pages asked for or complained of.
type browser struct {
	ctx    context.Context
	mutex  sync.Mutex
	events []string
}

func newBrowser(t *testing.T) *browser {
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if found, err := exec.LookPath(name); err == nil && path == "" {
			path = found
		}
	}
	if path == "" {
		t.Skip("there is no chromium on the PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	b := new(browser)
	b.ctx, stop = chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Type != network.ResourceTypeDocument || !strings.HasPrefix(e.Request.URL, "file:") {
				b.events = append(b.events, "request for "+e.Request.URL)
			}
		case *log.EventEntryAdded:
			b.events = append(b.events, e.Entry.Text)
		case *runtime.EventExceptionThrown, *runtime.EventConsoleAPICalled:
			b.events = append(b.events, "a script ran")
		}
	}))
	t.Cleanup(stop)
	return b
}

// A sight is what a page shows.
type sight struct {
	Text             string
	Figures          []string
	Pictures, Maps   int
	Foreign, Flat    int
	Overflow, Events []string
}

const survey = `(() => {
	const all = query => [...document.querySelectorAll(query)], box = e => e.getBoundingClientRect();
	return {
		Text: document.body.textContent, Figures: all('.value').map(e => e.textContent),
		Pictures: all('figure').length, Maps: all('.map').length,
		Foreign: all('mark, script, img, iframe, a, object, embed, foreignObject').length,
		Flat: all('figure, .chart, .map, .range > svg').filter(e => box(e).width < 100 || box(e).height < 20).length,
		Overflow: all('body *:not(.scroll *, svg *)').filter(e => box(e).right > document.documentElement.clientWidth + 1).map(e => e.tagName),
	};
})()`

// look opens a page in a window as narrow as a phone's.
func (b *browser) look(t *testing.T, path string) (s sight) {
	t.Helper()
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(fixture.Must(filepath.Abs(path)))}
	if err := chromedp.Do(b.ctx, chromedp.EmulateViewport(380, 800), chromedp.Navigate(address.String())); err != nil {
		t.Fatal(err)
	}
	s = fixture.Must(chromedp.Run(b.ctx, chromedp.Evaluate[sight](survey)))
	b.mutex.Lock()
	defer b.mutex.Unlock()
	s.Events, b.events = b.events, nil
	return s
}

var numeral = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]\d+)?`)

// agree checks the headline numbers, in order, against fields of the JSON. Bounds must be rounded outwards.
func agree(t *testing.T, figures []string, answer any, fields string) {
	t.Helper()
	numerals := numeral.FindAllString(strings.Join(figures, " "), -1)
	for i, path := range strings.Fields(fields) {
		want, got := fixture.Must(jsonField(answer, path)).(float64), fixture.Must(strconv.ParseFloat(numerals[i], 64))
		upper := strings.HasSuffix(path, "upper") || path == "error_bound" || path == "gap"
		if math.Abs(got-want) > 0.01*math.Abs(want) || upper && got < want || strings.HasSuffix(path, "lower") && got > want {
			t.Errorf("%s is %v, but the page says %v", path, want, got)
		}
	}
}

func TestReportsInABrowser(t *testing.T) {
	b := newBrowser(t)
	t.Chdir(t.TempDir())
	writeInputs(t)
	writeTable(t, "stuck.csv", [][]string{{"state", "action"}, {markupState, "stay"}})
	writeTable(t, "one.csv", [][]string{{"state", "action", "next_state", "probability", "reward"}, {"s", "a", "s", "1", "1"}})
	model := []string{markupFile, "--discount", "0.8", "--start", markupState}
	arguments := func(line string) (words []string) {
		for word := range strings.FieldsSeq(line) {
			if words = append(words, word); word == "MODEL" {
				words = append(words[:len(words)-1], model...)
			}
		}
		return words
	}
	if status := run(t.Context(), arguments("sample MODEL policies.csv --episodes 900 -o log.csv"), io.Discard, io.Discard); status != 0 {
		t.Fatal(status)
	}
	names, spelledOut := []string{markupState, markupAction, markupFile}, `状態 حالة\a\u202e`
	for _, c := range []struct {
		line, fields string
		status       exitStatus
		maps         int
		shows        []string
	}{
		{"compress MODEL -k 2 -o cover.csv --proof cover.proof", "radius.lower radius.upper policies", 0, 0, append(names, spelledOut, "worst-covered", "Radius against")},
		{"compress MODEL -k 2 --method psca --time 300ms", "radius.lower radius.upper", 0, 0, []string{"estimates, not bounds"}},
		{"compress MODEL --class policies.csv -k 1", "radius.lower radius.upper policies", 0, 0, []string{markupPolicy, "outside the class"}},
		{"compress grid.csv --discount 0.8 --start uniform -k 1", "radius.lower radius.upper", 0, 3, names[:2]},
		{"check MODEL policies.csv --sigma 1.01", "radius.lower radius.upper", statusNo, 0, append(names, markupPolicy, "is not met")},
		{"check MODEL stuck.csv", "policies", 0, 0, append(names, "is infinite")},
		{"verify MODEL cover.csv cover.proof", "radius.upper policies", 0, 0, append(names, "accepted")},
		{"verify MODEL policies.csv cover.proof", "", statusNo, 0, []string{"rejected"}},
		{"inspect MODEL", "pairs transitions best_single_radius.lower best_single_radius.upper", 0, 0, names},
		{"solve MODEL", "start_value error_bound", 0, 0, names},
		{"solve grid.csv --horizon 3", "start_value error_bound", 0, 1, append(names[:2:2], "first of 3 steps", "equally likely")},
		{"solve one.csv --discount 0.5", "start_value error_bound", 0, 0, nil},
		{"evaluate MODEL policies.csv", "policies.0.start_value policies.0.error_bound", 0, 0, append(names, markupPolicy)},
		{"estimate log.csv policies.csv --model MODEL --logged-by policies.csv", "estimate interval.lower interval.upper episodes", 0, 0, []string{"Compared with " + markupPolicy, "worse", "not a proved bound"}},
		{"improve MODEL", "start_value optimum gap", 0, 0, names},
		{"learn builtin:cliff --steps 20000 --runs 3", "methods.0.start_value.mean", 0, 1, []string{"optimum, -9.73316", "95%"}},
		{"learn MODEL --method td --policy uniform --steps 2000", "methods.0.estimate.mean start_value methods.0.rms_error.mean", 0, 0, []string{markupState, "one run"}},
		{"bandit policies.csv --model MODEL --steps 200", "methods.0.regret.mean best_mean.mean", 0, 0, []string{markupPolicy}},
		{"geometry check 0.39,0.61 0.94,0.06 0.06,0.94", "radius.lower radius.upper policies", 0, 0, []string{"Divergence of every"}},
		{"geometry check 0.6,0.2,0.2 0.2,0.6,0.2 --sigma 2", "radius.lower radius.upper", statusNo, 0, []string{"What each centre covers"}},
		{"geometry count --pairs 100 --sigma 30", "proved.lower proved.upper", 0, 0, []string{"not a bound"}},
	} {
		t.Run(c.line, func(t *testing.T) {
			var stdout, stderr strings.Builder
			if status := run(t.Context(), arguments(c.line+" --json --report page.html"), &stdout, &stderr); status != c.status {
				t.Fatalf("status %d: %s", status, stderr.String())
			}
			s := b.look(t, "page.html")
			if s.Foreign+s.Flat+len(s.Overflow)+len(s.Events) > 0 || s.Pictures == 0 || s.Maps != c.maps {
				s.Text = ""
				t.Errorf("the page is not sound: %+v", s)
			}
			for _, text := range c.shows {
				if !strings.Contains(s.Text, text) {
					t.Errorf("the page lacks %q", text)
				}
			}
			if broken := regexp.MustCompile(`NaN|Inf\b|%!|not be drawn|left out, since`).FindString(s.Text); broken != "" {
				t.Errorf("the page says %q", broken)
			}
			var answer any
			if err := errors.Join(json.Unmarshal([]byte(stdout.String()), &answer), os.Remove("page.html")); err != nil {
				t.Fatal(err)
			}
			agree(t, s.Figures, answer, c.fields)
		})
	}
	t.Run("the checks can fail", func(t *testing.T) {
		if err := os.WriteFile("bad.html", []byte(`<img src="absent.png"><figure></figure><p style="width:900px">`+markupState), 0o600); err != nil {
			t.Fatal(err)
		}
		if s := b.look(t, "bad.html"); s.Foreign != 2 || s.Flat != 1 || len(s.Overflow) == 0 || len(s.Events) == 0 {
			t.Errorf("a bad page looks like %+v", s)
		}
	})
}

// A sketch is a result whose page is drawn by a function.
type sketch struct {
	common
	draw func()
}

func (*sketch) summarise(p *page)                          { p.line("the answer") }
func (s *sketch) illustrate(context.Context, *report.Page) { s.draw() }

func TestTroubleWhileDrawingLosesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	var line struct {
		Sketch struct{ reportFlag } `cmd:""`
	}
	for name, interrupts := range map[string]bool{"Ctrl-C": true, "a panic": false} {
		writeTable(t, "page.html", [][]string{{"old"}})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var stdout strings.Builder
		c, draw := &console{ctx: ctx, stdout: &stdout, stderr: io.Discard}, func() { panic("no ink") }
		fixture.Must(kong.Must(&line, kong.Bind(c)).Parse([]string{"sketch", "--report", "page.html"}))
		if interrupts {
			draw = cancel
		}
		err := c.print(&sketch{draw: draw})
		if string(fixture.Must(os.ReadFile("page.html"))) != "old\n" || !strings.Contains(stdout.String(), "the answer") ||
			(err == nil) != interrupts || strings.Contains(stdout.String(), "Saved the report in page-2.html") != interrupts {
			t.Errorf("after %s, the error is %v and the summary %q", name, err, stdout.String())
		}
	}
}

func TestTheQuotedCommandGivesTheSameArguments(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("there is no bash on the PATH")
	}
	words := []string{markupState, markupAction, markupFile, "", "a\tb'\"\\", "two  spaces", "*", "~"}
	echoed := fixture.Must(exec.Command(bash, "-c", `polycover() { printf '%s\n' "$@"; }; `+commandText(words)).Output())
	if want := strings.Join(words, "\n") + "\n"; string(echoed) != want {
		t.Errorf("the shell reads %q, want %q", echoed, want)
	}
}
