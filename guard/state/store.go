// Package state owns what a run stores: its lock's record, history and count of skips, and the window
// of --once-per. It also reads and sets pauses.
//
// A [Store] serves a run that does not have the lock. Once it has, an [Owner] is the only writer of its
// record. The package promises that the record is written only while the lock is held, and never
// without the window that was stored before.
package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/lock"
	"runlock/guard/notes"
	"runlock/guard/system"
)

// Options say what a run stores.
type Options struct {
	Name   string
	Slots  int
	Shared bool
	// For is set for a guest: the lock is needed by the job of that name, and gets no history from it.
	For      string
	Label    string
	Dir      notes.WorkDir
	OncePer  OncePer
	Expected notes.Expectation
	// RecordFlag names the flag by which the run would fail without its record, if it has one.
	RecordFlag string
	// NameHolders has the run look up who is in its way, to tell the user.
	NameHolders bool
	Observe     event.Observer
	// Inbox is that of the job. It is needed only to own a lock's state.
	Inbox Inbox
}

// An Inbox has what the owners of all of a job's locks learn.
type Inbox struct {
	// Stops has a value once someone has asked the run to stop.
	Stops chan backends.StopReason
	// Overlaps has a value once a record shows that another run has had its lock for a while.
	Overlaps chan lock.Loss

	stoppedBy *atomic.Pointer[string]
}

// NewInbox returns an empty one.
func NewInbox() Inbox {
	return Inbox{make(chan backends.StopReason, 1), make(chan lock.Loss, 1), new(atomic.Pointer[string])}
}

// StoppedBy returns who has run runlock stop, if that is known.
func (i Inbox) StoppedBy() string {
	if by := i.stoppedBy.Load(); by != nil {
		return *by
	}
	return ""
}

// A Store reads and writes the state of one name for one run. It has no state of its own.
type Store struct {
	Options
	m       system.Machine
	backend backends.Backend
}

// Open does no I/O.
func Open(m system.Machine, backend backends.Backend, options Options) *Store {
	return &Store{Options: options, m: m, backend: backend}
}

// FirstKey returns the first slot that the run can use.
func (s *Store) FirstKey() backends.Key {
	if s.Shared {
		return backends.Key{Name: s.Name, Slot: backends.FirstReader}
	}
	return backends.Key{Name: s.Name, Slot: 1}
}

func (s *Store) keepsNotes() bool { return s.backend.Terms().NoStore == nil }

// NeedsRecord reports whether the run fails without its record.
func (s *Store) NeedsRecord() bool { return s.RecordFlag != "" }

// ErrNeedsRecord gives the error of such a run.
func (s *Store) ErrNeedsRecord(cause error) error {
	return fmt.Errorf("%s needs the run record: %w", s.RecordFlag, cause)
}

// longestContention bounds the wait for a note. The run that has it may be frozen.
const longestContention = 20 * time.Second

var errContended = errors.New("other runs kept the lock's notes in use; try again")

// CountSkip counts a run that did not get the lock. It also sets the age of those holders that have no record.
// It waits longer than other writes: no job waits for it, and nobody can add a skip later.
func (s *Store) CountSkip(ctx context.Context, holders []backends.LockStatus) {
	if !s.keepsNotes() {
		return
	}
	now, seen := s.m.Wall(), slices.Clone(holders)
	key := backends.NoteKey{Name: s.Name, Kind: backends.SkipsNote}
	count := func(ctx context.Context) (skips notes.Skips, err error) {
		addSkip := func(text []byte) (_ []byte, err error) {
			skips, err = notes.DecodeSkips(text)
			skips.Add(seen, now)
			return skips.Encode(), err
		}
		err = s.amend(ctx, backends.Amendment{Key: key, Change: addSkip})
		return skips, err
	}
	_ = s.whileContended(ctx, func() error {
		skips, err := system.Bounded(ctx, s.m, system.AnswerTime, count)
		if err == nil {
			skips.SetAges(holders, now)
		}
		return err
	})
	s.expectAfterSkip(ctx, now)
}

// amend never returns ErrBusy, which a caller would take for a busy lock, and so for a quiet skip.
func (s *Store) amend(ctx context.Context, amendment backends.Amendment) error {
	err := s.backend.Amend(ctx, amendment)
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
