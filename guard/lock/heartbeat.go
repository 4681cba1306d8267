package lock

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/system"
)

// This file is what the keeper's goroutine does.

const (
	// retakeTime bounds the one quick attempt to take a lock again.
	retakeTime = time.Second
	// stoppingPoll is how long a job that is being stopped can work beside a new holder unnoticed.
	stoppingPoll = 50 * time.Millisecond
)

// renewUntil renews the lock until ctx ends.
func (k *Keeper) renewUntil(ctx context.Context) {
	var cause error
	for ctx.Err() == nil {
		_, lost := k.state()
		switch {
		case !lost:
			k.awaitHeartbeat(ctx)
			if ctx.Err() != nil {
				return
			}
			cause = k.renew(ctx)
			if cause != nil && !isUnconfirmed(cause) {
				k.lose(cause)
			}
		case k.options.ContinueOnLoss:
			k.retakeUntilHeld(ctx, cause)
		case k.phase == jobRuns:
			k.retakeWhileStopping(ctx, cause)
		default:
			<-ctx.Done()
		}
	}
}

// awaitHeartbeat returns when the lock needs attention, or ctx ends.
func (k *Keeper) awaitHeartbeat(ctx context.Context) {
	renewed, _ := k.state()
	ctx, cancel := k.m.WithTimeout(ctx, k.m.Until(renewed.Add(k.traits.Interval)))
	defer cancel()
	k.lock.Watch(ctx)
}

// renew renews the lock or, if it has gone, makes one quick attempt to take it again. Until repeating
// ends, it repeats an unconfirmed renewal for as long as it would await a silent one.
func (k *Keeper) renew(repeating context.Context) error {
	renewed, _ := k.state()
	sent := k.m.Now()
	spent := sent.Sub(renewed)
	if spent >= k.traits.KillAfter() {
		return errSuspended // no retake: another run may have come and gone meanwhile
	}
	// After a shorter suspension the renewal still gets a moment to be answered.
	timeout := max(k.traits.SilentAfter()-spent, k.traits.Lease/10)
	timeout = min(timeout, k.traits.KillAfter()-spent)
	held := k.lock
	var failure atomic.Pointer[error]
	stopAlarm := k.m.AfterFunc(timeout, func() { k.lose(errSilent(timeout, held, failure.Load())) })
	defer stopAlarm()

	// A silent renewal is not cancelled before the lease ends. That would close the connection,
	// and a link that came back would then free the lock while the job is still being stopped.
	ctx, cancel := k.m.WithTimeout(context.Background(), k.traits.Lease-spent)
	defer cancel()
	var gap bool
	try := func() (err error) {
		gap, err = held.Renew(ctx)
		return err
	}
	cause := system.Retry(repeating, k.m, try, func(err error) system.RetryPolicy {
		if !isUnconfirmed(err) || ctx.Err() != nil {
			return system.RetryPolicy{}
		}
		failure.Store(&err)
		return system.RetryPolicy{Left: system.NoLimit, Poll: min(k.traits.Interval/4, system.DefaultPoll)}
	})
	if cause == nil {
		k.confirm(sent, gap)
		return nil
	}
	if !k.Holds() || isUnconfirmed(cause) {
		return cause
	}
	k.setMissing(true)
	return k.retakeQuickly(ctx, cause)
}

// renewAtJobEnd reports only another holder as a loss. The job is over, so a renewal that merely
// fails, as on a full disk, has cost it nothing.
func (k *Keeper) renewAtJobEnd(ended context.Context) {
	var err error
	if !k.lock.Fresh() {
		err = k.renew(ended)
	}
	if errors.Is(err, backends.ErrBusy) {
		k.lose(err)
	}
	k.unbroken = err == nil && k.Gaps() == 0
}

// retakeQuickly reports the loss if the attempt takes long, but stays for its answer.
func (k *Keeper) retakeQuickly(ctx context.Context, cause error) error {
	stopAlarm := k.m.AfterFunc(retakeTime+system.LateAnswerTime, func() {
		k.lose(errRetakeFailed(cause, system.NoAnswer(retakeTime)))
	})
	defer stopAlarm()
	if err := k.retake(ctx, retakeTime, cause); err != nil {
		return errRetakeFailed(cause, err)
	}
	return nil
}

// retakeUntilHeld tries until the lock is back or ctx ends.
func (k *Keeper) retakeUntilHeld(ctx context.Context, cause error) {
	_ = releaseInTime(k.m, k.lock.Release)
	try := func() error { return k.retake(ctx, system.AnswerTime, cause) }
	_ = system.Retry(ctx, k.m, try, func(error) system.RetryPolicy {
		return system.RetryPolicy{Left: system.NoLimit, Poll: min(k.traits.Interval, time.Second)}
	})
}

// retakeWhileStopping keeps other runs out while the job uses its grace period, or else learns that one has
// got in. It returns when the lock is back or ctx ends. It does not release what is left of the old lock,
// which may still keep others out.
func (k *Keeper) retakeWhileStopping(ctx context.Context, cause error) {
	jobKilled := k.KillBy()
	if isTaken(cause) || !k.m.Now().Before(jobKilled) {
		<-ctx.Done()
		return
	}
	try := func() error { return k.retake(ctx, retakeTime, cause) }
	err := system.Retry(ctx, k.m, try, func(err error) system.RetryPolicy {
		if isTaken(err) {
			return system.RetryPolicy{}
		}
		return system.RetryPolicy{Left: k.m.Until(jobKilled), Poll: stoppingPoll}
	})
	if err != nil {
		k.lose(err)
		<-ctx.Done()
	}
}

// retake does not leave a call behind that outlasts the limit, so a lock that arrives late is kept.
func (k *Keeper) retake(ctx context.Context, limit time.Duration, cause error) error {
	ctx, cancel := k.m.WithTimeout(ctx, limit)
	defer cancel()
	sent := k.m.Now()
	next, err := k.lock.Retake(ctx)
	if err != nil {
		return err
	}
	k.lock = next
	k.confirm(sent, true)
	k.options.Observe(event.Event{Step: event.Retaken, Err: cause})
	return nil
}

func releaseInTime(m system.Machine, release func(context.Context) error) error {
	ctx, cancel := m.WithTimeout(context.Background(), system.ReleaseTime)
	defer cancel()
	return release(ctx)
}

func isUnconfirmed(err error) bool {
	_, is := errors.AsType[*Unconfirmed](err)
	return is
}

// errSilent takes the error of the last unconfirmed renewal, if there was one.
func errSilent(timeout time.Duration, held Lock, failure *error) error {
	timeout = timeout.Round(100 * time.Millisecond)
	cause := held.Outage()
	if failure != nil {
		cause = *failure
	}
	if cause != nil {
		return fmt.Errorf("its lease could not be renewed for %v: %w", timeout, cause)
	}
	return fmt.Errorf("its heartbeat got no answer for %v", timeout)
}

func errRetakeFailed(cause, err error) error {
	return fmt.Errorf("%w, and taking it again failed: %w", cause, err)
}
