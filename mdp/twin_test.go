package mdp_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/polycover/polycover/mdp"
)

func TestASecondSpellingIsBlamedForAWrongSum(t *testing.T) {
	for want, slip := range map[string][2]string{`"RUN" and "run"`: {"low", "RUN"}, `"Low" and "low"`: {"Low", "run"}} {
		_, err := mdp.FromRows(t.Context(), []mdp.Row{
			{State: slip[0], Action: slip[1], Next: "low", Probability: 0.7},
			{State: "low", Action: "run", Next: "low", Probability: 0.3},
		}, mdp.Options{})
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, mdp.ErrSum) {
			t.Errorf("got %v, want an error that names %s and does not invite rescaling", err, want)
		}
	}
}
