package compress

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/proof"
)

// A search holds the best proved cover so far.
type search struct {
	*flow.System
	Options
	deadline time.Time
	hurried  bool // the deadline changed what was done

	scale  []float64 // the occupancy of the first cover
	best   *cover
	ladder []Rung
	single *cover // the best with one policy, less its proof
}

// A cover is a proved set of policies.
type cover struct {
	*flow.Members
	proof    *proof.Proof
	suspects [][]float64 // policies that may be far from it
}

func (s *search) covered() bool { return s.best != nil && s.best.proof.Radius() <= s.Sigma }

// offer keeps a cover if it is the best so far. Another policy must earn its place.
func (s *search) offer(c *cover) {
	rung := Rung{len(c.Policies), c.proof.Radius()}
	if s.best != nil {
		margin := 1.0
		if rung.Policies > len(s.best.Policies) && rung.Radius > s.Sigma {
			margin = 1 - 1e-4
		}
		if rung.Radius >= margin*s.best.proof.Radius() {
			return
		}
	}
	s.best = c
	s.ladder = append(slices.DeleteFunc(s.ladder, func(r Rung) bool { return r.Policies >= rung.Policies }), rung)
	if rung.Policies == 1 {
		s.single = &cover{Members: c.Members, suspects: c.suspects}
	}
	if s.Progress != nil {
		s.Progress(rung)
	}
}

// members turns occupancies into policies named 1, 2, 3, …
func (s *search) members(centres [][]float64) (*flow.Members, error) {
	policies := make([]*mdp.Policy, len(centres))
	for k, q := range centres {
		var err error
		if policies[k], err = s.Policy(strconv.Itoa(k+1), s.Shares(q)); err != nil {
			return nil, err
		}
	}
	return s.Members(policies)
}

// firstCover proves one policy by the chord bound, which needs only linear memory.
func (s *search) firstCover(ctx context.Context) error {
	if rarest := slices.Min(s.Upper); rarest < rarestOccupancy {
		return s.tooRare(slices.Index(s.Upper, rarest))
	}
	solver := s.Solver()
	defer solver.Release()
	s.scale = solver.LogCentre(ctx)
	members, err := s.members([][]float64{s.scale})
	if err != nil {
		return err
	}
	if rarest := slices.Max(members.Reciprocals[0]); !(rarest < 1/proof.MinOccupancy) {
		return s.tooRare(max(0, slices.Index(members.Reciprocals[0], rarest)))
	}
	checked, err := members.Prove(context.WithoutCancel(ctx), s.Boxes(solver.Chord(members, 0)))
	if err == nil {
		s.offer(&cover{Members: members, proof: checked})
	}
	return err
}

// rarestOccupancy leaves a cover room to visit a pair less than the best policy for it would.
const rarestOccupancy = 1e10 * proof.MinOccupancy

// ErrUnderflow marks a model with a pair that is too rare for float64.
var ErrUnderflow = errors.New("occupancies underflow")

func (s *search) tooRare(pair int) error {
	place := "the end of an episode"
	if state := s.ModelState[s.State[pair]]; state >= 0 {
		place = fmt.Sprintf("state %q", s.Model.States().Name(int(state)))
	}
	return fmt.Errorf("%w: %s can be reached, but only with an occupancy below %.0e, which no proof in float64 can rest on; "+
		"use a discount closer to 1 or a wider start, or leave such states out", ErrUnderflow, place, rarestOccupancy)
}
