package sim

import (
	"slices"
	"time"

	"runlock/guard/health"
)

const trueAlarm = "an alarm has a reason"

// oftenReplaced is how many runs in a row --replace must end for a warning.
//
// Manual: "but ten in a row are a WARNING."
const oftenReplaced = 10

// alarmIsTrue requires a reason for each finding, in a scenario that is calm.
//
// Manual: "Without faults, and with clocks that agree to a minute, each alarm has such a reason."
func (j *judge) alarmIsTrue(s survey) {
	if len(j.Faults) > 0 || len(j.wipes) > 0 || j.hasWrongClock() {
		return
	}
	if !j.any(func(p *process) bool { return p.startStored() < s.from }) {
		return
	}
	for _, f := range s.Findings() {
		j.require(j.hasReason(f.Problem, s), trueAlarm, "%v, but it is not %s", s, problemWords[f.Problem])
	}
}

func (j *judge) hasReason(problem health.Problem, s survey) bool {
	switch problem {
	case health.Late:
		return j.mayBeLate(s)
	case health.Hanging:
		return j.mayHang(s)
	case health.Failing:
		return j.any(func(p *process) bool { return p.mayBeInRow(s) && !p.isKnownAsReplaced(s) })
	case health.OftenReplaced:
		inRow := slices.DeleteFunc(slices.Clone(j.processes), func(p *process) bool { return !p.mayBeInRow(s) })
		return len(inRow) >= oftenReplaced
	case health.NeverSeen, health.InDoubt:
	}
	return false
}

// mayBeInRow reports whether the run has ended without success, and no success is sure to have followed.
func (p *process) mayBeInRow(s survey) bool {
	if p.startStored() > s.to || p.jobSucceeded() || p.mayBeAddedFrom() > s.to {
		return false
	}
	return !p.anyOther(func(q *process) bool { return q.jobSucceeded() && q.noted < s.from && p.isMendedBy(q) })
}

// Manual: "It counts as failed for the moment between its record and its line in the history."
func (p *process) isKnownAsReplaced(s survey) bool { return p.replaced() && p.noted < s.from }

// shortestLimit returns the strictest value of a flag that may be stored, or zero if there is none.
func (h *History) shortestLimit(s survey, flag func(Call) time.Duration) (shortest time.Duration) {
	for _, p := range h.processes {
		value := flag(p.Call)
		if p.At > s.to || value <= 0 || p.isOverruled(s, flag) {
			continue
		}
		if shortest == 0 || value < shortest {
			shortest = value
		}
	}
	return shortest
}

// isOverruled reports whether a run that came after p has stored its own value of a flag.
func (p *process) isOverruled(s survey, flag func(Call) time.Duration) bool {
	return p.anyOther(func(q *process) bool {
		return flag(q.Call) != 0 && q.At > p.ended && q.startStored() < s.from
	})
}

// mayHang reports whether a holder may be older than --alert-after, by the monitor's clock.
func (h *History) mayHang(s survey) bool {
	limit := h.shortestLimit(s, func(c Call) time.Duration { return c.AlertAfter })
	return limit > 0 && h.any(func(p *process) bool {
		holds := p.firstGrant() <= s.to && p.ended >= s.from
		return holds && s.monitor.clock(s.to).Sub(p.seemsToHoldSince()) > limit
	})
}

// Manual: "A holder without a record is as old as the first skip behind it, by the clock of the host that skipped."
func (p *process) seemsToHoldSince() time.Time {
	since := p.clock(p.firstGrant())
	unrecorded := span{p.firstGrant(), min(p.startStored(), p.ended)}
	for _, q := range p.h.processes {
		if q.isRun() && q.job == nil && q.life().meets(unrecorded) && q.clock(unrecorded.from).Before(since) {
			since = q.clock(unrecorded.from)
		}
	}
	return since
}

// mayBeLate reports whether a success may be overdue, if each clock errs as much as it can.
func (h *History) mayBeLate(s survey) bool {
	period := h.shortestLimit(s, func(c Call) time.Duration { return c.ExpectEvery })
	if period == 0 {
		return false
	}
	since := h.earliestCountFrom(s)
	due := since + period - h.spread()
	for _, p := range h.processes {
		if !p.pausesAllHosts() || !p.pauseStands(s) {
			continue
		}
		over := p.At + p.Pause.For - h.spread()
		if s.to < over || (p.ended < due && s.to < over+period) {
			return false
		}
	}
	return s.to > due
}

// pauseStands reports whether the pause was stored before the survey, and nothing has replaced or ended it.
func (p *process) pauseStands(s survey) bool {
	return p.err == nil && p.ended < s.from && !p.anyOther(func(q *process) bool {
		sameLock := q.Pause != nil && q.Pause.Name == p.Pause.Name
		return sameLock && q.Pause.Host == "" && q.life().meets(span{p.At, p.ended + p.Pause.For + p.h.spread()})
	})
}

// earliestCountFrom returns when the last success ended. If there was none, that is when the first run was invoked.
func (h *History) earliestCountFrom(s survey) time.Duration {
	first, success := never, time.Duration(0)
	for _, p := range h.processes {
		if p.isRun() {
			first = min(first, p.At)
		}
		if p.jobSucceeded() && p.noted < s.from {
			success = max(success, p.job.worked.to)
		}
	}
	return max(first, success)
}

// successMendsAll judges the verdict right after the last run, which is a plain one that succeeds.
//
// Manual: "After any fault, the next success makes the verdict OK"
func (j *judge) successMendsAll() {
	last := j.processes[len(j.processes)-1]
	mayMiss := func(p *process) bool {
		inOtherSlot := len(p.saves) > 0 && p.saves[0].Slot > 1
		return inOtherSlot && p.historyMayLackEnd() && !j.slotsAreKnown(last.At)
	}
	seemsLater := func(p *process) bool { return p.seemsToFailAfter(last) }
	s := j.afterLast
	mended := s.Verdict() == health.OK
	j.require(mended || j.any(mayMiss) || j.any(seemsLater), "nothing sticks", "after the last success, %v", s)
}

// Manual: "A failure in another slot can also seem later than that success, if a clock is up to a minute ahead."
func (p *process) seemsToFailAfter(success *process) bool {
	ahead := p.recordedEnd().Sub(success.recordedEnd())
	return p.slot > 1 && !p.jobSucceeded() && p.historyMayLackEnd() && ahead > 0 && ahead <= believedSkew+slack
}
