package mysql

import (
	"context"
	"errors"

	"runlock/backends"
)

// A backend with one lock has at most two sessions: that of the lock, and a spare one for
// everything else. It keeps both, so that it does not log in again while all is well, until it is closed.

// withSpare lends the spare session. If use succeeds, it may keep the session by saying so.
func (b *backend) withSpare(ctx context.Context, use func(*session) (keep bool, err error)) error {
	b.mu.Lock()
	b.closed = false // a call after Close opens the backend again
	b.mu.Unlock()
	for {
		s := b.takeSpare()
		reused := s != nil
		if !reused {
			var err error
			s, err = b.connect(ctx)
			if err != nil {
				return err
			}
		}
		keep, err := use(s)
		switch {
		case spoilsSession(err):
			b.discard(s)
			if reused && isHangUp(err) && ctx.Err() == nil {
				continue // it may have been closed long ago
			}
		case err != nil || !keep:
			b.keepAsSpare(s)
		}
		return err
	}
}

// spoilsSession reports whether a session must be closed after an error. One whose query the server
// refused stays usable, unless a new connection may do better, as after a failover.
func spoilsSession(err error) bool {
	if err == nil {
		return false
	}
	if _, discard := errors.AsType[discardSessionError](err); discard {
		return true
	}
	if _, worded := errors.AsType[wordedError](err); worded || errors.Is(err, backends.ErrBusy) {
		return false
	}
	return errorNumber(err) == 0 || isAway(err) || errorNumber(err) == erMustChangePassword
}

// A discardSessionError has its session closed, because the session may have been left with a lock.
type discardSessionError struct{ error }

func (e discardSessionError) Unwrap() error { return e.error }

// A wordedError already has its cause and cure, so explain leaves it alone. Its session still works.
type wordedError struct{ error }

func (e wordedError) Unwrap() error { return e.error }

func (b *backend) takeSpare() *session {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.spare
	b.spare = nil
	return s
}

// keepAsSpare closes the session if there is a spare one already.
func (b *backend) keepAsSpare(s *session) {
	b.mu.Lock()
	needed := b.spare == nil && !b.closed
	if needed {
		b.spare = s
	}
	b.mu.Unlock()
	if !needed {
		s.close()
	}
}

func (b *backend) closeSpare() {
	if s := b.takeSpare(); s != nil {
		s.close()
	}
}

func (b *backend) discard(s *session) {
	s.close()
	b.noteConnectionFailed()
}

// An access says whether a query may hang, and so must stay off the session of a lock.
type access bool

const (
	reads  access = false
	writes access = true
)

// query runs use on the spare session or on that of a held lock. Until its first write or
// heartbeat, a run reads on its lock's session, so that a run that only reads needs no second
// login. Later it uses that session only if the server refuses it a second one.
func (b *backend) query(ctx context.Context, kind access, use func(context.Context, *session) error) error {
	held := b.heldLock()
	isFirstWrite := held.usable() && kind == writes && !held.reserved.Swap(true)
	if held.usable() && !held.reserved.Load() {
		err := held.query(ctx, use)
		if errorNumber(err) == erLockWaitTimeout {
			held.reserved.Store(true)
		}
		if !isHangUp(err) {
			return b.explain(err)
		}
	}
	select {
	case b.tableTurn <- struct{}{}:
	case <-ctx.Done():
		return b.explain(ctx.Err())
	}
	if isFirstWrite {
		b.logInBeside(ctx, held)
	}
	var connected bool
	err := b.withSpare(ctx, func(s *session) (bool, error) {
		err := use(ctx, s)
		connected = !isHangUp(err)
		return false, err
	})
	<-b.tableTurn
	loginRefused := !connected && errorNumber(err) != 0 && !isAway(err)
	if loginRefused && held.usable() {
		err = held.query(ctx, use)
	}
	return b.explain(err)
}

// logInBeside opens the spare session on the server that has a lock which was just taken. That server
// has been checked, so the session needs no check yet. If this fails, withSpare logs in and reports why.
func (b *backend) logInBeside(ctx context.Context, held *lock) {
	s := b.takeSpare()
	if s == nil {
		s, _ = b.openSession(ctx, held.runIDKey)
	}
	if s != nil {
		s.mariaDB = held.onMariaDB
		b.keepAsSpare(s)
	}
}
