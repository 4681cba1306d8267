package sim

import (
	"slices"

	"runlock/guard"
	"runlock/guard/notes"
)

const trueHistory = "the history is true"

// historyIsTrue compares what status showed with what had happened by then.
func (j *judge) historyIsTrue(s survey) {
	j.require(s.Err == nil, trueHistory, "it cannot be read: %v", s.Err)
	j.require(s.Runs == len(s.History), trueHistory, "it counts %d runs, and lists %d", s.Runs, len(s.History))
	for _, p := range j.processes {
		if p.isRun() && p.At < s.from {
			j.runIsListed(p, s)
		}
	}
	j.skipsAreCounted(s)
	j.failuresAreCounted(s)
}

func (j *judge) runIsListed(p *process, s survey) {
	i := slices.IndexFunc(s.History, func(r notes.PastRun) bool { return r.PID == p.number })
	if i < 0 {
		j.require(p.job == nil || p.mayBeUnlisted(), trueHistory, "it lacks %v", p)
		return
	}
	j.require(!p.forgotten(), "a lock is forgotten", "the history still lists %v", p)
	if p.job == nil || p.killed {
		return
	}
	listed := s.History[i]
	switch {
	case listed.Ended.IsZero():
		j.require(p.historyMayLackEnd(), trueHistory, "it has %v as crashed", p)
	case listed.Exit != exitStatus(p.outcome), listed.Stopped != p.outcome.Stopped && !p.historyMayLackEnd():
		j.require(false, trueHistory, "it has %+v for %v", listed, p)
	case listed.Exit == 0 && !j.hasWrongClock():
		// Runs of one slot count in their order, so a later success may bear an earlier time.
		earliest := j.start.Add(p.job.worked.to + slices.Min(j.Skews))
		j.require(!s.LastSuccess.Before(earliest), trueHistory, "it has missed the success of %v", p)
	}
}

// historyMayLackEnd reports whether something kept a run from adding its end to the history.
//
// Manual: "If the end is not recorded, runlock prints a line, and the run may count as crashed.",
// "`--forget`, or a failover to a replica that lags, loses what was stored"
func (p *process) historyMayLackEnd() bool {
	ending := span{p.At, p.ended}
	if p.job != nil {
		ending.from = min(p.job.firstEnds, p.ended)
	}
	return p.killed || p.troubled(ending) || p.h.wiped(ending, never)
}

// mayBeUnlisted reports whether a run could not add itself, and the next could not add it from its record.
//
// Manual: "A run adds itself to the history as it ends. If it cannot, the next run adds it from its record. The
// history lacks a run only if both fail."
func (p *process) mayBeUnlisted() bool {
	interrupted := p.signalled && p.job == nil // the signal may have cut its first write short
	if !p.historyMayLackEnd() && !interrupted {
		return false
	}
	if len(p.saves) == 0 || p.h.wiped(p.life(), never) {
		return true
	}
	return p.anyOther(func(next *process) bool {
		if len(next.saves) == 0 || next.saves[0].Slot != p.saves[0].Slot ||
			!next.recorded(span{p.saves[0].at, never}) {
			return false
		}
		return next.firstGrant() < p.saves[0].at || next.troubled(span{next.firstGrant(), next.saves[0].at})
	})
}

// forgotten reports whether all of a run was over before a --forget that succeeded.
func (p *process) forgotten() bool {
	return p.anyOther(func(q *process) bool {
		if !q.Forget || q.killed || q.err != nil {
			return false
		}
		return p.ended < q.At && !p.hindered(span{q.At, never}) && !p.h.failedOver(span{q.At, never})
	})
}

var skipResults = []guard.Result{
	guard.Busy, guard.AlreadyRan, guard.WaitedOut, guard.Overdue, guard.Overtaken, guard.Paused, guard.Queued,
}

func (j *judge) skipsAreCounted(s survey) {
	var least, most int
	for _, p := range j.processes {
		skipped := slices.Contains(skipResults, p.outcome.Result)
		switch {
		case !p.isRun() || p.At >= s.from || p.job != nil || p.forgotten():
		case skipped && !p.historyMayLackEnd():
			least++
			most++
		case skipped, p.killed, p.signalled, p.outcome.Result == guard.Failed && p.needsHoldersRecord():
			most++
		}
	}
	j.require(least <= s.Skips && s.Skips <= most, trueHistory,
		"it counts %d skips, and there were %d to %d", s.Skips, least, most)
}

// needsHoldersRecord reports whether a run that has counted its skip can still fail, for want of the holder's age.
func (p *process) needsHoldersRecord() bool { return p.AlertAfter > 0 }

// failuresAreCounted requires that FailuresInARow is the number of listed failures since the last success.
// A failure whose order with a success is open may count or not.
func (j *judge) failuresAreCounted(s survey) {
	var successes, failures []*process
	for _, listed := range s.History {
		p := j.processes[listed.PID-1]
		if !listed.Ended.IsZero() && listed.Exit == 0 {
			successes = append(successes, p)
		} else {
			failures = append(failures, p)
		}
	}
	var least, most int
	for _, failure := range failures {
		if !slices.ContainsFunc(successes, failure.mayBeMendedBy) {
			least++
		}
		if !slices.ContainsFunc(successes, failure.isMendedBy) {
			most++
		}
	}
	j.require(least <= s.FailuresInARow && s.FailuresInARow <= most, trueHistory,
		"it counts %d failures in a row, and there were %d to %d", s.FailuresInARow, least, most)
}
