package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

var errOutcome = errors.New("expected [probability, next_state, reward, terminated], as in a dump of env.unwrapped.P")

// ReadGymnasium reads a JSON dump of env.unwrapped.P, which maps each state and
// action to a list of [probability, next_state, reward, terminated].
func ReadGymnasium(ctx context.Context, text io.Reader, options Options) (*mdp.Model, error) {
	b := mdp.NewBuilder()
	terminal := slices.Clone(options.Terminal)
	err := readJSON(ctx, text, func(j *jsonReader) error {
		return j.members(func(state string) error {
			actions := 0
			err := j.members(func(action string) error {
				actions++
				if err := readOutcomes(j, b, b.State(state), b.Action(action)); err != nil {
					return fmt.Errorf("state %q, action %q: %w", state, action, err)
				}
				return nil
			})
			if actions == 0 && err == nil {
				b.State(state)
				terminal = append(terminal, state)
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return b.Build(ctx, mdp.Options{Normalize: options.Normalize, Terminal: terminal})
}

// readOutcomes adds one pair's transitions. An empty list is an unavailable action.
func readOutcomes(j *jsonReader, b *mdp.Builder, state, action int) error {
	if j.peek() != '[' {
		return errOutcome
	}
	return j.members(func(string) error {
		if j.peek() != '[' {
			return errOutcome
		}
		t, fields := mdp.Transition{State: state, Action: action}, 0
		err := j.members(func(string) (err error) {
			var text string
			switch fields++; fields {
			case 1:
				t.Probability, t.Rounding, err = j.number("probability", table.Probability)
				t.Line = j.line()
			case 2:
				text, err = j.scalar("next state")
				t.Next = b.State(text)
			case 3:
				t.Reward, _, err = j.number("reward", table.Number)
			case 4:
				if text, err = j.scalar("terminated flag"); err == nil {
					t.Terminated, err = table.ParseBool(text)
				}
			default:
				err = errOutcome
			}
			return err
		})
		if err == nil && fields < 4 {
			err = errOutcome
		} else if err == nil {
			b.Add(t)
		}
		return err
	})
}
