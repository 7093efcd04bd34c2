package offpolicy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/polycover/polycover/mdp"
)

// importance runs the estimators that multiply ratios of probabilities along an episode.
type importance struct {
	*support
	estimated bool // the propensities
	folds     *folds
}

func (s *study) byImportance(ctx context.Context, targets []mdp.LogPolicy) (Result, error) {
	tabular := true
	for _, target := range targets {
		switch {
		case target.Probabilities == nil && s.log.Target == nil:
			return Result{}, errors.New("there is no target: give policies, or a log with a target_probability column")
		case target.Probabilities == nil:
			tabular = false
		case len(target.Probabilities) != s.log.NumPairs() || target.LeftOut != nil && len(target.LeftOut) != s.log.States.Len():
			return Result{}, fmt.Errorf("policy %q was made for another log", target.Name)
		}
	}
	switch s.Method = cmp.Or(s.Method, s.bestWithoutDynamics(tabular)); {
	case s.Method == Occupancy:
		return Result{}, ErrNoDynamics
	case s.Method == DoublyRobust && !tabular:
		return Result{}, errors.New("the doubly robust method needs whole policies, not only the logged actions' target probabilities")
	}
	im := &importance{support: s.measureSupport(), estimated: s.propensity == nil}
	if im.estimated {
		s.propensity = im.countPropensities()
	}
	if s.Method == DoublyRobust {
		im.folds = s.fitFolds()
	}
	return s.judge(ctx, len(targets), func(k int) (*evidence, error) { return im.gather(targets[k]), nil })
}

// bestWithoutDynamics takes the doubly robust method where the log can fit its
// values: they need states, several visits to each pair, and no deadline.
func (s *study) bestWithoutDynamics(tabular bool) Method {
	log := s.log
	switch {
	case s.limit == 1:
		return SelfNormalised
	case tabular && log.Has.State && s.Horizon == 0 && !slices.Contains(log.Ending, mdp.Unmarked) &&
		log.NumEpisodes() >= 100 && len(log.Pair) >= 20*log.NumPairs():
		return DoublyRobust
	}
	return SelfNormalisedPerDecision
}

// A moment holds sums over the episodes at one step. An episode that has
// stopped keeps its last weight and earns nothing.
type moment struct {
	weight, squares float64
	reward, term    float64 // weighted; the term is the reward, less any fitted values
	untaken         float64 // weight before the step, times the chance of a missing action
	// Of the episodes that stopped just before this step:
	stopped, stoppedSquares, cutOff float64
}

// A weighing is one target's pass over the log.
type weighing struct {
	*importance
	*evidence
	target  mdp.LogPolicy
	fitted  [2]fitted // by the fold that the values are used on
	moments []moment  // by step, up to the limit
	// missing is the chance of an untaken action, and exposure the discounted
	// weight that meets it, both by part and pair.
	missing, exposure []float64
	pairWeight        []float64
	weightedReturn    float64
}

func (im *importance) gather(target mdp.LogPolicy) *evidence {
	w := &weighing{
		importance: im, evidence: im.newEvidence(target.Name), target: target, moments: make([]moment, im.limit+1),
		missing: im.untaken(target, im.estimated), exposure: make([]float64, len(im.taken)), pairWeight: make([]float64, len(im.taken)),
	}
	if im.folds != nil {
		w.fitted = [2]fitted{im.folds.values(1, target.Probabilities), im.folds.values(0, target.Probabilities)}
	}
	w.sumMoments()
	if im.Method == Trajectory || im.Method == SelfNormalised {
		w.byTrajectory()
	} else {
		w.byDecision()
	}
	w.diagnose()
	return w.evidence
}

func (w *weighing) ratio(step int) float64 {
	if w.target.Probabilities == nil {
		return w.log.Target[step] / w.propensity[step]
	}
	return w.target.Probabilities[w.log.Pair[step]] / w.propensity[step]
}

// term returns a step's reward or, with fitted values, r + γV(s′) − Q(s,a).
func (w *weighing) term(values *fitted, step, end int) float64 {
	term := w.log.Reward[step]
	if values.pair == nil {
		return term
	}
	if step+1 < end {
		term += w.Discount * values.state[w.log.Pair[step+1]]
	}
	return term - values.pair[w.log.Pair[step]]
}

// sumMoments also leaves each episode's last weight in influence.
func (w *weighing) sumMoments() {
	log := w.log
	for e := range log.NumEpisodes() {
		first, end, cutOff := w.steps(e)
		values, offset := &w.fitted[w.fold(e)], w.part(e)*log.NumPairs()
		weight, total, weights := 1.0, 0.0, 0.0
		for step := first; step < end && weight > 0; step++ {
			m, discount, cell := &w.moments[step-first], w.discounts[step-first], offset+int(log.Pair[step])
			if missing := w.missing[cell]; missing > 0 {
				m.untaken += weight * missing
				w.exposure[cell] += discount * weight * missing
			}
			if weight *= w.ratio(step); weight > w.largest {
				w.largest = weight
			}
			m.weight += weight
			m.squares += weight * weight
			m.reward += weight * log.Reward[step]
			m.term += weight * w.term(values, step, end)
			w.pairWeight[cell] += weight
			total += discount * log.Reward[step]
			weights += discount * weight
		}
		m := &w.moments[end-first]
		m.stopped += weight
		if m.stoppedSquares += weight * weight; cutOff {
			m.cutOff += weight
		}
		w.weightedReturn += weight * total
		w.influence[e], w.weight[e] = weight, float32(weights)
	}
	var stopped, squares float64
	for t := range w.moments {
		m := &w.moments[t]
		stopped, squares = stopped+m.stopped, squares+m.stoppedSquares
		m.weight, m.squares = m.weight+stopped, m.squares+squares
	}
}

func (w *weighing) normalised() bool { return w.Method != Trajectory && w.Method != PerDecision }

// share divides by a sum of weights, which is 0 once the target has left every episode.
func share(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

// byTrajectory weights each episode's return by its last weight.
func (w *weighing) byTrajectory() {
	n, last := float64(w.log.NumEpisodes()), w.moments[w.limit]
	scale, centre := 1.0, 0.0
	if w.estimate = w.weightedReturn / n; w.normalised() {
		w.estimate = w.weightedReturn / last.weight
		scale, centre = share(n, last.weight), w.estimate
	}
	w.largest = slices.Max(w.influence)
	for e, weight := range w.influence {
		first, end, _ := w.steps(e)
		total := 0.0
		for t, reward := range w.log.Reward[first:end] {
			total += w.discounts[t] * reward
		}
		w.influence[e] = scale * weight * (total - centre)
	}
}

// byDecision weights each step's term by the weight so far.
func (w *weighing) byDecision() {
	n := float64(w.log.NumEpisodes())
	// Normalising subtracts a step's mean from every episode's term, those that have stopped too.
	scale, centre, later := slices.Clone(w.discounts), make([]float64, w.limit), make([]float64, w.limit+1)
	for t := w.limit - 1; t >= 0; t-- {
		m := w.moments[t]
		if w.normalised() {
			scale[t], centre[t] = scale[t]*share(n, m.weight), share(m.term, m.weight)
		}
		later[t] = later[t+1] + scale[t]*centre[t]
		w.estimate += scale[t] * m.term / n
	}
	begun := 0.0
	for e := range w.influence {
		first, end, _ := w.steps(e)
		values, weight, sum := &w.fitted[w.fold(e)], 1.0, 0.0
		if values.pair != nil && first < end {
			sum = values.state[w.log.Pair[first]]
			begun += sum
		}
		for step := first; step < end && weight > 0; step++ {
			weight *= w.ratio(step)
			sum += scale[step-first] * weight * (w.term(values, step, end) - centre[step-first])
		}
		w.influence[e] = sum - weight*later[end-first]
	}
	w.estimate += begun / n
}
