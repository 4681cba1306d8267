package lock

import (
	"context"
	"errors"

	"runlock/backends"
	"runlock/guard/ability"
	"runlock/guard/system"
)

// Plain is the [Source] of a backend's own locks.
type Plain struct {
	Machine system.Machine
	Backend *ability.Set
}

// KnownBusy knows of no slot: only an attempt tells.
func (Plain) KnownBusy(context.Context, string) (map[int]error, error) { return nil, nil }

// Take has no costly part, and so asks for no veto.
func (p Plain) Take(ctx context.Context, attempt Attempt) (Lock, error) {
	own, err := p.TakeOwn(ctx, attempt)
	if err != nil {
		return nil, err
	}
	return p.Wrap(attempt.Claim, own), nil
}

// TakeOwn returns the backend's lock as the backend gives it.
func (p Plain) TakeOwn(ctx context.Context, attempt Attempt) (backends.Lock, error) {
	if attempt.Timeout > 0 {
		return p.Backend.Blocking.WaitLock(ctx, attempt.Claim, attempt.Timeout)
	}
	return p.Backend.TryLock(ctx, attempt.Claim)
}

// Wrap makes a [Lock] of what TakeOwn has returned.
func (p Plain) Wrap(claim backends.Claim, own backends.Lock) Lock {
	return &plainLock{source: p, claim: claim, own: ability.OfLock(own)}
}

type plainLock struct {
	source   Plain
	claim    backends.Claim
	own      ability.Lock
	released bool
}

func (l *plainLock) Traits() Traits {
	return Traits{Timing: TimingOf(l.source.Backend.Terms().Lease), Descriptors: l.own.Descriptors}
}

func (l *plainLock) Renew(ctx context.Context) (gap bool, err error) {
	err = l.own.Renew(ctx)
	if errors.Is(err, backends.ErrUnavailable) {
		return false, &Unconfirmed{err}
	}
	return false, err
}

func (l *plainLock) Fresh() bool   { return false }
func (l *plainLock) Outage() error { return nil }

func (l *plainLock) Watch(ctx context.Context) {
	if l.own.Watcher == nil {
		<-ctx.Done()
		return
	}
	l.own.Watcher.Watch(ctx)
}

func (l *plainLock) Retake(ctx context.Context) (Lock, error) {
	next, err := l.source.Take(ctx, Attempt{Claim: l.claim})
	if err != nil {
		return nil, err
	}
	releasing, cancel := l.source.Machine.WithTimeout(context.Background(), system.ReleaseTime)
	defer cancel()
	_ = l.Release(releasing)
	return next, nil
}

func (l *plainLock) Release(ctx context.Context) error {
	if l.released {
		return nil
	}
	l.released = true
	return l.own.Release(ctx)
}
