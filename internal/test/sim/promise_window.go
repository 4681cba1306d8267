package sim

import (
	"time"

	"runlock/guard"
)

// window numbers the period of the host's clock in which the process was invoked.
func (p *process) window() int64 { return int64(p.invoked() / p.OncePer) }

func (p *process) invoked() time.Duration {
	at := p.At
	if p.frozen.from == at {
		at = p.frozen.to
	}
	return time.Hour + at + p.h.Skews[p.Host]
}

// oncePerWindow judges a run that has started its job.
//
// Manual: "A window has at most that many starts, and none after a recorded success."
func (j *judge) oncePerWindow(p *process) {
	if p.OncePer == 0 {
		return
	}
	started, earlier := p.job.worked.from, 0
	for _, q := range j.processes {
		before := q != p && q.job != nil && q.OncePer > 0 && q.window() == p.window() &&
			q.job.worked.from <= started
		if before && !j.startWasWiped(q, p) {
			earlier++
			j.require(q.succeeded > started || p.lostLockBeforeStart(), "one job per window",
				"%v started after the success of %v", p, q)
		}
	}
	j.require(earlier < p.allowedStarts(), "one job per window",
		"%v started after %d others in its window", p, earlier)
}

// allowedStarts goes by the run's own flag, unless a run with more attempts got ahead of it.
func (p *process) allowedStarts() int {
	allowed := max(1, p.Attempts)
	if p.lostLockBeforeStart() {
		for _, q := range p.h.processes {
			if q.granted(1, span{p.firstGrant(), p.job.worked.from}) {
				allowed = max(allowed, q.Attempts)
			}
		}
	}
	return allowed
}

// lostLockBeforeStart reports whether another run got the lock between this one's last look and its job's start.
//
// Manual: "A run whose lock is taken away just before its job starts may still start the job, out of turn."
func (p *process) lostLockBeforeStart() bool {
	return p.anyOther(func(q *process) bool {
		for _, g := range q.grants {
			if (span{p.firstGrant(), p.job.worked.from}).contains(g.taken) && p.mayLoseLockTo(q, g.taken) {
				return true
			}
		}
		return false
	})
}

// startWasWiped reports whether the store lost what one of two runs had written, before the other started.
//
// Manual: "`--forget`, or a failover to a replica that lags, loses what was stored", "The job can then run again
// in the same window"
func (j *judge) startWasWiped(q, p *process) bool {
	return j.wiped(span{min(q.firstGrant(), p.firstGrant()), q.ended}, p.job.worked.from)
}

// windowWasUsed judges a run that skipped as already run.
func (j *judge) windowWasUsed(p *process) {
	j.require(!j.retryWasDue(p), "a skip has a reason", "%v skipped with attempts left", p)
	j.require(p.anyOther(func(q *process) bool { return q.usesWindowOf(p) }), "a skip has a reason",
		"%v skipped, but no job used its window", p)
}

// Manual: "A run skips if a run that was called later has started in the meantime.", "If runlock cannot make sure
// of that, its error says so. After `kill -9` between the record and the start, the window is used."
func (p *process) usesWindowOf(q *process) bool {
	if !p.claimed || (p.window() != q.window() && p.invoked() <= q.invoked()) {
		return false
	}
	return p.job != nil || p.killed || p.outcome.WindowInDoubt || p.life().meets(q.life()) ||
		q.h.wiped(p.life(), q.ended)
}

// retryWasDue reports whether a run that skipped had attempts left, in a window in which all had plainly failed.
func (j *judge) retryWasDue(p *process) bool {
	started := 0
	for _, q := range j.processes {
		switch {
		case q == p || q.OncePer == 0 || q.At > p.ended || len(q.grants) == 0 || q.window() < p.window():
		case q.claimed && q.window() > p.window(), q.succeeded != never, q.attemptInDoubt(p):
			return false
		case q.job != nil:
			started++
		}
	}
	return started < p.Attempts
}

// attemptInDoubt reports whether q could not know that p's attempt was over, or had not been one.
//
// Manual: "runlock never stops the run of the same window.", "runlock does not retry if the history is lost."
func (p *process) attemptInDoubt(q *process) bool {
	switch {
	case q.h.wiped(p.life(), q.ended):
		return true
	case p.job == nil:
		return p.killed || (p.claimed && p.ended > q.At) || p.troubled(p.life()) || p.outcome.WindowInDoubt
	}
	succeeded := !p.killed && p.outcome.Result == guard.Ran && exitStatus(p.outcome) == 0
	return succeeded || (q.Replace && p.held(1, q.life())) || p.troubled(span{p.firstGrant(), p.job.worked.from})
}
