package improve

import "context"

// A Rule chooses CPI's step α. With exact advantages, every rule's step is
// shortened until it lowers the value neither from the restart nor from the start.
type Rule string

// The rules. The zero Rule is Auto.
const (
	// Auto is LineSearch with exact advantages. With samples it searches up to 0.5 or,
	// with features or Rollouts, takes 0.2; it skips the step if fresh rollouts speak against it.
	Auto Rule = "auto"
	// LineSearch seeks the step that gains most, and gains at least what Pirotta promises.
	LineSearch Rule = "line"
	// Lecture is α = min(1, (1−γ)²𝔸/(4γW)), where W is the range of the rewards.
	Lecture Rule = "lecture"
	// Pirotta is α = min(1, (1−γ)𝔸/(γ·D·ΔA)), where D is the largest ‖π′ − π‖₁ and
	// ΔA the range of the states' advantages. Samples bound neither, so with them it is Lecture.
	Pirotta Rule = "pirotta"
	// Fixed is Settings.Alpha.
	Fixed Rule = "fixed"
)

func (r Rule) isSafe() bool { return r == Lecture || r == Pirotta }

// A promise is the bound ΔV ≥ slope·α − curvature·α² on the gain from the restart.
type promise struct{ slope, curvature float64 }

func lecturePromise(advantage, discount, width float64) promise {
	leak := 1 - discount
	return promise{advantage / leak, 2 * discount * width / (leak * leak * leak)}
}

func pirottaPromise(d direction, discount float64) promise {
	leak := 1 - discount
	return promise{d.advantage / leak, discount * d.distance * (d.high - d.low) / (2 * leak * leak)}
}

// best returns the step that promises most.
func (p promise) best() float64 {
	if p.slope >= 2*p.curvature {
		return 1
	}
	return p.slope / (2 * p.curvature)
}

func (p promise) gain(step float64) float64 { return max(0, step*(p.slope-p.curvature*step)) }

// A move is a step and where it leads.
type move struct {
	*point
	step, gain float64
	rise       float64 // of the value from the restart
	blocked    bool    // the value from the start falls
}

// maxTrials bounds the policies evaluated for one step.
const maxTrials = 24

func (t *task) try(ctx context.Context, from *point, d direction, step float64) (move, error) {
	policy, err := t.mix(from.policy, d.shares, step)
	if err != nil {
		return move{}, err
	}
	to, err := t.evaluate(ctx, policy, from)
	if err != nil {
		return move{}, err
	}
	fall := t.sign * (from.startValue - to.startValue)
	if t.Method == CPI && fall > 0 && fall <= noise(from, to) {
		// The two values cannot be told apart. Keeping the better stops such falls from adding up.
		to.startValue, to.errorBound = from.startValue, to.errorBound+fall
	}
	return move{point: to, step: step, rise: t.sign * (to.restartValue - from.restartValue), blocked: fall > noise(from, to)}, nil
}

// step moves along a direction, or says why it cannot. previous is the last step's size.
func (t *task) step(ctx context.Context, from *point, d direction, previous float64) (move, Stop, error) {
	bound := pirottaPromise(d, t.discount)
	if t.Step == Lecture {
		bound = lecturePromise(d.advantage, t.discount, t.width)
	}
	var next move
	var err error
	searches := t.Step == Auto || t.Step == LineSearch
	switch {
	case t.Method == API:
		next, err = t.try(ctx, from, d, 1)
		return next, "", err
	case t.Step == Fixed:
		next, err = t.shorten(ctx, from, d, t.Alpha)
	case !searches:
		next, err = t.shorten(ctx, from, d, bound.best())
	case d.low >= 0: // No state loses, so every value rises all the way to α = 1.
		next, err = t.shorten(ctx, from, d, 1)
	default:
		next, err = t.search(ctx, from, d, bound, min(1, 8*previous))
	}
	switch {
	case err != nil:
		return move{}, "", err
	case next.blocked:
		return move{}, Blocked, nil
	case next.point == nil || next.rise <= 0 && d.low < 0:
		return move{}, Precision, nil
	}
	if next.gain = bound.gain(next.step); searches && t.restarted == t.model {
		next.gain = bound.gain(bound.best()) // Only a fall from the start could keep a search below this.
	}
	return next, "", nil
}

// shorten halves a step until neither value falls. If none will do, the move has no point.
func (t *task) shorten(ctx context.Context, from *point, d direction, step float64) (move, error) {
	blocked := false
	for range maxTrials {
		next, err := t.try(ctx, from, d, step)
		if err != nil {
			return move{}, err
		}
		// After a real fall from the start, a fall too small to see is no success.
		stalls := blocked && t.sign*(next.startValue-from.startValue) <= noise(from, next.point)
		if !next.blocked && !stalls && (next.rise > 0 || d.low >= 0) {
			return next, nil
		}
		blocked, step = blocked || next.blocked && t.restarted != t.model, step/2
	}
	return move{blocked: blocked}, nil
}

// search moves to the top of the parabola through the last trial, whose slope at 0
// is known, for as long as that gains.
func (t *task) search(ctx context.Context, from *point, d direction, bound promise, step float64) (move, error) {
	var best move
	for range maxTrials {
		next, err := t.try(ctx, from, d, step)
		if err != nil {
			return move{}, err
		}
		if next.blocked && next.rise > 0 && best.point == nil {
			return t.shorten(ctx, from, d, step)
		}
		if !next.blocked && next.rise > best.rise {
			best = next
		} else if best.point != nil {
			break
		}
		top := promise{bound.slope, (bound.slope*step - next.rise) / (step * step)}.best()
		if top > 0.9*step {
			break
		}
		step = max(top, step/10)
	}
	if best.point != nil && best.rise >= bound.gain(bound.best()) {
		return best, nil
	}
	safe, err := t.shorten(ctx, from, d, bound.best())
	if best.rise > safe.rise {
		return best, err
	}
	return safe, err
}
