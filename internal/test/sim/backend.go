package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"runlock/backends"
)

// A client is one process's [backends.Backend].
type client struct {
	*process
	loaded map[backends.Key]backends.RunID // whose record it last read
}

// A lockingClient is also a [backends.Locker].
type lockingClient struct{ *client }

func (p *process) backend() backends.Backend {
	c := &client{process: p, loaded: map[backends.Key]backends.RunID{}}
	switch {
	case p.h.NoSessions:
		return leaseOnlyClient{c, leaseStore{c}}
	case p.keepsLeases():
		return leasingClient{lockingClient{c}, leaseStore{c}}
	}
	return lockingClient{c}
}

func (c *client) Where() string                     { return "memory" }
func (c *client) LockIDs(key backends.Key) []string { return []string{fmt.Sprint(key)} }
func (c *client) Warnings() []backends.Warning      { return nil }
func (c *client) Close() error                      { return nil }

func (c *client) Probe(context.Context, backends.Key) error { return nil }

func (c *client) Terms() backends.Terms {
	terms := backends.Terms{Lease: c.h.Lease, CanWait: c.h.Kind != Token && !c.h.NoSessions, StopsUnrecorded: c.h.Kind != Session}
	if c.h.NoStore {
		terms.NoStore = backends.ErrNoStore
	}
	return terms
}

func (c *client) lock(ctx context.Context, claim backends.Claim, queued bool) (backends.Lock, error) {
	var g *grant
	c.h.locked(func() { c.refused[claim.Slot] = false })
	err := c.send(ctx, request{queued: queued, abandoned: func() { g.orphaned() }, apply: func() error {
		if c.h.Kind == Kernel && slices.Contains(slices.Collect(maps.Values(c.readRivals(claim.Key))), true) {
			return backends.ErrRival
		}
		g = c.h.store.take(c.process, claim)
		if g != nil {
			return nil
		}
		holder := c.h.store.lockAt(c.process, claim.Key).holder
		if holder.p == c.process || (c.keepsLeases() && !holder.leaseless) {
			return backends.ErrPassing
		}
		return backends.ErrBusy
	}})
	if err != nil {
		return nil, err
	}
	c.h.locked(func() { g.handed = c.h.now() })
	if c.h.Kind == Session {
		return watchedLock{lock{g}}, nil
	}
	return lock{g}, nil
}

func (c lockingClient) Lock(ctx context.Context, claim backends.Claim, timeout time.Duration) (backends.Lock, error) {
	if timeout == 0 || c.h.Kind == Token {
		return c.lock(ctx, claim, false)
	}
	c.awaitThaw()
	defer c.awaitThaw()
	for end := time.Now().Add(timeout); ; {
		taken, err := c.lock(ctx, claim, true)
		if !errors.Is(err, backends.ErrBusy) || time.Until(end) <= 0 {
			return taken, err
		}
		var dropped chan struct{}
		var left time.Duration
		c.h.locked(func() {
			if holder := c.h.store.lockAt(c.process, claim.Key).liveHolder(); holder != nil {
				dropped, left = holder.dropped, holder.expiry-c.h.now()
			}
		})
		select {
		case <-dropped:
		case <-time.After(min(left, time.Until(end))):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

type lock struct{ *grant }

func (l lock) Renew(ctx context.Context) error {
	err := l.p.send(ctx, request{abandoned: l.orphaned, apply: func() error {
		if !l.renew() {
			return errGone
		}
		return nil
	}})
	switch {
	case err == nil || errors.Is(err, errGone):
		return err
	case l.p.h.Kind == Token: // a mount that fails takes no lock away
		return errAway
	}
	return errors.New(err.Error()) // a session does not outlast its server
}

func (l lock) Release(ctx context.Context) error {
	l.p.act(func() { l.released = l.p.h.now() })
	defer l.p.h.locked(l.orphaned)
	return l.p.send(ctx, request{apply: func() error {
		l.p.h.note(l.p, "releases slot %d", l.claim.Slot)
		l.drop()
		return nil
	}})
}

func (lock) Watch(ctx context.Context) { <-ctx.Done() }
func (lock) Descriptors() []int        { return nil }

// A watchedLock learns at once that it was dropped.
type watchedLock struct{ lock }

func (l watchedLock) Watch(ctx context.Context) {
	select {
	case <-l.dropped:
	case <-ctx.Done():
	}
}

func (c *client) Inspect(ctx context.Context, name string) ([]backends.LockStatus, error) {
	seen, err := c.InspectAll(ctx)
	return slices.DeleteFunc(seen, func(s backends.LockStatus) bool { return s.Name != name }), err
}

func (c *client) InspectAll(ctx context.Context) ([]backends.LockStatus, error) {
	return fetch(ctx, c, func() (seen []backends.LockStatus, _ error) {
		for key, slot := range c.h.store.slots {
			if slot.used || c.h.store.lockAt(c.process, key).liveHolder() != nil {
				seen = append(seen, slot.sighting(key, c.process))
			}
		}
		slices.SortFunc(seen, func(a, b backends.LockStatus) int { return cmp.Compare(a.Slot, b.Slot) })
		return seen, nil
	})
}

// fetch makes a call that reads.
func fetch[T any](ctx context.Context, c *client, read func() (T, error)) (T, error) {
	var value, none T
	if err := c.send(ctx, request{apply: func() (err error) { value, err = read(); return err }}); err != nil {
		return none, err
	}
	return value, nil
}

func (c *client) Read(ctx context.Context, query backends.Query) (backends.State, error) {
	if c.h.NoStore {
		return backends.State{}, backends.ErrNoStore
	}
	state, err := fetch(ctx, c, func() (state backends.State, _ error) {
		state.Notes = c.readNotes(query.Notes)
		if query.Leases {
			state.Leases = c.readLeases(query.Key.Name)
		}
		if query.Rivals {
			state.Rivals = c.readRivals(query.Key)
		}
		if query.Record {
			state.Record, state.RecordErr = c.readRecord(query.Key)
		}
		return state, nil
	})
	if err == nil && query.Record && state.RecordErr == nil {
		c.act(func() { c.loaded[query.Key] = state.Record.Run })
	}
	return state, err
}

func (c *client) readRivals(own backends.Key) map[int]bool {
	rivals := map[int]bool{}
	for key, slot := range c.h.store.slots {
		if key.Name == own.Name && own.HasRival(key.Slot) {
			rivals[key.Slot] = slot.liveHolder() != nil
		}
	}
	return rivals
}

func (c *client) readRecord(key backends.Key) (backends.Record, error) {
	if record := c.h.store.slot(key).record; record != nil {
		return *record, nil
	}
	return backends.Record{}, backends.ErrNoRecord
}

// Save overwrites only the record that Read saw, or the run's own.
// That is the weakest way to keep the rule on delayed saves.
func (c *client) Save(ctx context.Context, record backends.Record, _ bool) error {
	if c.h.NoStore {
		return backends.ErrNoStore
	}
	var loaded backends.RunID
	c.act(func() { loaded, c.claimed = c.loaded[record.Key], c.OncePer > 0 })
	return c.send(ctx, request{writes: true, apply: func() error {
		slot := c.h.store.slot(record.Key)
		if slot.record != nil && slot.record.Run != loaded && slot.record.Run != record.Run {
			return errors.New("another run has written the record meanwhile")
		}
		slot.record, slot.used = &record, true
		c.saves = append(c.saves, save{c.h.now(), record})
		if !record.Ended.IsZero() && record.Exit == 0 {
			c.succeeded = min(c.succeeded, c.h.now())
		}
		c.h.note(c.process, "its record lands: ended %v, window %v", !record.Ended.IsZero(), record.Window)
		return nil
	}})
}

func (c *client) PostStop(ctx context.Context, holder backends.LockStatus, reason backends.StopReason) error {
	return c.send(ctx, request{apply: func() error {
		slot := c.h.store.slot(holder.Key)
		victim := c.h.store.activeGrant(holder.Key)
		switch {
		case !holder.Recorded && c.h.Kind == Session:
			return backends.ErrCannotStop
		case victim == nil || (victim.claim.Run != holder.Holder() && victim.p.number != holder.Unrecorded.PID):
		default:
			slot.stopRun, slot.stopFor = victim.claim.Run, reason
			if !slices.Contains(c.victims, victim.p) {
				c.victims = append(c.victims, victim.p)
				c.h.note(c.process, "asks %v to stop", victim.p)
			}
		}
		return nil
	}})
}

func (c *client) StopPosted(ctx context.Context, claim backends.Claim) (backends.StopReason, error) {
	return fetch(ctx, c, func() (backends.StopReason, error) {
		switch slot := c.h.store.slot(claim.Key); {
		case slot.stopRun == claim.Run:
			return slot.stopFor, nil
		case !c.h.NoStore && (slot.record == nil || slot.record.Run != claim.Run):
			return "", backends.ErrNoRecord
		}
		return "", nil
	})
}

func (c *client) SetReplacer(ctx context.Context, claim backends.Claim) error {
	err := c.send(ctx, request{writes: true, apply: func() error {
		c.h.store.slot(claim.Key).replacer = claim.Run
		c.asked = c.h.now()
		c.h.note(c.process, "is the last to replace")
		return nil
	}})
	c.act(func() { c.inReplaceOrder = err == nil && ctx.Err() == nil })
	return err
}

func (c *client) LatestReplacer(ctx context.Context, key backends.Key) (backends.RunID, error) {
	return fetch(ctx, c, func() (backends.RunID, error) { return c.h.store.slot(key).replacer, nil })
}
