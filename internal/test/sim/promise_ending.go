package sim

import (
	"time"

	"runlock/guard"
)

// ending requires a reason for the way in which a run ended.
func (j *judge) ending(p *process) {
	switch result := p.outcome.Result; result {
	case guard.Busy, guard.WaitedOut, guard.Overdue:
		switch {
		case p.outcome.Ahead > 0:
			j.someoneWasAhead(p)
		case p.outcome.Pause.Until.IsZero() || !j.wasPaused(p):
			j.lockWasBusy(p)
		}
		j.require(p.life().length() >= p.Wait, "limits hold", "%v gave up before its wait was over", p)
	case guard.Paused:
		j.require(j.wasPaused(p), "a skip has a reason", "%v skipped, but nobody had paused it", p)
	case guard.AlreadyRan:
		j.windowWasUsed(p)
	case guard.Queued:
		j.triggerIsNotLost(p)
	case guard.Overtaken:
		j.gaveWayToLater(p)
	case guard.Failed, guard.Abandoned, guard.Registered:
		j.failure(p)
	case guard.Interrupted:
		j.require(p.signalled, "a skip has a reason", "%v got no signal", p)
	case guard.Ran, guard.CannotRun, guard.NotFound:
		j.require((p.job != nil) == (result == guard.Ran), "a skip has a reason",
			"%v is wrong about whether its job ran", p)
	}
}

func (j *judge) lockWasBusy(p *process) {
	for slot := 1; slot <= p.Slots; slot++ {
		j.require(p.refused[slot], "a skip has a reason", "%v skipped, but did not find slot %d held", p, slot)
	}
	if p.keepsLeases() {
		j.require(p.anyOther(func(q *process) bool { return q.looksAliveTo(p) }), "a skip has a reason",
			"%v skipped behind a dead holder", p)
	}
}

// looksAliveTo reports whether p, its job or one of its calls was still about while q lived.
func (p *process) looksAliveTo(q *process) bool {
	during := span{q.At - slack, q.ended}
	if !p.h.sessionIsProof() {
		during.from -= p.freshFor()
	}
	cutOff := len(p.h.linkFaults(p.Host, span{p.ended, p.ended})) > 0 && len(p.h.linkFaults(p.Host, during)) > 0
	return p.life().meets(during) || p.hindered(during) || cutOff || (p.job != nil && p.job.worked.meets(during))
}

// Manual: "A lease that was renewed within the last two heartbeats is busy at once."
func (p *process) freshFor() time.Duration { return 2 * p.heartbeat() }

// failure requires a fault of the run's own, or a holder that it cannot replace.
func (j *judge) failure(p *process) {
	err := p.outcome.Err
	j.require(p.ownFault() || p.metUnrecorded(err) || p.recordOverwritten(), "a failure has a reason",
		"%v failed with no fault: %v", p, err)
}

// Manual: "A run fails with 125 before its job starts if a call to the backend fails or takes too long,
// or if it loses the lock."
func (p *process) ownFault() bool {
	return p.troubled(p.life()) || p.dropped(p.life()) || (!p.h.sessionIsProof() && p.leaseHindered(p.life()))
}

// recordOverwritten reports whether a write of a run that had lost the lock got in the way of one that
// needs its record.
//
// Manual: "The other run may do so too, if the first has written its record over the other's."
func (p *process) recordOverwritten() bool {
	return (p.OncePer > 0 || p.AlertAfter > 0 || p.Replace) && p.anyOther(func(q *process) bool {
		return q.firstGrant() < p.ended && q.recorded(span{p.firstGrant(), p.ended})
	})
}
