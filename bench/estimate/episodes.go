package main

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/offpolicy"
)

// A variance is that of one episode's estimate. The episodes needed for a given error are in proportion to it.
type variance struct{ exact, sampled float64 }

// worstVariance searches deterministic targets, and rewards of ±1 on each pair,
// for the largest variance under occupancy weights. It then measures that case on a log.
func worstVariance(ctx context.Context, m *mdp.Model, loggers []*mdp.Policy, episodes int) variance {
	space := fixture.Must(mdp.NewSpace(m))
	evaluator, n := fixture.Must(mdp.NewEvaluator(ctx, space)), space.NumPairs()
	covariance, logged := mat.NewDense(n, n, nil), make([]float64, n)
	for _, logger := range loggers {
		addVisitMoments(covariance, logged, space, space.Shares(fixture.Must(space.Weights(logger))), 1/float64(len(loggers)))
	}
	random := rand.New(rand.NewPCG(1, 0))
	score := func(shares []float64) (float64, []float64) {
		evaluator.SetPolicy(shares)
		weights := evaluator.Occupancy(nil)
		for i := range weights {
			if weights[i] /= (1 - discount) * logged[i]; space.ModelPair[i] < 0 {
				weights[i] = 0
			}
		}
		return worstSigns(covariance, weights, random)
	}
	var worst variance
	var worstShares, worstTerms []float64
	for pair := range n {
		shares := seek(evaluator, pair)
		if value, terms := score(shares); value > worst.exact {
			worst.exact, worstShares, worstTerms = value, shares, terms
		}
	}
	for improved := true; improved; { // Change one state's action at a time.
		improved = false
		for pair, state := range space.State {
			shares := append([]float64(nil), worstShares...)
			first, end := space.Pairs(int(state))
			clear(shares[first:end])
			shares[pair] = 1
			if value, terms := score(shares); value > worst.exact*(1+1e-9) {
				worst.exact, worstShares, worstTerms, improved = value, shares, terms, true
			}
		}
	}
	worst.sampled = sampledVariance(ctx, space, loggers, fixture.Must(space.Policy("worst", worstShares)), worstTerms, episodes)
	return worst
}

// addVisitMoments adds a share of the mean and the covariance of an episode's discounted visits to the pairs.
func addVisitMoments(covariance *mat.Dense, mean []float64, space *mdp.Space, shares []float64, share float64) {
	n := space.NumPairs()
	// from(γ)[i,j] is the discounted visits to j that begin at i.
	from := func(discount float64) (inverse mat.Dense, visits mat.VecDense) {
		system, start := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil)
		for i := range n {
			system.Set(i, i, 1)
			start.SetVec(i, space.Start[space.State[i]]*shares[i])
			next, probability := space.Row(i)
			for e, state := range next {
				for j, end := space.Pairs(int(state)); j < end; j++ {
					system.Set(i, j, system.At(i, j)-discount*probability[e]*shares[j])
				}
			}
		}
		if err := inverse.Inverse(system); err != nil {
			panic(err)
		}
		visits.MulVec(inverse.T(), start)
		return inverse, visits
	}
	later, once := from(discount)
	_, twice := from(discount * discount)
	for i := range n {
		mean[i] += share * once.AtVec(i)
		for j := range n {
			moment := twice.AtVec(i)*later.At(i, j) + twice.AtVec(j)*later.At(j, i)
			if i == j {
				moment -= twice.AtVec(i)
			}
			covariance.Set(i, j, covariance.At(i, j)+share*(moment-once.AtVec(i)*once.AtVec(j)))
		}
	}
}

// seek returns the policy that visits one pair most, by policy iteration.
func seek(e *mdp.Evaluator, goal int) []float64 {
	reward, shares, values := make([]float64, e.NumPairs()), make([]float64, e.NumPairs()), make([]float64, e.NumStates())
	reward[goal] = 1
	for range 40 {
		for pair := range shares {
			next, probability := e.Row(pair)
			shares[pair] = reward[pair]
			for i, state := range next {
				shares[pair] += discount * probability[i] * values[state]
			}
		}
		for state := range values {
			first, end := e.Pairs(state)
			best := first + floats.MaxIdx(shares[first:end])
			clear(shares[first:end])
			shares[best] = 1
		}
		e.SetPolicy(shares)
		values = e.Values(values, reward)
	}
	return shares
}

// worstSigns maximises fᵀCf over f = ±weights, by flipping one sign at a time from several starts.
func worstSigns(covariance *mat.Dense, weights []float64, random *rand.Rand) (worst float64, worstTerms []float64) {
	for range 8 {
		terms := make([]float64, len(weights))
		for i, weight := range weights {
			terms[i] = math.Copysign(weight, random.NormFloat64())
		}
		for flipped := true; flipped; {
			flipped = false
			for i, term := range terms {
				if term != 0 && term*(floats.Dot(covariance.RawRowView(i), terms)-covariance.At(i, i)*term) < -1e-9 {
					terms[i], flipped = -term, true
				}
			}
		}
		if f := mat.NewVecDense(len(terms), terms); mat.Inner(f, covariance, f) > worst {
			worst, worstTerms = mat.Inner(f, covariance, f), terms
		}
	}
	return worst, worstTerms
}

// sampledVariance pays the signs as rewards in a log, and reads the variance off the estimator.
func sampledVariance(ctx context.Context, space *mdp.Space, loggers []*mdp.Policy, target *mdp.Policy, signs []float64, episodes int) float64 {
	m := space.Model
	reward := make([]float64, m.NumPairs())
	for i, pair := range space.ModelPair {
		if pair >= 0 {
			reward[pair] = math.Copysign(1, signs[i])
		}
	}
	b := mdp.NewLogBuilder(mdp.LogFields{Episode: true, Step: true, Policy: true, State: true, Next: true, Terminated: true})
	fixture.Must(offpolicy.Sample(ctx, m, loggers, offpolicy.SampleOptions{Episodes: episodes}, func(row *mdp.LogRow) error {
		state, _ := m.States().Index(row.State)
		action, _ := m.Actions().Index(row.Action)
		pair, _ := m.Pair(state, action)
		row.Reward = reward[pair]
		return b.Add(row)
	}))
	found := fixture.Must(fixture.Must(offpolicy.NewDynamics(m, loggers)).Estimate(ctx, fixture.Must(b.Build()), []*mdp.Policy{target}, offpolicy.Options{}))
	standardError := found.Policies[0].StandardError
	return standardError * standardError * float64(episodes)
}
