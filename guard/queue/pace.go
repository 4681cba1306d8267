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
	// frontPoll is for the first waiter, for each slot that it has to ask for. It grows to a hundredth of the
	// time for which the queue has stood still.
	frontPoll = 25 * time.Millisecond
	// pollPerPlace is how much less often a waiter looks for each run that is ahead of it.
	pollPerPlace = 100 * time.Millisecond
	// nearPlaces is how many waiters look often, and keep their connection.
	nearPlaces = 8
	// longestDoze bounds how long a free lock can stand idle before a waiter that was far back sees it.
	longestDoze = 20 * time.Second
)

// A watch has the kernel wake a waiter when the one before it leaves, if that is on the same host.
type watch struct {
	run  backends.RunID
	left context.Context // ends when that run has left
	stop func()          // nil unless the kernel watches
}

// IsFarBack reports whether the run looks so rarely that it should not keep a connection. That stays so
// through an outage of any length.
func (q *Member) IsFarBack() bool { return len(q.lastAhead()) >= nearPlaces }

// Poll returns how long the run may go without a look.
func (q *Member) Poll() time.Duration {
	ahead, still := len(q.Ahead()), q.m.Since(q.moved)
	byPlace := time.Duration(ahead) * pollPerPlace
	switch {
	case ahead == 0:
		return min(max(time.Duration(q.own.Slots)*frontPoll, still/100), system.DefaultPoll)
	case ahead < nearPlaces || !q.mayDoze() || q.renewalFailed:
		return min(byPlace, q.own.Term/10)
	}
	return min(max(byPlace, still), q.renewalPeriod(), longestDoze)
}

// mayDoze reports whether a waiter far back looks less and less often while the queue stands still. It does
// if the kernel will wake it, or if each look costs a login.
func (q *Member) mayDoze() bool {
	_, isDatabase := q.backend.(backends.Leaser)
	return isDatabase || q.watch.stop != nil
}

// renewalPeriod leaves room for an outage of half the term, the tenth until the next look, and a twentieth
// by which clocks may differ. A local lock has no outages.
func (q *Member) renewalPeriod() time.Duration {
	if q.isLocal() {
		return q.own.Term / 3 * 2
	}
	return q.own.Term / 4
}

// isLocal goes by the lease, which every lock for several hosts has.
func (q *Member) isLocal() bool { return q.backend.Terms().Lease == 0 }

// RenewalDue returns how soon the place must be renewed.
func (q *Member) RenewalDue() time.Duration { return q.renewalPeriod() - q.m.Since(q.renewed) }

// WatchNextAhead returns a channel that is closed when the waiter before this one leaves, or nil if only a look can tell.
func (q *Member) WatchNextAhead() <-chan struct{} {
	var before backends.RunID
	for _, p := range slices.Backward(q.Ahead()) {
		if Alive(q.m, p) {
			if p.Host == q.own.Host {
				before = p.Run
			}
			break
		}
	}
	if before == q.watch.run && q.watch.stop != nil {
		if q.watch.left.Err() != nil { // it may have left since the last look, so look once more
			q.stopWatching()
		}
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
