package format

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// rewardColumns are the model's, of which only the pair is needed.
var rewardColumns = []table.Column{
	modelState: stateColumn, modelAction: actionColumn, modelNext: optional(modelColumns[modelNext]),
	modelProbability: optional(probabilityColumn), modelReward: modelColumns[modelReward], modelCost: modelColumns[modelCost],
}

// payoffColumn returns modelCost if the table has costs, and otherwise modelReward.
func payoffColumn(rows *table.Reader) int {
	if !rows.Has(modelCost) {
		return modelReward
	} else if rows.Has(modelReward) {
		rows.Fail(errors.New("the table has both a reward and a cost column; keep one"))
	}
	return modelCost
}

// A rewardFile is a table of state, action and reward that goes with a table of transitions.
type rewardFile struct {
	ctx      context.Context
	options  Options
	areCosts bool
	notes    []string
}

func (f *rewardFile) load(pairs mdp.PairIndex) ([]float64, error) {
	return loadText(f.options.Rewards, f.options, func(text io.Reader) ([]float64, error) { return f.read(text, pairs) })
}

func (f *rewardFile) read(text io.Reader, pairs mdp.PairIndex) ([]float64, error) {
	rows, err := table.NewReader(f.ctx, text, rewardColumns)
	if err != nil {
		return nil, err
	}
	payoff := payoffColumn(rows)
	if f.areCosts = payoff == modelCost; !rows.Has(payoff) {
		rows.Fail(errors.New("the header has no column for reward or cost"))
	} else if rows.Has(modelNext) {
		rows.Fail(errors.New("rewards that depend on the next state belong in a reward column of the model"))
	}
	rewards, listed, missing := make([]float64, pairs.NumPairs()), make([]bool, pairs.NumPairs()), pairs.NumPairs()
	for rows.Next() {
		state, stateErr := lookUp(pairs.States(), "state", rows.Name(modelState))
		action, actionErr := lookUp(pairs.Actions(), "action", rows.Name(modelAction))
		if err := cmp.Or(stateErr, actionErr); err != nil {
			rows.Fail(err)
			break
		}
		switch pair, available := pairs.Pair(state, action); {
		case !available && rows.Number(payoff) != 0:
			rows.Fail(fmt.Errorf("state %q, action %q has no transitions", rows.Text(modelState), rows.Text(modelAction)))
		case !available:
		case listed[pair]:
			rows.Fail(fmt.Errorf("state %q, action %q is listed twice", rows.Text(modelState), rows.Text(modelAction)))
		default:
			rewards[pair], listed[pair] = rows.Number(payoff), true
			missing--
		}
	}
	if missing == len(rewards) {
		rows.Fail(errors.New("the table holds no rewards"))
	} else if missing > 0 {
		f.notes = []string{fmt.Sprintf("%s leaves out %d of the %d pairs, which get 0", f.options.Rewards, missing, len(rewards))}
	}
	return rewards, rows.Err()
}
