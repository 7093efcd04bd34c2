package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"polycover": main})
}

// TestScripts runs the command as a user would. Scripts find the repository in
// $ROOT and, under the condition [shared], the public data in $SHARED.
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	shared := filepath.Join(root, "..", "shared")
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Setenv("SHARED", shared)
			return nil
		},
		Condition: func(condition string) (bool, error) {
			if condition != "shared" {
				return false, errors.New("unknown condition " + condition)
			}
			_, err := os.Stat(shared)
			return err == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": wantStatus, "field": wantField},
	})
}

// wantStatus is "status N COMMAND…": the command must exit with status N.
func wantStatus(ts *testscript.TestScript, _ bool, arguments []string) {
	status := 0
	err := ts.Exec(arguments[1], arguments[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != arguments[0] {
		ts.Fatalf("exit status %d, want %s", status, arguments[0])
	}
}

// jsonField follows a path such as policies.0.name.
func jsonField(value any, path string) (any, error) {
	for key := range strings.SplitSeq(path, ".") {
		switch container := value.(type) {
		case map[string]any:
			value = container[key]
		case []any:
			index, err := strconv.Atoi(key)
			if err != nil {
				return nil, err
			}
			value = container[index]
		default:
			return nil, errors.New(path + ": nothing holds " + key)
		}
	}
	return value, nil
}

// wantField is "field radius.upper LOW HIGH": that number of the JSON on stdout must lie between the two.
func wantField(ts *testscript.TestScript, _ bool, arguments []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &value))
	value, err := jsonField(value, arguments[0])
	ts.Check(err)
	low, errLow := strconv.ParseFloat(arguments[1], 64)
	high, errHigh := strconv.ParseFloat(arguments[2], 64)
	ts.Check(errors.Join(errLow, errHigh))
	if x, ok := value.(float64); !ok || x < low || x > high {
		ts.Fatalf("%s is %v, want %v to %v", arguments[0], value, low, high)
	}
}
