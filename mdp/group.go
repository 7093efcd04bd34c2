package mdp

import (
	"cmp"
	"slices"

	"github.com/polycover/polycover/internal/parallel"
)

// A loose entry is a transition on its way to its pair.
type loose struct {
	action, next, line int32
	rounding           float32
	weight, reward     float64
}

// groupPairs leaves one run for each pair, ordered by state and then action.
// Input that is already so is not copied.
func (b *Builder) groupPairs(states, actions int) {
	grouped := true
	for i := 1; i < len(b.runs) && grouped; i++ {
		before, r := &b.runs[i-1], &b.runs[i]
		grouped = before.state < r.state || before.state == r.state && before.action < r.action
	}
	if grouped {
		return
	}
	// A counting sort, with a bucket for each pair if few would be empty, and else for each state.
	perState, perAction := actions, 1
	if states*actions > 2*len(b.runs) {
		perState, perAction = 1, 0
	}
	entries, ends := b.scatter(states*perState, perState, perAction)
	b.runs, b.next, b.weight, b.rewards = b.runs[:0], b.next[:0], b.weight[:0], nil
	first := int32(0)
	for bucket, end := range ends {
		if perAction == 0 {
			slices.SortStableFunc(entries[first:end], func(x, y loose) int { return cmp.Compare(x.action, y.action) })
		}
		state := int32(uint32(bucket) / uint32(perState))
		for ; first < end; first++ {
			b.store(state, &entries[first])
		}
	}
}

// scatter sorts the entries into buckets, in their order of arrival, and returns where each bucket ends.
func (b *Builder) scatter(buckets, perState, perAction int) (entries []loose, ends []int32) {
	const parts = 2 // Each part of the runs has its own places, so the parts can move at once.
	var places [parts][]int32
	parallel.For(0, parts, func(_, part int) {
		count := make([]int32, buckets)
		for i, end := part*len(b.runs)/parts, (part+1)*len(b.runs)/parts; i < end; i++ {
			r := &b.runs[i]
			count[int(r.state)*perState+int(r.action)*perAction] += max(b.runEnd(i)-r.first, 1)
		}
		places[part] = count
	})
	total := int32(0)
	for bucket := range buckets {
		for _, place := range &places {
			place[bucket], total = total, total+place[bucket]
		}
	}
	entries = make([]loose, total)
	parallel.For(0, parts, func(_, part int) {
		var at [256]int32 // Finding a block's places first lets their cache misses overlap.
		for first, end := part*len(b.runs)/parts, (part+1)*len(b.runs)/parts; first < end; first += len(at) {
			block := b.runs[first:min(first+len(at), end)]
			for i := range block {
				place := &places[part][int(block[i].state)*perState+int(block[i].action)*perAction]
				at[i] = *place
				*place += max(b.runEnd(first+i)-block[i].first, 1)
			}
			for i := range block {
				r, to := &block[i], at[i]
				e, end, rounding := r.first, b.runEnd(first+i), r.rounding
				if e == end { // A run of zeros still shows that its pair was listed.
					entries[to] = loose{action: r.action, line: r.line}
				}
				for ; e < end; e, to, rounding = e+1, to+1, 0 {
					entries[to] = loose{r.action, b.next[e], r.line, rounding, b.weight[e], b.reward(*r, e)}
				}
			}
		}
	})
	return entries, places[parts-1]
}
