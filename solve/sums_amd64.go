//go:build !purego

package solve

// rowSums is portableSums, but fetches each row from memory well before its turn.
func (p *problem) rowSums(sums, v []float64, pairs []int32) {
	if len(pairs) > 0 {
		sumsAhead(sums[:len(pairs)], &pairs[0], &p.firstEntry[0], &p.next[0], &p.probability[0], &v[0])
	}
}

//go:noescape
func sumsAhead(sums []float64, pairs, firstEntry, next *int32, probability, v *float64)

// greedy is portableGreedy in one pass, with no branch on the values.
func (p *problem) greedy(dst, v []float64, pairs []int32, first, end int) {
	if first < end && len(p.next) > 0 {
		bestPairs(dst[first:end], &pairs[first:end][0], &p.firstPair[first], &p.firstEntry[0], &p.next[0], &p.probability[0], &p.reward[0], &v[0], p.discount)
	} else {
		p.portableGreedy(dst, v, pairs, first, end)
	}
}

//go:noescape
func bestPairs(dst []float64, pairs, firstPair, firstEntry, next *int32, probability, reward, v *float64, discount float64)
