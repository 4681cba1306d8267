package health

import (
	"cmp"
	"slices"
	"time"

	"runlock/guard/notes"
)

// Due returns the time by which the job's next success is due, or zero if none is expected or that cannot be told.
//
// A job that was not late when a pause of all hosts began counts anew from the end of that pause. That holds only
// once between two successes. A pause of single hosts changes nothing, since another host should run the job.
func (r Report) Due() time.Time {
	since := cmp.Or(r.LastSuccess, r.First)
	if since.IsZero() || !r.expects() {
		return time.Time{}
	}
	if r.LastSuccess.IsZero() && r.nextFiring != nil && !r.registered {
		since = since.Add(-time.Minute) // the firing that started the first run counts
	}
	due := r.dueAfter(since)
	if resumed := r.endOfPausesBegunBy(due); resumed.After(since) {
		return r.dueAfter(resumed)
	}
	return due
}

func (r Report) expects() bool { return r.ExpectEvery > 0 || r.nextFiring != nil }

func (r Report) dueAfter(t time.Time) time.Time {
	if r.nextFiring == nil {
		return t.Add(r.ExpectEvery)
	}
	firing := r.nextFiring(t)
	if firing.IsZero() {
		return firing
	}
	return firing.Add(r.ExpectAt.Within)
}

// endOfPausesBegunBy returns zero if there are none. Pauses that overlap count as one.
func (r Report) endOfPausesBegunBy(t time.Time) (end time.Time) {
	bySince := func(a, b notes.Span) int { return a.Since.Compare(b.Since) }
	for _, pause := range slices.SortedFunc(slices.Values(r.pausedFor), bySince) {
		counts := !pause.Since.After(t) || !pause.Since.After(end)
		if counts && pause.Until.After(end) {
			end = pause.Until
		}
	}
	return end
}

// Late returns how long the job has had no success, if one is overdue, and else zero.
// While all hosts are paused, no job is late.
func (r Report) Late() time.Duration {
	due, now := r.Due(), r.now()
	if due.IsZero() || !now.After(due) || !r.PausedUntil("").IsZero() {
		return 0
	}
	if r.LastSuccess.IsZero() {
		return max(1, now.Sub(r.First))
	}
	return now.Sub(r.LastSuccess)
}
