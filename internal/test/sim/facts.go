package sim

import (
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/job"
)

// This file answers what happened to a process. What that excuses is for the promises to say.

// hindered reports whether a fault of the link held up a call of the process, or made one fail.
func (p *process) hindered(during span) bool {
	return slices.ContainsFunc(p.hits, func(h hit) bool { return h.kind != Backup && h.meets(during) })
}

// leaseHindered also counts a backup, which hinders only the writes of a lease.
func (p *process) leaseHindered(during span) bool {
	return slices.ContainsFunc(p.hits, func(h hit) bool { return h.meets(during) })
}

// troubled reports whether the process was hindered or frozen.
func (p *process) troubled(during span) bool { return p.hindered(during) || p.frozen.meets(during) }

// dropped reports whether its lock or its session was taken away.
func (p *process) dropped(during span) bool { return slices.ContainsFunc(p.drops, during.contains) }

// firstGrant returns when it first got a lock, or never.
func (p *process) firstGrant() time.Duration {
	if len(p.grants) == 0 {
		return never
	}
	return p.grants[0].taken
}

// granted reports whether it was given a slot.
func (p *process) granted(slot int, during span) bool {
	return slices.ContainsFunc(p.grants, func(g *grant) bool {
		return g.claim.Slot == slot && during.contains(g.taken)
	})
}

// held reports whether a slot was its own at some time.
func (p *process) held(slot int, during span) bool {
	return slices.ContainsFunc(p.grants, func(g *grant) bool {
		return g.claim.Slot == slot && slices.ContainsFunc(g.good, during.meets)
	})
}

// protectedUntil returns when, from the given time on, nothing of its own kept other runs out.
func (p *process) protectedUntil(from time.Duration) time.Duration {
	var good []span
	for _, g := range p.grants {
		if g.stored || !p.h.Cluster {
			good = append(good, g.good...)
		}
	}
	return reach(from, good)
}

// leased reports whether it had a stored lease at the given time.
func (p *process) leased(at time.Duration) bool {
	return slices.ContainsFunc(p.grants, func(g *grant) bool {
		return g.stored && slices.ContainsFunc(g.good, span{at, at}.meets)
	})
}

// recorded reports whether a record of its own reached the store.
func (p *process) recorded(during span) bool {
	return slices.ContainsFunc(p.saves, func(s save) bool { return during.contains(s.at) })
}

// recordedEnd returns the end that one of its records has, or zero.
func (p *process) recordedEnd() time.Time {
	for _, s := range p.saves {
		if !s.Ended.IsZero() {
			return s.Ended
		}
	}
	return time.Time{}
}

// endMayBeWiped reports whether the store may have lost the record of its end, so that it looks crashed.
func (p *process) endMayBeWiped() bool {
	return slices.ContainsFunc(p.saves, func(s save) bool {
		return !s.Ended.IsZero() && p.h.wiped(span{s.at, s.at}, never)
	})
}

// startStored returns when its first record reached the store, or never.
func (p *process) startStored() time.Duration {
	if len(p.saves) == 0 {
		return never
	}
	return p.saves[0].at
}

// jobSucceeded reports whether its job has ended by itself with status 0, whatever became of runlock then.
func (p *process) jobSucceeded() bool {
	if p.killed {
		return p.job != nil && p.job.exit == job.Exit{}
	}
	return p.job != nil && exitStatus(p.outcome) == 0
}

// replaced reports whether --replace has ended its job, or may have by the time that runlock was killed.
func (p *process) replaced() bool {
	if p.killed {
		return p.anyOther(func(q *process) bool { return q.Replace && slices.Contains(q.victims, p) })
	}
	return p.outcome.Stopped == backends.ByReplace
}

// lastWrite returns when the last of its records, or of its changes to the history, reached the store.
func (p *process) lastWrite() time.Duration {
	if len(p.saves) == 0 {
		return p.noted
	}
	return max(p.noted, p.saves[len(p.saves)-1].at)
}

// occupied reports whether it held a slot, or its job worked there.
func (p *process) occupied(slot int, during span) bool {
	return p.held(slot, during) || (p.job != nil && p.job.slot == slot && p.job.worked.meets(during))
}

// clock returns what its host's clock showed at the given time.
func (p *process) clock(at time.Duration) time.Time { return p.h.start.Add(at + p.h.Skews[p.Host]) }

// failedOver reports whether a replica that lagged was promoted.
func (h *History) failedOver(during span) bool {
	return slices.ContainsFunc(h.wipes, func(w wipe) bool { return w.by == nil && during.contains(w.writes.to) })
}

// wiped reports whether something that was written at one time may have been lost by another.
func (h *History) wiped(written span, by time.Duration) bool {
	return slices.ContainsFunc(h.wipes, func(w wipe) bool { return w.writes.meets(written) && w.writes.to <= by })
}

// anyOther reports whether a process other than p matches.
func (p *process) anyOther(match func(*process) bool) bool {
	return p.h.any(func(q *process) bool { return q != p && match(q) })
}
