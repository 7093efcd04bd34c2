//go:build !amd64 || purego

package solve

func (p *problem) rowSums(sums, v []float64, pairs []int32) { p.portableSums(sums, v, pairs) }

func (p *problem) greedy(dst, v []float64, pairs []int32, first, end int) {
	p.portableGreedy(dst, v, pairs, first, end)
}
