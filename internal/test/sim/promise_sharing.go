package sim

import (
	"cmp"
	"slices"
	"time"

	"runlock/guard"
)

// This file judges the scenarios of [DrawSharing].

func (j *judge) sharing() {
	for i, p := range j.processes {
		j.require(!p.stuck, "no deadlock", "%v never ended", p)
		j.jobHasAllItsLocks(p)
		for _, q := range j.processes[i+1:] {
			j.noReaderBesideWriter(p, q)
		}
	}
	if len(j.Faults) > 0 {
		return
	}
	for _, p := range j.processes {
		j.waiterHoldsNothing(p)
		j.onlyARivalKeepsOut(p)
		for _, q := range j.processes {
			j.writerIsNotStarved(p, q)
		}
	}
	j.guestsLeaveNoHistory()
}

func (p *process) needs() []guard.Need {
	return append([]guard.Need{{Name: cmp.Or(p.Name, lockName), Shared: p.Shared}}, p.With...)
}

// excludes reports whether the two need the same lock, and one of them needs it alone.
func (p *process) excludes(q *process) bool {
	return p != q && slices.ContainsFunc(p.needs(), func(a guard.Need) bool {
		return slices.ContainsFunc(q.needs(), func(b guard.Need) bool { return a.Name == b.Name && (!a.Shared || !b.Shared) })
	})
}

func (j *judge) noReaderBesideWriter(p, q *process) {
	if p.job == nil || q.job == nil || !p.excludes(q) {
		return
	}
	from := max(p.job.worked.from, q.job.worked.from)
	to := min(p.job.worked.to, q.job.worked.to, p.survivesBeside(q), q.survivesBeside(p))
	j.require(to <= from, "no reader beside a writer", "the jobs of %v and %v overlap from %v to %v", p, q, from, to)
}

func (j *judge) jobHasAllItsLocks(p *process) {
	if p.job == nil {
		return
	}
	for _, need := range p.needs() {
		var good []span
		for _, g := range p.grants {
			if g.claim.Name == need.Name && g.claim.IsReader() == need.Shared && (g.stored || !j.Cluster) {
				good = append(good, g.good...)
			}
		}
		held := reach(p.job.worked.from, good)
		j.require(held >= min(p.job.worked.to, p.ended), "no job without all its locks",
			"the job of %v had %s only until %v", p, need.Name, held)
	}
}

// Manual: "A run that waits for one lock holds no other."
func (j *judge) waiterHoldsNothing(p *process) {
	const moment = 5 * slack
	for _, g := range p.grants {
		heldIdle := span{g.taken, min(reach(g.taken, g.good), p.jobStart())}
		j.require(heldIdle.length() < moment, "a waiter holds nothing", "%v held %s from %v to %v, with no job",
			p, g.claim.Name, heldIdle.from, heldIdle.to)
	}
}

// onlyARivalKeepsOut also requires that of runs that keep each other out, one has its job or waits for its turn.
//
// Manual: "Readers that start at the same moment all run. If a reader and a writer do, at least one of them runs."
func (j *judge) onlyARivalKeepsOut(p *process) {
	if p.job != nil {
		return
	}
	skipped := p.outcome.Result == guard.Busy || p.outcome.Result == guard.WaitedOut
	j.require(skipped && p.Wait != guard.Forever, "a failure has a reason", "%v ended with %v", p, ending{p})
	metRival := p.anyOther(func(q *process) bool { return p.excludes(q) && q.life().meets(p.life()) })
	j.require(metRival, "readers run together", "%v did not run, although nobody was in its way", p)
	around := span{p.At - slack, p.ended + slack}
	someoneGoesOn := p.anyOther(func(q *process) bool { return (q.job != nil || q.Wait > 0) && q.life().meets(around) })
	j.require(someoneGoesOn, "at least one runs", "%v and its rivals have all skipped", p)
}

// Manual: "A writer that waits holds back later readers."
func (j *judge) writerIsNotStarved(writer, later *process) {
	if writer.Shared || len(writer.With) > 0 || later.job == nil || !writer.excludes(later) {
		return
	}
	// Only a writer without -w may go before its turn.
	isReader := slices.Contains(later.needs(), guard.Need{Name: writer.Name, Shared: true})
	if (isReader || later.Wait > 0) && writer.queued < later.At {
		waitedUntil := min(writer.served, writer.gaveUp, writer.ended)
		j.require(waitedUntil <= later.jobStart()+time.Millisecond, "no starved writer", "%v started while %v waited", later, writer)
	}
}

func (j *judge) guestsLeaveNoHistory() {
	var runs, failures int
	for _, p := range j.processes {
		if p.job != nil && p.needs()[0].Name == lockName {
			runs, failures = runs+1, failures+p.Job.Code
		}
	}
	report := j.afterLast.Report
	j.require(report.Runs == runs && report.Failures == failures, "the history is true",
		"it has %d runs and %d failures, and not %d and %d", report.Runs, report.Failures, runs, failures)
}
