package geometry

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/radius"
)

type rows = [][]float64

func problem(centres, vertices rows) *Problem { return fixture.Must(NewProblem(centres, vertices)) }

func near(t *testing.T, what string, got, want []float64) {
	t.Helper()
	if !floats.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-6 }) {
		t.Errorf("%s: got %.9f, want %v", what, got, want)
	}
}

var (
	appendix = problem(rows{{0.39, 0.61}, {0.94, 0.06}, {0.06, 0.94}, {0.76, 0.24}}, nil)
	// printed has the appendix's rounded coefficients, which are no distribution's reciprocals.
	printed = &Problem{coordinates: 2, weights: rows{{2.57, 1.63}, {1.05, 18}, {18, 1.05}, {1.32, 4.09}}}
	// leftRight holds the occupancies of the four deterministic policies of a two-state MDP.
	leftRight   = rows{{0.95, 0, 0.05, 0}, {0, 0.05, 0, 0.95}, {0.5, 0, 0, 0.5}, {0, 0.5, 0.5, 0}}
	fourCentres = rows{{0.616, 0.154, 0.184, 0.046}, {0.4, 0.1, 0.1, 0.4}, {0.1, 0.4, 0.4, 0.1}, {0.046, 0.184, 0.154, 0.616}}
)

// leaning gives each group of coordinates a centre with so many times the mass there.
func leaning(n int, ratio float64, groups ...[]int) (centres rows) {
	for _, group := range groups {
		centre := slices.Repeat([]float64{1}, n)
		for _, i := range group {
			centre[i] = ratio
		}
		centres = append(centres, centre)
	}
	return centres
}

func singles(n int) (groups [][]int) {
	for i := range n {
		groups = append(groups, []int{i})
	}
	return groups
}

func TestKnownRadii(t *testing.T) {
	fano := [][]int{{0, 1, 3}, {1, 2, 4}, {2, 3, 5}, {3, 4, 6}, {4, 5, 0}, {5, 6, 1}, {6, 0, 2}}
	type test struct {
		name    string
		problem *Problem
		radius  float64
	}
	tests := []test{
		{"the appendix", appendix, 1.207046665},
		{"its printed coefficients", printed, 1.211356672},
		{"a closer centre overlooked", problem(rows{{0.6, 0.2, 0.2}, {0.1, 0.4, 0.5}, {0.8, 0.1, 0.1}}, nil), 2.5},
		{"a neighbour that the hint misses", problem(rows{{0.3, 0.2, 0.5}, {0.8, 0.1, 0.1}, {0.1, 0.1, 0.8}}, nil), 5},
		{"a negative root", problem(rows{{0.25, 0.75}, {0.7, 0.3}}, nil), 10.0 / 7},
		{"one centre", problem(rows{{0.2, 0.3, 0.5}}, nil), 5},
		{"a centre with a 0", problem(rows{{0.2, 0.8}, {1, 0}}, nil), 5},
		{"sides that the hint misses", problem(rows{{0.4, 0.6}, {0.6, 0.4}}, rows{{0.1, 0.9}, {0.9, 0.1}}), 1.375},
		{"sides off the origin", problem(rows{{0.5, 0.5}}, rows{{0.4, 0.6}, {0.6, 0.4}}), 1.04},
		{"a face", problem(rows{{0.5, 0.5, 0}}, rows{{1, 0, 0}, {0, 1, 0}}), 2},
		{"the Fano plane", problem(leaning(7, 7, fano...), nil), 25.0 / 7},
		{"four groups", problem(leaning(8, 3, []int{0, 1}, []int{2, 3}, []int{4, 5}, []int{6, 7}), nil), 4},
	}
	for n := 2; n <= 8; n++ {
		tests = append(tests, test{"a centre for each vertex", problem(leaning(n, 3, singles(n)...), nil), float64(n+2) / 3})
		tests = append(tests, test{"and the uniform one", problem(leaning(n, 3, append(singles(n), nil)...), nil), float64(n+2) / 3})
	}
	for _, test := range tests {
		for _, method := range []Method{BranchAndBound, FirstType, SecondType} {
			if test.problem.vertices != nil && method != BranchAndBound {
				continue
			}
			r := fixture.Must(test.problem.Check(t.Context(), Options{Method: method}))
			if r.Radius.Lower > test.radius+1e-9 || r.Radius.Upper < test.radius-1e-9 || r.Radius.Upper > r.Radius.Lower*(1+2e-8) ||
				method != BranchAndBound && math.Abs(r.Value-test.radius) > 1e-9 {
				t.Errorf("%s, by %s: %v around %v, want %v", test.name, method, r.Radius, r.Value, test.radius)
			}
		}
	}
}

func TestTheAppendixsMeetings(t *testing.T) {
	for p, want := range map[*Problem][]float64{
		appendix: {1.207047, 0.168062, 1.163576, 0.587268, 1.073361, 0.875676, 1.063830, 0, 1.063830, 1},
		printed:  {1.211357, 0.162394, 1.158313, 0.583828, 1.078067, 0.877715, 1.05, 0, 1.05, 1},
	} {
		var got []float64
		for _, tight := range [][]int{{0, 2}, {0, 3}, {1, 3}, {2, 4}, {1, 5}} {
			d := p.mix(p.newMeeting().solve(tight))
			got = append(got, p.distance(d), d[0])
		}
		near(t, "distances and places", got, want)
	}
}

func TestHintsAndNeighbours(t *testing.T) {
	for p, want := range map[*Problem]rows{
		appendix: {{0.535435, 0.050160, 0.248160}, {0.889362, 0.836, 0}, {0.713830, 0, 0.671}, {0.698355, 0.403260, 0.040260}},
		printed:  {{0.533008, 0.046294, 0.254008}, {0.875, 0.833333, 0}, {0.708589, 0, 0.674847}, {0.687065, 0.404211, 0.037532}},
	} {
		exact, _, err := p.Neighbours(t.Context())
		for j, hint := range fixture.Must(p.Hints(t.Context(), 1.1)) {
			near(t, "the linear program", append([]float64{hint.Value}, hint.Squares...), want[j])
			centres, sides := [][]int{{2, 3}, {3}, {0}, {0, 1}}[j], [][]int{nil, {1}, {0}, nil}[j]
			for _, got := range []Neighbourhood{hint, exact[j]} {
				if err != nil || !slices.Equal(got.Centres, centres) || !slices.Equal(got.Sides, sides) {
					t.Errorf("centre %d: %+v, %v", j, got, err)
				}
			}
		}
	}
	missing := problem(rows{{0.3, 0.2, 0.5}, {0.8, 0.1, 0.1}, {0.1, 0.1, 0.8}}, nil)
	hints := fixture.Must(missing.Hints(t.Context(), 3))
	near(t, "values", []float64{hints[0].Value, hints[1].Value, hints[2].Value}, []float64{1.422222, 1.125, 3.25})
	if exact, _, _ := missing.Neighbours(t.Context()); len(exact[0].Centres)+len(exact[0].Sides) <= len(hints[0].Centres)+len(hints[0].Sides) {
		t.Errorf("the hint %+v should miss some of %+v", hints[0], exact[0])
	}
	hints = fixture.Must(problem(rows{{0.4, 0.6}, {0.6, 0.4}}, rows{{0.1, 0.9}, {0.9, 0.1}}).Hints(t.Context(), 1.1))
	if near(t, "optima", slices.Concat(hints[0].Squares, hints[1].Squares), []float64{0, 0.44, 0.44, 0}); hints[0].Sides != nil || hints[1].Sides != nil {
		t.Errorf("the hints touch sides: %+v", hints)
	}
}

func TestReformulations(t *testing.T) {
	for sigma, want := range map[float64][]float64{1.1: {1.273115, 12.486952, 6.658905, 3.140900}, 1.25: {1.187597, 1.063830, 1.131516, 1.087212}} {
		r := fixture.Must(appendix.Check(t.Context(), Options{Method: Reformulation1, Sigma: sigma}))
		near(t, "the programs and the radius", append(r.Programs, r.Radius.Lower), append(want, 1.207047))
		if (r.Status == radius.Covered) != (sigma > 1.21) {
			t.Errorf("sigma %v: %s", sigma, r.Status)
		}
	}
	r := fixture.Must(appendix.Check(t.Context(), Options{Method: Reformulation2, Sigma: 1.1}))
	near(t, "the mass and its vector", []float64{r.Mass, r.Mass * r.Worst[0], r.Mass * r.Worst[1]}, []float64{0.954628, 0.160437, 0.794191})
	r = fixture.Must(problem(rows{{0.5, 0.5}}, rows{{0.4, 0.6}, {0.6, 0.4}}).Check(t.Context(), Options{Method: Reformulation2, Sigma: 1.1}))
	if near(t, "the mass on a polytope", []float64{r.Mass}, []float64{1.028442}); r.Status != radius.Covered {
		t.Errorf("%s, want covered", r.Status)
	}
}

func TestTheRelaxationIsLoose(t *testing.T) {
	for p, want := range map[*Problem][]float64{
		appendix:                           {1.207047, 2.258356},
		problem(rows{{1, 3}, {3, 1}}, nil): {4.0 / 3, 8.0 / 3},
		problem(leaning(4, 3, singles(4)...), nil): {2, 5},
		problem(fourCentres, leftRight):            {1.669093, 4.029018},
	} {
		exact, relaxed := fixture.Must(p.Check(t.Context(), Options{})), fixture.Must(p.Check(t.Context(), Options{Method: SDP, Sigma: 2.1}))
		if near(t, "the radius and the bound", []float64{exact.Radius.Upper, relaxed.Radius.Upper}, want); relaxed.Status != radius.Undecided {
			t.Errorf("%s, though a bound above sigma decides nothing", relaxed.Status)
		}
		if p.vertices != nil {
			if exact.Worst[0] > 0.5 {
				slices.Reverse(exact.Worst)
			}
			near(t, "the worst point and vertex", append(exact.Worst, relaxed.Radius.Lower), []float64{0.170740, 0.032926, 0, 0.796334, 1.478684})
		}
	}
}

func TestExactMethodsAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 160 {
		n, centres := 2+trial%4, make(rows, 1+random.IntN(6))
		for k := range centres {
			for range n {
				centres[k] = append(centres[k], random.ExpFloat64()+1e-3)
			}
		}
		simplex := problem(centres, nil)
		want := fixture.Must(simplex.Check(t.Context(), Options{})).Radius.Upper
		for method, got := range map[string]float64{
			"first type":  fixture.Must(simplex.Check(t.Context(), Options{Method: FirstType})).Value,
			"second type": fixture.Must(simplex.Check(t.Context(), Options{Method: SecondType})).Value,
			"by vertices": fixture.Must(problem(centres, simplex.corners()).Check(t.Context(), Options{})).Radius.Lower,
		} {
			if math.Abs(got/want-1) > 1e-7 {
				t.Errorf("trial %d: %s gives %v, and branch and bound %v", trial, method, got, want)
			}
		}
	}
}

func TestEnumerationsCountTheirSystems(t *testing.T) {
	if r := fixture.Must(problem(leaning(10, 3, singles(10)...), nil).usable().count(t)); r != 184_755 {
		t.Errorf("solved %d systems", r)
	}
	_, err := problem(leaning(20, 3, singles(20)...), nil).Check(t.Context(), Options{Method: SecondType})
	if !errors.Is(err, mdp.ErrTooLarge) || !strings.Contains(err.Error(), "1.378e+11") {
		t.Errorf("137,846,528,819 systems gave %v", err)
	}
	if r := fixture.Must(problem(rows{{1, 0}, {0, 1}}, nil).Check(t.Context(), Options{Sigma: 9})); !math.IsInf(r.Radius.Lower, 1) || r.Status != radius.Uncovered {
		t.Errorf("centres on the vertices gave %+v", r)
	}
}

func (p *Problem) count(t *testing.T) (int, error) {
	var r Result
	err := secondType(t.Context(), p, &r)
	return r.Systems, err
}

// deterministic returns the occupancies of a random MDP's deterministic policies.
func deterministic(t *testing.T, random *rand.Rand, states, actions int) (vertices rows) {
	b := mdp.NewIndexedBuilder(mdp.Numbered(states), mdp.Numbered(actions))
	for entry := range states * actions * states {
		b.Add(mdp.Transition{State: entry / states / actions, Action: entry / states % actions, Next: entry % states, Probability: random.Float64()})
	}
	m := fixture.Must(fixture.Must(b.Build(t.Context(), mdp.Options{Normalize: true})).WithDiscount(0.9)).WithUniformStart()
	for code := range int(math.Pow(float64(actions), float64(states))) {
		weights := make([]float64, m.NumPairs())
		for s := range states {
			weights[s*actions+code%actions], code = 1, code/actions
		}
		vertices = append(vertices, fixture.Must(fixture.Must(mdp.NewSpace(m)).Occupancy(t.Context(), fixture.Must(mdp.NewPolicy(m, "p", weights)))))
	}
	return vertices
}

func TestHull(t *testing.T) {
	hull := fixture.Must(FindHull(t.Context(), rows{{0.1, 0.9}, {0.5, 0.5}, {0.9, 0.1}}))
	near(t, "a segment's sides", slices.Concat(hull.Sides...), []float64{1, -1.0 / 9, -1.0 / 9, 1})
	// An MDP's polytope has an equation for all but one state, and a side for each pair.
	random := rand.New(rand.NewPCG(2, 2))
	for rank, shape := range map[int][2]int{3: {2, 2}, 4: {3, 2}, 5: {2, 3}} {
		vertices := deterministic(t, random, shape[0], shape[1])
		hull := fixture.Must(FindHull(t.Context(), vertices))
		if hull.Dimension != rank-1 || len(hull.Equations) != shape[0]-1 || len(hull.Sides) != shape[0]*shape[1] {
			t.Errorf("%v: %+v", shape, hull)
		}
		for _, vertex := range vertices {
			for at, normal := range slices.Concat(hull.Equations, hull.Sides) {
				if height := floats.Dot(normal, vertex); height < -1e-9 || at < len(hull.Equations) && height > 1e-9 {
					t.Errorf("%v: a vertex breaks constraint %d by %v", shape, at, height)
				}
			}
		}
	}
}
