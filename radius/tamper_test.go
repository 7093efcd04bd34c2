package radius_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/polycover/polycover/proof"
	"github.com/polycover/polycover/radius"
)

const split, cut = 0, 1

// treeSteps takes apart a proof by boxes for 2 states and 4 policies, as docs/proofs.md describes it.
func treeSteps(t *testing.T, data []byte) (head []byte, steps [][]byte) {
	t.Helper()
	const kind, multipliers = 16 + 1 + 4*32 + 4*2*8, 5 * (2 + 4)
	if data[kind] != 2 {
		t.Fatal("the proof is not by boxes")
	}
	head = data[:kind+2+int(data[kind+1])*2*5]
	for rest := data[len(head) : len(data)-4]; len(rest) > 0; rest = rest[len(steps[len(steps)-1]):] {
		length := 1 + multipliers
		switch rest[0] {
		case split:
			length = 1 + 5
		case cut:
			length += 1 + 5*int(rest[length])
		}
		steps = append(steps, slices.Clone(rest[:length]))
	}
	return head, steps
}

// subtreeEnd returns where the steps for the box that begins at a step end.
func subtreeEnd(steps [][]byte, at int) int {
	for open := 1; open > 0; at++ {
		open += 1 - int(steps[at][0]) // A split adds a box, and a close removes one.
	}
	return at
}

func TestTamperedTreesNeverProveTooLittle(t *testing.T) {
	m, policies := leftRight(t, fourCentres...)
	r := check(t, m, policies, radius.Options{Gap: 1e-6})
	head, steps := treeSteps(t, encoded(r.Proof))
	accepted := 0
	try := func(steps ...[][]byte) {
		t.Helper()
		body := slices.Concat(head, slices.Concat(slices.Concat(steps...)...))
		upper, err := proof.Verify(t.Context(), m, policies, bytes.NewReader(binary.LittleEndian.AppendUint32(body, crc32.ChecksumIEEE(body))))
		if err != nil {
			return
		}
		if accepted++; upper < r.Radius.Lower {
			t.Fatalf("accepted %v for a radius of at least %v", upper, r.Radius.Lower)
		}
	}
	if try(steps); accepted != 1 || len(steps) < 20 {
		t.Fatalf("the %d steps were not taken apart rightly", len(steps))
	}
	for at, step := range steps {
		try(steps[:at], steps[at+1:])
		if step[0] == split {
			middle := subtreeEnd(steps, at+1)
			end := subtreeEnd(steps, middle)
			try(steps[:at+1], steps[middle:])                    // no lower branch
			try(steps[:middle], steps[end:])                     // no upper branch
			try(steps[:at], steps[middle:])                      // the upper branch alone, with no split
			try(steps[:at], steps[at+1:middle], steps[end:])     // the lower alone
			try(steps[:middle], steps[at+1:middle], steps[end:]) // the lower twice
		}
	}
	random := rand.New(rand.NewPCG(4, 4))
	for range 5000 {
		at := random.IntN(len(steps))
		step := slices.Clone(steps[at])
		for range 1 + random.IntN(3) {
			step[1+random.IntN(len(step)-1)] ^= 1 << random.IntN(8)
		}
		try(steps[:at], [][]byte{step}, steps[at+1:])
	}
	if accepted < 2500 {
		t.Errorf("only %d tampered proofs reached the mathematics", accepted)
	}
}
