package cmd_test

import (
	"strings"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

func TestKeepErrorsPassesAHugeStreamOnInLittleMemory(t *testing.T) {
	t.Parallel()
	const job = `head -c 300000000 /dev/zero >&2; awk '/VmHWM/ { exit $2 > 30000 }' /proc/$PPID/status`
	line := `set -o pipefail; "$0" --dir "$1" --keep-errors -c "$2" 2>&1 | wc -c`
	bed.Launch(t, bed.Command("bash", "-c", line, bed.StaticBinary(t), bed.Dir(t), job)).Wait().Printed("300000000\n")
}

// withBlockedStderr starts a run whose stderr is a pipe that nobody reads until the returned job is released.
func withBlockedStderr(t *testing.T, dir, script string, flags ...string) (run *bed.Process, reader *bed.Job) {
	reader = bed.NewJob(t, "block; cat >copy; note $(wc -c <copy)")
	line := `exec "$0" --dir "$1" -n job --keep-errors -c "${@:2}" 2> >(` + reader.Line() + `)`
	return bed.Launch(t, bed.Command(append([]string{"bash", "-c", line, bed.Binary(t), dir, script}, flags...)...)), reader
}

// A local holder hears of a stop at its heartbeat, so that is not delayed either.
func TestBlockedReaderOfStderrDelaysNoStop(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	run, _ := withBlockedStderr(t, dir, "head -c 100000 /dev/zero >&2; : >"+dir+"/full; yes >&2") // more than the reader's pipe takes
	bed.Await(t, "the pipe to be full", func() bool { return bed.Exists(dir + "/full") })
	bed.Run(t, "stop", "--dir", dir, "job").Silent(0)
	run.Wait().Exited(123)
}

func TestBlockedReaderOfStderrDoesNotOutlastMaxTime(t *testing.T) {
	t.Parallel()
	run, _ := withBlockedStderr(t, bed.Dir(t), "head -c 100000 /dev/zero >&2", "--max-time", "4")
	run.Wait().Exited(0)
}

func TestSlowReaderOfStderrGetsAllAndHoldsNoLock(t *testing.T) {
	t.Parallel()
	const script = "head -c 100000 /dev/zero >&2; echo why >&2; exit 3"
	for _, interrupted := range []bool{false, true} {
		dir := bed.Dir(t)
		run, reader := withBlockedStderr(t, dir, script)
		bed.Await(t, "the failure to be stored, and the lock to be free", func() bool {
			return bed.Run(t, "status", "--check", "--dir", dir).Status == 1 && bed.Run(t, "status", "--dir", dir, "job").Status == 1
		})
		if interrupted {
			run.Signal(syscall.SIGTERM)
		} else {
			reader.Release()
			reader.AwaitNotes("100004")
		}
		run.Wait().Exited(3)
	}
}

func TestKeepErrorsLeavesADaemonAndSaysSo(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	daemon := bed.NewJob(t, bed.Simple)
	bed.Run(t, "--dir", dir, "--keep-errors", "-c", daemon.Line()+" &").Complained(0, "a stderr of its own")
	bed.Run(t, "--dir", dir, "--keep-errors", "-c", daemon.Line()+" 2>/dev/null &").Silent(0)
}

func TestKeepErrorsOutlivesTheReaderOfStderr(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	line := `"$0" --dir "$1" -n job --keep-errors -c 'seq 100000 >&2; exit 3' 2>&1 | true`
	bed.Launch(t, bed.Command("sh", "-c", line, bed.Binary(t), dir)).Wait().Silent(0)
	if l := bed.Run(t, "status", "--json", "--dir", dir).Lock("idle"); !strings.HasSuffix(l.Errors, "\n100000\n") {
		t.Errorf("status shows %+v", l)
	}
}
