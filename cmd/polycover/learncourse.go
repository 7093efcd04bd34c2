package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/polycover/polycover/builtin"
	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/learn"
	"github.com/polycover/polycover/learn/approx"
	"github.com/polycover/polycover/learn/gradient"
	"github.com/polycover/polycover/learn/tabular"
	"github.com/polycover/polycover/mdp"
	"github.com/polycover/polycover/solve"
)

// A course is something to learn on: a model, or the mountain car.
type course struct {
	model   *mdp.Model
	optimum float64
	learn   func(context.Context, learnMethod, learn.Options) (*lesson, error)
	score   func(context.Context, *lesson) error
	write   func(io.Writer, *lesson) error
}

// A lesson is what one run learned, and then its scores.
type lesson struct {
	learn.Progress
	pairs     []int32
	softmax   *mdp.Policy
	estimates []float64
	driver    approx.Policy[builtin.Car]

	values                                                      []float64
	startValue, errorBound, stochasticValue, estimate, rmsError float64
}

type modelCourse struct {
	cmd           *learnCommand
	model         *mdp.Model
	task          learn.Task[int]
	actor, critic approx.Function[int]

	policy    *mdp.Policy // to predict, with its exact values and occupancy
	exact     *solve.Result
	occupancy []float64
}

func (cmd *learnCommand) prepareModel(c *console) (*course, error) {
	m, err := cmd.loadModel(c, cmd.Model)
	if err != nil {
		return nil, err
	}
	task, err := learn.ModelTask(m)
	if err != nil {
		return nil, err
	}
	states, pairs, err := cmd.modelFeatures(c, m)
	switch {
	case err != nil:
		return nil, err
	case states == nil && cmd.Policy != "":
		return nil, fmt.Errorf("%s lists features of pairs, and a prediction needs features of states", cmd.Features)
	case states == nil:
		states = mdp.OneHot(m.NumStates())
	}
	s := &modelCourse{
		cmd: cmd, model: m, task: task,
		actor: approx.Function[int]{Features: pairs, Hidden: int(cmd.Hidden)}, critic: approx.Function[int]{Features: approx.OfState(states), Hidden: int(cmd.Hidden)},
	}
	optimum := math.NaN()
	if cmd.Policy != "" {
		err = s.preparePrediction(c)
	} else if s.exact, err = solve.Solve(c.ctx, m, solve.Options{Tolerance: 1e-9}); err == nil {
		optimum = s.exact.StartValue
	}
	return &course{m, optimum, s.learn, s.score, s.write}, cmp.Or(err, c.ctx.Err())
}

func (s *modelCourse) preparePrediction(c *console) (err error) {
	if s.policy, err = s.cmd.onePolicy(c, s.model); err != nil {
		return err
	}
	if s.exact, err = solve.Evaluate(c.ctx, s.model, s.policy, solve.Options{Tolerance: 1e-9}); err != nil {
		return err
	} else if math.IsInf(s.exact.StartValue, 0) {
		return fmt.Errorf("under this policy %w", solve.ErrUnbounded)
	}
	occupancy, err := solve.Occupancy(c.ctx, s.model, s.policy, solve.Options{})
	if err == nil {
		s.occupancy = occupancy.States
	}
	return err
}

func (s *modelCourse) learn(ctx context.Context, method learnMethod, options learn.Options) (*lesson, error) {
	switch method.family {
	case tabularControl:
		return tabularLesson(tabular.Control(ctx, s.model, tabular.Method(method.name), options))
	case tabularPrediction:
		return tabularLesson(tabular.Predict(ctx, s.model, s.policy, tabular.Method(method.name), options))
	case approxControl:
		r, err := approx.Control(ctx, s.task, s.actor, approx.Method(method.name), options)
		if err != nil {
			return nil, err
		}
		return &lesson{Progress: r.Progress, pairs: approx.GreedyPairs(s.model, r.Estimator)}, nil
	case approxPrediction:
		policy, err := approx.ModelPolicy(s.model, s.policy)
		if err != nil {
			return nil, err
		}
		return s.predictionLesson(approx.Predict(ctx, s.task, policy, s.critic, approx.Method(method.name), options))
	case supervisedFit:
		return s.predictionLesson(s.fit(ctx, options))
	case sampledGradient:
		return s.softmaxLesson(gradient.Sampled(ctx, s.task, s.actor, s.critic, gradient.Method(method.name), options))
	}
	objective, actor := gradient.Objective{Model: s.model}, s.actor
	if method.name == string(gradient.Plain) {
		objective.KL = s.cmd.KL
	}
	if s.cmd.Features == "" || strings.ReplaceAll(s.cmd.Features, "-", "") == "onehot" {
		actor.Features = nil
	}
	return s.softmaxLesson(gradient.Exact(ctx, objective, actor, gradient.Method(method.name), options))
}

func tabularLesson(r *tabular.Result, err error) (*lesson, error) {
	if err != nil {
		return nil, err
	}
	return &lesson{Progress: r.Progress, pairs: r.Pairs, estimates: r.Values}, nil
}

func (s *modelCourse) predictionLesson(r *approx.Result[int], err error) (*lesson, error) {
	if err != nil {
		return nil, err
	}
	estimates := make([]float64, s.model.NumStates())
	for state := range estimates {
		if !s.model.Terminal(state) {
			estimates[state] = s.task.Sign() * r.Value(state, 0)
		}
	}
	return &lesson{Progress: r.Progress, estimates: estimates}, nil
}

func (s *modelCourse) softmaxLesson(r *gradient.Result[int], err error) (*lesson, error) {
	if err != nil {
		return nil, err
	}
	softmax, err := gradient.ModelPolicy(s.model, r.Softmax)
	return &lesson{Progress: r.Progress, pairs: approx.GreedyPairs(s.model, r.Estimator), softmax: softmax}, err
}

// samples lists the exact values of the states that the policy visits.
func (s *modelCourse) samples(sign float64) (samples []approx.Sample[int]) {
	for state, weight := range s.occupancy {
		if value := s.exact.Values[state]; weight > 0 && !s.model.Terminal(state) && !math.IsInf(value, 0) {
			samples = append(samples, approx.Sample[int]{State: state, Value: sign * value, Weight: weight})
		}
	}
	return samples
}

func (s *modelCourse) fit(ctx context.Context, options learn.Options) (*approx.Result[int], error) {
	estimator, err := s.critic.New(mdp.NewRand(options.Seed, options.Run))
	if err == nil {
		_, err = estimator.Fit(ctx, s.samples(s.task.Sign()))
	}
	return &approx.Result[int]{Progress: learn.Progress{Stopped: cmp.Or(learn.StopReason(ctx), "converged")}, Estimator: estimator}, err
}

func (s *modelCourse) score(ctx context.Context, l *lesson) error {
	adopt := func(r *solve.Result) { l.values, l.startValue, l.errorBound = r.Values, r.StartValue, r.ErrorBound }
	if s.policy != nil {
		adopt(s.exact)
		var squares, weight float64
		for _, sample := range s.samples(1) {
			miss := l.estimates[sample.State] - sample.Value
			squares, weight = squares+sample.Weight*miss*miss, weight+sample.Weight
		}
		l.estimate, l.rmsError = floats.Dot(s.model.Start(), l.estimates), math.Sqrt(squares/cmp.Or(weight, 1))
		return nil
	}
	greedy, err := solve.Evaluate(ctx, s.model, mdp.DeterministicPolicy(s.model, "learned", l.pairs), solve.Options{Tolerance: 1e-9})
	if err != nil {
		return err
	}
	if adopt(greedy); l.softmax == nil {
		return nil
	}
	stochastic, err := solve.Evaluate(ctx, s.model, l.softmax, solve.Options{Tolerance: 1e-9})
	if err != nil {
		return err
	}
	if l.stochasticValue = stochastic.StartValue; s.cmd.Stochastic {
		adopt(stochastic)
	}
	return nil
}

func (s *modelCourse) write(w io.Writer, l *lesson) error {
	if s.policy != nil {
		return format.WritePredictions(w, s.model, l.estimates, l.values)
	} else if s.cmd.Stochastic && l.softmax != nil {
		return format.WritePolicies(w, s.model, []*mdp.Policy{l.softmax})
	}
	return format.WriteChoices(w, s.model, [][]int32{l.pairs}, [][]float64{l.values}, false)
}

func (cmd *learnCommand) prepareCar(c *console) (*course, error) {
	if kind, _, _ := strings.Cut(cmp.Or(cmd.Features, "tiles"), ":"); kind != "tiles" {
		return nil, errors.New("mountaincar has continuous states, so its --features must be tiles")
	}
	car := builtin.MountainCar{}
	tiles, err := tileFeatures(cmd.Features, 2, car.Locate)
	if err != nil {
		return nil, err
	}
	c.note("mountaincar has no exact values: a policy's value is estimated from 100 episodes of at most 1000 steps")
	task := learn.Task[builtin.Car]{Simulator: car, Discount: *cmp.Or(cmd.Discount, new(1.0))}
	actor := approx.Function[builtin.Car]{Features: mdp.PerAction(tiles, car.NumActions()), Hidden: int(cmd.Hidden)}
	critic := approx.Function[builtin.Car]{Features: approx.OfState(tiles), Hidden: int(cmd.Hidden)}
	greedy := func(e *approx.Estimator[builtin.Car]) approx.Policy[builtin.Car] {
		return func(state builtin.Car, _ *mdp.Rand) int {
			return learn.Best(e.Values(nil, state, car.Actions(state)), nil)
		}
	}
	drive := func(ctx context.Context, method learnMethod, options learn.Options) (*lesson, error) {
		if method.family == approxControl {
			r, err := approx.Control(ctx, task, actor, approx.Method(method.name), options)
			if err != nil {
				return nil, err
			}
			return &lesson{Progress: r.Progress, driver: greedy(r.Estimator)}, nil
		}
		r, err := gradient.Sampled(ctx, task, actor, critic, gradient.Method(method.name), options)
		if err != nil {
			return nil, err
		} else if cmd.Stochastic {
			return &lesson{Progress: r.Progress, driver: r.Draw}, nil
		}
		return &lesson{Progress: r.Progress, driver: greedy(r.Estimator)}, nil
	}
	score := func(ctx context.Context, l *lesson) error {
		run, err := learn.NewRun(ctx, task.Discount, learn.Options{Episodes: 100, Horizon: 1000, Seed: ^cmd.Seed})
		if err != nil {
			return err
		}
		err = approx.Play(run, task, l.driver, func(approx.Transition[builtin.Car]) float64 { return 0 })
		l.startValue, l.errorBound = learn.NewBand(run.Curve).Mean, math.Inf(1)
		return err
	}
	return &course{optimum: math.NaN(), learn: drive, score: score}, nil
}
