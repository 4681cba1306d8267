package guard

import (
	"syscall"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
)

// A Result is the way in which a run ended.
type Result int

// The results of a run.
const (
	Failed      Result = iota // runlock failed, and the job did not start
	Ran                       // the job ran
	Busy                      // skipped: someone else holds the lock
	AlreadyRan                // skipped: this window has had its run
	WaitedOut                 // the wait ran out
	Overdue                   // skipped, behind a holder older than AlertAfter
	Interrupted               // a signal came before the job started
	CannotRun                 // the command exists but cannot be run
	NotFound                  // there is no such command
	Overtaken                 // the job did not start, because a later run has asked to replace
	Paused                    // skipped: the lock is paused
	Queued                    // skipped: MaxWaiting runs wait already
	Abandoned                 // the run was waiting when its parent process ended
	Registered                // nothing was run, and nothing stands in the way of a run
)

// An Outcome tells how a run ended.
type Outcome struct {
	Result Result
	Err    error // the cause of Failed, CannotRun and NotFound
	Slot   int   // the slot that was taken, if any
	// Blocker names the lock that was busy or paused. It may be one of With.
	Blocker string

	// Code is the job's exit code, unless Signal ended it or interrupted the run.
	Code    int
	Signal  syscall.Signal
	Stopped backends.StopReason // why runlock stopped the job, if it did
	Elapsed time.Duration       // how long the job ran

	// Holders are the runs in the way, oldest first, if they were looked up.
	Holders []backends.LockStatus
	// Ahead is how many waiters were in front of a run that has WaitedOut.
	Ahead int
	// Pause is the one in the way of a run that is Paused or has WaitedOut, if its Until is not zero.
	Pause notes.Pause
	// LeaseEnds is set for a run that was skipped behind a holder that has stopped renewing its lease.
	LeaseEnds time.Time
	// UsedBy is the last run of the window that a run found used, if that was looked up and is known.
	UsedBy *notes.PastRun
	// RequestStands is true if the job did not start, but the holder was asked to stop and may still do so.
	RequestStands bool
	// WindowInDoubt is true if the job did not start, but its window may count as used.
	WindowInDoubt bool
}
