package health

import (
	"slices"
	"time"

	"runlock/guard/notes"
)

// Due returns the time by which the job's next success is due, or zero if none is expected or that cannot be told.
//
// A job that was not late when a pause of all hosts began counts anew from the end of that pause. That holds only
// once between two successes. A pause of single hosts changes nothing, since another host should run the job.
func (r Report) Due() time.Time {
	since := r.LastSuccess
	if since.IsZero() {
		since = r.First
	}
	if since.IsZero() || !r.expects() {
		return time.Time{}
	}
	if r.LastSuccess.IsZero() && r.nextFiring != nil {
		since = since.Add(-time.Minute) // the firing that started the first run counts
	}
	plainDue := r.dueAfter(since)
	due := plainDue
	for _, pause := range merged(r.pausedFor) {
		if pause.Until.After(since) && !pause.Since.After(plainDue) {
			due = r.dueAfter(pause.Until)
		}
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

// merged returns the spans in order, with those that overlap joined.
func merged(spans []notes.Span) (result []notes.Span) {
	spans = slices.SortedFunc(slices.Values(spans), func(a, b notes.Span) int { return a.Since.Compare(b.Since) })
	for _, span := range spans {
		last := len(result) - 1
		switch {
		case last < 0 || span.Since.After(result[last].Until):
			result = append(result, span)
		case span.Until.After(result[last].Until):
			result[last].Until = span.Until
		}
	}
	return result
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
