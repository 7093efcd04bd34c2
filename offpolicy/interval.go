package offpolicy

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/polycover/polycover/mdp"
)

// A rewardScale says how much the log may be missing.
type rewardScale struct {
	// step holds every step's reward, and 0, which is what an ended episode earns.
	step Interval
	// total holds every discounted sum of rewards from some step on. It is
	// known only if episodic, which means that most episodes end.
	total    Interval
	episodic bool
	// possible holds every policy's value.
	possible Interval
	given    bool
}

func (i Interval) with(x float64) Interval {
	if x < i.Lower {
		i.Lower = x
	} else if x > i.Upper {
		i.Upper = x
	}
	return i
}

func (s *study) measureRewards() error {
	scale, given := &s.rewards, s.options.RewardRange
	binary, cutOff := true, 0
	for e := range s.log.NumEpisodes() {
		first, end, owed := s.steps(e)
		total := 0.0
		for step := end - 1; step >= first; step-- {
			reward := s.log.Reward[step]
			if given != nil && !(reward >= given.Lower && reward <= given.Upper) {
				return s.log.Fault(step, fmt.Errorf("reward %v is outside the range given, %v to %v", reward, given.Lower, given.Upper))
			}
			total = reward + s.Discount*total
			scale.step, scale.total = scale.step.with(reward), scale.total.with(total)
			binary = binary && reward*reward == reward
		}
		if owed {
			cutOff++
		}
	}
	scale.episodic = 2*cutOff < s.log.NumEpisodes()
	scale.possible = Interval{math.Inf(-1), math.Inf(1)}
	if scale.given = given != nil; scale.given {
		scale.step, scale.total = scale.step.with(given.Lower).with(given.Upper), scale.total.with(given.Lower).with(given.Upper)
	} else if !binary {
		s.note("the intervals assume that no reward lies far outside %.6g to %.6g, the range of the log's rewards and 0", scale.step.Lower, scale.step.Upper)
	} else if scale.step.Upper > 0 {
		s.note("the intervals assume that every reward is from 0 to 1, as in the log")
	}
	// Real rewards can pass a sample's range, so it limits the value only by its sign, and only if the sample is fair.
	known := scale.given || binary
	if signed := known || len(s.log.Reward) >= 100; signed && scale.step.Lower == 0 {
		scale.possible.Lower = 0
	} else if signed && scale.step.Upper == 0 {
		scale.possible.Upper = 0
	}
	if known && s.limit == 1 && !slices.Contains(s.ending, mdp.CutOff) {
		scale.possible = scale.step
	}
	return nil
}

// A margin is a distance on each side of an estimate.
type margin struct{ below, above float64 }

func (m margin) plus(share float64, other margin) margin {
	return margin{m.below + share*other.below, m.above + share*other.above}
}

func (m margin) atLeast(other margin) margin {
	return margin{max(m.below, other.below), max(m.above, other.above)}
}

func (m margin) mirrored() margin { return margin{m.above, m.below} }

func (m margin) width() float64 { return m.below + m.above }

// around returns the distances from x to the interval's ends.
func (i Interval) around(x float64) margin { return margin{max(0, x-i.Lower), max(0, i.Upper-x)} }

// evidence is what an estimator found for one target.
type evidence struct {
	name     string
	estimate float64
	// influence is each episode's term in the estimate, whose error is to first
	// order that of their mean. weight is the episode's discounted sum of weights.
	influence []float64
	weight    []float32
	// rare is how far one more outcome, at the end of the rewards' range, would move the estimate.
	rare margin
	// bias bounds the effect of behaviour that the log is known to miss.
	bias               margin
	effective, largest float64
	cannotTell         string
}

func (s *study) newEvidence(name string) *evidence {
	return &evidence{name: name, influence: make([]float64, s.log.NumEpisodes()), weight: make([]float32, s.log.NumEpisodes())}
}

// refuse keeps the first reason why the log cannot tell.
func (e *evidence) refuse(format string, values ...any) {
	if e.cannotTell == "" {
		e.cannotTell = fmt.Sprintf(format, values...)
	}
}

// value turns evidence into an interval. A normal interval fails when the
// outcomes that matter are rare, since a log that misses them also understates
// the variance. So each side allows for unseen outcomes of size b, whose number
// is exponentially distributed. For 0/1 rewards and equal weights that is close
// to Clopper and Pearson's interval; as b/error falls it becomes the normal one.
func (s *study) value(e *evidence) Value {
	n := float64(len(e.influence))
	mean, squares, extremes := 0.0, 0.0, Interval{}
	for _, x := range e.influence {
		mean += x
	}
	mean /= n
	for _, x := range e.influence {
		squares += (x - mean) * (x - mean)
		extremes = extremes.with((x - mean) / n)
	}
	v := Value{Estimate: e.estimate, StandardError: math.Sqrt(squares / (n - 1) / n), Interval: Interval{math.Inf(-1), math.Inf(1)}}
	switch v.CannotTell = e.cannotTell; {
	case v.CannotTell != "":
	case n < 2:
		v.CannotTell = "the log has only one episode"
	case s.rewards.step == Interval{}:
		v.CannotTell = "every reward in the log is 0, so it shows nothing of how large a rare reward may be"
	case math.IsNaN(v.StandardError - v.StandardError + e.rare.width() + e.bias.width()):
		v.CannotTell = "the weighted rewards are too large to compute with"
	}
	if v.CannotTell != "" {
		return v
	}
	tail := (1 - s.Confidence) / 2
	normal := s.quantile() * v.StandardError
	reach := func(b float64) float64 { return b + math.Hypot(normal, b*max(0, -math.Log(tail)-1)) }
	rare := e.rare.atLeast(extremes.around(0))
	v.Interval = Interval{v.Estimate - reach(rare.below) - e.bias.below, v.Estimate + reach(rare.above) + e.bias.above}
	return v
}

// quantile returns the half-width of Student's interval, in standard errors.
func (s *study) quantile() float64 {
	return distuv.StudentsT{Sigma: 1, Nu: float64(max(1, s.log.NumEpisodes()-1))}.Quantile((1 + s.Confidence) / 2)
}

// boundedValue is value for one policy, which cannot earn the impossible.
func (s *study) boundedValue(e *evidence) Value {
	v := s.value(e)
	if possible := s.rewards.possible; v.CannotTell == "" {
		v.Interval = Interval{max(v.Interval.Lower, possible.Lower), min(v.Interval.Upper, possible.Upper)}
		v.Interval = Interval{min(v.Interval.Lower, v.Estimate), max(v.Interval.Upper, v.Estimate)}
	}
	return v
}

// difference pairs two targets by episode, so the noise that they share cancels.
func (s *study) difference(a, b *evidence) Value {
	paired := &evidence{estimate: a.estimate - b.estimate, influence: make([]float64, len(a.influence))}
	var apart, ownA, ownB float64
	for i := range paired.influence {
		paired.influence[i] = a.influence[i] - b.influence[i]
		x, y := float64(a.weight[i]), float64(b.weight[i])
		apart, ownA, ownB = apart+(x-y)*(x-y), ownA+x*x, ownB+y*y
	}
	// A rare outcome moves the difference only as far as the two targets weight it differently.
	unlike := 1.0
	if apart < min(ownA, ownB) {
		unlike = math.Sqrt(apart / min(ownA, ownB))
	}
	paired.rare = margin{}.plus(unlike, a.rare.atLeast(b.rare.mirrored()))
	paired.bias = a.bias.plus(1, b.bias.mirrored())
	for _, e := range []*evidence{a, b} {
		if e.cannotTell != "" {
			paired.refuse("the log cannot tell the value of policy %q", e.name)
		}
	}
	return s.value(paired)
}
