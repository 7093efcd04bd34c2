package format_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
)

func TestReadFeatures(t *testing.T) {
	m := fixture.Must(builtin.Load(t.Context(), "garnet,states=2,actions=2,successors=1"))
	for _, c := range []struct{ text, want string }{ // want is state 1, action 1, or part of the error
		{"state,x,y\n0,1,0\n1,0.5,2\n", "[{2 0.5} {3 2}]"},
		{"Features\n\nx;State;value\n0,5;1;2\n1;0;0\n", "[{2 0.5} {3 2}]"},
		{"state,feature,value\n0,x,1\n1,y,2\n1,x,0.5\n", "[{2 0.5} {3 2}]"},
		{"state,action,x\n0,0,1\n0,1,2\n1,0,3\n1,1,4\n", "[{0 4}]"},
		{"state,action,feature,value\n0,0,x,1\n0,1,x,0\n1,0,x,0\n1,1,y,4\n", "[{1 4}]"},
		{"state,x\n0,1\n", `state "1" has no row`},
		{"state,x\n0,1\n0,2\n", `line 3: state "0" is listed twice`},
		{"state,feature,value\n0,x,1\n0,x,2\n", `lists feature "x" twice`},
		{"state,x\n0,1\n1,tall\n", "line 3"},
		{"state,x\n0,1\n1,\n", "line 3"},
		{"state,x\n5,1\n", "the model has no state"},
		{"state,x,X\n0,1,1\n", "both give"},
		{"state\n0\n1\n", "names no feature"},
		{"state,x\n0,0\n1,0\n", "every feature is 0"},
	} {
		table, err := format.ReadFeatures(t.Context(), strings.NewReader(c.text), m)
		got := fmt.Sprint(err)
		if err == nil {
			pairs, row := table.Pairs(), make([]mdp.Feature, 0, 4)
			got = fmt.Sprint(pairs.AppendPair(row, 1, 1))
			if testing.AllocsPerRun(1, func() { pairs.AppendPair(row, 1, 1) }) > 0 {
				t.Errorf("%q allocates", c.text)
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q gave %s, want %s", c.text, got, c.want)
		}
	}
}
