package acquire

import (
	"context"
	"errors"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
)

// A Paused keeps a run from starting.
type Paused struct{ notes.Pause }

func (*Paused) Error() string { return "the lock is paused" }

// An outage is an error that is worth waiting out like a server that is away.
type outage struct{ error }

func (o outage) Unwrap() []error { return []error{o.error, backends.ErrUnavailable} }

// asOutage has a run wait out a server that has answered before, and now does not.
func (a *Acquirer) asOutage(err error) error {
	if a.attempts.reached && errors.Is(err, backends.ErrNoAnswer) {
		return outage{err}
	}
	return err
}

// preview reads the pauses at the start of a run, and then while it is paused, is in the queue or has a rival.
// It returns the leases or rivals if they came with that.
func (a *Acquirer) preview(ctx context.Context) (*backends.State, error) {
	inQueue := a.queue.member != nil
	if !inQueue && a.unpaused && !a.metRival && !a.hasOtherLocks {
		return nil, nil
	}
	preview := a.store.Preview(ctx, inQueue)
	if inQueue {
		a.seeQueue(preview)
	}
	if inQueue && preview.State != nil && (a.ahead() > 0 || len(preview.Pauses) > 0) {
		// A waiter that does not ask for the lock must know its leases too, in case they vanish with the queue.
		_, _ = a.source.KnownBusy(ctx, a.Name, preview.State)
	}
	if errors.Is(preview.PausesErr, backends.ErrUnavailable) && (inQueue || !a.IgnorePause) {
		return nil, preview.PausesErr // even a run that ignores pauses must see the queue before it asks for the lock
	}
	if err := a.heedPauses(preview.Pauses, preview.PausesErr); err != nil {
		return nil, err
	}
	a.unpaused = true
	return preview.State, nil
}

// checkPauseAgain is for a run that has asked for the lock already.
func (a *Acquirer) checkPauseAgain(ctx context.Context) error {
	if a.IgnorePause {
		return nil
	}
	return a.heedPauses(a.store.Pauses(ctx))
}

// heedPauses returns a [Paused] if one of the pauses covers this host. A run that cannot tell does not start.
func (a *Acquirer) heedPauses(pauses []notes.Pause, readErr error) error {
	switch {
	case a.IgnorePause:
		return nil
	case readErr != nil:
		return a.asOutage(readErr)
	}
	a.pause = notes.Pause{}
	for _, p := range pauses {
		if p.Until.After(a.pause.Until) && p.Covers(a.m.Self().Host) {
			a.pause = p
		}
	}
	if a.pauseLeft() <= 0 {
		return nil
	}
	a.attempts.reached = true
	a.unpaused, a.announced = false, announcement{}
	return &Paused{a.pause}
}

func (a *Acquirer) pauseLeft() time.Duration { return a.pause.Until.Sub(a.m.Wall()) }
