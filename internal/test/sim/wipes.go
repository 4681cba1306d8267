package sim

import (
	"context"
	"maps"
	"time"

	"runlock/backends"
)

// A wipe is a loss of stored data, by --forget or in a failover.
type wipe struct {
	writes span     // those of this time are gone. It ends with the wipe
	by     *process // the one that ran --forget, or nil
	slot   int      // the one that was forgotten
}

// Erase removes the caller's stored lease too, and with it the fence, as the real backend does.
func (c *client) Erase(ctx context.Context, claim backends.Claim) error {
	return c.send(ctx, request{writes: true, apply: func() error {
		s := &c.h.store
		slot := s.slot(claim.Key)
		slot.contents = contents{}
		if claim.Slot == 1 {
			maps.DeleteFunc(s.notes, func(key backends.NoteKey, _ []byte) bool { return key.Name == claim.Name })
		}
		if stored := s.leases[claim.Key]; stored != nil && stored.Run == claim.Run {
			stored.holder.drop()
			delete(s.leases, claim.Key)
		}
		c.h.wipes = append(c.h.wipes, wipe{until(c.h.now()), c.process, claim.Slot})
		c.h.note(c.process, "erases slot %d", claim.Slot)
		return nil
	}})
}

// A replica is a copy of what the store had at one time. Sessions are not replicated.
type replica struct {
	at     time.Duration
	slots  map[backends.Key]contents
	notes  map[backends.NoteKey][]byte
	leases map[backends.Key]lease
}

// replicate is called with h.mu held.
func (h *History) replicate() replica {
	r := replica{
		at:     h.now(),
		slots:  map[backends.Key]contents{},
		notes:  maps.Clone(h.store.notes),
		leases: map[backends.Key]lease{},
	}
	for key, slot := range h.store.slots {
		r.slots[key] = slot.contents
	}
	for key, stored := range h.store.leases {
		r.leases[key] = *stored
	}
	return r
}

// promote sets the store back to a replica. It is called with h.mu held.
func (h *History) promote(r replica) {
	h.wipes = append(h.wipes, wipe{writes: span{r.at, h.now()}})
	h.store.notes = r.notes
	for key, slot := range h.store.slots {
		slot.contents = r.slots[key]
	}
	for _, stored := range h.store.leases {
		if stored.holder != nil {
			stored.holder.drop()
		}
	}
	clear(h.store.leases)
	for key, old := range r.leases {
		h.store.leases[key] = &old
		if g := old.holder; g != nil {
			g.slot, g.dropped, g.expiry = &old.slot, make(chan struct{}), old.Expires.Sub(h.start)
			g.good = append(g.good, span{h.now(), g.expiry})
		}
	}
}
