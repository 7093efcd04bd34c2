package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/rogpeppe/go-internal/testscript"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
	// A command may go on over several lines, and end in a comment.
	shellCommand = regexp.MustCompile(`(?m)^(polycover .*?)(?: +# *(?:status (\d+))?.*)?$`)
)

// TestDocs runs every polycover line in the sh blocks of each page, in order, beside
// a copy of examples/. It expects status 0 unless the line ends in "# status N".
func TestDocs(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	pages, _ := filepath.Glob("../../docs/*.md") // The patterns are valid.
	readme, _ := filepath.Glob("../../README.md")
	shared, scripts := filepath.Join(root, "..", "shared"), t.TempDir()
	_, noShared := os.Stat(shared)
	for _, page := range append(pages, readme...) {
		text, err := os.ReadFile(page)
		if err == nil {
			err = os.WriteFile(filepath.Join(scripts, filepath.Base(page)+".txtar"), pageScript(string(text), noShared == nil), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	runBesideExamples(t, root, scripts)
}

// TestHelpExamples runs the examples in each command's help, which must work as typed at the top of a clone.
func TestHelpExamples(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	scripts, example := t.TempDir(), regexp.MustCompile(`(?m)^\t(polycover .*)$`)
	for _, command := range kong.Must(&commandLine{}).Model.Leaves(true) {
		script := ""
		for _, line := range example.FindAllStringSubmatch(command.Detail, -1) {
			script += "exec " + line[1] + "\n"
		}
		if script == "" {
			t.Errorf("%s has no example", command.Path())
		} else if err := os.WriteFile(filepath.Join(scripts, command.Parent.Name+"-"+command.Name+".txtar"), []byte(script), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	runBesideExamples(t, root, scripts)
}

func runBesideExamples(t *testing.T, root, scripts string) {
	testscript.Run(t, testscript.Params{
		Dir: scripts,
		Setup: func(env *testscript.Env) error {
			env.Setenv("SHARED", filepath.Join(root, "..", "shared"))
			return os.CopyFS(filepath.Join(env.WorkDir, "examples"), os.DirFS(filepath.Join(root, "examples")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": wantStatus},
	})
}

func pageScript(page string, hasShared bool) (script []byte) {
	for _, block := range shellBlock.FindAllStringSubmatch(strings.ReplaceAll(page, "\r\n", "\n"), -1) {
		for _, command := range shellCommand.FindAllStringSubmatch(strings.ReplaceAll(block[1], "\\\n", " "), -1) {
			if hasShared || !strings.Contains(command[1], "../shared") {
				script = fmt.Appendf(script, "status %s %s\n", max(command[2], "0"), strings.ReplaceAll(command[1], "../shared", "$SHARED"))
			}
		}
	}
	return script
}
