package acquire

import (
	"context"
	"errors"
	"time"

	"runlock/backends"
	"runlock/guard/inspect"
	"runlock/guard/lock"
	"runlock/guard/system"
)

// slotsAskedFor is the most slots that a waiter asks for one by one.
const slotsAskedFor = 4

var errGoneAtOnce = errors.New("the lock was gone as soon as it was taken; " +
	"check the server or the mount, or raise --lease")

func isAfterFailover(err error) bool {
	leased, ok := errors.AsType[*lock.Leased](err)
	return ok && leased.Unseen
}

// takeFreeSlot tries each slot from the given one on, once. If all are busy, it returns the error of the
// first that may be leased to a dead run.
func (a *Acquirer) takeFreeSlot(ctx context.Context, first int, seen *backends.State) (Grant, error) {
	if first > a.Slots {
		return Grant{}, backends.ErrBusy
	}
	knownBusy, err := a.knownBusy(ctx, seen)
	if err != nil {
		return Grant{}, err
	}
	var busy error
	for slot := first; slot <= a.Slots; slot++ {
		var grant Grant
		err := knownBusy[slot]
		if err == nil {
			grant, err = a.take(ctx, lock.Attempt{Claim: a.claim(slot), Seen: seen})
		}
		if !errors.Is(err, backends.ErrBusy) {
			return grant, err
		}
		if !lock.IsStale(busy) {
			busy = err
		}
		if knownBusy == nil && slot == first && a.Slots > slotsAskedFor { // that attempt may have shown a quicker way
			knownBusy, _ = a.source.KnownBusy(ctx, a.Name, seen)
		}
	}
	return Grant{}, busy
}

// knownBusy returns the slots that are not worth an attempt. For a waiter with many slots, one look at all of them costs
// less than to ask for each. Its last attempt does ask, so that a run which gives up has always met real holders.
// So does one in each lease, since only that finds a lease which nobody renews but which does not end.
func (a *Acquirer) knownBusy(ctx context.Context, seen *backends.State) (map[int]error, error) {
	lease := a.backend.Terms().Lease
	askingIsDue := a.waitLeft() <= 0 || (lease > 0 && a.m.Since(a.askedAll) >= lease)
	if a.Slots <= slotsAskedFor || a.attempts.obstacle != holder || askingIsDue {
		a.askedAll = a.m.Now()
		return a.source.KnownBusy(ctx, a.Name, seen)
	}
	holders, _ := a.holders(ctx) // without them, each slot is asked for
	busy := map[int]error{}
	for _, h := range holders {
		busy[h.Slot] = backends.ErrBusy
	}
	return busy, nil
}

// block waits inside the backend, which hands the lock over as soon as it is free. It ends with an
// ordinary attempt, so that a run which gives up has always met a real holder.
func (a *Acquirer) block(ctx context.Context) (Grant, error) {
	a.queue.yieldedTo = 0 // those who were ahead when this attempt began have gone
	a.attempts.hasWaited.Store(true)
	begun := a.m.Now()
	timeout := a.blockTime()
	grant, err := a.take(ctx, lock.Attempt{Claim: a.claim(1), MaxWait: timeout})
	a.attempts.blocked = a.m.Since(begun) >= system.DefaultPoll
	// A run that was suspended finds its time over, although the backend is sound.
	overslept := err != nil && !errors.Is(err, backends.ErrUnavailable) && a.m.Since(begun)-timeout >= system.AnswerTime
	if errors.Is(err, backends.ErrBusy) || errors.Is(err, errGoneAtOnce) || overslept {
		return a.takeFreeSlot(ctx, 1, nil)
	}
	return grant, err
}

// lockMayOutliveProcess is true if a signal that ended runlock now would leave the lock taken for a lease.
func (a *Acquirer) lockMayOutliveProcess() bool {
	terms := a.backend.Terms()
	return terms.Lease > 0 && terms.NoStore == nil
}

// take makes one attempt on one slot.
func (a *Acquirer) take(ctx context.Context, attempt lock.Attempt) (Grant, error) {
	claim := attempt.Claim
	// First, because taking the lock for a moment could make another host skip.
	if _, err := inspect.CheckSurvivor(ctx, a.m, a.backend, claim.Key); err != nil {
		return Grant{}, err
	}
	if a.lockMayOutliveProcess() {
		<-a.SignalsCaught
	}
	limit := attempt.MaxWait + system.AnswerTime
	attempt.FinishBy = a.m.Now().Add(limit)
	take := func(ctx context.Context) (lock.Lock, error) { return a.source.Take(ctx, attempt) }
	grant := Grant{Claim: claim, Since: a.m.Now()}
	var err error
	grant.Lock, err = system.BoundedOrUndo(ctx, a.m, limit, take, a.letGo)
	if err != nil {
		return Grant{}, err
	}
	// Again, because the holder may have been killed during the attempt.
	grant.Mark, err = inspect.CheckSurvivor(ctx, a.m, a.backend, claim.Key)
	if err != nil {
		a.letGo(grant.Lock)
		return Grant{}, err
	}
	// After a wait or a slow answer nobody knows when the lease began. A suspended waiter may even
	// have won the lock and lost it again.
	if attempt.MaxWait > 0 || a.heartbeatIsDue(grant.Since) {
		if _, err := a.renew(ctx, &grant); err != nil {
			return Grant{}, err
		}
	}
	return grant, nil
}

func (a *Acquirer) heartbeatIsDue(renewed time.Time) bool {
	return a.m.Since(renewed) >= lock.TimingOf(a.backend.Terms().Lease).Interval
}

// renew releases the lock if it fails. A gap is as in [lock.Lock].
func (a *Acquirer) renew(ctx context.Context, grant *Grant) (gap bool, err error) {
	taken := grant.Lock
	grant.Since = a.m.Now()
	renew := func(ctx context.Context) (bool, error) {
		gap, err := taken.Renew(ctx)
		if err == nil {
			return gap, nil
		}
		a.letGo(taken) // not under ctx, whose end may be why the renewal failed
		if errors.Is(err, backends.ErrUnavailable) {
			return false, err
		}
		return false, errGoneAtOnce
	}
	return system.BoundedOrUndo(ctx, a.m, system.AnswerTime, renew, func(bool) { a.letGo(taken) })
}

func (a *Acquirer) letGo(taken lock.Lock) {
	if taken != nil {
		lock.LetGo(a.m, taken)
	}
}
