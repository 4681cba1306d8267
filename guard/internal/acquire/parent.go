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

// watchParent returns a context that ends with [ErrAbandoned] soon after abandoned has become true.
func (a *Acquirer) watchParent(ctx context.Context) (_ context.Context, abandoned func() bool, stop func()) {
	if !a.EndsWithParent {
		return ctx, func() bool { return false }, func() {}
	}
	parentEnded := a.m.WatchParent()
	abandoned = func() bool { return a.hasWaited.Load() && parentEnded() }
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for a.m.Sleep(ctx, parentPoll) == nil {
			if abandoned() {
				cancel(ErrAbandoned)
			}
		}
	}()
	return ctx, abandoned, func() { cancel(nil) }
}
