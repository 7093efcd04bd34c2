package format_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
)

const (
	header   = "state,action,next_state,probability,reward\n"
	outcomes = "idstatefrom,idaction,idstateto,idoutcome,probability,reward\n0,0,0,0,1,1\n0,0,0,1,1,3\n1,0,1,0,1,5\n"
	preamble = "values: reward\nstates: a b\nactions: go\n"
	hidden   = preamble + "observations: x y\nT: go identity\n"
)

var textCases = []struct {
	name, text string
	options    format.Options
	want       []float64
	fault      string
}{
	{name: "plain.csv", text: header + "a,go,b,1,1\nb,go,B,1,2\n", want: []float64{3, 4}},
	{name: "saved.CSV", text: "\ufeffTitle\r\n# discount: 0,75\r\nFrom; To;Action;Prob;Cost\r\na;a;x;100%;1,5\r\n\r\na;a;y;1;2\r\n", want: []float64{6}},
	{name: "repeats.csv", text: header + "a,go,a,1/4,4\nb,go,b,1,0\na,go,a,3/4,0\n", want: []float64{2, 0}},
	{name: "terminal.csv", text: header + "a,go,end,1,1\n", options: format.Options{Terminal: []string{"End"}}, want: []float64{1, 0}},
	{name: "typo.csv", text: header + "low,go,lwo,1,1\n", fault: `:2: next state "lwo" has no rows of its own; the nearest name is "low"`},
	{name: "accent.csv", text: header + "\u00e9,go,e\u0301,0.5,1\ne\u0301,go,\u00e9,0.5,1\n", want: []float64{2}},
	{name: "zero.csv", text: header + "b,go,a,0,1\na,go,a,1,1\nb,go,b,0,1\n", fault: "sum to 0"},
	{name: "latin.csv", text: header + "\xe9,go,\xe9,1,1\n", fault: "not UTF-8"},
	{name: "named.csv", text: header + "\xe9,go,\xe9,1,1\n", options: format.Options{Encoding: "windows-1252"}, want: []float64{2}},
	{name: "start.csv", text: "# start: a = 0.5\n" + header + "a,go,a,1,1\n", fault: "the start: probabilities sum to 0.5"},
	{name: "ask.csv", text: outcomes, fault: "several models"},
	{name: "mean.csv", text: outcomes, options: format.Options{Outcome: "mean"}, want: []float64{4, 10}},
	{name: "cancel.csv", text: outcomes + "2,0,2,0,0.5,0\n2,0,2,1,1.5,0\n", options: format.Options{Outcome: "mean"}, fault: "sum to 0.5"},
	{name: "absent.csv", text: outcomes, options: format.Options{Outcome: "7"}, fault: "no row has"},
	{name: "gym.json", text: `{"0":{"0":[[0.5,0,1.000,false],[0.5,1,2,true]]},"1":{}}`, want: []float64{2, 0}},
	{name: "twice.json", text: `{"0":{"0":[[1,0,1,false]],"0":[]}}`, fault: "used twice"},
	{name: "short.json", text: `[[[[1,0,1]]]]`, fault: "expected [probability"},
	{name: "override.mdp", text: preamble + "T: go : a : a 1\nT: * uniform\nT: * : b : * 0\nT:0:1:b 1 # sure\nR: * : b : * 3", want: []float64{2, 6}},
	{name: "matrix.mdp", text: preamble + "T: go\n0 1\n0 1\nR: go\n9 1\n9 2", want: []float64{3, 4}},
	{name: "reset.mdp", text: preamble + "start exclude: a\nT: go : * reset\nR: go : a 9 1", want: []float64{1, 0}},
	{name: "mean.pomdp", text: hidden + "O: * uniform\nR: go : a : a 2 4\nR: go : b\n0 0\n1 0", want: []float64{6, 1}},
	{name: "seen.pomdp", text: hidden + "O: go identity\nR: * : * : * : y 1", want: []float64{0, 2}},
	{name: "unseen.pomdp", text: hidden + "R: * : * : * : y 1", fault: "observation probabilities sum to 0"},
	{name: "range.mdp", text: preamble + "T: go : 2 : 0 1", fault: `:4: the model has no state "2"`},
	{name: "count.mdp", text: preamble + "T: go 1 0 1", fault: "needs 4 numbers"},
	{name: "huge.mdp", text: "states: 1000000\nactions: 5\nT: * uniform", fault: "too large"},
	{name: "text.npz", text: header, fault: "not a whole .npz"},
}

func TestTextModels(t *testing.T) {
	for _, c := range textCases {
		expect(t, saved(t, c.name, c.text), c.options, c.want, c.fault)
	}
}

func TestRewardFile(t *testing.T) {
	model := saved(t, "model.csv", "stateFrom,action,stateTo,probability\n0,0,1,1\n1,0,1,1\n")
	for rows, fault := range map[string]string{"1,0,2\n0,0,1": "", "0,0,1\n0,0,1": "rewards.csv:3:", "2,0,1": `no state "2"`} {
		expect(t, model, format.Options{Rewards: saved(t, "rewards.csv", "state,action,reward\n"+rows)}, []float64{3, 4}, fault)
	}
}

func TestLongShuffledTable(t *testing.T) {
	const states = 9000
	var text strings.Builder
	text.WriteString(header)
	name := func(s int) string { return fmt.Sprint([]string{"", "s", "a rather long name "}[s%3], s) }
	for _, row := range rand.New(rand.NewPCG(1, 1)).Perm(2 * states) {
		fmt.Fprintf(&text, "%s,go,%s,0.5,%d\r\n", name(row/2), name((row/2+row%2)%states), row)
	}
	m := fixture.Must(format.ReadModelTable(t.Context(), strings.NewReader(text.String()), format.Options{}))
	for s := range states {
		state, _ := m.States().Index(name(s))
		first, _ := m.Entries(state)
		if m.Rows().Reward[state] != float64(2*s)+0.5 || m.NextName(first) != name(s) && m.NextName(first) != name((s+1)%states) {
			t.Fatalf("state %s is wrong", name(s))
		}
	}
	text.WriteString("x,go,x,oops,1\n")
	expect(t, saved(t, "long.csv", text.String()), format.Options{}, nil, ":18002:")
}

func readNPZ(ctx context.Context, r io.Reader, options format.Options) (*mdp.Model, error) {
	all := fixture.Must(io.ReadAll(r))
	return format.ReadNPZ(ctx, bytes.NewReader(all), int64(len(all)), options)
}

// facts lists, by name and to the last bit, all that a written model must keep.
func facts(m *mdp.Model) map[string]any {
	discount, hasDiscount := m.Discount()
	all := map[string]any{"model": fmt.Sprint(discount, hasDiscount, m.Minimize(), m.HasRewards())}
	for s := range m.NumStates() {
		name := fmt.Sprintf("%q", m.States().Name(s))
		all[name] = fmt.Sprint(m.Terminal(s), m.StartWeights()[s])
		for pair, end := m.Pairs(s); pair < end; pair++ {
			for e, end := m.Entries(pair); e < end; e++ {
				key := fmt.Sprintf("%s %d %q %q %v", name, pair-int(m.Rows().FirstPair[s]), m.Actions().Name(int(m.Rows().Action[pair])),
					m.NextName(e), int(m.Rows().Next[e]) == m.End())
				all[key] = [2]float64{m.Rows().Weight[e], m.EntryReward(pair, e)}
			}
		}
	}
	return all
}

func awkwardModel(t testing.TB, random *rand.Rand) *mdp.Model {
	names := []string{
		"a,b", `"q"`, "=1+1", "'=1", "# start: x", "two\nlines", "cr\r\nlf", "état", "ÉTAT", "uniform", "1", "1.0", "-1",
		"a = 0.5", "a", "x;y", "state", "@x", "tab\there", `back\slash`, "x, y,", "1,000",
	}
	random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	states := 2 + random.IntN(8)
	c := mdp.CSR{
		States: states, StateNames: fixture.Must(mdp.NewNames(names[:states]...)), ActionNames: fixture.Must(mdp.NewNames(names[9:13]...)),
		FirstEntry: []int32{0}, EndLabels: []string{"", "gone"},
	}
	start := make([]float64, states)
	for pair := range 4 * states {
		if start[pair/4] = []float64{0, 0.5, 1, random.Float64()}[random.IntN(4)]; pair > 0 && random.IntN(3) > 0 {
			continue
		}
		for range 1 + random.IntN(3) {
			next := random.IntN(states + 2)
			c.Next, c.Terminated = append(c.Next, int32(next)), append(c.Terminated, next >= states || random.IntN(5) == 0)
			c.Probability = append(c.Probability, []float64{1, 1.234, random.Float64()}[random.IntN(3)])
			c.EntryReward = append(c.EntryReward, []float64{0, 1.234, random.NormFloat64() * 1e-9}[random.IntN(3)])
		}
		c.State, c.Action, c.FirstEntry = append(c.State, int32(pair/4)), append(c.Action, int32(pair%4)), append(c.FirstEntry, int32(len(c.Next)))
	}
	start[0]++
	if random.IntN(5) == 0 {
		c.EntryReward = nil
	}
	m := fixture.Must(mdp.FromCSR(t.Context(), c, mdp.Options{Normalize: true}))
	return fixture.Must(fixture.Must(m.WithStart(start)).WithDiscount(random.Float64())).WithMinimize(m.HasRewards() && random.IntN(2) == 0)
}

func TestRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for trial := range 1000 {
		m, write, read := awkwardModel(t, random), format.WriteModelTable, format.ReadModelTable
		if trial%3 == 0 {
			m = fixture.Random(t, random, 6, 0.9)
		}
		if trial%4 == 0 {
			write, read = format.WriteNPZ, readNPZ
		}
		var file bytes.Buffer
		if err := write(&file, m); err != nil {
			t.Fatal(err)
		}
		back, err := read(t.Context(), bytes.NewReader(file.Bytes()), format.Options{})
		if err != nil || !reflect.DeepEqual(facts(m), facts(back)) {
			t.Fatalf("trial %d: the model changed (%v): %q", trial, err, &file)
		}
		before, after := fixture.Must(mdp.NewSpace(m)), fixture.Must(mdp.NewSpace(back))
		if !reflect.DeepEqual([]any{before.Next, before.Weight}, []any{after.Next, after.Weight}) {
			t.Fatalf("trial %d: the space changed", trial)
		}
	}
}

func fuzz(f *testing.F, read func(context.Context, io.Reader, format.Options) (*mdp.Model, error)) {
	for _, c := range textCases {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		m, err := read(t.Context(), bytes.NewReader(file), format.Options{})
		if err != nil || m.NumStates() > 1000 {
			return
		}
		var written bytes.Buffer
		if err = format.WriteModelTable(&written, m); err == nil {
			_, err = format.ReadModelTable(t.Context(), &written, format.Options{})
		}
		if err != nil {
			t.Fatalf("the written model does not load: %v", err)
		}
	})
}

func FuzzModelTable(f *testing.F) { fuzz(f, format.ReadModelTable) }
func FuzzGymnasium(f *testing.F)  { fuzz(f, format.ReadGymnasium) }
func FuzzCassandra(f *testing.F)  { fuzz(f, format.ReadCassandra) }

func FuzzNPZ(f *testing.F) {
	var file bytes.Buffer
	if err := format.WriteNPZ(&file, awkwardModel(f, rand.New(rand.NewPCG(3, 3)))); err != nil {
		f.Fatal(err)
	}
	f.Add(file.Bytes())
	fuzz(f, readNPZ)
}

func ExampleReadModelTable() {
	text := "# discount: 0.9\nstate,action,next_state,probability,reward\nlow,wait,low,1,2\n"
	m, err := format.ReadModelTable(context.Background(), strings.NewReader(text), format.Options{})
	fmt.Println(m.NumPairs(), m.Rows().Reward, err)
	// Output: 1 [2] <nil>
}

func TestArchives(t *testing.T) {
	for name, fault := range map[string]string{
		"fortran": "", "narrow": "", "per_state": "", "csr": "", "range": "next state 2 is out of range",
		"stuck": "no available action", "pickle": "pickled", "lying": "damaged", "huge": "too large",
	} {
		expect(t, "testdata/"+name+".npz", format.Options{}, []float64{3, 4, 0}, fault)
	}
}

func TestStarts(t *testing.T) {
	m := fixture.Must(format.LoadModel(t.Context(), "builtin:forest", format.Options{}))
	for _, c := range []struct{ name, text, fault string }{
		{"a.csv", "Prob;State\n75%;2.0\n1/4;0\n", ""},
		{"a.json", "[0.25, 0, 7.5e-1]", ""},
		{"twice.csv", "state,probability\n0,0.5\n0,0.5\n", "twice"},
		{"short.json", "[0.25, 0.75]", "2 probabilities for 3 states"},
		{"negative.json", "[2, -1, 0]", "negative"},
	} {
		started, err := format.LoadStart(t.Context(), saved(t, c.name, c.text), m, format.Options{})
		if (err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(err), c.fault) || err == nil && !near(started.Start(), []float64{0.25, 0, 0.75}) {
			t.Errorf("%s: wrong start, or error %v", c.name, err)
		}
	}
}
