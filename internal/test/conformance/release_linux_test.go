package conformance

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

// A fleet upgrades host by host, so this runlock and the last release must work together. Each test
// runs twice: with the release as one and this runlock as the other, and the other way round.
func TestSlow_WorksBesideTheLastRelease(t *testing.T) {
	t.Parallel()
	old, current := bed.LastRelease.Binary(t), bed.Binary(t)
	both := func(name string, where func(*testing.T, func(*site)), test func(one, other *site)) {
		t.Run(name+"/old first", func(t *testing.T) {
			where(t, func(s *site) { test(s.with(old), s.with(current)) })
		})
		t.Run(name+"/new first", func(t *testing.T) {
			where(t, func(s *site) { test(s.with(current), s.with(old)) })
		})
	}
	both("lock", conform, shareALock)
	both("lease", conform, shareALease)
	both("stored lease", onMySQL, shareAStoredLease)
	both("history", conform, shareAHistory)
	both("pauses", conform, sharePauses)
	both("attempts", conform, shareAttempts)
}

func shareALock(one, other *site) {
	first, job := one.hold(bed.Family, "--replace")
	other.run("-E", "9", "echo", "ran").Silent(9)
	other.run("--slots", "2", "-c", "echo $RUNLOCK_SLOT").Printed("2\n")
	for _, seen := range []bed.Result{other.subcommand("status", "--json"), other.status()} {
		locks := seen.Exited(0).Locks()
		if len(locks) != 2 || locks[0].State != "running" || locks[0].PID != first.PID() || seen.Stderr != "" {
			other.Errorf("status shows %+v", seen)
		}
	}
	other.subcommand("stop", other.name).Exited(0)
	first.Wait().Complained(123, "runlock stop")
	other.run("-c", job.Witness()).Printed(bed.Alone)

	first, job = one.hold(bed.Family)
	other.run("--replace", "-c", job.Witness()).RanAlone()
	first.Wait().Complained(123, "--replace")

	first, job = one.hold(bed.Family, "--once-per", century)
	other.run("--once-per", century, "--replace", "echo", "ran").Silent(0)
	waiter := other.start("-w", "forever", "-c", job.Witness())
	job.Release()
	first.Wait().Silent(0)
	waiter.Wait().Printed(bed.Alone)
	for _, s := range []*site{other, one} { // the plain run has carried the window over
		s.run("--once-per", century, "echo", "ran").Silent(0)
	}
}

// shareALease has a holder keep its lock for longer than a lease, and then fall silent.
func shareALease(one, other *site) {
	first, job := one.hold(bed.Simple, "--on-lost", "continue")
	other.run("-w", "8", "-E", "9", "echo", "ran").Silent(9)
	first.Freeze()
	if one.flag() == "--dir" { // its locks have no lease
		other.run("-w", "8", "-E", "9", "echo", "ran").Silent(9)
		first.Signal(syscall.SIGCONT)
		job.Release()
		first.Wait().Silent(0)
		return
	}
	other.hold(bed.Simple, "-w", "60")
	first.Signal(syscall.SIGCONT)
	first.AwaitStderr("lost lock")
}

func shareAStoredLease(one, other *site) {
	var last uint64
	for _, s := range []*site{one, other, one} {
		text := s.run("-c", "printf $RUNLOCK_FENCE").Exited(0).Stdout
		fence, err := strconv.ParseUint(text, 10, 64)
		if err != nil || fence <= last {
			s.Errorf("fence %q follows %d", text, last)
		}
		last = fence
	}

	// The lease keeps the other out while the holder has no session, and the holder comes back.
	first, job := one.hold(bed.Family, "--lease", "5m")
	first.Freeze()
	one.endSession(one.name)
	other.status().Lock("running")
	watcher := other.start("-v", "-E", "9", "echo", "ran")
	watcher.AwaitStderr("is leased to a run")
	first.Signal(syscall.SIGCONT)
	watcher.Wait().Exited(9).Hides("ran\n")
	waiter := other.queue("-c", job.Witness())
	job.Release()
	first.Wait().Silent(0)
	waiter.Wait().RanAlone()

	// The lease names its process, so nobody on its host waits for a dead one.
	first, job = one.hold(bed.Simple, "--lease", "24h")
	first.Signal(syscall.SIGKILL)
	job.AwaitEnd()
	other.run("-w", "60", "echo", "ran").Printed("ran\n")
}

func shareAHistory(one, other *site) {
	one.run("--expect-every", "1ms", "true").Silent(0)
	other.run("-c", "exit 3").Silent(3)
	one.crash()
	other.run("--max-time", "0.1", "sleep", "60").Exited(124)
	stopped, _ := one.hold(bed.Simple)
	for _, s := range []*site{one, other, one} {
		s.run("echo", "ran").Silent(0)
	}
	other.subcommand("stop", other.name).Exited(0)
	stopped.Wait().Exited(123)

	for _, s := range []*site{one, other} {
		if got, want := s.history(), "123:stop 124:max-time crashed 3 0"; got != want {
			s.Errorf("the history is %s, want %s", got, want)
		}
		l := s.status().Lock("idle")
		if l.Runs != 5 || l.Skips != 3 || l.FailuresInARow != 4 || l.LastSuccess.IsZero() {
			s.Errorf("status shows %+v", l)
		}
		if report := s.subcommand("status", "--check").Exited(2); !strings.Contains(report.Stdout, "every 1ms") {
			s.Errorf("the check says %q", report.Stdout)
		}
	}

	other.run("--forget").Silent(0)
	one.subcommand("status", "--json").Printed("[]\n")
}

func sharePauses(one, other *site) {
	other.run("true").Silent(0)
	one.run("--pause", "1h", "--host", "elsewhere", "-q").Silent(0)
	other.run("echo", "ran").Printed("ran\n")
	other.run("--resume", "--host", "elsewhere").Silent(0)

	one.run("--pause", "1h", "--reason", "new disk").Silent(0)
	other.run("-E", "9", "echo", "ran").Silent(9)
	other.run("--ignore-pause", "echo", "ran").Printed("ran\n")
	l := other.status().Lock("idle")
	if l.PausedUntil.IsZero() || len(l.Pauses) != 1 || l.Pauses[0].Reason != "new disk" || l.Pauses[0].By == "" {
		other.Errorf("status shows %+v", l)
	}
	other.run("--resume").Silent(0)
	one.run("echo", "ran").Printed("ran\n")

	one.subcommand("--pause=1h", "--all").Silent(0)
	other.run("-E", "9", "echo", "ran").Silent(9)
	waiter := other.queue("echo", "ran")
	one.subcommand("--resume", "--all").Silent(0)
	if got := waiter.Wait().Exited(0).Stdout; got != "ran\n" {
		other.Errorf("the waiter printed %q", got)
	}
}

func shareAttempts(one, other *site) {
	one.run(attempts("3", "false")...).Silent(1)
	other.run("--once-per", century, "echo", "ran").Silent(0)
	other.run(attempts("3", "-c", "exit 2")...).Silent(2)
	one.run(attempts("3", "-c", "exit 3")...).Silent(3)
	for _, s := range []*site{other, one} {
		s.run(attempts("3", "echo", "ran")...).Silent(0)
	}

	// A crash is an attempt too, and a success is the last.
	one.crash(attempts("4")...)
	other.run(attempts("4", "echo", "ran")...).Silent(0)
	other.run(attempts("9", "echo", "ran")...).Printed("ran\n")
	one.run(attempts("9", "echo", "ran")...).Silent(0)
}

// onMySQL is conform for that backend alone.
func onMySQL(t *testing.T, test func(*site)) {
	t.Parallel()
	test(newSite(t, (*site).onServer))
}

// flag returns the one that chooses the site's backend.
func (s *site) flag() string { return s.hosts[0][0] }
