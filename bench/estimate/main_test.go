package main

import (
	"math"
	"testing"

	"github.com/polycover/polycover/format"
	"github.com/polycover/polycover/internal/fixture"
	"github.com/polycover/polycover/mdp"
)

func cover(t *testing.T, name string) (*mdp.Model, []*mdp.Policy) {
	m := fixture.Cover(t, name)
	return m, fixture.Must(format.LoadPolicies(t.Context(), fixture.Shared(t, "covers/"+name+"-k4.csv"), m, format.Options{})).List
}

func TestIntervalsHoldTheTrueValue(t *testing.T) {
	const logs = 100
	for _, name := range []string{"riverswim6", "lake4"} {
		m, loggers := cover(t, name)
		for _, own := range coverage(t.Context(), m, loggers, logs, 100, false) {
			if own.held < 93 {
				t.Errorf("%s, from a cover: %+v", name, own)
			}
		}
		// With no model, nothing betrays a reward that a short log lacks altogether.
		for noModel, episodes := range map[bool]int{false: 100, true: 300} {
			for _, own := range coverage(t.Context(), m, []*mdp.Policy{mdp.UniformPolicy(m)}, logs, episodes, noModel) {
				if own.missed > 7 {
					t.Errorf("%s, from the uniform policy, no model %v: %+v", name, noModel, own)
				}
			}
		}
	}
}

func TestACoverSavesEpisodes(t *testing.T) {
	m, loggers := cover(t, "riverswim6")
	own, uniform := worstVariance(t.Context(), m, loggers, 3000), worstVariance(t.Context(), m, []*mdp.Policy{mdp.UniformPolicy(m)}, 3000)
	if uniform.exact < 8*own.exact || math.Abs(uniform.sampled/uniform.exact-1) > 0.4 || math.Abs(own.sampled/own.exact-1) > 0.4 {
		t.Errorf("variances: cover %+v, uniform %+v", own, uniform)
	}
}
