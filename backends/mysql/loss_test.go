//go:build linux

package mysql_test

import (
	"slices"
	"syscall"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

// With this lease heartbeats are as far apart as they get, and the lease never ends within a test.
const noHeartbeat = "24h"

func TestKilledConnectionIsRetaken(t *testing.T) {
	c := onSharedServer(t)
	db := c.StateDB(t)
	first, job := c.hold(bed.Simple, "--lease", noHeartbeat, "--state-db", db)
	for range 5 {
		killed := c.owner()
		c.Exec(t, "KILL ?", killed)
		bed.Await(t, "the retake", func() bool {
			locks := bed.Run(t, "status", "--json", "--mysql", c.source, "--state-db", db, c.name).Locks()
			return c.owner() != killed && locks[0].Held && locks[0].PID == first.PID()
		})
		c.run("echo", "ran").Silent(0)
	}
	job.Release()
	first.Wait().Silent(0)
}

func TestKilledConnectionWithAWaiterIsALoss(t *testing.T) {
	c := onSharedServer(t)
	first, job := c.hold(bed.Stubborn, "--lease", noHeartbeat, "--grace", "1h")
	next := bed.NewJob(t, bed.Simple)
	waiter := c.start(next.After("-w", "forever")...)
	c.AwaitWaiters(t, 1)
	c.Exec(t, "KILL ?", c.owner())
	first.Wait().Complained(123, "lost lock", "connection to the server was closed", "--state-db", "someone else holds it")
	if job.Alive() {
		t.Error("the job outlived its runlock")
	}
	next.Release()
	waiter.Wait().Silent(0)
}

func TestJobIsSuspendedUntilItsLockIsBack(t *testing.T) {
	c := onSharedServer(t)
	link := bed.NewRelay(t, c.Addr)
	first, job := c.via(c.URLVia(link.Addr)).hold(bed.Family, "--lease", noHeartbeat)
	allAre := func(state string) func() bool {
		return func() bool {
			return !slices.ContainsFunc(job.PIDs(), func(pid int) bool { return bed.State(pid) != state })
		}
	}
	wayBack := bed.NewRelay(t, c.Addr)
	wayBack.Cut()
	link.Redirect(wayBack.Addr)
	c.Exec(t, "KILL ?", c.owner())
	bed.Await(t, "the job to be suspended", allAre("T"))
	wayBack.Restore()
	bed.Await(t, "the job to go on", allAre("S"))
	job.Release()
	first.Wait().Silent(0)
}

func TestJobGetsItsGraceWhileTheServerIsAway(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t))
	link := bed.NewRelay(t, c.Addr)
	const slowToStop = `trap 'note term' TERM; ready; linger`
	c.flags = []string{"--lease", noHeartbeat, "--grace", "1h"}
	overtaken, doomed := c.via(c.URLVia(link.Addr)).hold(slowToStop)
	other := *c
	other.name = "other"
	retaking, job := other.hold(slowToStop)

	link.Redirect(bed.SharedServer(t).Addr) // which refuses the account
	c.Stop(syscall.SIGKILL)
	job.AwaitNotes("term")
	doomed.AwaitNotes("term")
	c.Start(t)
	bed.Await(t, "the retake", func() bool { return other.owner() != 0 })
	other.run("echo", "ran").Silent(0)
	job.Release()
	retaking.Wait().Complained(123, "lost lock")

	c.hold(bed.Simple)
	link.Redirect(c.Addr)
	overtaken.Wait().Complained(123, "lost lock")
	doomed.AwaitEnd()
}

func TestKilledServer(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t))
	stopping, job := c.hold(bed.Family, "--lease", noHeartbeat)
	c.name = "other"
	continuing, finished := c.hold(bed.Simple+"; exit 6", "--on-lost", "continue")
	c.Kill()
	stopping.Wait().Complained(123, "lost lock")
	continuing.AwaitStderr("lost lock")
	if job.Alive() || !finished.Alive() {
		t.Error("the wrong job was stopped")
	}
	finished.Release()
	continuing.Wait().Complained(6, "going on without it")
}

func TestCutOffHolderKillsItsJobWithinTheLease(t *testing.T) {
	c := onSharedServer(t)
	link := bed.NewRelay(t, c.Addr)
	first, job := c.via(c.URLVia(link.Addr)).hold(bed.Stubborn, "--lease", "6s", "--grace", "1h")
	link.Cut()
	c.run("-w", "60", "-c", job.Witness()).Printed(bed.Alone)
	first.Wait().Complained(123, "lost lock", "no answer")
}

func TestShortStallsHarmNothing(t *testing.T) {
	c := onSharedServer(t)
	link := bed.NewRelay(t, c.Addr)
	first, job := c.via(c.URLVia(link.Addr)).hold(bed.Simple, "--lease", "9s")
	owner := c.owner()
	for range 3 {
		link.Cut()
		time.Sleep(2800 * time.Millisecond) // the stall itself
		link.Restore()
		c.run("-w", "1", "-E", "9", "echo", "ran").Silent(9)
	}
	if c.owner() != owner {
		t.Error("the lock changed sessions")
	}
	job.Release()
	first.Wait().Silent(0)
}

func TestFailedReleaseKeepsTheJobsStatus(t *testing.T) {
	c := onSharedServer(t)
	link := bed.NewRelay(t, c.Addr)
	first, job := c.via(c.URLVia(link.Addr)).hold(bed.Simple+"; exit 6", "--lease", noHeartbeat)
	link.Cut()
	job.Release()
	first.Wait().Silent(6)
}

func TestSuspendedWaiterChecksBeforeItStarts(t *testing.T) {
	c := onSharedServer(t)
	first, job := c.hold(bed.Simple)
	last := bed.NewJob(t, bed.Simple)
	waiter := c.start("-w", "forever", "--lease", "3s", "-c", last.Witness())
	c.AwaitWaiters(t, 1)
	waiter.Freeze()
	job.Release()
	first.Wait()
	// The frozen waiter is granted the lock, and loses it to this run when its lease ends.
	last.AwaitStart(c.start(last.After("-w", "60")...))
	waiter.Signal(syscall.SIGCONT)
	c.AwaitWaiters(t, 1)
	last.Release()
	waiter.Wait().Printed(bed.Alone)
}

func TestReadOnlyServerIsRefused(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t))
	_, job := c.hold(bed.Simple, "--allow-unsafe-server")
	waiter := c.start("-w", "5", "echo", "ran")
	c.AwaitWaiters(t, 1)
	c.Exec(t, "SET GLOBAL read_only = ON")
	c.run("echo", "ran").Complained(125, "read-only", "--allow-unsafe-server")
	job.Release()
	waiter.Wait().Complained(125, "read-only")
	c.run("--allow-unsafe-server", "-w", "60", "echo", "ran").Printed("ran\n")
}

func TestServerThatTurnsReadOnlyStopsJobsWithoutALease(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t))
	c.flags = []string{"--lease", "9s"}
	c.name = "plain"
	plain, _ := c.hold(bed.Simple)
	c.name = "allowed"
	allowed, finished := c.hold(bed.Simple, "--allow-unsafe-server")
	c.Exec(t, "SET GLOBAL read_only = ON")
	plain.Wait().Complained(123, "lost lock", "turned read-only")
	c.run("--allow-unsafe-server", "-w", "2", "-E", "9", "echo", "ran").Silent(9) // lasts a heartbeat
	finished.Release()
	allowed.Wait().Silent(0)
}

func TestServersLimitOnTheLeaseIsHonoured(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t, "--maximum-wait_timeout=4"))
	first, job := c.hold(bed.Simple)
	c.run("-w", "7", "-E", "9", "echo", "ran").Silent(9)
	job.Release()
	first.Wait().Silent(0)
	newClient(t, bed.NewServer(t, "--maximum-wait_timeout=2")).run("echo", "ran").Complained(125, "limits wait_timeout to 2s")
}
