package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/polycover/polycover/improve"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/report"
	"github.com/polycover/polycover/solve"
)

// maxTimedStates is the size above which a page does without occupancies that nobody asked for: they cost as much as a solve.
const maxTimedStates = 200_000

// timeIfCheap shows where policies spend their time, or says why it does not.
func timeIfCheap(ctx context.Context, atlas *report.Atlas, title string, panels ...report.Panel) report.Section {
	if atlas.Model.NumStates() > maxTimedStates {
		return section(title, fmt.Sprintf("This is left out, since the model has more than %d states. The --values flag of solve and evaluate saves the occupancies.", maxTimedStates))
	}
	return atlas.Time(ctx, title, panels...)
}

func valueMeaning(m *mdp.Model) string {
	if m.Minimize() {
		return "A policy's cost is the total that it can expect to pay, with each step weighted by the discount. Lower is better."
	}
	return "A policy's value is the total reward that it can expect, with each step weighted by the discount. Higher is better."
}

// boundedValue writes a value with a bound that also allows for the digits that are left off.
func boundedValue(value, bound number) (text, within string) {
	size := math.Abs(float64(value))
	text = valueText(float64(value), max(float64(bound), min(size/1e6, 1e-3)))
	if math.IsInf(float64(value), 0) {
		return text, "unbounded"
	}
	written, _ := strconv.ParseFloat(text, 64) // It was just written as a number.
	return text, "within " + roundedToward(float64(bound)+math.Abs(written-float64(value))+size*0x1p-53, 1, 2)
}

func (f *valueFlags) explainValues(p *report.Page, m *mdp.Model, stopped string) {
	p.Caution = stopped != string(solve.Converged)
	p.Text = append(p.Text, prose(func(p *page) { f.explainStop(p, solve.Stop(stopped)) }), valueMeaning(m))
}

func (r *solveResult) illustrate(ctx context.Context, p *report.Page) {
	m, word := r.model, valueWord(r.model)
	value, within := boundedValue(r.StartValue, r.ErrorBound)
	p.Title, p.Answer = "the best policy", fmt.Sprintf("The optimal %s from the start is %s (%s).", word, value, within)
	p.Figures = []report.Figure{
		figure("Optimal "+word, value, "from the start"),
		figure("Error bound", roundedUp(float64(r.ErrorBound)), "proved in every state, before the value is rounded for this page"),
		figure(capital(word)+"s of the states", report.Number(float64(r.ValueRange.Lower))+" to "+report.Number(float64(r.ValueRange.Upper)), "over "+counted(r.States, "state", "states")),
	}
	r.cmd.explainValues(p, m, r.Stopped)
	atlas, policy, title := atlasFor(p, m), mdp.DeterministicPolicy(m, "optimal", r.solved.Pairs), "The policy and its "+word+"s"
	if r.cmd.Horizon != nil {
		title += ", at the first of " + counted(*r.cmd.Horizon, "step", "steps")
	}
	p.Sections = []report.Section{atlas.Values(title, word, report.Panel{Title: "policy found", Values: r.solved.Values, Policy: policy})}
	if r.cmd.Horizon == nil {
		p.Sections = append(p.Sections, timeIfCheap(ctx, atlas, "Where it spends its time", report.Panel{Title: "policy found", Policy: policy}))
	}
}

// better orders values from the best to the worst.
func better(a, b number, minimize bool) int {
	if minimize {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(b, a)
}

func (r *evaluateResult) illustrate(ctx context.Context, p *report.Page) {
	m, word := r.model, valueWord(r.model)
	order := make([]int, len(r.Policies))
	for k := range order {
		order[k] = k
	}
	slices.SortStableFunc(order, func(a, b int) int { return better(r.Policies[a].StartValue, r.Policies[b].StartValue, m.Minimize()) })
	best := r.Policies[order[0]]
	value, within := boundedValue(best.StartValue, best.ErrorBound)
	p.Title, p.Answer = "the "+word+"s of given policies", fmt.Sprintf("Policy %s has a %s of %s from the start (%s).", brief(best.Name), word, value, within)
	if len(order) > 1 {
		if next := r.Policies[order[1]]; math.Abs(float64(best.StartValue-next.StartValue)) > float64(best.ErrorBound+next.ErrorBound) {
			p.Answer += fmt.Sprintf(" It is the best of the %d.", len(order))
		} else {
			p.Answer += fmt.Sprintf(" It ties for the best of the %d, within the bounds.", len(order))
		}
	}
	p.Figures = []report.Figure{figure(capital(word)+" of "+brief(best.Name), value, "from the start"), figure("Error bound", roundedUp(float64(best.ErrorBound)), "proved in every state, before the value is rounded for this page")}
	r.cmd.explainValues(p, m, r.Stopped)
	ranking := report.Ranges{Axis: report.Axis{Label: word + " from the start"}, Caption: "The best comes first. The bounds are proved."}
	var panels []report.Panel
	title, stationary := "The policies and their "+word+"s", r.cmd.Horizon == nil
	for _, k := range order {
		policy := r.Policies[k]
		value, within := boundedValue(policy.StartValue, policy.ErrorBound)
		x, bound := float64(policy.StartValue), float64(policy.ErrorBound)
		ranking.Rows = append(ranking.Rows, report.Range{Name: policy.Name, Text: value + " (" + within + ")", Value: x, Lower: x - bound, Upper: x + bound})
		panels, stationary = append(panels, report.Panel{Title: policy.Name, Values: r.values[k], Policy: r.schedules[k].At(0)}), stationary && r.schedules[k].Steps() == 0
	}
	if len(order) > 1 {
		p.Sections = append(p.Sections, section("The policies, compared", "", ranking))
	}
	if !stationary {
		title += ", at the first step"
	}
	atlas := atlasFor(p, m)
	if p.Sections = append(p.Sections, atlas.Values(title, word, panels...)); stationary {
		p.Sections = append(p.Sections, timeIfCheap(ctx, atlas, timeTitle, panels...))
	}
}

func (r *improveResult) illustrate(ctx context.Context, p *report.Page) {
	m, word, gap := r.model, valueWord(r.model), roundedUp(float64(r.Gap))
	p.Title = "a policy, improved step by step"
	p.Answer = fmt.Sprintf("%s took the %s from %.6g to %.6g in %s. That is at most %s from the optimum.",
		strings.ToUpper(r.Method), word, r.History[0].StartValue, r.StartValue, counted(r.Updates, "update", "updates"), gap)
	p.Caution = r.open() || r.Stopped == string(improve.Cycle)
	value, within := boundedValue(r.StartValue, r.ErrorBound)
	p.Figures = []report.Figure{
		figure(capital(word)+" from the start", value, "proved, "+within),
		figure("Optimum", fmt.Sprintf("%.6g", r.Optimum), "the best of all policies"), figure("Gap to the optimum", "at most "+gap, "proved"),
	}
	p.Text = []string{valueMeaning(m), prose(r.explainStop), prose(r.countSafeSteps)}
	values, advantages, steps := report.Series{Name: strings.ToUpper(r.Method)}, report.Series{}, report.Series{}
	for k, i := range r.History {
		values.X, values.Y = append(values.X, float64(k)), append(values.Y, float64(i.StartValue))
		if !math.IsNaN(float64(i.Advantage)) {
			advantages.X, advantages.Y = append(advantages.X, float64(k)), append(advantages.Y, float64(i.Advantage))
		}
		if i.Step > 0 {
			steps.X, steps.Y = append(steps.X, float64(k)), append(steps.Y, float64(i.Step))
		}
		values.Lower, values.Upper = append(values.Lower, float64(i.StartValue-i.ErrorBound)), append(values.Upper, float64(i.StartValue+i.ErrorBound))
	}
	few, updates := len(r.History) <= 30, report.Axis{Label: "updates", Whole: true, Include: []float64{0, float64(r.Updates)}}
	values.Dots, advantages.Dots, steps.Dots = few, few, few
	advantage := "advantage"
	if r.cmd.Samples != nil {
		advantage = "estimated advantage"
	}
	pictures := []report.Picture{report.Chart{
		Title: capital(word) + " after each update", X: updates, Y: report.Axis{Label: word + " from the start"}, Series: []report.Series{values},
		Levels: []report.Level{{Name: fmt.Sprintf("optimum, %.6g", r.Optimum), Value: float64(r.Optimum)}}, Caption: "These come from the model, not from samples.",
	}}
	if len(advantages.X) > 0 {
		pictures = append(pictures, report.Chart{
			Title: "Room left to improve", X: updates, Y: sizeAxis(advantage, advantages.Y), Series: []report.Series{advantages},
			Caption: "The advantage is what a step of the best policy on offer gains, on average, over the current one.",
		})
	}
	if len(steps.X) > 0 && r.Method != string(improve.API) {
		pictures = append(pictures, report.Chart{
			Title: "Size of each step", X: updates, Y: sizeAxis("step", steps.Y), Series: []report.Series{steps}, Caption: "A step of 1 replaces the policy; a smaller one mixes the new with the old.",
		})
	}
	p.Sections = []report.Section{section("Progress", "", pictures...)}
	atlas := atlasFor(p, m)
	if found, err := solve.Evaluate(ctx, m, r.policy, solve.Options{}); err == nil && found.Stopped == solve.Converged {
		p.Sections = append(p.Sections, atlas.Values("The improved policy and its "+word+"s", word, report.Panel{Title: "improved policy", Values: found.Values, Policy: r.policy}))
	} else {
		p.Sections = append(p.Sections, section("The improved policy", "This is left out, since its "+word+"s were not worked out to the usual tolerance in time."))
	}
}

// sizeAxis is logarithmic for sizes that are all positive and far apart, and otherwise holds 0.
func sizeAxis(label string, sizes []float64) report.Axis {
	least := slices.Min(sizes)
	return report.Axis{Label: label, Log: least > 1e-12*slices.Max(sizes) && slices.Max(sizes) > 50*least, Include: []float64{0}}
}

func (v valueResult) row(name, verdict string) report.Range {
	if v.CannotTell != "" {
		return report.Bounds(name, "cannot tell", math.NaN(), math.NaN())
	}
	estimate, bounds := v.cells()
	lower, upper := v.Interval.floats()
	return report.Range{Name: name, Text: estimate + " (" + bounds + ")" + verdict, Value: float64(v.Estimate), Lower: lower, Upper: upper}
}

func (r *estimateResult) illustrate(_ context.Context, p *report.Page) {
	word, level := "value", fmt.Sprintf("%.6g%%", 100*r.Confidence)
	if r.minimize {
		word = "cost"
	}
	p.Title, p.Caution = "what a log says about other policies", r.Stopped != "done"
	p.Text = []string{fmt.Sprintf("These are estimates from %s, by the %s method. Each interval is meant to hold the true %s in %s of such logs. It is approximate, not a proved bound.",
		counted(r.Episodes, "logged episode", "logged episodes"), r.Method, word, level)}
	p.Settings = []report.Setting{{Name: "discount", Value: fmt.Sprint(r.Discount)}, {Name: "method", Value: string(r.Method)}}
	values := report.Ranges{Axis: report.Axis{Label: "estimated " + word}, Caption: "A dot is an estimate, and its bar the " + level + " interval."}
	support := report.Table{Header: []string{"policy", "effective samples", "largest weight"}}
	var told []policyEstimate
	for k, policy := range r.Policies {
		values.Rows = append(values.Rows, policy.row(policy.Name, ""))
		support.Rows = append(support.Rows, report.Cells(policy.Name, roundedDown(float64(policy.EffectiveSamples)), roundedUp(float64(policy.LargestWeight))))
		if policy.CannotTell == "" {
			told = append(told, policy)
		} else if k-len(told) < 5 {
			p.Text = append(p.Text, fmt.Sprintf("For %s, cannot tell: %s.", brief(policy.Name), policy.CannotTell))
		}
	}
	if p.Answer = fmt.Sprintf("Cannot tell: this log supports no estimate of the %s.", word); len(told) > 0 {
		best := slices.MinFunc(told, func(a, b policyEstimate) int { return better(a.Estimate, b.Estimate, r.minimize) })
		estimate, bounds := best.cells()
		p.Answer = fmt.Sprintf("Policy %s has an estimated %s of %s (%s interval: %s).", brief(best.Name), word, estimate, level, bounds)
		if len(told) > 1 {
			p.Answer += fmt.Sprintf(" That is the best of %d estimates.", len(told))
			p.Text = append(p.Text, "The best estimate need not belong to the best policy, and picking it flatters it. The differences below say what is shown.")
		}
		if untold := len(r.Policies) - len(told); untold > 0 {
			p.Answer += fmt.Sprintf(" For %s, the log cannot tell.", counted(untold, "other", "others"))
		}
		p.Figures = []report.Figure{figure(capital(word)+" of "+brief(best.Name), estimate, "estimate"), figure(level+" interval", bounds, "approximate, not proved")}
		p.Sections = append(p.Sections, section("Estimates", "", values))
	}
	p.Figures = append(p.Figures, figure("Episodes", fmt.Sprint(r.Episodes), "with "+counted(r.Steps, "step", "steps")+" in all"))
	if slices.ContainsFunc(r.Differences, func(d differenceResult) bool { return d.CannotTell == "" }) {
		baseline := brief(r.Differences[0].Baseline)
		differences := report.Ranges{Axis: report.Axis{Label: "difference in " + word}, Level: &report.Level{Name: "no difference"}}
		for _, d := range r.Differences {
			differences.Rows = append(differences.Rows, d.row(d.Policy, ": "+r.verdict(d.Interval)))
		}
		p.Sections = append(p.Sections, section("Compared with "+baseline,
			"Differences are paired on the same episodes, so they can be clear where the intervals above overlap. Each interval holds singly, with no correction for their number.", differences))
	}
	p.Sections = append(p.Sections, section("How much the log is worth",
		"Effective samples say about how many episodes of the policy's own the log is worth. A large weight means that a few episodes decide the estimate.", support))
}
