package acquire

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"runlock/backends"
	"runlock/guard/inspect"
	"runlock/guard/lock"
)

// This file keeps readers and writers apart. A run looks for its rivals before it takes a slot, so that it
// makes none of them skip, and again once it has one, which is what makes it safe.

// checkRivals returns [backends.ErrRival] if the run cannot use a slot now. seen is as in a [lock.Attempt].
func (a *Acquirer) checkRivals(ctx context.Context, seen *backends.State) error {
	rivals, err := a.source.Rivals(ctx, a.store.FirstKey(), seen)
	if err != nil {
		return err
	}
	hasHolder := rivals.Busy() != nil
	for slot, busy := range rivals {
		if !hasHolder {
			_, busy = inspect.CheckSurvivor(ctx, a.m, a.backend, a.claim(slot).Key)
		}
		switch {
		case busy == nil:
		case !errors.Is(busy, backends.ErrBusy):
			return busy
		case !lock.IsStale(busy) && (a.Slots > 1 || a.Shared && slot > 1):
			return a.errMixedKinds()
		}
		rivals[slot] = busy
	}
	a.metRival = rivals.Busy() != nil
	return rivals.Busy()
}

func (a *Acquirer) errMixedKinds() error {
	return fmt.Errorf("lock %q is used both with --slots and as a shared lock, which cannot be; give one of them another name", a.Name)
}

// checkWritersKind is for a reader that has met a writer. In slot 1, a run with --slots looks like any other.
func (a *Acquirer) checkWritersKind(ctx context.Context, busy error) error {
	if !a.Shared || a.knowsWritersKind || !errors.Is(busy, backends.ErrRival) {
		return nil
	}
	a.knowsWritersKind = true
	if a.store.HasSlotsGiven(ctx) {
		return a.errMixedKinds()
	}
	return nil
}

// takeReaderSlot tries the first slot first, and then picks among twice as many each time. So a few readers
// use the same few slots, and a crowd does not fight over each in turn.
func (a *Acquirer) takeReaderSlot(ctx context.Context, seen *backends.State) (Grant, error) {
	var untried []int
	for slot := backends.FirstReader; slot <= backends.LastReader; slot++ {
		untried = append(untried, slot)
	}
	var busy error
	for choices := 1; len(untried) > 0; choices = min(2*choices, len(untried)) {
		i := int(a.m.Random() % uint64(choices))
		grant, err := a.take(ctx, lock.Attempt{Claim: a.claim(untried[i]), Seen: seen})
		if !errors.Is(err, backends.ErrBusy) || errors.Is(err, backends.ErrRival) || isAfterFailover(err) {
			return grant, err
		}
		if !lock.IsStale(busy) {
			busy = err
		}
		untried = slices.Delete(untried, i, i+1)
	}
	return Grant{}, busy
}

// yieldsToWriter reports whether a reader must let a waiting writer go first. One that is part of another
// reader's job must not, since the writer waits for that job.
func (a *Acquirer) yieldsToWriter(ctx context.Context) bool {
	if !a.heedsQueue() || !a.queue.member.HasWriterAhead() {
		return false
	}
	if !inspect.InJob(a.m) {
		return true
	}
	seen, _ := inspect.Look(ctx, a.m, a.backend, a.Name)
	readers := slices.DeleteFunc(seen, func(s backends.LockStatus) bool { return !s.Held || !s.IsReader() })
	return !inspect.HeldForCaller(ctx, a.m, a.backend, readers, 1)
}

// InTheWay returns the holders among the slots of the name that keep this run out, oldest first.
func (a *Acquirer) InTheWay(seen []backends.LockStatus) []backends.LockStatus {
	holders := inspect.Holders(seen, a.Slots, a.m.Wall())
	if a.Shared && len(holders) < backends.MaxReaders {
		return slices.DeleteFunc(holders, func(s backends.LockStatus) bool { return s.IsReader() || s.Unrecorded.Shared })
	}
	return holders
}

// CheckNotNested fails if the holders in the way include the very job that this runlock is part of.
func (a *Acquirer) CheckNotNested(ctx context.Context, holders []backends.LockStatus) error {
	if a.Shared {
		holders = slices.DeleteFunc(slices.Clone(holders), backends.LockStatus.IsReader)
	}
	return inspect.CheckNested(ctx, a.m, a.backend, holders, a.Slots)
}
