package backends

import (
	"context"
	"errors"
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

// A LeaseStore keeps a lease for each lock in durable storage. It keeps none if its [Terms] have
// NoStore. Unless it is a [SessionLeaseStore], the lease is the whole lock.
type LeaseStore interface {
	// Leases returns the stored leases of a name's slots, or of all names if it is empty.
	Leases(ctx context.Context, name string) ([]Lease, error)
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

// LeaseOnly is embedded by a [LeaseStore] that has no other lock, to complete its [Locker].
type LeaseOnly struct{}

// TryLock fails. A run takes such a lock by PutLease.
func (LeaseOnly) TryLock(context.Context, Claim) (Lock, error) {
	return nil, errors.New("this backend's locks are leases; take them through package guard")
}

// A SessionLeaseStore is a LeaseStore that also has locks that go with a connection, here called
// sessions. A run takes the session by TryLock, and then the lease.
type SessionLeaseStore interface {
	LeaseStore
	// KeepWithoutLease is called for a session whose run goes on without a lease. From then on, it is not [ErrPassing].
	KeepWithoutLease(ctx context.Context, lock Lock) error
	// SingleServer reports whether one server hands out all sessions. If not, only a lease keeps other runs out.
	SingleServer() bool
}

// A StateReader is a SessionLeaseStore that can read in one round trip what a run needs once it has its session.
type StateReader interface {
	// ReadState does the work of Leases, Load and Notes for a run that will write its lease next. It may fail for
	// any reason, as when nothing is stored yet. The run then makes those calls. The backend may
	// also get ready for that write, as by logging in.
	ReadState(ctx context.Context, key Key, notes []NoteKey) (State, error)
}

// A State is what was stored for a lock at one moment.
type State struct {
	Lease  Lease
	Record Record
	Notes  []Note
}

// ErrPassing is the [ErrBusy] of a run that takes its session again, if no other job can be running:
// the one in the way is the run's own lost session, or will let go when it sees the run's lease.
var ErrPassing = fmt.Errorf("%w for a moment", ErrBusy)
