package solve

import (
	"math"
	"slices"
)

// A graph answers questions about where a problem's pairs can lead, with no arithmetic.
type graph struct {
	*problem
	owner   []int32 // each pair's state
	inbound lists   // the pairs that lead to each state
}

func newGraph(p *problem) *graph {
	g := &graph{problem: p, owner: make([]int32, p.pairs())}
	for s := range p.states {
		for pair := p.firstPair[s]; pair < p.firstPair[s+1]; pair++ {
			g.owner[pair] = int32(s)
		}
	}
	g.inbound = p.transposed(p.pairs(), func(pair int) []int32 { return p.next[p.firstEntry[pair]:p.firstEntry[pair+1]] })
	return g
}

// strike disallows pairs, and then every pair that can lead to a state that is left with none.
func (g *graph) strike(allowed []bool, pairs []int32) {
	left := make([]int32, g.states)
	for pair, ok := range allowed {
		if ok {
			left[g.owner[pair]]++
		}
	}
	for len(pairs) > 0 {
		pair := pairs[len(pairs)-1]
		if pairs = pairs[:len(pairs)-1]; allowed[pair] {
			allowed[pair] = false
			if left[g.owner[pair]]--; left[g.owner[pair]] == 0 {
				pairs = append(pairs, g.inbound.of(g.owner[pair])...)
			}
		}
	}
}

// endComponents keeps allowed only the pairs that a policy can take for ever. It
// labels each state with one state of its end component, or with itself if it is in none.
func (g *graph) endComponents(allowed []bool) []int32 {
	for {
		label := g.components(allowed)
		var leaving []int32
		for pair, s := range g.owner {
			if next, _ := g.row(int32(pair)); allowed[pair] && slices.ContainsFunc(next, func(t int32) bool { return label[t] != label[s] }) {
				leaving = append(leaving, int32(pair))
			}
		}
		if leaving == nil {
			return label
		}
		g.strike(allowed, leaving)
	}
}

// components labels the strongly connected components, by Tarjan's algorithm on the reversed edges.
func (g *graph) components(allowed []bool) []int32 {
	n := g.states + 1
	label, number, low := slices.Repeat([]int32{-1}, n), make([]int32, n), make([]int32, n)
	cursor := slices.Clone(g.inbound.first)
	var path, open []int32
	var count int32
	for root := range int32(n) {
		if number[root] == 0 {
			path = append(path, root)
		}
		for len(path) > 0 {
			s := path[len(path)-1]
			if number[s] == 0 {
				count++
				number[s], low[s], open = count, count, append(open, s)
			}
			if cursor[s] < g.inbound.first[s+1] {
				pair := g.inbound.items[cursor[s]]
				if t := g.owner[pair]; allowed[pair] && number[t] == 0 {
					path = append(path, t)
					continue
				} else if allowed[pair] && label[t] < 0 {
					low[s] = min(low[s], low[t])
				}
				cursor[s]++
				continue
			}
			path = path[:len(path)-1]
			for low[s] == number[s] && label[s] < 0 {
				label[open[len(open)-1]], open = s, open[:len(open)-1]
			}
		}
	}
	return label
}

// distances returns the fewest allowed pairs that can take each state to a target, or -1.
func (g *graph) distances(allowed []bool, targets ...int32) []int32 {
	distance := slices.Repeat([]int32{-1}, g.states+1)
	for _, s := range targets {
		distance[s] = 0
	}
	for at := 0; at < len(targets); at++ {
		for _, pair := range g.inbound.of(targets[at]) {
			if s := g.owner[pair]; allowed[pair] && distance[s] < 0 {
				distance[s], targets = distance[targets[at]]+1, append(targets, s)
			}
		}
	}
	return distance
}

// approach gives each state at a positive distance the allowed pair that can come
// closer and, among those, does so most on average.
func (g *graph) approach(pairs []int32, allowed []bool, distance []int32) {
	for s := range g.states {
		least := math.Inf(1)
		for pair := g.firstPair[s]; distance[s] > 0 && pair < g.firstPair[s+1]; pair++ {
			next, probability := g.row(pair)
			expected, closer := 0.0, false
			for e, t := range next {
				expected += probability[e] * float64(distance[t])
				closer = closer || distance[t] < distance[s]
			}
			if allowed[pair] && closer && expected < least {
				least, pairs[s] = expected, pair
			}
		}
	}
}

// surelyEnding returns the pairs after which the episode can be ended with probability 1,
// and the distances to the end along them.
func (g *graph) surelyEnding() (allowed []bool, distance []int32) {
	allowed = slices.Repeat([]bool{true}, g.pairs())
	for {
		distance = g.distances(allowed, int32(g.states))
		var stuck []int32
		for pair, s := range g.owner {
			if allowed[pair] && distance[s] < 0 {
				stuck = append(stuck, int32(pair))
			}
		}
		if stuck == nil {
			return allowed, distance
		}
		g.strike(allowed, stuck)
	}
}

// idle returns the pairs with which a policy can go on for ever at a reward of
// exactly 0, and the labels of their end components.
func (g *graph) idle() (idle []bool, label []int32) {
	idle = make([]bool, g.pairs())
	for pair, reward := range g.reward {
		if math.Abs(reward) <= g.rewardError {
			exact := g.exactReward(pair)
			idle[pair] = exact == nil || exact.Sign() == 0
		}
	}
	return idle, g.endComponents(idle)
}

// A quotient is a problem made from some of another's pairs, with states merged.
type quotient struct {
	*graph
	node   []int32 // of each state of the other
	origin []int32 // of each pair, or -1 for one that quits
}

// merge keeps some pairs, and merges the states of each label. A node gets a pair
// that ends the episode with reward 0 if one of its states may quit, or if it has no other.
func (g *graph) merge(label []int32, keep []bool, mayQuit func(s int32) bool) *quotient {
	p := *g.problem
	q := &quotient{node: make([]int32, g.states+1)}
	members := g.transposed(g.states, func(s int) []int32 { return label[s : s+1] })
	p.states, p.ends = 0, true
	for s := range int32(g.states) {
		for _, member := range members.of(s) {
			q.node[member] = int32(p.states)
		}
		p.states += min(1, len(members.of(s)))
	}
	q.node[g.states] = int32(p.states)
	p.firstPair, p.firstEntry = []int32{0}, make([]int32, 1, g.pairs()+1)
	p.next, p.probability, p.reward = make([]int32, 0, len(g.next)), make([]float64, 0, len(g.next)), make([]float64, 0, g.pairs())
	add := func(origin int32, reward float64, next []int32, probability []float64) {
		for _, t := range next {
			p.next = append(p.next, q.node[t])
		}
		p.probability, p.reward, q.origin = append(p.probability, probability...), append(p.reward, reward), append(q.origin, origin)
		p.firstEntry = append(p.firstEntry, int32(len(p.next)))
	}
	for s := range int32(g.states) {
		if len(members.of(s)) == 0 {
			continue
		}
		before := p.pairs()
		for _, member := range members.of(s) {
			for pair := g.firstPair[member]; pair < g.firstPair[member+1]; pair++ {
				if next, probability := g.row(pair); keep[pair] {
					add(pair, g.reward[pair], next, probability)
				}
			}
		}
		if p.pairs() == before || slices.ContainsFunc(members.of(s), mayQuit) {
			add(-1, 0, []int32{int32(g.states)}, []float64{1})
		}
		p.firstPair = append(p.firstPair, int32(p.pairs()))
	}
	q.graph = newGraph(&p)
	return q
}

// restrict is merge with no states merged.
func (g *graph) restrict(keep []bool, mayQuit bool) *quotient {
	label := make([]int32, g.states)
	for s := range label {
		label[s] = int32(s)
	}
	return g.merge(label, keep, func(int32) bool { return mayQuit })
}

// only marks the pairs in a list.
func (g *graph) only(pairs []int32) []bool {
	marked := make([]bool, g.pairs())
	for _, pair := range pairs {
		marked[pair] = true
	}
	return marked
}
