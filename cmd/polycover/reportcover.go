package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
	"github.com/polycover/polycover/radius"
	"github.com/polycover/polycover/report"
)

const radiusMeaning = "The radius is the most data that can be lost by logging with these policies instead of the one you later ask about. " +
	"It holds for any policy and any reward: N logged episodes count for at least N/radius. Lower is better, and 1 is perfect."

// worth puts a proved radius in plain words.
func worth(upper number) string {
	if math.IsInf(float64(upper), 1) {
		return ""
	}
	return fmt.Sprintf("Whichever policy you later ask about, %s episodes logged with the closest of these are worth at least 100 of its own.", roundedUp(math.Ceil(100*float64(upper))))
}

func (i interval) floats() (lower, upper float64) { return float64(i.Lower), float64(i.Upper) }

// boundsText rounds both ends outwards.
func boundsText(bounds interval) string {
	switch lower, upper := bounds.floats(); {
	case math.IsInf(lower, 1):
		return "infinite"
	case math.IsInf(upper, 1):
		return "at least " + roundedDown(lower)
	case roundedDown(lower) == roundedUp(upper):
		return roundedUp(upper)
	default:
		return roundedDown(lower) + " to " + roundedUp(upper)
	}
}

func boundsRow(name string, bounds interval) report.Range {
	return report.Bounds(name, boundsText(bounds), float64(bounds.Lower), float64(bounds.Upper))
}

func atLeast(lower number) interval { return interval{lower, number(math.Inf(1))} }

// lead begins a page with the verdict on sigma, if one was asked for, and the answer.
func (f *coverFields) lead(p *report.Page, answer string, values ...any) {
	verdict := map[radius.Status]string{
		radius.Covered: "Sigma %v is met. ", radius.Uncovered: "Sigma %v is not met. ", radius.Undecided: "Sigma %v is undecided. ",
	}[f.Status]
	if p.Answer, p.Caution = fmt.Sprintf(answer, values...), f.exit() != nil; verdict != "" {
		p.Answer = fmt.Sprintf(verdict, f.Sigma) + p.Answer
	}
	p.Text = append(p.Text, stopReasons[f.Stopped])
}

func (f *coverFields) sigmaLevel() *report.Level {
	if f.Sigma == 0 {
		return nil
	}
	return &report.Level{Name: fmt.Sprintf("sigma %v, the radius asked for", f.Sigma), Value: f.Sigma}
}

func (f *coverFields) radii(title string, rows ...report.Range) report.Ranges {
	picture := report.Ranges{Title: title, Axis: report.Axis{Label: "radius", Log: true, Include: []float64{1, 2}}, Rows: rows, Level: f.sigmaLevel()}
	picture.Caption = "Each true radius is proved to lie on its bar."
	if slices.ContainsFunc(rows, func(row report.Range) bool { return math.IsInf(row.Upper, 1) }) {
		picture.Caption += " An arrow has no upper bound."
	}
	return picture
}

func (f *coverFields) coverFigures(radiusText string, upper number) []report.Figure {
	figures := []report.Figure{figure("Radius", radiusText, "proved"), figure("Policies", fmt.Sprint(f.Policies), fmt.Sprintf("for %d state–action pairs", f.Pairs))}
	if episodes := radius.Episodes(float64(upper), summaryError); !math.IsInf(episodes, 1) {
		figures = append(figures, figure("Enough episodes", roundedUp(episodes), "for a standard error of 1% of the largest possible value"))
	}
	return figures
}

func policyPanels(policies ...*mdp.Policy) (panels []report.Panel) {
	for _, policy := range policies {
		panels = append(panels, report.Panel{Title: "policy " + policy.Name(), Policy: policy})
	}
	return panels
}

const timeTitle = "Where each policy spends its time"

// divergences finds how far each target is from its closest member, in plain floating point.
func divergences(ctx context.Context, m *mdp.Model, members, targets []*mdp.Policy) (distances []float64, closest []int, err error) {
	space, err := mdp.NewSpace(m)
	if err != nil {
		return nil, nil, err
	}
	evaluator, err := mdp.NewEvaluator(ctx, space)
	if err != nil {
		return nil, nil, err
	}
	var centres [][]float64
	for i, policy := range slices.Concat(members, targets) {
		weights, err := space.Weights(policy)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, nil, err
		}
		evaluator.SetPolicy(space.Shares(weights))
		occupancy := evaluator.Occupancy(make([]float64, space.NumPairs()))
		if i < len(members) {
			centres = append(centres, occupancy)
			continue
		}
		least, at := math.Inf(1), 0
		for k, centre := range centres {
			if distance := mdp.Divergence(occupancy, centre); distance < least {
				least, at = distance, k
			}
		}
		distances, closest = append(distances, least), append(closest, at)
	}
	return distances, closest, nil
}

// witnessSection sets the worst-covered policy beside the member that is closest to it.
func witnessSection(ctx context.Context, atlas *report.Atlas, members []*mdp.Policy, witness *mdp.Policy, lower number) report.Section {
	if witness == nil {
		return report.Section{}
	}
	panels, text := []report.Panel{{Title: "worst covered", Policy: witness}}, "No policy here can judge this one, since each misses a pair that it takes."
	if !math.IsInf(float64(lower), 1) {
		text = fmt.Sprintf("Of the policies that the search met, this one loses the most data: a factor of at least %s, even with the closest logs.", roundedDown(float64(lower)))
		if _, closest, err := divergences(ctx, atlas.Model, members, []*mdp.Policy{witness}); err == nil {
			panels = append(panels, report.Panel{Title: "closest: policy " + members[closest[0]].Name(), Policy: members[closest[0]]})
		}
	}
	s := atlas.Time(ctx, "The worst-covered policy", panels...)
	s.Text = text + " " + s.Text
	return s
}

// ladderChart plots proved radii against the number of policies.
func (f *coverFields) ladderChart(name string, ladder []rung) report.Chart {
	found := report.Series{Name: name, Dots: true}
	for _, step := range ladder {
		found.X, found.Y = append(found.X, float64(step.Policies)), append(found.Y, step.Upper)
	}
	chart := report.Chart{
		Title: "Radius against the number of policies", Series: []report.Series{found},
		X: report.Axis{Label: "policies, K", Whole: true, Include: []float64{1}}, Y: report.Axis{Label: "radius", Log: true},
	}
	if level := f.sigmaLevel(); level != nil {
		chart.Levels = append(chart.Levels, *level)
	}
	return chart
}

func (r *compressResult) illustrate(ctx context.Context, p *report.Page) {
	p.Title = "a few policies whose data can judge every policy"
	r.lead(p, "A radius of at most %s is proved with %s.", roundedUp(float64(r.Radius.Upper)), policyCount(r.Policies))
	p.Figures = append(r.coverFigures(boundsText(r.Radius), r.Radius.Upper), figure("Uniform logging", boundsText(atLeast(r.Uniform)), "its radius, proved"))
	p.Text = append(p.Text, worth(r.Radius.Upper), radiusMeaning, "The search is local, so a better cover may exist. What is proved is the radius of this one.")
	if r.Status == radius.Undecided {
		p.Text = append(p.Text, fmt.Sprintf("The search did not reach sigma %v. Any cover that does needs at least %s, and perhaps far more.", r.Sigma, policyCount(r.Needed)))
	}
	if r.PSCA != nil {
		p.Text = append(p.Text, fmt.Sprintf("PSCA's own figures are estimates, not bounds: the game's value is %.4g, and the linear bound %.4g. It ended %s.",
			r.PSCA.Game, r.PSCA.Linear, equilibriumText(r.cover.PSCA.Equilibrium)))
	}
	chart, floor := r.ladderChart("best cover found: at most (proved)", r.Ladder), report.Series{Name: "any cover: at least (proved)"}
	for k := 1; k <= r.Policies; k++ {
		floor.X, floor.Y = append(floor.X, float64(k)), append(floor.Y, max(1, float64(r.BestSingle)/float64(k)))
	}
	chart.Series, chart.Caption = append(chart.Series, floor), "For each K, the best possible radius lies between the two solid lines."
	if uniform := boundsText(atLeast(r.Uniform)); r.Uniform < 20*max(r.BestSingle, r.Radius.Upper) {
		chart.Levels = append(chart.Levels, report.Level{Name: "uniform logging: " + uniform, Value: float64(r.Uniform)})
	} else {
		chart.Caption += " Uniform logging is far above the chart, at " + strings.TrimPrefix(uniform, "at least ") + " or more."
	}
	atlas := atlasFor(p, r.model)
	p.Sections = []report.Section{
		section("What more policies buy", "", chart, r.radii("Ways to log, compared",
			boundsRow("this cover", r.Radius), boundsRow("any one policy", atLeast(r.BestSingle)), boundsRow("uniform logging", atLeast(r.Uniform)))),
		atlas.Time(ctx, timeTitle, policyPanels(r.cover.Policies...)...),
		witnessSection(ctx, atlas, r.cover.Policies, r.cover.Witness, r.Radius.Lower),
	}
}

func (r *checkResult) illustrate(ctx context.Context, p *report.Page) {
	p.Title = "how well given policies cover all others"
	r.lead(p, "With %s, the radius is %s.", policyCount(r.Policies), boundsText(r.Radius))
	p.Figures, p.Text = r.coverFigures(boundsText(r.Radius), r.Radius.Upper), append(p.Text, worth(r.Radius.Upper), radiusMeaning, r.caveat())
	if math.IsInf(float64(r.Radius.Lower), 1) {
		p.Caution = true
	} else {
		p.Sections = append(p.Sections, section("The radius", "", r.radii("", boundsRow("these policies", r.Radius))))
	}
	if len(r.Missed) > 0 {
		missed := report.Table{Header: []string{"policy", "pairs missed", "such as"}}
		for _, miss := range r.Missed {
			missed.Rows = append(missed.Rows, report.Cells(miss.Policy, fmt.Sprint(miss.Count), miss.examples()))
		}
		p.Sections = append(p.Sections, section("Actions that are never taken",
			"A policy that never takes some action in some state cannot lower the radius. Give every action some probability to mend that.", missed))
	}
	atlas := atlasFor(p, r.model)
	worst := witnessSection(ctx, atlas, r.members, r.witness, r.Radius.Lower)
	if len(r.Exposures) > 0 && r.witness != nil {
		exposed := report.Table{Title: "Where the data is lost", Header: []string{"state", "action", "worst covered's time", "closest's time", "part of the radius"}}
		for _, e := range r.Exposures[:min(len(r.Exposures), 8)] {
			row := report.Cells(e.State, e.Action, report.Percent(e.Witness), report.Percent(max(e.Member, proof.MinOccupancy)))
			exposed.Rows = append(exposed.Rows, append(row, report.Cell{Text: report.Percent(e.Share), Shade: 0.8 * e.Share}))
		}
		worst.Pictures = append(worst.Pictures, exposed)
	}
	p.Sections = append(p.Sections, atlas.Time(ctx, timeTitle, policyPanels(r.members...)...), worst)
}

func (r *verifyResult) illustrate(ctx context.Context, p *report.Page) {
	p.Title = "a proof, replayed"
	if upper := roundedUp(float64(r.Radius.Upper)); r.Accepted {
		r.lead(p, "The proof is accepted: a radius of at most %s is proved for %s.", upper, policyCount(r.Policies))
		p.Figures = r.coverFigures("at most "+upper, r.Radius.Upper)
		p.Text = append(p.Text, worth(r.Radius.Upper), radiusMeaning, "A proof bounds the radius from above only. The true radius may be lower; check narrows it from both sides.")
		p.Sections = append(p.Sections, section("The radius", "", r.radii("", boundsRow("these policies", interval{1, r.Radius.Upper}))))
	} else {
		p.Answer, p.Caution = "The proof is rejected, so it shows nothing about these policies.", true
		p.Text = []string{r.Reason, "A proof holds only for the model, discount, start and policies that it was made with."}
	}
	p.Sections = append(p.Sections, atlasFor(p, r.model).Time(ctx, timeTitle, policyPanels(r.members...)...))
}

func (r *inspectResult) illustrate(ctx context.Context, p *report.Page) {
	m := r.model
	p.Title = "what was read from a model"
	p.Answer = fmt.Sprintf("The model has %s and %s.", counted(r.States, "state", "states"), counted(r.Actions, "action", "actions"))
	p.Figures = []report.Figure{
		figure("State–action pairs", fmt.Sprint(r.Pairs), "within reach of the start"), figure("Transitions", fmt.Sprint(r.Transitions), "with a chance above 0"),
	}
	facts, atlas := report.Table{}, atlasFor(p, m)
	for _, row := range r.facts() {
		facts.Rows = append(facts.Rows, report.Cells(fmt.Sprint(row[0]), fmt.Sprint(row[1])))
	}
	p.Sections = []report.Section{section("What was read", "", facts)}
	if atlas.Grid != nil {
		p.Sections = append(p.Sections, section("The map", "", report.Maps{Grid: atlas.Grid, Panels: []report.Panel{{}}}))
	}
	if r.Single != nil {
		p.Answer += fmt.Sprintf(" One policy is enough for any sigma from %s up.", roundedUp(float64(r.Single.Upper)))
		p.Figures = append(p.Figures, figure("Radius of the best single policy", boundsText(*r.Single), "proved"))
		p.Text = append(p.Text, "Sigma is the radius that you ask compress for. "+strings.Replace(radiusMeaning, "these policies", "a few fixed policies", 1))
		rows := []report.Range{boundsRow("the best single policy", *r.Single)}
		if r.Uniform > 0 {
			rows = append(rows, boundsRow("uniform logging", atLeast(r.Uniform)))
		}
		p.Sections = append(p.Sections, section("Useful values of sigma", "Below the best single policy's radius, a cover needs several policies.", new(coverFields).radii("", rows...)))
	}
	if r.Discount != nil {
		p.Sections = append(p.Sections, timeIfCheap(ctx, atlas, "Where acting at random spends its time", report.Panel{Title: "uniform policy", Policy: mdp.UniformPolicy(m)}))
	}
}
