package lock

import (
	"sync"
	"time"

	"runlock/backends"
	"runlock/guard/system"
)

// InForce reports whether a lease's run may still have a job. One whose runlock has ended on this host has none.
func InForce(m system.Machine, l backends.Lease) bool {
	return l.Run != "" && l.Left > 0 && !m.ProcessEnded(l.ProcessID)
}

// unchanged reports whether nobody has written the lease between two readings.
func unchanged(earlier, later backends.Lease) bool {
	return earlier.Claim == later.Claim && earlier.Fence == later.Fence && earlier.Expires.Equal(later.Expires)
}

// setBack reports whether a write of a lease was undone between two readings, as by a restore or a TRUNCATE.
// A holder that ends its lease leaves the fence and the time as they are.
func setBack(earlier, later backends.Lease) bool {
	renewalUndone := later.Claim == earlier.Claim && later.Expires.Before(earlier.Expires)
	return later.Fence < earlier.Fence || renewalUndone
}

// A watch remembers other runs' leases from one attempt to the next. That tells a live holder, which
// renews its lease, from a dead one.
type watch struct {
	m       system.Machine
	backend backends.Backend

	mu   sync.Mutex // an attempt that hangs is left behind, and may end beside the next
	seen map[int]observation
}

// An observation is the last that was seen of one slot's lease.
type observation struct {
	lease   backends.Lease
	since   time.Time // when it was first seen as it is
	renewed time.Time // when its holder last showed a sign of life, or zero
	missing bool      // the lease has vanished, at the time of since
}

// stale reports whether the holder has shown no sign of life, or has missed a heartbeat since.
func (o observation) stale(now time.Time) bool {
	return o.renewed.IsZero() || now.Sub(o.renewed) > 2*interval(o.lease.Term)
}

// judge returns a [Leased] if another run's lease keeps this run out of a slot.
func (w *watch) judge(slot int, stored backends.Lease) error {
	now, wall := w.m.Now(), w.m.Wall()
	inForce := InForce(w.m, stored)
	renewed := w.renewedAt(stored, now)
	if err := w.awaitVanished(slot, stored); err != nil {
		return err
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	last, watched := w.seen[slot]
	changed := watched && !unchanged(last.lease, stored)
	if !inForce {
		delete(w.seen, slot)
		if changed && last.stale(now) && !setBack(last.lease, stored) {
			return &Leased{} // its holder has ended it, and so was alive when this run came
		}
		return nil
	}
	if changed {
		renewed = now
	}
	if changed || !watched {
		last = observation{lease: stored, since: now, renewed: renewed}
		w.seen[slot] = last
	}
	if now.Sub(last.since) >= stored.Term {
		return nil // it was not renewed for a whole term, so it is over whatever the store's clock says
	}
	return &Leased{Stale: last.stale(now), Ends: wall.Add(stored.Left)}
}

// awaitVanished returns a [Leased] while the holder of a lease that has vanished may still have a job.
// Within one term, it either writes the lease again or kills the job.
func (w *watch) awaitVanished(slot int, stored backends.Lease) error {
	now, wall := w.m.Now(), w.m.Wall()
	w.mu.Lock()
	last, watched := w.seen[slot]
	vanished := watched && setBack(last.lease, stored)
	if vanished && !last.missing {
		last.missing, last.since, last.renewed = true, now, time.Time{}
		w.seen[slot] = last
	}
	w.mu.Unlock()
	left := last.lease.Term - now.Sub(last.since)
	if !vanished || left <= 0 || w.m.ProcessEnded(last.lease.ProcessID) {
		return nil
	}
	return &Leased{Stale: true, Ends: wall.Add(left)}
}

// renewedAt returns when a lease was last written, going by the store's clock, or zero if that is no sign of life.
// Where every holder has the one server's session, a lease that is seen without it is doubtful however fresh it is.
func (w *watch) renewedAt(stored backends.Lease, now time.Time) time.Time {
	age := stored.Term - stored.Left
	clockWasSetBack := age < -interval(stored.Term)
	if clockWasSetBack || slotHasSessionAsProof(w.backend, stored.Key) {
		return time.Time{}
	}
	return now.Add(-age)
}

// slots returns those that are watched, or with onlyStale those whose holder may be dead.
func (w *watch) slots(onlyStale bool) (slots []int) {
	now := w.m.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	for slot, seen := range w.seen {
		if !onlyStale || seen.stale(now) {
			slots = append(slots, slot)
		}
	}
	return slots
}

// forget is for a slot whose lease tells nothing more: this run has it, or its session is taken.
func (w *watch) forget(slot int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.seen, slot)
}
