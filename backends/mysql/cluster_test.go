//go:build linux

package mysql_test

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

func (c *client) optionFile(path, addr, more string) string {
	host, port, _ := net.SplitHostPort(addr)
	return bed.Write(c, path, fmt.Sprintf("[runlock]\nhost=%s\nport=%s\nuser=%s\npassword=%s\n%s", host, port, c.User, bed.Password, more))
}

func TestFailover(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"old primary dies", "old primary turns read-only", "option file changes"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			primary, replica := bed.NewReplicated(t)
			c := newClient(t, primary).leased("60s")
			name, file := bed.NewRelay(t, primary.Addr), bed.Dir(t)+"/db.cnf"
			c = c.via(c.optionFile(file, name.Addr, ""))
			first, job := c.hold(bed.Family)
			waiter := c.start("-w", "forever", "-c", job.Witness())
			c.AwaitWaiters(t, 1)

			primary.Exec(t, "SET GLOBAL read_only = ON")
			replica.Promote(t, primary)
			if how == "option file changes" {
				c.optionFile(file, replica.Addr, "")
			} else {
				name.Redirect(replica.Addr)
			}
			if how == "old primary dies" {
				primary.Kill()
			}
			c.Server = replica
			c.run("echo", "ran").Silent(0)
			c.awaitRenewals(1)
			c.AwaitWaiters(t, 1)
			job.Release()
			first.Wait().Silent(0)
			waiter.Wait().Printed(bed.Alone)
			c.subcommand("status", "--json", c.name).Exited(1).Lock("idle")
		})
	}
}

func TestProxyThatHangsUp(t *testing.T) {
	c := onSharedServer(t)
	proxied := c.URLVia(bed.NewHAProxy(t, 7*time.Second, c.Addr))
	log := bed.Dir(t) + "/log"
	first, job := c.leased("5m").via(proxied).hold(bed.Family, "--log", log)
	waiter := c.via(proxied).start("-w", "forever", "-c", job.Witness())
	queued := func() int {
		return c.Int(t, "SELECT MAX(ID) FROM information_schema.PROCESSLIST WHERE USER = ? AND STATE = 'User lock'", c.User)
	}
	c.AwaitWaiters(t, 1)
	for range 2 {
		before := queued()
		bed.Await(t, "the waiter to queue again", func() bool { return queued() > before })
	}
	job.Release()
	first.Wait().Silent(0)
	waiter.Wait().Printed(bed.Alone)
	if strings.Contains(bed.Read(log), "outage") {
		t.Errorf("the proxy hung up on the holder: %s", bed.Read(log))
	}
}

func TestSlow_Galera(t *testing.T) {
	t.Parallel()
	nodes := bed.NewGalera(t, 3)
	c := newClient(t, nodes[2])
	c.run("echo", "ran").Complained(125, "Galera", "--state-db", "--allow-unsafe-server")
	c.run("--allow-unsafe-server", "echo", "ran").Printed("ran\n")
	c.run("--state-db", c.OldStateDB(t), "echo", "ran").Complained(125, "GRANT", "runlock_lease")

	c = c.leased("40s")
	on := func(node int) *client { return c.via(c.URLVia(nodes[node%3].Addr)) }
	for _, node := range nodes {
		node.Exec(t, "CREATE DATABASE "+bed.Unique("after_the_grants")) // DDL is ordered on all nodes
	}
	for i := range 6 { // each sees that the last has left
		on(i).run("echo", "ran").Printed("ran\n")
	}
	counter := bed.Write(t, bed.Dir(t)+"/counter", "0")
	var racers []*bed.Process
	for i := range 18 {
		racers = append(racers, on(i).start("-w", "forever", "-c", fmt.Sprintf("n=$(cat %s); sleep 0.02; echo $((n+1)) >%[1]s", counter)))
	}
	for _, racer := range racers {
		racer.Wait().Silent(0)
	}
	if got := bed.Read(counter); got != "18\n" {
		t.Errorf("the counter is at %s", got)
	}

	first, job := c.via(c.URLVia(bed.NewHAProxy(t, time.Minute, nodes[0].Addr, nodes[1].Addr, nodes[2].Addr))).hold(bed.Family)
	on(1).run("echo", "ran").Silent(0)
	if got := on(2).subcommand("status", "--json", c.name).Exited(0).Lock("running"); got.PID != first.PID() {
		t.Errorf("another node shows %+v", got)
	}
	waiter := on(2).start("-w", "forever", "-c", job.Witness())
	nodes[0].Stop(syscall.SIGKILL)
	c.awaitRenewals(2)
	on(2).subcommand("stop", c.name).Exited(0)
	first.Wait().Complained(123, "runlock stop")
	waiter.Wait().Printed(bed.Alone)

	last, _ := on(2).hold(bed.Simple, "--lease", "6s")
	nodes[1].Stop(syscall.SIGKILL)
	last.Wait().Complained(123, "lost lock")
	on(2).run("echo", "ran").Complained(125)
	on(2).subcommand("status", c.name).Exited(125)
}
