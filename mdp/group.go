package mdp

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/polycover/polycover/internal/memory"
	"github.com/polycover/polycover/internal/parallel"
)

// A loose entry is a transition on its way to its pair. Within a zone, action also holds the state, in its high bits.
type loose struct {
	action, next, line int32
	rounding           float32
	weight, reward     float64
}

// A zoning cuts the states into zones of 1<<stateBits, each small enough to be sorted in the cache.
type zoning struct{ stateBits, actionBits int }

// A tally counts what a zone holds, or what comes before it. A run of zeros makes a loose entry but stores none.
type tally struct{ runs, loose, stored int32 }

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
	const zoneEntries = 1 << 14
	z := zoning{actionBits: bits.Len(uint(actions - 1))}
	z.stateBits = min(bits.Len(uint(states/(len(b.next)/zoneEntries+1)/2)), 30-z.actionBits)
	entries, starts := b.scatter(z, states>>z.stateBits+1)

	// Each zone is built over its own stretch of the builder's lists.
	zones, sorters := make([]Builder, len(starts)-1), make([]sorter, parallel.Threads(0))
	parallel.For(len(sorters), len(zones), func(worker, i int) {
		from, to, zone := starts[i], starts[i+1], &zones[i]
		zone.runs = b.runs[from.runs:from.runs:to.runs]
		zone.next, zone.weight = b.next[from.stored:from.stored:to.stored], b.weight[from.stored:from.stored:to.stored]
		for _, e := range sorters[worker].sort(entries[from.loose:to.loose], 1<<(z.stateBits+z.actionBits)) {
			state := int32(i<<z.stateBits) + e.action>>z.actionBits
			e.action &= 1<<z.actionBits - 1
			zone.store(state, &e)
		}
		zone.sortRuns()
	})
	b.join(zones, starts)
}

// scatter deals the entries into zones, in their order of arrival, and returns where each zone starts and the last ends.
func (b *Builder) scatter(z zoning, zones int) (entries []loose, starts []tally) {
	const parts = 2 // Each part of the runs has its own places, so the parts can move at once.
	var places [parts][]tally
	parallel.For(0, parts, func(_, part int) {
		counts := make([]tally, zones)
		for i, end := part*len(b.runs)/parts, (part+1)*len(b.runs)/parts; i < end; i++ {
			length, count := b.runEnd(i)-b.runs[i].first, &counts[b.runs[i].state>>z.stateBits]
			count.runs, count.loose, count.stored = count.runs+1, count.loose+max(length, 1), count.stored+length
		}
		places[part] = counts
	})
	var total tally
	for zone := range zones {
		starts = append(starts, total)
		for _, place := range &places {
			count := place[zone]
			place[zone], total = total, tally{total.runs + count.runs, total.loose + count.loose, total.stored + count.stored}
		}
	}
	entries = memory.Zeros[loose](int(total.loose))
	parallel.For(0, parts, func(_, part int) {
		for i, last := part*len(b.runs)/parts, (part+1)*len(b.runs)/parts; i < last; i++ {
			r := &b.runs[i]
			place, pair := &places[part][r.state>>z.stateBits].loose, r.state&(1<<z.stateBits-1)<<z.actionBits|r.action
			e, end, rounding := r.first, b.runEnd(i), r.rounding
			if e == end { // A run of zeros still shows that its pair was listed.
				entries[*place] = loose{action: pair, line: r.line}
				*place++
			}
			for ; e < end; e, rounding = e+1, 0 {
				to := &entries[*place]
				to.action, to.next, to.line, to.rounding, to.weight, to.reward = pair, b.next[e], r.line, rounding, b.weight[e], b.reward(r, e)
				*place++
			}
		}
	})
	return entries, append(starts, total)
}

// A sorter keeps its memory from one zone to the next.
type sorter struct {
	places []int32
	sorted []loose
}

// sort orders a zone's entries by pair, stably. It counts them, unless most pairs would be empty.
func (s *sorter) sort(entries []loose, pairs int) []loose {
	if pairs > 8*len(entries) {
		slices.SortStableFunc(entries, func(x, y loose) int { return cmp.Compare(x.action, y.action) })
		return entries
	}
	places, sorted := slices.Grow(s.places[:0], pairs+1)[:pairs+1], slices.Grow(s.sorted[:0], len(entries))[:len(entries)]
	clear(places)
	for i := range entries {
		places[entries[i].action+1]++
	}
	for pair := range pairs {
		places[pair+1] += places[pair]
	}
	for i := range entries {
		place := &places[entries[i].action]
		sorted[*place] = entries[i]
		*place++
	}
	s.places, s.sorted = places, sorted
	return sorted
}

// sortRuns sorts short runs while they are in the cache and all cores are at work, to spare assemble.
func (b *Builder) sortRuns() {
	var row []outcome
	for i := 0; i < len(b.runs) && b.rewards == nil; i++ {
		first := int(b.runs[i].first)
		row = row[:0]
		for e, end := first, int(b.runEnd(i)); e < end; e++ {
			row = append(row, outcome{next: b.next[e], weight: b.weight[e]})
		}
		sortDistinct(row)
		for e := range row {
			b.next[first+e], b.weight[first+e] = row[e].next, row[e].weight
		}
	}
}

// join makes the zones' runs and rewards the builder's own.
func (b *Builder) join(zones []Builder, starts []tally) {
	if !slices.ContainsFunc(zones, func(zone Builder) bool { return zone.rewards != nil }) {
		b.rewards = nil
	} else if b.rewards == nil {
		b.rewards = memory.Zeros[float64](len(b.next))
	}
	b.runs = b.runs[:0]
	for i := range zones {
		zone := &zones[i]
		if b.rewards != nil {
			if zone.rewards == nil {
				zone.spreadRewards()
			}
			copy(b.rewards[starts[i].stored:], zone.rewards)
		}
		for j := range zone.runs {
			zone.runs[j].first += starts[i].stored
		}
		b.runs = append(b.runs, zone.runs...)
	}
}
