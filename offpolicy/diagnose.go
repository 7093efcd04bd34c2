package offpolicy

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
)

// The shares of a target's value past which the log cannot tell.
const (
	mostUntaken = 0.02 // behind actions that were never taken
	mostBlind   = 0.15 // cut off, missing from the weights, or resting on single episodes
)

// A reckoning adds up, step by step, the effect of something that the log misses.
type reckoning struct {
	sum      margin  // if it earned the extreme reward at every step
	discount float64 // Σ γᵗ·share
	peak     float64 // max γᵗ·share
}

func (r *reckoning) add(share float64, room margin) {
	r.sum, r.discount, r.peak = r.sum.plus(share, room), r.discount+share, max(r.peak, share)
}

// settle returns the effect on the estimate, and the share of the value at
// stake. Episodes that end do not earn at every step, so the range of their totals serves.
func (w *weighing) settle(r reckoning) (effect margin, atStake float64) {
	if !w.rewards.episodic || w.limit == 1 {
		return r.sum, r.discount / floats.Sum(w.discounts[:w.limit])
	}
	room := w.rewards.total.around(w.estimate).atLeast(w.rewards.total.around(0))
	return margin{min(r.sum.below, r.peak*room.below), min(r.sum.above, r.peak*room.above)}, r.peak
}

// diagnose measures what the weights miss. They should average 1 at every step.
func (w *weighing) diagnose() {
	n := float64(w.log.NumEpisodes())
	var rare, absent, untaken, cut reckoning
	var left, cutOff, excess, inverse, live float64
	before := n
	for t, own := range w.moments[:w.limit] {
		m, discount := own, w.discounts[t]
		if w.Method == Trajectory || w.Method == SelfNormalised {
			m = w.moments[w.limit]
		}
		room := w.rewards.step.around(share(own.reward, own.weight))
		if !w.normalised() {
			room = room.atLeast(w.rewards.step.around(0))
		}
		mean, single := m.weight/n, 1.0
		noise := math.Sqrt(max(0, m.squares/n-mean*mean) / max(1, n-1))
		if m.squares > 0 {
			single = m.squares / m.weight / m.weight
		}
		inverse, live = inverse+discount*single, live+discount
		if w.limit == 1 {
			single = max(single, share(w.heaviestPair(), m.weight))
		}
		left += (1 - left) * share(own.untaken, before)
		cutOff, before = cutOff+own.cutOff, own.weight
		rare.add(discount*single, room)
		untaken.add(discount*left, room)
		absent.add(discount*max(left, 1-mean-2*noise), room)
		cut.add(discount*share(cutOff, own.weight), w.rewards.step.around(0))
		if mean-6*noise > math.Pow(1.02, float64(t+1)) && n >= oftenVisited { // Rounded propensities drift a little at each step.
			excess = cmp.Or(excess, mean)
		}
	}
	w.effective = share(live, inverse)
	if w.moments[0].weight == 0 {
		w.effective = 0
	}
	last := w.moments[w.limit]
	if cutOff += last.cutOff; cutOff > 0 {
		cut.add(w.remaining(w.limit)*share(cutOff, last.weight), w.rewards.step.around(0))
	}
	_, untakenShare := w.settle(untaken)
	w.refuseUntaken(untakenShare)
	var rareShare, absentShare float64
	w.rare, rareShare = w.settle(rare)
	w.bias, absentShare = w.settle(absent)
	w.bias = w.bias.plus(1, cut.sum)
	switch {
	case math.IsInf(cut.discount, 0):
		w.refuse("some episodes were cut off and the discount is 1, so nothing bounds what they would have earned; give a horizon or a discount")
	case cut.discount > mostBlind*w.remaining(0) && !w.rewards.given:
		w.refuse("episodes were cut off with %.0f%% of their discounted steps to come; give a horizon to estimate the first steps alone", 100*cut.discount/w.remaining(0))
	case excess > 0:
		w.refuse("the weights average %.3g where they should average 1, so the propensities or the target's probabilities are wrong", excess)
	case absentShare > mostBlind:
		w.refuse("the weights fall well short of averaging 1: about %.0f%% of what the target does is not in the log", 100*absentShare)
	case w.limit == 1 && w.effective < 1.5, w.limit > 1 && rareShare > max(mostBlind, 2/n):
		w.refuse("the weights rest on too few episodes: the log is worth %.3g of the target's own", min(w.effective, 1/rareShare))
	}
}

// heaviestPair returns the largest mean weight of a pair: what one more outcome of it would weigh.
func (w *weighing) heaviestPair() (heaviest float64) {
	for cell, weight := range w.pairWeight {
		heaviest = max(heaviest, share(weight, float64(w.taken[cell])))
	}
	return heaviest
}

func (w *weighing) refuseUntaken(atStake float64) {
	worst := -1
	for cell, exposure := range w.exposure {
		if exposure > 0 && (atStake > mostUntaken || w.never(cell) || w.leftOut(w.target, cell)) && (worst < 0 || exposure > w.exposure[worst]) {
			worst = cell
		}
	}
	if worst >= 0 {
		w.estimate = math.NaN()
		w.refuse("%s", w.describeUntaken(w.target, worst, w.missing[worst]))
	}
}
