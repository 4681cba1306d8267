package lock

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/system"
)

// lastCheckTime bounds the check of the lock at the job's end. With no answer, the lease decides.
const lastCheckTime = 2 * time.Second

var errSuspended = errors.New("its lease ran out while runlock was suspended")

// A Loss tells why a lock is gone, and by when the job must be.
type Loss struct {
	Name   string
	Cause  error
	KillBy time.Time // zero for at once
}

// KeepOptions say what to keep.
type KeepOptions struct {
	Name string
	Lock Lock
	// Since is when the call that took the lock, or last renewed it, was sent.
	Since time.Time
	// ContinueOnLoss is for a job that goes on without its lock. The keeper then never stops trying for it.
	ContinueOnLoss bool
	Observe        event.Observer
}

// A jobPhase is how far the run has come while its lock is kept.
type jobPhase int

const (
	jobRuns jobPhase = iota
	jobJustEnded
	jobOver
)

// A Keeper renews a lock in the background until it is released or lost, and takes it again if it has gone.
//
// It reports a loss early enough to kill the job before the lease ends. For that it counts from when a
// renewal was sent, never from the answer, and reports by a timer, since a call may hang.
type Keeper struct {
	m       system.Machine
	group   *Group
	options KeepOptions
	traits  Traits

	// Only the keeper's goroutine writes these.
	lock     Lock
	phase    jobPhase
	unbroken bool // set before checked is closed

	beats chan struct{}

	jobEnded, finish context.CancelFunc
	checked          chan struct{} // closed after the renewal that follows the job's end
	released         chan error

	mu      sync.Mutex
	renewed time.Time // when the last answered renewal was sent
	lost    bool
	missing bool // see Group.Missing
	gaps    int
}

// Keep adds a lock, and begins its renewals. The caller must call Release, and must not use the lock any more.
func (g *Group) Keep(options KeepOptions) *Keeper {
	k := &Keeper{
		m:        g.m,
		group:    g,
		options:  options,
		traits:   options.Lock.Traits(),
		lock:     options.Lock,
		renewed:  options.Since,
		beats:    make(chan struct{}, 1),
		checked:  make(chan struct{}),
		released: make(chan error, 1),
	}
	g.add(k)
	untilRelease, finish := context.WithCancel(context.Background())
	whileJobRuns, jobEnded := context.WithCancel(untilRelease)
	k.jobEnded, k.finish = jobEnded, finish
	go func() {
		k.renewUntil(whileJobRuns)
		k.phase = jobJustEnded
		if untilRelease.Err() == nil && k.Holds() {
			k.renewAtJobEnd(whileJobRuns)
		}
		k.phase = jobOver
		close(k.checked)
		k.renewUntil(untilRelease)
		k.released <- releaseInTime(k.m, k.lock.Release)
	}()
	return k
}

// Traits are those of the lock as it was first taken.
func (k *Keeper) Traits() Traits { return k.traits }

// Beats has a value after each renewal.
func (k *Keeper) Beats() <-chan struct{} { return k.beats }

func (k *Keeper) isMissing() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.missing
}

// Gaps counts the times that the lock was gone and came back. Another run may have come and gone in each.
func (k *Keeper) Gaps() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.gaps
}

// Holds reports whether the lock is this run's, as far as can be known without asking.
func (k *Keeper) Holds() bool {
	now := k.m.Now()
	renewed, lost := k.state()
	return !lost && now.Sub(renewed) < k.traits.KillAfter()
}

// KillBy returns when the job must be dead, unless the lock is renewed before.
func (k *Keeper) KillBy() time.Time {
	renewed, _ := k.state()
	return renewed.Add(k.traits.KillAfter())
}

// LastCheck is for the end of the job. Without it, a loss since the last heartbeat would go unreported.
// It returns once any loss is in the group's Losses, and reports whether the lock was held without a gap for certain.
func (k *Keeper) LastCheck() (unbroken bool) {
	k.group.stopKillTimer()
	k.jobEnded()
	select {
	case <-k.checked:
		unbroken = k.unbroken
	case <-k.m.After(lastCheckTime):
	}
	if !k.Holds() {
		k.lose(errSuspended)
	}
	return unbroken
}

// OutlastOutage waits, for at most limit, until the renewal that LastCheck began has an answer.
// A run that left during an outage would look crashed, and its lease would stay.
func (k *Keeper) OutlastOutage(limit time.Duration) {
	renewed, lost := k.state()
	if lost || !k.traits.OutlastsOutage {
		return
	}
	untilSilent := k.m.Until(renewed.Add(k.traits.SilentAfter()))
	select {
	case <-k.checked:
	case <-k.m.After(min(limit, untilSilent)):
	}
}

// Release lets go of the lock. A renewal under way may finish first: cutting it short would
// drop a connection that can be closed cleanly.
func (k *Keeper) Release() error {
	k.group.stopKillTimer()
	k.finish()
	select {
	case err := <-k.released:
		return err
	case <-k.m.After(system.ReleaseTime):
		return fmt.Errorf("%w within %v", backends.ErrNoAnswer, system.ReleaseTime)
	}
}

func (k *Keeper) state() (renewed time.Time, lost bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.renewed, k.lost
}

// confirm notes an answered renewal.
func (k *Keeper) confirm(sent time.Time, gap bool) {
	k.mu.Lock()
	k.renewed, k.lost = sent, false
	if gap {
		k.gaps++
	}
	k.mu.Unlock()
	k.group.resetKillTimer()
	k.setMissing(false)
	if k.phase != jobJustEnded { // most runs leave now, and need not look for a request to stop
		system.Offer(k.beats, struct{}{})
	}
}

func (k *Keeper) setMissing(missing bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.missing != missing {
		k.missing = missing
		system.Offer(k.group.changes, struct{}{})
	}
}

// lose reports a loss, once until the lock is held again. If another holder has the lock, the job has no
// time left, and that is reported in any case.
func (k *Keeper) lose(cause error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case isTaken(cause) && !k.options.ContinueOnLoss:
		system.Offer(k.group.losses, Loss{Name: k.options.Name, Cause: cause})
	case !k.lost:
		system.Offer(k.group.losses, Loss{k.options.Name, cause, k.renewed.Add(k.traits.KillAfter())})
	}
	k.lost = true
}

// isTaken reports whether a renewal, or an attempt on the lock, has met a holder whose job may be running.
func isTaken(err error) bool {
	if _, ok := errors.AsType[*Taken](err); ok {
		return true
	}
	if leased, ok := errors.AsType[*Leased](err); ok {
		return !leased.Unseen
	}
	return errors.Is(err, backends.ErrBusy) && !errors.Is(err, backends.ErrPassing)
}
