package queue

import (
	"context"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/system"
)

// This file says how often a waiter looks. The first must see at once that the lock is free. Those far
// back are many, and must cost next to nothing.

const (
	// firstPoll is for the first waiter, for each slot that it has to ask for. It grows to a hundredth of the
	// time for which the queue has stood still.
	firstPoll = 25 * time.Millisecond
	// pollPerPlace is how much less often a waiter looks for each run that is ahead of it.
	pollPerPlace = 100 * time.Millisecond
	// nearPlaces is how many waiters look often, and keep their connection.
	nearPlaces = 8
)

// A watch has the kernel wake a waiter when the one before it leaves, if that is on the same host.
type watch struct {
	run  backends.RunID
	left context.Context // ends when that run has left
	stop func()          // nil unless the kernel watches
}

// IsFarBack reports whether the run looks so rarely that it should not keep a connection.
func (q *Member) IsFarBack() bool { return len(q.Ahead()) >= nearPlaces }

// Poll returns how long the run may go without a look.
func (q *Member) Poll() time.Duration {
	ahead, still := len(q.Ahead()), q.m.Since(q.moved)
	byPlace := time.Duration(ahead) * pollPerPlace
	switch {
	case ahead == 0:
		return min(max(time.Duration(q.own.Slots)*firstPoll, still/100), system.DefaultPoll)
	case ahead < nearPlaces || !q.mayDoze():
		return min(byPlace, q.own.Term/10)
	}
	return min(max(byPlace, still), q.renewalPeriod())
}

// mayDoze reports whether a waiter far back looks less and less often while the queue stands still. It does
// if the kernel will wake it, or if each look costs a login.
func (q *Member) mayDoze() bool {
	_, isDatabase := q.backend.(backends.Leaser)
	return isDatabase || q.watch.stop != nil
}

// renewalPeriod leaves room for an outage of half the term, on a backend that has outages.
func (q *Member) renewalPeriod() time.Duration {
	if q.backend.Terms().Lease == 0 {
		return q.own.Term / 3 * 2
	}
	return q.own.Term / 3
}

// RenewalDue returns how soon the place must be renewed.
func (q *Member) RenewalDue() time.Duration { return q.renewalPeriod() - q.m.Since(q.renewed) }

// Wake returns a channel that is closed when the waiter before this one leaves, or nil if only a look can tell.
func (q *Member) Wake() <-chan struct{} {
	var before backends.RunID
	for _, p := range slices.Backward(q.Ahead()) {
		if Alive(q.m, p) {
			if p.Host == q.own.Host {
				before = p.Run
			}
			break
		}
	}
	if before == q.watch.run && q.watch.stop != nil && q.watch.left.Err() == nil {
		return q.watch.left.Done()
	}
	q.stopWatching()
	if before == "" || before == q.watch.run {
		return nil
	}
	left, wake := context.WithCancel(context.Background())
	stop, ok := q.m.WatchWaiter(before, wake)
	if !ok { // it may just have left, so look once more
		wake()
	}
	q.watch = watch{run: before, left: left, stop: stop}
	return left.Done()
}

func (q *Member) stopWatching() {
	if q.watch.stop != nil {
		q.watch.stop()
		q.watch.stop = nil
	}
}
