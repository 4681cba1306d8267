//go:build linux

package flock_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

func TestForeignHolderIsNamedAndNeverSignalled(t *testing.T) {
	t.Parallel()
	path := bed.Dir(t) + "/job.lock"
	// The file and the record name a live runlock, which holds another lock.
	bystander, bystanderJob := bed.Hold(t, bed.Simple, "-n", path+".other.lock")
	bed.Write(t, path, fmt.Sprintln(bystander.PID()))
	bed.Write(t, path+".runlock", bed.Read(path+".other.lock.runlock"))
	bed.Run(t, "stop", path).Silent(0)

	foreign, foreignJob := holdWithFlock(t, path)
	if got := bed.Run(t, "status", "--json", path).Exited(0).Lock("running"); got.PID != foreign.PID() || got.Program != "flock" {
		t.Errorf("status shows %+v", got)
	}
	named := fmt.Sprintf("flock (pid %d", foreign.PID())
	bed.Run(t, "stop", path).Complained(125, named)
	bed.Run(t, "-n", path, "--replace", "echo", "ran").Complained(125, named)
	bed.Run(t, "-n", path, "--alert-after", "1s", "echo", "ran").Complained(122, named)
	if !bystanderJob.Alive() || !foreignJob.Alive() {
		t.Error("a job was stopped")
	}
}

func TestSlow_ForeignHoldersAreSeenWhileOtherLocksComeAndGo(t *testing.T) {
	const held = 300 // several pages of the kernel's list
	dir := bed.Dir(t)
	lock := func(name string) (fd int) {
		f, err := os.Create(dir + "/" + name)
		bed.Must(t, err)
		t.Cleanup(func() { _ = f.Close() })
		bed.Must(t, syscall.Flock(int(f.Fd()), syscall.LOCK_EX))
		return int(f.Fd())
	}
	for i := range held {
		lock(fmt.Sprint(i, ".lock"))
	}
	passing := lock("passing")
	var churn sync.WaitGroup
	t.Cleanup(churn.Wait)
	churn.Go(func() {
		for t.Context().Err() == nil {
			_, _ = syscall.Flock(passing, syscall.LOCK_UN), syscall.Flock(passing, syscall.LOCK_EX)
		}
	})
	for range 30 {
		if got := strings.Count(bed.Run(t, "status", "--json", "--dir", dir).Exited(0).Stdout, `"running"`); got != held {
			t.Fatalf("status shows %d of %d locks as held", got, held)
		}
	}
}

func TestHolderWithoutARecordCanBeStopped(t *testing.T) {
	t.Parallel()
	path := bed.Write(t, bed.Dir(t)+"/script.sh", "#!/bin/sh\n")
	first, job := bed.Hold(t, bed.Family, "-n", path)
	if got := bed.Run(t, "status", "--json", path).Exited(0).Lock("running"); got.PID != first.PID() {
		t.Errorf("status shows %+v", got)
	}
	bed.Run(t, "-n", path, "--alert-after", "1h", "true").Complained(125, "--alert-after")
	bed.Run(t, "-n", path, "--replace", "-c", job.Witness()).Printed(bed.Alone)
	first.Wait().Complained(123, "--replace")

	first, _ = bed.Hold(t, bed.Simple, "-n", path)
	bed.Run(t, "stop", path).Silent(0)
	first.Wait().Complained(123, "runlock stop")
}

func TestStatusSeesAScriptsLockInsideAContainer(t *testing.T) {
	t.Parallel()
	bed.NeedNamespaces(t)
	script := `exec 9>"$1"; flock -n 9 && "$0" status --json "$1" 9>&-; exit`
	bed.Launch(t, bed.Command("unshare", "--pid", "--mount-proc", "--kill-child", "sh", "-c", script, bed.Binary(t), bed.Dir(t)+"/job.lock")).
		Wait().Exited(0).Lock("running")
}

func TestWorksWithoutTheKernelsListOfLocks(t *testing.T) {
	t.Parallel()
	bed.NeedNamespaces(t)
	path := bed.Dir(t) + "/job.lock"
	run := func(args ...string) bed.Result {
		const likeProcSubset = `mount -t proc -o subset=pid proc /proc && exec "$@"`
		argv := append([]string{"unshare", "--mount", "sh", "-c", likeProcSubset, "sh", bed.Binary(t)}, args...)
		return bed.Launch(t, bed.Command(argv...)).Wait()
	}
	run("-n", path, "true").Silent(0)
	idle := run("status", "--json", path).Exited(1)
	idle.Lock("idle")
	if !strings.Contains(idle.Stderr, "/proc/locks") {
		t.Errorf("status does not tell what it cannot see: %q", idle.Stderr)
	}
	run("stop", path).Complained(0, "/proc/locks", "flock(1)")
	run("-n", path, "--pause", "1h").Silent(0)
	run("-n", path, "--resume").Silent(0)

	first, _ := bed.Hold(t, bed.Simple, "-n", path)
	run("-n", path, "--replace", "-q", "echo", "ran").Printed("ran\n")
	first.Wait().Complained(123, "--replace")

	foreign, job := holdWithFlock(t, path)
	if got := run("status", "--json", path).Exited(0).Lock("running"); got.PID != foreign.PID() {
		t.Errorf("status shows %+v", got)
	}
	job.Release()
	foreign.Wait()

	container, _ := bed.HoldWith(t, bed.Simple, "unshare", "--pid", "--mount-proc", "--kill-child", bed.Binary(t), "-n", path)
	container.Signal(syscall.SIGKILL)
	container.Wait()
	bed.Await(t, "the PID 1 that was left not to count", func() bool {
		return strings.Contains(run("status", "--json", path).Stdout, `"crashed"`)
	})

	// This stands for a holder whose descriptors cannot be read.
	bed.Write(t, path, fmt.Sprintln(os.Getpid()))
	if got := run("status", "--json", path).Exited(0).Lock("running"); got.PID != os.Getpid() {
		t.Errorf("status shows %+v", got)
	}
}

func TestPlainSkipLooksNothingUp(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	holdWithFlock(t, dir+"/job.lock")
	bed.Launch(t, bed.Command(bed.Tool(t, "strace", "strace"), "-f", "-e", "trace=%file", "-o", dir+"/trace",
		bed.StaticBinary(t), "--dir", dir, "-n", "job", "true")).Wait().Silent(0)
	trace := bed.Read(dir + "/trace")
	if !strings.Contains(trace, "job.lock") || strings.Contains(trace, "/proc/locks") || strings.Contains(trace, ".runlock") {
		t.Errorf("the skip touched these files:\n%s", trace)
	}
}

func TestWaitInsideFlockOnTheSameFileFails(t *testing.T) {
	t.Parallel()
	path := bed.Dir(t) + "/job.lock"
	bed.Launch(t, bed.Command("flock", path, bed.Binary(t), "-n", path, "-w", "forever", "echo", "ran")).Wait().
		Complained(125, "held for the job that called")
}

func TestLatestReplaceWinsWithoutARecord(t *testing.T) {
	t.Parallel()
	lock := []string{"--dir", bed.Dir(t), "-n", bed.Write(t, bed.Dir(t)+"/script.sh", "#!/bin/sh\n")}
	_, job := bed.Hold(t, `trap 'note TERM' TERM; ready; linger`, append(lock, "--grace", "1h")...)
	v2 := bed.Start(t, append(lock, "-q", "--replace", "echo", "v2")...)
	job.AwaitNotes("TERM")
	v3 := bed.Start(t, append(lock, "-q", "--replace", "echo", "v3")...)
	v2.AwaitStderr("a later run with --replace")
	job.Release()
	v3.Wait().Printed("v3\n")
}
