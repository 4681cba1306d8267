//go:build linux

package mysql_test

import (
	"database/sql/driver"
	"fmt"
	"strings"
	"sync"
	"testing"

	"runlock/internal/test/bed"
)

func TestFlagsThatNeedARecordNeedStateDB(t *testing.T) {
	c := onSharedServer(t)
	for _, flag := range []string{"--once-per=1h", "--alert-after=1h", "--replace"} {
		c.run(flag, "echo", "ran").Complained(125, strings.Split(flag, "=")[0], "--state-db")
	}
	bed.Run(t, "stop", "--mysql", c.source, c.name).Complained(125, "--state-db")
	if all := bed.Run(t, "status", "--json", "--mysql", c.source).Exited(0); all.Stdout != "[]\n" || !strings.Contains(all.Stderr, "--state-db") {
		t.Errorf("status gives %+v", all)
	}
}

func TestNoTableWithoutStateDB(t *testing.T) {
	c := onSharedServer(t)
	db := c.StateDB(t)
	c.via(c.URL() + "/" + db).run("true").Silent(0)
	bed.Run(t, "status", "--mysql", c.source, "--state-db", db, c.name).Exited(1)
	if n := c.Int(t, "SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?", db); n != 0 {
		t.Error("a table was created")
	}
}

func TestLockedTableStopsOnlyRunsThatNeedIt(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"READ", "WRITE"} {
		t.Run(mode, func(t *testing.T) {
			c := onSharedServer(t)
			db := c.StateDB(t)
			c.run("--state-db", db, "true").Silent(0)
			endBackup := c.Session(t, "LOCK TABLES "+db+".runlock_state "+mode)
			c.run("--state-db", db, "--once-per", "1h", "echo", "ran").Complained(125, "--once-per")
			first, _ := c.hold(bed.Simple, "--state-db", db, "--lease", "3s")
			c.run("-w", "5", "-E", "9", "echo", "ran").Silent(9)
			bed.Run(t, "status", "--mysql", c.source, "--state-db", db, c.name).Exited(0)

			endBackup()
			bed.Await(t, "the record to catch up", func() bool { return c.Int(t, "SELECT pid FROM "+db+".runlock_state") == first.PID() })
			bed.Run(t, "stop", "--mysql", c.source, "--state-db", db, c.name).Silent(0)
			first.Wait().Complained(123, "runlock stop")
		})
	}
}

func TestStateDBIsNeverSQL(t *testing.T) {
	c := onSharedServer(t)
	db := bed.Unique("a`; DROP USER x; -- '?")
	quoted := "`" + strings.ReplaceAll(db, "`", "``") + "`"
	c.Exec(t, "CREATE DATABASE "+quoted)
	c.Exec(t, "GRANT ALL ON "+quoted+".* TO "+c.User)
	c.run("--state-db", db, "--once-per", "36500d", "echo", "ran").Printed("ran\n")
	c.run("--state-db", db, "--once-per", "36500d", "echo", "ran").Silent(0)
}

func TestApplicationsSessionIsNotTakenForACrashedRun(t *testing.T) {
	c := onSharedServer(t)
	db := c.StateDB(t)
	c.run("--state-db", db, "-c", "kill -KILL $PPID").Exited(-1)
	c.Session(t, "DO GET_LOCK(?, 60)", c.name)
	if got := bed.Run(t, "status", "--json", "--mysql", c.source, "--state-db", db).Lock("running"); got.PID != 0 || got.Session != c.owner() {
		t.Errorf("status shows %+v", got)
	}
	bed.Run(t, "stop", "--mysql", c.source, "--state-db", db, c.name).Complained(125, fmt.Sprint("session ", c.owner()))
}

// The sample was written by the first release. Every later one must read it, and write to it.
func TestReadsFormat1(t *testing.T) {
	c := onSharedServer(t)
	db := c.StateDB(t)
	sample := strings.ReplaceAll(bed.Sample(t, "format1.sql"), "runlock_state", db+".runlock_state")
	for statement := range strings.SplitSeq(strings.TrimSpace(sample), ";\n") {
		c.Exec(t, statement)
	}
	bed.Run(t, "status", "--json", "--mysql", c.source, "--state-db", db).PrintedAtLeast(bed.Sample(t, "format1.status.json"))
	c.name = "nightly"
	c.run("--state-db", db, "--once-per", "36500d", "echo", "ran").Silent(0)
	c.run("--state-db", db, "--alert-after", "1h", "echo", "ran").Printed("ran\n")
}

// slowWrites has each write to the table take the given seconds, once it can no longer be called off.
func (c *client) slowWrites(db string, seconds float64) {
	c.run("--state-db", db, "true").Silent(0)
	c.Exec(c, fmt.Sprintf("CREATE TRIGGER %s.slow AFTER UPDATE ON %[1]s.runlock_state FOR EACH ROW DO SLEEP(%v)", db, seconds))
}

func TestSlowCommitDoesNotCostTheWindowItsRun(t *testing.T) {
	c := onSharedServer(t)
	db := c.StateDB(t)
	c.slowWrites(db, 2.5)
	c.run("--state-db", db, "--once-per", "36500d", "echo", "ran").Printed("ran\n")
}

func TestUnansweredWriteOfTheWindowIsReported(t *testing.T) {
	c := onSharedServer(t)
	db := c.StateDB(t)
	c.slowWrites(db, 12)
	c.run("--state-db", db, "--once-per", "36500d", "echo", "ran").Complained(125, "may count as used")
}

func TestJobThatAsksForItsOwnUnrecordedLock(t *testing.T) {
	c := onSharedServer(t)
	inner := append([]string{bed.Binary(t)}, c.args()...)
	c.run(append(inner, "echo", "ran")...).Complained(125, "held for the job that called")
	c.run(append(inner, "-w", "forever", "echo", "ran")...).Complained(125, "held for the job that called")
}

func TestNamesThatShareALockShareARecord(t *testing.T) {
	c := onSharedServer(t).leased("6s")
	upper, lower := *c, *c
	upper.name, lower.name = "Été "+c.name, "éTÉ "+c.name
	first, _ := upper.hold(bed.Simple, "--once-per", "36500d")
	if c.MariaDB { // two locks
		lower.run("--once-per", "36500d", "echo", "ran").Printed("ran\n")
		c.subcommand("status", lower.name).Exited(1)
		return
	}
	c.subcommand("stop", lower.name).Silent(0)
	first.Wait().Complained(123, "runlock stop")
	lower.run("--once-per", "36500d", "echo", "ran").Silent(0)
	second, _ := lower.hold(bed.Simple)
	if got := c.subcommand("status", "--json").Lock("running"); got.PID != second.PID() {
		t.Errorf("status shows %+v", got)
	}
	upper.run("--replace", "echo", "ran").Printed("ran\n")
	second.Wait().Complained(123, "--replace")
}

func TestRecordsAreCommittedWhateverInitConnectDoes(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t)).leased("30s")
	for _, statements := range []string{
		"START TRANSACTION", "SET autocommit = 0", "SET completion_type = 'CHAIN'; START TRANSACTION READ ONLY",
		"SET SESSION TRANSACTION READ ONLY", "SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES', timestamp = 1, time_zone = '+09:00', sql_safe_updates = 1",
	} {
		c.Exec(t, "SET GLOBAL init_connect = ?", statements)
		c.name = bed.Unique(`it's \`)
		c.run("--once-per", "36500d", "-c", "echo ${RUNLOCK_FENCE:+ran}").Printed("ran\n")
		c.run("--once-per", "36500d", "echo", statements).Silent(0)
		c.run("--forget").Exited(0)
		c.run("--once-per", "36500d", "echo", "ran").Printed("ran\n")
	}
}

func TestApplicationsAgeCountsFromTheFirstSkip(t *testing.T) {
	c := onSharedServer(t).leased("30s")
	c.run("true").Silent(0) // makes the tables, for which a skip on a busy server may have too little time
	hold := func() (end func()) {
		conn, err := c.Admin.Conn(t.Context())
		bed.Must(t, err)
		_, err = conn.ExecContext(t.Context(), "DO GET_LOCK(?, 60)", c.name)
		bed.Must(t, err)
		return sync.OnceFunc(func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) })
	}
	for range 2 { // each session has an age of its own
		end := hold()
		t.Cleanup(end)
		c.run("--alert-after", "1ms", "echo", "ran").Silent(0)
		c.run("--alert-after", "1ms", "echo", "ran").Complained(122, "session")
		c.subcommand("status", "--check").Exited(2)
		end()
	}
}

// withManyLocks starts a parallel test on a server that has the rows of 2,048 locks, whose names all begin with the client's.
func withManyLocks(t *testing.T) *client {
	t.Parallel()
	c := newClient(t, bed.NewServer(t)).leased("30s")
	c.run("--expect-every", "1h", "true").Silent(0)
	for i := range 11 {
		for table, columns := range map[string]string{
			"state": "slot, format, run, host, user, pid, program, started, ended, exit_status",
			"lease": "slot, run, tenant, fence, term_us, expires",
			"note":  "kind, version, body",
		} {
			c.Exec(t, fmt.Sprintf("INSERT INTO %s.runlock_%s (lock_key, name, %s) SELECT CONCAT(lock_key, ?), CONCAT(name, ?), %[3]s FROM %[1]s.runlock_%[2]s",
				c.db, table, columns), fmt.Sprint("-", i), fmt.Sprint("-", i))
		}
	}
	return c
}

func TestOneLockReadsOnlyItsOwnRows(t *testing.T) {
	c := withManyLocks(t)
	counter := "Innodb_rows_read"
	if c.MariaDB {
		counter = "Rows_read"
	}
	for _, args := range [][]string{
		c.args("true"), c.args("--replace", "true"), c.args("--slots", "2", "true"), c.args("--once-per", "1h", "true"),
		{"status", "--check", "--mysql", c.source, "--state-db", c.db, c.name}, c.args("--forget"),
	} {
		before := c.Counter(t, counter)
		bed.Run(t, args...).Exited(0)
		if read := c.Counter(t, counter) - before; read == 0 || read > 200 {
			t.Errorf("%q read %d rows", args, read)
		}
	}
}

func TestCheckNeedsFewQueries(t *testing.T) {
	c := withManyLocks(t)
	before := c.Counter(t, "Questions")
	c.subcommand("status", "--check").Printed("RUNLOCK OK - 2048 locks\n")
	if queries := c.Counter(t, "Questions") - before; queries > 30 {
		t.Errorf("it took %d queries", queries)
	}
}

// Waiters look at the holders in the same way, and a server that is too slow to give the records shows them all like this.
func TestHoldersWithoutRecordsTakeFewQueries(t *testing.T) {
	t.Parallel()
	const slots = 20
	c := newClient(t, bed.NewServer(t, "--log-output=TABLE"))
	for range slots {
		c.hold(bed.Simple, "--slots", fmt.Sprint(slots))
	}
	c.Exec(t, "SET GLOBAL general_log = ON")
	sessions := map[int]bool{}
	for _, l := range c.subcommand("status", "--json", c.name).Locks() {
		sessions[l.Session] = true
		if l.User != c.User {
			t.Errorf("slot %d is held by %q", l.Slot, l.User)
		}
	}
	if len(sessions) != slots {
		t.Errorf("the holders have %d sessions", len(sessions))
	}
	const count = "SELECT COUNT(*) FROM mysql.general_log WHERE user_host LIKE ? AND argument LIKE '%PROCESSLIST%'"
	if queries := c.Int(t, count, c.User+"[%"); queries != 1 {
		t.Errorf("it listed the sessions %d times", queries)
	}
}

func TestRunNeedsFewQueriesAndLogins(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t, "--log-output=TABLE")).leased("1h")
	c.run("true").Silent(0) // makes the tables
	c.Exec(t, "SET GLOBAL general_log = ON")
	most := 14
	if !c.MariaDB {
		most++ // its variables take a second query
	}
	// A slow machine adds a heartbeat or a second reading, so the best of a few runs counts.
	var logins, queries int
	for range 5 {
		c.Exec(t, "TRUNCATE mysql.general_log")
		c.run("true").Silent(0)
		const count = "SELECT COUNT(*) FROM mysql.general_log WHERE command_type = ? AND (user_host LIKE ? OR argument LIKE ?)"
		logins = c.Int(t, count, "Connect", c.User+"[%", c.User+"@%")
		queries = c.Int(t, count, "Query", c.User+"[%", c.User+"@%")
		if 0 < logins && logins <= 2 && 0 < queries && queries <= most {
			return
		}
	}
	t.Errorf("a run takes %d logins and %d queries", logins, queries)
}

// An administrator's account can write on a read-only server, so only runlock's own check keeps it from that.
func TestSecondLoginWritesNothingOnAReadOnlyServer(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t)).leased("1h")
	c.run("true").Silent(0)
	replica := bed.NewServer(t, "--read-only")
	replica.Exec(t, "CREATE DATABASE "+c.db)
	replica.Exec(t, "CREATE USER "+c.User+" IDENTIFIED BY '"+bed.Password+"'")
	replica.Exec(t, "GRANT ALL ON *.* TO "+c.User)

	relay := bed.NewRelay(t, c.Addr)
	release := c.Session(t, "LOCK TABLES "+c.db+".runlock_note WRITE") // holds the run up before its second login
	run := c.via(c.URLVia(relay.Addr)).start("true")
	bed.Await(t, "the first login", func() bool { return relay.Connections() > 0 && c.Sessions(t) > 0 })
	relay.Redirect(replica.Addr)
	release()
	run.Wait()
	if n := replica.Int(t, "SELECT COUNT(*) FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?", c.db); n != 0 {
		t.Errorf("runlock made %d tables on the read-only server", n)
	}
}

func TestURLCopiedWithItsVariableIsExplained(t *testing.T) {
	t.Parallel()
	bed.Run(t, "--mysql", `DATABASE_URL="mysql://u:`+bed.Password+`@db"`, "true").Complained(125, "more than the URL").Hides(bed.Password)
}
