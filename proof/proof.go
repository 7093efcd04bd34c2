// Package proof is the format of a proof that a cover has a small radius, and
// its checker. It imports no search code, and takes nothing in a proof on trust:
// a proof holds only hints, and the checker derives a bound from them.
//
// With q₁ … q_K the occupancies of the policies, the radius is
//
//	R = max over occupancies d of min over k of Σᵢ dᵢ²/qₖᵢ.
//
// A proof gives a floor under each q (flow.go), and then one of two arguments:
// Cells (cells.go) or Boxes (boxes.go). docs/proofs.md has the byte layout.
//
// # Rounding
//
// Bounds hold for the exact ratios p/Σp of the float64 values in the model, the
// start and the policies. Each is a sum of products, and a float64 sum of n
// products is within n·2⁻⁵² of the true one, relative to the sum of their
// magnitudes, in any order and whether or not they are fused. So the checker adds
// Slop times those magnitudes, taken before anything can cancel. Numbers in a
// proof may not pass MaxNumber, so an underflow costs less than 1e-140.
package proof

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/polycover/polycover/mdp"
)

const (
	// MaxNumber bounds the magnitude of every number in a proof.
	MaxNumber = 1e150
	// MinOccupancy is the smallest occupancy that a proof can rest on.
	MinOccupancy = 1e-130
	// underflow outweighs every error that is not relative.
	underflow = 1e-140
)

// ErrRejected marks a proof that is damaged, false, or about something else.
var ErrRejected = errors.New("proof rejected")

func rejected(format string, values ...any) error {
	return fmt.Errorf("%w: %s", ErrRejected, fmt.Sprintf(format, values...))
}

// A Proof has passed the checker.
type Proof struct {
	encoded [][]byte
	radius  float64
}

// Radius returns the proved upper bound on the radius.
func (p *Proof) Radius() float64 { return p.radius }

// WriteTo writes the proof, for Verify to read.
func (p *Proof) WriteTo(w io.Writer) (int64, error) { return io.Copy(w, p.reader()) }

func (p *Proof) reader() io.Reader {
	parts := make([]io.Reader, len(p.encoded))
	for at, part := range p.encoded {
		parts[at] = bytes.NewReader(part)
	}
	return io.MultiReader(parts...)
}

// An Argument is Cells or Boxes.
type Argument interface{ encode(*encoder) }

// New encodes a proof and checks it, exactly as Verify would. floors holds, for
// each policy, a guess just below its occupancy of each of the space's states.
func New(ctx context.Context, space *mdp.Space, policies []*mdp.Policy, floors [][]float64, argument Argument) (*Proof, error) {
	subject, err := digests(space, policies)
	if err != nil {
		return nil, err
	}
	p := &Proof{encoded: encode(subject, floors, argument)}
	if p.radius, err = verify(ctx, space, policies, subject, p.reader()); err != nil {
		return nil, err
	}
	return p, nil
}

// Verify replays a proof, with no search, and returns the upper bound on the
// radius that it proves. If the proof is at fault, the error wraps ErrRejected.
func Verify(ctx context.Context, m *mdp.Model, policies []*mdp.Policy, proof io.Reader) (radius float64, err error) {
	space, err := mdp.NewSpace(m)
	if err != nil {
		return 0, err
	}
	subject, err := digests(space, policies)
	if err != nil {
		return 0, err
	}
	return verify(ctx, space, policies, subject, proof)
}

func verify(ctx context.Context, space *mdp.Space, policies []*mdp.Policy, subject subject, proof io.Reader) (float64, error) {
	d, flow := &decoder{ctx: ctx, source: proof}, NewFlow(space)
	d.header(subject)
	weights := make([][]float64, len(policies))
	for k, policy := range policies {
		given, err := space.Weights(policy)
		if err != nil {
			return 0, err
		}
		guess := d.numbers(space.NumStates())
		if d.err != nil {
			return 0, d.err
		}
		weights[k] = flow.Reciprocals(flow.Floor(given, guess))
	}
	var radius float64
	switch kind := d.count(math.MaxInt32); kind {
	case kindCells:
		radius = flow.checkCells(d, weights)
	case kindBoxes:
		radius = flow.checkBoxes(d, weights)
	default:
		d.fail(rejected("it has an argument of unknown kind %d", kind))
	}
	if d.end(); d.err != nil {
		return 0, d.err
	}
	if !(radius < math.Inf(1)) {
		return 0, rejected("it proves no finite bound")
	}
	return max(radius, 1) * (1 + 0x1p-50), nil // The factor covers underflow.
}
