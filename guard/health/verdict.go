package health

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
	"runlock/guard/state"
)

// A Verdict is the exit status of a monitoring plugin.
type Verdict int

// The verdicts.
const (
	OK Verdict = iota
	Warning
	Critical
	Unknown
)

func (v Verdict) String() string { return [...]string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}[v] }

// Compare orders verdicts from good to bad. Unknown is worse than Warning, since it may hide something critical.
func (v Verdict) Compare(other Verdict) int {
	order := []Verdict{OK, Warning, Unknown, Critical}
	return slices.Index(order, v) - slices.Index(order, other)
}

// A Problem is a kind of [Finding].
type Problem int

// The problems, with the fields of the finding that each one sets.
const (
	NeverSeen     Problem = iota // a lock that was asked for by name
	Late                         // no success by the time that was due
	Hanging                      // Holder is older than AlertAfter
	InDoubt                      // because of Err
	Failing                      // since the last success; Run is the latest that failed, if it is listed
	OftenReplaced                // each of FailuresInARow was ended by --replace, and they are many
)

// Verdict returns how bad the problem is.
func (p Problem) Verdict() Verdict {
	switch p {
	case NeverSeen, Late, Hanging:
		return Critical
	case Failing, OftenReplaced:
		return Warning
	case InDoubt:
	}
	return Unknown
}

// A Finding is one thing that is wrong with a lock.
type Finding struct {
	Problem Problem
	Err     error
	Holder  backends.LockStatus
	Run     *notes.PastRun
}

// Findings returns all that is wrong with the lock, the worst first.
func (r Report) Findings() (found []Finding) {
	doubt := r.Doubt()
	if !r.Known && doubt == nil {
		found = append(found, Finding{Problem: NeverSeen})
	}
	if r.Err == nil && r.Late() > 0 {
		found = append(found, Finding{Problem: Late})
	}
	for _, holder := range r.Overdue() {
		found = append(found, Finding{Problem: Hanging, Holder: holder})
	}
	if doubt != nil {
		found = append(found, Finding{Problem: InDoubt, Err: doubt})
	}
	switch {
	case r.FailuresInARow > r.replaced:
		found = append(found, Finding{Problem: Failing, Run: r.ownFailure})
	case r.replaced >= tooOftenReplaced:
		found = append(found, Finding{Problem: OftenReplaced})
	}
	return found
}

// Verdict returns that of the worst finding.
func (r Report) Verdict() Verdict {
	if found := r.Findings(); len(found) > 0 {
		return found[0].Problem.Verdict()
	}
	return OK
}

// VerdictOn returns the worst verdict of the reports. If there are none, the check has looked in the
// wrong place, for all it knows.
func VerdictOn(reports []Report) Verdict {
	if len(reports) == 0 {
		return Unknown
	}
	byVerdict := func(a, b Report) int { return a.Verdict().Compare(b.Verdict()) }
	return slices.MaxFunc(reports, byVerdict).Verdict()
}

// Overdue returns the holders that are older than AlertAfter.
func (r Report) Overdue() (holders []backends.LockStatus) {
	for _, s := range r.Slots {
		if s.Held && r.AlertAfter > 0 && s.AgeAt(r.now()) > r.AlertAfter {
			holders = append(holders, s)
		}
	}
	return holders
}

// Doubt tells why the report may hide a problem, if it may.
func (r Report) Doubt() error {
	for _, s := range r.Slots {
		if cannotRead(s) {
			return s.RecordErr
		}
	}
	if r.Err != nil {
		return r.Err
	}
	if ahead := r.latestTime().Sub(r.now()); ahead > state.ClockSkew {
		return fmt.Errorf("one of its runs has a time that is %v ahead of this host's; "+
			"correct the clock that is wrong, and the next run mends that", ahead.Round(time.Second))
	}
	if r.lacksRuns() {
		return errors.New("no run of it is recorded; " +
			"check that the job's user can write there, and that the disk is not full")
	}
	return nil
}

func cannotRead(s backends.LockStatus) bool {
	return s.RecordErr != nil && !errors.Is(s.RecordErr, backends.ErrNoRecord)
}

func (r Report) latestTime() time.Time {
	times := []time.Time{r.First, r.LastSuccess, r.LastFailure}
	for _, s := range r.Slots {
		if s.Recorded {
			times = append(times, s.Record.Started)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// lacksRuns reports whether someone wants to know of a job's runs, and there is only its lock. In a list of
// all locks that is no doubt, since the file may be another program's.
func (r Report) lacksRuns() bool {
	if !r.Known || !r.First.IsZero() || !r.PausedUntil("").IsZero() {
		return false
	}
	inUse := r.Skips > 0 || r.hasGuests || slices.ContainsFunc(r.Slots, func(s backends.LockStatus) bool { return s.Held })
	return r.expects() || (r.named && !inUse)
}
