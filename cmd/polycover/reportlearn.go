package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/report"
)

// curveSeries spaces a curve's points a stride apart, and multiplies them by a scale.
func curveSeries(name string, curve []band, stride, scale float64) report.Series {
	s := report.Series{Name: name}
	for i, b := range curve {
		s.X, s.Y = append(s.X, float64(i+1)*stride), append(s.Y, scale*float64(b.Mean))
		s.Lower, s.Upper = append(s.Lower, scale*float64(b.Lower)), append(s.Upper, scale*float64(b.Upper))
	}
	return s
}

func (b band) row(name string) report.Range {
	row := report.Range{Name: name, Text: b.text(), Value: float64(b.Mean), Lower: float64(b.Lower), Upper: float64(b.Upper)}
	if math.IsInf(row.Upper, 1) { // One run has no interval.
		row.Lower, row.Upper = row.Value, row.Value
	}
	return row
}

// text writes the mean to the second digit of its interval.
func (b band) text() string {
	switch mean, half := float64(b.Mean), float64(b.Upper-b.Mean); {
	case mean*0 != 0:
		return report.Number(mean)
	case half*0 != 0:
		return fmt.Sprintf("%.6g", mean)
	case half <= 1e-9*math.Abs(mean):
		return fmt.Sprintf("%.6g in every run", mean)
	default:
		return valueText(mean, half/10) + " ± " + roundedToward(half, 1, 2)
	}
}

// explainRuns says how far the figures can be trusted, and returns a short form of that.
func explainRuns(p *report.Page, runs int, stopped string) (basis string) {
	short := prose(func(p *page) { explainShortRun(p, stopped) })
	p.Caution, p.Text = short != "", append(p.Text, short)
	if runs == 1 {
		p.Text = append(p.Text, "This is one run, so nothing here says how much another seed would differ. --runs 10 gives means with 95% bands.")
		return "one run"
	}
	p.Text = append(p.Text, fmt.Sprintf("Figures are means of %d runs. Bands, bars and ± are 95%% confidence intervals of those means: estimates, not proved bounds. "+
		"Where two methods' intervals overlap, their order may be chance.", runs))
	return fmt.Sprintf("mean of %d runs", runs)
}

func (r *learnResult) illustrate(_ context.Context, p *report.Page) {
	m, word, predicts := r.course.model, "value", r.cmd.Policy != ""
	if m != nil {
		word, p.Text = valueWord(m), []string{valueMeaning(m)}
	}
	p.Title = "what learners learned"
	basis := explainRuns(p, r.Runs, r.Stopped)
	scores := report.Ranges{Axis: report.Axis{Label: word + " from the start"}}
	if predicts {
		r.leadPrediction(p, &scores, basis)
	} else {
		r.leadControl(p, &scores, word, basis)
	}
	curves := report.Chart{
		X: report.Axis{Label: "% of the run's budget", Include: []float64{0}}, Y: report.Axis{Label: "discounted return"}, Title: "Return while learning",
		Caption: "This is what episodes paid as they were played, exploration included, so it can stay short of the final policy's " + word + ".",
	}
	if scores.Level != nil {
		curves.Levels = []report.Level{*scores.Level}
	}
	points := min(learn.CurvePoints, cmp.Or(r.cmd.Steps, learn.CurvePoints), cmp.Or(r.cmd.Episodes, learn.CurvePoints))
	for _, method := range r.Methods {
		if len(method.Curve) > 0 {
			curves.Series = append(curves.Series, curveSeries(method.Method, method.Curve, 100/float64(points), 1))
		}
	}
	if predicts {
		curves.Caption = "This is what the policy's episodes paid: the data that the methods learned from."
	}
	if len(curves.Series) > 0 {
		p.Sections = append(p.Sections, section("Learning curves", "", curves))
	}
	if m != nil {
		p.Sections = append(p.Sections, r.firstLesson(atlasFor(p, m), word))
	}
}

func (r *learnResult) leadControl(p *report.Page, scores *report.Ranges, word, basis string) {
	m := r.course.model
	best := slices.MinFunc(r.Methods, func(a, b learnedMethod) int {
		return better(a.StartValue.Mean, b.StartValue.Mean, m != nil && m.Minimize())
	})
	p.Answer = fmt.Sprintf("%s learned a policy with a %s of %s", best.Method, word, best.StartValue.text())
	if len(r.Methods) > 1 {
		p.Answer += fmt.Sprintf(", the best score of %d methods", len(r.Methods))
	}
	p.Figures = []report.Figure{figure(capital(word)+" learned by "+best.Method, best.StartValue.text(), basis)}
	if p.Answer += "."; m == nil {
		p.Answer += " That is an estimate from trial episodes."
	} else {
		optimum := fmt.Sprintf("%.6g", r.OptimalValue)
		p.Answer, p.Figures = p.Answer+" The optimum is "+optimum+".", append(p.Figures, figure("Optimum", optimum, "from solving the model"))
		scores.Level, scores.Caption = &report.Level{Name: "optimum, " + optimum, Value: float64(r.OptimalValue)}, "Each run's final policy is scored on the model itself, with no sampling."
	}
	p.Figures = append(p.Figures, figure("Steps", fmt.Sprint(best.Steps), "in its first run"))
	for _, method := range r.Methods {
		if scores.Rows = append(scores.Rows, method.StartValue.row(method.Method)); method.StochasticValue != nil && !r.cmd.Stochastic {
			scores.Rows = append(scores.Rows, method.StochasticValue.row(method.Method+", softmax"))
		}
	}
	p.Sections = append(p.Sections, section("The final policies", "", *scores))
}

func (r *learnResult) leadPrediction(p *report.Page, scores *report.Ranges, basis string) {
	best := slices.MinFunc(r.Methods, func(a, b learnedMethod) int { return cmp.Compare(a.RMSError.Mean, b.RMSError.Mean) })
	word, exact := valueWord(r.course.model), fmt.Sprintf("%.6g", r.StartValue)
	p.Answer = fmt.Sprintf("%s estimates the policy's %s from the start as %s. The exact %[2]s is %[4]s.", best.Method, word, best.Estimate.text(), exact)
	p.Figures = []report.Figure{
		figure("Estimate by "+best.Method, best.Estimate.text(), basis), figure("Exact "+word, exact, "from the model"), figure("RMS error", best.RMSError.text(), basis),
	}
	scores.Title, scores.Level = "Estimate from the start", &report.Level{Name: "exact, " + exact, Value: float64(r.StartValue)}
	misses := report.Ranges{Title: "Error over all states", Axis: report.Axis{Label: "RMS error", Include: []float64{0}}, Caption: "States count as much as the policy visits them."}
	for _, method := range r.Methods {
		scores.Rows, misses.Rows = append(scores.Rows, method.Estimate.row(method.Method)), append(misses.Rows, method.RMSError.row(method.Method))
	}
	p.Sections = append(p.Sections, section("The predictions", "", *scores, misses))
}

// firstLesson shows what -o saves.
func (r *learnResult) firstLesson(atlas *report.Atlas, word string) report.Section {
	l, method := r.first, r.Methods[0].Method
	if r.cmd.Policy != "" {
		return atlas.Values("The first run's estimates, and the truth", word, report.Panel{Title: method, Values: l.estimates}, report.Panel{Title: "exact", Values: l.values})
	}
	policy := l.softmax
	if !r.cmd.Stochastic || policy == nil {
		policy = mdp.DeterministicPolicy(atlas.Model, "learned", l.pairs)
	}
	return atlas.Values("The first run's policy, and its exact "+word+"s", word, report.Panel{Title: method, Values: l.values, Policy: policy})
}

func (r *banditResult) illustrate(_ context.Context, p *report.Page) {
	best := slices.MinFunc(r.Methods, func(a, b banditMethod) int { return cmp.Compare(a.Regret.Mean, b.Regret.Mean) })
	p.Title, p.Answer = "the price of finding the best arm", fmt.Sprintf("Over %s, %s had a regret of %s", counted(r.Steps, "pull", "pulls"), best.Method, best.Regret.text())
	if len(r.Methods) > 1 {
		p.Answer += fmt.Sprintf(", the least of %d methods", len(r.Methods))
	}
	p.Answer, p.Text = p.Answer+".", []string{"Regret is the expected reward that was given up by not pulling the best arm every time. Lower is better."}
	basis, bestMean := explainRuns(p, r.Runs, r.Stopped), fmt.Sprintf("%.6g", r.BestMean.Mean)
	p.Figures = []report.Figure{figure("Regret of "+best.Method, best.Regret.text(), basis), figure("Best arm's mean", bestMean, "for each pull")}
	pulls := report.Axis{Label: "pulls", Whole: true, Include: []float64{0}}
	regret := report.Chart{Title: "Regret so far", X: pulls, Y: report.Axis{Label: "regret", Include: []float64{0}}}
	reward := report.Chart{
		Title: "Reward", X: pulls, Y: report.Axis{Label: "mean reward of a pull"}, Levels: []report.Level{{Name: "best arm, " + bestMean, Value: float64(r.BestMean.Mean)}},
	}
	hits := report.Chart{Title: "Pulls of the best arm", X: pulls, Y: report.Axis{Label: "% of pulls", Include: []float64{0, 100}}}
	totals := report.Ranges{Axis: report.Axis{Label: "regret", Include: []float64{0}}}
	stride := float64(r.cmd.Steps) / float64(min(r.cmd.Steps, learn.CurvePoints))
	for _, method := range r.Methods {
		share := curveSeries(method.Method, method.BestCurve, stride, 100)
		for i, upper := range share.Upper {
			if !math.IsInf(upper, 1) {
				share.Lower[i], share.Upper[i] = max(share.Lower[i], 0), min(upper, 100)
			}
		}
		regret.Series = append(regret.Series, curveSeries(method.Method, method.RegretCurve, stride, 1))
		reward.Series = append(reward.Series, curveSeries(method.Method, method.Curve, stride, 1))
		hits.Series, totals.Rows = append(hits.Series, share), append(totals.Rows, method.Regret.row(method.Method))
	}
	p.Sections = []report.Section{section("Regret at the end", "", totals), section("Curves", "", regret, reward, hits), r.armSection()}
}

func (r *banditResult) armSection() report.Section {
	if len(r.Arms) == 0 {
		return report.Section{}
	}
	table, order := report.Table{Header: []string{"arm", "true mean"}, Caption: "Each method's column gives its share of the pulls. The most pulled arms come first."}, make([]int, len(r.Arms))
	pulled := make([]float64, len(r.Arms))
	for _, method := range r.Methods {
		table.Header = append(table.Header, method.Method)
		for arm, pulls := range method.Pulls {
			order[arm], pulled[arm] = arm, pulled[arm]+pulls
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(pulled[b], pulled[a]) })
	for _, arm := range order {
		row := report.Cells(r.Arms[arm].Name, report.Number(r.Arms[arm].Mean))
		for _, method := range r.Methods {
			share := method.Pulls[arm] / float64(max(r.Steps, 1))
			row = append(row, report.Cell{Text: report.Percent(share), Shade: 0.8 * share})
		}
		table.Rows = append(table.Rows, row)
	}
	return section("Where the pulls went", "", table)
}
