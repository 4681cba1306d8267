package sim

import (
	"slices"
	"time"

	"runlock/backends"
)

// jobIsProtected requires that a job works only under its lock, and within its limits.
func (j *judge) jobIsProtected(p *process) {
	worked := p.job.worked
	if p.killed && p.Job.Escapes {
		worked.to = min(worked.to, p.ended) // the rest is a survivor
	}
	j.require(!p.job.unprotected || p.takenAwayBy(worked.from), "one at a time",
		"%v started its job without the lock", p)
	end := p.protectedUntil(worked.from)
	j.require(end >= worked.to || p.takenAwayBy(end) || p.continuesOnLoss(end),
		"one at a time", "the job of %v went on after its lease had ended at %v", p, end)
	j.require(worked.to <= p.ended, "one at a time", "the job of %v outlived it", p)
	j.require(p.killed || !slices.ContainsFunc(p.job.suspended, p.suspendsTooLong), "a healthy job is left alone",
		"%v did not wake its job", p)
	j.require(p.MaxTime == 0 || worked.to <= p.killsBy(worked.from+p.MaxTime), "limits hold",
		"the job of %v outlasted --max-time", p)
}

// Manual: "for about a second at most"
func (p *process) suspendsTooLong(suspended span) bool {
	return suspended.length() > 2*time.Second && !p.frozen.meets(suspended)
}

// takenAwayBy reports whether a fault had left the run without anything that keeps others out.
func (p *process) takenAwayBy(at time.Duration) bool {
	return p.droppedWithoutLease(p, at) || p.droppedWhileLeaseFails(at+1) ||
		p.leaseLostInFailover(at+1) || p.leaseTakenBack(at)
}

// killsBy returns when a job is gone that is due to be stopped at the given time.
//
// Manual: "A suspended runlock sends no signal until it wakes."
func (p *process) killsBy(due time.Duration) time.Duration {
	asleep := []span{{p.frozen.from - slack, p.frozen.to}}
	return reach(reach(due, asleep)+p.Grace, asleep) + slack
}

// jobIsLeftAlone requires that a run ends its job, or reports a loss, only for a reason.
func (j *judge) jobIsLeftAlone(p *process) {
	worked, lost := p.job.worked, p.lost != never
	j.require(!lost || p.mayReportLoss(), "a healthy job is left alone", "%v reported a loss for no reason", p)
	sleptThrough := j.Kind != Kernel && worked.contains(p.frozen.from) && p.frozen.length() > j.Lease
	j.require(lost || !sleptThrough, "an overlap is reported", "%v was frozen past its lease, and said nothing", p)
	j.require(!lost || p.ContinueOnLoss || p.MinHold > 0 || p.outcome.Stopped != "",
		"an overlap is reported", "%v lost its lock, and exits as if all were well", p)
	j.require(!p.keepsLeases() || p.fence != 0 || p.leaseUnwrittenAtStart(), "fences grow", "%v got none", p)

	asked := j.any(func(q *process) bool { return slices.Contains(q.victims, p) })
	if stopped := p.outcome.Stopped; stopped == backends.ByStop || stopped == backends.ByReplace {
		j.require(asked, "a healthy job is left alone", "nobody asked %v to stop", p)
	}
	if !asked && !lost && !p.signalled {
		j.require(p.ended >= worked.from+p.MinHold, "limits hold", "%v left before --min-hold was over", p)
	}
}

// mayReportLoss goes by the faults of the last lease before the report.
func (p *process) mayReportLoss() bool {
	return p.anotherHasHadLock() || p.awayTooLong() || p.cannotRetake() || p.sawRecordOfLoser() ||
		p.tookOldRecordForNew()
}

// Manual: "...and another holder has it, or has had it by then"
func (p *process) anotherHasHadLock() bool {
	return p.anyOther(func(q *process) bool {
		return slices.ContainsFunc(q.grants, func(g *grant) bool {
			inTime := g.claim.Slot == p.job.slot && span{p.firstGrant(), p.lost}.contains(g.taken)
			return inTime && p.mayLoseLockTo(q, g.taken)
		})
	})
}

// recentTroubles returns the faults that hit the run within a lease before the given time.
func (p *process) recentTroubles(at time.Duration) []Fault {
	recent := span{max(p.At, at-p.h.scale()), at}
	if !p.frozen.meets(recent) {
		return p.h.linkFaults(p.Host, recent)
	}
	recent.from = min(recent.from, p.frozen.from-slack) // it may wake to the answer of an earlier call
	return append(p.h.linkFaults(p.Host, recent), Fault{Kind: Freeze, At: p.frozen.from, For: p.frozen.length()})
}

// Manual: "The link, the server or the mount stays away", "These times are for one fault at a time."
func (p *process) awayTooLong() bool {
	faults := p.recentTroubles(p.lost)
	return len(faults) > 1 || (len(faults) == 1 && !p.mustSurvive(faults[0]))
}

// mustSurvive reports whether a fault must have no effect on a running job.
//
// Manual: "no effect, if it takes under half the lease", "no effect for half the lease",
// "no effect for a third of it"
func (p *process) mustSurvive(f Fault) bool {
	switch {
	case f.Kind == Freeze:
		return p.h.Kind == Kernel || f.For < p.h.Lease/3
	case !p.keepsLeases() || p.fence == 0:
		return f.Kind == Backup || f.Kind == LateWrites && !p.keepsLeases() ||
			f.Kind == Stall && f.For < p.h.Lease/3 ||
			p.h.Kind == Token && f.Kind != Slow && f.For < p.h.Lease/3
	case f.Kind == Backup && p.h.sessionIsProof():
		return true
	}
	return f.Kind != Slow && f.For < p.h.Lease/2
}

// cannotRetake reports whether the lock was taken away during another fault.
//
// Manual: "These times are for one fault at a time."
func (p *process) cannotRetake() bool {
	faults := p.recentTroubles(p.lost)
	return len(faults) > 0 && slices.ContainsFunc(p.drops, func(at time.Duration) bool {
		byRestart := faults[0].Kind == Restart && faults[0].At == at
		return at <= p.lost && !byRestart
	})
}

// sawRecordOfLoser reports whether a run that had lost the lock wrote its record over this one's.
//
// Manual: "The other run may do so too, if the first has written its record over the other's."
func (p *process) sawRecordOfLoser() bool {
	return p.anyOther(func(q *process) bool {
		return slices.ContainsFunc(q.saves, func(s save) bool {
			return s.Slot == p.job.slot && span{p.firstGrant(), p.lost}.contains(s.at)
		})
	})
}

// Manual: "There is one exception: the holder has also lost its connection, and the record is of a run that
// started on another host less than a minute before its own."
func (p *process) tookOldRecordForNew() bool {
	if !p.h.failedOver(span{p.firstGrant(), p.lost}) {
		return false
	}
	return p.anyOther(func(q *process) bool {
		return q.Host != p.Host && slices.ContainsFunc(q.saves, func(s save) bool {
			return s.at < p.lost && s.Started.After(p.clock(p.firstGrant()).Add(-time.Minute))
		})
	})
}

// locksAreReleased asks only whether a release was tried. One that never left a silent link is no fault of guard's.
func (j *judge) locksAreReleased(p *process) {
	for _, g := range p.grants {
		kept := g.handed != never && g.released == never
		j.require(!kept || p.killed || p.leftDuringCall(), "nothing sticks",
			"%v never released the lock that it got at %v", p, g.handed)
	}
}

// leftDuringCall reports whether the process gave up on a call when it left. Its lock then frees itself.
//
// Manual: "If the server does not answer at all, runlock exits about 25 s after the job's end."
func (p *process) leftDuringCall() bool {
	leaving := span{p.ended - slack, p.ended}
	return p.troubled(leaving) || len(p.h.linkFaults(p.Host, leaving)) > 0
}
