package sim

import (
	"time"

	"runlock/backends"
)

// A store is the server's side of the backend. Its methods are called with h.mu held.
type store struct {
	slots map[backends.Key]*slot
	notes map[backends.NoteKey][]byte
	// With stored leases, the locks are these two, and slots has only the rest.
	sessions map[place]*slot
	leases   map[backends.Key]*lease
}

type slot struct {
	holder *grant
	stored bool // its holder has a stored lease, and no session
	contents
}

// contents is what is stored for a slot beside the lock.
type contents struct {
	used     bool
	record   *backends.Record
	stopRun  backends.RunID
	stopFor  backends.StopReason
	replacer backends.RunID
}

func (s *store) slot(key backends.Key) *slot {
	if s.slots[key] == nil {
		s.slots[key] = &slot{}
	}
	return s.slots[key]
}

// liveHolder returns nil for a free lock.
func (s *slot) liveHolder() *grant {
	if s.holder != nil && s.holder.valid() {
		return s.holder
	}
	return nil
}

// A grant is one taking of a lock.
type grant struct {
	p         *process
	claim     backends.Claim
	slot      *slot
	expiry    time.Duration
	stored    bool          // it is a stored lease
	leaseless bool          // it is a session whose run has gone on without one
	fence     uint64        // of a stored lease
	dropped   chan struct{} // closed when the lock is released or taken away

	good     []span        // the times for which it was the holder's
	taken    time.Duration // when the store granted it
	handed   time.Duration // when guard got it, or never
	released time.Duration // when guard asked to release it, or never
}

func (s *store) take(p *process, claim backends.Claim) *grant {
	slot := s.lockAt(p, claim.Key)
	// A token names its run, so a run can take over its own. A session or a descriptor does not.
	if holder := slot.liveHolder(); holder != nil && (p.h.Kind != Token || holder.claim.Run != claim.Run) {
		p.refused[claim.Slot] = true
		return nil
	}
	s.slot(claim.Key).used = true
	return slot.grantTo(p, claim)
}

func (s *slot) grantTo(p *process, claim backends.Claim) *grant {
	g := &grant{
		p: p, claim: claim, slot: s, dropped: make(chan struct{}), taken: p.h.now(), handed: never, released: never,
	}
	g.leaseless = p.Leaseless
	g.extend()
	s.holder, p.grants = g, append(p.grants, g)
	p.h.note(p, "is granted slot %d of %s (stored lease: %v)", claim.Slot, claim.Name, s.stored)
	g.stored = s.stored
	if p.ended != never {
		g.orphaned()
	}
	return g
}

func (g *grant) extend() {
	g.expiry = g.p.h.now() + g.p.h.Lease
	if g.p.h.Kind == Kernel {
		g.expiry = never
	}
	g.good = append(g.good, span{g.p.h.now(), g.expiry})
}

func (g *grant) valid() bool { return g.slot.holder == g && g.p.h.now() < g.expiry }

// renew succeeds for an expired token that nobody has taken over, as on the real backend.
func (g *grant) renew() bool {
	if !g.valid() && (g.p.h.Kind != Token || g.slot.holder != g) {
		return false
	}
	g.extend()
	return true
}

func (g *grant) drop() {
	if g.slot.holder == g {
		g.slot.holder = nil
		g.endAt(g.p.h.now())
		close(g.dropped)
	}
}

// endAt cuts short the times for which the grant was good.
func (g *grant) endAt(t time.Duration) {
	for i := range g.good {
		g.good[i].to = min(g.good[i].to, t)
	}
}

// orphaned is for a grant whose process or connection is gone. A server learns of that only when the link lets it.
func (g *grant) orphaned() {
	if h := g.p.h; h.Kind == Kernel {
		g.drop()
	} else if h.Kind == Session && !g.stored {
		g.expiry = min(g.expiry, h.stalledUntil(g.p.Host))
		g.endAt(g.expiry)
	}
}

func (s *store) takeAway(p *process) bool {
	for _, g := range p.grants {
		if g.valid() && !g.stored {
			g.drop()
			p.drops = append(p.drops, p.h.now())
			return true
		}
	}
	return false
}

func (s *slot) sighting(key backends.Key, p *process) backends.LockStatus {
	h := p.h
	seen := backends.LockStatus{Key: key, RecordErr: backends.ErrNoRecord}
	if h.NoStore {
		seen.RecordErr = backends.ErrNoStore
	} else if s.record != nil {
		seen.Record, seen.RecordErr = new(*s.record), nil
	}
	if holder := h.store.lockAt(p, key).liveHolder(); holder != nil {
		seen.Held, seen.Recorded = true, s.record != nil && s.record.Run == holder.claim.Run
		switch {
		case h.Kind == Token:
			seen.Unrecorded.Run = holder.claim.Run
		case h.Kind == Kernel && !seen.Recorded:
			seen.Unrecorded.PID = holder.p.number
		case h.Kind == Session && !seen.Recorded:
			seen.Unrecorded.Session = uint64(holder.p.number)
		}
	}
	return seen
}
