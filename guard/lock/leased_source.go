package lock

import (
	"context"
	"errors"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/system"
)

// putAttempts bounds how often a lease is read again because a write of it was refused for no visible reason.
const putAttempts = 3

var errLeaseRefused = errors.New("the lock's lease is free, but cannot be taken; check the server's error log")

// A leasedSource hands out the leased locks of one name.
type leasedSource struct {
	m        system.Machine
	backend  backends.Backend
	leaser   backends.Leaser
	sessions backends.Sessions // nil if the lease is the whole lock
	observe  event.Observer
	watch    watch
}

func newLeasedSource(m system.Machine, backend backends.Backend, observe event.Observer) *leasedSource {
	s := &leasedSource{m: m, backend: backend, leaser: backend.(backends.Leaser), observe: observe}
	s.sessions, _ = backend.(backends.Sessions)
	s.watch = watch{m: m, backend: backend, seen: map[int]observation{}}
	return s
}

// leases reads those of a name, unless the run has just seen them.
func (s *leasedSource) leases(ctx context.Context, name string, seen *backends.State) ([]backends.Lease, error) {
	if seen != nil {
		return seen.Leases, nil
	}
	return backends.ReadLeases(ctx, s.backend, name)
}

// KnownBusy looks at the leases that were in the way before. A run that took the session for each look
// would keep a holder that has lost its own from getting it back.
func (s *leasedSource) KnownBusy(ctx context.Context, name string, seen *backends.State) (map[int]error, error) {
	// On a single server a live holder soon has its session again, and then there is a queue to join.
	slots := s.watch.slots(SessionIsProof(s.backend))
	if len(slots) == 0 && (seen == nil || SessionIsProof(s.backend)) {
		return nil, nil
	}
	read := func(ctx context.Context) ([]backends.Lease, error) { return s.leases(ctx, name, seen) }
	leases, err := system.Bounded(ctx, s.m, system.AnswerTime, read)
	if err != nil {
		return nil, err
	}
	if !SessionIsProof(s.backend) { // each attempt would only read the same leases again
		for _, l := range leases {
			if l.ProcessID != s.m.ProcessID() { // an unanswered write may have left this run's own
				slots = append(slots, l.Slot)
			}
		}
		slices.Sort(slots)
		slots = slices.Compact(slots)
	}
	busy := map[int]error{}
	for _, slot := range slots {
		if err := s.watch.judge(slot, leaseOf(leases, slot)); err != nil {
			busy[slot] = err
		}
	}
	return busy, nil
}

func (s *leasedSource) Take(ctx context.Context, attempt Attempt) (Lock, error) {
	l := newLeasedLock(s, attempt.Claim)
	take := l.takeLease
	if s.sessions != nil && !attempt.IsReader() {
		take = l.takeSessionAndLease
	}
	if err := take(ctx, attempt); err != nil {
		return nil, err
	}
	return l, nil
}

// takeSessionAndLease lets the session go if the run is not to have the lock.
func (l *leasedLock) takeSessionAndLease(ctx context.Context, attempt Attempt) error {
	held, err := l.source.sessions.Lock(ctx, attempt.Claim, attempt.MaxWait)
	if errors.Is(err, backends.ErrBusy) {
		l.source.watch.forget(attempt.Slot)
	}
	if err != nil {
		return err
	}
	l.session = &session{source: l.source, claim: l.claim, term: l.timing.Lease, held: held}
	if attempt.Seen != nil && leaseOf(attempt.Seen.Leases, attempt.Slot).Run != "" {
		attempt.Seen = nil // that run may have ended its lease just before it let the session go
	}
	err = l.takeLease(ctx, attempt)
	// A backup or a full disk stops no job where the session alone keeps other runs out.
	if unwritten, ok := errors.AsType[*writeError](err); ok && SessionIsProof(l.source.backend) {
		err = l.goOnWithoutLease(ctx, held, unwritten.error)
	}
	if err != nil {
		LetGo(l.m, held)
	}
	return err
}

// goOnWithoutLease reads the lease first. What the run saw before it had the session proves nothing, since no
// write has confirmed it. The lock's renewals take the lease as soon as they can.
func (l *leasedLock) goOnWithoutLease(ctx context.Context, held backends.Lock, cause error) error {
	stored, err := l.read(ctx, nil)
	if err != nil {
		return err
	}
	if err := l.checkVacant(stored, stored); err != nil {
		return err
	}
	if err := l.source.sessions.KeepWithoutLease(ctx, held); err != nil {
		return err
	}
	l.source.observe(event.Event{Step: event.LeaseFailed, Slot: l.claim.Slot, Err: cause})
	return nil
}

// A writeError means that the lease was seen to be nobody else's, but could not be written.
type writeError struct{ error }

func (e *writeError) Unwrap() error { return e.error }

// takeLease returns a [writeError], or why this run is not to have the lease.
func (l *leasedLock) takeLease(ctx context.Context, attempt Attempt) error {
	var first backends.Lease
	var firstIsFinal bool
	for range putAttempts {
		stored, err := l.read(ctx, attempt.Seen)
		if err != nil {
			return err
		}
		if !firstIsFinal {
			first = stored
		}
		// A run that has come and gone before this one had the session is no holder.
		firstIsFinal = attempt.Seen == nil || l.session == nil
		attempt.Seen = nil
		if err := l.checkVacant(stored, first); err != nil {
			return err
		}
		err = l.putFirst(ctx, stored, attempt.FinishBy)
		if err == nil {
			l.source.watch.forget(attempt.Slot)
			return nil
		}
		if failover, ok := errors.AsType[*backends.FailoverWait](err); ok {
			return &Leased{Stale: true, Unseen: true, Ends: l.m.Wall().Add(failover.Left)}
		}
		if !errors.Is(err, backends.ErrBusy) {
			return &writeError{err}
		}
	}
	return errLeaseRefused
}

// checkVacant returns [backends.ErrBusy] if the stored lease keeps this run out.
func (l *leasedLock) checkVacant(stored, firstSeen backends.Lease) error {
	switch {
	case stored.Run == l.claim.Run:
		return nil
	case stored.Fence > firstSeen.Fence: // a lower one was set back by a failover
		return &Leased{} // another run was quicker
	}
	return l.source.watch.judge(l.claim.Slot, stored)
}

// putFirst does not wait long for a lease that the run can start without.
func (l *leasedLock) putFirst(ctx context.Context, over backends.Lease, finishBy time.Time) error {
	limit := system.AnswerTime
	if slotHasSessionAsProof(l.source.backend, l.claim.Key) {
		limit = system.StoreTime
	}
	if !finishBy.IsZero() && ctx.Err() == nil {
		ctx = context.WithoutCancel(ctx)
		limit = min(limit, l.m.Until(finishBy))
	}
	ctx, cancel := l.m.WithTimeout(ctx, limit)
	defer cancel()
	return l.put(ctx, over)
}

// leaseOf returns a zero lease if the slot has none.
func leaseOf(leases []backends.Lease, slot int) backends.Lease {
	i := slices.IndexFunc(leases, func(l backends.Lease) bool { return l.Slot == slot })
	if i < 0 {
		return backends.Lease{}
	}
	return leases[i]
}
