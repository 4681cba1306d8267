//go:build linux

package packaging

import (
	"strings"
	"syscall"

	"runlock/internal/test/bed"
)

// These are the recipes for someone on call.

func (r *recipe) dump() {
	r.programs("mysqldump")
	r.run(r.line(0)).Silent(0)
	bed.Write(r, r.dir+"/status", "2")
	r.run(r.line(0)).Silent(2)
	r.run("runlock status --check").Exited(1)
	r.run("zcat shop.sql.gz").Printed("mysqldump shop\n")
}

func (r *recipe) byHand() {
	r.programs("report")
	nightly := strings.Replace(r.line(0), "-w 1h", "--once-per 36500d", 1)
	bed.Write(r, r.dir+"/status", "1")
	r.run(nightly).Exited(1)
	bed.Write(r, r.dir+"/status", "0")
	r.run(nightly).Silent(0)
	r.run(r.line(0)).Printed("report\n")
	r.run("runlock status --check --mysql env:LOCK_DB").Exited(0)

	other := strings.NewReplacer("-n report", "-n other")
	r.run(other.Replace(r.line(0))).Printed("report\n")
	r.run(other.Replace(nightly)).Printed("report\n") // the run by hand has used no window
}

func (r *recipe) catchUp() {
	r.programs("report")
	r.run("runlock --register -n report true && runlock --pause 1h report").Exited(0) // as good as down
	r.run(r.line(0)).Silent(0)
	r.run("runlock --resume report").Silent(0)
	r.run(r.line(0)).Printed("report\n")
	r.run(r.line(0)).Silent(0)
}

// drain hides the default directories of the real users.
func (r *recipe) drain() {
	bed.NeedNamespaces(r)
	r.programs("report")
	const report, local = "runlock -n report --mysql env:LOCK_DB ./report", "runlock -n local echo ran"
	running := r.startBlocked(report)
	script := strings.Join([]string{
		"set -e; unset RUNLOCK_DIR; mount -t tmpfs tmpfs /var/lib; mount -t tmpfs tmpfs /var/tmp",
		r.blocks[0], "[ ! -e blocked ]", report, local, "echo resuming", r.blocks[1], report, local,
	}, "\n")
	drain := r.start("unshare --pid --mount-proc --kill-child sh " + bed.Write(r, r.dir+"/drain", script))
	drain.AwaitStderr(`waiting for "report"`)
	r.release(running)
	if got := drain.Wait().Exited(0).Stdout; got != "resuming\nreport\nran\n" {
		r.Errorf("the host has printed %q", got)
	}
}

func (r *recipe) severalUsers() {
	bed.NeedNamespaces(r)
	r.server = exampleServer(r.T, r.dir)
	r.run("chmod 755 . && chmod 600 db.cnf\n" + strings.Replace(r.line(0), "jobs", "50", 1)).Silent(0)
	as := func(groups string) string {
		return "setpriv --reuid 33 --regid 33 " + groups + " " + bed.StaticBinary(r) + " --mysql ./db.cnf echo ran"
	}
	r.run(as("--groups 50")).Printed("ran\n")
	r.run(as("--clear-groups")).Complained(125, "permission denied")
}

func (r *recipe) rotation() {
	r.programs("report")
	r.server = exampleServer(r.T, r.dir)
	running := r.startBlocked("runlock -n report -v --mysql env:LOCK_DB ./report")
	r.server.Exec(r, "ALTER USER runlock@'%' IDENTIFIED BY 'a&b/c', runlock@localhost IDENTIFIED BY 'a&b/c'")
	r.run("NEW='a&b/c'\n" + r.blocks[0]).Silent(0)
	r.server.Exec(r, "KILL ?", r.server.Int(r, "SELECT IS_USED_LOCK('report')"))
	running.AwaitStderr("the outage is over")
	r.run("runlock --mysql env:LOCK_DB echo ran").Printed("ran\n")
	r.release(running)
}

func (r *recipe) failover() {
	r.programs("report")
	first := r.startBlocked("exec " + r.line(0))
	second, third := r.start(r.line(0)), r.start(r.line(0))
	r.awaitSuccess("runlock status --mysql env:LOCK_DB report | grep -q 'Waiter 2'")
	first.Signal(syscall.SIGKILL)
	r.awaitStarts(2)
	r.release(second, third)
	r.started(2)
}
