package tabular

import "slices"

type visit struct {
	state, pair int32
	gain, ratio float64 // ratio is the target policy's chance of the pair over the acting one's
}

// monteCarloEpisode moves Q(s,a) toward the return after every visit. Visits are
// counted over all episodes. Off policy, each return has its importance ratio as
// its weight, which makes the average weighted importance sampling.
func (l *learner) monteCarloEpisode(state, limit int, epsilon float64) (steps int, total float64, terminated bool) {
	l.visits = l.visits[:0]
	for len(l.visits) < limit && l.nodes[state].count > 0 {
		n := &l.nodes[state]
		pair := n.best
		if l.random.Float64() < epsilon {
			pair = n.first + int32(l.random.IntN(int(n.count)))
		} else if l.target != nil {
			pair = int32(l.sampler.Draw(state, l.random))
		}
		next, reward := l.simulator.StepPair(int(pair), l.random)
		chance := l.targetChance(n, pair)
		l.visits = append(l.visits, visit{int32(state), pair, l.sign * reward, chance / (epsilon*n.share + (1-epsilon)*chance)})
		state = next
	}
	rest, ratio := l.value(state), 1.0
	for _, v := range slices.Backward(l.visits) {
		total, rest = v.gain+l.discount*total, v.gain+l.discount*rest
		if ratio == 0 {
			continue
		}
		n, c := &l.nodes[v.state], &l.cells[v.pair]
		if change := c.move(rest, ratio, min(ratio*l.run.Options.StepSize, max(1, l.run.Options.StepSize)), l.memory); l.target == nil && !n.follows(v.pair, c.value, change) {
			l.rank(n)
		}
		if l.method == OffPolicyMonteCarlo {
			ratio = min(ratio*v.ratio, 1e200) // The cap keeps the sum of weights finite.
		}
	}
	return len(l.visits), total, l.nodes[state].count == 0
}

func (l *learner) targetChance(n *node, pair int32) float64 {
	if l.target != nil {
		return l.target[pair]
	} else if pair == n.best {
		return 1
	}
	return 0
}
