package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"runlock/backends"
)

// secondLoginTime bounds a login that nobody waits for yet. It keeps other table I/O waiting.
const secondLoginTime = 2 * time.Second

var errNoState = errors.New("the lock's state cannot be read in one query")

// ReadState joins the queries for the lease, the record and the notes. So it fails unless there is a lease, a record
// and at least one note. It reads on the lock's own session, and meanwhile logs in for the write that follows.
func (b *backend) ReadState(ctx context.Context, key backends.Key, notes []backends.NoteKey) (state backends.State, err error) {
	held := b.heldLock()
	if !held.usable() || held.reserved.Load() {
		return state, errNoState
	}
	b.beginSecondLogin(held)
	err = held.query(ctx, func(ctx context.Context, s *session) error {
		lockKeys, err := s.noteKeys(ctx, []string{key.Name})
		if err != nil {
			return err
		}
		found, err := s.stateRows(ctx, key, notes, lockKeys)
		if err != nil {
			return err
		}
		if len(found) == 0 {
			return errNoState
		}
		state, err = b.stateOf(found, key, notes, lockKeys)
		return err
	})
	if errorNumber(err) == erLockWaitTimeout {
		held.reserved.Store(true)
	}
	return state, err
}

// A stateRow is one combination of the rows of the three tables.
type stateRow struct {
	lease  backends.Lease
	record row
	note   noteRow
}

func (s *session) stateRows(
	ctx context.Context, key backends.Key, notes []backends.NoteKey, lockKeys map[string]string,
) ([]stateRow, error) {
	leaseQuery, leaseArgs := s.leaseQuery(key.Name)
	recordQuery, recordArgs := s.recordQuery(rowsOfName(key.Name))
	noteQuery, noteArgs := noteQuery(notes, lockKeys, limitedBody)
	query := fmt.Sprintf("SELECT * FROM (%s) AS l JOIN (%s) AS r ON r.slot = l.slot JOIN (%s) AS n WHERE l.slot = %d",
		leaseQuery, recordQuery, noteQuery, key.Slot)
	return collect(ctx, s, scanState, query, slices.Concat(leaseArgs, recordArgs, noteArgs)...)
}

func scanState(rows scanner) (r stateRow, _ error) {
	parts := &rowParts{scanner: rows}
	var errs [3]error
	r.lease, errs[0] = scanLease(parts)
	r.record, errs[1] = scanRow(parts)
	r.note, errs[2] = scanNote(parts)
	return r, errors.Join(errs[:]...)
}

// rowParts gives each call of Scan the next columns of one row.
type rowParts struct {
	scanner
	used int
}

func (p *rowParts) Scan(targets ...any) error {
	columns, err := p.Columns()
	if err != nil {
		return err
	}
	all := slices.Repeat([]any{new(any)}, len(columns))
	p.used += copy(all[p.used:], targets)
	return p.scanner.Scan(all...)
}

func (b *backend) stateOf(
	found []stateRow, key backends.Key, notes []backends.NoteKey, lockKeys map[string]string,
) (state backends.State, err error) {
	var records []row
	var noteRows []noteRow
	for _, r := range found {
		records, noteRows = append(records, r.record), append(noteRows, r.note)
	}
	for i, r := range inOrderOf(notes, lockKeys, noteRows) {
		state.Notes = append(state.Notes, backends.Note{Text: r.body, Exists: r.exists})
		if notes[i].Kind == backends.HistoryNote && r.exists {
			b.historyAtStart.Store(&namedNote{notes[i], r})
		}
	}
	state.Lease = found[0].lease
	state.Lease.Name = key.Name // the last holder may spell it otherwise
	state.Record, err = b.recordOf(records, key)
	return state, err
}

// beginSecondLogin opens the spare session in the background, for the write of the lease that is to follow.
// It must reach the server that has this run's lock. That one has just been checked, so the session needs no check yet.
func (b *backend) beginSecondLogin(held *lock) {
	select {
	case b.tableTurn <- struct{}{}:
	default:
		return
	}
	go func() {
		defer func() { <-b.tableTurn }()
		ctx, cancel := context.WithTimeout(context.Background(), secondLoginTime)
		defer cancel()
		s := b.takeSpare()
		if s == nil {
			s, _ = b.openSession(ctx, held.runIDKey) // the write logs in again, and reports the error
		}
		if s != nil {
			s.mariaDB = held.onMariaDB
			b.keepAsSpare(s)
		}
	}()
}
