package format_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/mdp"
)

func TestLogLayoutsGiveTheSameEpisodes(t *testing.T) {
	for name, text := range map[string]string{
		"plain":       "episode,step,action,reward,terminated\n0,0,a,1,0\n0,1,a,2,1\n1,0,a,3.5,0\n",
		"shuffled":    "episode,step,action,reward,terminated\nv,1,a,3.5,0\nu,2,a,2,1\nu,1,a,1,0\n",
		"interleaved": "episode;action;reward;terminated\n0;a;1;no\n1;a;3,5;no\n\n0;a;2;yes\n",
		"steps only":  "step,action,reward,truncated\n0.0,a,1,False\n1.0,a,2,False\n0.0,a,3.5,True\n",
		"flags only":  "action,reward,done,truncated\na,1,0,0\na,2,1,0\na,3.5,1,1\n",
		"per policy":  "policy,episode,step,action,reward,terminated\nA,0,0,a,1,0\nA,0,1,a,2,1\nB,0,0,a,3.5,0\n",
	} {
		log, err := format.ReadLog(t.Context(), strings.NewReader(text), nil)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if !slices.Equal(log.Reward, []float64{1, 2, 3.5}) || !slices.Equal(log.FirstStep, []int32{0, 2, 3}) ||
			!slices.Equal(log.Ending, []mdp.Ending{mdp.Ended, mdp.CutOff}) {
			t.Errorf("%s: %+v", name, log)
		}
	}
}

func TestBadLogRowsNameTheirLine(t *testing.T) {
	const head = "episode,step,state,action,reward,next_state,terminated,propensity\n0,0,x,a,1,y,0,0.5\n"
	for rows, want := range map[string]string{
		"0,1,y,a,nan,x,0,0.5":                  "line 3: reward",
		"0,1,y,a,1,x,0,0":                      "line 3: propensity 0",
		"0,1,y,a,1,x,0,1.5":                    "line 3: propensity 1.5",
		"0,1,y,a,1,x,0,":                       "line 3: the propensity is empty",
		"0,1,y,,1,x,0,0.5":                     "line 3: the action is empty",
		"0,1.5,y,a,1,x,0,0.5":                  "line 3: step 1.5",
		"0,2,y,a,1,x,0,0.5":                    "line 3: the episode has step 2 but not step 1",
		"0,0,x,a,1,y,0,0.5":                    "line 3: the episode has step 0 twice",
		"0,1,z,a,1,x,0,0.5":                    `line 3: the state is "z"`,
		"1,1,x,a,1,x,0,0.5":                    "line 3: the episode has step 1 but not step 0",
		"0,1,y,a,1,x,1,0.5\n0,2,x,a,1,x,0,0.5": "line 4: the episode goes on",
	} {
		if _, err := format.ReadLog(t.Context(), strings.NewReader(head+rows), nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: %v, want %s", rows, err, want)
		}
	}
}

func TestLargeLogsLoadWhole(t *testing.T) {
	const rows = 20000
	for name, padded := range map[string]func(int) bool{"long rows first": func(i int) bool { return i < 3000 }, "last": func(i int) bool { return i > 3000 }} {
		text := []byte("action,reward,remark\n")
		for i := range rows {
			if text = fmt.Appendf(text, "a,%d.5,", i); padded(i) {
				text = append(text, strings.Repeat("x", 50)...)
			}
			text = append(text, '\n')
		}
		path := filepath.Join(t.TempDir(), "log.csv")
		load := func(text []byte) (*mdp.Log, error) {
			if err := os.WriteFile(path, text, 0o600); err != nil {
				t.Fatal(err)
			}
			return format.LoadLog(t.Context(), path, nil, format.Options{})
		}
		log, err := load(text)
		if err != nil || len(log.Reward) != rows {
			t.Fatalf("%s: %v", name, err)
		}
		for i, reward := range log.Reward {
			if reward != float64(i)+0.5 {
				t.Fatalf("%s: row %d has reward %v", name, i, reward)
			}
		}
		if _, err := load(slices.Concat(text, []byte(",1\n"), text)); err == nil || !strings.Contains(err.Error(), ":20002: the action is empty") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
