package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/npz"
	"github.com/polycover/polycover/mdp"
)

// A handover is the command's side of a call from the Python client. Inputs wait
// in a folder that the client owns, and the result's arrays go there as result.npz.
type handover struct {
	Folder   string `hidden:""`
	Stop     string `hidden:"" help:"Stop, as on Ctrl-C, once this file exists."`
	Policies string `hidden:"" help:"An output whose policies are wanted as arrays."`
	Witness  string `hidden:"" help:"Another such output."`
	Pairs    bool   `hidden:"" help:"Hand over Q, advantages and occupancies, however large the model."`
	View     bool   `hidden:"" help:"The report is only for a notebook, so drop it if the model is large."`

	model  *mdp.Model
	out    *npz.Writer
	before map[string]os.FileInfo
}

type handoverKey struct{}

// handover returns the client's call, or nil if a person ran the command.
func (c *console) handover() *handover {
	h, _ := c.ctx.Value(handoverKey{}).(*handover)
	return h
}

// cheapTransitions is the size of model up to which extras cost little beside starting the process.
const cheapTransitions = 20_000

// around runs a command. It hands over the arrays whenever there is an answer.
func (h *handover) around(c *console, command func() error) error {
	if h.Folder == "" {
		return command()
	}
	ctx, cancel := context.WithCancel(context.WithValue(c.ctx, handoverKey{}, h))
	defer cancel()
	h.watch(cancel)
	c.ctx, h.before = ctx, map[string]os.FileInfo{}
	for _, path := range []string{h.Policies, h.Witness} {
		h.before[path], _ = os.Stat(path) // It is nil if there is no such file.
	}
	if c.line != nil {
		h.hideFromReport(c.line)
	}
	if err := h.spellTables(ctx); err != nil {
		return err
	}
	return createFile(filepath.Join(h.Folder, "result.npz"), func(w io.Writer) error {
		h.out = npz.NewPlainWriter(w)
		answer := command()
		if _, isAnswer := errors.AsType[exitStatus](answer); answer != nil && !isAnswer {
			return answer
		} else if err := errors.Join(h.addPolicies(ctx, "policies", h.Policies), h.addPolicies(ctx, "witness", h.Witness), h.out.Close()); err != nil {
			return err
		}
		return answer
	})
}

// hideFromReport keeps the hand-over's own flags and files out of what a report quotes.
func (h *handover) hideFromReport(line *kong.Context) {
	folder := h.Folder + string(filepath.Separator)
	own := regexp.MustCompile(`^--(hand-|json$|quiet$|merge=|(output|proof|witness|report)=` + regexp.QuoteMeta(folder) + `)`)
	var quoted []string
	for _, argument := range line.Args {
		if !own.MatchString(argument) {
			quoted = append(quoted, strings.Replace(argument, folder, "", 1))
		}
	}
	line.Args = quoted
	values := slices.Clone(line.Selected().Positional)
	for _, flag := range line.Selected().Flags {
		values = append(values, flag.Value)
	}
	for _, value := range values {
		text := fmt.Sprint(value.Target)
		if value.Flag != nil && own.MatchString("--"+value.Name+"="+text) {
			value.Target = reflect.ValueOf("")
		} else if strings.Contains(text, folder) {
			value.Target = reflect.ValueOf(strings.Replace(strings.Trim(text, "[]"), folder, "", 1))
		}
	}
}

// createFile is for files that only the client reads, and that need not survive a crash.
func createFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// watch stops the work when the client writes to stdin, which works on every system, or when it dies.
func (h *handover) watch(cancel func()) {
	const orphanGrace = 5 * time.Second
	go func() {
		_, _ = os.Stdin.Read(make([]byte, 1))
		cancel()
		_, _ = io.Copy(io.Discard, os.Stdin)
		time.Sleep(orphanGrace)
		os.Exit(int(statusFailed))
	}()
	if h.Stop != "" {
		go func() {
			for !exists(h.Stop) {
				time.Sleep(50 * time.Millisecond)
			}
			cancel()
		}()
	}
}

// spellTables turns each NAME.columns.npz into NAME.csv.
func (h *handover) spellTables(ctx context.Context) error {
	files, err := os.ReadDir(h.Folder)
	for _, file := range files {
		path := filepath.Join(h.Folder, file.Name())
		if stem, isTable := strings.CutSuffix(path, ".columns.npz"); isTable && err == nil {
			err = createFile(stem+".csv", func(w io.Writer) error {
				_, err := io.WriteString(w, "\ufeff") // It overrides an --encoding that is meant for other files.
				return errors.Join(err, format.ColumnsToTable(ctx, path, w))
			})
		}
	}
	return err
}

// addModel hands over what gives the axes of the other arrays their meaning.
func (h *handover) addModel(c *console, m *mdp.Model) {
	if h.model = m; h.View && len(m.Rows().Next) > cheapTransitions {
		c.report = ""
	}
	npz.Write(h.out, "shape", []int32{int32(m.NumStates()), int32(m.Actions().Len())}, 2)
	npz.Write(h.out, "minimize", []bool{m.Minimize()})
	if discount, ok := m.Discount(); ok {
		npz.Write(h.out, "discount", []float64{discount})
	}
	format.WriteNames(h.out, m)
}

func (h *handover) addPolicies(ctx context.Context, name, path string) error {
	now, _ := os.Stat(path)
	if old := h.before[path]; now == nil || !now.Mode().IsRegular() || old != nil && os.SameFile(old, now) && old.ModTime().Equal(now.ModTime()) {
		return nil // The command did not write it.
	}
	policies, err := format.LoadPolicies(context.WithoutCancel(ctx), path, h.model, format.Options{Normalize: true})
	var names []string
	var weights [][]float64
	for _, policy := range policies.List {
		names, weights = append(names, policy.Name()), append(weights, policy.Weights())
	}
	h.out.Strings(name+"_names", names)
	h.addByPair(name, weights)
	return err
}
