package bed

import (
	"database/sql"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/go-sql-driver/mysql"

	"runlock/internal/test/bed/skip"
)

// prepare does not return if the test program was started as a job.
func prepare() {
	if steps, ok := stepsOf(os.Args); ok {
		perform(steps)
		os.Exit(0)
	}
	// The server outlasts this program, and with it the names of accounts and databases.
	counter.Store(rand.Int64N(1 << 40))
}

func setting(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		skip.Because(t, "needs %s, which make test-windows sets", variable)
	}
	return value
}

// Binary returns the path of runlock.exe.
func Binary(t testing.TB) string {
	t.Helper()
	Must(t, installPrograms())
	return setting(t, "RUNLOCK_TEST_EXE")
}

// StaticBinary is [Binary].
func StaticBinary(t testing.TB) string { return Binary(t) }

// A Server is a private MariaDB or MySQL server on loopback.
type Server struct {
	Addr string
	// Admin may do everything.
	Admin *sql.DB
}

// SharedServer returns the server that was started for the Windows tests.
func SharedServer(t testing.TB) *Server {
	t.Helper()
	cfg, err := mysql.ParseDSN(setting(t, "RUNLOCK_TEST_ADMIN_DSN"))
	Must(t, err)
	cfg.InterpolateParams = true
	connector, err := mysql.NewConnector(cfg)
	Must(t, err)
	s := &Server{Addr: cfg.Addr, Admin: sql.OpenDB(connector)}
	t.Cleanup(func() { _ = s.Admin.Close() })
	return s
}

// A Postgres is a PostgreSQL server that runs outside Wine. Its superuser needs no password.
type Postgres struct{ Addr, user, database string }

// SharedPostgres returns the server that was started for the Windows tests.
func SharedPostgres(t testing.TB) *Postgres {
	t.Helper()
	return &Postgres{Addr: setting(t, "RUNLOCK_TEST_POSTGRES_ADDR")}
}
