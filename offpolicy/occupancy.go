package offpolicy

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/polycover/polycover/mdp"
)

const (
	// fewestEffective is the least worth, in the target's own episodes, that supports an answer.
	fewestEffective = 5
	// trustedEffective is the worth from which the sample's own variance is more and more trusted.
	trustedEffective = 300
	// A pair that the log lacks is out of its reach if its weight would pass
	// both this and the number of episodes.
	outOfReach = 1000
)

// balance runs the estimator that weights a step by d(s,a) / Σ (nₖ/N)·qₖ(s,a),
// the balance heuristic. Each qₖ counts only the steps before episodes were cut
// off, so cutting them off adds no bias.
type balance struct {
	*study
	matched *match
	// By the model's pair: the expected discounted visits of a logged episode,
	// and the log's own visits, total reward and total squared reward, undiscounted.
	logged, count, reward, squared []float64
	// span is the expected Σγᵗ over the steps that could have been logged.
	span   float64
	misfit string
}

func (t *match) byOccupancy(ctx context.Context, s *study, targets []*mdp.Policy) (Result, error) {
	s.Method = Occupancy
	pairs := t.model.NumPairs()
	b := &balance{
		study: s, matched: t, misfit: t.misfit(),
		logged: make([]float64, pairs), count: make([]float64, pairs), reward: make([]float64, pairs), squared: make([]float64, pairs),
	}
	for step, pair := range s.log.Pair {
		b.count[t.pair[pair]]++
		b.reward[t.pair[pair]] += s.log.Reward[step]
		b.squared[t.pair[pair]] += s.log.Reward[step] * s.log.Reward[step]
	}
	if err := b.mixLoggers(ctx); err != nil {
		return Result{}, err
	}
	return s.judge(ctx, len(targets), func(k int) (*evidence, error) {
		visits, err := t.visits(ctx, targets[k], s.Discount, s.Horizon)
		if err != nil {
			return nil, err
		}
		return b.gather(targets[k].Name(), visits), nil
	})
}

func (b *balance) mixLoggers(ctx context.Context) error {
	t, varied := b.matched, false
	for k, logger := range t.loggers {
		observed, episodes := b.observed(k)
		share := float64(episodes) / float64(b.log.NumEpisodes())
		if !t.attributed {
			share = 1 / float64(len(t.loggers))
		}
		var visits []float64
		var err error
		span := floats.Dot(observed, b.discounts[:len(observed)])
		switch {
		case episodes == 0:
			continue
		case observed == nil:
			span = b.remaining(0)
			visits, err = t.visits(ctx, logger, b.Discount, b.Horizon)
		case observed[len(observed)-1] == 1:
			visits, err = t.visits(ctx, logger, b.Discount, len(observed))
		default:
			varied, observed = true, append(observed, 0)
			visits, err = t.flowVisits(ctx, logger, b.Discount, func(step int) float64 { return observed[step] })
		}
		if err != nil {
			return err
		}
		floats.AddScaled(b.logged, share, visits)
		b.span += share * span
	}
	if varied {
		b.note("episodes were cut off at different steps; the weights assume that this did not depend on what happened in them")
	}
	return nil
}

// observed returns, by step, the chance that a logger's episode is not yet cut
// off, by Kaplan and Meier's estimate. It is nil if none was.
func (b *balance) observed(logger int) (chance []float64, episodes int) {
	stopped, cut := make([]float64, b.limit+1), make([]float64, b.limit+1)
	for e, policy := range b.log.Policy {
		if !b.matched.attributed || b.matched.logger[policy] == logger {
			first, end, cutOff := b.steps(e)
			episodes++
			if stopped[end-first]++; cutOff {
				cut[end-first]++
			}
		}
	}
	if slices.Max(cut) == 0 {
		return nil, episodes
	}
	going, surviving := float64(episodes), 1.0
	for t := 0; going > stopped[t]; t++ {
		going -= stopped[t]
		surviving *= going / (going + cut[t])
		chance = append(chance, surviving)
	}
	return chance, episodes
}

func (b *balance) gather(name string, visits []float64) *evidence {
	log, e := b.log, b.newEvidence(name)
	weights := make([]float64, log.NumPairs())
	for i, pair := range b.matched.pair {
		weights[i] = share(visits[pair], b.logged[pair])
	}
	e.largest = slices.Max(weights)
	totals := make([]float64, log.NumEpisodes())
	for episode := range totals {
		first, end, _ := b.steps(episode)
		sum, total := 0.0, 0.0
		for t, pair := range log.Pair[first:end] {
			weight := b.discounts[t] * weights[pair]
			sum, total = sum+weight*log.Reward[first+t], total+weight
		}
		e.influence[episode], e.weight[episode], totals[episode] = sum, float32(total), total
	}
	e.estimate = stat.Mean(e.influence, nil)
	b.stratify(e.influence)
	b.diagnose(e, visits, totals)
	return e
}

// stratify takes each logging policy's mean off its episodes. The weights allow
// for how many each ran, so the gaps between those means are no part of the error.
func (b *balance) stratify(influence []float64) {
	sums, counts := make([]float64, b.log.Policies.Len()), make([]float64, b.log.Policies.Len())
	for e, policy := range b.log.Policy {
		sums[policy] += influence[e]
		counts[policy]++
	}
	if len(b.matched.loggers) < 2 || slices.Min(counts) < oftenVisited {
		return
	}
	for e, policy := range b.log.Policy {
		influence[e] -= sums[policy] / counts[policy]
	}
}

// diagnose uses what the dynamics tell exactly: the weight of every pair, logged or not.
func (b *balance) diagnose(e *evidence, visits, totals []float64) {
	n, all := float64(len(totals)), floats.Sum(visits)
	var squares, never, beyond, unseen, byMeans, meansVariance float64
	worstNever, worstBeyond := -1, -1
	heavier := func(pair, than int) int {
		if than < 0 || visits[pair] > visits[than] {
			return pair
		}
		return than
	}
	for pair, d := range visits {
		if d == 0 {
			continue
		} else if b.logged[pair] == 0 {
			never, worstNever = never+d, heavier(pair, worstNever)
			continue
		}
		weight, mean := d/b.logged[pair], share(b.reward[pair], b.count[pair])
		squares, byMeans = squares+d*weight, byMeans+d*mean
		// One more outcome of a pair moves its mean reward by 1/(count+1) of the range.
		e.rare = e.rare.atLeast(margin{}.plus(d/(b.count[pair]+1), b.rewards.step.around(mean)))
		if b.count[pair] > 0 {
			meansVariance += d * d * max(0, b.squared[pair]/b.count[pair]-mean*mean) / b.count[pair]
			continue
		}
		if unseen += d; weight > max(n, outOfReach) {
			beyond, worstBeyond = beyond+d, heavier(pair, worstBeyond)
		}
	}
	e.effective = n / b.divergence(squares, all-never)
	e.bias = margin{}.plus(never+beyond, b.rewards.step.around(0))
	// The pairs' mean rewards give a second estimate, free of the luck in how
	// often each was visited. The interval is stretched to hold that one's too.
	usual := b.quantile() * (stat.StdErr(stat.StdDev(e.influence, nil), n) - math.Sqrt(meansVariance))
	unknown := margin{}.plus(unseen, b.rewards.step.around(0))
	caution := min(1, trustedEffective/e.effective)
	e.bias.above += caution * max(0, byMeans-unknown.below-e.estimate-usual)
	e.bias.below += caution * max(0, e.estimate-byMeans-unknown.above-usual)
	mean, deviation := stat.MeanStdDev(totals, nil)
	if n*beyond <= 1 {
		worstBeyond = b.skippedPair(visits, all)
	}
	switch {
	case b.misfit != "":
		e.refuse("%s", b.misfit)
	case never > 10*neglectedShare*all:
		e.estimate, e.effective = math.NaN(), 0
		e.refuse("the target takes %s, which the logging policies never do in the steps that were logged", b.matched.describe(worstNever))
	case e.effective < min(fewestEffective, n/4):
		e.refuse("the logging policies seldom go where the target does: the log is worth %.3g of the target's own episodes", e.effective)
	case worstBeyond >= 0 && !b.rewards.given:
		e.refuse("the target takes %s, which the log reaches too seldom to show what it pays; log more episodes, or give the range of the rewards", b.matched.describe(worstBeyond))
	case n >= oftenVisited && math.Abs(mean-all) > 6*(deviation/math.Sqrt(n)+all/e.effective)+1e-4*all:
		e.refuse("the log does not fit the model and the logging policies: its weights average %.3g where they should average 1", mean/all)
	}
}

// skippedPair finds a pair that the target takes and whose common outcome the
// log lacks, though it has steps enough to show every transition many times. The
// loggers then barely reach that part of the model, and any reward may hide there.
func (b *balance) skippedPair(visits []float64, all float64) int {
	const ample, common = 200, 0.1
	m, rows := b.matched.model, b.matched.model.Rows()
	for pair := 0; pair < len(visits) && len(b.log.Pair) >= ample*len(rows.Next); pair++ {
		for entry, end := m.Entries(pair); entry < end; entry++ {
			counted, _ := b.matched.entry(pair, int(rows.Next[entry]))
			if p := rows.Probability[entry]; p >= common && p*visits[pair] > 10*neglectedShare*all && b.matched.entries[counted] == 0 {
				return pair
			}
		}
	}
	return -1
}

// divergence returns Σ d²/q of the normalised occupancies, given that sum and
// Σ d over the pairs. The end of the episode is one more pair, unless it lasts forever.
func (b *balance) divergence(squares, visits float64) float64 {
	logged, span := floats.Sum(b.logged), b.remaining(0)
	if visits == 0 {
		return 1
	} else if math.IsInf(span, 0) {
		return squares * logged / visits / visits
	}
	if ended, loggedEnded := span-visits, b.span-logged; loggedEnded > 1e-12*span {
		squares += ended * ended / loggedEnded
	}
	return max(1, squares*b.span/span/span)
}
