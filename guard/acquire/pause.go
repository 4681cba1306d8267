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

// preview reads the pauses at the start of a run, and then while it is paused or in the queue.
// It returns the leases if they came with that.
func (a *Acquirer) preview(ctx context.Context) (*backends.State, error) {
	inQueue := a.queue.member != nil
	needless := a.IgnorePause && !a.store.OncePer.Applies()
	if !inQueue && (a.unpaused || needless) {
		return nil, nil
	}
	preview := a.store.Preview(ctx, inQueue)
	if inQueue {
		a.seeQueue(preview)
	}
	if inQueue && preview.Leased != nil && (a.ahead() > 0 || len(preview.Pauses) > 0) {
		// A waiter that does not ask for the lock must know its leases too, in case they vanish with the queue.
		_, _ = a.source.KnownBusy(ctx, a.Name, preview.Leased)
	}
	if errors.Is(preview.PausesErr, backends.ErrUnavailable) {
		return nil, preview.PausesErr // even a run that ignores pauses must see the queue before it asks for the lock
	}
	if err := a.heedPauses(preview.Pauses, preview.PausesErr); err != nil {
		return nil, err
	}
	a.unpaused = true
	return preview.Leased, nil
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
	case a.attempts.reached && errors.Is(readErr, backends.ErrNoAnswer):
		return outage{readErr}
	case readErr != nil:
		return readErr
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
