package lock

import (
	"context"
	"errors"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/ability"
	"runlock/guard/event"
	"runlock/guard/system"
)

// putAttempts bounds how often a lease is read again because a write of it was refused for no visible reason.
const putAttempts = 3

// earlyStateLasts is how long the state that was read before the lease was stored is used. If the session is lost
// in that time, the lock looks free, and the run misses a pause that is set then.
const earlyStateLasts = 250 * time.Millisecond

var errLeaseRefused = errors.New("the lock's lease is free, but cannot be taken; check the server's error log")

// A source hands out the leased locks of one name.
type source struct {
	m       system.Machine
	backend *ability.Set
	store   backends.LeaseStore
	plain   Plain
	observe event.Observer
	watch   watch
}

// SourceFor returns where a run takes the locks of one name from: leased ones if the backend keeps
// leases, and else its plain ones.
func SourceFor(m system.Machine, backend *ability.Set, observe event.Observer) Source {
	plain := Plain{Machine: m, Backend: backend}
	store := backend.LeaseStore()
	if store == nil {
		return plain
	}
	return &source{
		m:       m,
		backend: backend,
		store:   store,
		plain:   plain,
		observe: observe,
		watch:   watch{m: m, backend: backend, seen: map[int]observation{}},
	}
}

// KnownBusy looks at the leases that were in the way before. A run that took the session for each look
// would keep a holder that has lost its own from getting it back.
func (s *source) KnownBusy(ctx context.Context, name string) (map[int]error, error) {
	// On a single server a live holder soon has its session again, and then there is a queue to join.
	slots := s.watch.slots(s.backend.SessionIsProof())
	if len(slots) == 0 {
		return nil, nil
	}
	read := func(ctx context.Context) ([]backends.Lease, error) { return s.store.Leases(ctx, name) }
	leases, err := system.Bounded(ctx, s.m, system.AnswerTime, read)
	if err != nil {
		return nil, err
	}
	if !s.backend.SessionIsProof() { // each attempt would only read the same leases again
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

func (s *source) Take(ctx context.Context, attempt Attempt) (Lock, error) {
	session, err := s.takeSession(ctx, attempt)
	if errors.Is(err, backends.ErrBusy) {
		s.watch.forget(attempt.Slot)
	}
	if err != nil {
		return nil, err
	}
	taken, err := s.addLease(ctx, attempt, session)
	if err != nil {
		LetGo(s.m, session)
	}
	return taken, err
}

func (s *source) takeSession(ctx context.Context, attempt Attempt) (backends.Lock, error) {
	if s.backend.Sessions == nil {
		return noSession{}, nil
	}
	return s.plain.TakeOwn(ctx, attempt)
}

// addLease adds the lease to a session, or decides that the session is enough.
func (s *source) addLease(ctx context.Context, attempt Attempt, session backends.Lock) (Lock, error) {
	l := newLeasedLock(s, attempt.Claim, session)
	err := l.takeLease(ctx, attempt)
	if err == nil {
		s.watch.forget(attempt.Slot)
		return l, nil
	}
	// A backup or a full disk stops no job where the session alone keeps other runs out.
	unwritten, isUnwritten := errors.AsType[*writeError](err)
	if !isUnwritten || !s.backend.SessionIsProof() {
		return nil, err
	}
	if err := s.backend.Sessions.KeepWithoutLease(ctx, session); err != nil {
		return nil, err
	}
	s.observe(event.Event{Step: event.LeaseFailed, Slot: attempt.Slot, Err: unwritten.error})
	return l, nil // its renewals take the lease as soon as they can
}

// A writeError means that the lease was seen to be nobody else's, but could not be written.
type writeError struct{ error }

func (e *writeError) Unwrap() error { return e.error }

// takeLease returns a [writeError], or why this run is not to have the lease.
func (l *leasedLock) takeLease(ctx context.Context, attempt Attempt) error {
	var first backends.Lease
	for try := range putAttempts {
		stored, state, err := l.readWithState(ctx, attempt)
		if err != nil {
			return err
		}
		read := l.m.Now()
		if try == 0 {
			first = stored
		}
		if err := l.checkVacant(stored, first); err != nil {
			return err
		}
		if attempt.Veto != nil {
			if err := attempt.Veto(ctx, attempt.Key); err != nil {
				return err
			}
		}
		err = l.putFirst(ctx, stored, attempt.FinishBy)
		if err == nil {
			if l.m.Since(read) < earlyStateLasts {
				l.state = state
			}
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

// readWithState reads the lease, and if it can the rest of the lock's state with it. That stays true until the
// lease is taken only if the session keeps others out, and the last holder has ended its lease after its last write.
func (l *leasedLock) readWithState(ctx context.Context, attempt Attempt) (backends.Lease, *backends.State, error) {
	backend := l.source.backend
	if attempt.Notes != nil && backend.StateReader != nil && backend.SessionIsProof() {
		state, err := backend.StateReader.ReadState(ctx, attempt.Key, attempt.Notes)
		if err == nil && state.Lease.Run == "" {
			return state.Lease, &state, nil
		}
	}
	stored, err := l.read(ctx)
	return stored, nil, err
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
	if l.source.backend.SessionIsProof() {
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
