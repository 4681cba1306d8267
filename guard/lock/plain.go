package lock

import (
	"context"
	"errors"

	"runlock/backends"
	"runlock/guard/system"
)

// A plainSource hands out a backend's own locks.
type plainSource struct {
	m       system.Machine
	backend backends.Backend
	locker  backends.Locker
}

// KnownBusy knows of no slot: only an attempt tells.
func (plainSource) KnownBusy(context.Context, string, *backends.State) (map[int]error, error) {
	return nil, nil
}

func (s plainSource) Take(ctx context.Context, attempt Attempt) (Lock, error) {
	own, err := s.locker.Lock(ctx, attempt.Claim, attempt.MaxWait)
	if err != nil {
		return nil, err
	}
	traits := Traits{Timing: TimingOf(s.backend.Terms().Lease), Descriptors: own.Descriptors()}
	return &plainLock{source: s, claim: attempt.Claim, own: own, traits: traits}, nil
}

type plainLock struct {
	source   plainSource
	claim    backends.Claim
	own      backends.Lock
	traits   Traits
	released bool
}

func (l *plainLock) Traits() Traits { return l.traits }

func (l *plainLock) Renew(ctx context.Context) (gap bool, err error) {
	err = l.own.Renew(ctx)
	if errors.Is(err, backends.ErrUnavailable) {
		return false, &Unconfirmed{err}
	}
	return false, err
}

func (l *plainLock) Fresh() bool   { return false }
func (l *plainLock) Outage() error { return nil }

func (l *plainLock) Watch(ctx context.Context) { l.own.Watch(ctx) }

func (l *plainLock) Retake(ctx context.Context) (Lock, error) {
	next, err := TakeUnlessRival(ctx, l.source.m, l.source, l.claim)
	if err != nil {
		return nil, err
	}
	_ = releaseInTime(l.source.m, l.Release)
	return next, nil
}

func (l *plainLock) Release(ctx context.Context) error {
	if l.released {
		return nil
	}
	l.released = true
	return l.own.Release(ctx)
}
