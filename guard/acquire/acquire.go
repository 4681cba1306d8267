// Package acquire gets a run its lock, or says why not. It deals with pauses, slots, the queue,
// --replace and outages, all in one loop: an attempt, and then a decision on how long its error is worth waiting for.
//
// It promises that a lock which it returns was not paused once it was taken, has no survivor on this host,
// and comes with a time from which its lease can safely be counted.
package acquire

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/inspect"
	"runlock/guard/job"
	"runlock/guard/lock"
	"runlock/guard/notes"
	"runlock/guard/state"
	"runlock/guard/system"
)

// A Request says which lock to get, and how hard to try.
type Request struct {
	Name  string
	Run   backends.RunID
	Slots int
	// Wait is how long to wait for a holder or a pause. With Replace, zero means no limit on stopping holders.
	Wait        time.Duration
	MaxWaiting  int
	Replace     bool
	IgnorePause bool
	// EndsWithParent has a run that waits give up once its parent process has ended.
	EndsWithParent bool
	// Program is the job's. A run that could not start it replaces nobody.
	Program string
	// SignalsCaught is closed once a signal can no longer end runlock at once. That takes a while, so the run
	// waits for it only before it stores what would outlive it: a lease, a place in the queue, or a request to stop.
	SignalsCaught <-chan struct{}
	Observe       event.Observer
}

// A Grant is a lock that was just taken. Nothing renews it yet.
type Grant struct {
	Lock  lock.Lock
	Claim backends.Claim
	// Since is the time from which its lease counts.
	Since time.Time
	// Mark is what the job is to be marked with, so that its survivors can be found.
	Mark     job.LockIDs
	Snapshot state.Snapshot
}

// An Acquirer gets the lock for one run.
type Acquirer struct {
	Request
	m       system.Machine
	backend backends.Backend
	store   *state.Store
	source  lock.Source

	attempts  attemptLog
	replacer  replacer
	pause     notes.Pause // the last that was seen
	unpaused  bool        // no pause was found, so the pauses are next read with the lock in hand
	announced announcement
	askedAll  time.Time // when a waiter last asked for each slot
	queue     queueState

	hasWaited   atomic.Bool
	parentEnded func() bool
}

// New does no I/O. The wait counts from now.
func New(m system.Machine, backend backends.Backend, store *state.Store, req Request) *Acquirer {
	a := &Acquirer{Request: req, m: m, backend: backend, store: store}
	a.source = lock.SourceFor(m, backend, req.Observe)
	a.attempts.begun = m.Now()
	a.queue.member = a.newMember()
	return a
}

// Acquire returns the lock, or why the run does not get it: [backends.ErrBusy], a [Paused], a
// [state.AlreadyRan], [ErrOvertaken], [ErrAbandoned], [queue.ErrEnoughWaiting], or a failure.
func (a *Acquirer) Acquire(ctx context.Context) (grant Grant, err error) {
	ctx, stopWatching := a.watchParent(ctx)
	defer stopWatching()
	try := func() (err error) {
		grant, err = a.attempt(ctx)
		return err
	}
	err = system.Retry(ctx, a.m, try, a.retryPolicyFor)
	if err == nil && a.Abandoned() {
		a.letGo(grant.Lock)
		grant, err = Grant{}, ErrAbandoned
	}
	if err != nil {
		a.abandonQueue()
	}
	if err != nil && ctx.Err() != nil {
		return Grant{}, context.Cause(ctx)
	}
	return grant, err
}

// attempt looks at the pauses before it touches the lock, or a paused run could make one on another
// host skip. It looks again once it has the lock. So whoever has set a pause, and then sees the
// lock free, knows that no job will start.
func (a *Acquirer) attempt(ctx context.Context) (Grant, error) {
	// A run that will wait out a pause takes its place among the replacers now, and not when the pause ends.
	if a.Wait > 0 {
		if err := a.joinReplaceOrder(ctx); err != nil {
			return Grant{}, err
		}
	}
	seen, err := a.preview(ctx)
	if err != nil {
		return Grant{}, a.keepPlaceDuring(ctx, err)
	}
	if err := a.joinReplaceOrder(ctx); err != nil {
		return Grant{}, err
	}
	if err := a.store.CheckBeforeLock(ctx, seen); err != nil {
		return Grant{}, err
	}
	grant, err := a.takeInTurn(ctx, seen)
	if errors.Is(err, backends.ErrBusy) {
		grant, err = a.dealWithHolder(ctx, err)
	}
	if err != nil {
		return Grant{}, err
	}
	if err := a.confirm(ctx, &grant); err != nil {
		a.letGo(grant.Lock)
		return Grant{}, err
	}
	return grant, nil
}

// dealWithHolder does what the run was asked to do about a busy lock: nothing, replace, or wait.
func (a *Acquirer) dealWithHolder(ctx context.Context, busy error) (Grant, error) {
	a.attempts.reached = true
	if err := a.keepPlace(ctx); err != nil {
		return Grant{}, err
	}
	switch {
	case isStale(busy):
		return Grant{}, busy
	case a.Wait == 0 && !a.Replace:
		return Grant{}, a.checkHoldersDir(ctx, busy)
	case a.waitLeft() <= 0:
		return Grant{}, busy
	case a.Replace:
		if err := a.askHolderToStop(ctx); err != nil {
			return Grant{}, err
		}
		return Grant{}, busy
	}
	if err := a.announceWait(ctx); err != nil {
		return Grant{}, err
	}
	_, leased := errors.AsType[*lock.Leased](busy)
	if !a.backend.Terms().CanWait || a.Slots > 1 || leased || a.ahead() > 0 {
		return Grant{}, busy
	}
	return a.block(ctx)
}

// confirm reads the lock's state, and returns why the run must give the lock back, if it must.
func (a *Acquirer) confirm(ctx context.Context, grant *Grant) error {
	a.attempts.reached = true
	a.replacer.eviction = nil
	if err := a.checkLatest(ctx); err != nil {
		return err
	}
	reading := a.m.Now()
	grant.Snapshot = a.store.Snapshot(ctx, grant.Claim.Key)
	if err := a.heedPauses(grant.Snapshot.Pauses, grant.Snapshot.PausesErr); err != nil {
		return err
	}
	// A locked table makes the reading and each heartbeat slow. Together they would use up a short lease.
	if !a.heartbeatIsDue(reading) {
		return nil
	}
	gap, err := a.renew(ctx, grant)
	if err != nil { // the renewal may still be under way, and lets the lock go
		grant.Lock = nil
	}
	if gap { // what was read may be out of date
		return outage{errGoneAtOnce}
	}
	return err
}

// holders returns who holds the slots that this run could use, oldest first.
func (a *Acquirer) holders(ctx context.Context) ([]backends.LockStatus, error) {
	seen, err := inspect.Look(ctx, a.m, a.backend, a.Name)
	return inspect.Holders(seen, a.Slots, a.m.Wall()), err
}

func (a *Acquirer) checkNotNested(ctx context.Context, holders []backends.LockStatus) error {
	return inspect.CheckNested(ctx, a.m, a.backend, holders, a.Slots)
}

func (a *Acquirer) claim(slot int) backends.Claim {
	return backends.Claim{Key: backends.Key{Name: a.Name, Slot: slot}, Run: a.Run}
}
