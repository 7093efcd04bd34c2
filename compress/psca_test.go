package compress

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/radius"
)

func TestGradientsOfTheGame(t *testing.T) {
	m := fixture.Table(t, 0.9,
		mdp.Row{State: "0", Action: "L", Next: "0", Probability: 1}, mdp.Row{State: "0", Action: "R", Next: "1", Probability: 1, Reward: 1},
		mdp.Row{State: "1", Action: "L", Next: "0", Probability: 1, Reward: 0.5}, mdp.Row{State: "1", Action: "R", Next: "1", Probability: 1},
	).WithUniformStart()
	sys := fixture.Must(flow.NewSystem(t.Context(), m))
	e := sys.Solver().Evaluator
	leader, follower := newPlayer(e, make([]float64, 4)), newPlayer(e, []float64{0, math.Log(3), 0, math.Log(3)})
	_, value := closest([]*player{leader}, follower)
	down, up := leaderGradient(leader, follower), followerGradient(leader, follower)
	if got := []float64{value, down[1], down[3], up[1], up[3]}; !floats.EqualApprox(got, []float64{1.503125, -0.32875, -0.77875, 0.161133, 0.669492}, 1e-6) {
		t.Errorf("the value and the gradients are %v", got)
	}
	// A follower on the leader is at the game's minimum: stationary, but no maximum.
	if got := testEquilibrium(sys, []*player{leader}, newPlayer(e, make([]float64, 4))); got != (Equilibrium{Smooth: true, Stationary: true}) {
		t.Errorf("on the leader: %+v", got)
	}
	if got := testEquilibrium(sys, []*player{leader, leader}, follower); got.Smooth || got.Stationary {
		t.Errorf("on a tie: %+v", got)
	}
	// From the uniform policy's 1/4 on each pair, every occupancy has Σ d/√q = 2.
	if got := linearBound(sys, [][]float64{leader.occupancy}); math.Abs(got-4) > 1e-9 {
		t.Errorf("the linear bound is %v", got)
	}
}

func TestCurvaturesAreNotDeterminants(t *testing.T) {
	for _, test := range []struct {
		leader, cross, follower float64
		want                    [2]bool
	}{{1, 0, -1, [2]bool{true, true}}, {-1, 0, -1, [2]bool{true, false}}, {1, 0, 1, [2]bool{}}, {-1, 2, -1, [2]bool{true, true}}} {
		a, b, c := test.leader, test.cross, test.follower
		follower, leader := curvatures(mat.NewDense(4, 4, []float64{a, 0, b, 0, 0, a, 0, b, b, 0, c, 0, 0, b, 0, c}))
		if got := [2]bool{follower, leader}; got != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestPSCAOnRiverSwim(t *testing.T) {
	for _, name := range []string{"riverswim6", "riverswim20"} {
		r := fixture.Must(Cover(t.Context(), fixture.Cover(t, name), Options{Policies: 2, Method: PSCA}))
		if len(r.Policies) != 2 || r.Radius.Upper > 20 || r.PSCA.Game > r.Radius.Upper || r.PSCA.Linear < r.Radius.Lower {
			t.Errorf("%s: %d policies with radius %v, and %+v", name, len(r.Policies), r.Radius, r.PSCA)
		}
	}
	if r := fixture.Must(Cover(t.Context(), fixture.Cover(t, "riverswim6"), Options{Sigma: 3.5, Method: PSCA})); r.Status != radius.Covered || len(r.Policies) < 2 {
		t.Errorf("sigma 3.5: %s with %d policies", r.Status, len(r.Policies))
	}
}

func TestClassAgainstEverySubset(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	for trial := range 40 {
		m := fixture.Random(t, random, 3, 0.8)
		class, distances := make([]*mdp.Policy, 8), [8][8]float64{}
		for k := range class {
			class[k] = fixture.RandomPolicy(random, m)
		}
		for centre := range class {
			from := fixture.DistanceFrom(m, class[centre:centre+1])
			for k, policy := range class {
				if distances[centre][k] = math.Inf(1); from(policy) != nil {
					distances[centre][k], _ = from(policy).Float64()
				}
			}
		}
		best := slices.Repeat([]float64{math.Inf(1)}, len(class)+1) // by size
		for subset := uint(1); subset < 1<<len(class); subset++ {
			worst := 0.0
			for k := range class {
				least := math.Inf(1)
				for centre := range class {
					if subset>>centre&1 != 0 {
						least = min(least, distances[centre][k])
					}
				}
				worst = max(worst, least)
			}
			best[bits.OnesCount(subset)] = min(best[bits.OnesCount(subset)], worst)
		}
		sigma, count := 1.1+3*random.Float64(), 1+trial%4
		r := fixture.Must(Class(t.Context(), m, class, Options{Sigma: sigma}))
		if fewest := slices.IndexFunc(best, func(r float64) bool { return r <= sigma }); len(r.Members) != fewest || r.Status != radius.Covered || r.Stopped != radius.Answered {
			t.Errorf("trial %d, sigma %v: %+v, want %d members", trial, sigma, r, fewest)
		}
		r = fixture.Must(Class(t.Context(), m, class, Options{Policies: count}))
		if len(r.Members) > count || r.Radius.Lower > best[count]*(1+1e-9) || r.Radius.Upper < best[count] || r.Radius.Upper > best[count]*(1+1e-9) {
			t.Errorf("trial %d, %d members: %+v, want %v", trial, count, r, best[count])
		}
	}
}

func TestClassSeesAStartThatUnderflows(t *testing.T) {
	m := fixture.Must(fixture.Table(t, 0.5,
		mdp.Row{State: "s", Action: "a", Next: "s", Probability: 1, Reward: 1},
		mdp.Row{State: "t", Action: "a", Next: "s", Probability: 1}, mdp.Row{State: "t", Action: "b", Next: "s", Probability: 1},
	).WithStart([]float64{4, 5e-324}))
	class := []*mdp.Policy{fixture.Must(mdp.NewPolicy(m, "a", []float64{1, 1, 0})), fixture.Must(mdp.NewPolicy(m, "b", []float64{1, 0, 1}))}
	if r := fixture.Must(Class(t.Context(), m, class, Options{Sigma: 2})); len(r.Members) != 2 {
		t.Errorf("each policy takes a pair that the other misses, yet %+v", r)
	}
}
