package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/learn/approx"
	"github.com/polycover/polycover/learn/gradient"
	"github.com/polycover/polycover/learn/tabular"
	"github.com/polycover/polycover/mdp"
)

// A family is the set of methods that one library function runs.
type family int

const (
	tabularControl family = iota
	approxControl
	sampledGradient
	exactGradient
	tabularPrediction // This and those after it need --policy.
	approxPrediction
	supervisedFit
)

type learnMethod struct {
	name   string
	family family
	// withFeatures is the method that a tabular one becomes when it is given features.
	withFeatures approx.Method
}

var learnMethods = []learnMethod{
	{string(tabular.QLearning), tabularControl, approx.QLearning},
	{string(tabular.SARSA), tabularControl, approx.SARSA},
	{string(tabular.ExpectedSARSA), tabularControl, approx.ExpectedSARSA},
	{string(tabular.MonteCarloControl), tabularControl, ""},
	{string(tabular.OffPolicyMonteCarlo), tabularControl, ""},
	{string(tabular.TD), tabularPrediction, approx.TD},
	{string(tabular.MonteCarlo), tabularPrediction, approx.MonteCarlo},
	{string(approx.MonteCarlo), approxPrediction, ""},
	{string(approx.TD), approxPrediction, ""},
	{string(approx.SARSA), approxControl, ""},
	{string(approx.ExpectedSARSA), approxControl, ""},
	{string(approx.QLearning), approxControl, ""},
	{"fit", supervisedFit, ""},
	{string(gradient.Reinforce), sampledGradient, ""},
	{string(gradient.Baseline), sampledGradient, ""},
	{string(gradient.ActorCritic), sampledGradient, ""},
	{string(gradient.SampledNatural), sampledGradient, ""},
	{string(gradient.Plain), exactGradient, ""},
	{string(gradient.Natural), exactGradient, ""},
}

func findLearnMethod(name string) (learnMethod, error) {
	var names []string
	for _, method := range learnMethods {
		if method.name == name {
			return method, nil
		}
		names = append(names, method.name)
	}
	return learnMethod{}, fmt.Errorf("there is no method %.40q; choose from %s", name, strings.Join(names, ", "))
}

// chooseMethods reads --method, and refuses flags that a method would have to ignore.
func (cmd *learnCommand) chooseMethods() (methods []learnMethod, err error) {
	predicts, isCar := cmd.Policy != "", cmd.isMountainCar()
	for _, name := range cmd.Method {
		name = strings.ToLower(strings.TrimSpace(name))
		if name == "mc" || name == "monte-carlo" {
			if name = string(tabular.MonteCarloControl); predicts {
				name = string(tabular.MonteCarlo)
			}
		}
		method, err := findLearnMethod(name)
		isTabular := method.family == tabularControl || method.family == tabularPrediction
		if err == nil && isTabular && (cmd.Features != "" || cmd.Hidden > 0 || isCar) {
			if method, err = findLearnMethod(string(method.withFeatures)); err != nil {
				err = fmt.Errorf("%s is tabular, and takes no features or continuous states", name)
			}
		}
		if predicts && method.name == string(tabular.OffPolicyMonteCarlo) {
			method.family = tabularPrediction
		}
		switch needsPolicy := method.family >= tabularPrediction; {
		case err != nil:
			return nil, err
		case isCar && method.family != approxControl && method.family != sampledGradient:
			return nil, fmt.Errorf("%s needs a finite model, and mountaincar has continuous states", name)
		case needsPolicy && !predicts:
			return nil, fmt.Errorf("%s predicts a policy's values: give --policy FILE or --policy uniform", name)
		case predicts && !needsPolicy:
			return nil, fmt.Errorf("%s learns its own policy; --policy is for td, mc-prediction, off-policy-mc and fit", name)
		}
		methods = append(methods, method)
	}
	switch {
	case len(methods) == 0:
		return nil, errors.New("--method needs a name")
	case cmd.KL != 0 && !slices.ContainsFunc(methods, func(m learnMethod) bool { return m.name == string(gradient.Plain) }):
		return nil, errors.New("--kl is for --method policy-gradient")
	case isCar && (cmd.Output != "" || cmd.Start != "" || cmd.Minimize):
		return nil, errors.New("mountaincar has continuous states, and takes no -o, --start or --minimize")
	}
	return methods, nil
}

// featureSizes reads KIND[:N…], where the numbers given replace the defaults.
func featureSizes(text string, sizes ...int) ([]int, error) {
	for i, part := range strings.Split(text, ":")[1:] {
		size, err := strconv.Atoi(part)
		if err != nil || size < 1 || i >= len(sizes) {
			return nil, fmt.Errorf("--features %.40q: expected aggregate:GROUPS or tiles:TILINGS:SIDE, with whole numbers from 1 up", text)
		}
		sizes[i] = size
	}
	return sizes, nil
}

func tileFeatures[S any](text string, dimensions int, locate func(S, []float64)) (mdp.Features[S], error) {
	sizes, err := featureSizes(text, 8, 8)
	if err != nil {
		return nil, err
	}
	return approx.Tiles(dimensions, sizes[0], sizes[1], locate)
}

// modelFeatures reads --features. A file that lists pairs has no features of states.
func (cmd *learnCommand) modelFeatures(c *console, m *mdp.Model) (states mdp.Features[int], pairs mdp.PairFeatures[int], err error) {
	switch kind, _, _ := strings.Cut(cmp.Or(cmd.Features, "one-hot"), ":"); kind {
	case "one-hot", "onehot":
		states = mdp.OneHot(m.NumStates())
	case "aggregate":
		var sizes []int
		if sizes, err = featureSizes(cmd.Features, min(10, m.NumStates())); err == nil {
			states, err = approx.Aggregate(m.NumStates(), sizes[0])
		}
	case "tiles":
		states, err = tileFeatures(cmd.Features, 1, func(state int, point []float64) { point[0] = float64(state) / float64(m.NumStates()) })
	default:
		c.inputs = append(c.inputs, cmd.Features)
		table, err := format.LoadFeatures(c.ctx, cmd.Features, m, cmd.options())
		if err != nil {
			return nil, nil, err
		}
		states, _ = table.States()
		return states, table.Pairs(), nil
	}
	if err != nil {
		return nil, nil, err
	}
	return states, mdp.PerAction(states, m.Actions().Len()), nil
}
