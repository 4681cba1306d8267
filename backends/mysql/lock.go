package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"

	"runlock/backends"
)

// A lock is a session that holds, or asks for, one key.
type lock struct {
	*session
	b        *backend
	run      backends.RunID
	key      string
	runIDKey string // see runIDLockKey
	owner    uint64 // the session's ID as the server reports it
	// onMariaDB can be read without the turn, unlike the session.
	onMariaDB bool
	broken    atomic.Bool
	// reserved keeps other queries off the session, so that no heartbeat waits behind a locked table.
	reserved atomic.Bool

	// turn is held by whoever uses the session. Watch hands it over to anyone who sends a channel
	// to wanted.
	turn   chan struct{}
	wanted chan chan struct{}
}

func newLock(b *backend, s *session, claim backends.Claim) *lock {
	return &lock{
		session:   s,
		b:         b,
		onMariaDB: s.mariaDB,
		run:       claim.Run,
		key:       lockKey(claim.Key),
		runIDKey:  runIDLockKey(claim.Run),
		turn:      make(chan struct{}, 1),
		wanted:    make(chan chan struct{}),
	}
}

// enter waits for the turn to use the session. If it succeeds, the caller must call leave.
func (l *lock) enter(ctx context.Context) error {
	handed := make(chan struct{})
	select {
	case l.turn <- struct{}{}:
	case l.wanted <- handed:
		<-handed
	case <-ctx.Done():
		return ctx.Err()
	}
	if l.session == nil {
		l.leave()
		return sql.ErrConnDone
	}
	return nil
}

func (l *lock) leave() { <-l.turn }

// query is not cut short when ctx ends, since that would drop the lock.
func (l *lock) query(ctx context.Context, use func(context.Context, *session) error) error {
	if err := l.enter(ctx); err != nil {
		return err
	}
	defer l.leave()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(l.b.Terms().Lease, connectTime))
	defer cancel()
	err := use(ctx, l.session)
	if isHangUp(err) {
		l.broken.Store(true)
	}
	return err
}

// Renew asks who holds the lock. Any query restarts wait_timeout, but a ping may stop at a proxy.
// It also asks whether the server is read-only, since a switchover may leave the old primary's
// sessions open.
func (l *lock) Renew(ctx context.Context) error {
	l.reserved.Store(true)
	owner, readOnly, err := l.heartbeat(ctx)
	switch {
	case isHangUp(err):
		err = errors.New("the connection to the server was closed" + l.b.leaseHint())
	case err != nil:
		err = fmt.Errorf("the heartbeat failed: %w", err)
	case owner != l.owner:
		err = errors.New("the server no longer counts it as this session's")
	case readOnly:
		err = errors.New("the server has turned read-only")
		l.b.closeSpare() // an administrator's account could still write there
	default:
		return nil
	}
	l.broken.Store(true)
	l.b.noteLoss(l)
	return err
}

// heartbeat returns the ID of the session that holds the key, or 0. With --allow-unsafe-server it
// does not ask whether the server is read-only.
func (l *lock) heartbeat(ctx context.Context) (owner uint64, readOnly bool, err error) {
	if err := l.enter(ctx); err != nil {
		return 0, false, err
	}
	defer l.leave()
	var id sql.Null[uint64]
	if l.b.allowUnsafe {
		err = l.conn.QueryRowContext(ctx, "SELECT IS_USED_LOCK(?)", l.key).Scan(&id)
		return id.V, false, err
	}
	var setting string
	err = l.conn.QueryRowContext(ctx, "SELECT IS_USED_LOCK(?), @@read_only", l.key).Scan(&id, &setting)
	return id.V, isOn(setting), err
}

// Watch returns as soon as the socket is readable. A server speaks unasked only to hang up.
func (l *lock) Watch(ctx context.Context) {
	for !l.broken.Load() && l.enter(ctx) == nil {
		watching, stop := context.WithCancel(ctx)
		over := make(chan struct{})
		go func() {
			awaitReadable(watching, l.socket)
			close(over)
		}()
		select {
		case <-over:
			stop()
			l.leave()
			return
		case handed := <-l.wanted:
			stop()
			<-over
			close(handed)
		}
	}
}

func (*lock) Descriptors() []int { return nil }

// Release frees the lock with a query. Closing the connection would free it a little later, and the
// next command of a script could find it busy. A working session becomes the spare one.
func (l *lock) Release(ctx context.Context) error {
	l.b.noteReleased(l)
	if err := l.enter(ctx); err != nil {
		if l.session != nil {
			_ = l.socket.Close() // this ends the query that hangs on it
		}
		return err
	}
	defer l.leave()
	s := l.session
	l.session = nil
	_, err := s.conn.ExecContext(ctx, "DO RELEASE_LOCK(?), RELEASE_LOCK(?)", l.key, l.runIDKey)
	if err != nil || l.broken.Load() {
		l.b.discard(s)
	} else {
		l.b.keepAsSpare(s)
	}
	return err
}

func (b *backend) noteTaken(l *lock) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held = l
	b.hasHeld = true
}

func (b *backend) noteReleased(l *lock) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.held == l {
		b.held = nil
	}
}

func (b *backend) noteLoss(l *lock) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lostSessions[l.run] = l.owner
	b.connectionFailed = true
}

// lostSession returns the ID of the session on which the run last lost a lock, or 0.
func (b *backend) lostSession(run backends.RunID) uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lostSessions[run]
}

// heldLock returns a lock whose session a query may borrow, or nil.
func (b *backend) heldLock() *lock {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held
}

// usable reports whether there is a lock and its session still works.
func (l *lock) usable() bool { return l != nil && !l.broken.Load() }
