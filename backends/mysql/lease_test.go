//go:build linux

package mysql_test

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

// leased returns the same client with a state database, on the given lease.
func (c client) leased(lease string) *client {
	c.db = c.StateDB(c)
	c.flags = []string{"--state-db", c.db, "--lease", lease}
	return &c
}

func (c *client) subcommand(name string, args ...string) bed.Result {
	c.Helper()
	return bed.Run(c, append(append([]string{name, "--mysql", c.source}, c.flags...), args...)...)
}

// onOtherHost starts a run that cannot see this host's processes.
func (c *client) onOtherHost(args ...string) *bed.Process {
	bed.NeedNamespaces(c)
	return bed.Launch(c, bed.Command(append([]string{"unshare", "--pid", "--fork", "--mount-proc", "--kill-child", bed.Binary(c)}, c.args(args...)...)...))
}

// awaitRenewals returns once the lease has been renewed that often.
func (c *client) awaitRenewals(n int) {
	c.Helper()
	for range n {
		last := c.Int(c, "SELECT MAX(UNIX_TIMESTAMP(expires) * 1000) DIV 1 FROM "+c.db+".runlock_lease")
		bed.Await(c, "a renewal", func() bool {
			return c.Int(c, "SELECT MAX(UNIX_TIMESTAMP(expires) * 1000) DIV 1 FROM "+c.db+".runlock_lease") > last
		})
	}
}

func TestKilledConnectionsHandNothingToWaiters(t *testing.T) {
	c := onSharedServer(t).leased("12s")
	first, job := c.hold(bed.Family)
	waiters := []*bed.Process{c.start("-w", "forever", "-c", job.Witness()), c.start("-w", "forever", "-c", job.Witness())}
	for range 5 {
		c.AwaitWaiters(t, 1) // only the first in line asks the server for the lock
		c.Exec(t, "KILL ?", c.owner())
		c.awaitRenewals(2)
		c.run("echo", "ran").Silent(0)
	}
	job.Release()
	first.Wait().Silent(0)
	for _, waiter := range waiters {
		waiter.Wait().Printed(bed.Alone)
	}
}

func TestJobsAndWaitersOutliveARestart(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			c := newClient(t, bed.NewServer(t)).leased("5m")
			log := bed.Dir(t) + "/log"
			first, job := c.hold(bed.Family, "--log", log)
			waiter := c.start("-w", "forever", "-c", job.Witness())
			c.AwaitWaiters(t, 1)
			c.Stop(sig)
			bed.Await(t, "the log to tell", func() bool { return strings.Contains(bed.Read(log), `"event":"outage"`) })
			c.Start(t)
			c.run("echo", "ran").Silent(0)
			bed.Await(t, "the log to tell", func() bool { return strings.Contains(bed.Read(log), `"event":"recovered"`) })
			if c.Int(t, "SELECT GET_LOCK(?, 0)", c.name) != 0 {
				t.Error("an application gets the lock after the restart")
			}
			job.Release()
			first.Wait().Silent(0)
			waiter.Wait().Printed(bed.Alone)
		})
	}
}

func TestJobThatEndsDuringARestartIsRecorded(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t)).leased("5m")
	first, job := c.hold(bed.Simple + "; exit 6")
	c.Stop(syscall.SIGKILL)
	job.Release()
	job.AwaitEnd()
	c.Start(t)
	first.Wait().Silent(6)
	c.subcommand("status", "--json", c.name).Exited(1).Lock("idle")
}

func TestServerThatStaysAway(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t))
	first, job := c.leased("4s").hold(bed.Stubborn, "--grace", "1h")
	waiter := c.start("-w", "6", "-E", "0", "echo", "ran")
	c.AwaitWaiters(t, 1)
	c.Kill()
	first.Wait().Complained(123, "lost lock", "could not be renewed", "connection refused")
	waiter.Wait().Complained(125, "connection refused")
	if job.Alive() {
		t.Error("the job outlived its runlock")
	}
}

func TestCutLinks(t *testing.T) {
	c := onSharedServer(t).leased("24s") // which leaves 4 s to reconnect on a busy machine
	link := bed.NewRelay(t, c.Addr)
	first, job := c.via(c.URLVia(link.Addr)).hold(bed.Stubborn, "--grace", "1h")
	waiter := c.start("-w", "forever", "-c", job.Witness())
	c.awaitRenewals(1)
	link.Cut()
	outageOver := time.After(11900 * time.Millisecond)
	c.Exec(t, "KILL ?", c.owner())
	<-outageOver
	link.Restore()
	c.awaitRenewals(4)
	if !first.Running() || !waiter.Running() {
		t.Fatal("an outage of half the lease has cost the lock")
	}
	link.Cut()
	c.Exec(t, "KILL ?", c.owner())
	waiter.Wait().Printed(bed.Alone)
	first.Wait().Complained(123, "lost lock")
}

func TestApplicationThatGetsInStopsTheHolder(t *testing.T) {
	c := onSharedServer(t).leased("5m")
	first, _ := c.hold(bed.Simple)
	first.Freeze()
	c.Exec(t, "KILL ?", c.owner())
	c.Session(t, "DO GET_LOCK(?, 60)", c.name)
	first.Signal(syscall.SIGCONT)
	first.Wait().Complained(123, "lost lock", "without lease support")
}

func TestUsedWindowHidesNoOverdueApplication(t *testing.T) {
	c := onSharedServer(t).leased("5m")
	c.run("--once-per", "36500d", "true").Silent(0)
	c.Session(t, "DO GET_LOCK(?, 60)", c.name)
	bed.Await(t, "an alert", func() bool {
		return c.run("--once-per", "36500d", "--alert-after", "0.1", "true").Status == 122
	})
}

func TestSkipForAUsedWindowTakesNoLease(t *testing.T) {
	c := onSharedServer(t).leased("5m")
	c.run("--once-per", "36500d", "true").Silent(0)
	fence := "SELECT fence FROM " + c.db + ".runlock_lease"
	before := c.Int(t, fence)
	c.run("--once-per", "36500d", "echo", "ran").Silent(0)
	c.run("--once-per", "36500d", "--ignore-pause", "echo", "ran").Silent(0)
	if c.Int(t, fence) != before {
		t.Error("a skip has taken the lease")
	}
}

// The last release keeps no lease if its account may not use that table.
func TestSlow_RunWithoutALeaseThatComesAndGoesInAGapIsReported(t *testing.T) {
	c := onSharedServer(t).leased("5m")
	old, limited := bed.LastRelease.Binary(t), c.Server.Account(t, "")
	c.Exec(t, "GRANT SELECT, INSERT, UPDATE, CREATE ON "+c.db+".runlock_state TO "+limited.User)
	first, _ := c.hold(bed.Simple)
	first.Freeze()
	c.Exec(t, "KILL ?", c.owner())
	bed.Launch(t, bed.Command(append([]string{old}, c.via(limited.URL()).args("-q", "-w", "60", "echo", "ran")...)...)).Wait().Printed("ran\n")
	first.Signal(syscall.SIGCONT)
	first.Wait().Complained(123, "lost lock", "had it for a while")
}

func TestAfterKillNine(t *testing.T) {
	c := onSharedServer(t)
	kill := func(c *client) {
		first, job := c.hold(bed.Simple)
		first.Signal(syscall.SIGKILL)
		first.Wait()
		job.AwaitEnd()
		bed.Await(t, "the server to notice", func() bool { return c.owner() == 0 })
	}
	here := c.leased("24h")
	kill(here)
	here.subcommand("status", "--json", c.name).Exited(1).Lock("crashed")
	here.run("echo", "ran").Printed("ran\n")

	elsewhere := c.leased("5s")
	for _, wait := range []string{"0", "1"} {
		kill(elsewhere)
		expiry := c.Int(t, "SELECT TIMESTAMPDIFF(SECOND, '1970-01-01', expires) FROM "+elsewhere.db+".runlock_lease")
		started, _ := strconv.Atoi(strings.TrimSpace(elsewhere.onOtherHost("-w", wait, "date", "+%s").Wait().Exited(0).Stdout))
		if started < expiry {
			t.Errorf("with -w %s the job started at %d, and the lease ended at %d", wait, started, expiry)
		}
	}
}

func TestFenceGrows(t *testing.T) {
	c := onSharedServer(t)
	c.run("-c", "echo ${RUNLOCK_FENCE-none}").Printed("none\n")
	c = c.leased("30s")
	last := 0
	for i := range 4 {
		if i == 2 {
			c.Exec(t, "DELETE FROM "+c.db+".runlock_lease")
		}
		fence, _ := strconv.Atoi(strings.TrimSpace(c.run("-c", "echo $RUNLOCK_FENCE").Exited(0).Stdout))
		if fence <= last {
			t.Errorf("fence %d follows %d", fence, last)
		}
		last = fence
	}
	c.run(bed.Binary(t), "--dir", bed.Dir(t), "-c", "echo $RUNLOCK_FENCE").Printed("\n")
}

func TestLogins(t *testing.T) {
	c := onSharedServer(t).leased("6s")
	link := bed.NewRelay(t, c.Addr)
	c = c.via(c.URLVia(link.Addr))
	counted := 0
	expect := func(who string, want int) {
		t.Helper()
		if got := link.Connections() - counted; got != want {
			t.Errorf("%s logged in %d times, want %d", who, got, want)
		}
		counted = link.Connections()
	}
	first, job := c.hold(bed.Simple, "--once-per", "36500d")
	c.awaitRenewals(3)
	expect("a holder", 2)
	c.run("-v", "--alert-after", "1h", "--slots", "1", "true").Exited(0)
	expect("a skip", 1)
	c.run("-w", "2", "true").Exited(121)
	expect("a waiter", 1)

	c.Exec(t, "ALTER USER "+c.User+" IDENTIFIED BY 'changed'")
	c = c.via(strings.Replace(c.source, bed.Password, "changed", 1))
	c.subcommand("stop", c.name).Silent(0)
	first.Wait().Complained(123, "runlock stop")
	expect("stop", 1)
	job.Release()
	c.run("--once-per", "36500d", "echo", "ran").Silent(0)
	expect("a skip for a used window", 1)
	c.subcommand("status", "--json", c.name).Exited(1).Lock("idle")
}

func TestNoWindowIsLostToTheConnectionLimit(t *testing.T) {
	c := onSharedServer(t).leased("30s")
	c.Exec(t, "ALTER USER "+c.User+" WITH MAX_USER_CONNECTIONS 5")
	for window := range 10 {
		c.name = fmt.Sprint(c.name, window)
		var hosts []*bed.Process
		for range 5 {
			hosts = append(hosts, c.start("--once-per", "36500d", "echo", "ran"))
		}
		var output string
		for _, host := range hosts {
			output += host.Wait().Stdout
		}
		if output != "ran\n" {
			t.Errorf("the five hosts printed %q", output)
		}
		bed.Await(t, "the connections to be closed", func() bool { return c.Sessions(t) == 0 })
	}
}

func TestBackupStopsNoPlainRun(t *testing.T) {
	for _, mode := range []string{"READ", "WRITE"} {
		t.Run(mode, func(t *testing.T) {
			c := onSharedServer(t).leased("4s")
			before, earlier := c.hold(bed.Simple)
			endBackup := c.Session(t, fmt.Sprintf("LOCK TABLES %s.runlock_state %s, %[1]s.runlock_lease READ", c.db, mode))
			during := *c
			during.name += "-2"
			second, later := during.hold(bed.Simple)
			for _, waiter := range []*bed.Process{c.start("-w", "6", "-E", "9", "echo", "ran"), during.start("-w", "6", "-E", "9", "echo", "ran")} {
				waiter.Wait().Silent(9)
			}
			endBackup()
			bed.Await(t, "both leases", func() bool {
				return c.Int(t, "SELECT COUNT(*) FROM "+c.db+".runlock_lease WHERE expires > UTC_TIMESTAMP(6)") == 2
			})
			earlier.Release()
			later.Release()
			before.Wait().Silent(0)
			second.Wait().Silent(0)
		})
	}
}

// A full disk makes the server's writes fail or hang.
func TestFailingWritesStopNoPlainRun(t *testing.T) {
	for name, action := range map[string]string{"fail": "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1114", "hang": "DO SLEEP(20)"} {
		t.Run(name, func(t *testing.T) {
			c := onSharedServer(t).leased("4s")
			c.run("true").Silent(0)
			for _, table := range []string{"state", "lease"} {
				c.Exec(t, fmt.Sprintf("CREATE TRIGGER %s.%s BEFORE UPDATE ON %[1]s.runlock_%[2]s FOR EACH ROW %s", c.db, table, action))
			}
			first, job := c.hold(bed.Simple)
			c.run("-w", "5", "-E", "9", "echo", "ran").Silent(9)
			job.Release()
			first.Wait().Silent(0)
		})
	}
}
