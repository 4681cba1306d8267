package lock

import (
	"context"
	"time"

	"runlock/backends"
	"runlock/guard/system"
)

// A Source hands out locks.
type Source interface {
	// Take returns the lock, or [backends.ErrBusy].
	Take(ctx context.Context, attempt Attempt) (Lock, error)
	// KnownBusy returns, for each slot of a name that is not worth an attempt now, why not.
	// It touches no lock.
	KnownBusy(ctx context.Context, name string) (map[int]error, error)
}

// An Attempt is one bid for a lock.
type Attempt struct {
	backends.Claim
	// Timeout is how long to queue. It must be zero unless the backend is a [backends.BlockingLocker].
	Timeout time.Duration
	// Veto, if set, is asked just before a lease is stored. Its error ends the attempt.
	Veto func(context.Context, backends.Key) error
	// Notes, if set, are those that the run will read once it has the lock. See [Traits.State].
	Notes []backends.NoteKey
	// FinishBy, if set, is how long a write of the lease goes on although ctx has ended. A write that a signal
	// cuts short may land all the same, and nobody would end that lease.
	FinishBy time.Time
}

// A Lock is a lock that was taken. Its methods are called one at a time, except Outage.
type Lock interface {
	Traits() Traits
	// Renew confirms that the lock is still this run's, and restarts its lease. It reports a gap if
	// part of the lock was gone for a while, so that another run may have come and gone.
	Renew(ctx context.Context) (gap bool, err error)
	// Fresh reports whether it can tell, for less than a renewal costs, that nobody else has had the lock.
	Fresh() bool
	// Outage returns why renewals are failing, if the lock knows that before Renew returns.
	Outage() error
	// Watch returns when ctx ends, or as soon as the next Renew is likely to fail.
	Watch(ctx context.Context)
	// Retake takes the lock anew after it has gone or was released. If it can, it frees this handle.
	Retake(ctx context.Context) (Lock, error)
	// Release gives up the lock, if it is still this run's. A second call does nothing.
	Release(ctx context.Context) error
}

// Traits are what a held lock tells of itself.
type Traits struct {
	Timing
	// Fence is zero unless the lock has a stored lease.
	Fence uint64
	// Descriptors are for the job to inherit.
	Descriptors []int
	// OutlastsOutage is true if the lock stays this run's while its server is away for a time.
	OutlastsOutage bool
	// State, if set, has the attempt's notes and the record. They were read on the way, when the lock kept others out already.
	State *backends.State
}

// A Leased is the [backends.ErrBusy] of a lock that another run's stored lease keeps busy.
// There is nothing to queue for then.
type Leased struct {
	// Stale is true if the lease has not been seen to be renewed, so that its holder may be dead.
	Stale bool
	// Unseen is true if there may be a lease that a failover has lost. Most likely nobody has the lock.
	Unseen bool
	// Ends is when it lapses unless it is renewed, by this host's clock.
	Ends time.Time
}

func (*Leased) Error() string { return backends.ErrBusy.Error() }
func (*Leased) Unwrap() error { return backends.ErrBusy }

// A Taken is the error of a renewal that has met another holder.
type Taken struct{ Reason string }

func (t *Taken) Error() string { return t.Reason }

// An Unconfirmed is the error of a renewal that has not reached its store. The lock still lasts for its lease.
type Unconfirmed struct{ error }

func (u *Unconfirmed) Unwrap() error { return u.error }

// LetGo releases a lock, and does not wait long for that: a lock that cannot be released frees itself.
func LetGo(m system.Machine, l interface{ Release(context.Context) error }) {
	_ = system.BoundedDo(context.Background(), m, system.ReleaseTime, l.Release)
}
