package cmd

import (
	"slices"
	"syscall"

	"runlock/backends"
	"runlock/guard"
)

const (
	exitFree      = 1 // from status
	exitWaitedOut = 121
	exitOverdue   = 122
	exitStopped   = 123
	exitMaxTime   = 124
	exitFailed    = 125
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128 // plus the signal's number
)

// exitStatuses is the table in the help. A test holds the manual to it.
var exitStatuses = []struct {
	status  int
	meaning string
}{
	{0, "skipped: the lock is busy or paused, or the job already ran (see -E)"},
	{exitWaitedOut, "the wait ran out (see -E)"},
	{exitOverdue, "skipped, and the holder is older than --alert-after"},
	{exitStopped, "the job was stopped: lock lost, runlock stop, or --replace"},
	{exitMaxTime, "the job was stopped: --max-time"},
	{exitFailed, "runlock failed, and the job did not start"},
	{exitCannotRun, "the command cannot be run"},
	{exitNotFound, "the command was not found"},
}

// An ending is how runlock leaves: by the signal if that is possible, and else with the status.
type ending struct {
	status int
	signal syscall.Signal
}

// endingOf takes the value of -E, which may be unset.
func endingOf(o guard.Outcome, conflict setting[int]) ending {
	if misleadsParent(o) {
		return ending{status: conflict.or(exitWaitedOut)}
	}
	switch o.Result {
	case guard.Busy, guard.AlreadyRan, guard.Paused, guard.Queued:
		return ending{status: conflict.or(0)}
	case guard.WaitedOut:
		return ending{status: conflict.or(exitWaitedOut)}
	case guard.Abandoned:
		return ending{status: exitWaitedOut}
	case guard.Overdue:
		return ending{status: exitOverdue}
	case guard.CannotRun:
		return ending{status: exitCannotRun}
	case guard.NotFound:
		return ending{status: exitNotFound}
	case guard.Ran, guard.Interrupted:
		return jobEnding(o)
	case guard.Overtaken:
		return ending{status: exitStopped}
	case guard.Registered:
		return ending{}
	case guard.Failed:
	}
	return ending{status: exitFailed}
}

// misleadsParent reports whether the exit status 0 would have an outer runlock record a success for a job that did not run.
func misleadsParent(o guard.Outcome) bool {
	return slices.Contains([]guard.Result{guard.Busy, guard.Paused, guard.Queued}, o.Result) && guard.ParentCountsSuccess()
}

func jobEnding(o guard.Outcome) ending {
	switch {
	case o.Stopped == backends.ByMaxTime:
		return ending{status: exitMaxTime}
	case o.Stopped != "":
		return ending{status: exitStopped}
	case o.Signal != 0:
		return ending{exitSignalled + int(o.Signal), o.Signal}
	}
	return ending{status: o.Code}
}
