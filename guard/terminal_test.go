//go:build linux

package guard_test

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

const ctrlC, ctrlZ = "\x03", "\x1a"

// atTerminal types a line in which JOB stands for a job's command, and returns once that has started.
func atTerminal(t *testing.T, line, script string) (*bed.Terminal, *bed.Job) {
	t.Helper()
	t.Parallel()
	term, job := bed.NewTerminal(t), bed.NewJob(t, script)
	term.Type(strings.Replace(line, "JOB", strings.Join(job.After(), " "), 1) + "\n")
	bed.Await(t, "the job to start", job.Started)
	return term, job
}

// holderPID reads the file of the terminal's lock "job".
func holderPID(t *testing.T, term *bed.Terminal) int {
	pid, err := strconv.Atoi(strings.TrimSpace(bed.Read(term.LockDir + "/job.lock")))
	bed.Must(t, err)
	return pid
}

func TestJobReadsTheTerminal(t *testing.T) {
	term, job := atTerminal(t, "runlock JOB", `ready; read a; read b </dev/tty; note $a $b`)
	term.Type("one\ntwo\n")
	job.AwaitNotes("one two")
}

func TestCtrlCArrivesOnce(t *testing.T) {
	term, job := atTerminal(t, "runlock -n job JOB; echo status=$?",
		`trap 'note INT' INT; trap 'note USR1' USR1; ready; linger; exit 5`)
	term.Type(ctrlC)
	job.AwaitNotes("INT")
	// This one takes the same way as a forwarded INT would, behind it.
	bed.Must(t, syscall.Kill(holderPID(t, term), syscall.SIGUSR1))
	job.AwaitNotes("INT USR1")
	job.Release()
	term.Expect("status=5")
}

func TestCtrlCEndsACallingLoop(t *testing.T) {
	term, job := atTerminal(t, `bash -c 'for i in 1 2 3; do runlock JOB; done'`, `note round; `+bed.Family)
	term.Type(ctrlC)
	term.Expect("READY>")
	if job.Notes() != "round" || job.Alive() {
		t.Errorf("the job noted %q; alive: %v", job.Notes(), job.Alive())
	}
}

func TestCtrlZAndFg(t *testing.T) {
	term, job := atTerminal(t, "runlock -n job JOB", `ready; read a; note $a`)
	term.Type(ctrlZ)
	term.Expect("Stopped")
	term.Expect("READY>")
	bed.Await(t, "the job to stop", func() bool { return bed.State(job.PIDs()[0]) == "T" })
	if got := term.Run("runlock -q -n job echo ran"); got != "" {
		t.Errorf("a second run printed %q", got)
	}
	term.Type("fg\n")
	bed.Await(t, "the job to resume", func() bool { return bed.State(job.PIDs()[0]) != "T" })
	term.Type("resumed\n")
	job.AwaitNotes("resumed")
}

func TestJobResumedAfterItsLeaseIsStopped(t *testing.T) {
	dir := bed.Dir(t)
	term, job := atTerminal(t, "runlock -n job --lease 3s --shared-dir "+dir+" JOB", bed.Family)
	term.Type(ctrlZ)
	term.Expect("Stopped")
	bed.Run(t, "-n", "job", "--shared-dir", dir, "-w", "60", "true").Silent(0)
	term.Type("fg; echo status=$?\n")
	term.Expect("lost lock")
	term.Expect("status=123")
	if job.Alive() {
		t.Error("the job outlived its runlock")
	}
}

func TestPagerReadsTheKeyboard(t *testing.T) {
	term, job := atTerminal(t, `runlock JOB | { read page; read key </dev/tty; echo "$page:$key"; }`,
		`echo text; ready; block`)
	term.Type("q\n")
	term.Expect("text:q")
	if !job.Alive() {
		t.Error("the job has ended")
	}
}

func TestStoppingAJobSparesItsPager(t *testing.T) {
	term, job := atTerminal(t, `runlock -n job JOB | { cat; echo pager=$?; }`, bed.Family)
	bed.Run(t, "stop", "--dir", term.LockDir, "job").Silent(0)
	term.Expect("pager=0")
	if job.Alive() {
		t.Error("the job outlived its runlock")
	}
}

func TestKillNineAtATerminal(t *testing.T) {
	term, job := atTerminal(t, "runlock -n job JOB", bed.Stubborn)
	bed.Must(t, syscall.Kill(holderPID(t, term), syscall.SIGKILL))
	job.AwaitEnd()
}

func TestNoticesAreForTerminals(t *testing.T) {
	term, job := atTerminal(t, "runlock -n job JOB &", bed.Simple)
	term.Expect("READY>")
	got := term.Run("runlock -n job echo ran")
	if !strings.HasPrefix(got, `runlock: skipped: lock "job" is held by sh (pid `) || strings.Count(got, "\n") != 1 {
		t.Errorf("a skip printed %q", got)
	}
	for _, line := range []string{
		"runlock -q -n job echo ran",
		"runlock -E 0 -n job echo ran",
		"runlock -n job echo ran 2>&1 | cat",
		"runlock true",
	} {
		if got := term.Run(line); got != "" {
			t.Errorf("%s printed %q", line, got)
		}
	}
	term.Type("runlock -w 1h -n job echo ran\n")
	term.Expect(`runlock: waiting for lock "job", held by sh`)
	job.Release()
	term.Expect("ran\r\n")
}
