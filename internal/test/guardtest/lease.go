package guardtest

import (
	"context"
	"time"

	"runlock/backends"
)

var (
	_ backends.LeaseStore        = LeaseOnly{}
	_ backends.SessionLeaseStore = Sessions{}
)

// LeaseOnly is a backend whose locks are stored leases and nothing else.
type LeaseOnly struct{ leaseStore }

// TryLock fails, as it does on every such backend.
func (LeaseOnly) TryLock(ctx context.Context, claim backends.Claim) (backends.Lock, error) {
	return backends.LeaseOnly{}.TryLock(ctx, claim)
}

// Sessions is a backend with stored leases, whose own locks are the sessions.
type Sessions struct {
	leaseStore
	sole bool
}

// KeepWithoutLease has nothing to change: no session here is [backends.ErrPassing].
func (Sessions) KeepWithoutLease(context.Context, backends.Lock) error { return nil }

// SingleServer implements [backends.SessionLeaseStore].
func (s Sessions) SingleServer() bool { return s.sole }

// AsLeaseOnly returns the same storage as a backend without sessions.
func (b *Backend) AsLeaseOnly() backends.Backend { return LeaseOnly{leaseStore{b}} }

// AsSingleServer returns the same storage as a backend whose session keeps all others out.
func (b *Backend) AsSingleServer() backends.Backend { return Sessions{leaseStore{b}, true} }

// AsCluster returns the same storage as a backend whose session proves nothing.
func (b *Backend) AsCluster() backends.Backend { return Sessions{leaseStore{b}, false} }

type leaseStore struct{ *Backend }

func (s leaseStore) Leases(ctx context.Context, name string) (leases []backends.Lease, err error) {
	err = s.call(ctx, Leases, func() error {
		for key, lease := range s.leases {
			if name == "" || key.Name == name {
				lease.Left = time.Until(lease.Expires)
				leases = append(leases, lease)
			}
		}
		return nil
	})
	return leases, err
}

// PutLease drops the process ID, since all runs of a test share one process.
func (s leaseStore) PutLease(ctx context.Context, lease, over backends.Lease) error {
	return s.call(ctx, PutLease, func() error {
		stored := s.leases[lease.Key]
		asRead := stored.Run == over.Run && stored.Fence == over.Fence && stored.Expires.Equal(over.Expires)
		if stored.Run != lease.Run && !asRead {
			return backends.ErrBusy
		}
		lease.ProcessID = ""
		lease.Expires = time.Now().Add(lease.Term)
		s.leases[lease.Key] = lease
		return nil
	})
}

func (s leaseStore) EndLease(ctx context.Context, claim backends.Claim) error {
	return s.call(ctx, EndLease, func() error {
		if stored := s.leases[claim.Key]; stored.Run == claim.Run {
			stored.Run = ""
			s.leases[claim.Key] = stored
		}
		return nil
	})
}
