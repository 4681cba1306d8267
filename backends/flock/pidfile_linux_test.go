package flock_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"runlock/internal/test/bed"
)

func TestPIDFileOfARunningProgramIsRefusedAndUntouched(t *testing.T) {
	t.Parallel()
	daemon := bed.Launch(t, bed.Command("sleep", "600"))
	dir := bed.Dir(t)
	content := fmt.Sprintf("%d\r\n", daemon.PID())
	path := bed.Write(t, dir+"/job.pid", content)
	before, err := os.Stat(path)
	bed.Must(t, err)
	for _, flags := range []string{"", "-q -E 0", "-w forever", "--replace", "--slots 2", "--once-per 1d", "--expect-every 1h --label x"} {
		args := append([]string{"--dir", dir, "-n", path}, strings.Fields(flags)...)
		bed.Run(t, append(args, "echo", "ran")...).
			Complained(125, path, fmt.Sprintf(`"sleep" (pid %d)`, daemon.PID()), "lock another file")
		after, err := os.Stat(path)
		bed.Must(t, err)
		entries, _ := os.ReadDir(dir)
		if bed.Read(path) != content || !after.ModTime().Equal(before.ModTime()) || len(entries) != 1 {
			t.Fatalf("after %q the file has %q, among %v", flags, bed.Read(path), entries)
		}
	}
	daemon.Signal(syscall.SIGKILL)
	daemon.Wait()
	bed.Run(t, "-n", path, "true").Silent(0)
}

func TestPIDFileThatTheUserCannotWriteIsRefusedToo(t *testing.T) {
	t.Parallel()
	onFreshHost(t, `sleep 600 & echo $! >$dir/app.pid; www -n $dir/app.pid echo ran`).Complained(125, "has not locked it")
}

func TestProgramThatKeepsItsPIDFileLockedIsOnlyBusy(t *testing.T) {
	t.Parallel()
	path := bed.Dir(t) + "/job.pid"
	holder, _ := holdWithFlock(t, path)
	bed.Write(t, path, fmt.Sprintln(holder.PID()))
	bed.Run(t, "-n", path, "echo", "ran").Silent(0)
}

func TestJobMayReplaceTheLockFileWithItsOwnPID(t *testing.T) {
	t.Parallel()
	path := bed.Dir(t) + "/job.pid"
	run, job := bed.Hold(t, fmt.Sprintf(`echo $$ >%[1]s.new; mv %[1]s.new %[1]s; ready; block`, path), "-n", path)
	bed.Await(t, "the lock to be taken again", func() bool { return bed.Read(path) == fmt.Sprintln(run.PID()) })
	job.Release()
	run.Wait().Exited(0)
}

// The numbers of a container's processes are those of older ones elsewhere. Each run here is killed at
// a write to the lock file or the record, and finds the PID 1 of a run that was killed before.
func TestRunlockKilledAtAnyWriteLeavesNoPIDThatBlocks(t *testing.T) {
	t.Parallel()
	bed.NeedNamespaces(t)
	strace := bed.Tool(t, "strace", "strace")
	for _, point := range []struct{ call, suffix string }{{"ftruncate", ""}, {"pwrite64", ".runlock"}, {"pwrite64", ""}} {
		path := bed.Dir(t) + "/job.pid"
		container, _ := bed.HoldWith(t, bed.Simple, "unshare", "--pid", "--mount-proc", "--kill-child", bed.Binary(t), "-n", path)
		container.Signal(syscall.SIGKILL)
		container.Wait()
		bed.Await(t, "the lock to be free", func() bool { return !isLocked(t, path) })
		bed.Launch(t, bed.Command(strace, "-f", "-o", "/dev/null", "-P", path+point.suffix,
			"-e", "inject="+point.call+":signal=KILL", bed.StaticBinary(t), "-n", path, "true")).Wait().DiedOf(syscall.SIGKILL)
		left := strings.TrimSpace(bed.Read(path))
		if left != "" && !strings.Contains(bed.Read(path+".runlock"), `"pid":`+left+",") {
			t.Errorf("a kill at %v leaves the PID %s, which is not the record's", point, left)
		}
		bed.Run(t, "-n", path, "-w", "forever", "echo", "ran").Printed("ran\n")
	}
}

func TestPIDBesideADamagedRecordBlocksNothing(t *testing.T) {
	t.Parallel()
	path := bed.Write(t, bed.Dir(t)+"/job.pid", fmt.Sprintln(os.Getpid()))
	bed.Write(t, path+".runlock", "\x00\x00")
	bed.Run(t, "-n", path, "true").Silent(0)
}

func TestPIDThatNowNamesAnotherProcessBlocksNothing(t *testing.T) {
	t.Parallel()
	path := bed.Write(t, bed.Dir(t)+"/job.pid", fmt.Sprintln(bed.Launch(t, bed.Command("sleep", "600")).PID()))
	bed.Must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Minute)))
	bed.Run(t, "-n", path, "true").Silent(0)
}

func TestPIDFromBeforeTheClockWasSetBackBlocksNothing(t *testing.T) {
	t.Parallel()
	path := bed.Write(t, bed.Dir(t)+"/job.pid", fmt.Sprintln(os.Getpid()))
	bed.Must(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
	bed.Run(t, "-n", path, "true").Silent(0)
}

func TestPIDOfARunlockKilledInAContainerBlocksNothing(t *testing.T) {
	t.Parallel()
	bed.NeedNamespaces(t)
	path := bed.Dir(t) + "/job.pid"
	container, _ := bed.HoldWith(t, bed.Simple, "unshare", "--pid", "--mount-proc", "--kill-child", bed.Binary(t), "-n", path)
	container.Signal(syscall.SIGKILL)
	container.Wait()
	if got := bed.Read(path); got != "1\n" {
		t.Fatalf("the file has %q", got)
	}
	bed.Run(t, "-n", path, "-w", "forever", "true").Silent(0)
}

// An NFS server has such a lease for each file that it has delegated to a client.
func TestLeaseOnTheLockFileIsWaitedOut(t *testing.T) {
	t.Parallel()
	path := bed.Dir(t) + "/job.lock"
	bed.Run(t, "-n", path, "true").Silent(0)
	f, err := os.Open(path)
	bed.Must(t, err)
	defer func() { _ = f.Close() }()
	_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	bed.Must(t, err)
	run := bed.Start(t, "-n", path, "--once-per", "36500d", "echo", "ran")
	bed.Await(t, "the recall", func() bool {
		lease, err := unix.FcntlInt(f.Fd(), unix.F_GETLEASE, 0)
		return err == nil && lease == unix.F_UNLCK
	})
	_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	bed.Must(t, err)
	run.Wait().Printed("ran\n")
}

func TestForgetLeavesAnotherProgramsPIDFileAlone(t *testing.T) {
	t.Parallel()
	live := bed.Launch(t, bed.Command("sleep", "600")).PID()
	const unseen = 1 << 23 // stands for a process in another container
	used := bed.Dir(t) + "/job.pid"
	bed.Run(t, "-n", used, "true").Silent(0)
	for path, pid := range map[string]int{
		bed.Dir(t) + "/job.pid": live,
		bed.Dir(t) + "/job.pid": unseen,
		used:                    live,
	} {
		before, err := os.Stat(bed.Write(t, path, fmt.Sprintln(pid)))
		bed.Must(t, err)
		bed.Run(t, "--forget", path).Complained(125, path, "PID")
		after, err := os.Stat(path)
		bed.Must(t, err)
		if got := bed.Read(path); got != fmt.Sprintln(pid) || !after.ModTime().Equal(before.ModTime()) {
			t.Errorf("the file of pid %d was written, and has %q", pid, got)
		}
	}
}

func TestRunOverwritesAStalePID(t *testing.T) {
	t.Parallel()
	path := bed.Write(t, bed.Dir(t)+"/job.pid", "123456789\n")
	run, _ := bed.Hold(t, bed.Simple, "-n", path)
	if got := bed.Read(path); got != fmt.Sprintln(run.PID()) {
		t.Errorf("the file has %q, and runlock is %d", got, run.PID())
	}
}

func TestForgetWorksWithoutProc(t *testing.T) {
	t.Parallel()
	bed.NeedNamespaces(t)
	dir := bed.Dir(t)
	bed.Run(t, "--dir", dir, "-n", "job", "true").Silent(0)
	const hideProc = `mount -t tmpfs none /proc && exec "$0" --dir "$1" --forget job`
	bed.Launch(t, bed.Command("unshare", "--mount", "sh", "-c", hideProc, bed.StaticBinary(t), dir)).Wait().Silent(0)
	bed.Run(t, "status", "--json", "--dir", dir).Printed("[]\n")
}
