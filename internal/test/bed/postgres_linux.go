package bed

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"runlock/internal/test/bed/skip"
)

// PostgresVariable names the variable that holds the directory of initdb and postgres.
// make test always sets it, so that there the tests cannot be skipped.
const PostgresVariable = "RUNLOCK_TEST_POSTGRES"

// nobody runs the servers that refuse to run as root.
const nobody = 65534

// A Postgres is a private PostgreSQL server on loopback. Its superuser needs no password.
type Postgres struct {
	Addr string
	// Dir has the server's socket.
	Dir     string
	options []string
	cmd     *exec.Cmd
	exited  chan struct{}

	user, database string
}

var sharedPostgres, postgresTemplate struct {
	sync.Mutex
	server *Postgres
	dir    string
}

func postgresProgram(t testing.TB, name string) string {
	t.Helper()
	if dir := os.Getenv(PostgresVariable); dir != "" {
		return dir + "/" + name
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(found) == 0 {
		skip.Because(t, "needs PostgreSQL: run make test, or set %s", PostgresVariable)
	}
	return filepath.Dir(found[len(found)-1]) + "/" + name
}

// unprivileged is [Command] for a program that refuses root. It is given dir.
func unprivileged(t testing.TB, dir string, argv ...string) *exec.Cmd {
	t.Helper()
	cmd := Command(argv...)
	cmd.Dir = dir
	cmd.SysProcAttr.Pdeathsig = syscall.SIGQUIT
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		Must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
	}
	return cmd
}

// SharedPostgres returns the server of all those tests of a package that change nothing global.
func SharedPostgres(t testing.TB) *Postgres {
	t.Helper()
	sharedPostgres.Lock()
	defer sharedPostgres.Unlock()
	if sharedPostgres.server == nil {
		sharedPostgres.server = startPostgres(t, copyOfEmptyCluster(t), []string{"--max-connections=1000"})
		atExit <- sharedPostgres.server.Crash
	}
	return sharedPostgres.server
}

// NewPostgres starts a server for one test, with options such as --ssl=on.
func NewPostgres(t testing.TB, options ...string) *Postgres {
	t.Helper()
	s := startPostgres(t, copyOfEmptyCluster(t), options)
	t.Cleanup(s.Crash)
	return s
}

// Standby starts a server that follows this one through the given address.
func (s *Postgres) Standby(t testing.TB, via string) *Postgres {
	t.Helper()
	dir := Dir(t)
	mustRun(t, unprivileged(t, dir, postgresProgram(t, "pg_basebackup"), "--pgdata=data", "--no-sync", "--checkpoint=fast",
		"--write-recovery-conf", "--dbname=postgres://postgres@"+via+"?sslmode=disable"))
	standby := startPostgres(t, dir, s.options)
	t.Cleanup(standby.Crash)
	return standby
}

// AwaitReplay returns once the standby has all that the primary has written so far.
func (s *Postgres) AwaitReplay(t testing.TB, primary *Postgres) {
	t.Helper()
	hasAll := "SELECT pg_last_wal_replay_lsn() >= '" + primary.Exec(t, "SELECT pg_current_wal_flush_lsn()") + "'"
	Await(t, "the standby to catch up", func() bool { return s.Exec(t, hasAll) == "t" })
}

// Promote makes a standby a primary.
func (s *Postgres) Promote(t testing.TB) {
	t.Helper()
	s.Exec(t, "SELECT pg_promote()")
}

// copyOfEmptyCluster returns a directory whose entry data is a cluster. Making one anew takes seconds.
func copyOfEmptyCluster(t testing.TB) string {
	t.Helper()
	postgresTemplate.Lock()
	defer postgresTemplate.Unlock()
	if postgresTemplate.dir == "" {
		dir := Dir(t)
		mustRun(t, unprivileged(t, dir, postgresProgram(t, "initdb"),
			"--pgdata=data", "--username=postgres", "--no-sync", "--no-locale", "--encoding=UTF8", "--wal-segsize=1"))
		Write(t, dir+"/data/pg_hba.conf", "host all,replication postgres all trust\nhost all all all md5\nlocal all all md5\n")
		postgresTemplate.dir = dir
	}
	dir := Dir(t)
	mustRun(t, exec.Command("cp", "-a", postgresTemplate.dir+"/data", dir))
	return dir
}

func startPostgres(t testing.TB, dir string, options []string) *Postgres {
	t.Helper()
	s := &Postgres{Dir: dir, options: options}
	for range 5 { // another program may take the port first
		s.Addr = "127.0.0.1:" + FreePort(t)
		if s.launch(t) {
			return s
		}
	}
	t.Fatalf("the server did not start:\n%s", Read(dir+"/log"))
	return nil
}

func (s *Postgres) launch(t testing.TB) (ready bool) {
	t.Helper()
	host, port, _ := net.SplitHostPort(s.Addr)
	// The tests end only the server's processes, so what it has written survives without fsync.
	argv := []string{
		postgresProgram(t, "postgres"), "-D", "data", "-h", host, "-p", port, "-k", s.Dir,
		"--fsync=off", "--shared-buffers=16MB", "--wal-keep-size=64MB", "--jit=off", "--dynamic-shared-memory-type=mmap",
	}
	log := appendTo(t, s.Dir+"/log")
	defer func() { _ = log.Close() }()
	cmd, exited := unprivileged(t, s.Dir, append(argv, s.options...)...), make(chan struct{})
	cmd.Stderr = log
	Must(t, cmd.Start())
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	Await(t, "the server to start", func() bool {
		select {
		case <-exited:
			return true
		default:
			_, err := s.Try("SELECT 1")
			ready = err == nil
			return ready
		}
	})
	return ready
}

// Shutdown ends the server cleanly, and keeps its data and its address for [Postgres.Start].
func (s *Postgres) Shutdown() { s.stop(syscall.SIGINT) }

// Crash ends the server's processes at once. What they have not written yet is lost, and the next start is a recovery.
func (s *Postgres) Crash() { s.stop(syscall.SIGQUIT) }

func (s *Postgres) stop(sig syscall.Signal) {
	_ = s.cmd.Process.Signal(sig)
	<-s.exited
}

// Start starts a server that was stopped.
func (s *Postgres) Start(t testing.TB) {
	t.Helper()
	Await(t, "the server to get its port back", func() bool { return s.launch(t) })
}

// NewPgBouncer starts a pooler in transaction mode before the given address of a server, and returns its own.
// Each role's clients share two sessions.
func NewPgBouncer(t testing.TB, target string) (addr string) {
	t.Helper()
	dir, port := Dir(t), FreePort(t)
	targetHost, targetPort, _ := net.SplitHostPort(target)
	Write(t, dir+"/users", `"postgres" "`+Password+`"`+"\n")
	Write(t, dir+"/ini", fmt.Sprintf(`[databases]
* = host=%s port=%s auth_user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = md5
admin_users = postgres
auth_file = users
pool_mode = transaction
default_pool_size = 2
max_client_conn = 1000
server_login_retry = 0.2
log_connections = 0
log_disconnections = 0
`, targetHost, targetPort, port))
	addr = "127.0.0.1:" + port
	Launch(t, unprivileged(t, dir, Tool(t, "pgbouncer", "pgbouncer"), "ini"))
	Await(t, "PgBouncer to listen", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return addr
}
