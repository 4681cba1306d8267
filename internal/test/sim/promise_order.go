package sim

import (
	"slices"
	"time"
)

// This file says in which order a failure and a success count.

// mayBeMendedBy reports whether a success may count as later than the failed run p.
//
// Manual: "Runs count in the order in which they are added to the history."
func (p *process) mayBeMendedBy(success *process) bool {
	return success.lastWrite() >= p.mayBeAddedFrom() || success.mayPassForLater(p) || p.mayPassForEarlier(success)
}

// isMendedBy reports whether a success must count as later than the failed run p.
func (p *process) isMendedBy(success *process) bool {
	if p.lastWrite() >= success.mayBeAddedFrom() || success.anyOther(success.mayPassForEarlier) {
		return false
	}
	if !p.historyMayLackEnd() {
		return true
	}
	if p.lastWrite() >= success.firstGrant() {
		return false
	}
	if p.h.severalSlots() {
		return success.findsInOtherSlot(p)
	}
	return !success.mayFailToAddLastRun()
}

// Manual: "A run that cannot write its own record may fail to add the crash."
func (p *process) mayFailToAddLastRun() bool {
	start := span{p.firstGrant(), p.job.worked.from}
	neverWritten := p.troubled(start) && !p.recorded(p.life())
	lostForGood := p.h.wiped(start, p.ended) && p.recordedEnd().IsZero()
	return neverWritten || lostForGood
}

// mayBeAddedFrom returns when the run's job was over, or its slot was free for another run.
//
// Manual: "A run that has lost its lock can be added before its end, as crashed, and keeps that place."
func (p *process) mayBeAddedFrom() time.Duration {
	if p.job == nil {
		return p.firstGrant()
	}
	from := min(p.job.worked.to, p.ended, p.protectedUntil(p.job.worked.from))
	if p.job.unprotected || p.dropped(span{p.At, from}) || p.h.wiped(span{p.At, from}, from) {
		return p.firstGrant()
	}
	from = min(from, p.looksFreeWithoutLease(from))
	for _, next := range p.h.processes {
		if next != p && next.job != nil && next.job.slot == p.job.slot && next.job.worked.from > p.job.worked.from {
			from = min(from, next.job.worked.from)
		}
	}
	return from
}

// looksFreeWithoutLease returns from when, before the given time, a run that reads no leases may have found
// the slot free, or never. A holder with a lease gives up its connection if a call fails.
//
// Manual: "If the next run has no lease, this can also happen to a run that has only lost its connection."
func (p *process) looksFreeWithoutLease(before time.Duration) time.Duration {
	for _, h := range p.hits {
		since := span{h.from, before}
		gaveUp := p.keepsLeases() && h.kind != Backup && h.from < before
		if gaveUp && p.anyOther(func(q *process) bool { return q.Leaseless && q.life().meets(since) }) {
			return h.from
		}
	}
	return never
}

// goesByClock reports whether the run may be added from a record that has its end, in one of several slots.
//
// Manual: "With `--slots`, a run may record its end but fail to add itself. Its host's clock then gives its
// place."
func (p *process) goesByClock() bool {
	return p.h.severalSlots() && p.historyMayLackEnd() && !p.recordedEnd().IsZero()
}

// mayPassForLater reports whether the clocks may put the success p after a failure. A crash bears its start.
func (p *process) mayPassForLater(failure *process) bool {
	return p.goesByClock() && p.anyOther(func(q *process) bool {
		mayFollow := q == failure || q.historyMayLackEnd() || q.lastWrite() >= failure.mayBeAddedFrom()
		return q.firstGrant() != never && mayFollow && !p.recordedEnd().Before(q.clock(q.firstGrant()))
	})
}

// mayPassForEarlier reports whether the clocks may put p before another run.
func (p *process) mayPassForEarlier(q *process) bool {
	return p.goesByClock() && q.firstGrant() != never && p.recordedEnd().Before(q.clock(q.ended))
}

// findsInOtherSlot reports whether the success p must count as later than a run that could not add itself.
//
// Manual: "A crash counts as the latest run until another run adds it. The next run in its slot does that, and
// so does a success in another slot.", "That success must find the crashed slot free, and must know from its own
// flags or from the history that the lock has slots."
func (p *process) findsInOtherSlot(q *process) bool {
	if end := q.recordedEnd(); !end.IsZero() {
		laterByClock := end.Before(p.clock(p.firstGrant())) && !p.historyMayLackEnd()
		if !laterByClock || !q.endMayBeWiped() {
			return laterByClock
		}
	}
	if p.troubled(p.life()) || p.killed || len(q.saves) == 0 {
		return false
	}
	ending := span{p.mayBeAddedFrom(), p.ended}
	taken := p.anyOther(func(r *process) bool { return r.occupied(q.saves[0].Slot, ending) })
	return !taken && (p.Slots > 1 || p.h.slotsAreKnown(p.At))
}

// slotsAreKnown reports whether a run in a slot other than the first has been able to tell the history.
func (h *History) slotsAreKnown(at time.Duration) bool {
	return h.any(func(p *process) bool {
		if len(p.saves) == 0 || p.saves[0].Slot == 1 || p.saves[0].at > at {
			return false
		}
		start := span{p.At, p.saves[0].at}
		return !p.troubled(start) && !h.wiped(until(start.to), never)
	})
}

// severalSlots reports whether runs got more than one slot.
func (h *History) severalSlots() bool {
	return h.any(func(p *process) bool {
		return p.isRun() && slices.ContainsFunc(p.grants, func(g *grant) bool { return g.claim.Slot > 1 })
	})
}
