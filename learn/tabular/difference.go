package tabular

// controlEpisode moves Q(s,a) toward r + γ·x, where x is max Q(s′,·) in Q-learning,
// Q(s′,a′) in SARSA, and its mean under the ε-greedy policy in expected SARSA.
func (l *learner) controlEpisode(state, limit int, epsilon float64) (steps int, total float64, terminated bool) {
	cells, nodes, random, stepSize := l.cells, l.nodes, l.random, l.run.Options.StepSize
	threshold, sampled, blend := uint64(int64(epsilon*0x1p32)), l.method == SARSA, 0.0
	if l.method == ExpectedSARSA {
		// By default the mean is under a policy that explores less than the one that acts.
		// Otherwise risky states keep the low values that they got while ε was high.
		if blend = epsilon; l.run.Options.Epsilon == nil {
			blend *= epsilon * epsilon
		}
	}
	here, weight := &nodes[state], 1.0
	pair := here.choose(random.Uint64(), threshold)
	for {
		c := &cells[pair]
		next, gain := c.next, c.gain
		if next < 0 {
			next, gain = l.simulator.StepPair(int(pair), random)
			gain *= l.sign
		}
		there, nextPair := &nodes[next], int32(0)
		ahead := there.value
		if blend != 0 {
			ahead += blend * (there.mean - ahead)
		} else if sampled && there.count > 0 {
			nextPair = there.choose(random.Uint64(), threshold)
			ahead = cells[nextPair].value
		}
		change := c.move(gain+l.discount*ahead, 1, stepSize, l.memory)
		if !here.follows(pair, c.value, change) {
			l.rank(here)
		}
		steps, total, weight = steps+1, total+weight*gain, weight*l.discount
		if there.count == 0 || steps == limit {
			return steps, total, there.count == 0
		}
		if !sampled {
			nextPair = there.choose(random.Uint64(), threshold)
		}
		here, pair = there, nextPair
	}
}

// predictionEpisode is TD(0): it moves V(s) toward r + γV(s′).
func (l *learner) predictionEpisode(state, limit int, _ float64) (steps int, total float64, terminated bool) {
	for weight := 1.0; steps < limit && l.nodes[state].count > 0; steps++ {
		next, reward := l.simulator.StepPair(l.sampler.Draw(state, l.random), l.random)
		l.states[state].move(l.sign*reward+l.discount*l.states[next].value, 1, l.run.Options.StepSize, l.memory)
		state, total, weight = next, total+weight*l.sign*reward, weight*l.discount
	}
	return steps, total, l.nodes[state].count == 0
}
