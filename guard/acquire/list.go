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
	// mostCollisions in a row are no chance any more.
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
	// order is that of an attempt. It begins by name, so that runs with the same locks meet at the first.
	order      []*Acquirer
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
		l.Blocker().abandonQueue()
	}
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return grants, err
}

func (l *List) attempt(ctx context.Context) ([]Grant, error) {
	if err := l.putBlockedFirst(ctx); err != nil {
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
		return nil, err
	}
	return grants, nil
}

// putBlockedFirst looks without taking, since a lock that is held for a moment could make its own job skip.
// It returns a [state.AlreadyRan] if the run has nothing to do.
func (l *List) putBlockedFirst(ctx context.Context) error {
	if len(l.locks) == 1 {
		return nil
	}
	if err := l.locks[0].checkWindow(ctx); err != nil {
		l.putFirst(l.locks[0])
		return err
	}
	if i := slices.IndexFunc(l.order, func(a *Acquirer) bool { return a.looksBlocked(ctx) }); i >= 0 {
		l.putFirst(l.order[i])
	}
	return nil
}

// putFirst also gives up the run's place in the queue of the lock that was first.
func (l *List) putFirst(a *Acquirer) {
	if former := l.Blocker(); former != a {
		former.abandonQueue()
		former.queue.member, former.announced = former.newMember(), announcement{}
		i := slices.Index(l.order, a)
		l.order = slices.Insert(slices.Delete(l.order, i, i+1), 0, a)
	}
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
	return fmt.Errorf("the way to lock %s looks free, but is blocked at each attempt; "+
		"check that no two names are one lock, and check the server or the mount", strings.Join(names, " and "))
}

// looksBlocked is a guess. It only decides which lock is tried first.
func (a *Acquirer) looksBlocked(ctx context.Context) bool {
	if _, err := a.preview(ctx); err != nil {
		return true
	}
	yields := !a.Shared && a.heedsQueue() && a.queue.member.FirstSlot() > a.Slots
	if yields || a.Shared && a.yieldsToWriter(ctx) {
		return true
	}
	holders, _ := a.holders(ctx)
	return len(holders) >= a.Slots || slices.ContainsFunc(holders, backends.LockStatus.IsReader)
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
