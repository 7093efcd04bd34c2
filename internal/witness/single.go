package witness

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/mdp"
)

// A pool is a weighted set of witnesses, with the centre that suits them best.
type pool struct {
	*flow.System
	members []member
	typical []float64
	masses  []float64
	centre  flow.Centre
	aimedAt []bool // by pair
}

// A member holds floors under the larger entries of an occupancy.
type member struct {
	terms []flow.Term
	share float64
}

func (m member) distance(q []float64) (sum float64) {
	for _, term := range m.terms {
		sum += term.Value * term.Value / q[term.Index]
	}
	return sum
}

// fingerprint tells members apart, even mirror images. It is 0 for an empty one.
func (m member) fingerprint() (sum float64) {
	for _, term := range m.terms {
		sum += term.Value * math.Sqrt(float64(term.Index)+math.Pi)
	}
	return sum
}

// BestSingle returns a lower bound, under rounding, on the radius of every single
// policy. It gathers witnesses and weights them so that no centre suits them all.
// typical is a good single occupancy, and suspects are as for Search.
//
// With m the weighted mean of their squares, any q has a radius of at least Σ m/q.
// For any prices c = Aᵀv ≥ 0, Cauchy and Schwarz put that above (Σ√(mc))²/(b·v).
func BestSingle(ctx context.Context, sys *flow.System, typical []float64, suspects [][]float64) float64 {
	const rounds = 8
	pairs := float64(sys.NumPairs())
	perRound := 2 + int(min(2*pairs, 2400, max(2e9, 10*pairs*pairs)/sys.ResponseWork()))/rounds
	p := &pool{System: sys, typical: typical, masses: make([]float64, len(typical)), aimedAt: make([]bool, len(typical))}
	p.centre.Q = slices.Clone(typical)
	s := sys.Solver()
	defer s.Release()
	for round := 0; round == 0 || round < rounds && ctx.Err() == nil; round++ {
		taken := min(len(suspects), perRound)
		p.recruit(ctx, suspects[:taken], perRound)
		suspects = suspects[taken:]
		for range 3 {
			p.balance(ctx, s)
		}
	}
	return p.prove()
}

// recruit adds the ends of short climbs: from suspects, from the members that
// matter most, and from the pairs that the centre leaves most exposed.
func (p *pool) recruit(ctx context.Context, suspects [][]float64, count int) {
	// The pool's own centre starves whatever its members miss, which would draw every climb the same way.
	q := floats.AddTo(make([]float64, len(p.typical)), p.centre.Q, p.typical)
	exposure, order := make([]float64, len(q)), make([]int, len(q))
	for i, u := range p.Upper {
		if exposure[i] = q[i] / u / u; p.aimedAt[i] {
			exposure[i] = math.Inf(1)
		}
	}
	floats.Argsort(exposure, order)
	starts := slices.Clone(p.members[:min(len(p.members), count/4)])
	for _, i := range order[:min(len(order), count-len(starts))] {
		starts, p.aimedAt[i] = append(starts, member{terms: []flow.Term{{Index: int32(i), Value: 1}}}), true
	}
	found := make([]member, len(suspects)+len(starts))
	each(ctx, p.System, len(found), func(s *flow.Solver, at int) {
		d := make([]float64, len(q))
		if at < len(suspects) {
			copy(d, suspects[at])
		} else {
			for _, term := range starts[at-len(suspects)].terms {
				d[term.Index] = term.Value
			}
		}
		// Noise varies what a witness does in the parts of the model that its start says little about.
		random, largest := mdp.NewRand(uint64(len(p.members)), uint64(at)), slices.Max(d)
		for i, u := range p.Upper {
			d[i] = d[i]*(0.2+random.Float64())/largest + 1e-3*u*math.Pow(random.Float64()+1e-3, -0.5)
		}
		var vertex flow.Vertex
		for step, before := 0, 0.0; step < 3; step++ {
			floats.Div(d, q)
			if step == 1 {
				vertex = flow.Vertex{} // The first reward had another scale.
			}
			d = s.Respond(d, &vertex)
			distance := mdp.Divergence(d, q)
			if distance < 1.02*before {
				break
			}
			before = distance
		}
		floor := s.QuickFloor(d)
		least := 1e-5 * mdp.Divergence(floor, q)
		for i, mass := range floor {
			if mass*mass/q[i] > least {
				found[at].terms = append(found[at].terms, flow.Term{Index: int32(i), Value: mass})
			}
		}
	})
	known := map[float64]bool{0: true}
	for _, m := range p.members {
		known[m.fingerprint()] = true
	}
	for _, m := range found {
		if key := m.fingerprint(); !known[key] {
			m.share, known[key] = 0.3/float64(len(found)+len(p.members)), true
			p.members = append(p.members, m)
		}
	}
}

// balance moves the shares towards the farthest members at fixed prices, and then refits the prices.
func (p *pool) balance(ctx context.Context, s *flow.Solver) {
	q := slices.Clone(p.centre.Q)
	for step := range 8 {
		total := 0.0
		for at := range p.members {
			if step > 0 {
				p.members[at].share *= p.members[at].distance(q)
			}
			total += p.members[at].share
		}
		for at := range p.members {
			p.members[at].share = max(p.members[at].share/total, 1e-7)
		}
		p.weigh(1e-6)
		if step == 0 {
			s.MoveCentre(ctx, &p.centre, p.masses, 0.3)
		}
		for i, mass := range p.masses {
			q[i] = math.Sqrt(mass / max(flow.Dot(p.Columns[i], p.centre.Dual), 1e-30))
		}
	}
	s.MoveCentre(ctx, &p.centre, p.masses, 0.1)
	slices.SortStableFunc(p.members, func(a, b member) int { return cmp.Compare(b.share, a.share) })
}

// weigh sets the masses to the members' squares times their shares, plus a little of the typical occupancy's.
func (p *pool) weigh(padding float64) {
	for i, s := range p.typical {
		p.masses[i] = padding * s * s
	}
	for _, m := range p.members {
		for _, term := range m.terms {
			p.masses[term.Index] += m.share * term.Value * term.Value
		}
	}
}

func (p *pool) prove() float64 {
	p.weigh(0)
	polytope, v := p.Proof.Polytope(), p.centre.Dual
	// As Σq = 1, raising every price by the same amount raises b·v by that amount.
	raise, root, shares := 0.0, 0.0, 0.0
	for i := range p.masses {
		raise = max(raise, -polytope.Price(i, v))
	}
	for i, mass := range p.masses {
		root += math.Sqrt(mass * (polytope.Price(i, v) + raise))
	}
	for _, m := range p.members {
		shares += m.share
	}
	bound := root * root / (polytope.Budget(v) + raise) / shares
	if bound *= 1 - float64(len(p.masses)+len(p.members)+8)*0x1p-51; bound > 1 && bound < math.Inf(1) {
		return bound
	}
	return 1
}
