package acquire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/inspect"
	"runlock/guard/system"
)

// A stopper is one call to [StopHolders].
type stopper struct {
	m       system.Machine
	backend backends.Backend
	observe event.Observer

	pending map[int]*eviction     // by slot
	holders []backends.LockStatus // of the pending slots, as last seen
	refusal error                 // of the first holder that could not be asked

	begun              time.Time
	answered           time.Time // when the server last did
	told, toldOfOutage bool
}

// StopHolders asks the holders among the slots of one name to stop, and waits for at most limit until they have let go.
// It rides out an outage of the server. It returns the holders that were asked and are still there.
// A holder that cannot be asked is reported after the others are gone.
func StopHolders(
	ctx context.Context, m system.Machine, backend backends.Backend,
	seen []backends.LockStatus, limit time.Duration, observe event.Observer,
) ([]backends.LockStatus, error) {
	s := &stopper{m: m, backend: backend, observe: observe, pending: map[int]*eviction{}}
	s.begun, s.answered = m.Now(), m.Now()
	for _, slot := range seen {
		s.pending[slot.Slot] = beginEviction(m, backend, backends.ByStop, permitAll)
	}
	name, deadline := seen[0].Name, m.Now().Add(limit)
	first := true
	try := func() (err error) {
		if !first {
			seen, err = inspect.Look(ctx, m, backend, name)
		}
		first = false
		if err != nil {
			return err
		}
		return s.askAll(ctx, seen)
	}
	err := system.Retry(ctx, m, try, func(err error) system.RetryPolicy {
		if !errors.Is(err, backends.ErrBusy) && !errors.Is(err, backends.ErrUnavailable) {
			return system.RetryPolicy{}
		}
		s.tellIfLong(err)
		return system.RetryPolicy{Left: m.Until(deadline), Poll: evictPoll}
	})
	return s.result(cmp.Or(ctx.Err(), err))
}

func permitAll(context.Context, backends.LockStatus) error { return nil }

// askAll returns [backends.ErrBusy] while any holder is worth waiting for.
func (s *stopper) askAll(ctx context.Context, seen []backends.LockStatus) error {
	var away error
	stillPending := map[int]*eviction{}
	s.holders = nil
	for _, holder := range seen {
		eviction := s.pending[holder.Slot]
		// Readers without a record all show as slot 1, one after the other.
		if eviction != nil && eviction.Over(holder) && holder.Unrecorded.Shared && holder.Unrecorded.HeldFor > s.m.Since(s.begun) {
			eviction = beginEviction(s.m, s.backend, backends.ByStop, permitAll)
		}
		if eviction == nil || eviction.Over(holder) {
			continue
		}
		err := eviction.Ask(ctx, holder)
		if err != nil && !errors.Is(err, backends.ErrUnavailable) {
			s.refusal = cmp.Or(s.refusal, err)
			continue
		}
		away = cmp.Or(away, err)
		stillPending[holder.Slot] = eviction
		s.holders = append(s.holders, holder)
	}
	s.pending = stillPending
	if len(s.pending) == 0 {
		return nil
	}
	return cmp.Or(away, backends.ErrBusy)
}

// tellIfLong tells once of a slow holder, and once of a server that stays away.
func (s *stopper) tellIfLong(obstacle error) {
	if errors.Is(obstacle, backends.ErrUnavailable) {
		if !s.toldOfOutage && s.m.Since(s.answered) > event.LongOutageTime {
			s.toldOfOutage = true
			s.observe(event.Event{Step: event.LongOutage, Holders: s.holders, Err: obstacle})
		}
		return
	}
	s.answered = s.m.Now()
	if !s.told && s.pending[s.holders[0].Slot].TakesLong() {
		s.told = true
		s.observe(event.Event{Step: event.StillWaiting, Holders: s.holders})
	}
}

// result turns the error that ended the wait into what [StopHolders] returns.
func (s *stopper) result(err error) (remaining []backends.LockStatus, _ error) {
	stands := false
	for _, eviction := range s.pending {
		stands = stands || eviction.Stands()
	}
	switch {
	case err == nil:
		return nil, s.refusal
	case errors.Is(err, backends.ErrBusy) && stands:
		return s.holders, nil
	case errors.Is(err, backends.ErrBusy):
		return nil, cannotAsk(s.holders[0])
	case stands:
		return nil, fmt.Errorf("%w; the holder may still stop, because the request to stop it stands", err)
	}
	return nil, err
}
