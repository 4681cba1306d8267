package guardtest

import (
	"context"
	"time"

	"runlock/backends"
)

// leasesAlone hides the backend's own locks.
type leasesAlone struct {
	backends.Backend
	backends.Leaser
}

// withSessions is a backend with stored leases, whose own locks are the sessions.
type withSessions struct {
	leaseStore
	singleServer bool
}

var _ backends.Sessions = withSessions{}

// KeepWithoutLease has nothing to change: no session here is [backends.ErrPassing].
func (withSessions) KeepWithoutLease(context.Context, backends.Lock) error { return nil }

func (s withSessions) SingleServer() bool { return s.singleServer }

func (s withSessions) HeldBy(_ context.Context, claim backends.Claim) (bool, error) {
	return s.Holder() == claim.Run, nil
}

// WithoutSessions returns the same storage as a backend without sessions.
func (b *Backend) WithoutSessions() backends.Backend { return leasesAlone{b, leaseStore{b}} }

// AsSingleServer returns the same storage as a backend whose session keeps all others out.
func (b *Backend) AsSingleServer() backends.Backend { return withSessions{leaseStore{b}, true} }

// AsCluster returns the same storage as a backend whose session proves nothing.
func (b *Backend) AsCluster() backends.Backend { return withSessions{leaseStore{b}, false} }

type leaseStore struct{ *Backend }

func (b *Backend) leasesOf(name string) (leases []backends.Lease) {
	for key, lease := range b.leases {
		if name == "" || key.Name == name {
			lease.Left = time.Until(lease.Expires)
			leases = append(leases, lease)
		}
	}
	return leases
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
