package compress

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/polycover/polycover/internal/flow"
	"github.com/polycover/polycover/mdp"
)

// In the cover game, K leaders minimise and one follower maximises
//
//	f = min over k of D2(follower's occupancy ‖ leader k's).
//
// A player is a softmax policy, with a logit for each pair.
type player struct {
	logits, occupancy []float64
	evaluator         *mdp.Evaluator
	// Adam's running means of the gradient and of its square.
	mean, square []float64
	steps        float64
}

func newPlayer(e *mdp.Evaluator, logits []float64) *player {
	p := &player{logits: logits, evaluator: e.Clone(), mean: make([]float64, len(logits)), square: make([]float64, len(logits))}
	p.refresh()
	return p
}

func (p *player) refresh() {
	weights := make([]float64, len(p.logits))
	for i, logit := range p.logits {
		weights[i] = math.Exp(logit)
	}
	p.evaluator.SetPolicy(p.evaluator.Shares(weights))
	p.occupancy = p.evaluator.Occupancy(p.occupancy)
}

// gradient returns that of reward·occupancy in the logits, which is occupancy × advantage.
// It goes through the whole occupancy: the gradient of log π alone would be wrong.
func (p *player) gradient(reward []float64) []float64 {
	e := p.evaluator
	values, gradient := e.Values(nil, reward), make([]float64, len(reward))
	for i, s := range e.State {
		advantage := reward[i] - values[s]
		next, probability := e.Row(i)
		for at, t := range next {
			advantage += e.Discount * probability[at] * values[t]
		}
		gradient[i] = p.occupancy[i] * advantage
	}
	return gradient
}

func leaderGradient(leader, follower *player) []float64 {
	reward := floats.DivTo(make([]float64, len(leader.logits)), follower.occupancy, leader.occupancy)
	floats.Mul(reward, reward)
	floats.Scale(-1, reward)
	return leader.gradient(reward)
}

func followerGradient(leader, follower *player) []float64 {
	reward := floats.DivTo(make([]float64, len(leader.logits)), follower.occupancy, leader.occupancy)
	floats.Scale(2, reward)
	return follower.gradient(reward)
}

// closest returns the one leader that has a gradient, and the value of the game.
func closest(leaders []*player, follower *player) (k int, value float64) {
	value = math.Inf(1)
	for at, leader := range leaders {
		if distance := mdp.Divergence(follower.occupancy, leader.occupancy); distance < value {
			k, value = at, distance
		}
	}
	return k, value
}

// move takes a plain step. Logits stay within ±limit.
func (p *player) move(direction []float64, rate, limit float64) {
	for i, step := range direction {
		p.logits[i] = min(max(p.logits[i]+rate*step, -limit), limit)
	}
	p.refresh()
}

// adapt rescales a gradient as Adam does. A follower's plain steps would stall,
// since its gradient vanishes in the states that it has yet to find.
func (p *player) adapt(gradient []float64) []float64 {
	p.steps++
	unbias := math.Sqrt(1-math.Pow(0.99, p.steps)) / (1 - math.Pow(0.8, p.steps))
	for i, g := range gradient {
		p.mean[i] += 0.2 * (g - p.mean[i])
		p.square[i] += 0.01 * (g*g - p.square[i])
		gradient[i] = unbias * p.mean[i] / (math.Sqrt(p.square[i]) + 1e-14)
	}
	return gradient
}

// An Equilibrium reports, in plain floating point, which conditions of a
// differential Stackelberg equilibrium hold between a follower and its closest leader.
type Equilibrium struct {
	// Smooth means that no other leader ties, so that there is a gradient.
	Smooth bool
	// Stationary means that both gradients vanish.
	Stationary bool
	// Follower means that its Hessian is negative definite. Leader means that
	// its Hessian along the follower's best response is positive definite.
	Follower, Leader bool
}

// Holds reports whether all the conditions do. They seldom can: the worst policy
// is usually on a tie, or is deterministic and so has infinite logits.
func (e Equilibrium) Holds() bool { return e.Smooth && e.Stationary && e.Follower && e.Leader }

// testEquilibrium takes Hessians by differences of the exact gradients. Each
// state's first logit stays fixed, since shifting them all changes nothing.
func testEquilibrium(sys *flow.System, leaders []*player, follower *player) Equilibrium {
	k, value := closest(leaders, follower)
	_, second := closest(slices.Delete(slices.Clone(leaders), k, k+1), follower)
	var free []int
	for i, s := range sys.State {
		if int(sys.FirstPair[s]) != i {
			free = append(free, i)
		}
	}
	gradient := func() (both []float64) {
		for _, whole := range [][]float64{leaderGradient(leaders[k], follower), followerGradient(leaders[k], follower)} {
			for _, i := range free {
				both = append(both, whole[i]/value)
			}
		}
		return both
	}
	e := Equilibrium{Smooth: second > value*1.001, Stationary: floats.Norm(gradient(), math.Inf(1)) < 1e-5}
	if len(free) == 0 {
		return e
	}
	const step = 1e-4
	hessian := mat.NewDense(2*len(free), 2*len(free), nil)
	for row := range 2 * len(free) {
		p, i := []*player{leaders[k], follower}[row/len(free)], free[row%len(free)]
		var around [3][]float64
		for side, logit := range []float64{p.logits[i] + step, p.logits[i] - step, p.logits[i]} {
			p.logits[i] = logit
			p.refresh()
			around[side] = gradient()
		}
		floats.Sub(around[0], around[1])
		hessian.SetRow(row, floats.ScaleTo(around[0], 1/(2*step), around[0]))
	}
	e.Follower, e.Leader = curvatures(hessian)
	return e
}

// curvatures tests H_μμ ≺ 0 and H_θθ − H_θμ H_μμ⁻¹ H_μθ ≻ 0, where the leader's θ
// comes first. The signs of determinants would not do.
func curvatures(hessian *mat.Dense) (follower, leader bool) {
	size, _ := hessian.Dims()
	half := size / 2
	definite := func(block mat.Matrix, sign float64, factor *mat.Cholesky) bool {
		symmetric := mat.NewSymDense(half, nil)
		for i := range half {
			for j := range i + 1 {
				symmetric.SetSym(i, j, sign*(block.At(i, j)+block.At(j, i))/2)
			}
			symmetric.SetSym(i, i, symmetric.At(i, i)-1e-7) // the error of the differences
		}
		return factor.Factorize(symmetric)
	}
	var negated mat.Cholesky
	var response, total mat.Dense
	if !definite(hessian.Slice(half, size, half, size), -1, &negated) || negated.SolveTo(&response, hessian.Slice(half, size, 0, half)) != nil {
		return false, false
	}
	total.Mul(hessian.Slice(0, half, half, size), &response)
	total.Add(&total, hessian.Slice(0, half, 0, half))
	return true, definite(&total, 1, new(mat.Cholesky))
}
