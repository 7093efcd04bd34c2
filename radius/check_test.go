package radius_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/polycover/polycover/compress"
	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
	"github.com/polycover/polycover/radius"
)

// leftRight has two states. From either, L leads to the first and R to the second.
// The policies are given by their chance of R in each state.
func leftRight(t *testing.T, chances ...[2]float64) (*mdp.Model, []*mdp.Policy) {
	t.Helper()
	m := fixture.Table(t, 0.9,
		mdp.Row{State: "0", Action: "L", Next: "0", Probability: 1}, mdp.Row{State: "0", Action: "R", Next: "1", Probability: 1, Reward: 1},
		mdp.Row{State: "1", Action: "L", Next: "0", Probability: 1, Reward: 0.5}, mdp.Row{State: "1", Action: "R", Next: "1", Probability: 1},
	).WithUniformStart()
	var policies []*mdp.Policy
	for k, p := range chances {
		policies = append(policies, fixture.Must(mdp.NewPolicy(m, strconv.Itoa(k), []float64{1 - p[0], p[0], 1 - p[1], p[1]})))
	}
	return m, policies
}

// fourCentres has a radius of 1.669093, where deterministic policies show only 1.478684.
var fourCentres = [][2]float64{{0.2, 0.2}, {0.2, 0.8}, {0.8, 0.2}, {0.8, 0.8}}

// check also confirms the witness in exact arithmetic, and replays the proof.
func check(t *testing.T, m *mdp.Model, policies []*mdp.Policy, options radius.Options) *radius.Result {
	t.Helper()
	options.Proof = true
	r := fixture.Must(radius.Check(t.Context(), m, policies, options))
	distance := fixture.DistanceFrom(m, policies)(r.Witness)
	if math.IsInf(r.Radius.Lower, 1) {
		if distance != nil || r.Proof != nil {
			t.Errorf("an infinite radius, but the witness is %v away", distance)
		}
		return r
	}
	if distance == nil || distance.Cmp(fixture.Rat(r.Radius.Lower)) < 0 || distance.Cmp(fixture.Rat(r.Radius.Upper)) > 0 {
		t.Errorf("the witness is %v away, outside %v", distance, r.Radius)
	}
	if upper, err := proof.Verify(t.Context(), m, policies, bytes.NewReader(encoded(r.Proof))); err != nil || upper != r.Radius.Upper {
		t.Errorf("the proof gives %v, %v; want %v", upper, err, r.Radius.Upper)
	}
	options.Proof = false
	if plain := fixture.Must(radius.Check(t.Context(), m, policies, options)); plain.Radius != r.Radius {
		t.Errorf("with no replay the radius is %v, and with one %v", plain.Radius, r.Radius)
	}
	return r
}

func encoded(p *proof.Proof) []byte {
	var buffer bytes.Buffer
	fixture.Must(p.WriteTo(&buffer))
	return buffer.Bytes()
}

func TestTheWorstPolicyIsStochastic(t *testing.T) {
	m, policies := leftRight(t, fourCentres...)
	if r := check(t, m, policies, radius.Options{Gap: 1e-7}); math.Abs(r.Radius.Lower-1.669093) > 1e-6 || r.Stopped != radius.Answered {
		t.Errorf("radius %v, %s; want 1.669093", r.Radius, r.Stopped)
	}
	for sigma, want := range map[float64]radius.Status{1.5: radius.Uncovered, 1.66909: radius.Uncovered, 1.6691: radius.Covered, 50: radius.Covered} {
		if r := check(t, m, policies, radius.Options{Sigma: sigma}); r.Status != want {
			t.Errorf("sigma %v: %s with radius %v", sigma, r.Status, r.Radius)
		}
	}
}

func TestASigmaOnTheRadiusIsLeftOpen(t *testing.T) {
	m := fixture.Table(t, 0.5, mdp.Row{State: "s", Action: "a", Next: "s", Probability: 1, Reward: 1}, mdp.Row{State: "s", Action: "b", Next: "s", Probability: 1})
	if r := check(t, m, []*mdp.Policy{mdp.UniformPolicy(m)}, radius.Options{Sigma: 2}); r.Status != radius.Undecided || r.Stopped != radius.Stalled {
		t.Errorf("%s, %s, with radius %v", r.Status, r.Stopped, r.Radius)
	}
}

// exhaust returns the exact largest distance over a grid of policies that has every deterministic one.
func exhaust(t *testing.T, m *mdp.Model, policies []*mdp.Policy, parts int) *big.Rat {
	t.Helper()
	space := fixture.Must(mdp.NewSpace(m))
	var centres [][]float64
	for _, policy := range policies {
		centres = append(centres, fixture.Must(space.Occupancy(t.Context(), policy)))
	}
	evaluator, shares := fixture.Must(mdp.NewEvaluator(t.Context(), space)), make([]float64, space.NumPairs())
	var best []float64
	var farthest float64
	var fill func(pair, left int)
	fill = func(pair, left int) {
		if pair == len(shares) {
			evaluator.SetPolicy(shares)
			d, least := evaluator.Occupancy(nil), math.Inf(1)
			for _, q := range centres {
				least = min(least, mdp.Divergence(d, q))
			}
			if least > farthest {
				best, farthest = slices.Clone(shares), least
			}
		} else if _, end := space.Pairs(int(space.State[pair])); pair == end-1 {
			shares[pair] = float64(left) / float64(parts)
			fill(pair+1, parts)
		} else {
			for taken := range left + 1 {
				shares[pair] = float64(taken) / float64(parts)
				fill(pair+1, left-taken)
			}
		}
	}
	fill(0, parts)
	return fixture.DistanceFrom(m, policies)(fixture.Must(space.Policy("far", best)))
}

func TestAgainstExhaustiveSearch(t *testing.T) {
	random, finite := rand.New(rand.NewPCG(3, 3)), 0
	for trial := range 240 {
		count := 1 + trial%4
		states, parts := 3, 7
		if count == 1 {
			states, parts = 7, 1 // The worst policy is deterministic, so this is exact.
		}
		m := fixture.Random(t, random, states, []float64{0, 0.3, 0.9, 0.99, 0.999}[trial%5])
		var policies []*mdp.Policy
		for range count {
			policies = append(policies, fixture.RandomPolicy(random, m))
		}
		t.Run(fmt.Sprint(trial), func(t *testing.T) {
			r := check(t, m, policies, radius.Options{Gap: 1e-3})
			if r.Stopped != radius.Answered || r.Radius.Upper > 1.001*r.Radius.Lower {
				t.Errorf("%s with radius %v", r.Stopped, r.Radius)
			}
			if r.Proof == nil {
				return
			}
			finite++
			if found := exhaust(t, m, policies, parts); found.Cmp(fixture.Rat(r.Radius.Upper)) > 0 {
				t.Errorf("a policy is %s away, beyond %v", found.FloatString(12), r.Radius)
			}
		})
	}
	if finite < 150 {
		t.Errorf("only %d covers had a finite radius", finite)
	}
}

func TestMissedPairs(t *testing.T) {
	m, policies := leftRight(t, [2]float64{0, 0}, [2]float64{1, 0.5}, [2]float64{0.5, 0.5})
	r := check(t, m, policies[:2], radius.Options{Sigma: 1e9})
	if r.Status != radius.Uncovered || !slices.Equal(r.Misses[0], []int{1, 3}) || !slices.Equal(r.Misses[1], []int{0}) {
		t.Errorf("%s, missing %v", r.Status, r.Misses)
	}
	// Always L spends 0.95 and 0.05 on two pairs, where the uniform policy spends 0.25.
	r = check(t, m, policies, radius.Options{})
	if math.Abs(r.Radius.Lower-3.62) > 1e-6 || r.Closest != 2 || r.Exposures[0].Share < 0.99 {
		t.Errorf("radius %v, closest %d, exposures %v", r.Radius, r.Closest, r.Exposures)
	}
}

func public(t *testing.T, model, file string) (*mdp.Model, []*mdp.Policy) {
	t.Helper()
	m := fixture.Cover(t, model)
	return m, fixture.Must(format.LoadPolicies(t.Context(), fixture.Shared(t, "covers/"+file), m, format.Options{})).List
}

func TestPublishedIntervals(t *testing.T) {
	table := csv.NewReader(bytes.NewReader(fixture.Must(os.ReadFile(fixture.Shared(t, "covers/expected.tsv")))))
	table.Comma = '\t'
	for _, row := range fixture.Must(table.ReadAll())[1:] {
		m, policies := public(t, row[1], row[0])
		r := fixture.Must(radius.Check(t.Context(), m, policies, radius.Options{Time: time.Hour}))
		lower, upper := fixture.Must(strconv.ParseFloat(row[2], 64)), fixture.Must(strconv.ParseFloat(row[3], 64))
		if r.Radius.Lower > upper || r.Radius.Upper < lower || r.Radius.Upper > 1.01*r.Radius.Lower {
			t.Errorf("%s: radius %v, want a 1%% gap that meets %v to %v", row[0], r.Radius, lower, upper)
		}
	}
}

func TestFindsWhatCompressProved(t *testing.T) {
	for _, name := range []string{"garnet30", "cliff"} {
		m := fixture.Cover(t, name)
		cover := fixture.Must(compress.Cover(t.Context(), m, compress.Options{Policies: 3, Time: time.Hour}))
		if r := fixture.Must(radius.Check(t.Context(), m, cover.Policies, radius.Options{Sigma: 1.03 * cover.Radius.Upper, Time: time.Hour})); r.Status != radius.Covered {
			t.Errorf("%s: radius %v, where compress proved %v", name, r.Radius, cover.Radius.Upper)
		}
	}
}

func TestSameResultOnAnyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	m, policies := public(t, "grid3", "grid3-k4.csv")
	var first []byte
	for _, threads := range []int{1, 2, 5} {
		runtime.GOMAXPROCS(threads)
		got := encoded(fixture.Must(radius.Check(t.Context(), m, policies, radius.Options{Proof: true})).Proof)
		if first == nil {
			first = got
		} else if !bytes.Equal(got, first) {
			t.Errorf("%d threads gave another proof than one", threads)
		}
	}
}

func TestTheIntervalHoldsWheneverItStops(t *testing.T) {
	m, policies := public(t, "garnet10", "garnet10-k4.csv")
	for _, turns := range []int{1, 4, 12, 20} {
		ctx, cancel := context.WithCancel(t.Context())
		r := fixture.Must(radius.Check(ctx, m, policies, radius.Options{Proof: true, Progress: func(radius.Interval) {
			if turns--; turns == 0 {
				cancel()
			}
		}}))
		cancel()
		if r.Stopped != radius.Interrupted || r.Radius.Lower > 4.0818 || r.Radius.Upper < 4.0797 || r.Proof.Radius() != r.Radius.Upper {
			t.Errorf("%s with radius %v, which is from 4.0797 to 4.0818", r.Stopped, r.Radius)
		}
	}
}
