//go:build linux

package mysql_test

import (
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

// awaitBlockedWrite returns once a write of the record has had to wait, and has given up.
func (c *client) awaitBlockedWrite() {
	c.Helper()
	const blocked = "SELECT MAX(QUERY_TIME) FROM (SELECT TIME + 1 AS QUERY_TIME FROM information_schema.PROCESSLIST " +
		"WHERE USER = ? AND INFO LIKE 'UPDATE runlock_state%') AS writes"
	bed.Await(c, "the write to wait", func() bool { return c.Int(c, blocked, c.User) > 0 })
	bed.Await(c, "the write to give up", func() bool { return c.Int(c, blocked, c.User) != 1 })
}

func TestJobThatEndsDuringABackup(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t)).leased("30s")
	retrying := []string{"--once-per", "36500d", "--attempts", "3"}
	first, job := c.hold(bed.Simple, retrying...)
	endBackup := c.Session(t, "FLUSH TABLES WITH READ LOCK")
	job.Release()
	c.awaitBlockedWrite()
	c.awaitBlockedWrite()
	endBackup()
	first.Wait().Silent(0)
	c.subcommand("status", "--json", c.name).Exited(1).Lock("idle")
	c.run(append(retrying, "echo", "ran")...).Silent(0)

	first, job = c.hold(bed.Simple)
	c.Session(t, "FLUSH TABLES WITH READ LOCK")
	job.Release()
	first.Wait().Complained(0, "end of", "not recorded", "backup")
}

func TestLongLeaseOfADeadHolderPilesNothingUp(t *testing.T) {
	impatient := bed.Mutant(t, "guard/acquire/retry.go", "longestStay = 5 * time.Minute", "longestStay = time.Second")
	c := onSharedServer(t).leased("1h")
	c.run("true").Silent(0)
	c.Exec(t, "UPDATE "+c.db+".runlock_lease SET run = '0123456789abcdef', tenant = ''")
	bed.Launch(t, bed.Command(append([]string{impatient}, c.args("echo", "ran")...)...)).Wait().
		Complained(0, "skipped", "may be dead", "lease ends at")
}

func TestUnreadableLeaseIsNotAFreeLock(t *testing.T) {
	c := onSharedServer(t).leased("5m")
	first, _ := c.hold(bed.Simple)
	c.Session(t, "LOCK TABLES "+c.db+".runlock_lease WRITE")
	c.subcommand("status", c.name).Exited(0)
	first.Freeze()
	defer first.Signal(syscall.SIGCONT)
	c.Exec(t, "KILL ?", c.owner())
	bed.Await(t, "the session to be gone", func() bool { return c.owner() == 0 })
	c.subcommand("status", c.name).Complained(125, "locked")
	c.subcommand("status").Complained(125, "locked")
}
