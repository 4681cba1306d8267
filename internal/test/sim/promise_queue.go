package sim

import (
	"cmp"
	"time"
)

// This file judges the queue: its order, that nothing sticks in it, and --max-waiting.

// placeTerm is how long a place lasts without a renewal.
//
// Manual: "A waiter that is killed loses its place at once on its own host. On other hosts, or if it is frozen,
// that takes up to a lease, plus the difference of the clocks. On the flock backend it takes up to 30 s."
func (h *History) placeTerm() time.Duration { return cmp.Or(h.Lease, 30*time.Second) }

// Manual: "Runs without `-w`, runs with `--replace`, flock(1) and applications are not in the queue."
func (p *process) queues() bool { return p.isRun() && p.Wait > 0 && !p.Replace && !p.h.NoStore }

// waiting returns the time for which the run had a place, and wanted it.
func (p *process) waiting() span { return span{p.queued, min(p.served, p.ended, p.gaveUp)} }

// waiterHasAPlace keeps the promises below from being empty.
func (j *judge) waiterHasAPlace(p *process) {
	const longEnough = 2 * time.Second
	wanted := span{p.At, min(p.served, p.ended)}
	if p.queues() && wanted.length() > longEnough && !p.troubled(wanted) && !p.leaseHindered(wanted) {
		j.require(p.queued <= p.At+longEnough, "first come, first served", "%v waited without a place", p)
	}
}

// firstComeFirstServed also rules out starvation: only those that were there before can go first.
//
// Manual: "Runs with `-w` get the lock in the order in which they reached the backend."
func (j *judge) firstComeFirstServed(first, later *process) {
	reached := later.queued
	if reached == never {
		reached = later.At
	}
	if !later.queues() || first.queued >= reached || !first.waiting().contains(later.served) {
		return
	}
	if later.slot > first.Slots || later.killed || first.mayBePassedBy(later, later.served) {
		return
	}
	j.require(false, "first come, first served", "%v got the lock while %v waited", later, first)
}

// mayBePassedBy reports whether the waiter's place may not have counted for a later run at the given time.
func (p *process) mayBePassedBy(later *process, at time.Duration) bool {
	return p.mayLoseQueue(at) || later.mayLoseQueue(at) || p.pausedWithout(later) || p.h.queueMayBeReset(p, at)
}

// Manual: "The order holds through a restart of the server that takes under half the lease. After any other
// fault, the waiters that it has hit may start out of turn."
func (p *process) mayLoseQueue(at time.Duration) bool {
	during := span{p.At, at}
	if !p.troubled(during) {
		return false
	}
	faults := p.h.linkFaults(p.Host, during)
	if p.frozen.meets(during) || len(faults) != 1 || p.h.Kind != Session {
		return true
	}
	return faults[0].Kind != Restart || faults[0].For >= p.h.Lease/2
}

// Manual: "A paused waiter does not hold up waiters that are not paused."
func (p *process) pausedWithout(other *process) bool {
	return p.h.any(func(q *process) bool { return q.pauses(p) && !q.pauses(other) })
}

// Manual: "`--forget` and a failover to a replica that lags can lose the queue."
func (h *History) queueMayBeReset(p *process, at time.Duration) bool {
	return h.clocksDisagree() || h.wiped(span{p.At, at}, at)
}

// mayCountFor reports whether p's place can have been in the queue at some time, as another run saw it.
func (p *process) mayCountFor(other *process, during span) bool {
	if p.queued > during.to {
		return false
	}
	until := min(p.ended, p.jobStart())
	switch {
	case p.mayLeavePlaceBehind() || p.h.failedOver(span{p.queued, during.to}):
		until = p.ended + p.h.placeTerm() + p.h.spread()
	case p.killed && p.job == nil && p.Host != other.Host:
		until += p.h.placeTerm() + p.h.spread()
	}
	return during.from <= until+slack
}

// mayLeavePlaceBehind is for a run that ends without a job, or whose place lasts longer by another host's clock.
//
// Manual: "A waiter starts its job only after it has left the queue. If it cannot remove its place, it waits
// until the place expires."
func (p *process) mayLeavePlaceBehind() bool {
	return p.troubled(span{p.At, min(p.ended, p.jobStart())}) && (p.job == nil || p.h.clocksDisagree())
}

// Manual: "The hosts' clocks must agree to a twentieth of the lease, or waiters drop each other's places."
func (h *History) clocksDisagree() bool { return h.spread() > h.placeTerm()/20 }

// jobStart is never if there was no job.
func (p *process) jobStart() time.Duration {
	if p.job == nil {
		return never
	}
	return p.job.worked.from
}

// someoneWasAhead is for a run that gave up behind other waiters. The queue must not have stuck.
func (j *judge) someoneWasAhead(p *process) {
	lastLook := span{p.At + p.Wait - slack, p.ended}
	if p.troubled(p.life()) {
		lastLook.from = p.At
	}
	j.require(p.anyOther(func(q *process) bool { return q.mayCountFor(p, lastLook) }), "nothing sticks",
		"%v gave up behind a waiter that was gone", p)
}

// triggerIsNotLost requires waiters whose jobs had not started when the trigger was invoked.
//
// Manual: "That build starts after the last trigger that skipped, if the waiter lives long enough."
func (j *judge) triggerIsNotLost(trigger *process) {
	waiters := 0
	for _, p := range j.processes {
		startedBefore := p.jobStart() < trigger.At && !p.mayLeavePlaceBehind() && !j.failedOver(until(trigger.ended))
		if p != trigger && p.mayCountFor(trigger, trigger.life()) && !startedBefore {
			waiters++
		}
	}
	j.require(trigger.MaxWaiting > 0 && waiters >= trigger.MaxWaiting, "no trigger is lost",
		"%v skipped, but only %d runs were waiting", trigger, waiters)
}

// Manual: "With `--max-waiting N`, a run skips if N runs wait already."
func (j *judge) waitersAreLimited(newcomer *process) {
	if newcomer.MaxWaiting == 0 || newcomer.queued == never {
		return
	}
	waiters := 0
	for _, p := range j.processes {
		if p != newcomer && p.waiting().contains(newcomer.queued) && !p.mayBePassedBy(newcomer, newcomer.queued) {
			waiters++
		}
	}
	j.require(waiters < newcomer.MaxWaiting, "limits hold", "%v joined %d waiters", newcomer, waiters)
}
