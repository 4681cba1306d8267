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
func (b *backend) Amend(ctx context.Context, key backends.NoteKey, _ bool, change func([]byte) ([]byte, error)) error {
	waiting, cancel := contend.LeaveTimeToWrite(ctx)
	defer cancel()
	a := &amendment{b: b, key: key, change: change, waiting: waiting}
	if old, text, ok := a.changeEarlierReading(); ok {
		err := a.write(ctx, old, text)
		if !errors.Is(err, contend.ErrLost) {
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

// An amendment is one call of Amend.
type amendment struct {
	b      *backend
	key    backends.NoteKey
	change func([]byte) ([]byte, error)
	// waiting ends when the rest of the time is needed for a write.
	waiting context.Context

	queueKey string // known after the first attempt
	// lastHolder is the session that had the advisory lock when the last wait began.
	lastHolder uint64
	// sent is true if the latest attempt has sent its write.
	sent bool
}

// changeEarlierReading uses the note as ReadState has read it. It is not ok if there is none, or if there
// is nothing to write: only a write shows that an earlier reading still holds.
func (a *amendment) changeEarlierReading() (old noteRow, text []byte, ok bool) {
	earlier := a.b.historyAtStart.Load()
	if earlier == nil || earlier.key != a.key {
		return old, nil, false
	}
	a.b.historyAtStart.Store(nil)
	text, err := a.change(earlier.row.body)
	return earlier.row, text, err == nil && !bytes.Equal(text, earlier.row.body)
}

// tryAtOnce queues only behind others who already do.
func (a *amendment) tryAtOnce(ctx context.Context) error {
	var old noteRow
	var crowded bool
	err := a.b.withTables(ctx, reads, func(ctx context.Context, s *session) (err error) {
		old, crowded, err = a.read(ctx, s)
		return err
	})
	if err != nil {
		return err
	}
	text, err := a.change(old.body)
	if err != nil || bytes.Equal(text, old.body) {
		return err
	}
	if crowded {
		return a.tryInTurn(ctx)
	}
	return a.write(ctx, old, text)
}

func (a *amendment) write(ctx context.Context, old noteRow, text []byte) error {
	return a.b.withTables(ctx, writes, func(ctx context.Context, s *session) error {
		return a.replace(ctx, s, old, text)
	})
}

// read returns the note, and in the same query whether anyone has its advisory lock.
func (a *amendment) read(ctx context.Context, s *session) (old noteRow, crowded bool, err error) {
	if err := filename.RefusePath(a.key.Name); err != nil {
		return old, false, wordedError{err}
	}
	lockKeys, err := s.noteKeys(ctx, []string{a.key.Name})
	if err != nil {
		return old, false, err
	}
	old.key = lockKeys[a.key.Name]
	a.queueKey = noteQueueKey(a.b.stateDB, old.key, a.key.Kind)
	query := "SELECT IS_USED_LOCK(?) IS NOT NULL, version IS NOT NULL, COALESCE(version, 0), " + limitedBody +
		" FROM (SELECT 1) AS one LEFT JOIN runlock_note ON lock_key = ? AND kind = ?"
	err = s.conn.QueryRowContext(ctx, query, a.queueKey, []byte(old.key), a.key.Kind).
		Scan(&crowded, &old.exists, &old.version, &old.body)
	if errorNumber(err) == erNoSuchTable {
		return old, false, nil
	}
	return old, crowded, cmp.Or(err, checkSize(a.key, old.body))
}

// replace tells a crowd from a backup, although both make a write wait until the server gives up:
// in a crowd, the note has changed meanwhile.
func (a *amendment) replace(ctx context.Context, s *session, old noteRow, text []byte) error {
	err := s.replaceNote(ctx, a.key, old, text)
	if errorNumber(err) != erLockWaitTimeout {
		return err
	}
	if now, _, readErr := a.read(ctx, s); readErr == nil && now.version != old.version {
		return wordedError{contend.ErrLost}
	}
	return err
}

// tryInTurn lets others use the session between two waits.
func (a *amendment) tryInTurn(ctx context.Context) error {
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

func (a *amendment) queueAndReplace(ctx context.Context, s *session) error {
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

func (a *amendment) readAndReplace(ctx context.Context, s *session) error {
	old, _, err := a.read(ctx, s)
	if err != nil {
		return err
	}
	text, err := a.change(old.body)
	switch {
	case err != nil:
		return wordedError{err}
	case bytes.Equal(text, old.body):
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
func (s *session) replaceNote(ctx context.Context, key backends.NoteKey, old noteRow, text []byte) error {
	const set = " runlock_note SET name = ?, version = ?, body = ?"
	version := 1 + rand.Int64N(1<<62)
	body := append([]byte{}, text...) // nil would be stored as NULL
	args := []any{key.Name, version, body, []byte(old.key), key.Kind}
	statement := "INSERT INTO" + set + ", lock_key = ?, kind = ?"
	if old.exists {
		statement = "UPDATE" + set + " WHERE lock_key = ? AND kind = ? AND version = ?"
		args = append(args, old.version)
	}
	matched, err := s.write(ctx, noteTable, statement, args...)
	changedMeanwhile := err == nil && !matched
	if changedMeanwhile || numberIn(err, erDuplicateKey, erDeadlock) {
		return wordedError{contend.ErrLost}
	}
	return err
}
