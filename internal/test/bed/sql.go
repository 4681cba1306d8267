//go:build linux || windows

package bed

import (
	"database/sql"
	"database/sql/driver"
	"fmt"
	"testing"
)

// Password is that of every [Account].
const Password = "s3cretPw"

// Exec runs a statement as root.
func (s *Server) Exec(t testing.TB, statement string, args ...any) {
	t.Helper()
	if _, err := s.Admin.Exec(statement, args...); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}

// Int returns the number that a query gives, or 0 for NULL.
func (s *Server) Int(t testing.TB, query string, args ...any) int {
	t.Helper()
	var n sql.Null[int]
	if err := s.Admin.QueryRow(query, args...).Scan(&n); err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return n.V
}

// Counter returns a global status variable.
func (s *Server) Counter(t testing.TB, name string) (n int) {
	t.Helper()
	Must(t, s.Admin.QueryRow("SHOW GLOBAL STATUS LIKE ?", name).Scan(&name, &n))
	return n
}

// Session runs a statement as an application would, and keeps the session open until end is called or the test ends.
func (s *Server) Session(t testing.TB, statement string, args ...any) (end func()) {
	t.Helper()
	conn, err := s.Admin.Conn(t.Context())
	Must(t, err)
	_, err = conn.ExecContext(t.Context(), statement, args...)
	Must(t, err)
	end = func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) } // closes it for good
	t.Cleanup(end)
	return end
}

// An Account is a user of a server.
type Account struct {
	*Server
	User string
}

// Account creates a user with no grant. The clause, if any, follows CREATE USER.
func (s *Server) Account(t testing.TB, clause string) Account {
	t.Helper()
	a := Account{s, Unique("u")}
	s.Exec(t, fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s' %s", a.User, Password, clause))
	return a
}

// StateDB creates a database, and gives the account the documented grants in it.
func (a Account) StateDB(t testing.TB) string {
	t.Helper()
	db := a.OldStateDB(t)
	for _, table := range []string{"state", "lease", "note"} {
		a.Exec(t, "GRANT SELECT, INSERT, UPDATE, DELETE, CREATE ON "+db+".runlock_"+table+" TO "+a.User)
	}
	return db
}

// OldStateDB is [Account.StateDB] with only the grant on the table of records, which starts no job.
func (a Account) OldStateDB(t testing.TB) string {
	t.Helper()
	db := Unique("db")
	a.Exec(t, "CREATE DATABASE "+db)
	a.Exec(t, "GRANT SELECT, INSERT, UPDATE, CREATE ON "+db+".runlock_state TO "+a.User)
	return db
}

// URL returns the account's SOURCE.
func (a Account) URL() string { return a.URLVia(a.Addr) }

// URLVia returns the account's SOURCE for another address of the server.
func (a Account) URLVia(addr string) string { return "mysql://" + a.User + ":" + Password + "@" + addr }

// Sessions returns how many the account has open.
func (a Account) Sessions(t testing.TB) int {
	t.Helper()
	return a.Int(t, "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER = ?", a.User)
}

// AwaitWaiters returns once that many of the account's sessions are queued for a lock.
func (a Account) AwaitWaiters(t testing.TB, n int) {
	t.Helper()
	Await(t, "waiters in the server's queue", func() bool {
		return a.Int(t, "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER = ? AND STATE = 'User lock' AND INFO NOT LIKE '%, 0)' AND INFO NOT LIKE '%, 0), IF(IS_USED_LOCK%'", a.User) == n
	})
}
