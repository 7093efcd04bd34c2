package proof_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/polycover/polycover/compress"
	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
)

// arms is one state at discount 0, so its occupancies are the whole simplex and a policy is its own occupancy.
func arms(t *testing.T, centres ...[]float64) (*mdp.Space, []*mdp.Policy, [][]float64) {
	t.Helper()
	var rows []mdp.Row
	for a := range centres[0] {
		rows = append(rows, mdp.Row{State: "s", Action: string(rune('a' + a)), Next: "s", Probability: 1, Reward: 1})
	}
	m := fixture.Table(t, 0, rows...)
	var policies []*mdp.Policy
	for _, q := range centres {
		policies = append(policies, fixture.Must(mdp.NewPolicy(m, "q", q)))
	}
	return fixture.Must(mdp.NewSpace(m)), policies, slices.Repeat([][]float64{{1 - 1e-13}}, len(centres))
}

type cellList struct {
	Scores [][]float64
	Cells  []proof.Cell
}

func (c cellList) argument() proof.Cells {
	return proof.Cells{Scores: c.Scores, Cell: func(k int) proof.Cell { return c.Cells[k] }}
}

func plainCell(policy, pairs, cells int) proof.Cell {
	zeros := func(rows, columns int) (matrix [][]float64) {
		for range rows {
			matrix = append(matrix, make([]float64, columns))
		}
		return matrix
	}
	return proof.Cell{Policy: policy, Flows: zeros(1, pairs), Sides: zeros(cells, pairs), Corners: zeros(cells, cells)}
}

func TestHandMadeProofIsTight(t *testing.T) {
	// Centres (1/4, 3/4) and (3/4, 1/4) have a radius of 4/3, at the middle and at both ends.
	space, policies, floors := arms(t, []float64{1, 3}, []float64{3, 1})
	cells := cellList{Scores: [][]float64{{0, 1}, {1, 0}}, Cells: []proof.Cell{plainCell(0, 2, 2), plainCell(1, 2, 2)}}
	cells.Cells[0].Sides[1] = []float64{8.0 / 3, 0}
	cells.Cells[1].Sides[0] = []float64{0, 8.0 / 3}
	got := fixture.Must(proof.New(t.Context(), space, policies, floors, cells.argument())).Radius()
	if fixture.Rat(got).Cmp(big.NewRat(4, 3)) < 0 || got > 4.0/3+1e-9 {
		t.Errorf("proved %v, want just above 4/3", got)
	}
}

// Each of these arguments would fool a careless checker.
func TestFalseProofs(t *testing.T) {
	for _, test := range []struct {
		name    string
		centres [][]float64
		radius  float64
		forge   func() cellList
	}{
		{"a slack's multiplier is wrong by only 4e-12", [][]float64{{1, 9}}, 10, func() cellList {
			cells := cellList{Scores: [][]float64{{1e13, 0}, {0, 0}}, Cells: []proof.Cell{plainCell(0, 2, 2), plainCell(0, 2, 2)}}
			cells.Cells[0].Sides[1][0] = -4e-12
			cells.Cells[1].Sides[0][0] = 1
			return cells
		}},
		{"a corner's multiplier is wrong by only 4e-12", [][]float64{{1, 9}}, 10, func() cellList {
			cells := cellList{Scores: [][]float64{{1e13, 0}, {0, 0}}, Cells: []proof.Cell{plainCell(0, 2, 2), plainCell(0, 2, 2)}}
			cells.Cells[0].Corners[1][1] = -4e-12
			cells.Cells[1].Sides[0][0] = 1
			return cells
		}},
		{"two actions of a state are exempt only with one cell", [][]float64{{1, 99}, {99, 1}}, 25.25, func() cellList {
			cells := cellList{Scores: [][]float64{{0, 1}, {1, 0}}, Cells: []proof.Cell{plainCell(0, 2, 2), plainCell(1, 2, 2)}}
			cells.Cells[0].Sides[1] = []float64{100, 0}
			cells.Cells[1].Sides[0] = []float64{0, 100}
			return cells
		}},
		{"there are no cells", [][]float64{{1, 9}}, 10, func() cellList { return cellList{} }},
		{"a number is not finite", [][]float64{{1, 9}}, 10, func() cellList {
			cell := plainCell(0, 2, 1)
			cell.Flows[0][0] = math.NaN()
			return cellList{Scores: [][]float64{{0, 0}}, Cells: []proof.Cell{cell}}
		}},
		{"products overflow", [][]float64{{1, 9}}, 10, func() cellList {
			cells := cellList{Scores: [][]float64{{1e150, -1e150}, {0, 0}}, Cells: []proof.Cell{plainCell(0, 2, 2), plainCell(0, 2, 2)}}
			cells.Cells[0].Corners[1][1], cells.Cells[1].Corners[0][0] = 1e150, 1e150
			return cells
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			space, policies, floors := arms(t, test.centres...)
			checked, err := proof.New(t.Context(), space, policies, floors, test.forge().argument())
			if err == nil && checked.Radius() < test.radius {
				t.Errorf("accepted %v for a radius of %v", checked.Radius(), test.radius)
			} else if err != nil && !errors.Is(err, proof.ErrRejected) {
				t.Errorf("failed with %v, not a rejection", err)
			}
		})
	}
}

func neverBelow(t *testing.T, radius float64, m *mdp.Model, weights, floor []float64, cells cellList) {
	t.Helper()
	policies := []*mdp.Policy{fixture.Must(mdp.NewPolicy(m, "q", weights))}
	if got := fixture.Must(proof.New(t.Context(), fixture.Must(mdp.NewSpace(m)), policies, [][]float64{floor}, cells.argument())).Radius(); got < radius {
		t.Errorf("accepted %v for a radius of %v", got, radius)
	}
}

// With no margin for rounding, 0.7·1e20 − 1e20 + 0.3·1e20 is about −4000, and this proves a radius of 1.
func TestHugeMultipliersCannotCancel(t *testing.T) {
	space, _, _ := arms(t, []float64{1, 9})
	cell := plainCell(0, 2, 1)
	cell.Flows[0] = []float64{1e20, 1e20}
	neverBelow(t, 10, fixture.Must(space.Model.WithDiscount(0.3)), []float64{1, 9}, []float64{1 - 1e-13}, cellList{[][]float64{{0, 0}}, []proof.Cell{cell}})
}

// Every occupancy has the same score in each cell here. Once the differences are
// rounded, each cell seems to lose to another, and a checker that is otherwise exact finds them all empty.
func TestRoundedScoresLeaveNoGap(t *testing.T) {
	m := fixture.Must(fixture.Table(t, 0,
		mdp.Row{State: "s", Action: "a", Next: "s", Probability: 1, Reward: 1}, mdp.Row{State: "s", Action: "b", Next: "s", Probability: 1},
		mdp.Row{State: "t", Action: "a", Next: "s", Probability: 1},
	).WithStart([]float64{1, 3}))
	var cells cellList
	for _, b := range []float64{-11, -5, 0x1p55, -0x1p55} {
		cells.Scores = append(cells.Scores, []float64{-3 * b, -3 * b, b})
	}
	for k, j := range []int{3, 2, 0, 1} {
		cell := plainCell(0, 3, 4)
		cell.Sides[j], cell.Flows = []float64{1024, 1024, 1024}, nil
		for _, pair := range []int{0, 2} {
			cell.Flows = append(cell.Flows, slices.Repeat([]float64{1024 * (cells.Scores[k][pair] - cells.Scores[j][pair])}, 3))
		}
		cells.Cells = append(cells.Cells, cell)
	}
	neverBelow(t, 3.25, m, []float64{1, 9, 1}, []float64{0.25 - 1e-13, 0.75 - 1e-13}, cells)
}

func TestWeightsThatCouldOverflowAreRefused(t *testing.T) {
	space, _, _ := arms(t, []float64{1, 1, 1})
	if _, err := mdp.NewPolicy(space.Model, "q", []float64{math.MaxFloat64, 0x1p969, 0x1p969}); err == nil {
		t.Error("a policy's weights sum to infinity in another order")
	}
}

func TestAnEndlessTreeIsRejected(t *testing.T) {
	space, policies, floors := arms(t, []float64{1, 1})
	steps := bytes.Repeat(proof.Steps{}.Split(0, 0.5), 1<<21+9)
	if _, err := proof.New(t.Context(), space, policies, floors, proof.Boxes{Steps: steps}); err == nil || !strings.Contains(err.Error(), "too deep") {
		t.Errorf("got %v", err)
	}
}

func TestInflatedFloorGainsNothing(t *testing.T) {
	space, policies, _ := arms(t, []float64{1, 9})
	cells := cellList{Scores: [][]float64{{0, 0}}, Cells: []proof.Cell{plainCell(0, 2, 1)}}
	for _, floor := range []float64{1, 1 + 1e-9, 1.2, 100, -1} {
		if checked, err := proof.New(t.Context(), space, policies, [][]float64{{floor}}, cells.argument()); err == nil && checked.Radius() < 10 {
			t.Errorf("a floor of %v proved %v for a radius of 10", floor, checked.Radius())
		}
	}
}

func TestFloorAndCeilingHoldForAnyGuess(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 300 {
		m := fixture.Random(t, random, 5, []float64{0, 0.5, 0.999}[trial%3])
		space, policy := fixture.Must(mdp.NewSpace(m)), fixture.RandomPolicy(random, m)
		exact, guess := fixture.ExactOccupancy(space, policy), make([]float64, space.NumStates())
		for pair, s := range space.State {
			mass, _ := exact[pair].Float64()
			guess[s] += mass * (1 + random.NormFloat64()*math.Pow(10, -float64(trial%20)))
		}
		flow, weights := proof.NewFlow(space), fixture.Must(space.Weights(policy))
		floor, ceiling := flow.Floor(weights, guess), flow.Ceiling(weights, guess)
		for pair, q := range exact {
			if fixture.Rat(floor[pair]).Cmp(q) > 0 || fixture.Rat(ceiling[pair]).Cmp(q) < 0 {
				t.Fatalf("trial %d: %v is not between %v and %v", trial, q.FloatString(20), floor[pair], ceiling[pair])
			}
		}
	}
}

func encoded(p *proof.Proof) []byte {
	var buffer bytes.Buffer
	fixture.Must(p.WriteTo(&buffer))
	return buffer.Bytes()
}

// headerSize is the length of the magic line, the version and four digests.
const headerSize = 16 + 1 + 4*32

// resealed gives tampered bytes a valid checksum, so that only the mathematics can catch them.
func resealed(data []byte) *bytes.Reader {
	body := slices.Clone(data[:len(data)-4])
	return bytes.NewReader(binary.LittleEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
}

// tamper changes eight bytes that read as a number of ordinary size.
func tamper(data []byte, random *rand.Rand) {
	for range 1000 {
		at := headerSize + random.IntN(len(data)-headerSize-12)
		x := math.Float64frombits(binary.LittleEndian.Uint64(data[at:]))
		if size := math.Abs(x); x == 0 || size > 1e-9 && size < 1e9 {
			x = []float64{0, -x, x * (1 + 1e-3*random.NormFloat64()), x + random.NormFloat64(), x + 1e20, x - 1e20, 2 * x, math.Inf(-1)}[random.IntN(8)]
			binary.LittleEndian.PutUint64(data[at:], math.Float64bits(x))
			return
		}
	}
}

func TestFuzzedNumbersNeverProveTooLittle(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(2, 2)), 0
	for trial := range 24 {
		m := fixture.Random(t, random, 4, []float64{0, 0.9, 0.999}[trial%3])
		options := compress.Options{Policies: 1 + trial%4}
		if options.Policies == 4 {
			options = compress.Options{Sigma: 1e9} // The first bound, by boxes, is enough for this.
		}
		cover := fixture.Must(compress.Cover(t.Context(), m, options))
		atLeast := fixture.DistanceFrom(m, cover.Policies)(cover.Witness)
		for range 300 {
			data := encoded(cover.Proof)
			for range 1 + random.IntN(3) {
				tamper(data, random)
			}
			radius, err := proof.Verify(t.Context(), m, cover.Policies, resealed(data))
			if err != nil {
				continue
			}
			if accepted++; fixture.Rat(radius).Cmp(atLeast) < 0 {
				t.Fatalf("trial %d: accepted %v, but a policy is %s away", trial, radius, atLeast.FloatString(12))
			}
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d tampered proofs reached the mathematics", accepted)
	}
}

func machine(t testing.TB) *mdp.Model {
	return fixture.Must(format.LoadModel(t.Context(), "testdata/machine.csv", format.Options{}))
}

func TestDamagedOrMisplacedProofs(t *testing.T) {
	m := machine(t)
	cover := fixture.Must(compress.Cover(t.Context(), m, compress.Options{Policies: 2}))
	data := encoded(cover.Proof)
	if radius, err := proof.Verify(t.Context(), m, cover.Policies, bytes.NewReader(data)); err != nil || radius != cover.Radius.Upper {
		t.Fatalf("the proof itself gave %v, %v; want %v", radius, err, cover.Radius.Upper)
	}
	expect := func(reason string, m *mdp.Model, policies []*mdp.Policy, data []byte) {
		t.Helper()
		if _, err := proof.Verify(t.Context(), m, policies, bytes.NewReader(data)); !errors.Is(err, proof.ErrRejected) || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want a rejection that says %q", err, reason)
		}
	}
	for length := range data {
		expect("cut short", m, cover.Policies, data[:length])
		flipped := slices.Clone(data)
		flipped[length] ^= 1
		expect("", m, cover.Policies, flipped)
	}
	expect("other data follows", m, cover.Policies, append(slices.Clone(data), 0))
	expect("another discount", fixture.Must(m.WithDiscount(0.9500001)), cover.Policies, data)
	expect("another start", fixture.Must(m.WithStartState("worn")), cover.Policies, data)
	expect("other policies", m, cover.Policies[:1], data)
	expect("other policies", m, []*mdp.Policy{cover.Policies[1], cover.Policies[0]}, data)
	text := strings.NewReplacer("new,0.7", "new,0.6", "good,0.3", "good,0.4").Replace(string(fixture.Must(os.ReadFile("testdata/machine.csv"))))
	expect("another model", fixture.Must(format.ReadModelTable(t.Context(), strings.NewReader(text), format.Options{})), cover.Policies, data)
}

func FuzzVerify(f *testing.F) {
	m := machine(f)
	cover := fixture.Must(compress.Cover(f.Context(), m, compress.Options{Policies: 2}))
	data := encoded(cover.Proof)
	f.Add(data[headerSize:])
	f.Fuzz(func(t *testing.T, body []byte) {
		radius, err := proof.Verify(t.Context(), m, cover.Policies, resealed(slices.Concat(data[:headerSize], body)))
		if err == nil && !(radius >= cover.Radius.Lower) {
			t.Errorf("accepted %v for a radius of at least %v", radius, cover.Radius.Lower)
		}
	})
}
