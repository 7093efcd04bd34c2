// Command polycover compresses, checks and solves finite Markov decision
// processes. It holds flags and printing only; the packages do the work.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"runtime"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/mdp"
)

const version = "0.1.0"

type commandLine struct {
	coverCommands
	solveCommands
	fileCommands
	logCommands
	improveCommands
	learnCommands

	JSON     bool             `help:"Print one JSON object instead of a summary."`
	Quiet    bool             `short:"q" help:"Print no notes or progress."`
	Threads  int              `placeholder:"N" help:"Use at most N threads (default: all cores)."`
	Handover handover         `embed:"" prefix:"hand-"`
	Version  kong.VersionFlag `help:"Print the version."`
}

// An exitStatus is an answer that is not a plain success. The command has already printed it.
type exitStatus int

const (
	statusFailed exitStatus = 1 // bad input or failure
	statusUsage  exitStatus = 2
	statusNo     exitStatus = 3 // a definite no
	statusOpen   exitStatus = 4 // the question was left open
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// remedies name the flag that mends an error from a package.
var remedies = []struct {
	err    error
	advice string
}{
	{mdp.ErrNoDiscount, "Give one with --discount, such as --discount 0.95."},
	{mdp.ErrUndiscounted, "Give one with --discount, such as --discount 0.99."},
	{mdp.ErrNoStart, "The answer depends on where episodes begin: give --start STATE, --start FILE or --start uniform."},
	{mdp.ErrSum, "Mend the numbers, or pass --normalize to rescale them."},
	{mdp.ErrNoRows, "If episodes end there, name it with --terminal, or mark its rows in a terminated column."},
	{mdp.ErrNoRewards, "Add a reward or cost column, give a table of them with --rewards FILE, or name the array with --arrays R=NAME."},
	{format.ErrOutcomes, "Choose one with --outcome ID, or pool them with --outcome mean."},
	{format.ErrArrays, "Name the arrays with --arrays, such as --arrays P=tx_mat,R=r_mat,start=d_0."},
	{format.ErrLayout, "Say which with --layout ass or --layout sas."},
	{format.ErrEncoding, "Name its encoding with --encoding, such as --encoding windows-1252."},
}

func main() {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, restore) // A second Ctrl-C stops at once.
	os.Exit(int(run(ctx, os.Args[1:], os.Stdout, os.Stderr)))
}

func run(ctx context.Context, arguments []string, stdout, stderr io.Writer) exitStatus {
	var line commandLine
	c := &console{ctx: ctx, stdout: stdout, stderr: stderr}
	parser := kong.Must(&line, kong.Name("polycover"), kong.Writers(stdout, stderr), kong.Vars{"version": version}, kong.Bind(c),
		kong.Description("Find a few policies whose data can judge every policy of a finite MDP, and prove how well."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}), kong.WithHyphenPrefixedParameters(true), onlyCommand(arguments))
	if len(arguments) == 0 {
		arguments = []string{"--help"}
	}
	command, err := parser.Parse(arguments)
	if err == nil && line.Threads < 0 {
		err = errors.New("--threads must be at least 1")
	}
	if err != nil {
		_, _ = fmt.Fprintf(stderr, "polycover: %v\nRun polycover --help, or polycover COMMAND --help.\n", err)
		return statusUsage
	}
	if line.Threads > 0 {
		runtime.GOMAXPROCS(min(line.Threads, runtime.NumCPU()))
	}
	c.json, c.quiet = line.JSON, line.Quiet
	return finish(line.Handover.around(c, func() error { return command.Run() }), stderr)
}

// onlyCommand spares the parser the commands that were not named, whose set-up takes longer than a small solve.
func onlyCommand(arguments []string) kong.Option {
	var others []string
	isNamed := false
	for _, field := range reflect.VisibleFields(reflect.TypeFor[commandLine]()) {
		if _, isCommand := field.Tag.Lookup("cmd"); isCommand && len(arguments) > 0 && arguments[0] == strings.ToLower(field.Name) {
			isNamed = true
		} else if isCommand {
			others = append(others, field.Name)
		}
	}
	if !isNamed {
		return kong.IgnoreFields()
	}
	return kong.IgnoreFields(`^commandLine\.(` + strings.Join(others, "|") + `)$`)
}

// finish prints a command's error, if any, and returns the exit status.
func finish(err error, stderr io.Writer) exitStatus {
	if status, isAnswer := errors.AsType[exitStatus](err); isAnswer || err == nil {
		return status
	}
	message := err.Error()
	if errors.Is(err, context.Canceled) {
		message = "interrupted before there was a result; nothing was written"
	}
	for _, remedy := range remedies {
		if errors.Is(err, remedy.err) {
			message += "\n" + remedy.advice
		}
	}
	_, _ = fmt.Fprintln(stderr, "polycover:", message)
	return statusFailed
}
