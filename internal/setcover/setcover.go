// Package setcover covers some items with few sets.
package setcover

import (
	"context"
	"math/bits"
	"slices"
)

// patience bounds the words of bits that the exhaustive search may read.
const patience = 200_000_000

type bitset []uint64

func (b bitset) has(i int) bool { return b[i/64]>>(i%64)&1 != 0 }

func (b bitset) common(other bitset) (count int) {
	for w, word := range b {
		count += bits.OnesCount64(word & other[w])
	}
	return count
}

func (b bitset) without(other bitset) bitset {
	rest := make(bitset, len(b))
	for w, word := range b {
		rest[w] = word &^ other[w]
	}
	return rest
}

type search struct {
	ctx     context.Context
	sets    []bitset
	holders [][]int // of each item
	rarest  []int   // the items, by how few sets hold them
	work    int
}

// Smallest covers count items with as many sets, where set i holds at least item
// i. It starts from the greedy cover and then tries every smaller one, until it has
// no more than enough sets. It reports whether that search was complete.
func Smallest(ctx context.Context, count int, holds func(set, item int) bool, enough int) (sets []int, complete bool) {
	s := &search{ctx: ctx, holders: make([][]int, count)}
	all := make(bitset, (count+63)/64)
	for set := range count {
		s.sets, s.rarest = append(s.sets, make(bitset, len(all))), append(s.rarest, set)
		all[set/64] |= 1 << (set % 64)
		for item := range count {
			if holds(set, item) {
				s.sets[set][item/64] |= 1 << (item % 64)
				s.holders[item] = append(s.holders[item], set)
			}
		}
	}
	slices.SortStableFunc(s.rarest, func(a, b int) int { return len(s.holders[a]) - len(s.holders[b]) })
	for sets = s.greedy(all); len(sets) > enough; {
		most := len(sets) - 1
		if enough > 0 {
			most = enough
		}
		smaller, ok := s.within(all, most)
		if !ok {
			return sets, !s.tired()
		}
		sets = smaller
	}
	return sets, true
}

func (s *search) tired() bool { return s.work > patience || s.ctx.Err() != nil }

// greedy takes the set with the most items left, until none is, and then drops sets that others have made needless.
func (s *search) greedy(left bitset) (chosen []int) {
	holding := make([]int, len(s.sets))
	for left.common(left) > 0 {
		best, gain := 0, 0
		for set, items := range s.sets {
			if count := items.common(left); count > gain {
				best, gain = set, count
			}
		}
		chosen, left = append(chosen, best), left.without(s.sets[best])
		s.each(best, func(item int) { holding[item]++ })
	}
	return slices.DeleteFunc(chosen, func(set int) bool {
		needless := true
		s.each(set, func(item int) { needless = needless && holding[item] > 1 })
		if needless {
			s.each(set, func(item int) { holding[item]-- })
		}
		return needless
	})
}

func (s *search) each(set int, visit func(item int)) {
	for item := range s.holders {
		if s.sets[set].has(item) {
			visit(item)
		}
	}
}

// within covers what is left with at most so many sets, by trying each that holds the rarest item.
func (s *search) within(left bitset, most int) (chosen []int, ok bool) {
	first := slices.IndexFunc(s.rarest, left.has)
	if first < 0 {
		return nil, true
	} else if most == 0 || s.tired() {
		return nil, false
	}
	// Items that share no set each need one of their own.
	apart, open := 0, left
	for _, item := range s.rarest[first:] {
		if !open.has(item) {
			continue
		} else if apart++; apart > most {
			return nil, false
		}
		for _, set := range s.holders[item] {
			open, s.work = open.without(s.sets[set]), s.work+len(left)+20
		}
	}
	for _, set := range s.holders[s.rarest[first]] {
		if chosen, ok = s.within(left.without(s.sets[set]), most-1); ok {
			return append(chosen, set), true
		}
	}
	return nil, false
}
