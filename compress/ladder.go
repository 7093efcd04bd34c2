package compress

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/polycover/polycover/internal/cells"
	"github.com/polycover/polycover/internal/parallel"
)

func (s *search) fits(cellCount int) bool { return cells.Fits(s.System, cellCount) }

// A ladder adds policies one at a time.
type ladder struct {
	*search
	basis *cells.Basis
	// top is the best search with the most cells so far.
	top   *cells.Search
	parts []*part
	// work and spent give the machine's speed.
	work  float64
	spent time.Duration
}

func (s *search) climb(ctx context.Context) {
	if s.covered() || !s.fits(1) || ctx.Err() != nil {
		return
	}
	l := s.newLadder()
	most := s.Policies
	for !s.fits(most) || most > 1 && s.NumPairs() == s.NumStates() {
		most--
	}
	// Too few steps would not beat the first cover, and the lower bounds can use the time.
	if s.hurried = l.basis.Seconds(1, 60+cells.ProofSteps)/float64(parallel.Threads(0)) > time.Until(s.deadline).Seconds(); s.hurried {
		return
	}
	l.timed(func() { l.firstRung(ctx, l.share(min(most, 3))) })
	if most > 1 {
		l.parts = findParts(s.System)
	}
	for k := 2; k <= most && !s.covered() && ctx.Err() == nil && !l.hopeless(); k++ {
		if s.Sigma == 0 && k < most && l.duration(l.effortFor(k).work+2*l.effortFor(most).work) > time.Until(s.deadline) {
			l.leap(ctx, most)
			return
		}
		below := l.top
		l.timed(func() { l.top = l.nextRung(ctx) })
		// A near miss is worth more tries, since they may save a policy.
		for again := 1; again <= 2 && l.top != below && !s.covered() && s.best.proof.Radius() < 1.02*s.Sigma && ctx.Err() == nil; again++ {
			l.timed(func() { l.rung(ctx, below, again) })
		}
	}
}

func (s *search) newLadder() *ladder {
	return &ladder{search: s, basis: cells.NewBasis(s.System, s.scale, 1)}
}

// centresOnly is the plan for cells whose scores are settled.
var centresOnly = cells.Plan{Centring: 600, Frozen: 150}

// hasRoom reports whether so many searches of k cells leave half the memory free.
func (l *ladder) hasRoom(searches, k int) bool {
	return cells.Memory(l.System, searches, k) <= cells.MaxMemory/2
}

func (l *ladder) firstRung(ctx context.Context, deadline time.Time) {
	l.top = l.basis.NewSearch([][]float64{l.scale}, l.random(1, 0))
	l.finish(ctx, []*cells.Search{l.top}, l.stretched(centresOnly), deadline)
}

// nextRung prefers a product of the parts' cells. A small model can afford the usual race as well.
func (l *ladder) nextRung(ctx context.Context) *cells.Search {
	k := l.top.Len() + 1
	product := l.product(ctx, k)
	if product == nil {
		return l.rung(ctx, l.top, 0)
	} else if l.effortFor(k).tries <= 2 || l.covered() {
		return product
	}
	return slices.MinFunc([]*cells.Search{product, l.rung(ctx, l.top, 0)}, byEstimate)
}

func (l *ladder) random(k, try int) *rand.Rand {
	return rand.New(rand.NewPCG(l.Seed, uint64(k)<<32|uint64(uint32(try))))
}

func (l *ladder) timed(run func()) {
	began := time.Now()
	run()
	l.spent += time.Since(began)
}

func (l *ladder) duration(work float64) time.Duration {
	return time.Duration(min(work/l.work*float64(l.spent), float64(24*time.Hour)))
}

// share returns the deadline for the first of some equal parts of the time that is left.
func (l *ladder) share(parts int) time.Time {
	return time.Now().Add(time.Until(l.deadline) / time.Duration(parts))
}

// hopeless reports whether sigma is out of reach even if the radius keeps
// falling, for each doubling of the policies, as fast as it lately has.
func (l *ladder) hopeless() bool {
	k := l.top.Len()
	if l.Sigma == 0 || k < 8 {
		return false
	}
	with := func(policies int) (radius float64) {
		for _, rung := range l.ladder {
			if rung.Policies <= policies {
				radius = rung.Radius
			}
		}
		return radius
	}
	gain := max(with(k/4)/with(k/2), with(k/2)/with(k))
	return with(k)/math.Pow(gain, math.Log2(MaxPolicies/float64(k))) > l.Sigma
}

// An effort says how hard to try for some number of policies. It depends on
// nothing else that the user asked for, which keeps the ladder monotone.
type effort struct {
	tries, finalists int
	heat, final      cells.Plan
	work             float64
}

func (l *ladder) effortFor(k int) effort {
	const budget = 3e8 // of work, for the heats of a rung that is not a landmark
	e := effort{
		heat:  cells.Plan{Roaming: 400, Stride: 0.08},
		final: cells.Plan{Roaming: 600, Centring: 100, Frozen: 60, Stride: 0.04},
	}
	perStep := l.basis.Work(k)
	e.tries = min(int(budget/(perStep*float64(e.heat.Steps()))), 8)
	if landmark := k <= 4 || k&(k-1) == 0; landmark && k <= 16 {
		e.tries = min(max(3*e.tries, 2), 12)
	}
	for e.tries > 0 && (e.tries%2 == 1 || !l.hasRoom(e.tries+1, k)) {
		e.tries--
	}
	if e.finalists = min(e.tries/2, 2); e.tries < 2 {
		e.tries, e.finalists, e.heat = 1, 1, cells.Plan{}
		e.final.Roaming, e.final.Stride = max(200, min(400, 6400/k)), 0.05
	}
	e.heat, e.final = l.stretched(e.heat), l.stretched(e.final)
	e.work = perStep * float64(e.tries*e.heat.Steps()+e.finalists*(e.final.Steps()+cells.ProofSteps))
	return e
}

// stretched lengthens a plan for a large model, which takes more steps to converge.
func (l *ladder) stretched(plan cells.Plan) cells.Plan {
	stretch := math.Sqrt(max(1, float64(l.NumPairs())/400))
	for _, steps := range []*int{&plan.Roaming, &plan.Centring, &plan.Frozen} {
		*steps = int(float64(*steps) * stretch)
	}
	return plan
}

// rung tries several ways to use one more policy, and returns the best search.
func (l *ladder) rung(ctx context.Context, below *cells.Search, again int) *cells.Search {
	e := l.effortFor(below.Len() + 1)
	tries := make([]*cells.Search, e.tries)
	parallel.For(0, len(tries), func(_, try int) { tries[try] = l.begin(below, again*len(tries)+try, len(tries) == 1) })
	waiting := tries
	if l.Sigma > 0 && len(tries) > 2 { // An early try may settle the question. Its copy leaves the race as it would be.
		l.improve(ctx, tries[:2], e.heat, l.share(len(tries)))
		if first := slices.MinFunc(tries[:2], byEstimate); first.Estimate() < l.Sigma {
			if first = l.finish(ctx, []*cells.Search{first.Clone(l.random(first.Len(), -1))}, e.final, l.share(2)); l.covered() {
				return first
			}
		}
		waiting = tries[2:]
	}
	l.improve(ctx, waiting, e.heat, l.share(2))
	slices.SortStableFunc(tries, byEstimate)
	return l.finish(ctx, slices.Clone(tries[:e.finalists]), e.final, l.deadline)
}

func byEstimate(a, b *cells.Search) int { return cmp.Compare(a.Estimate(), b.Estimate()) }

// begin returns a start with one more cell: a split of one of the worst cells, or fresh cells.
func (l *ladder) begin(below *cells.Search, try int, inPlace bool) *cells.Search {
	k := below.Len() + 1
	random := l.random(k, try)
	if try == 1 || try%4 == 3 && k <= 8 {
		fresh := l.basis.NewSearch(slices.Repeat([][]float64{l.scale}, k), random)
		if try == 1 {
			fresh.Band()
		}
		return fresh
	}
	split := below
	if !inPlace {
		split = below.Clone(random)
	}
	if try == 0 {
		split.Split(below.WorstFirst()[0], 10)
	} else {
		split.Split(below.WorstFirst()[try/2%below.Len()], 1+try%3)
	}
	return split
}

// improve runs a plan on searches side by side.
func (l *ladder) improve(ctx context.Context, searches []*cells.Search, plan cells.Plan, deadline time.Time) {
	threads := parallel.Threads(0)
	plan.Threads = (threads + len(searches) - 1) / len(searches)
	began, waves := time.Now(), (len(searches)+threads-1)/threads
	hurried := make([]bool, len(searches))
	parallel.For(threads, len(searches), func(_, at int) {
		own := plan
		own.Deadline = began.Add(deadline.Sub(began) / time.Duration(waves) * time.Duration(at/threads+1))
		hurried[at] = searches[at].Improve(ctx, own)
	})
	l.hurried = l.hurried || slices.Contains(hurried, true)
	l.work += float64(len(searches)*plan.Steps()) * l.basis.Work(searches[0].Len())
}

// finish improves the finalists, and proves the best of them. It goes on while
// the proved radius is short of what that search promises, and still falls.
func (l *ladder) finish(ctx context.Context, finalists []*cells.Search, plan cells.Plan, deadline time.Time) *cells.Search {
	proved := math.Inf(1)
	for range 8 {
		plan.Proved = true
		l.improve(ctx, finalists, plan, deadline)
		best := slices.MinFunc(finalists, byEstimate)
		finalists = []*cells.Search{best}
		began, before := time.Now(), proved
		proved = l.prove(ctx, best)
		if l.covered() || !(proved > 1.003*best.Estimate() && proved < 0.999*before) {
			break
		} else if time.Until(deadline) < 2*time.Since(began) {
			l.hurried = true
			break
		}
		plan = l.stretched(cells.Plan{Centring: 100 + 200/best.Len(), Frozen: 80})
	}
	return finalists[0]
}

// prove offers a search's cover, and returns its proved radius. A search that
// has gone astray, so that the checker rejects it, proves nothing.
func (l *ladder) prove(ctx context.Context, s *cells.Search) float64 {
	members, err := l.members(s.Centres())
	if err != nil || ctx.Err() != nil {
		return math.Inf(1)
	}
	checked, err := members.Prove(ctx, s.Certify(ctx, members, nil))
	if err != nil {
		return math.Inf(1)
	}
	suspects := max(1, 64/s.Len())
	if s.Len() == 1 {
		suspects = 256 // They also bound the best single policy.
	}
	l.offer(&cover{members, checked, s.Suspects(suspects)})
	return checked.Radius()
}
