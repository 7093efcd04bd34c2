package report_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/report"
	"github.com/polycover/polycover/solve"
)

func Example() {
	ctx := context.Background()
	m, err := builtin.Load(ctx, "cliff")
	if err != nil {
		log.Fatal(err)
	}
	solved, err := solve.Solve(ctx, m, solve.Options{})
	if err != nil {
		log.Fatal(err)
	}
	atlas := report.NewAtlas(m)
	best := report.Panel{Title: "optimal", Values: solved.Values, Policy: mdp.DeterministicPolicy(m, "optimal", solved.Pairs)}
	page := report.Page{
		Title:    "Cliff walking",
		Answer:   "The best walk is worth about " + report.Number(solved.StartValue) + ".",
		Sections: []report.Section{atlas.Values("The policy", "value", best), atlas.Time(ctx, "Where it goes", best)},
	}
	var html strings.Builder // or a file
	if err := page.WriteHTML(&html); err != nil {
		log.Fatal(err)
	}
	fmt.Println(page.Answer)
	fmt.Println(strings.Count(html.String(), `class="map"`), "maps of", atlas.Grid.Width, "by", atlas.Grid.Height)
	// Output:
	// The best walk is worth about -9.733.
	// 2 maps of 12 by 4
}
