package solve

import (
	"runtime"
	"sync/atomic"
	"time"
)

// linger is how long a helper waits for the next pass before it exits. It outlasts
// a solve's serial stretches, since a thread that is woken anew may land on its caller's core.
const linger = 4 * time.Millisecond

// A crew runs passes that are too short for parallel.For, where waking a thread
// would take as long as the pass. The caller never waits for a helper to start.
type crew struct {
	threads int
	helpers atomic.Int32
	current atomic.Pointer[pass]
}

// A pass is taken from the front by its caller and from the back by helpers,
// so that each core meets the same memory from one pass to the next.
type pass struct {
	task            func(index int)
	count           int32
	free, back, due atomic.Int32
}

func (p *pass) claim() bool { return p.free.Load() > 0 && p.free.Add(-1) >= 0 }

// run calls task for each index below count, and waits.
func (c *crew) run(count int, task func(index int)) {
	p := &pass{task: task, count: int32(count)}
	p.free.Store(p.count)
	p.due.Store(p.count)
	c.current.Store(p)
	for int(c.helpers.Load()) < min(c.threads, count)-1 {
		c.helpers.Add(1)
		go c.help()
	}
	for index := 0; p.claim(); index++ {
		task(index)
		p.due.Add(-1)
	}
	for spins := 1; p.due.Load() > 0; spins++ {
		if spins%(1<<14) == 0 {
			runtime.Gosched()
		}
	}
}

func (c *crew) help() {
	defer c.helpers.Add(-1)
	for idle := time.Now(); time.Since(idle) < linger; {
		for p := c.current.Load(); p.claim(); idle = time.Now() {
			p.task(int(p.count - p.back.Add(1)))
			p.due.Add(-1)
		}
	}
}
