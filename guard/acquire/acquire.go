// Package acquire gets a run its locks, or says why not. It deals with pauses, slots, readers, the queue,
// --replace and outages, all in one loop: an attempt, and then a decision on how long its error is worth waiting for.
//
// It promises that a lock which it returns was not paused once it was taken, has no rival, has no survivor on this host,
// and comes with a time from which its lease can safely be counted.
package acquire

import (
	"context"
	"errors"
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
	Name   string
	Run    backends.RunID
	Slots  int
	Shared bool
	// Wait is how long to wait for a holder or a pause. With Replace, zero means no limit on stopping holders.
	Wait        time.Duration
	MaxWaiting  int
	Replace     bool
	IgnorePause bool
	// OncePer is true for each lock of a job that has that flag.
	OncePer bool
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

// An Acquirer gets one lock of a [List].
type Acquirer struct {
	Request
	m       system.Machine
	backend backends.Backend
	store   *state.Store
	source  lock.Source

	attempts  *attemptLog // of the whole list
	replacer  replacer
	pause     notes.Pause // the last that was seen
	unpaused  bool        // no pause was found, so the pauses are next read with the lock in hand
	announced announcement
	askedAll  time.Time // when a waiter last asked for each slot
	queue     queueState

	hasOtherLocks    bool
	metRival         bool // at the last look
	knowsWritersKind bool

	parentEnded func() bool
}

// New does no I/O. The wait counts from now.
func New(m system.Machine, backend backends.Backend, store *state.Store, req Request) *Acquirer {
	a := &Acquirer{Request: req, m: m, backend: backend, store: store}
	a.source = lock.SourceFor(m, backend, req.Observe)
	a.attempts = &attemptLog{begun: m.Now(), begunByWall: m.Wall()}
	return a
}

// attempt looks at the pauses before it touches the lock, or a paused run could make one on another
// host skip. It looks again once it has the lock. So whoever has set a pause, and then sees the
// lock free, knows that no job will start. Unless it mayWait, the attempt takes no place in the queue.
func (a *Acquirer) attempt(ctx context.Context, mayWait bool) (Grant, error) {
	// A run that will wait out a pause takes its place among the replacers now, and not when the pause ends.
	if a.Wait > 0 {
		if err := a.joinReplaceOrder(ctx); err != nil {
			return Grant{}, err
		}
	}
	seen, err := a.preview(ctx)
	if err != nil && mayWait {
		err = a.keepPlaceDuring(ctx, err)
	}
	if err != nil {
		return Grant{}, err
	}
	if err := a.joinReplaceOrder(ctx); err != nil {
		return Grant{}, err
	}
	if err := a.store.CheckBeforeLock(ctx, seen); err != nil {
		return Grant{}, err
	}
	grant, err := a.takeInTurn(ctx, seen)
	if errors.Is(err, backends.ErrBusy) && mayWait {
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
	if err := a.checkWritersKind(ctx, busy); err != nil {
		return Grant{}, err
	}
	if err := a.keepPlace(ctx); err != nil {
		return Grant{}, err
	}
	switch {
	case lock.IsStale(busy), a.Wait == 0 && a.queue.yieldedTo > 0:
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
	// A backend can wait only for the holder of one slot, and then hands it over whatever else is in the way.
	needsMore := a.Slots > 1 || a.Shared || a.hasOtherLocks || errors.Is(busy, backends.ErrRival)
	if !a.backend.Terms().CanWait || needsMore || leased || a.ahead() > 0 {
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
	switch err := a.checkRivals(ctx, grant.Snapshot.State); {
	case errors.Is(err, backends.ErrBusy):
		return errCollided
	case err != nil:
		return a.asOutage(err)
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

// holders returns those that are in the way, oldest first.
func (a *Acquirer) holders(ctx context.Context) ([]backends.LockStatus, error) {
	seen, err := inspect.Look(ctx, a.m, a.backend, a.Name)
	return a.InTheWay(seen), err
}

func (a *Acquirer) claim(slot int) backends.Claim {
	return backends.Claim{Key: backends.Key{Name: a.Name, Slot: slot}, Run: a.Run}
}
