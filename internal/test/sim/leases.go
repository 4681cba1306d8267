package sim

import (
	"context"
	"errors"
	"time"

	"runlock/backends"
)

// A place is a lock on one node.
type place struct {
	backends.Key
	node int
}

// A lease is a stored one. Its slot gives the times for which it protected each run.
type lease struct {
	backends.Lease
	slot
}

// lockAt returns the lock that a process gets if it asks for the key.
func (s *store) lockAt(p *process, key backends.Key) *slot {
	if !p.h.Leases {
		return s.slot(key)
	}
	at := place{Key: key}
	if p.h.Cluster {
		at.node = p.Host
	}
	if s.sessions[at] == nil {
		s.sessions[at] = &slot{}
	}
	return s.sessions[at]
}

// activeGrant returns the grant of the run that may have a job, or nil.
func (s *store) activeGrant(key backends.Key) *grant {
	session := s.sessions[place{Key: key}]
	if session != nil && session.liveHolder() != nil && session.holder.leaseless {
		return session.holder
	}
	if l := s.leases[key]; l != nil && l.liveHolder() != nil {
		return l.holder
	}
	if session != nil {
		return session.liveHolder()
	}
	return s.slot(key).liveHolder()
}

// protects reports whether the grant keeps other runs out.
func (g *grant) protects() bool { return g.valid() && (g.stored || !g.p.h.Cluster) }

func (p *process) keepsLeases() bool { return p.h.Leases && !p.Leaseless }

// A leaseStore adds [backends.Leaser] to a client.
type leaseStore struct{ of *client }

// A leasingClient has sessions and leases.
type leasingClient struct {
	lockingClient
	leaseStore
}

// A leaseOnlyClient has no lock but the lease.
type leaseOnlyClient struct {
	*client
	leaseStore
}

func (c leasingClient) SingleServer() bool { return !c.h.Cluster }

func (c leasingClient) HeldBy(ctx context.Context, claim backends.Claim) (bool, error) {
	return fetch(ctx, c.of, func() (bool, error) {
		holder := c.h.store.lockAt(c.process, claim.Key).liveHolder()
		return holder != nil && holder.claim == claim, nil
	})
}

func (c *client) readLeases(name string) (leases []backends.Lease) {
	for key, stored := range c.h.store.leases {
		if l := stored.Lease; name == "" || key.Name == name {
			l.Left = time.Until(l.Expires)
			leases = append(leases, l)
			if l.Run != "" && l.Left > 0 && stored.holder.p != c.process {
				c.refused[key.Slot] = true
			}
		}
	}
	return leases
}

func (s leaseStore) writeLease(ctx context.Context, key backends.Key, write func(*lease) error) error {
	c := s.of
	return c.send(ctx, request{writes: true, apply: func() error {
		if c.meets(Backup) {
			return errors.New("the table is locked")
		}
		if c.h.store.leases[key] == nil {
			c.h.store.leases[key] = &lease{
				Lease: backends.Lease{Claim: backends.Claim{Key: key}}, slot: slot{stored: true},
			}
		}
		return write(c.h.store.leases[key])
	}})
}

func (s leaseStore) PutLease(ctx context.Context, next, over backends.Lease) error {
	c := s.of
	return s.writeLease(ctx, next.Key, func(stored *lease) error {
		switch {
		case stored.Run == next.Run:
			stored.holder.extend()
		case stored.Run == over.Run && stored.Fence == over.Fence && stored.Expires.Equal(over.Expires):
			if stored.holder != nil {
				stored.holder.drop()
			}
			stored.grantTo(c.process, next.Claim).fence = next.Fence
		default:
			c.refused[next.Slot] = true
			return backends.ErrBusy
		}
		stored.Lease = next
		stored.Expires = time.Now().Add(next.Term)
		return nil
	})
}

func (s leaseStore) EndLease(ctx context.Context, claim backends.Claim) error {
	c := s.of
	c.act(func() {
		for _, g := range c.grants {
			if g.stored {
				g.released = min(g.released, c.h.now())
			}
		}
	})
	return s.writeLease(ctx, claim.Key, func(stored *lease) error {
		if stored.Run == claim.Run {
			stored.Run = ""
			stored.holder.drop()
		}
		return nil
	})
}

func (c leasingClient) KeepWithoutLease(ctx context.Context, held backends.Lock) error {
	return c.send(ctx, request{apply: func() error {
		held.(watchedLock).leaseless = true
		return nil
	}})
}
