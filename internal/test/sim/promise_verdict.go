package sim

import (
	"slices"
	"time"

	"runlock/guard"
	"runlock/guard/health"
)

const trueOK = "OK is true"

// believedSkew is how far a stored time may lie ahead of the monitor's clock.
//
// Manual: "A time that is over a minute ahead of the monitor's clock is UNKNOWN."
const believedSkew = time.Minute

// okIsTrue compares a verdict of OK with what had really happened when the survey began.
//
// Manual: "The verdict is OK only if no run has failed since the last success, no success is overdue, and no
// holder is older than `--alert-after`."
func (j *judge) okIsTrue(s survey) {
	if s.Verdict() != health.OK {
		return
	}
	for _, p := range j.processes {
		if p.startStored() >= s.from || p.mayBeLost(s) {
			continue
		}
		j.require(!p.failedLast(s), trueOK, "%v, although %v has failed", s, p)
		j.require(!p.expectsInVain(s), trueOK, "%v, although the success that %v expects is overdue", s, p)
		j.require(!p.hangs(s), trueOK, "%v, although %v hangs", s, p)
	}
	j.require(j.replacedInARow(s) < oftenReplaced, trueOK, "%v, although the job never gets to its end", s)
}

// replacedInARow counts the runs that --replace has ended, and that no success has followed.
func (h *History) replacedInARow(s survey) (count int) {
	for _, p := range h.processes {
		if p.replaced() && p.ended < s.from && !p.historyMayLackEnd() && !p.mayBeMended(s) {
			count++
		}
	}
	return count
}

// Manual: "`--forget`, or a failover to a replica that lags, loses what was stored"
func (p *process) mayBeLost(s survey) bool {
	return p.h.wiped(span{p.At, max(p.At, p.lastWrite())}, s.to)
}

// failedLast reports whether the run has failed or crashed, and no success has followed.
//
// Manual: "A run that `--replace` has ended is neither a success nor a failure"
func (p *process) failedLast(s survey) bool {
	if p.ended >= s.from || p.jobSucceeded() || p.replaced() || p.mayLookAlive(s) || p.mayBeUnlisted() {
		return false
	}
	return !p.mayBeMended(s)
}

func (p *process) mayBeMended(s survey) bool {
	return p.anyOther(func(q *process) bool { return q.succeededBy(s.to) && p.mayBeMendedBy(q) })
}

func (p *process) succeededBy(t time.Duration) bool { return p.jobSucceeded() && p.job.firstEnds <= t }

// Manual: "A crash shows once the run's lock is free."
func (p *process) mayLookAlive(s survey) bool {
	endStored := slices.ContainsFunc(p.saves, func(v save) bool { return v.at < s.from && !v.Ended.IsZero() })
	return !endStored && p.occupied(p.saves[0].Slot, s.span)
}

// expectsInVain reports whether the run has stored an --expect-every, and no success has come in time.
func (p *process) expectsInVain(s survey) bool {
	period := p.longestLimit(s, func(c Call) time.Duration { return c.ExpectEvery })
	if period == 0 {
		return false
	}
	due := p.h.latestCountFrom(p, s).Add(period)
	for _, pause := range p.h.longestPauses(s) {
		if pause.until.After(s.monitor.clock(s.from)) {
			return false
		}
	}
	return s.monitor.clock(s.from).After(p.h.dueAfterPauses(due, period, s))
}

// longestLimit returns the most lenient value of a flag that may be stored, given that p has stored its own.
// It returns zero if there may be none.
//
// Manual: "An expectation counts once it is stored. A run that cannot store it prints a line."
func (p *process) longestLimit(s survey, flag func(Call) time.Duration) (longest time.Duration) {
	if flag(p.Call) <= 0 || p.mayNotHaveStoredExpectation() {
		return 0
	}
	for _, q := range p.h.processes {
		if q.At > s.to || (q != p && q.lastWrite() < p.firstGrant()) {
			continue
		}
		if flag(q.Call) == guard.Never {
			return 0
		}
		longest = max(longest, flag(q.Call))
	}
	return longest
}

func (p *process) mayNotHaveStoredExpectation() bool {
	return p.historyFailed && p.troubled(until(p.startStored()))
}

// latestCountFrom returns the latest time from which the period of p's expectation may count.
//
// Manual: "Times come from the hosts' clocks. A clock that is ahead delays an alarm by as much.", "The next run
// corrects it. If it was the time of the first run, the next run counts as the first."
func (h *History) latestCountFrom(p *process, s survey) (latest time.Time) {
	believed := s.monitor.clock(s.to).Add(believedSkew)
	consider := func(t time.Time) {
		if t.After(latest) && !t.After(believed) {
			latest = t
		}
	}
	for _, q := range h.processes {
		if !q.isRun() || q.At > s.to {
			continue
		}
		if q.succeededBy(s.to) {
			consider(q.clock(min(q.latestEnd(), s.to)))
		}
		if q.At <= p.startStored() || h.hasWrongClock() {
			consider(q.clock(min(q.ended, s.to, q.startStored())))
		}
	}
	return latest
}

// latestEnd returns the latest time that the end of its job may bear.
//
// Manual: "A run ends after the last check of its lock, and a fault can delay that check.", "With
// `--hold-for-children`, runlock can take a second to see that the last child is gone."
func (p *process) latestEnd() time.Duration {
	ending := span{p.job.firstEnds, p.ended}
	if p.frozen.meets(ending) || p.leaseHindered(ending) {
		return p.ended
	}
	if p.HoldForChildren {
		return p.job.worked.to + time.Second + slack
	}
	return p.job.worked.to + slack
}

// hasWrongClock reports whether the clock of a run is too far ahead to be believed.
func (h *History) hasWrongClock() bool {
	return h.any(func(p *process) bool { return h.Skews[p.Host]-slices.Min(h.Skews) > believedSkew })
}

// A wallSpan is a stretch of time as a host's clock shows it.
type wallSpan struct{ since, until time.Time }

// longestPauses returns the pauses of all hosts that may have been stored, each as long as it may have lasted.
func (h *History) longestPauses(s survey) (pauses []wallSpan) {
	for _, p := range h.processes {
		if p.pausesAllHosts() && p.At <= s.to {
			pauses = append(pauses, wallSpan{p.clock(p.At), p.clock(p.ended + p.Pause.For)})
		}
	}
	slices.SortFunc(pauses, func(a, b wallSpan) int { return a.since.Compare(b.since) })
	return pauses
}

func (p *process) pausesAllHosts() bool {
	return p.Pause != nil && p.Pause.For > 0 && p.Pause.Host == ""
}

// dueAfterPauses moves the time at which a success is due. Pauses that overlap count as one.
//
// Manual: "A job that was not late when a pause of all hosts began gets one whole period from the end
// of that pause."
func (h *History) dueAfterPauses(due time.Time, period time.Duration, s survey) time.Time {
	var resumed time.Time
	for _, pause := range h.longestPauses(s) {
		counts := !pause.since.After(due) || !pause.since.After(resumed.Add(h.spread()))
		if counts && pause.until.After(resumed) {
			resumed = pause.until
		}
	}
	return slices.MaxFunc([]time.Time{due, resumed.Add(period)}, time.Time.Compare)
}

// spread returns by how much the clocks of two hosts may differ.
func (h *History) spread() time.Duration { return slices.Max(h.Skews) - slices.Min(h.Skews) }

// hangs reports whether the run has had its lock for longer than its --alert-after.
func (p *process) hangs(s survey) bool {
	limit := p.longestLimit(s, func(c Call) time.Duration { return c.AlertAfter })
	if limit == 0 || p.ended <= s.to || p.job == nil || p.job.worked.to <= s.to || p.mayHaveLostItsRecord(s) {
		return false
	}
	return s.monitor.clock(s.from).Sub(p.clock(p.startStored())) > limit
}

// Manual: "A holder's age comes from its record. So it is not known while the lock is lost, or while the record
// is another run's."
func (p *process) mayHaveLostItsRecord(s survey) bool {
	since := span{p.startStored(), s.to}
	overwritten := p.anyOther(func(q *process) bool {
		return q.recorded(since) && q.saves[0].Slot == p.saves[0].Slot
	})
	return overwritten || p.protectedUntil(since.from) <= s.to
}
