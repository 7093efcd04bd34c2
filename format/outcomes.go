package format

import (
	"errors"
	"fmt"
	"strings"

	"github.com/polycover/polycover/internal/table"
	"github.com/polycover/polycover/mdp"
)

// ErrOutcomes marks a table that holds several models, when none was chosen.
var ErrOutcomes = errors.New("the idoutcome column holds several models")

// readOutcome adds the rows of one of a table's models, or of their mean.
func readOutcome(rows *table.Reader, b *mdp.Builder, options Options) (notes []string, err error) {
	if strings.EqualFold(options.Outcome, "mean") {
		return poolOutcomes(rows, b, options)
	}
	chosen, first, found := options.Outcome, "", false
	for b.Err() == nil && rows.Next() {
		id := rows.Name(modelOutcome)
		if first == "" {
			first = strings.Clone(id)
		}
		switch {
		case chosen == "" && id != first:
			rows.Fail(fmt.Errorf("%w, such as %q and %q", ErrOutcomes, first, id))
		case chosen == "" || mdp.SameName(id, chosen):
			b.Add(transitionOf(rows, b))
			found = true
		}
	}
	if rows.Err() == nil && !found && first != "" {
		return nil, fmt.Errorf("no row has the outcome %q; the first has %q", chosen, first)
	}
	return nil, rows.Err()
}

// poolOutcomes gives equal weight to each outcome that lists a pair. It checks
// each one's sum, since faults could cancel in the mean.
func poolOutcomes(rows *table.Reader, b *mdp.Builder, options Options) (notes []string, err error) {
	type pair struct{ state, action int }
	type group struct {
		pair
		outcome string
	}
	type total struct {
		sum, rounding float64
		subject       string
	}
	var transitions []mdp.Transition
	var totalOf []*total // by transition
	totals, outcomes := map[group]*total{}, map[pair]float64{}
	for rows.Next() {
		t := transitionOf(rows, b)
		g := group{pair{t.State, t.Action}, rows.Name(modelOutcome)}
		sum := totals[g]
		if sum == nil {
			g.outcome = strings.Clone(g.outcome)
			sum = &total{subject: fmt.Sprintf("state %q, action %q, outcome %q", rows.Text(modelState), rows.Text(modelAction), g.outcome)}
			totals[g] = sum
			outcomes[g.pair]++
		}
		if sum.sum += t.Probability; t.Probability > 0 {
			sum.rounding += t.Rounding
		}
		transitions, totalOf = append(transitions, t), append(totalOf, sum)
	}
	if rows.Err() != nil {
		return nil, rows.Err()
	}
	rule := mdp.SumRule{Normalize: options.Normalize}
	for i, t := range transitions {
		sum := totalOf[i]
		if sum.subject != "" {
			if err := rule.Check(sum.sum, sum.rounding); err != nil {
				return nil, &table.Error{Line: t.Line, Err: fmt.Errorf("%s: %w", sum.subject, err)}
			}
			sum.subject = "" // checked
		}
		t.Probability /= sum.sum * outcomes[pair{t.State, t.Action}]
		b.Add(t)
	}
	return rule.Notes("the outcomes' probabilities"), nil
}
