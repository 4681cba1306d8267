package acquire

import (
	"context"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/event"
)

// holderPoll is how often a waiter that tells the user of each change looks who holds the lock.
const holderPoll = 15 * time.Second

// An announcement is what the user was last told of the wait.
type announcement struct {
	looked  time.Time // zero if there was none
	ahead   int
	holders []backends.LockStatus
}

// announceWait tells whom the run waits for, and with NameHolders again when that changes.
func (a *Acquirer) announceWait(ctx context.Context) error {
	last, ahead := a.announced, a.ahead()
	first := last.looked.IsZero()
	mayHaveChanged := ahead != last.ahead || a.m.Since(last.looked) >= holderPoll
	if !first && (!a.store.NameHolders || !mayHaveChanged) {
		return nil
	}
	holders, _ := a.holders(ctx) // the wait does not depend on knowing them
	if err := a.CheckNotNested(ctx, holders); err != nil {
		return err
	}
	if a.store.NameHolders {
		a.store.ShowLabels(ctx, holders)
	}
	a.announced = announcement{looked: a.m.Now(), ahead: ahead, holders: holders}
	if first || ahead != last.ahead || !slices.EqualFunc(holders, last.holders, sameHolder) {
		a.Observe(event.Event{Step: event.Waiting, Holders: holders, Ahead: ahead})
	}
	return nil
}

func sameHolder(a, b backends.LockStatus) bool {
	sameProcess := a.Who().PID == b.Who().PID && a.Unrecorded.Session == b.Unrecorded.Session
	return sameProcess && a.Holder() == b.Holder() && a.Label == b.Label
}
