//go:build linux

package postgres_test

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"runlock/internal/test/bed"
)

// refuseWAL has the server answer as Aurora is reported to.
func refuseWAL(t *testing.T, server *bed.Postgres, code string) (undo func()) {
	server.Exec(t, "ALTER FUNCTION pg_current_wal_lsn RENAME TO real_lsn")
	if code != "42883" {
		server.Exec(t, "CREATE FUNCTION pg_catalog.pg_current_wal_lsn() RETURNS pg_lsn LANGUAGE plpgsql AS "+
			"$$BEGIN RAISE 'not supported' USING errcode = '"+code+"'; END$$")
	}
	return func() {
		server.Exec(t, "DROP FUNCTION IF EXISTS pg_current_wal_lsn; ALTER FUNCTION real_lsn RENAME TO pg_current_wal_lsn")
	}
}

func TestServerWithoutWALFunctions(t *testing.T) {
	t.Parallel()
	server := bed.NewPostgres(t)
	for _, code := range []string{"0A000", "55000", "42883"} {
		undo := refuseWAL(t, server, code)
		c := newClient(t, server).with("--lease", "12s")
		holder, job := c.hold(bed.Simple)
		c.run("echo", "ran").Silent(0)
		c.awaitRenewals(1)

		undo()
		c.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '"+c.User+"'")
		bed.Await(t, "a new connection to note the timeline", func() bool { return c.sql("TABLE runlock_timeline") != "" })
		job.Release()
		holder.Wait().Silent(0)
	}

	c := newClient(t, server)
	server.Exec(t, "REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn FROM PUBLIC")
	c.run("true").Complained(125, "GRANT EXECUTE")
	refuseWAL(t, server, "55000")
	c.via(server.Standby(t, server.Addr).Addr).run("true").Complained(125, "standby")
}

func TestReadOnlyDefaultOfAServerOrDatabaseIsHeeded(t *testing.T) {
	t.Parallel()
	const setting = " default_transaction_read_only"
	for _, level := range []string{"SYSTEM", "DATABASE postgres", "ROLE ALL"} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			old, next := newClient(t, bed.NewPostgres(t)).with(patient...), bed.NewPostgres(t)
			next.Exec(t, fmt.Sprintf("CREATE USER %[1]s PASSWORD '%[2]s'; CREATE SCHEMA AUTHORIZATION %[1]s", old.User, bed.Password))
			both := old.via(old.Addr + "," + next.Addr)
			holder, job := both.hold(bed.Simple)

			holder.Freeze()
			old.Exec(t, "ALTER "+level+" SET"+setting+" = on")
			old.Exec(t, "SELECT pg_reload_conf()")
			bed.Await(t, "the setting", func() bool { return old.Exec(t, "SHOW"+setting) == "on" })
			newcomer := both.start("-v", "echo", "ran")
			newcomer.AwaitStderr("has failed over")
			holder.Signal(syscall.SIGCONT)
			bed.Await(t, "the holder to move", func() bool {
				leases, _ := next.Try("SELECT count(*) FROM " + old.User + ".runlock_lease WHERE run <> ''")
				return leases == "1"
			})
			newcomer.Wait().Exited(0).Hides("ran\n")
			job.Release()
			holder.Wait().Silent(0)
			next.Exec(t, "UPDATE "+old.User+".runlock_timeline SET since = since - interval '1 hour'")
			both.named("new").run("echo", "ran").Printed("ran\n")
			both.named("new").status().Lock("idle")

			old.named("new").run("echo", "ran").Complained(125, "read-only")
			old.run("--pause", "1h").Complained(125, "read-only")
			if old.named("new").status().Lock("idle").Known {
				t.Error("the run has used the old server")
			}
		})
	}
}

func TestReadOnlyDefaultOfARoleOrSessionIsOverridden(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t))
	pooler := bed.NewPgBouncer(t, c.Addr)
	application := &bed.Postgres{Addr: pooler}
	application.As(c.User).Exec(t, "SET default_transaction_read_only = on")
	c.via(pooler+","+pooler).run("echo", "ran").Printed("ran\n")

	c.Exec(t, "ALTER ROLE "+c.User+" SET default_transaction_read_only = on")
	c = c.via(c.Addr + "," + c.Addr)
	c.run("echo", "ran").Printed("ran\n")
	c.status().Lock("idle")
}

func TestRotatedPasswordIsReadAgain(t *testing.T) {
	t.Parallel()
	for name, files := range map[string]func(c client, dir, password string){
		"source": func(c client, dir, password string) {
			bed.Write(c, dir+"/source", strings.Replace(c.URL(), bed.Password, password, 1))
		},
		"password file": func(c client, dir, password string) {
			bed.Write(c, dir+"/source", strings.Replace(c.URL(), ":"+bed.Password, "", 1)+"&passfile="+dir+"/pass")
			bed.Write(c, dir+"/pass", "*:*:*:*:"+password+"\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, dir := newClient(t, bed.SharedPostgres(t)).with("--lease", "12s"), bed.Dir(t)
			reconnect := func() {
				c.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '"+c.User+"'")
				c.awaitRenewals(2)
			}
			files(c, dir, bed.Password)
			holder, job := c.from(dir + "/source").hold(bed.Simple)

			// Neither a damaged file nor another server's password counts.
			bed.Write(t, dir+"/source", "postgres://")
			reconnect()
			bed.Write(t, dir+"/source", "postgres://other:secret@127.0.0.1:"+bed.FreePort(t)+"/postgres")
			reconnect()

			files(c, dir, "rotated")
			c.Exec(t, "ALTER ROLE "+c.User+" PASSWORD 'rotated'")
			reconnect()
			job.Release()
			holder.Wait().Silent(0)
		})
	}
}

func TestPipedSourceIsReadOnce(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t))
	const line = `exec "$0" --postgres <(echo "$1") -n job --lease 12s "${@:2}"`
	holder, job := bed.HoldWith(t, bed.Simple, "bash", "-c", line, bed.Binary(t), c.URL())
	c.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '"+c.User+"'")
	c.awaitRenewals(2)
	job.Release()
	holder.Wait().Silent(0)
}

// refusingPooler answers each login with an error.
func refusingPooler(t *testing.T, code, message string) (addr string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	bed.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			pooler := pgproto3.NewBackend(conn, conn)
			_, _ = pooler.ReceiveStartupMessage()
			pooler.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: code, Message: message})
			_ = pooler.Flush()
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestOnlyNamedErrorsOfAPoolerArePermanent(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		code, message string
		permanent     bool
	}{
		{"08P01", `database "password" is disabled`, false},
		{"08P01", "client connections exceeded", false},
		{"08P01", "invalid server parameter", false},
		{"XX000", "Max client connections reached", false},
		{"58000", "could not get connection from the pool", false},
		{"XX000", "Authentication query failed: Connection to database not available", false},
		{"53400", "words that nobody has seen", false},
		{"08P01", "SASL authentication failed", true},
		{"08P01", "no such database: shop", true},
		{"XX000", "password authentication failed for user 'app'", true},
		{"XX000", "Tenant or user not found", true},
		{"28P01", "Passwort falsch", true},
	} {
		source := "postgres://app:pw@" + refusingPooler(t, c.code, c.message) + "/shop?sslmode=disable"
		run := bed.Start(t, "--postgres", source, "-v", "-w", "forever", "--lease", "1h", "true")
		if c.permanent {
			run.Wait().Complained(125, c.message)
		} else {
			run.AwaitStderr("riding out an outage")
		}
	}
}

func TestWaiterOutlastsADisabledDatabaseOfPgBouncer(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t))
	pooler := bed.NewPgBouncer(t, c.Addr)
	c = c.via(pooler)
	c.run("true").Silent(0)
	console := (&bed.Postgres{Addr: pooler}).Database("pgbouncer")
	console.Exec(t, "DISABLE postgres")
	run := c.start("-v", "--once-per", "1d", "--lease", "1h", "true")
	run.AwaitStderr("riding out an outage")
	console.Exec(t, "ENABLE postgres")
	run.Wait().Exited(0)
}

func TestLeaseComesFromTheFlagOrElseTheSource(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.SharedPostgres(t))
	c = c.from(c.URL() + "&lease=2m")
	for want, flags := range map[string][]string{"120": nil, "3600": {"--lease", "1h"}} {
		c.with(flags...).run("true").Silent(0)
		if got := c.sql("SELECT term_us / 1000000 FROM runlock_lease"); got != want {
			t.Errorf("the lease has %s seconds, want %s", got, want)
		}
	}
}
