package compress

import (
	"context"
	"slices"
	"time"

	"github.com/polycover/polycover/internal/cells"
)

// leap goes straight to the most policies, when there is no time for the rungs between.
func (l *ladder) leap(ctx context.Context, most int) {
	l.hurried = true
	if l.product(ctx, most) != nil {
		return
	}
	if l.hasRoom(2, most) {
		l.top = l.raceTo(ctx, most)
	} else {
		band(l.top, most)
	}
	plan := l.stretched(cells.Plan{Roaming: 800, Centring: 150, Frozen: 100, Stride: 0.05})
	for took := time.Duration(0); plan.Stride > 0.015 && time.Until(l.deadline) >= took/2 && ctx.Err() == nil; plan.Stride *= 0.7 {
		began := time.Now()
		l.finish(ctx, []*cells.Search{l.top}, plan, l.deadline)
		took = time.Since(began)
	}
}

// raceTo tries bands of states against repeated splits. Either can win by 10%.
func (l *ladder) raceTo(ctx context.Context, most int) *cells.Search {
	banded, heat := l.top.Clone(l.random(most, 1)), l.stretched(cells.Plan{Roaming: 500, Stride: 0.08})
	band(banded, most)
	for double(l.top, most); l.top.Len() < most && ctx.Err() == nil; double(l.top, most) {
		l.improve(ctx, []*cells.Search{l.top}, heat, l.share(4*most/l.top.Len()))
	}
	tries := []*cells.Search{l.top, banded}
	l.improve(ctx, tries, heat, l.share(2))
	return slices.MinFunc(tries, byEstimate)
}

// double splits every cell, or as many of the worst as there is room for.
func double(s *cells.Search, most int) {
	for _, k := range s.WorstFirst()[:min(s.Len(), most-s.Len())] {
		s.Split(k, 3)
	}
}

// band starts its cells from copies of those so far, which spares them the first steps.
func band(s *cells.Search, most int) {
	for s.Len() < most {
		s.Split(s.Len()-1, 0)
	}
	s.Band()
}
