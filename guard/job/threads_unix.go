//go:build unix

package job

import (
	"runtime"
	"sync"
)

// spareThreads covers all that can be in a system call at once while a job runs: the wait for
// children, the network poller, a heartbeat, the record, two streams of output, and two processors.
const spareThreads = 8

// reserveThreads makes all the threads that runlock will need. Go makes them on demand and dies if
// it cannot, so a job that filled its limit on processes for a moment would be killed with it.
// Go never ends an idle thread.
func reserveThreads() {
	var locked, done sync.WaitGroup
	locked.Add(spareThreads)
	for range spareThreads {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
	awaitOrderedThreads()
}

// awaitOrderedThreads returns once every thread that Go has decided to make exists. A locked thread
// makes none itself: it orders them from Go's template thread, which on a busy machine may run only
// after the job has started. Each ordered thread already owns a processor, so stopping the world
// waits for it. Asking for all stacks, with no room for them, is the cheapest way to do that.
func awaitOrderedThreads() {
	runtime.Stack(nil, true)
}
