package backends

import (
	"context"
	"fmt"
	"time"
)

// A Lease is a stored right to a lock, for a limited time.
type Lease struct {
	Claim            // its Run is empty once the lease was ended
	ProcessID string // tells the holder's process from all others, if it is not empty
	Fence     uint64 // grows with each run that takes the lease
	Term      time.Duration

	// Expires and Left are by the store's clock, as of the time of reading.
	Expires time.Time
	Left    time.Duration
}

// A Leaser is a Backend that keeps a lease for each lock in durable storage. Unless it has [Sessions],
// the lease is the whole lock.
type Leaser interface {
	// PutLease stores a lease that lasts for its Term from now. In one atomic step, it does so only
	// if the stored lease is of the same run, or is still exactly the one given as over, which is
	// zero for none. Otherwise it returns [ErrBusy]. It may also return a [FailoverWait] to a run that does not have the lease.
	PutLease(ctx context.Context, lease, over Lease) error
	// EndLease ends the lease if it is the claim's. The fence stays.
	EndLease(ctx context.Context, claim Claim) error
}

// A FailoverWait is the [ErrBusy] of a store that may have lost leases in a failover. It grants no new ones until
// their holders have had time to write them again.
type FailoverWait struct {
	Left time.Duration // of that time
}

func (*FailoverWait) Error() string { return "the server grants no new leases yet, after a failover" }
func (*FailoverWait) Unwrap() error { return ErrBusy }

// Sessions is for a Backend whose own locks go with a connection. A run takes such a session, and then the lease.
type Sessions interface {
	Locker
	// SingleServer reports whether one server hands out all sessions. If not, only a lease keeps other runs out.
	SingleServer() bool
	// KeepWithoutLease is called for a session whose run goes on without a lease. From then on, it is not [ErrPassing].
	KeepWithoutLease(ctx context.Context, lock Lock) error
	// HeldBy reports whether the claim's run has the session. Without a record, Inspect cannot name that run.
	HeldBy(ctx context.Context, claim Claim) (bool, error)
}

// ErrPassing is the [ErrBusy] of a run that takes its session again, if no other job can be running:
// the one in the way is the run's own lost session, or will let go when it sees the run's lease.
var ErrPassing = fmt.Errorf("%w for a moment", ErrBusy)
