package table

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// agreesWithStrconv also holds the fast path to the slow one's rounding and mark.
func agreesWithStrconv(t *testing.T, cell string) (taken bool) {
	t.Helper()
	got := readPlain(cell)
	if !got.ok {
		return false
	}
	want, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	if err != nil || math.Float64bits(got.value) != math.Float64bits(want) {
		t.Fatalf("%q reads as %v, want %v (%v)", cell, got.value, want, err)
	}
	mark := got.mark
	if mark == 0 {
		mark = '.'
	}
	if slow := readDecimal(cell, mark); slow != got {
		t.Fatalf("%q reads as %+v, but slowly as %+v", cell, got, slow)
	}
	return true
}

func TestPlainNumbersRoundCorrectly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 40_000 {
		x := random.NormFloat64() * math.Pow10(random.IntN(30)-20)
		// Odd numbers just past 2^53 lie halfway between two floats.
		halfway := strconv.FormatUint((1<<53+2*random.Uint64N(1<<30)+1)*125, 10)
		halfway = halfway[:len(halfway)-3] + "." + halfway[len(halfway)-3:]
		for _, cell := range []string{
			strconv.FormatFloat(x, 'g', -1, 64), strconv.FormatFloat(x, 'e', 18, 64), strconv.FormatFloat(x, 'f', 4+random.IntN(28), 64),
			strings.Replace(strconv.FormatFloat(x, 'E', random.IntN(22), 64), ".", ",", 1),
			strconv.FormatUint(random.Uint64()>>random.IntN(64), 10), halfway, halfway + "1",
		} {
			if _, decimals, _ := strings.Cut(cell, "."); !agreesWithStrconv(t, cell) && len(decimals) != 3 {
				t.Fatalf("%q was not taken", cell)
			}
		}
	}
}

func FuzzPlainNumber(f *testing.F) {
	for _, cell := range []string{"", "-", ".", "e5", "1e", "1.e5", ".5", "-0", "1,000", "1e400", "1e-400", "18446744073709551616", "0.00000000x", "1e+-5"} {
		f.Add(cell)
	}
	f.Fuzz(func(t *testing.T, cell string) { agreesWithStrconv(t, cell) })
}
