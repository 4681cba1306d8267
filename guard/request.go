package guard

import (
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"runlock/backends"
	"runlock/guard/event"
	"runlock/guard/notes"
	"runlock/guard/state"
	"runlock/guard/supervise"
	"runlock/guard/system"
)

const (
	// Forever is a wait that does not run out.
	Forever = 100 * 365 * 24 * time.Hour
	// Never is the AlertAfter or ExpectEvery that removes the stored value.
	Never time.Duration = -1
	// Month is the OncePer of a job that runs once in each month of the calendar.
	Month = state.Month
	// MaxAttempts is the most starts that a window can allow.
	MaxAttempts = notes.KeptAttempts
)

// maxLabelBytes keeps a long queue and a full history small.
const maxLabelBytes = 255

// MaxWith is the most further locks that a job can need.
const MaxWith = 16

// A Need is a further lock of a job. There the run is a guest: it holds the lock, and adds nothing to its history.
type Need struct {
	Name   string
	Shared bool
}

// A Request describes one run. A zero duration turns its feature off.
type Request struct {
	Name  string
	Argv  []string
	Slots int
	// Shared has the run go beside others that have it.
	Shared bool
	// With has the further locks that the job needs.
	With []Need
	// Label describes the run to people.
	Label string
	// Dir is set if the name is derived from a command line that may be another job in another directory.
	Dir notes.WorkDir
	// OverwritesStdout is true if the caller's redirection has emptied a file that only the job would write.
	OverwritesStdout bool

	Wait time.Duration
	// WaitEndsWithParent has a run that waits give up once its parent process has ended.
	WaitEndsWithParent bool
	// MaxWaiting has the run skip if that many wait already. With zero it fails at the limit of the queue.
	MaxWaiting int
	Replace    bool
	OncePer    time.Duration
	// Attempts is how many starts a window of OncePer allows, if none succeeds. Zero is one.
	Attempts int
	// AlertAfter and ExpectEvery are stored with the lock. [Never] removes the stored value.
	AlertAfter, ExpectEvery time.Duration
	// ExpectAt is stored likewise, and its zero value removes the stored one. It and ExpectEvery replace each other.
	ExpectAt    *notes.Schedule
	MinHold     time.Duration
	IgnorePause bool
	// KeepErrors, if set, gets the job's stderr. The end of that is stored if the run fails.
	KeepErrors io.Writer

	supervise.Limits

	// FindFirst has a command that cannot run fail before any lock or record is touched.
	FindFirst bool
	// FindFirstIfNew does so only for a missing command that has no expectation, and whose lock was never seen.
	FindFirstIfNew bool
	// NameHolders has the run look up who is in its way, and a waiter tell of each new holder. That takes time.
	NameHolders bool
	// Observe is told each step. It is called from several goroutines and must not block.
	Observe func(event.Event)
	// ExitStatus gives the status to record for an outcome.
	ExitStatus func(Outcome) int

	simulated system.System
}

func (req *Request) check() error {
	switch {
	case req.Slots < 1 || req.Slots > backends.MaxSlots:
		return fmt.Errorf("--slots must be from 1 to %d, not %d", backends.MaxSlots, req.Slots)
	case req.Slots > 1 && (req.Replace || req.OncePer > 0):
		return errors.New("--slots does not combine with --replace or --once-per; drop one")
	case req.Shared && req.Replace:
		return errors.New("--shared does not combine with --replace; drop one")
	case req.Shared && (req.Slots > 1 || req.OncePer > 0):
		return errors.New("--shared does not combine with --slots or --once-per; " +
			"give the job a name of its own with -n, and the shared lock with --with-shared")
	case len(req.With) > MaxWith:
		return fmt.Errorf("--with and --with-shared name %d locks; give at most %d", len(req.With), MaxWith)
	case len(req.With) > 0 && req.Replace:
		return errors.New("--with and --with-shared do not combine with --replace; drop one")
	case req.MaxWaiting < 0, req.MaxWaiting > 0 && req.Wait == 0:
		return errors.New("--max-waiting limits the runs that wait with -w; add that, or drop it")
	case req.MaxWaiting > 0 && req.Replace:
		return errors.New("--max-waiting does not combine with --replace, whose runs are in no queue; drop one")
	case len(req.Label) > maxLabelBytes || !utf8.ValidString(req.Label):
		return fmt.Errorf("--label takes valid UTF-8 of at most %d bytes; correct it, or shorten it", maxLabelBytes)
	case req.Attempts < 0 || req.Attempts > MaxAttempts:
		return fmt.Errorf("--attempts must be from 1 to %d, not %d", MaxAttempts, req.Attempts)
	case req.Attempts > 0 && req.OncePer == 0:
		return errors.New("--attempts counts the starts in a window of --once-per; add that, or drop it")
	case req.OncePer != 0 && !state.ValidWindow(req.OncePer):
		return fmt.Errorf("--once-per %v neither divides a day nor is whole days; "+
			"use a period such as 15m, 6h, day, week or month", req.OncePer)
	}
	if err := checkSchedule(req.ExpectEvery, req.ExpectAt); err != nil {
		return err
	}
	for _, need := range req.With {
		if err := checkName(need.Name); err != nil {
			return err
		}
	}
	return checkName(req.Name)
}
