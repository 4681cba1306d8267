//go:build linux

package bed

import (
	"database/sql"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// ServerVariable names the variable that holds the path of a mariadbd or mysqld to test against.
// make test always sets it, so that there the server tests cannot be skipped.
const ServerVariable = "RUNLOCK_TEST_SERVER"

// A Server is a private MariaDB or MySQL server on loopback.
type Server struct {
	Addr, Socket string
	MariaDB      bool
	// Admin is root's, over the socket.
	Admin *sql.DB

	argv   []string
	dir    string
	cmd    *exec.Cmd
	exited chan struct{}
}

var shared, template struct {
	sync.Mutex
	server *Server
	dir    string
}

// ServerProgram returns the path of the server to test against.
func ServerProgram(t testing.TB) string {
	t.Helper()
	if path := os.Getenv(ServerVariable); path != "" {
		return path
	}
	return Tool(t, "mariadbd", "mariadb-server-core and mariadb-client-core, as make test does, or set "+ServerVariable)
}

// SharedServer returns the server of all those tests of a package that change nothing global.
func SharedServer(t testing.TB) *Server {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if shared.server == nil {
		shared.server = startServer(t, []string{"--max-connections=1200"})
		atExit <- shared.server.Kill
	}
	return shared.server
}

// NewServer starts a server for one test, with the given options.
func NewServer(t testing.TB, options ...string) *Server {
	t.Helper()
	s := startServer(t, options)
	t.Cleanup(s.Kill)
	return s
}

func startServer(t testing.TB, options []string) *Server {
	t.Helper()
	program, dir := ServerProgram(t), Dir(t)
	version, err := exec.Command(program, "--no-defaults", "--version").Output()
	Must(t, err)
	s := &Server{dir: dir, Socket: dir + "/sock", MariaDB: strings.Contains(string(version), "MariaDB")}
	Must(t, os.CopyFS(dir+"/data", os.DirFS(s.emptyData(t, program))))
	_ = os.Remove(dir + "/data/auto.cnf") // MySQL's UUID, which a replica must not share
	cfg := mysql.NewConfig()
	cfg.User, cfg.Net, cfg.Addr, cfg.InterpolateParams, cfg.Logger = "root", "unix", s.Socket, true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(cfg)
	Must(t, err)
	s.Admin = sql.OpenDB(connector)
	for range 5 { // another program may take the port first
		port := FreePort(t)
		s.Addr = "127.0.0.1:" + port
		s.argv = slices.Concat([]string{program}, s.options(t, dir), []string{
			"--port=" + port, "--bind-address=127.0.0.1", "--socket=" + s.Socket, "--pid-file=" + dir + "/pid", "--log-error=" + dir + "/log.err",
		}, options)
		if s.launch(t) {
			return s
		}
	}
	t.Fatalf("the server did not start:\n%s", Read(dir+"/log.err"))
	return nil
}

func (s *Server) launch(t testing.TB) (ready bool) {
	t.Helper()
	cmd, exited := Command(s.argv...), make(chan struct{})
	cmd.Env = append(cmd.Env, "PATH="+Root()+"/internal/test/bed:"+os.Getenv("PATH")) // for wsrep_sst_copy
	Must(t, cmd.Start())
	s.cmd, s.exited = cmd, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	Await(t, "the server to start", func() bool { return !s.running() || s.Admin.Ping() == nil })
	return s.running()
}

// Stop ends the server with a signal, and keeps its data and its address for [Server.Start].
func (s *Server) Stop(sig syscall.Signal) {
	_ = s.cmd.Process.Signal(sig)
	<-s.exited
}

// Start starts a server that was stopped.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	Await(t, "the server to get its port back", func() bool { return s.launch(t) })
}

func (s *Server) options(t testing.TB, dir string) []string {
	self, err := user.Current()
	Must(t, err)
	options := []string{
		"--no-defaults", "--datadir=" + dir + "/data", "--tmpdir=" + dir, "--user=" + self.Username, "--skip-name-resolve",
		"--innodb-buffer-pool-size=32M", "--innodb-flush-log-at-trx-commit=2", "--innodb-use-native-aio=0",
		"--innodb-flush-method=nosync", // the tests end only the server's process, so what it has written survives
	}
	if s.MariaDB {
		return append(options, "--innodb-log-file-size=8M", "--debug-no-sync")
	}
	return append(options, "--innodb-redo-log-capacity=8M", "--mysqlx=OFF", "--skip-log-bin")
}

// emptyData returns a data directory to copy, since making one takes seconds.
func (s *Server) emptyData(t testing.TB, program string) string {
	template.Lock()
	defer template.Unlock()
	if template.dir == "" {
		dir := Dir(t)
		cmd := exec.Command(program, append(s.options(t, dir), "--initialize-insecure")...)
		if s.MariaDB {
			installer := filepath.Join(program, "../../bin/mariadb-install-db")
			cmd = exec.Command(installer, append(s.options(t, dir), "--auth-root-authentication-method=normal", "--skip-test-db")...)
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
		template.dir = dir + "/data"
	}
	return template.dir
}

func (s *Server) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return true
	}
}

// Kill ends the server as a power cut would.
func (s *Server) Kill() {
	s.Stop(syscall.SIGKILL)
	_ = s.Admin.Close()
}
