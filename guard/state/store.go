// Package state owns what a run stores: its lock's record, history and count of skips, and the window
// of --once-per. It also reads and sets pauses.
//
// A [Store] serves a run that does not have the lock. Once it has, an [Owner] is the only writer of its
// record. The package promises that the record is written only while the lock is held, and never
// without the window that was stored before.
package state

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/ability"
	"runlock/guard/event"
	"runlock/guard/lock"
	"runlock/guard/notes"
	"runlock/guard/system"
)

// Options say what a run stores.
type Options struct {
	Name     string
	Slots    int
	Label    string
	Dir      notes.WorkDir
	OncePer  OncePer
	Expected notes.Expectation
	Observe  event.Observer
}

// A Store reads and writes the state of one name for one run. It has no state of its own.
type Store struct {
	Options
	m       system.Machine
	backend *ability.Set
	notes   backends.NoteStore // nil if the backend keeps none
}

// Open does no I/O.
func Open(m system.Machine, backend *ability.Set, options Options) *Store {
	s := &Store{Options: options, m: m, backend: backend}
	s.notes, _ = backend.NoteStore()
	return s
}

// longestContention bounds the wait for a note. The run that has it may be frozen.
const longestContention = 20 * time.Second

var (
	errNotRead   = errors.New("the record was not read")
	errContended = errors.New("other runs kept the lock's notes in use; try again")
)

// A Snapshot is all that a run needs to know of its lock's state, read right after it took the lock.
type Snapshot struct {
	Pauses    []notes.Pause
	PausesErr error // why they are not known

	history   backends.Note // its first line
	schedule  backends.Note // read only if the run may change it
	record    backends.Record
	recordErr error
}

// Snapshot has a limit, since nothing renews the lock yet, whose lease counts from the given time.
// It leaves the record to the [Owner] if the first heartbeat is due.
func (s *Store) Snapshot(ctx context.Context, key backends.Key, since time.Time) Snapshot {
	timing := lock.TimingOf(s.backend.Terms().Lease)
	snapshot := s.snapshotOfNotes(s.readNotes(ctx, min(system.AnswerTime, timing.Lease/3), s.SnapshotNotes()))
	snapshot.recordErr = errNotRead
	if s.m.Since(since) < timing.Interval {
		load := func(ctx context.Context) (backends.Record, error) { return s.backend.Load(ctx, key) }
		snapshot.record, snapshot.recordErr = system.Bounded(ctx, s.m, min(system.StoreTime, timing.Lease/6), load)
	}
	return snapshot
}

// SnapshotNotes returns the notes that a [Snapshot] is made of.
func (s *Store) SnapshotNotes() []backends.NoteKey {
	keys := append(pauseKeys(s.Name), s.historyKey())
	if s.Expected.Schedule != nil {
		keys = append(keys, s.scheduleKey())
	}
	return keys
}

// SnapshotOf takes a state that was read with [Store.SnapshotNotes].
func (s *Store) SnapshotOf(state backends.State) Snapshot {
	snapshot := s.snapshotOfNotes(state.Notes)
	snapshot.record = state.Record
	return snapshot
}

func (s *Store) snapshotOfNotes(read []backends.Note) (snapshot Snapshot) {
	snapshot.Pauses, snapshot.PausesErr = decodePauses(s.Name, read, s.m.Wall())
	rest := read[len(pauseKeys(s.Name)):]
	snapshot.history = rest[0]
	if firstLine := bytes.IndexByte(rest[0].Text, '\n') + 1; firstLine > 0 {
		snapshot.history.Text = rest[0].Text[:firstLine]
	}
	if s.Expected.Schedule != nil {
		snapshot.schedule = rest[1]
	}
	return snapshot
}

// CountSkip counts a run that did not get the lock. It also sets the age of those holders that have no record.
func (s *Store) CountSkip(ctx context.Context, holders []backends.LockStatus) {
	if s.notes == nil {
		return
	}
	now, seen := s.m.Wall(), slices.Clone(holders)
	key := backends.NoteKey{Name: s.Name, Kind: backends.SkipsNote}
	count := func(ctx context.Context) (skips notes.Skips, err error) {
		err = s.amend(ctx, key, false, func(text []byte) (_ []byte, err error) {
			skips, err = notes.DecodeSkips(text)
			skips.Add(seen, now)
			return skips.Encode(), err
		})
		return skips, err
	}
	_ = s.whileContended(ctx, func() error {
		skips, err := system.Bounded(ctx, s.m, system.StoreTime, count)
		if err == nil {
			skips.SetAges(holders, now)
		}
		return err
	})
	s.expectAfterSkip(ctx, now)
}

// amend never returns ErrBusy, which a caller would take for a busy lock, and so for a quiet skip.
func (s *Store) amend(
	ctx context.Context, key backends.NoteKey, durable bool, change func([]byte) ([]byte, error),
) error {
	err := s.notes.Amend(ctx, key, durable, change)
	if errors.Is(err, backends.ErrBusy) {
		return errContended
	}
	return err
}

// whileContended repeats a change of a note while other runs keep it from its turn, as when hundreds end at once.
func (s *Store) whileContended(ctx context.Context, amend func() error) error {
	giveUp := s.m.Now().Add(longestContention)
	return system.Retry(ctx, s.m, amend, func(err error) system.RetryPolicy {
		if !errors.Is(err, errContended) {
			return system.RetryPolicy{}
		}
		return system.RetryPolicy{Left: s.m.Until(giveUp)}
	})
}

// tellHistoryFailed does nothing without an error.
func (s *Store) tellHistoryFailed(err error) {
	if err != nil {
		s.Observe(event.Event{Step: event.HistoryFailed, Err: err})
	}
}
