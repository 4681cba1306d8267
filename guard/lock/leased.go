package lock

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/system"
)

var (
	errLeaseTaken   = &Taken{Reason: "another run has taken its lease"}
	errSessionTaken = &Taken{Reason: "its connection was lost, and a client without lease support took the lock"}
)

// interval is the time between heartbeats. An outage of half the term has then ended by 7/12, which
// leaves time to reconnect. It is also under a tenth of the term, so a lease that is one renewal
// behind still outlasts the job.
func interval(term time.Duration) time.Duration { return min(term/12, LongestInterval) }

// A leasedLock is a lease and a session. The package comment says when either proves that the lock is held.
type leasedLock struct {
	m       system.Machine
	source  *leasedSource
	claim   backends.Claim
	timing  Timing
	session *session // nil for a reader, and on a backend without sessions

	fence    uint64    // zero until a write of the lease has been sent
	leased   time.Time // when the last answered write of the lease was sent
	proven   time.Time // when the last successful Renew was called
	gap      bool      // the session is a new one, and Renew has not reported that yet
	released bool

	// outage is the latest sign of one, until all is well again.
	outage atomic.Pointer[error]
}

func newLeasedLock(s *leasedSource, claim backends.Claim) *leasedLock {
	term := s.backend.Terms().Lease
	return &leasedLock{
		m:      s.m,
		source: s,
		claim:  claim,
		timing: Timing{Lease: term, Interval: interval(term)},
		proven: s.m.Now(),
	}
}

func (l *leasedLock) Traits() Traits {
	traits := Traits{Timing: l.timing, OutlastsOutage: true}
	if !l.leased.IsZero() {
		traits.Fence = l.fence
	}
	return traits
}

// answerTime is how long to wait for one answer before another connection is tried.
func (l *leasedLock) answerTime() time.Duration {
	return max(l.timing.Interval, min(l.timing.Lease/4, time.Second))
}

// Renew keeps trying until one of the proofs is renewed, the lock is lost for certain, or ctx ends.
func (l *leasedLock) Renew(ctx context.Context) (gap bool, err error) {
	called := l.m.Now()
	var lost bool
	try := func() (err error) {
		lost, err = l.renewOnce(ctx, called)
		return err
	}
	err = system.Retry(ctx, l.m, try, func(cause error) system.RetryPolicy {
		if lost {
			return system.RetryPolicy{}
		}
		l.noteOutage(cause)
		return system.RetryPolicy{Left: system.NoLimit, Poll: min(l.timing.Interval/4, system.DefaultPoll)}
	})
	if err == nil && l.claim.IsReader() {
		err = l.checkWriter(ctx)
	}
	if err != nil {
		return false, err
	}
	l.proven = called
	gap, l.gap = l.gap, false
	return gap, nil
}

// renewOnce returns nil if a proof was renewed. Unless the lock is lost, an error is worth another try.
func (l *leasedLock) renewOnce(ctx context.Context, called time.Time) (lost bool, err error) {
	leaseErr := l.renewLease(ctx)
	if errors.Is(leaseErr, errLeaseTaken) {
		return true, leaseErr
	}
	var sessionErr error
	if l.session != nil {
		sessionErr = l.checkSession(ctx, called, leaseErr == nil)
	}
	if errors.Is(sessionErr, backends.ErrBusy) && !errors.Is(sessionErr, backends.ErrPassing) {
		return true, errSessionTaken
	}
	provenBySession := sessionErr == nil && slotHasSessionAsProof(l.source.backend, l.claim.Key)
	if leaseErr == nil || provenBySession {
		if sessionErr == nil {
			l.noteRecovery()
		}
		return false, nil
	}
	sessionGone := sessionErr != nil && !errors.Is(sessionErr, errSessionSilent)
	if sessionGone && !l.covered() {
		return true, sessionErr
	}
	return false, leaseErr
}

// Fresh spares a short job a second write of its lease. It takes an unbroken session to show
// that no failover has set the lease back.
func (l *leasedLock) Fresh() bool {
	if l.session == nil {
		return false
	}
	now := l.m.Now()
	if now.Sub(l.leased) >= l.timing.Interval/2 {
		return false
	}
	err := l.checkSession(context.Background(), now, false)
	return err == nil && !l.gap
}

// covered reports whether the lease lasts until the job would be killed. It does not once the session
// alone has been the proof for a while.
func (l *leasedLock) covered() bool {
	if l.leased.IsZero() {
		return false
	}
	leaseEnds := l.leased.Add(l.timing.Lease)
	jobKilled := l.proven.Add(l.timing.KillAfter())
	return !leaseEnds.Before(jobKilled)
}

// checkSession returns nil if the session has answered a check that was begun since the given time.
func (l *leasedLock) checkSession(ctx context.Context, since time.Time, leaseRenewed bool) error {
	overdue := l.session.checking()
	timeout := l.answerTime()
	switch {
	case !overdue:
		l.session.beginCheck(l.covered())
	case !leaseRenewed:
		timeout = time.Millisecond // the time is better spent on the lease
	}
	check := l.session.awaitCheck(ctx, timeout)
	if check == nil {
		if overdue && leaseRenewed {
			l.session.abandonCheck() // other connections get through, so this one is dead
		}
		return errSessionSilent
	}
	if check.gone != nil {
		l.noteOutage(check.gone)
		l.gap = true
	}
	if check.begun.Before(since) {
		return l.checkSession(ctx, since, leaseRenewed)
	}
	return check.err
}

// renewLease also takes a lease that could not be written before, or that a failover has set back.
func (l *leasedLock) renewLease(ctx context.Context) error {
	ctx, cancel := l.m.WithTimeout(ctx, l.answerTime())
	defer cancel()
	if l.fence != 0 {
		err := l.put(ctx, backends.Lease{Claim: l.claim, Fence: l.fence})
		if !errors.Is(err, backends.ErrBusy) {
			return err
		}
	}
	stored, err := l.read(ctx, nil)
	if err != nil {
		return err
	}
	hadLease := !l.leased.IsZero()
	switch {
	case stored.Run == l.claim.Run: // still this run's, so it only needs renewing
	case hadLease && stored.Fence >= l.fence:
		return errLeaseTaken
	case !hadLease && l.source.watch.judge(l.claim.Slot, stored) != nil:
		return errors.New("an earlier run's lease has not ended")
	}
	return l.put(ctx, stored)
}

func (l *leasedLock) read(ctx context.Context, seen *backends.State) (backends.Lease, error) {
	leases, err := l.source.leases(ctx, l.claim.Name, seen)
	return leaseOf(leases, l.claim.Slot), err
}

// put writes this run's lease over the given one.
func (l *leasedLock) put(ctx context.Context, over backends.Lease) error {
	switch {
	case over.Run == l.claim.Run:
		l.fence = over.Fence
	case over.Fence >= l.fence:
		// The fence is at least the time, so it also grows after the stored one was deleted or set back.
		l.fence = max(over.Fence+1, uint64(max(0, l.m.Wall().UnixMilli())))
	}
	own := backends.Lease{Claim: l.claim, ProcessID: l.m.ProcessID(), Fence: l.fence, Term: l.timing.Lease}
	sent := l.m.Now()
	if err := l.source.leaser.PutLease(ctx, own, over); err != nil {
		return err
	}
	l.leased = sent
	return nil
}

func (l *leasedLock) noteOutage(cause error) {
	earlier := l.outage.Swap(&cause)
	if earlier == nil {
		l.source.observe(event.Event{Step: event.Outage, Slot: l.claim.Slot, Err: cause})
	}
}

func (l *leasedLock) noteRecovery() {
	earlier := l.outage.Swap(nil)
	if earlier != nil {
		l.source.observe(event.Event{Step: event.Recovered, Slot: l.claim.Slot})
	}
}

func (l *leasedLock) Outage() error {
	if cause := l.outage.Load(); cause != nil {
		return *cause
	}
	return nil
}

func (l *leasedLock) Watch(ctx context.Context) {
	if l.session == nil || l.session.held == nil {
		<-ctx.Done()
		return
	}
	l.session.held.Watch(ctx)
}

// Retake frees only the old session, since the new lock has taken the lease over.
func (l *leasedLock) Retake(ctx context.Context) (Lock, error) {
	next, err := TakeUnlessRival(ctx, l.m, l.source, l.claim)
	if err != nil {
		return nil, err
	}
	l.released = true
	_ = releaseInTime(l.m, l.releaseSession)
	return next, nil
}

// Release ends the lease first, so that the next in the queue finds none.
func (l *leasedLock) Release(ctx context.Context) error {
	if l.released {
		return nil
	}
	l.released = true
	leaseErr := l.endLease(ctx)
	sessionErr := l.releaseSession(ctx)
	return cmp.Or(sessionErr, leaseErr)
}

func (l *leasedLock) releaseSession(ctx context.Context) error {
	if l.session == nil {
		return nil
	}
	return l.session.release(ctx)
}

func (l *leasedLock) endLease(ctx context.Context) error {
	if l.fence == 0 {
		return nil
	}
	ctx, cancel := l.m.WithTimeout(ctx, system.ReleaseTime*3/4) // the rest is for the session
	defer cancel()
	return l.source.leaser.EndLease(ctx, l.claim)
}
