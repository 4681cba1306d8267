package state

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/lock"
	"runlock/guard/notes"
	"runlock/guard/system"
)

// A plain run reads twice: a Preview before it touches the lock, and a Snapshot once it has it.

// A storeError means that the store could not be read at all. Any other error of a note is a fault of its file.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

func isStoreError(err error) bool {
	_, is := errors.AsType[storeError](err)
	return is
}

// read puts an error that it returns into each part of the state too. A backend that keeps no notes has empty ones.
func (s *Store) read(ctx context.Context, limit time.Duration, query backends.Query) (backends.State, error) {
	if noStore := s.backend.Terms().NoStore; noStore != nil {
		return backends.State{Notes: make([]backends.Note, len(query.Notes)), RecordErr: noStore}, nil
	}
	state, err := system.Bounded(ctx, s.m, limit, func(ctx context.Context) (backends.State, error) {
		return s.backend.Read(ctx, query)
	})
	if err != nil {
		unread := backends.Note{Err: storeError{err}}
		return backends.State{Notes: slices.Repeat([]backends.Note{unread}, len(query.Notes)), RecordErr: err}, err
	}
	return state, nil
}

// readNotes returns the first line of each note.
func (s *Store) readNotes(ctx context.Context, limit time.Duration, keys ...backends.NoteKey) []backends.Note {
	state, _ := s.read(ctx, limit, backends.Query{Notes: keys, Brief: true})
	return state.Notes
}

// A Preview is what a run knows of its lock before it asks for it.
type Preview struct {
	Pauses    []notes.Pause
	PausesErr error // why they are not known
	Queue     backends.Note
	// State has the leases or the rivals, and with leases and --once-per the record. It is nil if they were not read.
	State *backends.State
}

// Preview reads the queue only if it is asked to.
func (s *Store) Preview(ctx context.Context, withQueue bool) (preview Preview) {
	keys := pauseKeys(s.Name)
	if withQueue {
		keys = append(keys, backends.NoteKey{Name: s.Name, Kind: backends.QueueNote})
	}
	query := lock.RivalsQuery(s.backend, s.FirstKey())
	query.Notes, query.Brief = keys, true
	query.Record = query.Leases && s.OncePer.Applies()
	state, err := s.read(ctx, system.AnswerTime, query)
	// A locked table fails the whole read. The run may not need it: it may be paused, or find the session busy.
	// Any other fault needs mending, so it stays loud.
	mayBeOneTable := errors.Is(err, backends.ErrUnavailable) && !errors.Is(err, backends.ErrNoAnswer)
	switch {
	case err == nil:
		preview.State = &state
	case query.Leases && mayBeOneTable:
		state.Notes = s.readNotes(ctx, system.AnswerTime, keys...)
	}
	preview.Pauses, preview.PausesErr = decodePauses(s.Name, state.Notes, s.m.Wall())
	if withQueue {
		preview.Queue = state.Notes[len(keys)-1]
	}
	return preview
}

// A Snapshot is all that a run needs to know of its lock's state, read right after it took the lock.
type Snapshot struct {
	Pauses    []notes.Pause
	PausesErr error // why they are not known

	// State has the leases or the rivals. It is nil if they were not read.
	State *backends.State

	history   backends.Note
	schedule  backends.Note
	record    backends.Record
	recordErr error
}

// Snapshot takes at most half a lease, since nothing renews the lock yet.
func (s *Store) Snapshot(ctx context.Context, key backends.Key) Snapshot {
	lease := lock.TimingOf(s.backend.Terms().Lease).Lease
	keys := append(pauseKeys(s.Name), s.noteKey(backends.HistoryNote), s.noteKey(backends.ScheduleNote))
	// From a database the whole history spares a round trip at the end. A file is read again then in any case,
	// so only [Store.AlternatingHost] needs more than its first line.
	wholeHistory := lock.StoresLeases(s.backend) || s.backend.Terms().Unshared != nil
	query := lock.RivalsQuery(s.backend, key)
	query.Record, query.Notes, query.Brief = true, keys, !wholeHistory
	state, err := s.read(ctx, min(system.StoreTime, lease/6), query)
	if err != nil { // a record that hangs stops only a run that depends on it
		state.Notes = s.readNotes(ctx, min(system.AnswerTime, lease/3), keys...)
	}
	rest := state.Notes[len(pauseKeys(s.Name)):]
	snapshot := Snapshot{history: rest[0], schedule: rest[1], record: state.Record, recordErr: state.RecordErr}
	if err == nil {
		snapshot.State = &state
	}
	snapshot.Pauses, snapshot.PausesErr = decodePauses(s.Name, state.Notes, s.m.Wall())
	return snapshot
}

func (s Snapshot) readersHaveEnded() bool {
	return s.State != nil && !slices.ContainsFunc(s.State.Leases, func(l backends.Lease) bool { return l.IsReader() && l.Run != "" })
}

// summaryOf returns the first line of a history, which spares a run the search through the listed runs.
func summaryOf(history backends.Note) backends.Note {
	line, _, _ := bytes.Cut(history.Text, []byte("\n"))
	return backends.Note{Text: line, Err: history.Err, Exists: history.Exists}
}
