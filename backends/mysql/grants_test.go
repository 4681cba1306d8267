//go:build linux

package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

// mend runs the SQL that a refusal has.
func (c *client) mend(refusal bed.Result) {
	c.Helper()
	_, statements, _ := strings.Cut(refusal.Stderr, " run ")
	for statement := range strings.SplitSeq(statements, "; ") {
		c.Exec(c, statement)
	}
}

func TestMisspeltStateDBStartsNoJob(t *testing.T) {
	c := onSharedServer(t)
	c.flags = []string{"--state-db", bed.Unique("typo"), "-q", "-E", "0"}
	c.mend(c.run("echo", "ran").Complained(125, "correct --state-db", "CREATE DATABASE"))
	c.run("-c", "test $RUNLOCK_FENCE -gt 0").Silent(0)
}

func TestStateDBInTheWrongGroupStartsNoJob(t *testing.T) {
	c := onSharedServer(t)
	db := c.StateDB(t)
	c = c.via(bed.Write(t, bed.Dir(t)+"/my.cnf", fmt.Sprintf("[client]\nuser=%s\npassword=%s\nsocket=%s\nstate-db=%s\n",
		c.User, bed.Password, c.Socket, db)))
	c.run("-q", "echo", "ran").Complained(125, "state-db", "[runlock]")
	c.run("--state-db", db, "echo", "ran").Printed("ran\n")
}

func TestEachMissingGrantStartsNoJob(t *testing.T) {
	c := onSharedServer(t).leased("30s")
	c.run("true").Silent(0)
	for _, table := range []string{"state", "lease", "note"} {
		for _, right := range []string{"SELECT", "INSERT", "UPDATE"} {
			c.Exec(t, fmt.Sprintf("REVOKE %s ON %s.runlock_%s FROM %s", right, c.db, table, c.User))
			c.mend(c.run("-q", "--ignore-pause", "echo", "ran").Complained(125, "GRANT"))
			c.run("echo", "ran").Printed("ran\n")
		}
	}
}

func TestGrantOfTheFirstReleaseStartsNoJob(t *testing.T) {
	c := onSharedServer(t)
	c.flags = []string{"--state-db", c.OldStateDB(t)}
	c.mend(c.run("echo", "ran").Complained(125, "GRANT"))
	c.run("echo", "ran").Printed("ran\n")
}

func TestAccountThatCannotMakeTheTablesStartsNoJob(t *testing.T) {
	c := onSharedServer(t)
	db := bed.Unique("db")
	c.Exec(t, "CREATE DATABASE "+db)
	c.Exec(t, "GRANT SELECT, INSERT, UPDATE ON "+db+".* TO "+c.User)
	c.mend(c.run("--state-db", db, "echo", "ran").Complained(125, "CREATE"))
	c.run("--state-db", db, "echo", "ran").Printed("ran\n")
}

func TestStatusNeedsOnlySelect(t *testing.T) {
	c := onSharedServer(t).leased("30s")
	c.run("true").Silent(0)
	reader := c.Account.Account(t, "")
	c.Exec(t, "GRANT SELECT ON "+c.db+".* TO "+reader.User)
	c = c.via(reader.URL())
	c.subcommand("status", "--check").Printed("RUNLOCK OK - 1 lock\n")
	c.run("echo", "ran").Complained(125, "GRANT")
}

func TestRunStartsWhileABackupBlocksWrites(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t)).leased("30s")
	for range 2 { // the first time, there are no tables yet
		end := c.Session(t, "FLUSH TABLES WITH READ LOCK")
		c.run("-q", "echo", "ran").Printed("ran\n")
		end()
		c.run("true").Silent(0)
	}
}

func TestPausesOrLeasesThatCannotBeReadAreAnOutage(t *testing.T) {
	c := onSharedServer(t).leased("30s")
	c.run("true").Silent(0)
	for _, table := range []string{"note", "lease"} {
		end := c.Session(t, "LOCK TABLES "+c.db+".runlock_"+table+" WRITE")
		c.run("-q", "echo", "ran").Complained(125, "locked runlock's tables")
		waiter := c.start("-v", "-w", "forever", "echo", "ran")
		waiter.AwaitStderr("riding out an outage")
		end()
		if got := waiter.Wait().Exited(0).Stdout; got != "ran\n" {
			t.Errorf("the waiter printed %q", got)
		}
	}
}

func TestNoteThatIsTooLongGetsOneLine(t *testing.T) {
	c := onSharedServer(t).leased("30s")
	c.run("true").Silent(0)
	c.Exec(t, "UPDATE "+c.db+".runlock_note SET body = REPEAT('x', 8000000)")
	c.run("echo", "ran").Complained(125, "history", "over 1 MiB")
	c.subcommand("status", "--check").Exited(3)
	c.run("--forget").Silent(0)
	c.run("echo", "ran").Printed("ran\n")
}
