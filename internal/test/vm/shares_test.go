//go:build linux && vm

package vm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

// A mount is one way of mounting the file server, on both clients.
type mount struct {
	name, command string
	// service is what the server restarts.
	service string
	// hostLocal is true if flock does not reach the server.
	hostLocal bool
}

var mounts = []mount{
	{"nfs3", "-t nfs -o vers=3 10.0.0.1:/srv/nfs", "nfs-server", false},
	{"nfs3-nolock", "-t nfs -o vers=3,nolock 10.0.0.1:/srv/nfs", "nfs-server", true},
	{"nfs4.2", "-t nfs -o vers=4.2 10.0.0.1:/srv/nfs", "nfs-server", false},
	{"smb", "-t cifs -o guest //10.0.0.1/smb", "smbd", false},
	{"smb-nobrl", "-t cifs -o guest,nobrl //10.0.0.1/smb", "smbd", true},
}

// A trial is one lock on one mount.
type trial struct {
	*testing.T
	network
	mount
	lock  string // the name of the lock, and of the journal of its jobs
	flags string
}

func TestShares(t *testing.T) {
	n := newNetwork(t)
	for _, m := range mounts {
		t.Run(m.name, func(t *testing.T) {
			for _, g := range []*guest{n.a, n.b} {
				g.run(t, "systemctl start rpc-statd && mount %s /mnt && mkdir -p /mnt/%s", m.command, m.name).Exited(0)
				defer func() { g.run(t, "umount -l /mnt").Silent(0) }()
			}
			try := func(flag, name string, test func(trial)) {
				t.Run(strings.TrimLeft(flag, "-")+"/"+name, func(t *testing.T) {
					test(trial{t, n, m, bed.Unique("job"), flag + " /mnt/" + m.name})
				})
			}
			try("--shared-dir", "race", trial.counterRace)
			try("--shared-dir", "window", trial.windowWhileStatusPolls)
			try("--shared-dir", "kill", trial.killNine)
			try("--shared-dir", "cut", trial.cutLink)
			if m.hostLocal {
				try("--dir", "second host", trial.secondHostIsTold)
			} else {
				try("--dir", "race", trial.counterRace)
				try("--dir", "other host", trial.otherHostSeesTheHolder)
			}
			switch m.name {
			case "nfs4.2":
				try("--dir", "cut", trial.cutLink)
				try("--dir", "restart", trial.serverRestart)
			case "smb":
				try("--dir", "cut", trial.cutOffHolderStops)
				try("--dir", "restart", trial.lockLostInARestartIsReported)
			}
			if m.service == "smbd" {
				try("--shared-dir", "restart", trial.restartCausesNoOverlap)
			} else {
				try("--shared-dir", "restart", trial.serverRestart)
			}
		})
	}
}

// On the file server a client's flock is an fcntl lock, so it does not keep out the server's own runs.
func TestRunsOnTheFileServer(t *testing.T) {
	n := newNetwork(t)
	n.server.run(t, "%s", install).Silent(0)
	for _, m := range mounts {
		if m.service != "nfs-server" || m.hostLocal {
			continue
		}
		t.Run(m.name, func(t *testing.T) {
			n.a.run(t, "systemctl start rpc-statd && mount %s /mnt && mkdir -p /mnt/%s", m.command, m.name).Exited(0)
			defer func() { n.a.run(t, "umount -l /mnt").Silent(0) }()
			// onBoth returns one lock as the client and the server name it.
			onBoth := func(flag string) (client, server trial) {
				lock := bed.Unique("job")
				return trial{t, n, m, lock, flag + " /mnt/" + m.name}, trial{t, n, m, lock, flag + " /srv/nfs/" + m.name}
			}

			client, server := onBoth("--dir")
			n.server.run(t, "%s", server.line("true")).Silent(0)
			holder := client.hold(n.a, "-w 60")
			n.server.run(t, "%s", server.line("-E 9 true")).Complained(125, "also runs on a", "over NFS", "--shared-dir")
			client.release()
			holder.wait()

			client, server = onBoth("--dir")
			holder = server.hold(n.server, "")
			n.a.run(t, "%s", client.line("echo ran")).Printed("ran\n")
			server.release()
			holder.wait()

			client, server = onBoth("--shared-dir")
			holder = client.hold(n.a, "")
			n.server.run(t, "%s", server.line("-E 9 echo ran")).Silent(9)
			client.release()
			holder.wait().Silent(0)
		})
	}
}

func (t trial) line(rest string) string {
	return fmt.Sprintf("runlock %s -n %s %s", t.flags, t.lock, rest)
}

func (t trial) status(g *guest) bed.Result {
	return g.run(t.T, "runlock status --json %s %s", t.flags, t.lock)
}

func (t trial) journal() string {
	return strings.Join(strings.Fields(bed.Read(t.share+"/"+t.lock)), "")
}

// hold returns once a job that ignores TERM is journalling its host's name, which it does until it is released.
func (t trial) hold(g *guest, flags string) *script {
	s := t.startJob(g, flags)
	bed.AwaitWithin(t, timeout, "the job to start", func() bool { return strings.Contains(t.journal(), g.name) || s.ended() })
	return s
}

func (t trial) startJob(g *guest, flags string) *script {
	t.Cleanup(t.release)
	const job = `trap "" TERM; until [ -e /share/%s.over ]; do echo %s >>/share/%[1]s; sleep 0.5; done`
	return g.start(t.T, "echo $$ >/run/%s; exec %s -c '%s'", t.lock, t.line(flags), fmt.Sprintf(job, t.lock, g.name))
}

func (t trial) release() { bed.Write(t, t.share+"/"+t.lock+".over", "") }

// awaitSuccessor requires that b's job starts, and that a's has not worked since.
func (t trial) awaitSuccessor(waiter *script) {
	bed.AwaitWithin(t, timeout, "the successor", func() bool { return strings.Count(t.journal(), "b") > 4 || waiter.ended() })
	t.release()
	if waiter.wait().Silent(0); strings.Contains(t.journal(), "ba") {
		t.Errorf("the jobs overlap: %s", t.journal())
	}
}

func (t trial) counterRace() {
	counter := "/share/" + t.lock
	bed.Write(t, t.share+"/"+t.lock, "0")
	var workers []*script
	for _, g := range []*guest{t.a, t.b, t.a, t.b} {
		workers = append(workers, g.start(t.T, "for i in 1 2 3 4 5; do %s -c 'n=$(cat %s); sleep 0.2; echo $((n+1)) >%[2]s' || exit; done", t.line("-w forever"), counter))
	}
	for _, worker := range workers {
		worker.wait().Silent(0)
	}
	if got := t.journal(); got != "20" {
		t.Errorf("the counter is at %s", got)
	}
}

func (t trial) windowWhileStatusPolls() {
	t.Cleanup(t.release)
	t.a.run(t.T, "%s", t.line("true")).Silent(0)
	poller := t.b.start(t.T, "until [ -e /share/%s.over ]; do runlock status %s %[1]s >/dev/null; echo b >>/share/%[1]s; done; %[3]s",
		t.lock, t.flags, t.line("--once-per 36500d echo twice"))
	bed.AwaitWithin(t, timeout, "the polling", func() bool { return len(t.journal()) > 2 })
	t.a.run(t.T, "%s", t.line("--once-per 36500d echo ran")).Printed("ran\n")
	t.release()
	poller.wait().Silent(0)
}

func (t trial) killNine() {
	holder := t.hold(t.a, "--lease 10s")
	waiter := t.startJob(t.b, "-w forever")
	t.a.run(t.T, "kill -9 $(cat /run/%s)", t.lock).Silent(0)
	holder.wait()
	t.awaitSuccessor(waiter)
}

// cutLink takes the lease of the test's NFS server.
func (t trial) cutLink() {
	holder := t.hold(t.a, "--lease 30s --grace 1h")
	restore := t.a.cut(t.T)
	// While the server tries to call back what a has cached, it may not answer b within runlock's limit.
	waiter := t.startJob(t.b, "-w forever")
	bed.AwaitWithin(t, timeout, "the successor", func() bool {
		if waiter.ended() {
			waiter.wait().Complained(125, "no answer")
			waiter = t.startJob(t.b, "-w forever")
		}
		return strings.Contains(t.journal(), "b")
	})
	t.awaitSuccessor(waiter)
	restore()
	holder.wait().Complained(123, "lost lock")
}

// cutOffHolderStops is all that holds on SMB, whose server may hand the lock on within seconds.
func (t trial) cutOffHolderStops() {
	holder := t.hold(t.a, "--grace 1")
	restore := t.a.cut(t.T)
	bed.AwaitWithin(t, timeout, "the loss", func() bool { return strings.Contains(bed.Read(holder.path+".err"), "lost lock") })
	restore()
	holder.wait().Complained(123, "lost lock")
}

func (t trial) lockLostInARestartIsReported() {
	holder := t.hold(t.a, "--grace 1")
	t.server.run(t.T, "systemctl restart %s", t.service).Exited(0)
	t.b.run(t.T, "%s", t.line("-w 60 echo ran")).Printed("ran\n")
	bed.AwaitWithin(t, time.Minute, "the loss", holder.ended)
	holder.wait().Complained(123, "lost lock")
}

// serverRestart takes the lease that the docs give for a grace period, which is 15 s here.
func (t trial) serverRestart() {
	holder := t.hold(t.a, "--lease 90s")
	t.server.run(t.T, "systemctl restart %s", t.service).Exited(0)
	t.b.run(t.T, "for i in 1 2 3 4 5 6 7 8; do %s 2>/dev/null; [ $? = 9 ] && exit 0; done; exit 1", t.line("-w 8 -E 9 echo ran")).Silent(0)
	t.release()
	holder.wait().Silent(0)
}

// restartCausesNoOverlap is for a mount whose calls fail during a restart. The job is stopped if a heartbeat meets that.
func (t trial) restartCausesNoOverlap() {
	holder := t.hold(t.a, "--lease 90s --grace 1")
	t.server.run(t.T, "systemctl restart %s", t.service).Exited(0)
	second := t.line(fmt.Sprintf("-w 8 -c 'echo b >>/share/%s; sleep 2' 2>/dev/null", t.lock))
	t.b.run(t.T, "for i in 1 2 3 4 5 6 7 8; do %s; [ $? = 125 ] || exit 0; done; exit 1", second).Silent(0)
	t.release()
	if result := holder.wait(); result.Status != 0 || strings.Contains(t.journal(), "b") {
		result.Complained(123, "lost lock")
	}
	if strings.Contains(t.journal(), "ba") {
		t.Errorf("the jobs overlap: %s", t.journal())
	}
}

func (t trial) otherHostSeesTheHolder() {
	holder := t.hold(t.a, "--once-per 36500d --grace 1")
	for _, g := range []*guest{t.a, t.b} { // a run that is refused on the holder's own host must not free the lock
		g.run(t.T, "%s", t.line("-E 9 echo ran")).Silent(9)
		g.run(t.T, "%s", t.line("--alert-after 1ms echo ran")).Complained(122, " on a")
		if got := t.status(g).Exited(0).Lock("running"); got.Host != "a" || time.Since(got.Started) > timeout {
			t.Errorf("%s sees %+v", g.name, got)
		}
	}
	t.b.run(t.T, "runlock stop %s %s", t.flags, t.lock).Exited(0)
	holder.wait().Complained(123, "runlock stop")
	t.b.run(t.T, "%s", t.line("--once-per 36500d echo twice")).Silent(0)
	t.status(t.b).Exited(1).Lock("idle")
}

func (t trial) secondHostIsTold() {
	t.a.run(t.T, "%s && %[1]s", t.line("true")).Silent(0)
	holder := t.hold(t.a, "")
	t.status(t.b).Complained(125, "cannot tell", "--shared-dir")
	t.b.run(t.T, "runlock stop %s %s", t.flags, t.lock).Complained(125, "cannot tell")
	t.release()
	holder.wait().Silent(0)
	t.b.run(t.T, "%s && %[1]s", t.line("true")).Silent(0)
	t.a.run(t.T, "%s", t.line("true")).Complained(125, "also runs on b", "--shared-dir")
}
