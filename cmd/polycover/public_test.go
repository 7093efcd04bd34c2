package main

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/polycover/polycover/internal/fixture"
)

// wantStartValue runs solve, or evaluate with one policy.
func wantStartValue(t *testing.T, want float64, arguments ...string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	var got struct {
		StartValue float64 `json:"start_value"`
		Policies   []struct {
			StartValue float64 `json:"start_value"`
		}
	}
	if status := run(t.Context(), append(arguments, "--json"), &stdout, &stderr); status != 0 || json.Unmarshal(stdout.Bytes(), &got) != nil {
		t.Errorf("%v: status %d: %s", arguments, status, &stderr)
		return
	} else if len(got.Policies) > 0 {
		got.StartValue = got.Policies[0].StartValue
	}
	if math.Abs(got.StartValue-want) > 1e-6+1e-9*math.Abs(want) {
		t.Errorf("%v: got %v, want %v", arguments, got.StartValue, want)
	}
}

const sepsisArrays = "--arrays=P=tx_mat,R=r_mat,start=d_0"

func TestPublicModelsSolveAndConvert(t *testing.T) {
	folder := fixture.Shared(t, "models") + "/"
	for _, line := range strings.Split(strings.TrimSpace(string(fixture.Must(os.ReadFile(folder+"expected.tsv")))), "\n")[1:] {
		cells := strings.Split(line, "\t")
		model, start, want := []string{folder + cells[0], "--discount", cells[4]}, cells[5], fixture.Must(strconv.ParseFloat(cells[6], 64))
		solve, copies := []string{"solve"}, []string{"copy.csv", "copy.npz"}
		switch key, value, _ := strings.Cut(cells[1], "="); {
		case start == "d_0":
			model, copies = append(model, sepsisArrays), copies[1:]
		case key == "idoutcome":
			model = append(model, "--outcome", value)
		case strings.HasPrefix(key, "mean"):
			model = append(model, "--outcome", "mean")
		case key == "rewards":
			model = append(model, "--rewards", folder+"csv/"+value)
		case key == "horizon":
			solve = []string{"solve", "--horizon", value}
		}
		if strings.HasPrefix(start, "state") {
			model = append(model, "--start", start[strings.LastIndex(start, " ")+1:])
		} else if strings.HasSuffix(start, ".json") {
			model = append(model, "--start", folder+"gymnasium/"+start)
		}
		wantStartValue(t, want, append(solve, model...)...)
		for _, name := range copies {
			path, printed := filepath.Join(t.TempDir(), name), new(bytes.Buffer)
			if run(t.Context(), append([]string{"convert", "-o", path}, model...), printed, printed) != 0 {
				t.Fatalf("%v: %s", model, printed)
			}
			wantStartValue(t, want, append(solve, path)...)
		}
	}
	sepsis := folder + "npz/icu_sepsis"
	wantStartValue(t, 0.7818448903, "evaluate", sepsis+".npz", sepsis+"_expert.csv.gz", sepsisArrays, "--discount=1")
	wantStartValue(t, 0.7800709046, "evaluate", sepsis+".npz", "uniform", sepsisArrays, "--discount=1")
}
