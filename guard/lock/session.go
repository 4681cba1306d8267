package lock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"runlock/backends"
	"runlock/guard/system"
)

var errSessionSilent = fmt.Errorf("the server gives %w", backends.ErrNoAnswer)

// A session is the part of a leased lock that goes with a connection. A check of it may hang for a whole
// term, so it runs beside the lease's renewals.
type session struct {
	source *leasedSource
	claim  backends.Claim
	term   time.Duration

	held  backends.Lock // nil while there is none, or check has it
	check *sessionCheck
}

// A sessionCheck renews the session, or takes a new one.
type sessionCheck struct {
	begun  time.Time
	cancel context.CancelFunc
	done   chan struct{}

	// These may be read once done is closed.
	held backends.Lock
	gone error // why the old session was given up
	err  error
}

func (s *session) checking() bool { return s.check != nil }

// beginCheck gives a failed session up only if the lease covers the job. If not, the session may be
// all that keeps others out.
func (s *session) beginCheck(covered bool) {
	m := s.source.m
	ctx, cancel := m.WithTimeout(context.Background(), s.term)
	check := &sessionCheck{begun: m.Now(), cancel: cancel, done: make(chan struct{}), held: s.held}
	s.check, s.held = check, nil
	go func() {
		defer close(check.done)
		defer cancel()
		s.runCheck(ctx, check, covered)
	}()
}

func (s *session) runCheck(ctx context.Context, check *sessionCheck, covered bool) {
	if check.held != nil {
		check.err = check.held.Renew(ctx)
		if check.err == nil || !covered {
			return
		}
		_ = check.held.Release(ctx)
	}
	check.gone = cmp.Or(check.err, errors.New("its connection to the server was lost"))
	check.held, check.err = nil, check.gone
	if covered {
		ctx, cancel := s.source.m.WithTimeout(ctx, system.AnswerTime)
		defer cancel()
		check.held, check.err = s.source.sessions.Lock(ctx, s.claim, 0)
	}
}

// awaitCheck returns nil if the check is not done in time. It then goes on.
func (s *session) awaitCheck(ctx context.Context, timeout time.Duration) *sessionCheck {
	ctx, cancel := s.source.m.WithTimeout(ctx, timeout)
	defer cancel()
	check := s.check
	select {
	case <-check.done:
		s.held, s.check = check.held, nil
		return check
	case <-ctx.Done():
		return nil
	}
}

func (s *session) abandonCheck() { s.check.cancel() }

func (s *session) release(ctx context.Context) error {
	if check := s.check; check != nil {
		defer context.AfterFunc(ctx, check.cancel)()
		<-check.done
		s.held, s.check = check.held, nil
	}
	held := s.held
	if held == nil {
		return nil
	}
	s.held = nil
	return held.Release(ctx)
}
