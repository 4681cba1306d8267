package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/inspect"
	"runlock/guard/lock"
	"runlock/guard/system"
)

// Forget removes all that is stored for a free lock. It holds each slot meanwhile, so no run is under way there.
func Forget(ctx context.Context, backend backends.Backend, name string) error {
	return forget(ctx, system.On(nil), backend, name)
}

func forget(ctx context.Context, m system.Machine, backend backends.Backend, name string) error {
	if err := backend.Terms().NoStore; err != nil {
		return fmt.Errorf("there is nothing to forget: %w", err)
	}
	if err := checkKnown(ctx, m, backend, name); err != nil {
		return err
	}
	seen, err := inspect.Confirmed(ctx, m, backend, name)
	if err != nil {
		return err
	}
	errHeld := fmt.Errorf("lock %q is held, and only a free lock can be forgotten; wait for it, or use runlock stop", name)
	slots := []int{1}
	for _, s := range seen {
		if s.Held {
			return errHeld
		}
		slots = append(slots, s.Slot)
	}
	for _, slot := range slices.Backward(slices.Compact(slots)) {
		claim := backends.Claim{Key: backends.Key{Name: name, Slot: slot}, Run: newRunID(m)}
		err := system.BoundedDo(ctx, m, system.AnswerTime, func(ctx context.Context) error { return erase(ctx, m, backend, claim) })
		if errors.Is(err, backends.ErrBusy) {
			return errHeld
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func erase(ctx context.Context, m system.Machine, backend backends.Backend, claim backends.Claim) error {
	held, err := lock.TakeUnlessRival(ctx, m, lock.SourceFor(m, backend, func(event.Event) {}), claim)
	if err != nil {
		return err
	}
	defer lock.LetGo(m, held)
	ctx, cancel := m.WithTimeout(ctx, held.Traits().SilentAfter()) // nothing renews the lock
	defer cancel()
	return backend.Erase(ctx, claim)
}
