//go:build linux

package postgres_test

import (
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

func TestMain(m *testing.M) { bed.Main(m) }

// A client runs runlock on one lock.
type client struct {
	*testing.T
	bed.Role
	flags []string
}

func newClient(t *testing.T, server *bed.Postgres) client {
	role := server.Role(t)
	return client{t, role, []string{"--postgres", role.URL(), "-n", "job"}}
}

func (c client) from(source string) client {
	c.flags = slices.Concat([]string{"--postgres", source}, c.flags[2:])
	return c
}

func (c client) via(addr string) client { return c.from(c.URLVia(addr)) }

func (c client) named(name string) client {
	c.flags = slices.Concat(c.flags[:3], []string{name}, c.flags[4:])
	return c
}

func (c client) with(flags ...string) client {
	c.flags = slices.Concat(c.flags, flags)
	return c
}

func (c client) start(args ...string) *bed.Process { return bed.Start(c, c.with(args...).flags...) }

func (c client) run(args ...string) bed.Result { return c.start(args...).Wait() }

func (c client) hold(script string, flags ...string) (*bed.Process, *bed.Job) {
	c.Helper()
	return bed.Hold(c, script, c.with(flags...).flags...)
}

func (c client) status() bed.Result {
	return bed.Run(c, append([]string{"status", "--json"}, c.flags...)...)
}

// queue returns once a run waits for the lock.
func (c client) queue(args ...string) *bed.Process {
	c.Helper()
	waiter := c.with("-v", "-w", "forever").start(args...)
	waiter.AwaitStderr("waiting for lock")
	return waiter
}

// sql runs statements as the superuser, in the role's schema.
func (c client) sql(statements string) string {
	c.Helper()
	return c.Exec(c, "SET search_path = "+c.User+"; "+statements)
}

func TestFirstRunsMakeTheTablesTogether(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t))
	if l := c.status().Exited(1).Lock("idle"); l.Known {
		t.Errorf("status shows %+v", l)
	}
	var runs []*bed.Process
	for range 12 {
		runs = append(runs, bed.Start(t, "--postgres", c.URL(), "-n", bed.Unique("job"), "echo", "ran"))
	}
	for _, run := range runs {
		run.Wait().Printed("ran\n")
	}
}

// The sample is a stored format: every later release must read it, and make tables that this one can use.
func TestTablesOfFormat1(t *testing.T) {
	t.Parallel()
	old, fresh := newClient(t, bed.SharedPostgres(t)), newClient(t, bed.SharedPostgres(t))
	old.sql("SET ROLE " + old.User + "; " + bed.Read("testdata/format1.sql"))
	fresh.run("true").Silent(0)
	const columns = `SELECT string_agg(concat_ws(' ', table_name, column_name, data_type, is_nullable, collation_name), ', '
		ORDER BY table_name, ordinal_position) FROM information_schema.columns WHERE table_schema = current_schema()`
	if got, want := fresh.sql(columns), old.sql(columns); got != want {
		t.Errorf("the tables have\n%s\nwant\n%s", got, want)
	}

	old = old.named("Été")
	l := old.status().Lock("idle")
	if l.Host != "db1" || l.PID != 4121 || *l.Exit != 3 || l.Ended.Minute() != 12 || len(l.Pauses) != 1 {
		t.Errorf("status shows %+v", l)
	}
	old.run("--once-per", "36500d", "echo", "ran").Silent(0)
	old.run("-c", "echo $RUNLOCK_FENCE").Printed("9000000000001\n")
	old = old.named("held")
	old.status().Lock("running")
}

func TestMissingRightIsAnsweredWithItsGrant(t *testing.T) {
	t.Parallel()
	server := bed.NewPostgres(t)
	server.Exec(t, "REVOKE ALL ON SCHEMA public FROM PUBLIC; REVOKE CONNECT ON DATABASE postgres FROM PUBLIC")
	for _, rights := range [][]string{{"CONNECT", "CREATE"}, {"CONNECT", "USAGE"}} { // the first makes the tables
		c := newClient(t, server)
		c = c.from(strings.Replace(c.URL(), "?schema="+c.User, "", 1))
		for _, right := range rights {
			line := c.run("echo", "ran").Complained(125, right).Stderr
			server.Exec(t, regexp.MustCompile(`(GRANT|CREATE SCHEMA) .*`).FindString(line))
		}
		c.run("echo", "ran").Printed("ran\n")
		c.run("--forget").Silent(0)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t))
	changed := func(old, with string) client { return c.from(strings.Replace(c.URL(), old, with, 1)) }
	changed(bed.Password, "wr0ng").run("-w", "forever", "true").Complained(125, "password").Hides("wr0ng")
	changed("/postgres?", "/nope?").run("true").Complained(125, `"nope"`, "create the database")
	changed("schema=", "schema=no").run("true").Complained(125, "CREATE SCHEMA")
	changed("?", "?sslmode=require&").run("true").Complained(125, "TLS").Hides(bed.Password)
	c.via("127.0.0.1:"+bed.FreePort(t)).run("true").Complained(125, "refused", "check that it is running")
	c.via("127.0.0.1:"+bed.FreePort(t)+",127.0.0.1:"+bed.FreePort(t)).run("true").Complained(125, "none is a primary")
	changed(":"+bed.Password, "").run("true").Complained(125, "found no password")
	bed.Run(t, "status", c.URL()).Complained(125, "--postgres").Hides(bed.Password)
	c.run("--state-db", "runlock", "true").Complained(125, "takes no --state-db")
	c.run(c.URL()).Complained(125, "--postgres").Hides(bed.Password)
	c.from("host=db").run("dbname=app", "password="+bed.Password).Complained(125, "quotes").Hides(bed.Password)

	c.run("true").Silent(0)
	c.sql("ALTER TABLE runlock_lease DROP CONSTRAINT runlock_lease_pkey")
	c.run("true").Complained(125, "lacks its primary key")
	c.sql("ALTER TABLE runlock_lease ADD PRIMARY KEY (name, slot)")
	c.sql("ALTER TABLE runlock_lease ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
	c.run("true").Complained(125, "row security")
}

func TestTextStaysTextWhateverTheRoleHasSet(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t))
	for _, setting := range []string{
		"default_transaction_read_only = on", "default_transaction_isolation = serializable", "search_path = public",
		"standard_conforming_strings = off", "DateStyle = 'SQL, DMY'", "TimeZone = 'Asia/Tokyo'", "bytea_output = escape",
		"client_encoding = LATIN1", "IntervalStyle = sql_standard",
	} {
		c.sql("ALTER ROLE " + c.User + " SET " + setting)
	}
	const text = `é'); DROP TABLE runlock_lease; -- \' $$ 🔒`
	c.sql(`CREATE SCHEMA "a""; B" AUTHORIZATION ` + c.User)
	c = c.from(strings.Replace(c.URL(), "schema="+c.User, "schema=a%22%3B%20B", 1))
	c = c.named(text)
	c.hold(bed.Simple, "--label", text)
	c.run("echo", "ran").Silent(0)
	c.run("--pause", "1h", "--reason", text).Silent(0)
	if l := c.status().Lock("running"); l.Name != text || l.Label != text || l.Pauses[0].Reason != text || l.Skips != 1 {
		t.Errorf("status shows %+v", l)
	}
}

func TestPasswordComesFromAVariableOrAFile(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t))
	c.sql("SET password_encryption = 'scram-sha-256'; ALTER ROLE " + c.User + " PASSWORD '" + bed.Password + "'")
	_, port, _ := strings.Cut(c.Addr, ":")
	file := bed.Write(t, bed.Dir(t)+"/pgpass", "\ufeff# a comment\r\n*:*:*:"+c.User+":"+bed.Password+"\r\n")
	for host, variable := range map[string]string{"127.0.0.1": "PGPASSWORD=" + bed.Password, c.Dir: "PGPASSFILE=" + file} {
		source := "dbname=postgres user=" + c.User + " schema=" + c.User + " port=" + port + " host=" + host
		cmd := bed.Command(bed.Binary(t), "--postgres", source, "-c", "echo $PGDATABASE")
		cmd.Env = append(cmd.Env, variable, "PGDATABASE=other", "PGSERVICE=other")
		bed.Launch(t, cmd).Wait().Printed("other\n")
	}
}

func TestConnections(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t))
	c = c.with("--lease", "1m")
	through := func() (client, *bed.Relay) {
		relay := bed.NewRelay(t, c.Addr)
		return c.from(c.URLVia(relay.Addr) + "&sslmode=disable"), relay
	}
	holding, holderLink := through()
	waiting, waiterLink := through()
	skipping, skipLink := through()
	holder, job := holding.hold(bed.Simple)
	waiting.queue("true")
	skipping.run("true").Silent(0)
	c.awaitRenewals(1)
	if holderLink.Connections() > 2 || waiterLink.Connections() != 1 || skipLink.Connections() != 1 {
		t.Errorf("the holder has logged in %d times, the waiter %d and the skip %d",
			holderLink.Connections(), waiterLink.Connections(), skipLink.Connections())
	}
	job.Release()
	holder.Wait().Silent(0)
}

func (c client) awaitRenewals(n int) {
	c.Helper()
	const query = "SELECT max(expires) FROM runlock_lease"
	for range n {
		before := c.sql(query)
		bed.Await(c, "a renewal", func() bool { return c.sql(query) != before })
	}
}

func TestFreshLeaseIsBusyAtOnceAndAnOldOneIsWatched(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t)).with("--lease", "1h")
	holder, _ := c.hold(bed.Simple)
	holder.Freeze()
	bed.Await(t, "a run that skips without watching", func() bool { // a slow machine can make the lease old
		c.sql("UPDATE runlock_lease SET expires = now() + interval '1 hour'")
		run := c.start("-v", "true")
		run.AwaitStderr(`lock "job" is `)
		return strings.Contains(run.Stderr(), "skipped")
	})

	c.sql("UPDATE runlock_lease SET expires = now() + interval '50 minutes'")
	watcher := c.start("-v", "echo", "ran")
	watcher.AwaitStderr("is leased to a run")
	holder.Signal(syscall.SIGCONT)
	watcher.Wait().Exited(0).Hides("ran\n")

	holder.Signal(syscall.SIGKILL)
	holder.Wait()
	c.run("-w", "60", "echo", "ran").Printed("ran\n")
}

func TestRunNeedsFewQueriesAndLogins(t *testing.T) {
	t.Parallel()
	server := bed.NewPostgres(t, "--log-statement=all", "--log-connections=on")
	inPublic := newApplication(t, server, "")
	inPublic.makeTablesInPublic()
	for _, c := range []client{newClient(t, server), newApplication(t, server, "").client, inPublic.client} {
		c = c.with("--lease", "1h")
		c.run("true").Silent(0) // makes the tables
		logins, queries := 100, 100
		for range 3 { // a slow machine adds a heartbeat, so the best of a few runs counts
			before := len(bed.Read(server.Dir + "/log"))
			c.run("true").Silent(0)
			log := bed.Read(server.Dir + "/log")[before:]
			logins = min(logins, strings.Count(log, "connection authorized"))
			queries = min(queries, strings.Count(log, "statement: "))
		}
		if logins != 1 || queries == 0 || queries > 8 {
			t.Errorf("a run takes %d logins and %d queries", logins, queries)
		}
	}
}
