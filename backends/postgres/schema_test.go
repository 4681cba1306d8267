//go:build linux

package postgres_test

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

// An application has a database of its own, and its URL names no schema.
type application struct {
	client
	source string
}

func newApplication(t *testing.T, server *bed.Postgres, options string) application {
	c := newClient(t, server)
	c.Role = c.WithDatabase(t, options)
	source := c.URL()
	return application{c.from(source), source}
}

// makeTablesInPublic leaves them as the last release does.
func (a application) makeTablesInPublic() {
	a.Exec(a, "SET ROLE "+a.User+"; "+bed.Read("testdata/format1.sql"))
}

func (a application) expectTables(want string) {
	a.Helper()
	got := a.Exec(a, `SELECT string_agg(n || ' in ' || schemaname, ', ' ORDER BY schemaname) FROM
		(SELECT schemaname, count(*) AS n FROM pg_tables WHERE tablename LIKE 'runlock%' GROUP BY 1) AS counted`)
	if got != want {
		a.Errorf("the tables are %q, want %q", got, want)
	}
}

// mend runs the SQL at the end of a refusal.
func (a application) mend(refusal bed.Result) {
	a.Helper()
	a.Exec(a, regexp.MustCompile(`(GRANT|CREATE) [A-Z].*`).FindString(refusal.Stderr))
}

func TestNewTablesStayOutOfPublic(t *testing.T) {
	t.Parallel()
	for _, query := range []string{"", "&schema=public"} {
		a := newApplication(t, bed.SharedPostgres(t), "")
		c := a.from(a.source + query)
		c.status().Exited(1)
		a.expectTables("")
		holder, job := c.hold(bed.Simple)
		a.expectTables("4 in runlock")
		waiter := c.queue("-c", job.Witness())
		a.Exec(t, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
		c.status().Lock("running")
		job.Release()
		holder.Wait().Silent(0)
		waiter.Wait().RanAlone()
	}
}

func TestTablesInPublicStayInUseUntilTheyVanish(t *testing.T) {
	t.Parallel()
	a := newApplication(t, bed.SharedPostgres(t), "")
	a.makeTablesInPublic()
	a.named("held").status().Lock("running")
	holder, job := a.hold(bed.Simple, "--lease", "1m")
	a.expectTables("4 in public")

	a.Exec(t, "DROP TABLE runlock_note")
	a.named("other").run("true").Silent(0)
	a.expectTables("4 in public")

	a.Exec(t, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
	bed.Await(t, "the holder to write its lease again", func() bool {
		leases, _ := a.Try("SELECT count(*) FROM runlock.runlock_lease WHERE run <> ''")
		return leases == "1"
	})
	a.expectTables("4 in runlock")
	job.Release()
	holder.Wait().Silent(0)
}

func TestSlow_LastReleaseSharesItsTablesInPublic(t *testing.T) {
	t.Parallel()
	a := newApplication(t, bed.SharedPostgres(t), "")
	old := append([]string{bed.LastRelease.Binary(t)}, a.flags...)
	holder, job := bed.HoldWith(t, bed.Simple, old...)
	a.run("echo", "ran").Silent(0)
	job.Release()
	holder.Wait().Silent(0)
	a.hold(bed.Simple)
	bed.Launch(t, bed.Command(append(old, "echo", "ran")...)).Wait().Silent(0)
	a.expectTables("4 in public")
}

func TestTablesMoveUnderARunningJob(t *testing.T) {
	t.Parallel()
	a := newApplication(t, bed.SharedPostgres(t), "")
	a.makeTablesInPublic()
	holder, job := a.hold(bed.Simple)
	waiter := a.queue("-c", job.Witness())
	steps := regexp.MustCompile("(?s)```sql\n(BEGIN;\nCREATE SCHEMA.*?)```").FindStringSubmatch(bed.Read("../../CHANGELOG.md"))
	a.Exec(t, strings.NewReplacer("app", a.User, "other", "postgres").Replace(steps[1]))
	a.expectTables("4 in runlock")
	a.run("echo", "ran").Silent(0)
	job.Release()
	holder.Wait().Silent(0)
	waiter.Wait().RanAlone()
}

func TestTwoSetsOfTablesAreRefused(t *testing.T) {
	t.Parallel()
	a := newApplication(t, bed.SharedPostgres(t), "")
	a.run("true").Silent(0)
	a.makeTablesInPublic()
	a.status().Complained(125, "both")
	a.from(a.source+"&schema=runlock").run("echo", "ran").Printed("ran\n")
	a.mend(a.run("-q", "-w", "forever", "echo", "ran").Complained(125, "both", "SET SCHEMA"))
	a.from(a.source + "&schema=runlock_old").named("held").status().Lock("running")
	a.run("echo", "ran").Printed("ran\n")
}

func TestOtherAccountIsGivenItsSQL(t *testing.T) {
	t.Parallel()
	a := newApplication(t, bed.SharedPostgres(t), "")
	as := func(role bed.Role) client { return a.from(strings.Replace(a.source, a.User, role.User, 1)) }
	first, second := as(a.Postgres.Role(t)), as(a.Postgres.Role(t))
	a.mend(first.run("echo", "ran").Complained(125, "CREATE SCHEMA"))
	first.hold(bed.Simple)
	// It cannot see into the schema, and must not take that for a free lock.
	a.mend(second.status().Complained(125, "GRANT USAGE"))
	second.status().Lock("running")
	second.named("other").run("echo", "ran").Printed("ran\n")
}

// Whoever may create in public could else have runlock call a function of theirs, by giving it closer types.
func TestNothingElseInPublicIsUsed(t *testing.T) {
	t.Parallel()
	a := newApplication(t, bed.SharedPostgres(t), "")
	a.makeTablesInPublic()
	const fails = " LANGUAGE plpgsql AS 'BEGIN RAISE ''planted''; END';"
	a.Exec(t, "CREATE FUNCTION convert_from(bytea, text) RETURNS text"+fails+
		"CREATE FUNCTION unnest(text[]) RETURNS SETOF text"+fails+
		"CREATE FUNCTION times(numeric, int) RETURNS numeric"+fails+
		"CREATE FUNCTION times(int, interval) RETURNS interval"+fails+
		"CREATE FUNCTION times(bigint, interval) RETURNS interval"+fails+
		"CREATE OPERATOR * (FUNCTION = times, LEFTARG = numeric, RIGHTARG = int);"+
		"CREATE OPERATOR * (FUNCTION = times, LEFTARG = int, RIGHTARG = interval);"+
		"CREATE OPERATOR * (FUNCTION = times, LEFTARG = bigint, RIGHTARG = interval)")
	a.run("echo", "ran").Printed("ran\n")
	a.status().Lock("idle")
}

func TestNoTableIsAddedToAPublication(t *testing.T) {
	t.Parallel()
	a := newApplication(t, bed.SharedPostgres(t), "")
	a.Exec(t, "CREATE PUBLICATION everything FOR ALL TABLES")
	a.run("-w", "forever", "echo", "ran").Complained(125, "publication", "database of its own")
	a.from(a.source + "&schema=public").status().Exited(1)
	a.expectTables("")
	if a.Int(t, "SELECT count(*) FROM pg_namespace WHERE nspname = 'runlock'") != 0 {
		t.Error("the schema was made")
	}
	a.makeTablesInPublic()
	a.run("echo", "ran").Printed("ran\n")

	if a.Int(t, "SHOW server_version_num") >= 150000 {
		a.Exec(t, "DROP PUBLICATION everything; CREATE SCHEMA shop AUTHORIZATION "+a.User+
			"; CREATE PUBLICATION shop FOR TABLES IN SCHEMA shop")
		a.from(a.source+"&schema=shop").run("true").Complained(125, "publication")
	}
}

func TestWaiterGivesAVanishedLeaseTime(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]string{
		"truncated": "TRUNCATE runlock_lease",
		"dropped":   "DROP TABLE runlock_lease, runlock_note, runlock_state, runlock_timeline",
		"restored":  "UPDATE runlock_lease SET run = '', fence = fence - 1",
		"set back":  "UPDATE runlock_lease SET expires = now() - interval '1 hour'",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newClient(t, bed.SharedPostgres(t)).with("--lease", "1m")
			holder, job := c.hold(bed.Simple)
			waiters := []*bed.Process{c.queue("-c", job.Witness()), c.queue("-c", job.Witness())}
			holder.Freeze()
			waiters[0].Freeze() // the second must know of the lease too, since the queue may go with it
			c.sql(fault)
			if name != "dropped" {
				waiters[0].Signal(syscall.SIGCONT)
				waiters[0].AwaitStderr("is leased to a run")
			} else {
				waiters[1].AwaitStderr("is leased to a run")
				waiters[0].Signal(syscall.SIGCONT)
			}
			holder.Signal(syscall.SIGCONT)
			c.awaitRenewals(1)
			job.Release()
			holder.Wait().Silent(0)
			for _, waiter := range waiters {
				waiter.Wait().RanAlone()
			}
		})
	}
}

func TestDatabaseInLatin1(t *testing.T) {
	t.Parallel()
	a := newApplication(t, bed.SharedPostgres(t), "ENCODING LATIN1")
	program := bed.Dir(t) + "/копия"
	bed.Launch(t, bed.Command("ln", "-s", "/bin/sh", program)).Wait().Silent(0)
	a.run("--once-per", "36500d", program, "-c", "echo ran").Printed("ran\n")
	a.run("--once-per", "36500d", program, "-c", "echo ran").Silent(0)
	if l := a.status().Lock("idle"); !strings.HasSuffix(l.Program, `/\u043a\u043e\u043f\u0438\u044f`) {
		t.Errorf("the program is %q", l.Program)
	}
	a.named("été").run("echo", "ran").Printed("ran\n")
	a.named("копия").run("-w", "forever", "true").Complained(125, "encoding", "another name")
}
