package solve

import "github.com/polycover/polycover/internal/sparse"

// portableSums sets sums to Σ P·v over the rows of the listed pairs.
func (p *problem) portableSums(sums, v []float64, pairs []int32) {
	for i, pair := range pairs {
		sums[i] = sparse.LongDot(&p.next[0], &p.probability[0], &v[0], p.firstEntry[pair], p.firstEntry[pair+1])
	}
}
