package backends

import (
	"context"
	"errors"
	"time"
)

// ErrBusy means that someone else holds the lock. It is the only error that makes a run skip.
var ErrBusy = errors.New("someone else holds it")

// ErrNoAnswer means that a call did not get through or its answer did not come back. A write may
// still take effect.
var ErrNoAnswer = errors.New("no answer")

// ErrUnavailable means that a server is away, as during a restart or a failover. A run that is
// waiting tries again.
var ErrUnavailable = errors.New("the server is unavailable")

// A Locker hands out locks.
type Locker interface {
	// TryLock takes the lock or returns [ErrBusy], without waiting. A run whose lock has gone
	// calls it again with the same claim, before it releases the old one.
	TryLock(ctx context.Context, claim Claim) (Lock, error)
	Terms() Terms
}

// Terms are the conditions on which a backend lends its locks. They may change until the first lock is taken.
type Terms struct {
	// Lease is how long a lock outlives the start of its last successful TryLock or Renew.
	// Zero means that it lasts as long as the process.
	Lease time.Duration
	// StopsUnrecorded is true if the Mailbox also reaches a run that keeps no record.
	StopsUnrecorded bool
	// NoStore is set if no lock has a record. It wraps [ErrNoStore] and tells how to get records.
	NoStore error
	// Unshared is set if other hosts may see the records, but do not see the locks. It tells the cure.
	Unshared error
}

// A BlockingLocker is a Locker that can wait without polling.
type BlockingLocker interface {
	// WaitLock is TryLock, but waits for at most timeout. It may return [ErrBusy] sooner.
	WaitLock(ctx context.Context, claim Claim, timeout time.Duration) (Lock, error)
}

// A Lock is a lock that was taken. Its methods are called one at a time.
type Lock interface {
	// Renew confirms that the lock is still this holder's, and restarts its lease.
	// An error says why it is not. After [ErrUnavailable] it may still be, and Renew is called again.
	Renew(ctx context.Context) error
	// Release gives up the lock, if it is still this holder's, and frees the handle.
	Release(ctx context.Context) error
}

// A Watcher is a Lock that learns of trouble between renewals.
type Watcher interface {
	// Watch returns when ctx ends, or as soon as the next Renew is likely to fail.
	Watch(ctx context.Context)
}

// An Inheritable is a Lock that lasts as long as any copy of its descriptors is open, or until it is released.
// The job gets copies, so that a process of it that outlives a killed runlock keeps the lock.
type Inheritable interface {
	Descriptors() []int
}
