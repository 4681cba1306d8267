package acquire

import (
	"context"
	"errors"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/queue"
	"runlock/guard/state"
	"runlock/guard/system"
)

// This file has a run wait for its turn in the lock's queue.

// retryAfterFailure is how long a run leaves the queue alone after it could not use it.
const retryAfterFailure = 2 * time.Second

type queueState struct {
	member *queue.Member // nil for a run that takes no part
	// noStore is why the backend has no queue. It is told only to a run that has to wait.
	noStore error
	// failed is when the queue last could not be used. It is zero once it has worked again.
	failed time.Time
	told   bool // of a failure
	// yieldedTo is how many waiters the last attempt has let go first.
	yieldedTo int
}

// newMember also gives one to a reader that does not wait, which sees the queue and never joins it. A run with
// --replace gets one once it has met readers. It lets nobody go first, but its place holds new readers back.
func (a *Acquirer) newMember() *queue.Member {
	takesPart := a.Wait > 0 || a.Shared
	if a.Replace {
		takesPart = a.metRival
	}
	if !takesPart {
		return nil
	}
	a.queue.noStore = a.backend.Terms().NoStore
	if a.queue.noStore != nil {
		return nil
	}
	return queue.NewMember(a.m, a.backend, queue.Options{
		Name:          a.Name,
		Run:           a.Run,
		Label:         a.store.Label,
		Slots:         a.Slots,
		IgnorePause:   a.IgnorePause,
		MaxWaiting:    a.MaxWaiting,
		Shared:        a.Shared,
		For:           a.store.For,
		Since:         a.attempts.begunByWall,
		HasOtherLocks: a.hasOtherLocks && a.Wait > 0,
	})
}

// heedsQueue is false for a run that cannot get a place. If it let all those with one go first, it could wait for ever.
func (a *Acquirer) heedsQueue() bool {
	return a.queue.member != nil && !a.Replace && (a.queue.failed.IsZero() || a.queue.member.HasPlace())
}

// YieldedTo returns how many waiters the last attempt has let go first.
func (a *Acquirer) YieldedTo() int { return a.queue.yieldedTo }

// ahead returns how many waiters go first.
func (a *Acquirer) ahead() int {
	if !a.heedsQueue() {
		return 0
	}
	return len(a.queue.member.Ahead())
}

func (a *Acquirer) seeQueue(preview state.Preview) {
	if err := a.queue.member.See(preview.Queue, preview.Pauses); err != nil && preview.PausesErr == nil {
		a.queueFailed(err)
	}
}

// takeInTurn asks only for slots that no earlier waiter could use.
func (a *Acquirer) takeInTurn(ctx context.Context, seen *backends.State) (Grant, error) {
	a.queue.yieldedTo = a.ahead()
	first := 1
	switch {
	case a.Shared && a.yieldsToWriter(ctx):
		return Grant{}, backends.ErrBusy
	case a.Shared:
		a.queue.yieldedTo = 0
	case a.heedsQueue():
		first = a.queue.member.FirstSlot()
	}
	if seen != nil && first <= a.Slots {
		if err := a.checkRivals(ctx, seen); err != nil {
			return Grant{}, err
		}
	}
	if a.Shared {
		return a.takeReaderSlot(ctx, seen)
	}
	return a.takeFreeSlot(ctx, first, seen)
}

// keepPlace takes or renews the run's place. It returns only errors that end the attempt.
func (a *Acquirer) keepPlace(ctx context.Context) error {
	if a.queue.noStore != nil {
		a.tellQueueFailed(a.queue.noStore)
	}
	if a.Replace && a.queue.member == nil {
		a.queue.member = a.newMember()
	}
	if a.queue.member == nil || (a.Wait == 0 && !a.Replace) || a.m.Since(a.queue.failed) < retryAfterFailure {
		return nil
	}
	<-a.SignalsCaught
	err := a.queue.member.JoinOrRenew(ctx)
	switch {
	case queue.IsRefusal(err), errors.Is(err, backends.ErrUnavailable):
		return err
	case err == nil:
		a.queue.failed = time.Time{}
	case ctx.Err() != nil:
	case errors.Is(err, backends.ErrBusy): // others were writing, and the next attempt tries again
		a.tellQueueFailed(err)
	default:
		a.queueFailed(err)
	}
	return nil
}

// keepPlaceDuring keeps the run's place while it waits out a pause. It returns the error that ends the attempt.
func (a *Acquirer) keepPlaceDuring(ctx context.Context, obstacle error) error {
	if obstacleOf(obstacle) != pause {
		return obstacle
	}
	if err := a.keepPlace(ctx); queue.IsRefusal(err) {
		return err
	}
	return obstacle
}

func (a *Acquirer) queueFailed(cause error) {
	a.queue.failed = a.m.Now()
	a.tellQueueFailed(cause)
}

func (a *Acquirer) tellQueueFailed(cause error) {
	if !a.queue.told {
		a.Observe(event.Event{Step: event.QueueFailed, Err: cause})
	}
	a.queue.told = true
}

// leaveQueueToStart is for a run that has got its locks. It returns once the run's place is removed or has lapsed, or
// ctx has ended. The job must not start before that: a run that skips because of the place counts on a later start.
func (a *Acquirer) leaveQueueToStart(ctx context.Context) {
	a.leaveQueue(ctx, func(error) system.RetryPolicy { return system.RetryPolicy{Left: a.queue.member.Lapses()} })
}

// abandonQueue is for a run that does not get the lock. If it cannot remove its place soon, that lapses.
func (a *Acquirer) abandonQueue() {
	giveUp := a.m.Now().Add(system.StoreTime)
	a.leaveQueue(context.Background(), func(err error) system.RetryPolicy {
		if !errors.Is(err, backends.ErrBusy) {
			return system.RetryPolicy{}
		}
		return system.RetryPolicy{Left: a.m.Until(giveUp)}
	})
}

func (a *Acquirer) leaveQueue(ctx context.Context, policy func(error) system.RetryPolicy) {
	if a.queue.member != nil {
		_ = system.Retry(ctx, a.m, func() error { return a.queue.member.Leave(ctx) }, policy)
	}
}

// blockTime is how long the run may wait inside the backend: until its wait ends, or its place must be
// renewed. MySQL waits only for whole seconds.
func (a *Acquirer) blockTime() time.Duration {
	left := max(0, a.waitLeft())
	if !a.heedsQueue() {
		return left
	}
	return min(left, max(time.Second, a.queue.member.RenewalDue()))
}

// pauseInTurn prepares the pause after an attempt. It has the run look as often as its place needs, but no
// more often than the policy says.
func (a *Acquirer) pauseInTurn(p system.RetryPolicy) system.RetryPolicy {
	if !a.heedsQueue() {
		return p
	}
	member := a.queue.member
	p.Wake = member.WatchNextAhead()
	p.Poll, p.Steady = max(p.Poll, member.Poll()), a.ahead() > 0
	if a.hasOtherLocks || a.Shared && a.metRival {
		p.Poll = max(p.Poll, slowPoll)
	}
	return p
}

func (a *Acquirer) isFarBack() bool {
	return a.queue.member != nil && !a.Replace && a.queue.member.IsFarBack()
}
