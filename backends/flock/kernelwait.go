package flock

import (
	"context"
	"sync"
	"time"

	gofrs "github.com/gofrs/flock"
)

// kernelWaits are waits for a file's lock. The kernel cannot cancel one, and each has a thread. So a
// wait that its caller has given up is kept for the next caller, or a long wait in short steps would
// pile up threads.
type kernelWaits struct {
	mu        sync.Mutex
	abandoned map[string]*kernelWait // by path
}

type kernelWait struct {
	flock *gofrs.Flock
	done  chan error
}

// lock is a [lockFunc] that waits until giveUpAt. It fails if ctx ends.
func (ws *kernelWaits) lock(ctx context.Context, f *gofrs.Flock, giveUpAt time.Time) (*gofrs.Flock, error) {
	w := ws.resumeOrStart(f)
	select {
	case err := <-w.done:
		return w.flock, err
	case <-time.After(time.Until(giveUpAt)):
	case <-ctx.Done():
	}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	select {
	case err := <-w.done:
		return w.flock, err
	default:
	}
	if ws.abandoned == nil {
		ws.abandoned = map[string]*kernelWait{}
	}
	w.done, ws.abandoned[f.Path()] = nil, w
	return nil, ctx.Err()
}

func (ws *kernelWaits) resumeOrStart(f *gofrs.Flock) *kernelWait {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.abandoned[f.Path()]
	delete(ws.abandoned, f.Path())
	if w == nil {
		w = &kernelWait{flock: f}
		go ws.run(w)
	}
	w.done = make(chan error, 1)
	return w
}

// run unlocks at once if it gets the lock while nobody wants it.
func (ws *kernelWaits) run(w *kernelWait) {
	err := w.flock.Lock()
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w.done != nil {
		w.done <- err
		return
	}
	_ = w.flock.Unlock()
	if ws.abandoned[w.flock.Path()] == w {
		delete(ws.abandoned, w.flock.Path())
	}
}
