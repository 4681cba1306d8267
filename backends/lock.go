package backends

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrBusy means that someone else holds the lock, or a note. No other error of a backend makes a run skip.
var ErrBusy = errors.New("someone else holds it")

// ErrRival is the [ErrBusy] of a reader that meets a writer, or of a writer that meets a reader. No other slot is worth a try.
var ErrRival = fmt.Errorf("%w", ErrBusy)

// ErrNoAnswer means that a call did not get through or its answer did not come back. A write may
// still take effect.
var ErrNoAnswer = errors.New("no answer")

// ErrUnavailable means that a server is away, as during a restart or a failover. A run that is
// waiting tries again.
var ErrUnavailable = errors.New("the server is unavailable")

// A Locker is a Backend that has locks of its own.
type Locker interface {
	// Lock takes the lock or returns [ErrBusy]. It waits for at most maxWait, and may give up sooner.
	// A run whose lock has gone calls it again with the same claim, before it releases the old one.
	Lock(ctx context.Context, claim Claim, maxWait time.Duration) (Lock, error)
}

// A Lock is a lock that was taken. Its methods are called one at a time.
type Lock interface {
	// Renew confirms that the lock is still this holder's, and restarts its lease.
	// An error says why it is not. After [ErrUnavailable] it may still be, and Renew is called again.
	Renew(ctx context.Context) error
	// Watch returns when ctx ends, or sooner if it learns that the next Renew is likely to fail.
	Watch(ctx context.Context)
	// Descriptors returns those of which any open copy keeps the lock until it is released. The job
	// gets copies, so that a process of it that outlives a killed runlock keeps the lock.
	Descriptors() []int
	// Release gives up the lock, if it is still this holder's, and frees the handle.
	Release(ctx context.Context) error
}
