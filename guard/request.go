package guard

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	"runlock/guard/internal/window"
)

// Forever is a wait that does not run out.
const Forever = 100 * 365 * 24 * time.Hour

// A Request describes one run. A zero duration turns its feature off.
type Request struct {
	Name  string
	Argv  []string
	Slots int

	Wait       time.Duration
	Replace    bool
	OncePer    time.Duration
	AlertAfter time.Duration
	MinHold    time.Duration

	MaxTime time.Duration
	Grace   time.Duration
	// GraceAfterSignal has KILL follow a forwarded signal too.
	GraceAfterSignal bool
	// ContinueOnLoss lets a job whose lock is lost finish.
	ContinueOnLoss bool

	// NameHolders has a run that finds the lock busy look up who holds it, which takes time.
	NameHolders bool
	// Observe is told each step. It is called from several goroutines and must not block.
	Observe func(Event)
	// ExitStatus gives the status to record for an outcome.
	ExitStatus func(Outcome) int
}

func (req *Request) check() error {
	switch {
	case req.Slots < 1 || req.Slots > MaxSlots:
		return fmt.Errorf("--slots must be from 1 to %d, not %d", MaxSlots, req.Slots)
	case req.Slots > 1 && (req.Replace || req.OncePer > 0):
		return errors.New("--slots does not combine with --replace or --once-per; drop one")
	case req.OncePer != 0 && !window.Valid(req.OncePer):
		return fmt.Errorf("--once-per %v neither divides a day nor is whole days; use a period such as 15m, 6h or 7d", req.OncePer)
	}
	return checkName(req.Name)
}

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
)

// An Outcome tells how a run ended.
type Outcome struct {
	Result Result
	Err    error // the cause of Failed, CannotRun and NotFound
	Slot   int   // the slot that was taken, if any

	// Code is the job's exit code, unless Signal ended it or interrupted the run.
	Code    int
	Signal  syscall.Signal
	Stopped StopReason    // why runlock stopped the job, if it did
	Elapsed time.Duration // how long the job ran

	// Holders are the runs in the way, oldest first, if they were looked up.
	Holders []Sighting
}

// A Step is something that happens during a run.
type Step int

// The steps of a run.
const (
	Waiting    Step = iota // for Holders
	Replacing              // Holders
	Locked                 // the lock is taken
	Started                // the job, as PID
	Forwarded              // Signal
	Stopping               // the job, for Reason
	Killing                // the grace period is over
	Unkillable             // part of the job outlasts KILL, and runlock waits for it
	Lost                   // the lock, because of Err
	Retaken                // the lock, which had gone because of Err
	Unrecorded             // the record could not be kept because of Err
	Holding                // the lock for MinHold
	Released               // the lock, or failed to because of Err
)

// An Event reports a [Step], with the fields that the step names.
type Event struct {
	Step    Step
	Slot    int
	PID     int
	Signal  syscall.Signal
	Reason  StopReason
	Holders []Sighting
	Err     error
}
