// Package system declares all that guard takes from the machine it runs on: time, chance, signals
// and processes. The real machine is one implementation, and the simulator is the other.
// It also bounds the time that a call to a backend may take.
package system

import (
	"context"
	"os"
	"syscall"
	"time"

	"runlock/backends"
	"runlock/guard/job"
)

// A Clock tells the time and sets timers.
type Clock interface {
	// Now is for measuring how long something takes.
	Now() time.Time
	// Wall gives the times that are stored and compared between hosts.
	Wall() time.Time
	AfterFunc(d time.Duration, f func()) (stop func() bool)
	WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc)
}

// A System is the machine as one runlock sees it.
type System interface {
	Clock
	Random() uint64
	Self() Identity
	// Ancestors returns the processes that runlock runs under, as far as they can be seen.
	Ancestors() []job.Ancestor
	// WatchParent is [proc.WatchParent].
	WatchParent() (ended func() bool)
	// OtherRuns is [job.OtherRuns].
	OtherRuns(name string) []job.OtherRun
	// OpenedSameStdout is [proc.OpenedSameStdout].
	OpenedSameStdout(pid int) bool
	Getenv(name string) string
	// ProcessID tells this process from all others on any host, or is empty.
	ProcessID() string
	// ProcessEnded reports whether an ID is that of a process of this host that is gone for certain.
	ProcessEnded(id string) bool

	// ShowWaiting lets other runs on this host watch this one, until stop is called or the process ends.
	ShowWaiting(run backends.RunID) (stop func())
	// WatchWaiter calls left when that is over. It is not ok if the run cannot be watched from here.
	WatchWaiter(run backends.RunID, left func()) (stop func(), ok bool)

	// Catch is [job.Catch].
	Catch() (caught chan os.Signal, ready <-chan struct{})
	// Find is [job.Find].
	Find(program string) error
	// FindSurvivor is [job.FindSurvivor].
	FindSurvivor(lock job.LockIDs) (job.Survivor, bool)
	// Start is [job.Start].
	Start(spec job.Spec) (Job, error)
	// SetKillTimer is [job.SetKillTimer].
	SetKillTimer(awakeAt, killAt time.Time)
	StopKillTimer()
}

// An Identity says which process a runlock is.
type Identity struct {
	Host, User string
	PID        int
}

// A Job is a started command and its descendants. [job.Job] describes the methods.
type Job interface {
	PID() int
	Exited() <-chan job.Exit
	Reaped()
	Changed() <-chan struct{}
	AwaitKeyboard()
	Forward(sig syscall.Signal) job.Delivery
	Suspend()
	Resume()
	Terminate()
	TerminateRest()
	Kill()
	Gone() bool
	Disown()
}
