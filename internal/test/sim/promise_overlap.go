package sim

import (
	"cmp"
	"slices"
	"time"
)

// oneAtATime requires that each moment of an overlap is in the table of Guarantees, and is reported.
func (j *judge) oneAtATime(p, q *process) {
	if p.job == nil || q.job == nil || p.job.slot != q.job.slot {
		return
	}
	both := span{max(p.job.worked.from, q.job.worked.from), min(p.job.worked.to, q.job.worked.to)}
	both.to = min(both.to, p.survivesBeside(q), q.survivesBeside(p))
	if both.length() <= 0 {
		return
	}
	allowed := reach(both.from, slices.Concat(p.mayOverlap(q), q.mayOverlap(p)))
	j.require(allowed >= both.to, "one at a time",
		"the jobs of %v and %v overlap from %v to %v, and may until %v", p, q, both.from, both.to, allowed)
	j.require(allowed < both.to || p.answersFor(q) || q.answersFor(p), "an overlap is reported",
		"%v and %v overlapped, and the one that lost its lock said nothing", p, q)
}

// mayOverlap returns the times for which p's job may work although q has got the lock.
func (p *process) mayOverlap(q *process) (allowed []span) {
	allowed = slices.Clone(p.job.suspended)
	for _, g := range q.grants {
		switch {
		case g.claim.Slot != p.job.slot || !p.granted(p.job.slot, until(g.taken)):
		case p.continuesOnLoss(g.taken), p.ContinueOnLoss && p.mayLoseLockTo(q, g.taken):
			allowed = append(allowed, span{g.taken, never})
		case p.mayLoseLockTo(q, g.taken):
			allowed = append(allowed, span{g.taken, p.stopsBy(max(g.taken, p.job.worked.from))})
		}
	}
	return allowed
}

// survivesBeside returns from when a survivor of p may work beside q, or never. It keeps out only
// the runs that come later on its own host.
//
// Manual: "A survivor can still work beside the next run in these cases", "The next run is on another host."
func (p *process) survivesBeside(q *process) time.Duration {
	if p.killed && p.Job.Escapes && (p.Host != q.Host || q.firstGrant() < p.ended) {
		return p.ended
	}
	return never
}

// frozenPastLease reports whether a suspension has cost the run its lock.
func (p *process) frozenPastLease() bool {
	return p.h.Kind != Kernel && p.frozen.from != never && p.protectedUntil(p.frozen.from) <= p.frozen.to+slack
}

// Manual: "With `--on-lost continue`, runlock does not stop a job whose lock is lost. That job can overlap
// another."
func (p *process) continuesOnLoss(at time.Duration) bool {
	return p.ContinueOnLoss && (p.dropped(until(at)) || p.leaseHindered(until(at)) || p.frozenPastLease())
}

// mayLoseLockTo reports whether a fault let q take the lock at the given time.
func (p *process) mayLoseLockTo(q *process, at time.Duration) bool {
	return p.droppedWithoutLease(q, at) || p.droppedWhileLeaseFails(at) || p.droppedForLeaseless(q, at) ||
		p.leaseLostInFailover(at) || p.leaseTakenBack(at)
}

// droppedWithoutLease takes a call that fails for a dropped connection, as a holder with a lease does.
//
// Manual: "MySQL drops the lock (`KILL`, restart, failover), and one of the two holders has no lease",
// "Someone removes or replaces a held lock"
func (p *process) droppedWithoutLease(q *process, at time.Duration) bool {
	if !p.keepsLeases() {
		return p.dropped(until(at))
	}
	return !q.keepsLeases() && (p.dropped(until(at)) || p.hindered(until(at)))
}

// Manual: "MySQL drops the lock while the lease cannot be written"
func (p *process) droppedWhileLeaseFails(at time.Duration) bool {
	return p.keepsLeases() && p.h.sessionIsProof() && p.dropped(until(at)) && p.leaseHindered(until(at)) &&
		!p.leased(at)
}

// droppedForLeaseless is the same case, where the lease that cannot be written is that of the newcomer q.
//
// Manual: "MySQL drops the lock while the lease cannot be written"
func (p *process) droppedForLeaseless(q *process, at time.Duration) bool {
	return p.h.sessionIsProof() && p.dropped(until(at)) && !p.leased(at) &&
		q.leaseFailed && q.leaseHindered(span{at, q.ended})
}

// Manual: "A MySQL replica is promoted that lags behind, and lacks the lease or its last renewals"
func (p *process) leaseLostInFailover(at time.Duration) bool {
	return p.keepsLeases() && p.h.failedOver(span{p.firstGrant(), at}) && !p.leased(at)
}

// Manual: "After such a failover, the earlier run may take its lease back. Then it is the later run that stops."
func (p *process) leaseTakenBack(at time.Duration) bool {
	return p.anyOther(func(q *process) bool {
		return p.h.failedOver(span{q.firstGrant(), at}) && slices.ContainsFunc(q.grants, func(g *grant) bool {
			hadHigherFence := cmp.Or(q.fence, g.fence) > p.fence
			return g.stored && g.claim.Slot == p.slot && hadHigherFence &&
				span{p.firstGrant(), at}.contains(g.taken)
		})
	})
}

// heartbeat returns how long a healthy holder takes to learn that its lock is gone.
//
// Manual: "a second for a lock file", "1/6, or 1/12 with `--state-db` or PostgreSQL; at most 5 s"
func (p *process) heartbeat() time.Duration {
	switch {
	case p.h.Kind == Kernel:
		return time.Second
	case p.keepsLeases():
		return min(p.h.Lease/12, 5*time.Second)
	}
	return min(p.h.Lease/6, 5*time.Second)
}

// stopsBy returns when the job must be gone, if another run has had the lock since the given time.
//
// Manual: "A holder learns of a loss only while it is awake and its calls are answered.",
// "the job gets KILL, however long `--grace` is"
func (p *process) stopsBy(since time.Duration) time.Duration {
	// A trouble delays the next heartbeat only if it begins before that has been answered.
	next := p.heartbeat() + slack
	if p.h.Kind == Session && !p.keepsLeases() {
		next = slack // it sees its connection go
	}
	deaf := []span{{since, since + next}, {p.frozen.from, min(p.frozen.to, never-next) + next}}
	for _, h := range p.hits {
		deaf = append(deaf, span{h.from, h.to + next})
	}
	end := reach(since, deaf)
	if p.retookLock() || p.ContinueOnLoss { // it finds no holder, at most the record of one
		end += p.Grace
	}
	if p.h.Kind != Kernel {
		end = min(end, since+p.h.Lease*9/10)
	}
	end = reach(end, []span{p.frozen})
	if p.h.Kind != Kernel {
		end = min(end, since+p.h.Lease*19/20)
	}
	return end + slack
}

// answersFor reports whether p has lost its lock to q, and has said so or need not.
//
// Manual: "The run that lost its lock prints a line and exits 123."
func (p *process) answersFor(q *process) bool {
	if len(p.mayOverlap(q)) == 0 {
		return false
	}
	return p.lost != never || p.killed || p.lastCheckUnanswered() || p.findsNoTraceOf(q) ||
		p.takesRecordForOld(q) || p.knowsNoOldRecord() || p.beganAfter(q)
}

// Manual: "The run could not read the old record as it started, so it cannot tell which record is new."
func (p *process) knowsNoOldRecord() bool {
	start := span{p.firstGrant(), p.job.worked.from}
	return p.hindered(start) && !p.recorded(start) && p.retookLock()
}

// Manual: "The lock was lost in the run's first moment, and the other run began its record first."
func (p *process) beganAfter(q *process) bool {
	if len(q.saves) == 0 || p.recorded(until(p.job.worked.from)) || !p.retookLock() {
		return false
	}
	return q.saves[0].Started.Before(q.clock(p.served))
}

// retookLock reports whether the run got its lock again after its job had started.
func (p *process) retookLock() bool { return p.granted(p.job.slot, span{p.job.worked.from, never}) }

// Manual: "If that check fails or gets no answer, such a loss is not reported."
func (p *process) lastCheckUnanswered() bool {
	awake := reach(p.job.worked.to, []span{p.frozen})
	return p.leaseHindered(span{p.job.worked.to - slack, awake + slack})
}

// findsNoTraceOf reports whether p took its lock again after q, and could not learn of q from the record.
//
// Manual: "If the other run has already ended, only the record shows that it was there.", "The lock has no
// records, or that record could not be written or read, or was replaced."
func (p *process) findsNoTraceOf(q *process) bool {
	return slices.ContainsFunc(p.grants, func(g *grant) bool {
		between := span{q.firstGrant(), g.taken}
		if between.length() < 0 {
			return false
		}
		unwritten := !q.recorded(between) && (p.h.NoStore || q.troubled(between))
		replaced := p.h.wiped(between, p.ended) || q.anyOther(func(r *process) bool {
			beforeLook := between
			if r != p { // p itself must look before it writes again
				beforeLook.to += slack
			}
			return r.firstGrant() < between.from && r.recorded(beforeLook)
		})
		return unwritten || replaced || p.hindered(span{g.taken, p.ended})
	})
}

// takesRecordForOld reports whether p took its lock again after q, whose record seems older than p's own.
//
// Manual: "The other host's clock is so far behind that its run seems to have started over a minute before this
// one."
func (p *process) takesRecordForOld(q *process) bool {
	if len(q.saves) == 0 || !p.granted(p.job.slot, span{q.firstGrant(), never}) {
		return false
	}
	started := p.clock(min(p.startStored(), p.job.worked.from))
	return q.firstGrant() > p.firstGrant() && q.saves[0].Started.Before(started.Add(-time.Minute))
}
