// Package event declares how the parts of guard tell the caller what a run does. They never print.
package event

import (
	"syscall"
	"time"

	"runlock/backends"
	"runlock/guard/notes"
)

// A Step is something that happens during a run.
type Step int

// The steps of a run.
const (
	Waiting            Step = iota // for Holders, behind Ahead other waiters
	Replacing                      // Holders
	Locked                         // the lock is taken
	Started                        // the job, as PID
	Forwarded                      // Signal
	Stopping                       // the job, for Reason
	Killing                        // the grace period is over
	Unkillable                     // part of the job outlasts KILL, and runlock waits for it
	Lost                           // the lock, because of Err
	Retaken                        // the lock, which had gone because of Err
	RecordFailed                   // the record could not be kept because of Err
	Holding                        // the lock for MinHold
	Released                       // the lock, or failed to because of Err
	StillWaiting                   // for Holders, which were asked to stop some seconds ago
	ReplaceOrderFailed             // the run has no place in the order of those that replace, because of Err
	LeaseFailed                    // the lock has no lease behind it, because of Err
	WaitingForExpiry               // a lease whose holder may be dead
	Outage                         // the server or the connection is away, because of Err, and the run goes on
	LongOutage                     // a waiter's server is still away, because of Err
	Recovered                      // the holder's outage is over
	AwaitingResume                 // of Pause
	HistoryFailed                  // the history cannot be used, because of Err
	Warned                         // by the backend, of Warning
	QueueFailed                    // the waiter has no place in the queue, because of Err
	StderrStillOpen                // a process that the job has left has the pipe of --keep-errors
)

// LongOutageTime is how long a waiter keeps quiet about a server that is away.
const LongOutageTime = time.Minute

// An Event reports a [Step], with the fields that the step names.
type Event struct {
	Step    Step
	Name    string // of the lock, if the step is about one
	Slot    int
	PID     int
	Ahead   int
	Signal  syscall.Signal
	Reason  backends.StopReason
	By      string // who has asked for the stop, if that is known
	Holders []backends.LockStatus
	Pause   notes.Pause
	Warning backends.Warning
	Err     error
	// JobOver is true for a loss that showed only after the job had ended, and for a record that lacks only the end.
	JobOver bool
}

// An Observer is told each event. It is called from several goroutines and must not block.
type Observer func(Event)

// ForSlot returns an observer that names the slot in each event.
func (observe Observer) ForSlot(slot int) Observer {
	return func(e Event) {
		e.Slot = slot
		observe(e)
	}
}

// ForLock returns an observer that names the lock in each event.
func (observe Observer) ForLock(name string) Observer {
	return func(e Event) {
		e.Name = name
		observe(e)
	}
}
