package compress

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/internal/lp"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/radius"
)

const (
	// pscaCap is the most policies that PSCA tries for a sigma, unless told otherwise.
	pscaCap = 16
	// maxPSCAPairs bounds the models that PSCA takes: its tests are dense.
	maxPSCAPairs = 1000

	leaderSteps   = 3000
	followerSteps = 2 // for each step of the leaders, and at a far higher rate
	followers     = 24
	leaderRate    = 0.02
	followerRate  = 2 // at first: it falls with age, so that a follower can settle on a tie
	// Logits are bounded so that every player can still change its mind.
	leaderLimit, followerLimit = 12, 5
)

// A PSCAReport says how the game ended for the cover that was kept. Its figures are estimates.
type PSCAReport struct {
	// Game is the value of the game: the divergence of the farthest follower.
	Game float64
	// Linear is the linear bound on the radius, (max over d of min over k of Σ d/√qₖ)².
	Linear      float64
	Equilibrium Equilibrium
}

// psca is the policy space compression algorithm: it plays the cover game by
// descent and ascent, with one more leader each time, until a test passes.
func (s *search) psca(ctx context.Context) (*PSCAReport, error) {
	if s.NumPairs() > maxPSCAPairs {
		return nil, fmt.Errorf("%w: PSCA takes at most %d pairs, and the start can reach %d", mdp.ErrTooLarge, maxPSCAPairs, s.NumPairs())
	}
	solver := s.Solver()
	defer solver.Release()
	g := &game{evaluator: solver.Evaluator, random: rand.New(rand.NewPCG(s.Seed, 0))}
	g.leaders = []*player{newPlayer(g.evaluator, make([]float64, s.NumPairs()))}
	for range followers {
		g.followers = append(g.followers, g.newFollower())
	}
	var kept *PSCAReport
	for {
		share := time.Until(s.deadline) / time.Duration(min(4, s.Policies-len(g.leaders)+1))
		playing, cancel := context.WithTimeout(ctx, share/2)
		g.play(playing)
		s.hurried = s.hurried || playing.Err() != nil
		cancel()
		report, err := s.judge(ctx, g, share/2)
		if err != nil && s.best == nil {
			return nil, err
		}
		if kept = cmp.Or(report, kept); len(g.leaders) == s.Policies || s.covered() || ctx.Err() != nil {
			return kept, nil
		}
		g.addLeader()
	}
}

// judge measures the leaders as any other cover is measured, and reports on them if they are the best so far.
func (s *search) judge(ctx context.Context, g *game, limit time.Duration) (*PSCAReport, error) {
	var centres [][]float64
	for _, leader := range g.leaders {
		centres = append(centres, slices.Clone(leader.occupancy))
	}
	members, err := s.members(centres)
	if err != nil {
		return nil, err
	}
	report := &PSCAReport{Linear: linearBound(s.System, centres)}
	options := radius.Options{Proof: true, Time: max(limit, time.Millisecond), Seed: s.Seed, Gap: radius.DefaultGap, Sigma: s.Sigma}
	if report.Linear < s.Sigma { // The conservative test has passed, so only its proof is left to find.
		options.Gap = 0
	}
	if s.best == nil {
		ctx = context.WithoutCancel(ctx)
	}
	measured, err := radius.Check(ctx, s.Model, members.Policies, options)
	if err != nil {
		return nil, err
	} else if measured.Proof == nil {
		return nil, fmt.Errorf("%w: PSCA's policies visit some pair too rarely for a proof", ErrUnderflow)
	}
	s.hurried = s.hurried || measured.Stopped == radius.OutOfTime
	witness, err := s.Weights(measured.Witness)
	if err != nil {
		return nil, err
	}
	found := &cover{members, measured.Proof, [][]float64{witness}}
	if s.offer(found); s.best != found {
		return nil, nil
	}
	_, report.Game = closest(g.leaders, g.followers[0])
	report.Equilibrium = testEquilibrium(s.System, g.leaders, g.followers[0])
	return report, nil
}

// A game holds several followers, the farthest first, since one would sit on a local maximum.
type game struct {
	evaluator          *mdp.Evaluator
	random             *rand.Rand
	leaders, followers []*player
}

// newFollower starts at random, or near a leader, or near a policy that takes the
// same action everywhere. Random ones alone never get far from the start.
func (g *game) newFollower() *player {
	e := g.evaluator
	logits, kind := make([]float64, e.NumPairs()), g.random.IntN(3)
	leader, favourite := g.leaders[g.random.IntN(len(g.leaders))], g.random.IntN(1<<20)
	for i, s := range e.State {
		first, end := e.Pairs(int(s))
		switch logits[i] = g.random.NormFloat64(); {
		case kind == 0:
			logits[i] *= 2
		case kind == 1:
			logits[i] += leader.logits[i]
		case i-first == favourite%(end-first):
			logits[i] += followerLimit
		}
	}
	return newPlayer(e, logits)
}

// addLeader starts one halfway between the farthest follower and its closest leader.
func (g *game) addLeader() {
	k, _ := closest(g.leaders, g.followers[0])
	logits := g.evaluator.Shares(floats.AddTo(make([]float64, g.evaluator.NumPairs()), g.leaders[k].occupancy, g.followers[0].occupancy))
	for i, share := range logits {
		logits[i] = max(math.Log(share), -leaderLimit)
	}
	g.leaders = append(g.leaders, newPlayer(g.evaluator, logits))
}

// play runs descent and ascent on log f, whose gradients do not grow with f.
func (g *game) play(ctx context.Context) {
	for step := 0; step < leaderSteps && (step == 0 || ctx.Err() == nil); step++ {
		g.followers[len(g.followers)-1-g.random.IntN(followers/3)] = g.newFollower()
		values := map[*player]float64{}
		for _, follower := range g.followers {
			for range followerSteps {
				k, value := closest(g.leaders, follower)
				gradient := followerGradient(g.leaders[k], follower)
				floats.Scale(1/value, gradient)
				follower.move(follower.adapt(gradient), max(followerRate/(1+follower.steps/4), 0.02), followerLimit)
			}
			_, values[follower] = closest(g.leaders, follower)
		}
		slices.SortStableFunc(g.followers, func(a, b *player) int { return cmp.Compare(values[b], values[a]) })
		k, value := closest(g.leaders, g.followers[0])
		gradient := leaderGradient(g.leaders[k], g.followers[0])
		floats.Scale(-1/value, gradient)
		g.leaders[k].move(gradient, leaderRate*(1-float64(step)/leaderSteps), leaderLimit)
	}
}

// linearBound solves one linear program, since Σ d²/q ≤ (Σ d/√q)². Its columns are d/Upper and then the bound's root.
func linearBound(sys *flow.System, centres [][]float64) float64 {
	n, states := sys.NumPairs(), sys.NumStates()
	program := lp.New(states+len(centres), n+1)
	program.High[n] = math.Inf(1)
	for row := range states + len(centres) {
		entries := program.Row(row)
		if row < states {
			for _, term := range sys.Rows[row] {
				entries[term.Index] = term.Value * sys.Upper[term.Index]
			}
			program.Low[n+1+row], program.High[n+1+row] = sys.B[row], sys.B[row]
		} else {
			for i, q := range centres[row-states] {
				entries[i], program.High[i] = sys.Upper[i]/math.Sqrt(q), 1
			}
			program.High[n+1+row] = floats.Sum(entries)
			entries[n], program.High[n] = -1, min(program.High[n], program.High[n+1+row])
		}
		largest := floats.Norm(entries[:n], math.Inf(1))
		floats.Scale(1/largest, entries)
		program.Low[n+1+row] /= largest
		program.High[n+1+row] /= largest
	}
	program.SetBasis(nil)
	if program.Maximise(n, 0, 50*(states+len(centres))) != lp.Optimal {
		return math.Inf(1)
	}
	return program.Value(n) * program.Value(n)
}
