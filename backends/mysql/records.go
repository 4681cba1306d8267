package mysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"runlock/backends"
	"runlock/backends/internal/filename"
)

const (
	format = 1

	assignments = "format = ?, name = ?, run = ?, host = ?, user = ?, pid = ?, program = ?, " +
		"started = ?, ended = ?, exit_status = ?, window_used = ?"
)

var recordTable = table{"runlock_state", `(
  lock_key    VARBINARY(192) NOT NULL,
  slot        SMALLINT UNSIGNED NOT NULL,
  format      INT UNSIGNED NOT NULL,
  name        VARCHAR(1024) NOT NULL,
  run         CHAR(16) NOT NULL,
  host        VARCHAR(255) NOT NULL,
  user        VARCHAR(255) NOT NULL,
  pid         INT UNSIGNED NOT NULL,
  program     VARCHAR(255) NOT NULL,
  started     DATETIME(6) NOT NULL,
  ended       DATETIME(6) NULL,
  exit_status SMALLINT NULL,
  window_used DATETIME(6) NULL,
  stop_run    CHAR(16) NULL,
  stop_reason VARCHAR(16) NULL,
  PRIMARY KEY (lock_key, slot)
)`}

// A row is one line of the table of records. There is one for each spelling of a name, also where
// the spellings share a lock. A run writes the row of its own spelling, and reads those of all.
type row struct {
	key, foldedKey      string
	record              backends.Record
	err                 error // why the record cannot be used, although its key can
	stopRun, stopReason sql.NullString
}

// A selection gives the WHERE clause for some rows, and its arguments.
type selection func(*session) (string, []any)

func allRows(*session) (string, []any) { return "", nil }

func ownRow(key backends.Key) selection {
	return func(*session) (string, []any) {
		return " WHERE lock_key = ? AND slot = ?", []any{rowKey(key.Name), key.Slot}
	}
}

func rowsOfName(name string) selection {
	return func(s *session) (string, []any) {
		anySpelling, args := s.anySpelling(name)
		return " WHERE (" + anySpelling + " AND slot NOT BETWEEN 2 AND ?) OR lock_key = ?",
			append(args, backends.MaxSlots, rowKey(name))
	}
}

func (b *backend) rows(ctx context.Context, selected selection) (found []row, err error) {
	err = b.withTables(ctx, reads, func(ctx context.Context, s *session) error {
		found = nil
		return s.readParts(ctx, s.recordPart(selected, &found))
	})
	return found, err
}

// recordPart adds the selected rows to found.
func (s *session) recordPart(selected selection, found *[]row) part {
	where, args := selected(s)
	columns := []string{
		"lock_key", s.folded("lock_key"), "slot", "format", "name", "run", "host", "user", "pid", "program",
		"started", "ended", "exit_status", "window_used", "stop_run", "stop_reason",
	}
	scan := func(row scanner) error {
		*found = append(*found, scanRow(row))
		return nil
	}
	return part{columns, recordTable.name + where, args, scan}
}

func scanRow(rows scanner) (r row) {
	var version int
	var ended, window sql.NullTime
	var exit sql.Null[int]
	record := &r.record
	// Scan goes from left to right, so the version is known even if a later column cannot be read.
	err := rows.Scan(
		&r.key, &r.foldedKey, &record.Slot, &version, &record.Name, &record.Run,
		&record.Host, &record.User, &record.PID, &record.Program,
		&record.Started, &ended, &exit, &window, &r.stopRun, &r.stopReason)
	record.Ended = ended.Time
	record.Exit = exit.V
	record.Window = window.Time
	_, badRun := strconv.ParseUint(string(record.Run), 16, 64)
	switch {
	case version > format:
		r.err = fmt.Errorf("%w (%d, in table runlock_state); upgrade runlock", backends.ErrNewerRecord, version)
	case err != nil || version != format || badRun != nil || record.Started.IsZero():
		r.err = fmt.Errorf("%w: its row in runlock_state is damaged", backends.ErrNoRecord)
	}
	return r
}

// mergeSpellings leaves one row for each lock: that of its latest run, with the latest window of any.
func mergeSpellings(rows []row) (merged []row) {
	index := map[backends.Key]int{}
	for _, r := range rows {
		if r.record.Slot != 1 && !r.record.IsReader() { // the other slots are not shared between spellings
			merged = append(merged, r)
			continue
		}
		key := backends.Key{Name: r.foldedKey, Slot: r.record.Slot}
		i, known := index[key]
		if !known {
			index[key] = len(merged)
			merged = append(merged, r)
			continue
		}
		kept := &merged[i]
		window := slices.MaxFunc([]time.Time{kept.record.Window, r.record.Window}, time.Time.Compare)
		if r.supersedes(*kept) {
			*kept = r
		}
		kept.record.Window = window
	}
	return merged
}

// supersedes reports whether r is of a later run. A row in a newer format counts as the latest, so
// that its error is not hidden.
func (r row) supersedes(other row) bool {
	switch {
	case errors.Is(other.err, backends.ErrNewerRecord):
		return false
	case errors.Is(r.err, backends.ErrNewerRecord):
		return true
	}
	return r.record.Started.After(other.record.Started)
}

func (b *backend) row(ctx context.Context, selected selection) (row, error) {
	found, err := b.rows(ctx, selected)
	if err != nil || len(found) == 0 {
		return row{}, cmp.Or(err, backends.ErrNoRecord)
	}
	return found[0], found[0].err
}

// recordOf takes the rows of a name. It also remembers whose record it has found for the key, for Save.
func (b *backend) recordOf(rows []row, key backends.Key) (backends.Record, error) {
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.record.Slot != key.Slot })
	var own backends.RunID
	for _, r := range rows {
		if r.key == string(rowKey(key.Name)) && !errors.Is(r.err, backends.ErrNewerRecord) {
			own = r.record.Run
		}
	}
	b.setLoadedRun(key, own)
	rows = mergeSpellings(rows)
	if len(rows) == 0 {
		return backends.Record{}, backends.ErrNoRecord
	}
	return rows[0].record, rows[0].err
}

func (b *backend) setLoadedRun(key backends.Key, run backends.RunID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.loadedRuns[key] = run
}

func (b *backend) loadedRun(key backends.Key) backends.RunID {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.loadedRuns[key]
}

// Save is as durable as the server's commits are. It overwrites only the run's own record, or the
// one that Read last found for the same key, so a write that lands late cannot replace a later
// holder's.
func (b *backend) Save(ctx context.Context, r backends.Record, _ bool) error {
	const (
		update = "UPDATE runlock_state SET " + assignments + " WHERE lock_key = ? AND slot = ? AND run IN (?, ?)"
		insert = "INSERT INTO runlock_state SET " + assignments + ", lock_key = ?, slot = ?"
	)
	loaded := b.loadedRun(r.Key)
	values := append(recordValues(r), rowKey(r.Name), r.Slot)
	return b.withTables(ctx, writes, func(ctx context.Context, s *session) error {
		matched, err := s.write(ctx, recordTable, update, append(values, loaded, r.Run)...)
		if matched || err != nil {
			return err
		}
		_, err = s.write(ctx, recordTable, insert, values...)
		if errorNumber(err) == erDuplicateKey {
			return wordedError{errOverwritten}
		}
		return err
	})
}

// recordValues returns the arguments for the placeholders in assignments.
func recordValues(r backends.Record) []any {
	return []any{
		format,
		r.Name,
		r.Run,
		strings.ToValidUTF8(r.Host, "?"),
		strings.ToValidUTF8(r.User, "?"),
		r.PID,
		r.Program,
		storedTime(r.Started),
		storedTime(r.Ended),
		sql.Null[int]{V: r.Exit, Valid: !r.Ended.IsZero()},
		storedTime(r.Window),
	}
}

func (b *backend) PostStop(ctx context.Context, holder backends.LockStatus, reason backends.StopReason) error {
	if !holder.Recorded {
		return backends.ErrCannotStop
	}
	return b.withTables(ctx, writes, func(ctx context.Context, s *session) error {
		const update = "UPDATE runlock_state SET stop_run = run, stop_reason = ? " +
			"WHERE lock_key = ? AND slot = ? AND run = ?"
		key := rowKey(cmp.Or(holder.Record.Name, holder.Name))
		_, err := s.write(ctx, recordTable, update, reason, key, holder.Slot, holder.Record.Run)
		return err
	})
}

func (b *backend) StopPosted(ctx context.Context, claim backends.Claim) (backends.StopReason, error) {
	switch r, err := b.row(ctx, ownRow(claim.Key)); {
	case errors.Is(err, backends.ErrNoStore):
		return "", nil
	case err != nil:
		return "", err
	case r.record.Run != claim.Run:
		return "", backends.ErrNoRecord
	case r.stopRun.String == string(claim.Run):
		return backends.StopReason(r.stopReason.String), nil
	}
	return "", nil
}

// replaceOrderSlot is that of the row which names the last run to ask with --replace. It is in this
// table so that it needs no new grant. It has no name, so no reader takes it for a lock.
const replaceOrderSlot = 0

func (b *backend) SetReplacer(ctx context.Context, claim backends.Claim) error {
	if err := filename.RefusePath(claim.Name); err != nil {
		return err
	}
	var record backends.Record
	record.Run = claim.Run
	record.Started = time.Now()
	values := recordValues(record)
	args := slices.Concat([]any{rowKey(claim.Name), replaceOrderSlot}, values, values)
	return b.withTables(ctx, writes, func(ctx context.Context, s *session) error {
		upsert := "INSERT INTO runlock_state SET lock_key = " + s.folded("?") + ", slot = ?, " +
			assignments + " ON DUPLICATE KEY UPDATE " + assignments
		_, err := s.write(ctx, recordTable, upsert, args...)
		return err
	})
}

func (b *backend) LatestReplacer(ctx context.Context, key backends.Key) (backends.RunID, error) {
	r, err := b.row(ctx, func(s *session) (string, []any) {
		return " WHERE lock_key = " + s.folded("?") + " AND slot = ?", []any{rowKey(key.Name), replaceOrderSlot}
	})
	if errors.Is(err, backends.ErrNoRecord) {
		return "", nil
	}
	return r.record.Run, err
}
