package flow

import (
	"context"

	"github.com/polycover/polycover/internal/parallel"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
)

// Members are the policies of a cover, with what a proof about them needs.
type Members struct {
	Policies []*mdp.Policy
	// Weights holds each policy on the space's pairs, and Reciprocals the upper
	// bounds on 1/q that the checker will derive.
	Weights, Reciprocals [][]float64

	space   *mdp.Space
	guesses [][]float64
}

// Members bounds the occupancies of policies.
func (sys *System) Members(policies []*mdp.Policy) (*Members, error) {
	count := len(policies)
	m := &Members{policies, make([][]float64, count), make([][]float64, count), sys.Space, make([][]float64, count)}
	for k, policy := range policies {
		var err error
		if m.Weights[k], err = sys.Weights(policy); err != nil {
			return nil, err
		}
	}
	parallel.For(0, count, func(_, k int) {
		s := sys.Solver()
		defer s.Release()
		m.guesses[k] = s.guess(m.Weights[k], -1)
		m.Reciprocals[k] = sys.Proof.Reciprocals(sys.Proof.Floor(m.Weights[k], m.guesses[k]))
	})
	return m, nil
}

// Prove hands an argument about the members to the checker.
func (m *Members) Prove(ctx context.Context, argument proof.Argument) (*proof.Proof, error) {
	return proof.New(ctx, m.space, m.Policies, m.guesses, argument)
}

// Centres returns the members' occupancies, a little low but never 0.
func (m *Members) Centres() (centres [][]float64) {
	for _, reciprocals := range m.Reciprocals {
		q := make([]float64, len(reciprocals))
		for i, w := range reciprocals {
			q[i] = max(1/w, proof.MinOccupancy)
		}
		centres = append(centres, q)
	}
	return centres
}
