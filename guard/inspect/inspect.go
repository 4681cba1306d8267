// Package inspect tells who holds a lock, without taking it. It adds to the backend's answer what only
// guard knows of: holders that have just a stored lease, and what is left of a killed run's job.
package inspect

import (
	"cmp"
	"context"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/lock"
	"runlock/guard/system"
)

// ListTime bounds a call that reads something of every lock of a backend.
const ListTime = time.Minute

// Look returns the known slots of a name, or of all names if it is empty. A run that ends meanwhile
// may look crashed.
func Look(
	ctx context.Context, m system.Machine, backend backends.Backend, name string,
) ([]backends.LockStatus, error) {
	seen, err := askBackend(ctx, m, backend, name)
	if err != nil {
		return nil, err
	}
	seen, err = addLeases(ctx, m, backend, name, seen)
	if err != nil {
		return nil, err
	}
	// A backend that keeps no records has no trace of a lock that a survivor keeps busy.
	unlisted := len(seen) == 0 && name != ""
	if unlisted {
		seen = []backends.LockStatus{Unused(backends.Key{Name: name, Slot: 1})}
	}
	for i := range seen {
		if err := ShowSurvivor(ctx, m, backend, &seen[i]); err != nil {
			return nil, err
		}
	}
	if unlisted && !seen[0].Held {
		return nil, nil
	}
	return seen, nil
}

// Unused is the status of a lock of which the backend has no trace.
func Unused(key backends.Key) backends.LockStatus {
	return backends.LockStatus{Key: key, RecordErr: backends.ErrNoRecord}
}

func askBackend(
	ctx context.Context, m system.Machine, backend backends.Backend, name string,
) ([]backends.LockStatus, error) {
	if name == "" {
		return system.Bounded(ctx, m, ListTime, backend.InspectAll)
	}
	return system.Bounded(ctx, m, system.AnswerTime, func(ctx context.Context) ([]backends.LockStatus, error) {
		return backend.Inspect(ctx, name)
	})
}

// addLeases shows the run of a lease as the holder. It may be on another node, or without its session for a while.
func addLeases(
	ctx context.Context, m system.Machine, backend backends.Backend, name string, seen []backends.LockStatus,
) ([]backends.LockStatus, error) {
	if !lock.StoresLeases(backend) {
		return seen, nil
	}
	leases, err := system.Bounded(ctx, m, system.AnswerTime, func(ctx context.Context) ([]backends.Lease, error) {
		return backends.ReadLeases(ctx, backend, name)
	})
	if err != nil && leasesMatter(backend, seen) {
		return nil, err
	}
	index := make(map[backends.Key]int, len(seen))
	for i, s := range seen {
		index[s.Key] = i
	}
	for _, l := range leases {
		if !lock.InForce(m, l) {
			continue
		}
		i, known := index[l.Key]
		if !known {
			i = len(seen)
			seen = append(seen, Unused(l.Key))
		}
		showHolder(&seen[i], l.Run)
		if seen[i].Holder() == l.Run {
			seen[i].Silent = backends.SilenceOf(l.Term, l.Left)
		}
	}
	return seen, nil
}

// leasesMatter reports whether what was seen may be wrong without the leases: a lock that looks free may not be.
func leasesMatter(backend backends.Backend, seen []backends.LockStatus) bool {
	anyFree := len(seen) == 0 || slices.ContainsFunc(seen, func(s backends.LockStatus) bool { return !s.Held })
	return anyFree || !lock.SessionIsProof(backend)
}

func showHolder(s *backends.LockStatus, run backends.RunID) {
	if s.Recorded {
		return
	}
	s.Held = true
	s.Recorded = s.Record != nil && s.Record.Run == run
	if s.Recorded {
		s.Unrecorded = backends.UnrecordedHolder{}
	} else {
		s.Unrecorded.Run = run
	}
}

// Confirmed is [Look] in order of name and slot, for a caller that reports crashes. The record and the lock
// are not read at one instant, so it looks again until every crash has been seen twice.
func Confirmed(
	ctx context.Context, m system.Machine, backend backends.Backend, name string,
) ([]backends.LockStatus, error) {
	seen, err := Look(ctx, m, backend, name)
	if err != nil {
		return nil, err
	}
	seenOnce := map[backends.Key]int{}
	for i, s := range seen {
		if leftNoEnd(s) {
			seenOnce[s.Key] = i
		}
	}
	for len(seenOnce) > 0 {
		again, err := Look(ctx, m, backend, name)
		if err != nil {
			return nil, err
		}
		newCrashes := map[backends.Key]int{}
		for _, s := range again {
			i, ok := seenOnce[s.Key]
			if !ok {
				continue
			}
			if leftNoEnd(s) && s.Record.Run != seen[i].Record.Run {
				newCrashes[s.Key] = i
			}
			seen[i] = s
		}
		seenOnce = newCrashes
	}
	slices.SortFunc(seen, func(a, b backends.LockStatus) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Slot, b.Slot))
	})
	return seen, nil
}

// leftNoEnd reports whether the record's run looks crashed, whether or not another has the lock now.
func leftNoEnd(s backends.LockStatus) bool {
	return s.Record != nil && s.Record.Ended.IsZero() && !s.Recorded
}

// Holders returns those that hold one of the first slots or a reader's, oldest first.
func Holders(seen []backends.LockStatus, slots int, now time.Time) []backends.LockStatus {
	holders := slices.DeleteFunc(slices.Clone(seen), func(s backends.LockStatus) bool {
		return !s.Held || (s.Slot > slots && !s.IsReader())
	})
	slices.SortStableFunc(holders, func(a, b backends.LockStatus) int {
		return cmp.Compare(b.AgeAt(now), a.AgeAt(now))
	})
	return holders
}

// FirstSlot returns what was seen of slot 1.
func FirstSlot(seen []backends.LockStatus) (first backends.LockStatus) {
	if i := slices.IndexFunc(seen, func(s backends.LockStatus) bool { return s.Slot == 1 }); i >= 0 {
		first = seen[i]
	}
	return first
}

// ProcessesOf returns the IDs of the other processes on this host that may be the holder.
func ProcessesOf(m system.Machine, holder backends.LockStatus) (pids []int) {
	if who := holder.Who(); who.PID != 0 {
		if self := m.Self(); who.Host == self.Host && who.PID != self.PID {
			pids = append(pids, who.PID)
		}
		return pids
	}
	for _, run := range m.OtherRuns(holder.Name) {
		if run.HasJob {
			pids = append(pids, run.PID)
		}
	}
	return pids
}
