//go:build !purego

package solve

// spanOf is portableSpan, four numbers at a time.
func spanOf(after, before []float64) span {
	whole := len(after) &^ 3
	changes := portableSpan(after[whole:], before[whole:len(after)])
	if whole == 0 {
		return changes
	}
	var lanes [4][2]float64
	spanLanes(&after[0], &before[0], whole, &lanes)
	for i := range 2 {
		changes = changes.join(span{lanes[0][i], lanes[1][i], lanes[2][i] + 0*lanes[3][i]})
	}
	return changes
}

// spanLanes stores two lanes each of the low, the high, the size, and a sum that keeps any NaN.
//
//go:noescape
func spanLanes(after, before *float64, count int, lanes *[4][2]float64)
