package lock

import (
	"context"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/system"
)

// A Source hands out locks.
type Source interface {
	// Take returns the lock, or [backends.ErrBusy].
	Take(ctx context.Context, attempt Attempt) (Lock, error)
	// KnownBusy returns, for each slot of a name that is not worth an attempt now, why not.
	// It touches no lock. seen is as in an [Attempt].
	KnownBusy(ctx context.Context, name string, seen *backends.State) (map[int]error, error)
	// Rivals tells who keeps a key from being used although its own slot may be free. It touches no lock.
	// seen, if set, is what the run has just read with [RivalsQuery].
	Rivals(ctx context.Context, key backends.Key, seen *backends.State) (Rivals, error)
}

// SourceFor returns where a run takes the locks of one name from: leased ones if the backend stores
// leases, and else its plain ones.
func SourceFor(m system.Machine, backend backends.Backend, observe event.Observer) Source {
	if StoresLeases(backend) {
		return newLeasedSource(m, backend, observe)
	}
	return plainSource{m: m, backend: backend, locker: backend.(backends.Locker)}
}

// StoresLeases reports whether a backend's locks have stored leases.
func StoresLeases(backend backends.Backend) bool {
	_, isLeaser := backend.(backends.Leaser)
	return isLeaser && backend.Terms().NoStore == nil
}

// SessionIsProof reports whether a session of the backend keeps all other runs out, with or without a lease.
func SessionIsProof(backend backends.Backend) bool {
	sessions, hasSessions := backend.(backends.Sessions)
	return hasSessions && sessions.SingleServer()
}

// slotHasSessionAsProof is SessionIsProof for one slot. A reader takes no session.
func slotHasSessionAsProof(backend backends.Backend, key backends.Key) bool {
	return !key.IsReader() && SessionIsProof(backend)
}

// An Attempt is one bid for a lock.
type Attempt struct {
	backends.Claim
	// MaxWait is how long to wait inside the backend. It must be zero unless its terms have CanWait.
	MaxWait time.Duration
	// Seen, if set, has the name's leases as the run has just read them. That spares reading them again.
	Seen *backends.State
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
