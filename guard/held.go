package guard

import (
	"context"
	"sync"

	"runlock/guard/acquire"
	"runlock/guard/event"
	"runlock/guard/lock"
	"runlock/guard/state"
)

// A neededLock is one lock of a run: the job's own, or one at which the run is a guest.
type neededLock struct {
	store    *state.Store
	acquirer *acquire.Acquirer
	observe  event.Observer

	// These are set once the lock is taken.
	grant  acquire.Grant
	keeper *lock.Keeper
	owner  *state.Owner
}

// keep starts the lock's heartbeats, and the owner of its state.
func (l *neededLock) keep(group *lock.Group, grant acquire.Grant, req *Request) {
	l.grant = grant
	l.observe = l.observe.ForSlot(grant.Claim.Slot)
	l.keeper = group.Keep(lock.KeepOptions{
		Name: grant.Claim.Name, Lock: grant.Lock, Since: grant.Since, ContinueOnLoss: req.ContinueOnLoss, Observe: l.observe,
	})
	l.owner = l.store.Own(l.keeper, grant.Claim, req.Argv[0], grant.Snapshot)
	l.observe(event.Event{Step: event.Locked})
}

// beginAsGuest goes on without a record, as a plain run does.
func (l *neededLock) beginAsGuest(ctx context.Context) {
	if err := l.owner.Begin(ctx, 0); err != nil {
		l.observe(event.Event{Step: event.RecordFailed, Err: err})
	}
}

// lastCheck finds out, when the job is gone, whether another run has had the lock since the last heartbeat.
func (l *neededLock) lastCheck() {
	l.keeper.LastCheck()
	l.owner.LookForIntruder()
}

// release does nothing if the lock is not held.
func (l *neededLock) release() {
	if l.owner == nil {
		return
	}
	l.owner.Close()
	l.owner = nil
	err := l.keeper.Release()
	l.observe(event.Event{Step: event.Released, Err: err})
}

// forEach does the same for several locks side by side, so that a slow server delays a run only once.
func forEach(locks []*neededLock, do func(*neededLock)) {
	if len(locks) == 0 {
		return
	}
	var others sync.WaitGroup
	for _, l := range locks[1:] {
		others.Go(func() { do(l) })
	}
	do(locks[0])
	others.Wait()
}
