package improve

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/polycover/polycover/mdp"
)

// A Case is a state that the current policy visits. Do not change its slices.
type Case[S any] struct {
	State S
	// Weight is the state's occupancy from the restart, or an estimate of it.
	Weight float64
	// Advantages holds one number for each of the available Actions. More is better.
	Actions    []int32
	Advantages []float64
}

// An Oracle selects a policy of its class with a large weighted advantage.
type Oracle[S any] func(cases []Case[S]) (Policy[S], error)

// Listed returns the oracle that selects the best policy of a list; on a tie, the first.
func Listed[S any](class ...Policy[S]) Oracle[S] {
	return func(cases []Case[S]) (Policy[S], error) {
		if len(class) == 0 {
			return nil, errors.New("the class is empty")
		}
		scores := make([]float64, len(class))
		var byAction []float64
		for _, c := range cases {
			if need := int(slices.Max(c.Actions)) + 1; need > len(byAction) {
				byAction = make([]float64, need)
			}
			for k, policy := range class {
				clear(byAction)
				policy.AddProbabilities(byAction, c.State, c.Weight)
				for i, action := range c.Actions {
					scores[k] += byAction[action] * c.Advantages[i]
				}
			}
		}
		return class[floats.MaxIdx(scores)], nil
	}
}

// Regression returns the oracle that fits the advantages by weighted least squares,
// with a state's actions weighted alike, and acts greedily on the fit.
func Regression[S any](simulator mdp.Simulator[S], features mdp.PairFeatures[S]) Oracle[S] {
	return func(cases []Case[S]) (Policy[S], error) {
		if err := checkFeatures(features); err != nil {
			return nil, err
		}
		equations := newProjection(features.Len())
		var row []mdp.Feature
		for _, c := range cases {
			for i, action := range c.Actions {
				row = features.AppendPair(row[:0], c.State, int(action))
				equations.add(row, c.Weight/float64(len(c.Actions)), c.Advantages[i])
			}
		}
		weights, err := equations.solve()
		return greedyIn(simulator, features, weights), err
	}
}

func greedyIn[S any](simulator mdp.Simulator[S], features mdp.PairFeatures[S], weights []float64) Policy[S] {
	return Deterministic[S](func(state S) (best int) {
		scratch := featureRows.Get().(*[]mdp.Feature)
		defer featureRows.Put(scratch)
		var top float64
		for i, action := range simulator.Actions(state) {
			*scratch = features.AppendPair((*scratch)[:0], state, int(action))
			if score := mdp.Dot(*scratch, weights); i == 0 || score > top {
				best, top = int(action), score
			}
		}
		return best
	})
}

var featureRows = sync.Pool{New: func() any { return new([]mdp.Feature) }}

// MaxFeatures bounds the features of pairs, because each fit solves a dense system.
const MaxFeatures = 4096

func checkFeatures[S any](features mdp.PairFeatures[S]) error {
	switch {
	case features == nil:
	case features.Len() < 1:
		return errors.New("there are no features")
	case features.Len() > MaxFeatures:
		return fmt.Errorf("%w: there are %d features, counting a state's once for each action, and at most %d can be fitted",
			mdp.ErrTooLarge, features.Len(), MaxFeatures)
	}
	return nil
}

// A projection holds the equations Σ w·φ·(φ − γφ′)ᵀθ = Σ w·φ·target. With no φ′ they are least squares.
type projection struct {
	matrix, right []float64
	norms         []float64 // Σ w·φ², by feature
}

func newProjection(size int) *projection {
	return &projection{make([]float64, size*size), make([]float64, size), make([]float64, size)}
}

func (p *projection) add(row []mdp.Feature, weight, target float64) {
	for _, f := range row {
		p.right[f.Index] += weight * f.Value * target
		p.norms[f.Index] += weight * f.Value * f.Value
	}
	p.addOuter(row, row, weight)
}

func (p *projection) addOuter(left, right []mdp.Feature, weight float64) {
	for _, f := range left {
		line, scale := p.matrix[f.Index*len(p.right):], weight*f.Value
		for _, g := range right {
			line[g.Index] += scale * g.Value
		}
	}
}

// solve scales each feature to norm 1, so that its unit does not matter, and adds a
// slight ridge for features that repeat others. It uses up the equations.
func (p *projection) solve() ([]float64, error) {
	const ridge = 1e-9
	size, scales := len(p.right), p.norms
	for i, norm := range p.norms {
		if scales[i] = 0; norm > 1e-300 {
			scales[i] = 1 / math.Sqrt(norm)
		}
	}
	for i, scale := range scales {
		line := p.matrix[i*size : (i+1)*size]
		floats.Scale(scale, line)
		floats.Mul(line, scales)
		line[i] += ridge
	}
	floats.Mul(p.right, scales)
	weights := make([]float64, size)
	err := mat.NewVecDense(size, weights).SolveVec(mat.NewDense(size, size, p.matrix), mat.NewVecDense(size, p.right))
	floats.Mul(weights, scales)
	if err != nil || floats.HasNaN(weights) {
		return nil, errors.New("the features cannot be fitted: their equations are singular or overflow")
	}
	return weights, nil
}
