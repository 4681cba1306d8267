package acquire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"runlock/backends"
	"runlock/guard/inspect"
	"runlock/guard/state"
	"runlock/guard/system"
)

const (
	// slowPoll is for a waiter whose attempts take several queries each.
	slowPoll = 150 * time.Millisecond
	// mostCollisions is how many in a row can be put down to chance.
	mostCollisions = 40
	collisionPoll  = 100 * time.Millisecond
)

// errCollided ends an attempt that found its way free, and then met a run that came at the same moment.
// Both may have let go, so the run tries again even if it does not wait.
var errCollided = fmt.Errorf("%w, since a moment ago", backends.ErrBusy)

// A List gets all locks of one run, or none.
//
// Each attempt takes them without waiting, and gives all back if one is not to be had. Only the lock that
// it tries first can make the run wait, and that is one which looks blocked, if any does. So a run that
// waits holds nothing, and no two runs can deadlock.
type List struct {
	m     system.Machine
	locks []*Acquirer // the job's own comes first
	// order is that of an attempt. At first it is sorted by name, so that runs with the same locks meet at the first.
	order []*Acquirer
	// drained has the locks at which the run keeps its place although it waits for another. See putBlockedFirst.
	drained    []*Acquirer
	collisions int // in a row
}

// NewList takes the job's own lock first. The wait counts from when that was made.
func NewList(locks ...*Acquirer) *List {
	for _, a := range locks {
		a.attempts, a.hasOtherLocks = locks[0].attempts, len(locks) > 1
		a.queue.member = a.newMember()
	}
	order := slices.SortedFunc(slices.Values(locks), func(a, b *Acquirer) int { return cmp.Compare(a.Name, b.Name) })
	return &List{m: locks[0].m, locks: locks, order: order}
}

// Blocker returns the lock that the last attempt has tried first. It is the one in the way of a run that has failed.
func (l *List) Blocker() *Acquirer { return l.order[0] }

// Acquire returns a grant for each lock, or why the run does not get them: [backends.ErrBusy], a [Paused], a
// [state.AlreadyRan], [ErrOvertaken], [ErrAbandoned], [queue.ErrEnoughWaiting], or a failure.
func (l *List) Acquire(ctx context.Context) (grants []Grant, err error) {
	own := l.locks[0]
	ctx, stopWatching := own.watchParent(ctx)
	defer stopWatching()
	try := func() (err error) {
		grants, err = l.attempt(ctx)
		return l.countCollision(err)
	}
	err = system.Retry(ctx, l.m, try, func(err error) system.RetryPolicy { return l.Blocker().retryPolicyFor(err) })
	if err == nil && own.Abandoned() {
		l.giveBack(grants)
		grants, err = nil, ErrAbandoned
	}
	if err != nil {
		l.leaveDrained()
		l.Blocker().abandonQueue()
	}
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return grants, err
}

func (l *List) attempt(ctx context.Context) ([]Grant, error) {
	byReaders, err := l.putBlockedFirst(ctx)
	if err != nil {
		return nil, err
	}
	grants := make([]Grant, len(l.locks))
	for _, a := range l.order {
		isFirst := a == l.Blocker()
		grant, err := a.attempt(ctx, isFirst)
		if err == nil {
			grants[slices.Index(l.locks, a)] = grant
			continue
		}
		l.giveBack(grants)
		if met := obstacleOf(err); !isFirst && met != failure && met != serverAway {
			l.putFirst(a)
			err = errCollided
		}
		if !byReaders && !errors.Is(err, errCollided) {
			l.leaveDrained()
		}
		return nil, err
	}
	return grants, nil
}

// LeaveQueues is for a run that has got its locks. The job must not start before it returns.
func (l *List) LeaveQueues(ctx context.Context) {
	for _, a := range append(l.drained, l.Blocker()) {
		a.leaveQueueToStart(ctx)
	}
}

// putBlockedFirst looks without taking, since a lock that is held for a moment could make its own job skip.
// It reports whether readers hold that lock, and returns a [state.AlreadyRan] if the run has nothing to do.
//
// While the run waits for readers to end, it keeps the places that it has had to wait in before. Else the readers of
// two locks could keep it out for ever, by turns. That cannot deadlock, since those readers wait for nobody.
func (l *List) putBlockedFirst(ctx context.Context) (byReaders bool, _ error) {
	if len(l.locks) == 1 {
		return false, nil
	}
	if err := l.locks[0].checkWindow(ctx); err != nil {
		l.putFirst(l.locks[0])
		return false, err
	}
	for _, a := range l.order {
		var blocked bool
		if blocked, byReaders = a.looksBlocked(ctx); blocked {
			l.putFirst(a)
			break
		}
	}
	for _, a := range l.drained {
		_ = a.keepPlace(ctx) // without it, the run only waits longer
	}
	return byReaders, nil
}

func (l *List) putFirst(a *Acquirer) {
	former := l.Blocker()
	if former == a {
		return
	}
	former.announced = announcement{}
	if former.queue.member != nil && former.queue.member.Joined() {
		l.drained = append(l.drained, former)
	}
	isFirst := func(other *Acquirer) bool { return other == a }
	l.drained = slices.DeleteFunc(l.drained, isFirst)
	l.order = slices.Insert(slices.DeleteFunc(l.order, isFirst), 0, a)
}

func (l *List) leaveDrained() {
	for _, a := range l.drained {
		a.abandonQueue()
		a.queue.member = a.newMember()
	}
	l.drained = nil
}

func (l *List) giveBack(grants []Grant) {
	for _, grant := range grants {
		l.locks[0].letGo(grant.Lock)
	}
}

// countCollision turns collisions that do not end into a failure. To skip might be to skip for ever.
func (l *List) countCollision(err error) error {
	if !errors.Is(err, errCollided) {
		l.collisions = 0
		return err
	}
	l.collisions++
	if l.collisions < mostCollisions {
		return err
	}
	var names []string
	for _, a := range l.locks {
		names = append(names, fmt.Sprintf("%q", a.Name))
	}
	return fmt.Errorf("cannot take %s, although no other run shows there; "+
		"check that no two names are one lock, as by a link, or else check the server or the mount", strings.Join(names, " and "))
}

// looksBlocked is a guess. It only decides which lock is tried first.
func (a *Acquirer) looksBlocked(ctx context.Context) (blocked, byReaders bool) {
	if _, err := a.preview(ctx); err != nil {
		return true, false
	}
	yields := !a.Shared && a.heedsQueue() && a.queue.member.FirstSlot() > a.Slots
	if yields || a.Shared && a.yieldsToWriter(ctx) {
		return true, false
	}
	holders, _ := a.holders(ctx)
	byReaders = slices.ContainsFunc(holders, backends.LockStatus.IsReader)
	return len(holders) >= a.Slots || byReaders, byReaders
}

// checkWindow returns a [state.AlreadyRan] if the lock is free, and its record shows the window used.
func (a *Acquirer) checkWindow(ctx context.Context) error {
	if !a.store.OncePer.Applies() {
		return nil
	}
	seen, _ := inspect.Look(ctx, a.m, a.backend, a.Name) // the owner looks again in any case
	first := inspect.FirstSlot(seen)
	if first.Held {
		return nil
	}
	if used, ok := errors.AsType[*state.AlreadyRan](a.store.CheckSeenWindow(ctx, first)); ok {
		return used
	}
	return nil
}
