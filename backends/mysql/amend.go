package mysql

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"runlock/backends"
	"runlock/backends/internal/contend"
	"runlock/backends/internal/filename"
)

// queueTime is how long one wait in a note's queue lasts. The lease is renewed on the same session,
// so it is far less than a renewal may take.
const queueTime = 250 * time.Millisecond

// Amend is a compare-and-set, and that alone makes it atomic. It holds no row lock between its
// statements, so a client that is cut off blocks nobody.
//
// In a crowd nearly every compare-and-set loses. So a writer that has lost once, or finds others
// queueing, queues for an advisory lock, and tries while it has that.
func (b *backend) Amend(ctx context.Context, amendment backends.Amendment) error {
	if err := filename.RefusePath(amendment.Key.Name); err != nil {
		return err
	}
	waiting, cancel := contend.LeaveTimeToWrite(ctx)
	defer cancel()
	a := &amender{Amendment: amendment, b: b, waiting: waiting}
	if text, ok := a.ChangeSeen(); ok {
		if err := a.write(ctx, a.Seen, text); !errors.Is(err, contend.ErrLost) {
			return err
		}
	}
	return contend.Retry(waiting, func() error {
		if a.queueKey == "" {
			return a.tryAtOnce(ctx)
		}
		return a.tryInTurn(ctx)
	})
}

// An amender is one call of Amend.
type amender struct {
	backends.Amendment
	b *backend
	// waiting ends when the rest of the time is needed for a write.
	waiting context.Context

	lockKeys map[string]string
	queueKey string // known after the first reading
	// lastHolder is the session that had the advisory lock when the last wait began.
	lastHolder uint64
	// sent is true if the latest attempt has sent its write.
	sent bool
}

// tryAtOnce queues only behind others who already do.
func (a *amender) tryAtOnce(ctx context.Context) error {
	var old backends.Note
	var crowded bool
	err := a.b.withTables(ctx, reads, func(ctx context.Context, s *session) (err error) {
		old, crowded, err = a.read(ctx, s)
		return err
	})
	if err != nil {
		return err
	}
	text, err := a.Change(old.Text)
	if err != nil || bytes.Equal(text, old.Text) {
		return err
	}
	if crowded {
		return a.tryInTurn(ctx)
	}
	return a.write(ctx, old, text)
}

func (a *amender) write(ctx context.Context, old backends.Note, text []byte) error {
	return a.b.withTables(ctx, writes, func(ctx context.Context, s *session) error {
		return a.replace(ctx, s, old, text)
	})
}

// lockKeyOn returns the lock_key of the note's row.
func (a *amender) lockKeyOn(ctx context.Context, s *session) (_ string, err error) {
	if a.lockKeys == nil {
		a.lockKeys, err = s.noteKeys(ctx, a.Key)
	}
	return a.lockKeys[a.Key.Name], err
}

// read returns the note, and in the same query whether anyone has its advisory lock.
func (a *amender) read(ctx context.Context, s *session) (old backends.Note, crowded bool, err error) {
	lockKey, err := a.lockKeyOn(ctx, s)
	if err != nil {
		return old, false, err
	}
	a.queueKey = noteQueueKey(a.b.stateDB, lockKey, a.Key.Kind)
	query := "SELECT IS_USED_LOCK(?) IS NOT NULL, version IS NOT NULL, COALESCE(version, 0), " + limitedBody +
		" FROM (SELECT 1) AS one LEFT JOIN runlock_note ON lock_key = ? AND kind = ?"
	err = s.conn.QueryRowContext(ctx, query, a.queueKey, []byte(lockKey), a.Key.Kind).
		Scan(&crowded, &old.Exists, &old.Version, &old.Text)
	if errorNumber(err) == erNoSuchTable {
		return old, false, nil
	}
	return old, crowded, cmp.Or(err, checkSize(a.Key, old.Text))
}

// replace tells a crowd from a backup, although both make a write wait until the server gives up:
// in a crowd, the note has changed meanwhile.
func (a *amender) replace(ctx context.Context, s *session, old backends.Note, text []byte) error {
	lockKey, err := a.lockKeyOn(ctx, s)
	if err == nil {
		err = s.replaceNote(ctx, a.Key, lockKey, old, text)
	}
	if errorNumber(err) != erLockWaitTimeout {
		return err
	}
	if now, _, readErr := a.read(ctx, s); readErr == nil && now.Version != old.Version {
		return wordedError{contend.ErrLost}
	}
	return err
}

// tryInTurn lets others use the session between two waits.
func (a *amender) tryInTurn(ctx context.Context) error {
	a.sent = false
	for a.waiting.Err() == nil {
		err := a.b.withTables(ctx, writes, a.queueAndReplace)
		if errors.Is(err, backends.ErrNoAnswer) && ctx.Err() != nil && !a.sent {
			break
		}
		if !errors.Is(err, errStillQueued) {
			return err
		}
	}
	return contend.ErrGaveUp
}

var errStillQueued = errors.New("others are ahead in the queue")

func (a *amender) queueAndReplace(ctx context.Context, s *session) error {
	owners, err := s.owners(ctx, a.queueKey)
	if err != nil {
		return err
	}
	// A holder that has outlasted a whole wait may be suspended or cut off, so go past it.
	if owners[0] != 0 && owners[0] == a.lastHolder {
		return a.readAndReplace(ctx, s)
	}
	a.lastHolder = owners[0]

	defer s.leaveQueue(ctx, a.queueKey) // a wait that is cut short may have got the lock
	got, err := s.joinQueue(ctx, a.queueKey)
	if err != nil {
		return err
	}
	if !got {
		return wordedError{errStillQueued}
	}
	return a.readAndReplace(ctx, s)
}

func (a *amender) readAndReplace(ctx context.Context, s *session) error {
	old, _, err := a.read(ctx, s)
	if err != nil {
		return err
	}
	text, err := a.Change(old.Text)
	switch {
	case err != nil:
		return wordedError{err}
	case bytes.Equal(text, old.Text):
		return nil
	case a.waiting.Err() != nil:
		return contend.ErrGaveUp
	}
	a.sent = true
	return a.replace(ctx, s, old, text)
}

// joinQueue waits for an advisory lock for at most queueTime.
func (s *session) joinQueue(ctx context.Context, key string) (got bool, err error) {
	query := fmt.Sprintf("SELECT GET_LOCK(?, %g)", queueTime.Seconds())
	if !s.mariaDB { // MySQL's GET_LOCK takes whole seconds
		query = fmt.Sprintf("SELECT /*+ MAX_EXECUTION_TIME(%d) */ GET_LOCK(?, 1)", queueTime.Milliseconds())
	}
	var answer sql.Null[int]
	err = s.conn.QueryRowContext(ctx, query, key).Scan(&answer)
	if errorNumber(err) == erQueryTimeout {
		return false, nil
	}
	return answer.V == 1, err
}

// leaveQueue closes a session that may still have the lock. Its next user finds it hung up.
func (s *session) leaveQueue(ctx context.Context, key string) {
	if _, err := s.conn.ExecContext(ctx, "DO RELEASE_LOCK(?)", key); err != nil {
		s.close()
	}
}

// replaceNote returns [contend.ErrLost] if someone else has written the note since old was read.
func (s *session) replaceNote(ctx context.Context, key backends.NoteKey, lockKey string, old backends.Note, text []byte) error {
	const set = " runlock_note SET name = ?, version = ?, body = ?"
	version := 1 + rand.Int64N(1<<62)
	body := append([]byte{}, text...) // nil would be stored as NULL
	args := []any{key.Name, version, body, []byte(lockKey), key.Kind}
	statement := "INSERT INTO" + set + ", lock_key = ?, kind = ?"
	if old.Exists {
		statement = "UPDATE" + set + " WHERE lock_key = ? AND kind = ? AND version = ?"
		args = append(args, old.Version)
	}
	matched, err := s.write(ctx, noteTable, statement, args...)
	changedMeanwhile := err == nil && !matched
	if changedMeanwhile || numberIn(err, erDuplicateKey, erDeadlock) {
		return wordedError{contend.ErrLost}
	}
	return err
}
