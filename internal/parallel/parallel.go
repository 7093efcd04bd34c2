// Package parallel spreads independent tasks over a fixed number of threads.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Threads returns the number of threads to use: the number asked for or, if
// that is not positive, all that the process may use.
func Threads(asked int) int {
	if asked > 0 {
		return asked
	}
	return runtime.GOMAXPROCS(0)
}

// For runs task for each index below count, and waits. Calls that share a worker
// number, which is below Threads(threads), never overlap. Results are the same
// on any number of threads as long as each task writes only what its index owns.
func For(threads, count int, task func(worker, index int)) {
	var next atomic.Int64
	work := func(worker int) {
		for index := int(next.Add(1)) - 1; index < count; index = int(next.Add(1)) - 1 {
			task(worker, index)
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < min(Threads(threads), count); worker++ {
		others.Go(func() { work(worker) })
	}
	work(0)
	others.Wait()
}
