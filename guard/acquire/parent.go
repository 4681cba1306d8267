package acquire

import (
	"context"
	"errors"
	"time"
)

const parentPoll = 250 * time.Millisecond

// ErrAbandoned ends a wait whose caller is gone. A CI system may cancel a step by signalling only the
// step's shell, and the job must not start later with nobody watching.
var ErrAbandoned = errors.New("the process that called runlock has ended")

// Abandoned reports whether the run must give up with [ErrAbandoned].
func (a *Acquirer) Abandoned() bool {
	return a.EndsWithParent && a.attempts.hasWaited.Load() && a.parentEnded()
}

// watchParent returns a context that ends with [ErrAbandoned] soon after the run is abandoned.
func (a *Acquirer) watchParent(ctx context.Context) (_ context.Context, stop func()) {
	if !a.EndsWithParent {
		return ctx, func() {}
	}
	a.parentEnded = a.m.WatchParent()
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for a.m.Sleep(ctx, parentPoll) == nil {
			if a.Abandoned() {
				cancel(ErrAbandoned)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
