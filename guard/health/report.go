// Package health gathers what status shows of each lock, and gives the one verdict on whether its job is
// in trouble. The check, the metrics and the table are all drawn from [Report.Findings].
// It never takes a lock, and changes nothing.
package health

import (
	"time"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/internal/clock"
)

// A Report is all that is known of one name.
type Report struct {
	Name  string
	Slots []backends.LockStatus // never empty
	// Known is false if nothing shows that the name was ever used.
	Known bool
	// Pauses are those that have not ended, the backend's included.
	Pauses []notes.Pause
	// Err tells why the pauses and the fields below may be incomplete.
	Err error

	Runs, Skips, FailuresInARow int
	// First is when the first run started, or skipped with an expectation. A success is timed by its end.
	First, LastSuccess, LastFailure time.Time
	ExpectEvery, AlertAfter         time.Duration
	// History is filled on request, newest first.
	History []notes.PastRun

	// Failures counts all runs that did not succeed.
	Failures int
	// LastFailed is the latest of FailuresInARow, if there are any and it is listed.
	LastFailed *notes.PastRun
	// Errors is the end of the stderr of the latest run that has failed since the last success, if that was kept.
	Errors string
	// LastRun is the latest that is over, if there is one. It is certain only if it was asked for.
	LastRun *notes.PastRun
	// ExpectAt is the job's schedule, if its At is not empty. ExpectEvery is zero then.
	ExpectAt notes.Schedule
	// Waiting has the runs in the queue, the first in line first. It is nil if they are not known.
	Waiting []notes.Waiter

	at           time.Time // of the survey
	named        bool      // the lock was asked for by name
	labels       notes.Labels
	replaced     int                             // how many of FailuresInARow --replace has ended
	ownFailure   *notes.PastRun                  // the latest of the others
	nextFiring   func(after time.Time) time.Time // of ExpectAt
	pausedFor    []notes.Span
	registered   bool // First is not the time of a run
	hasGuests    bool
	leftByGuests []int // the slots whose record is that of a guest which has gone
}

func (r Report) now() time.Time {
	if r.at.IsZero() {
		return clock.Now()
	}
	return r.at
}

// PausedUntil returns when the last pause that covers a host ends, or zero.
// With no host it counts those that cover all.
func (r Report) PausedUntil(host string) (until time.Time) {
	for _, p := range r.Pauses {
		if (p.Host == "" || (host != "" && p.Covers(host))) && p.Until.After(until) {
			until = p.Until
		}
	}
	return until
}
