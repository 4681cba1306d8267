package sim

import (
	"errors"
	"slices"
	"time"

	"runlock/guard"
	"runlock/guard/acquire"
)

// latestWins judges p by a run q that asked to replace after it.
//
// Manual: "The one that asked last wins."
func (j *judge) latestWins(p, q *process) {
	if !p.takesPartInOrder() || !q.takesPartInOrder() || !q.askedAfter(p) || j.wiped(span{p.At, q.asked}, p.ended) {
		return
	}
	j.require(!slices.Contains(p.victims, q), "the latest request wins", "%v stopped %v, which asked later", p, q)
	if p.job != nil && q.job != nil {
		j.require(p.job.worked.from < q.job.worked.from || p.lostLockBeforeStart(),
			"the latest request wins", "%v ran after %v, which asked later", p, q)
	}
}

// takesPartInOrder leaves out runs with --once-per, which are ordered by their windows.
//
// Manual: "A run that cannot write to the lock's directory takes no part in this order."
func (p *process) takesPartInOrder() bool {
	couldNotWrite := !p.inReplaceOrder && p.troubled(p.life())
	return p.isRun() && p.Replace && p.OncePer == 0 && !p.Job.Missing && !couldNotWrite
}

// askedAfter goes by when the two were invoked, unless a fault held up the first one's request.
//
// Manual: "A run has asked when its request reaches the backend."
func (p *process) askedAfter(q *process) bool {
	if q.asked != never && q.troubled(span{q.At, q.asked}) {
		return p.asked > q.asked
	}
	return p.At > q.At+slack
}

// gaveWayToLater judges a run that was overtaken.
func (j *judge) gaveWayToLater(p *process) {
	later := p.anyOther(func(q *process) bool {
		return q.asked != never && !q.Job.Missing && (q.asked > p.asked || j.wiped(span{p.asked, p.asked}, p.ended))
	})
	j.require(later, "a skip has a reason", "%v gave way, but nobody asked later", p)
}

// evictions judges the requests to stop that a run has made.
//
// Manual: "runlock never stops the run of the same window.", "If the command cannot be run, the holder is
// left alone.", "The holder will still stop. runlock says so"
func (j *judge) evictions(p *process) {
	if !p.isRun() {
		return
	}
	for _, victim := range p.victims {
		j.require(!p.Job.Missing, "no eviction in vain", "%v, whose command is missing, stopped %v", p, victim)
		if p.OncePer > 0 && victim.OncePer > 0 && victim.job != nil {
			j.require(victim.window() < p.window() || j.wiped(victim.life(), p.ended),
				"no eviction in vain", "%v stopped %v, the run of its own window", p, victim)
		}
		gotIn := len(p.grants) > 0 && victim.mayLoseLockTo(p, p.firstGrant())
		gaveUp := !p.killed && p.job == nil && p.outcome.Result != guard.Overtaken && !gotIn
		if gaveUp && victim.heldThroughout(p.life()) {
			j.require(p.outcome.RequestStands || victim.recordReplaced(p.life()),
				"a request that stands is told", "%v left without a word on its request to %v", p, victim)
		}
	}
}

// Manual: "A run that has lost the lock can overwrite the holder's record. `--replace` may then exit without
// saying that the holder will stop."
func (p *process) recordReplaced(during span) bool {
	return p.anyOther(func(q *process) bool { return q.firstGrant() < p.firstGrant() && q.recorded(during) })
}

// heldThroughout reports whether a run that had the lock during a time still had it at the end, without a break.
func (p *process) heldThroughout(during span) bool {
	unreleased := slices.ContainsFunc(p.grants, func(g *grant) bool { return g.released > during.to })
	unbroken := !p.dropped(until(during.to)) && p.protectedUntil(max(during.from, p.firstGrant())) > during.to
	return p.ended > during.to && unreleased && unbroken
}

// stop judges runlock stop.
func (j *judge) stop(p *process) {
	switch {
	case p.err != nil:
		j.require(p.troubled(p.life()) || j.mayBeUnknown(p) || p.metUnrecorded(p.err), "a failure has a reason",
			"%v failed: %v", p, p.err)
	case p.remaining > 0:
		j.require(p.life().length() >= p.Wait, "limits hold", "%v gave up before its wait was over", p)
	default:
		for _, q := range j.processes {
			outlived := q.job != nil && q.job.worked.from <= p.At && q.job.worked.to > p.ended
			j.require(!outlived || q.hiddenFrom(p) || q.survivesBehindHolder(p), "stop stops",
				"%v succeeded while the job of %v was running", p, q)
		}
	}
}

// hiddenFrom reports whether p's job was working without its lock, or its record, when stop looked.
//
// Manual: "`stop` looks at the lock, so it misses a job that runs without one"
func (p *process) hiddenFrom(stop *process) bool {
	if p.killed && p.ended <= stop.ended {
		return p.Host != stop.Host || p.ended > stop.At
	}
	displaced := p.anyOther(func(r *process) bool { return !r.keepsLeases() && r.held(p.job.slot, stop.life()) })
	return p.protectedUntil(stop.At) <= stop.ended || displaced
}

// survivesBehindHolder reports whether another host had the slot of p's survivor when stop looked.
//
// Manual: "While a run on another host holds the lock, they see only that run, so `stop` can succeed and leave
// the survivor."
func (p *process) survivesBehindHolder(stop *process) bool {
	return p.killed && p.ended <= stop.ended && p.anyOther(func(q *process) bool {
		return q.Host != stop.Host && q.held(p.job.slot, stop.life())
	})
}

// metUnrecorded reports whether the error is about a holder that could not be asked to stop, and there was one.
//
// Manual: "`status` and `stop` name it; end it by hand.",
// "A holder whose record is missing cannot always be asked to stop"
func (p *process) metUnrecorded(err error) bool {
	cannotStop, ok := errors.AsType[*acquire.CannotStopError](err)
	if !ok {
		return false
	}
	return p.anyOther(func(q *process) bool {
		if q.killed && q.job != nil && q.Host == p.Host && p.life().meets(span{q.ended, q.job.worked.to}) {
			return true
		}
		tooNew := p.Stop && p.life().length() >= p.Wait && !q.recorded(until(p.At))
		return q.held(cannotStop.Holder.Slot, p.life()) && (tooNew || q.mayLackRecord(p.ended))
	})
}

// mayLackRecord reports whether something kept a holder's record from the store, or removed it.
func (p *process) mayLackRecord(by time.Duration) bool {
	holding := span{p.firstGrant(), by}
	overwritten := p.anyOther(func(q *process) bool { return q.recorded(holding) })
	return !p.isRun() || p.killed || p.frozen.meets(holding) || p.leaseHindered(holding) || overwritten ||
		p.h.wiped(holding, by)
}
