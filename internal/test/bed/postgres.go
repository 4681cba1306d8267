//go:build linux || windows

package bed

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// AdminURL returns the superuser's SOURCE.
func (s *Postgres) AdminURL() string {
	const format = "postgres://%s:%s@%s/%s?sslmode=disable"
	return fmt.Sprintf(format, cmp.Or(s.user, "postgres"), Password, s.Addr, cmp.Or(s.database, "postgres"))
}

// Database returns the same server, whose statements then go to another database.
func (s *Postgres) Database(name string) *Postgres { return &Postgres{Addr: s.Addr, database: name} }

// As returns the same server, whose statements then come from another role.
func (s *Postgres) As(user string) *Postgres { return &Postgres{Addr: s.Addr, user: user} }

// Try runs statements as the superuser, and returns the first value of the last.
func (s *Postgres) Try(statements string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), awaitLimit)
	defer cancel()
	conn, err := pgconn.Connect(ctx, s.AdminURL())
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close(ctx) }()
	results, err := conn.Exec(ctx, statements).ReadAll()
	if err != nil || len(results[len(results)-1].Rows) == 0 {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

// Exec is [Postgres.Try] for what must succeed.
func (s *Postgres) Exec(t testing.TB, statements string) string {
	t.Helper()
	value, err := s.Try(statements)
	if err != nil {
		t.Fatalf("%s: %v", statements, err)
	}
	return value
}

// Int returns the number that a query gives, or 0 for none.
func (s *Postgres) Int(t testing.TB, query string) int {
	t.Helper()
	n, _ := strconv.Atoi(s.Exec(t, query))
	return n
}

// Session runs statements as an application would, and keeps the session open until end is called or the test ends.
func (s *Postgres) Session(t testing.TB, statements string) (end func()) {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), s.AdminURL())
	Must(t, err)
	Must(t, conn.Exec(t.Context(), statements).Close())
	end = func() { _ = conn.Close(context.Background()) }
	t.Cleanup(end)
	return end
}

// A Role is a user of a server. It owns the schema of its name, in the database postgres.
type Role struct {
	*Postgres
	User string
}

// Role creates one whose password is [Password].
func (s *Postgres) Role(t testing.TB) Role {
	t.Helper()
	r := Role{s, Unique("u")}
	// With SCRAM, each login would cost a runlock under the race detector many times what the rest of its run does.
	s.Exec(t, fmt.Sprintf("SET password_encryption = md5; CREATE USER %[1]s PASSWORD '%[2]s'; "+
		"CREATE SCHEMA AUTHORIZATION %[1]s", r.User, Password))
	return r
}

// URL returns the role's SOURCE.
func (r Role) URL() string { return r.URLVia(r.Addr) }

// URLVia returns the role's SOURCE for another address of the server, or for a list.
func (r Role) URLVia(addr string) string {
	if r.database != "" { // as an application has it
		return fmt.Sprintf("postgres://%s:%s@%s/%s?charset=utf8", r.User, Password, addr, r.database)
	}
	return fmt.Sprintf("postgres://%[1]s:%[2]s@%[3]s/postgres?schema=%[1]s", r.User, Password, addr)
}

// Sessions returns how many the role has open.
func (r Role) Sessions(t testing.TB) int {
	t.Helper()
	return r.Int(t, "SELECT count(*) FROM pg_stat_activity WHERE usename = '"+r.User+"'")
}

// WithDatabase creates a database that the role owns, and returns the role in it. Options are those of CREATE DATABASE.
func (r Role) WithDatabase(t testing.TB, options string) Role {
	t.Helper()
	r.Exec(t, fmt.Sprintf("CREATE DATABASE %[1]s OWNER %[1]s TEMPLATE template0 %[2]s", r.User, options))
	r.Postgres = r.Database(r.User)
	r.Exec(t, "ALTER SCHEMA public OWNER TO "+r.User)
	return r
}
