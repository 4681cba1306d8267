package sim

import "slices"

// erasesOnlyFreeLocks requires that --forget has a slot's lock when it erases the slot.
//
// Manual: "runlock holds it for a moment to do this."
func (j *judge) erasesOnlyFreeLocks(p *process) {
	for _, w := range j.wipes {
		if w.by == p {
			at := w.writes.to
			j.require(p.held(w.slot, span{at, at}) || p.erasedLate(w), "only a free lock is forgotten",
				"%v erased slot %d without its lock", p, w.slot)
		}
	}
}

// Manual: "If `--forget` is held up or loses the lock, it may also erase the record of the next run."
func (p *process) erasedLate(w wipe) bool {
	holding := span{p.firstGrant(), w.writes.to}
	lostInFailover := slices.ContainsFunc(p.h.wipes, func(other wipe) bool {
		return other.by == nil && other.writes.meets(holding)
	})
	return p.granted(w.slot, holding) && (p.troubled(holding) || p.dropped(holding) || lostInFailover || p.killed)
}

// forget requires that --forget erases each slot that was used before, or has a reason to fail.
func (j *judge) forget(p *process) {
	if p.err != nil {
		hindered := p.troubled(p.life()) || p.leaseHindered(p.life())
		j.require(hindered || j.mayBeUnknown(p) || p.foundHolder(), "a failure has a reason",
			"%v failed: %v", p, p.err)
		return
	}
	for _, q := range j.processes {
		for _, s := range q.saves {
			erased := slices.ContainsFunc(j.wipes, func(w wipe) bool {
				return w.writes.contains(s.at) && (w.by == nil || w.slot == s.Slot)
			})
			j.require(s.at > p.At || erased, "a lock is forgotten", "%v left the record of %v", p, q)
		}
	}
}

// foundHolder reports whether another process, or its survivor, had a slot while p lived.
func (p *process) foundHolder() bool {
	return p.anyOther(func(q *process) bool {
		holds := slices.ContainsFunc(q.grants, func(g *grant) bool {
			return slices.ContainsFunc(g.good, p.life().meets)
		})
		return holds || (q.job != nil && q.job.worked.meets(p.life()))
	})
}

// mayBeUnknown reports whether no record showed the lock's name, so that a command may refuse it as mistyped.
func (j *judge) mayBeUnknown(p *process) bool {
	return !j.any(func(q *process) bool {
		return slices.ContainsFunc(q.saves, func(s save) bool {
			return s.at < p.At && !j.wiped(span{s.at, s.at}, p.ended)
		})
	})
}
