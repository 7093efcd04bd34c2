package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// Small whole numbers make every sum exact, so all versions must agree in every bit.
func small(random *rand.Rand) float64 { return float64(random.IntN(7) - 3) }

func randomRows[T float32 | float64, Row ~[Lanes32]T | ~[Lanes64]T](random *rand.Rand, count int) []Row {
	rows := make([]Row, count)
	for r := range rows {
		for lane := range len(rows[r]) {
			rows[r][lane] = T(small(random))
		}
	}
	return rows
}

func checkProgram[T float32 | float64, Row ~[Lanes32]T | ~[Lanes64]T](t *testing.T, run func(*Program[T], []Row, []Row), merge func(a, b T) T) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		got := randomRows[T, Row](random, 9)
		want := slices.Clone(got)
		var p Program[T]
		for range random.IntN(5) {
			target, merges := random.IntN(len(got)), random.IntN(2) == 0
			if merges {
				p.Merge(target)
			} else {
				p.Set(target)
			}
			var sum Row
			for range random.IntN(12) {
				source, weight := random.IntN(len(got)), small(random)
				p.Term(source, weight)
				for lane := range len(sum) {
					sum[lane] += T(weight) * want[source][lane]
				}
			}
			for lane := 0; merges && lane < len(sum); lane++ {
				sum[lane] = merge(sum[lane], want[target][lane])
			}
			want[target] = sum
		}
		if run(&p, got, got); !slices.Equal(got, want) {
			t.Fatalf("program %+v gave wrong rows", p)
		}
	}
}

func checkProject(t *testing.T) {
	t.Helper()
	random := rand.New(rand.NewPCG(3, 4))
	for _, blend := range []float32{0, 0.25} {
		// Strip 2 of a 24×24 matrix ends on the diagonal.
		g, factors := randomRows[float32, Row32](random, 24), randomRows[float32, Row32](random, 1)
		s := Strip{
			X: make([]Tile, 3), Mean: make([]Tile, 3), Across: g[16:], Down: g, Lane: 16,
			Left: (*[TileSide]float32)(factors[0][16:]), Right: &factors[0], Relax: 1.5, Blend: blend,
		}
		x := func(i, j int) float32 { return float32(i * j % 5) }
		for i := 16; i < 24; i++ {
			for j := range 24 {
				s.X[j/8][i%8][j%8], s.Mean[j/8][i%8][j%8] = x(i, j), 8
			}
		}
		before := slices.Clone(g)
		Project(&s)
		for i := 16; i < 24; i++ {
			for j := range 24 {
				change := max(0, x(i, j)-before[i][j]-before[j][i]-factors[0][i]*factors[0][j]) - x(i, j)
				next := x(i, j) + 1.5*change
				got := [4]float32{g[i][j], g[j][i], s.X[j/8][i%8][j%8], s.Mean[j/8][i%8][j%8]}
				if want := [4]float32{x(i, j) + 2*change, x(i, j) + 2*change, next, 8 + blend*(next-8)}; got != want {
					t.Fatalf("entry %d,%d: G, Gᵀ, X and mean are %v, want %v", i, j, got, want)
				}
			}
		}
	}
}

func checkDense(t *testing.T) {
	t.Helper()
	random := rand.New(rand.NewPCG(5, 6))
	fill := func(length int) (values []float64) {
		for range length {
			values = append(values, small(random))
		}
		return values
	}
	matrix, column, row := fill(9*24), fill(9), fill(24)
	want, wantProduct := slices.Clone(matrix), make([]float64, 9)
	for at := range want {
		want[at] += column[at/24] * row[at%24]
		wantProduct[at/24] += want[at] * row[at%24]
	}
	RankOne(matrix, column, row)
	if Multiply(column, matrix, row); !slices.Equal(matrix, want) || !slices.Equal(column, wantProduct) {
		t.Errorf("got %v and %v, want %v and %v", matrix, column, want, wantProduct)
	}
}

func checkWide(t *testing.T) {
	t.Helper()
	random := rand.New(rand.NewPCG(7, 8))
	src, got := randomRows[float32, Row32](random, 9), randomRows[float32, Row32](random, 9)
	want := slices.Clone(got)
	var wide, plain Program[float32]
	for step, begin := range []func(*Program[float32], int){(*Program[float32]).Set, (*Program[float32]).Merge} {
		begin(&wide, 1+4*step)
		var weights [9][Wide]float64
		for source := range weights {
			weights[source] = [Wide]float64{small(random), small(random), small(random), small(random)}
			wide.Terms4(source, weights[source])
		}
		for row := range Wide {
			begin(&plain, 1+4*step+row)
			for source := range weights {
				plain.Term(source, weights[source][row])
			}
		}
	}
	Add(&wide, got, src)
	if Add(&plain, want, src); !slices.Equal(got, want) {
		t.Error("a wide program differs from its plain form")
	}
}

func checkKernels(t *testing.T) {
	t.Helper()
	checkProgram(t, Add, func(a, b float32) float32 { return a + b })
	checkProgram(t, Max, math.Max)
	checkProject(t)
	checkDense(t)
	checkWide(t)
	mean := []Row32{{0: 8}, {63: 4}}
	if Blend(mean, []Row32{{}, {1: 4, 63: 8}}, 0.25); !slices.Equal(mean, []Row32{{0: 6}, {1: 1, 63: 5}}) {
		t.Errorf("Blend gave %v", mean)
	}
	if tiny := math.Float64frombits(uint64(len(t.Name()))); tiny+tiny == 0 {
		t.Error("a kernel left subnormal numbers switched off")
	}
}

func TestKernels(t *testing.T) { checkKernels(t) }

func TestRowsOutOfRangePanic(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a program ran past its rows")
		}
	}()
	var p Program[float32]
	p.Set(0)
	p.Term(1, 1)
	Add(&p, make([]Row32, 1), make([]Row32, 1))
}
