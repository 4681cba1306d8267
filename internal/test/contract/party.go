package contract

import (
	"context"
	"slices"

	"runlock/backends"
)

// This file takes and shows the locks of a backend that has only leases, as guard would, so that the same rules hold for it.

// Take takes a lock without waiting, also on a backend that has only leases.
func Take(ctx context.Context, backend backends.Backend, claim backends.Claim) (backends.Lock, error) {
	return party{Backend: backend}.tryLock(ctx, claim)
}

// Inspect also shows the holders on a backend that has only leases.
func Inspect(ctx context.Context, backend backends.Backend, name string) ([]backends.LockStatus, error) {
	return party{Backend: backend}.Inspect(ctx, name)
}

func inForce(l backends.Lease) bool { return l.Run != "" && l.Left > 0 }

func (p party) tryLock(ctx context.Context, claim backends.Claim) (backends.Lock, error) {
	if locker, ok := p.Backend.(backends.Locker); ok {
		return locker.Lock(ctx, claim, 0)
	}
	store := p.Backend.(backends.Leaser)
	leases, err := backends.ReadLeases(ctx, p, claim.Name)
	if err != nil {
		return nil, err
	}
	var over backends.Lease
	if i := slices.IndexFunc(leases, func(l backends.Lease) bool { return l.Key == claim.Key }); i >= 0 {
		over = leases[i]
	}
	if inForce(over) {
		return nil, backends.ErrBusy
	}
	own := backends.Lease{Claim: claim, Fence: over.Fence + 1, Term: p.Terms().Lease}
	return leaseLock{store, own}, store.PutLease(ctx, own, over)
}

func (p party) Inspect(ctx context.Context, name string) ([]backends.LockStatus, error) {
	seen, err := p.Backend.Inspect(ctx, name)
	if is[backends.Locker](p.Backend) || err != nil {
		return seen, err
	}
	leases, err := backends.ReadLeases(ctx, p, name)
	for _, l := range slices.DeleteFunc(leases, func(l backends.Lease) bool { return !inForce(l) }) {
		i := slices.IndexFunc(seen, func(s backends.LockStatus) bool { return s.Key == l.Key })
		if i < 0 {
			i, seen = len(seen), append(seen, backends.LockStatus{Key: l.Key})
		}
		seen[i].Held = true
		seen[i].Recorded = seen[i].Record != nil && seen[i].Record.Run == l.Run
	}
	return seen, err
}

type leaseLock struct {
	store backends.Leaser
	lease backends.Lease
}

func (l leaseLock) Renew(ctx context.Context) error   { return l.store.PutLease(ctx, l.lease, l.lease) }
func (l leaseLock) Release(ctx context.Context) error { return l.store.EndLease(ctx, l.lease.Claim) }
func (leaseLock) Watch(ctx context.Context)           { <-ctx.Done() }
func (leaseLock) Descriptors() []int                  { return nil }
