package lock

import (
	"context"
	"errors"
	"fmt"

	"runlock/backends"
	"runlock/guard/system"
)

// Readers and writers have different slots, so no lock keeps them apart by itself. Each takes its own slot
// first, and then looks for holders of the other kind, its rivals. Of two that come at once, at least
// one sees the other, and lets go.

// Rivals has each rival slot that was ever used. Its value is nil, or the [backends.ErrBusy] of its holder.
type Rivals map[int]error

// Busy returns the error of a holder, if there is one. A holder that is alive comes before one that may be dead.
func (r Rivals) Busy() (busy error) {
	for _, err := range r {
		if err != nil && (busy == nil || IsStale(busy)) {
			busy = err
		}
	}
	if busy == nil {
		return nil
	}
	return rivalError{busy}
}

// A rivalError is a [backends.ErrRival] that still tells of the rival's lease.
type rivalError struct{ error }

func (e rivalError) Unwrap() []error { return []error{e.error, backends.ErrRival} }

// IsStale reports whether a lock is busy only by the lease of a run that may be dead.
func IsStale(err error) bool {
	leased, ok := errors.AsType[*Leased](err)
	return ok && leased.Stale
}

// RivalsQuery returns what must be read for [Source.Rivals].
func RivalsQuery(backend backends.Backend, key backends.Key) backends.Query {
	leased := StoresLeases(backend)
	return backends.Query{Key: key, Leases: leased, Rivals: !leased}
}

// readRivals reads nothing if the run has just done so, or if the backend can have no readers.
func readRivals(
	ctx context.Context, m system.Machine, backend backends.Backend, key backends.Key, seen *backends.State,
) (backends.State, error) {
	switch {
	case seen != nil:
		return *seen, nil
	case backend.Terms().NoStore != nil:
		return backends.State{}, nil
	}
	return system.Bounded(ctx, m, system.AnswerTime, func(ctx context.Context) (backends.State, error) {
		return backend.Read(ctx, RivalsQuery(backend, key))
	})
}

func (s plainSource) Rivals(ctx context.Context, key backends.Key, seen *backends.State) (Rivals, error) {
	state, err := readRivals(ctx, s.m, s.backend, key, seen)
	rivals := Rivals{}
	for slot, held := range state.Rivals {
		rivals[slot] = nil
		if held {
			rivals[slot] = backends.ErrBusy
		}
	}
	return rivals, err
}

func (s *leasedSource) Rivals(ctx context.Context, key backends.Key, seen *backends.State) (Rivals, error) {
	state, err := readRivals(ctx, s.m, s.backend, key, seen)
	if err != nil {
		return nil, err
	}
	slots := s.watch.slots(false) // a lease that was seen before may have vanished
	for _, l := range state.Leases {
		slots = append(slots, l.Slot)
	}
	rivals := Rivals{}
	for _, slot := range slots {
		if _, judged := rivals[slot]; key.HasRival(slot) && !judged {
			rivals[slot] = s.judgeRival(slot, leaseOf(state.Leases, slot))
		}
	}
	if !key.IsReader() || s.sessions == nil {
		return rivals, nil
	}
	// A writer may have only its session. A reader always has a lease.
	sessions, err := system.Bounded(ctx, s.m, system.AnswerTime, func(ctx context.Context) ([]backends.LockStatus, error) {
		return s.backend.Inspect(ctx, key.Name)
	})
	for _, session := range sessions {
		if session.Held && key.HasRival(session.Slot) {
			rivals[session.Slot] = backends.ErrBusy
			s.watch.forget(session.Slot)
		}
	}
	return rivals, err
}

// judgeRival does not count a lease that was ended while this run watched it. Its run may have given way to this one.
func (s *leasedSource) judgeRival(slot int, stored backends.Lease) error {
	busy := s.watch.judge(slot, stored)
	if !IsStale(busy) && !InForce(s.m, stored) {
		return nil
	}
	return busy
}

// TakeUnlessRival is for a caller that does not look for rivals itself. It does not wait.
func TakeUnlessRival(ctx context.Context, m system.Machine, source Source, claim backends.Claim) (Lock, error) {
	taken, err := source.Take(ctx, Attempt{Claim: claim})
	if err != nil {
		return nil, err
	}
	rivals, err := source.Rivals(ctx, claim.Key, nil)
	if err == nil {
		err = rivals.Busy()
	}
	if err != nil {
		LetGo(m, taken)
		return nil, err
	}
	return taken, nil
}

// checkWriter is for a reader's heartbeat. A writer gets in beside it if a lease was lost with a failover
// or a restore, or if the writer's release knows no readers. One that has written its record has not seen
// the reader, and so will not let go.
func (l *leasedLock) checkWriter(ctx context.Context) error {
	ctx, cancel := l.m.WithTimeout(ctx, l.answerTime())
	defer cancel()
	first := backends.Key{Name: l.claim.Name, Slot: 1}
	leases, _ := backends.ReadLeases(ctx, l.source.backend, first.Name) // else the next heartbeat tells
	writer := leaseOf(leases, first.Slot)
	if !InForce(l.m, writer) {
		return nil
	}
	record, err := backends.ReadRecord(ctx, l.source.backend, first)
	if err != nil || record.Run != writer.Run {
		return nil
	}
	return &Taken{Reason: fmt.Sprintf("a run on %s has taken it for itself alone", record.Host)}
}
