package guardtest

import (
	"context"
	"errors"
	"time"

	"runlock/backends"
)

// ErrDropped is what a lock answers once [Backend.Drop] has taken it away.
var ErrDropped = errors.New("the lock was dropped")

type heldLock struct {
	b     *Backend
	claim backends.Claim
}

// Lock never waits.
func (b *Backend) Lock(ctx context.Context, claim backends.Claim, _ time.Duration) (taken backends.Lock, err error) {
	err = b.call(ctx, TryLock, func() error {
		if b.locks[claim.Key] != nil {
			return backends.ErrBusy
		}
		b.locks[claim.Key] = &heldLock{b, claim}
		taken = b.locks[claim.Key]
		return nil
	})
	return taken, err
}

func (l *heldLock) Renew(ctx context.Context) error {
	return l.b.call(ctx, Renew, func() error {
		if l.b.locks[l.claim.Key] != l {
			return ErrDropped
		}
		return nil
	})
}

func (l *heldLock) Release(ctx context.Context) error {
	return l.b.call(ctx, Release, func() error {
		if l.b.locks[l.claim.Key] == l {
			delete(l.b.locks, l.claim.Key)
		}
		return nil
	})
}

func (*heldLock) Watch(ctx context.Context) { <-ctx.Done() }
func (*heldLock) Descriptors() []int        { return nil }
