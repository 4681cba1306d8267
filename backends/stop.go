package backends

import (
	"context"
	"errors"
)

// ErrCannotStop means that a holder is not a runlock that can be asked to stop.
var ErrCannotStop = errors.New("not a runlock that can be asked to stop")

// A Mailbox carries requests to stop to the holder of a lock.
type Mailbox interface {
	// PostStop addresses a request to the given holder and no later one, or returns [ErrCannotStop].
	// The caller repeats it until the holder lets go, so a request may get lost.
	PostStop(ctx context.Context, holder LockStatus, reason StopReason) error
	// StopPosted returns the request for this run, if any. It returns [ErrNoRecord] if
	// the run cannot be addressed because the lock's record is not its own.
	StopPosted(ctx context.Context, claim Claim) (StopReason, error)
}

// A ReplaceOrder remembers which run was the last to ask for a lock with --replace. The caller does
// not hold the lock.
type ReplaceOrder interface {
	// SetReplacer makes the claim's run the last.
	SetReplacer(ctx context.Context, claim Claim) error
	// LatestReplacer returns the last, or nothing if none is known.
	LatestReplacer(ctx context.Context, key Key) (RunID, error)
}

// A StopReason says why runlock stops a job. Its values are stored and logged.
type StopReason string

// The reasons for stopping a job. Only the first two go through a [Mailbox].
const (
	ByStop    StopReason = "stop"
	ByReplace StopReason = "replace"
	ByLoss    StopReason = "lost"
	ByMaxTime StopReason = "max-time"
)
