package format_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
)

func twoRooms(t testing.TB) *mdp.Model {
	return fixture.Table(t, 0.9,
		mdp.Row{State: "a", Action: "stay", Next: "a", Probability: 1, Reward: 1},
		mdp.Row{State: "a", Action: "=go", Next: "b", Probability: 1},
		mdp.Row{State: "b", Action: "stay", Next: "b", Probability: 1, Reward: 2},
		mdp.Row{State: "b", Action: "=go", Next: "a", Probability: 1})
}

func TestReadSchedules(t *testing.T) {
	m := twoRooms(t)
	for text, want := range map[string][]float64{
		"action\nstay\n": {1, 0, 1, 0},
		"State;Action;Probability\na;stay;0,25\na;=go;75%\nb;stay;1\n": {0.25, 0.75, 1, 0},
		"state,action,value\na,stay,-Inf\n":                            {1, 0, 0.5, 0.5},
		"step,state,action\n1,b,stay\n0,a,=go\n":                       {0, 1, 0.5, 0.5, 0.5, 0.5, 1, 0},
		"step,action\n1,=go\n2.0,stay\n":                               {0, 1, 0, 1, 1, 0, 1, 0},
	} {
		schedule := fixture.Must(format.ReadSchedules(t.Context(), strings.NewReader(text), m, format.Options{})).List[0]
		var got []float64
		for step := range max(1, schedule.Steps()) {
			got = append(got, schedule.At(step).Probabilities()...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestPolicyFaults(t *testing.T) {
	m := twoRooms(t)
	for text, want := range map[string]string{
		"state,action\n":                                     "no policy",
		"state,action\na,=go\n":                              `can reach state "b"`,
		"state,action\na,stay\na,stay\n":                     "twice",
		"state,action\nc,stay\n":                             `no state "c"`,
		"state,action,probability\na,stay,0.5\n":             "sum to 0.5",
		"step,state,action\n0,a,=go\n1,a,stay\n":             `state "b" at step 1`,
		"step,action\n0,stay\n2,stay\n":                      "no rows for step 1",
		"policy,action,probability\nA,stay,0.5\na,=go,0.5\n": `"A" and "a" count as two names`,
		"step,action\n0.5,stay\n":                            "not a whole number",
	} {
		if _, err := format.ReadSchedules(t.Context(), strings.NewReader(text), m, format.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := format.ReadPolicies(t.Context(), strings.NewReader("step,action\n0,stay\n"), m, format.Options{}); err == nil {
		t.Error("ReadPolicies took a step column")
	}
}

// FuzzPolicies checks that whatever is read can be written, and reads back exactly.
func FuzzPolicies(f *testing.F) {
	f.Add("policy,state,action,probability\n@x,a,stay,1/3\n@x,a,=go,2/3\n@x,b,stay,1\ny,a,stay,1\n")
	f.Add("step,state,action\n0,a,stay\n")
	m := twoRooms(f)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = format.ReadSchedules(t.Context(), strings.NewReader(text), m, format.Options{}) // It must not panic.
		read, err := format.ReadPolicies(t.Context(), strings.NewReader(text), m, format.Options{})
		if err != nil {
			return
		}
		var saved bytes.Buffer
		if err := format.WritePolicies(&saved, m, read.List); err != nil {
			t.Fatal(err)
		}
		again, err := format.ReadPolicies(t.Context(), &saved, m, format.Options{})
		if err != nil || !slices.EqualFunc(read.List, again.List, func(a, b *mdp.Policy) bool {
			return a.Name() == b.Name() && slices.Equal(a.Weights(), b.Weights())
		}) {
			t.Errorf("the policies did not read back: %v", err)
		}
	})
}
