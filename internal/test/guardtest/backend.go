// Package guardtest has a small backend in memory for the tests of guard's parts. Only tests import it.
// It takes its time from package time, so it follows the virtual clock of testing/synctest.
package guardtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"runlock/backends"
)

const (
	// Name is the name of the one lock that tests use.
	Name = "job"
	// Term is the backend's lease.
	Term = time.Minute
)

// Key is the first slot of [Name].
var Key = backends.Key{Name: Name, Slot: 1}

// Claim returns a run's claim to [Key].
func Claim(run backends.RunID) backends.Claim { return backends.Claim{Key: Key, Run: run} }

var _ backends.Backend = (*Backend)(nil)

// A Backend keeps locks, records and notes. A lock lasts until it is released or dropped.
type Backend struct {
	faults

	mu        sync.Mutex
	locks     map[backends.Key]*heldLock
	records   map[backends.Key]backends.Record
	notes     map[backends.NoteKey][]byte
	stops     map[backends.RunID]backends.StopReason
	leases    map[backends.Key]backends.Lease
	replacers map[backends.Key]backends.RunID
}

// New returns an empty backend without stored leases.
func New() *Backend {
	return &Backend{
		faults:    faults{before: map[Call]Hook{}, counts: map[Call]int{}},
		locks:     map[backends.Key]*heldLock{},
		records:   map[backends.Key]backends.Record{},
		notes:     map[backends.NoteKey][]byte{},
		stops:     map[backends.RunID]backends.StopReason{},
		leases:    map[backends.Key]backends.Lease{},
		replacers: map[backends.Key]backends.RunID{},
	}
}

// call does the work of one call in one atomic step, unless a fault is in the way.
func (b *Backend) call(ctx context.Context, call Call, work func() error) error {
	if err := b.enter(ctx, call); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return work()
}

// Terms has a lease of [Term].
func (*Backend) Terms() backends.Terms { return backends.Terms{Lease: Term} }

// Where names no real place.
func (*Backend) Where() string { return "a test's memory" }

// Close has nothing to free.
func (*Backend) Close() error { return nil }

// Warnings has none.
func (*Backend) Warnings() []backends.Warning { return nil }

// Read fails if a fault hits any of the parts.
func (b *Backend) Read(ctx context.Context, query backends.Query) (state backends.State, err error) {
	if query.Leases {
		err = b.call(ctx, Leases, func() error {
			state.Leases = b.leasesOf(query.Key.Name)
			return nil
		})
	}
	if err == nil && query.Record {
		err = b.call(ctx, Load, func() error {
			state.Record = b.records[query.Key]
			if state.Record.Run == "" {
				state.RecordErr = backends.ErrNoRecord
			}
			return nil
		})
	}
	if err == nil && len(query.Notes) > 0 {
		err = b.call(ctx, Notes, func() error {
			for _, key := range query.Notes {
				text, exists := b.notes[key]
				state.Notes = append(state.Notes, backends.Note{Text: slices.Clone(text), Exists: exists})
			}
			return nil
		})
	}
	return state, err
}

// Probe finds nothing wrong.
func (*Backend) Probe(context.Context, backends.Key) error { return nil }

// Erase is not needed by the tests of any part.
func (*Backend) Erase(context.Context, backends.Claim) error { return errors.ErrUnsupported }

// Save writes whether or not the caller has the lock, so that a test sees a write that must not be.
func (b *Backend) Save(ctx context.Context, record backends.Record, _ bool) error {
	err := b.call(ctx, Save, func() error {
		b.records[record.Key] = record
		return nil
	})
	if err != nil {
		return err
	}
	return b.enter(ctx, SaveAnswer)
}

// Amend implements [backends.Backend].
func (b *Backend) Amend(ctx context.Context, a backends.Amendment) error {
	return b.call(ctx, Amend, func() error {
		text, err := a.Change(slices.Clone(b.notes[a.Key]))
		if err == nil && !bytes.Equal(text, b.notes[a.Key]) {
			b.notes[a.Key] = text
		}
		return err
	})
}

// Inspect implements [backends.Backend].
func (b *Backend) Inspect(ctx context.Context, name string) ([]backends.LockStatus, error) {
	all, err := b.InspectAll(ctx)
	return slices.DeleteFunc(all, func(s backends.LockStatus) bool { return s.Name != name }), err
}

// InspectAll implements [backends.Backend].
func (b *Backend) InspectAll(ctx context.Context) (seen []backends.LockStatus, err error) {
	err = b.call(ctx, Inspect, func() error {
		known := map[backends.Key]backends.LockStatus{}
		for key := range b.locks {
			known[key] = b.status(key)
		}
		for key := range b.records {
			known[key] = b.status(key)
		}
		seen = slices.Collect(maps.Values(known))
		return nil
	})
	return seen, err
}

func (b *Backend) status(key backends.Key) backends.LockStatus {
	s := backends.LockStatus{Key: key, RecordErr: backends.ErrNoRecord}
	if record := b.records[key]; record.Run != "" {
		s.Record, s.RecordErr = &record, nil
	}
	if held := b.locks[key]; held != nil {
		s.Held = true
		s.Recorded = s.Record != nil && s.Record.Run == held.claim.Run
		if !s.Recorded {
			s.Unrecorded.Run = held.claim.Run
		}
	}
	return s
}

// PostStop implements [backends.Backend].
func (b *Backend) PostStop(ctx context.Context, holder backends.LockStatus, reason backends.StopReason) error {
	return b.call(ctx, PostStop, func() error {
		if !holder.Recorded {
			return backends.ErrCannotStop
		}
		b.stops[holder.Holder()] = reason
		return nil
	})
}

// StopPosted implements [backends.Backend].
func (b *Backend) StopPosted(ctx context.Context, claim backends.Claim) (reason backends.StopReason, err error) {
	err = b.call(ctx, StopPosted, func() error {
		if b.records[claim.Key].Run != claim.Run {
			return backends.ErrNoRecord
		}
		reason = b.stops[claim.Run]
		return nil
	})
	return reason, err
}

// SetReplacer implements [backends.Backend].
func (b *Backend) SetReplacer(ctx context.Context, claim backends.Claim) error {
	return b.call(ctx, SetReplacer, func() error {
		b.replacers[claim.Key] = claim.Run
		return nil
	})
}

// LatestReplacer implements [backends.Backend].
func (b *Backend) LatestReplacer(ctx context.Context, key backends.Key) (run backends.RunID, err error) {
	err = b.call(ctx, LatestReplacer, func() error {
		run = b.replacers[key]
		return nil
	})
	return run, err
}

// LockIDs gives two, as a backend of files does.
func (*Backend) LockIDs(key backends.Key) []string {
	return []string{fmt.Sprint("path ", key), fmt.Sprint("inode ", key)}
}
