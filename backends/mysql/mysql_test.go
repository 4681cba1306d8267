//go:build linux

package mysql_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

func TestMain(m *testing.M) { bed.Main(m) }

// A client is an account with no grant, and a lock name of its own.
type client struct {
	*testing.T
	bed.Account
	source, name string
	db           string
	flags        []string // for each call
}

func newClient(t *testing.T, server *bed.Server) *client {
	account := server.Account(t, "")
	return &client{T: t, Account: account, source: account.URL(), name: bed.Unique("job")}
}

// onSharedServer starts a parallel test.
func onSharedServer(t *testing.T) *client {
	t.Parallel()
	return newClient(t, bed.SharedServer(t))
}

// via returns the same client with another SOURCE.
func (c client) via(source string) *client {
	c.source = source
	return &c
}

func (c *client) args(rest ...string) []string {
	return slices.Concat([]string{"--mysql", c.source, "-n", c.name}, c.flags, rest)
}

func (c *client) start(args ...string) *bed.Process { return bed.Start(c, c.args(args...)...) }

func (c *client) run(args ...string) bed.Result {
	c.Helper()
	return c.start(args...).Wait()
}

func (c *client) hold(script string, flags ...string) (*bed.Process, *bed.Job) {
	c.Helper()
	return bed.Hold(c, script, c.args(flags...)...)
}

// owner returns the session that holds the lock, or 0.
func (c *client) owner() int { return c.Int(c, "SELECT IS_USED_LOCK(?)", c.name) }

func TestExcludesAnApplicationBothWays(t *testing.T) {
	c := onSharedServer(t)
	c.name += " l'été\\"
	first, job := c.hold(bed.Simple)
	if got := c.Int(t, "SELECT GET_LOCK(?, 0)", c.name); got != 0 {
		t.Error("the application got the lock from runlock")
	}
	if got := c.Sessions(t); got != 1 {
		t.Errorf("a plain holder has %d connections", got)
	}
	job.Release()
	first.Wait().Silent(0)

	c.Session(t, "DO GET_LOCK(?, 0)", c.name)
	c.run("echo", "ran").Silent(0)
	if got := bed.Run(t, "status", "--json", "--mysql", c.source, c.name).Exited(0).Lock("running"); got.Session != c.owner() {
		t.Errorf("status shows %+v", got)
	}
}

func TestSlow_SkipsLeaveNothingBehind(t *testing.T) {
	c := newClient(t, bed.NewServer(t))
	first, job := c.hold(bed.Simple)
	aborted := func() int { return c.Counter(t, "Aborted_clients") + c.Counter(t, "Aborted_connects") }
	before := aborted()
	for range 200 {
		c.run("echo", "ran").Silent(0)
	}
	c.run("-w", "1.2", "-E", "9", "echo", "ran").Silent(9)
	job.Release()
	first.Wait().Silent(0)
	c.run("--state-db", c.StateDB(t), "true").Silent(0)
	bed.Await(t, "all connections to be closed", func() bool { return c.Sessions(t) == 0 })
	if got := aborted() - before; got != 0 {
		t.Errorf("the server counts %d aborted connections", got)
	}
}

func TestWaitersAreServedInOrder(t *testing.T) {
	c := onSharedServer(t)
	_, job := c.hold(bed.Simple)
	journal := bed.Dir(t) + "/journal"
	var waiters []*bed.Process
	for i := 1; i <= 5; i++ {
		waiters = append(waiters, c.start("-w", "forever", "-c", fmt.Sprintf("printf %d >>%s", i, journal)))
		c.AwaitWaiters(t, i)
	}
	job.Release()
	for _, waiter := range waiters {
		waiter.Wait().Silent(0)
	}
	if got := bed.Read(journal); got != "12345" {
		t.Errorf("they ran in the order %s", got)
	}
}

func TestServersLimitsEndNeitherWaitNorJob(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t))
	limit := "max_execution_time = 200"
	if c.MariaDB {
		limit = "max_statement_time = 0.2"
	}
	c.Exec(t, "SET GLOBAL wait_timeout = 1, GLOBAL sql_select_limit = 0, GLOBAL init_connect = 'SET NAMES gbk', GLOBAL "+limit)
	c.name = "縗' OR '"
	first, job := c.hold(bed.Simple, "--lease", "18s")
	c.run("-w", "4", "-E", "9", "echo", "ran").Silent(9)
	job.Release()
	first.Wait().Silent(0)
}

func TestFailuresAreLoudAndShowNoPassword(t *testing.T) {
	c := onSharedServer(t)
	for source, want := range map[string]string{
		c.URLVia("127.0.0.1:1"):                                              "connection refused; check that it is running",
		strings.Replace(c.URL(), "@", "X@", 1):                               "check the user and password",
		c.User + ":" + bed.Password + "@unix(/absent)/":                      "no such file",
		fmt.Sprintf("%s:%s@tcp(%s)/?tsl=true", c.User, bed.Password, c.Addr): "tsl",
	} {
		log := bed.Dir(t) + "/log"
		c.via(source).run("-v", "--log", log, "-E", "0", "echo", "ran").Complained(125, want).Hides(bed.Password)
		if logged := bed.Read(log); !strings.Contains(logged, `"event":"error"`) || strings.Contains(logged, bed.Password) {
			t.Errorf("the log has %s", logged)
		}
		bed.Run(t, "status", "--mysql", source, c.name).Complained(125, want).Hides(bed.Password)
	}
	bed.Run(t, "--mysql", c.source, "-n", "./job.lock", "echo", "ran").Complained(125, "only the flock backend")
}

func TestConnectionLimitIsNoSkip(t *testing.T) {
	c := onSharedServer(t)
	c.Exec(t, "ALTER USER "+c.User+" WITH MAX_USER_CONNECTIONS 1")
	db := c.StateDB(t)
	first, job := c.hold(bed.Simple, "--state-db", db, "--once-per", "36500d") // with no connection left for its record
	c.run("echo", "ran").Complained(125, "max_user_connections", "raise that limit")
	job.Release()
	first.Wait().Silent(0)
	if ended := c.Int(t, "SELECT COUNT(ended) FROM "+db+".runlock_state"); ended != 1 {
		t.Error("the run's end is not recorded")
	}
}

func TestFullServerIsNoSkip(t *testing.T) {
	t.Parallel()
	c := newClient(t, bed.NewServer(t, "--max-connections=10"))
	for range 10 {
		c.Session(t, "DO 0")
	}
	c.run("echo", "ran").Complained(125, "Too many connections")
}

func TestKilledWaitGoesOn(t *testing.T) {
	c := onSharedServer(t)
	_, job := c.hold(bed.Simple)
	waiter := c.start("-v", "-w", "forever", "-E", "0", "-c", job.Witness())
	c.AwaitWaiters(t, 1)
	c.Exec(t, "KILL QUERY ?", c.Int(t, "SELECT ID FROM information_schema.PROCESSLIST WHERE USER = ? AND STATE = 'User lock'", c.User))
	waiter.AwaitStderr("riding out")
	job.Release()
	waiter.Wait().RanAlone()
}

func TestSilentServerIsGivenUpOn(t *testing.T) {
	c := onSharedServer(t)
	link := bed.NewRelay(t, c.Addr)
	link.Cut()
	c = c.via(c.URLVia(link.Addr))
	patient := c.start("-w", "forever", "echo", "ran")
	impatient := c.start("echo", "ran")
	bed.Await(t, "both to connect", func() bool { return link.Connections() == 2 })
	impatient.Signal(syscall.SIGINT)
	impatient.Wait().DiedOf(syscall.SIGINT).Silent(-1)
	patient.Wait().Complained(125, "no answer")
}
