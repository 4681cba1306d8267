package acquire

import (
	"context"
	"errors"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/guard/system"
)

// A Paused keeps a run from starting.
type Paused struct{ notes.Pause }

func (*Paused) Error() string { return "the lock is paused" }

// An outage is an error that is worth waiting out like a server that is away.
type outage struct{ error }

func (o outage) Unwrap() []error { return []error{o.error, backends.ErrUnavailable} }

// checkPauseFirst reads the pauses at the start of a run, and then while it is paused or in the queue.
func (a *Acquirer) checkPauseFirst(ctx context.Context) error {
	if a.queue.member == nil && (a.unpaused || a.IgnorePause) {
		return nil
	}
	pauses, readErr := a.readPauses(ctx)
	if errors.Is(readErr, backends.ErrUnavailable) {
		return readErr // even a run that ignores pauses must see the queue before it asks for the lock
	}
	if err := a.heedPauses(pauses, readErr); err != nil {
		return err
	}
	a.unpaused = true
	return nil
}

// checkPauseAgain is for a run that has asked for the lock already.
func (a *Acquirer) checkPauseAgain(ctx context.Context) error {
	if a.IgnorePause {
		return nil
	}
	return a.heedPauses(a.store.Pauses(ctx, system.AnswerTime))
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
