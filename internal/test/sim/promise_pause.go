package sim

import "slices"

func (p *process) pauses(q *process) bool {
	return p.Pause != nil && p.Pause.For > 0 && !q.IgnorePause &&
		(p.Pause.Host == "" || p.Pause.Host == q.Self().Host)
}

// pauseHolds judges a run that was invoked, or was still without its lock, when a pause had been set.
//
// Manual: "Once the command has returned and `status` shows the lock free, no job starts."
func (j *judge) pauseHolds(pauser, q *process) {
	if !q.isRun() || !pauser.pauses(q) || pauser.killed || pauser.err != nil {
		return
	}
	if pauser.pauseMayBeGone(q) {
		return
	}
	over := pauser.At + pauser.Pause.For + j.Skews[pauser.Host] - j.Skews[q.Host]
	if q.job != nil && q.job.worked.from < over {
		took := slices.ContainsFunc(q.grants, func(g *grant) bool {
			seenByStatus := g.stored || !j.Cluster
			return seenByStatus && g.taken < pauser.ended
		})
		j.require(took, "a pause holds", "%v started its job during the pause of %v", q, pauser)
	}
	if q.At > pauser.ended && q.ended < over {
		j.require(len(q.victims) == 0 && len(q.grants) == 0, "a pause holds",
			"%v touched the lock during the pause of %v", q, pauser)
	}
}

// pauseMayBeGone reports whether another --pause or --resume, or a wipe, came after this one and before
// q had ended.
func (p *process) pauseMayBeGone(q *process) bool {
	since := span{p.At, q.ended}
	return p.h.wiped(p.life(), q.ended) || p.anyOther(func(r *process) bool {
		return r.Pause != nil && (r.life().meets(since) || r.hindered(since))
	})
}

// wasPaused reports whether a pause that covers p may have been in force, by p's clock.
func (j *judge) wasPaused(p *process) bool {
	return j.any(func(q *process) bool {
		return q.pauses(p) && p.life().meets(span{q.At, q.ended + q.Pause.For + j.Skews[q.Host] - j.Skews[p.Host]})
	})
}
