package system

import (
	"context"
	"math/rand/v2"
	"os"
	"time"

	"runlock/guard/job"
	"runlock/internal/clock"
	"runlock/internal/proc"
)

// realMachine is the [System] of every run outside the simulator.
type realMachine struct{}

func (realMachine) Now() time.Time  { return time.Now() }
func (realMachine) Wall() time.Time { return clock.Now() }

func (realMachine) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }

func (realMachine) WithTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, d)
}

func (realMachine) Random() uint64                           { return rand.Uint64() }
func (realMachine) Ancestors() []job.Ancestor                { return job.Ancestors() }
func (realMachine) Getenv(name string) string                { return os.Getenv(name) }
func (realMachine) Catch() (chan os.Signal, <-chan struct{}) { return job.Catch() }
func (realMachine) Find(program string) error                { return job.Find(program) }

func (realMachine) ProcessID() string           { return proc.Identity() }
func (realMachine) ProcessEnded(id string) bool { return proc.Ended(id) }

func (realMachine) FindSurvivor(lock job.LockIDs) (job.Survivor, bool) { return job.FindSurvivor(lock) }

func (realMachine) Start(spec job.Spec) (Job, error) { return job.Start(spec) }

func (realMachine) Self() Identity {
	host, _ := os.Hostname()
	return Identity{Host: host, User: proc.UserName(), PID: os.Getpid()}
}

func (realMachine) SetKillTimer(awakeAt, killAt time.Time) { job.SetKillTimer(awakeAt, killAt) }
func (realMachine) StopKillTimer()                         { job.StopKillTimer() }

func (realMachine) WatchParent() func() bool             { return proc.WatchParent() }
func (realMachine) OtherRuns(name string) []job.OtherRun { return job.OtherRuns(name) }
func (realMachine) OpenedSameStdout(pid int) bool        { return proc.OpenedSameStdout(pid) }
