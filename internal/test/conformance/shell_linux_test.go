package conformance

import (
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

// inShell returns the command that has a shell run the line, in which "$@" is runlock with the arguments.
func (s *site) inShell(line string, args ...string) []string {
	return slices.Concat([]string{"sh", "-c", line, "sh", s.binary}, s.args(args...))
}

func (s *site) startInShell(line string, args ...string) *bed.Process {
	return bed.Launch(s, bed.Command(s.inShell(line, args...)...))
}

func TestSkipThatEmptiesTheHoldersOutputFails(t *testing.T) {
	conformWithBareMySQL(t, func(s *site) {
		dump := bed.Dir(s) + "/dump"
		bed.HoldWith(s, bed.Simple, s.inShell(`exec "$@" >`+dump)...)
		s.startInShell(`"$@" >`+dump, "-q", "-E", "0", "true").Wait().Complained(125, "-c 'SHELL LINE'")
		for _, harmless := range []string{">>" + dump, ">" + dump + " 2>&1", ">" + dump + ".other", ">/dev/null"} {
			s.startInShell(`"$@" `+harmless, "true").Wait().Silent(0)
		}
		if len(s.abilities) > 0 {
			s.run("--pause", "1h").Silent(0)
			s.startInShell(`"$@" >`+dump, "true").Wait().Complained(125, "-c 'SHELL LINE'")
		}
	})
}

func TestWaiterInCIEndsWithItsParent(t *testing.T) {
	conformWithBareMySQL(t, func(s *site) {
		holder, job := s.hold(bed.Simple)
		startWaiter := func(ci string) (step *bed.Process, log string) {
			log = bed.Dir(s) + "/log"
			step = s.startInShell("CI="+ci+` "$@"; true`, "-v", "-E", "0", "--log", log, "-w", "forever", "true")
			step.AwaitStderr("waiting for lock")
			step.Signal(syscall.SIGKILL)
			return step, log
		}
		cancelled, log := startWaiter("true")
		bed.Await(s, "the waiter to give up", func() bool {
			return strings.Contains(bed.Read(log), `"exit":121`) && strings.Contains(cancelled.Stderr(), "has ended")
		})

		_, log = startWaiter("")
		job.Release()
		holder.Wait().Silent(0)
		bed.Await(s, "the waiter outside CI to run", func() bool { return strings.Contains(bed.Read(log), "finished") })
	})
}

func TestJobIsToldToKeepLVMQuiet(t *testing.T) {
	t.Parallel()
	newSite(t, (*site).inDir).run("-c", "echo $LVM_SUPPRESS_FD_WARNINGS").Printed("1\n")
}

func TestSkipThatHasInheritedTheHoldersOutputIsQuiet(t *testing.T) {
	t.Parallel()
	s, job := newSite(t, (*site).inDir), bed.NewJob(t, bed.Simple)
	out, err := os.Create(bed.Dir(t) + "/out")
	bed.Must(t, err)
	defer func() { _ = out.Close() }()
	_, err = out.WriteString("earlier output of the script\n")
	bed.Must(t, err)
	start := func(args ...string) *bed.Process {
		cmd := bed.Command(append([]string{s.binary}, s.args(args...)...)...)
		cmd.Stdout = out
		return bed.Launch(t, cmd)
	}
	job.AwaitStart(start(job.After()...))
	start("true").Wait().Silent(0)
}

// onNewThread calls f on a thread that then ends, and returns its ID. The end of a thread kills the processes
// that it has started, so it must be one that has served no other test, and none may run meanwhile.
func onNewThread(t *testing.T, f func()) int {
	old, err := os.ReadDir("/proc/self/task")
	bed.Must(t, err)
	found := make(chan int)
	for {
		go func() {
			runtime.LockOSThread()
			thread := syscall.Gettid()
			if slices.ContainsFunc(old, func(e os.DirEntry) bool { return e.Name() == strconv.Itoa(thread) }) {
				found <- 0
				<-t.Context().Done() // so the next goroutine gets another
				runtime.UnlockOSThread()
				return
			}
			defer func() { found <- thread }()
			f()
		}()
		if thread := <-found; thread != 0 {
			return thread
		}
	}
}

func TestWaiterInCIOutlastsItsParentsThread(t *testing.T) {
	s := newSite(t, (*site).inDir)
	_, job := s.hold(bed.Simple)
	cmd := bed.Command(append([]string{s.binary}, s.args("-w", "forever", "true")...)...)
	cmd.Env, cmd.SysProcAttr.Pdeathsig = append(cmd.Env, "CI=true"), 0
	var waiter *bed.Process
	thread := onNewThread(t, func() {
		waiter = bed.Launch(t, cmd)
		waiter.AwaitStderr("waiting for lock")
	})
	bed.Await(t, "the thread to end", func() bool { return !bed.Alive(thread) })
	job.Release()
	waiter.Wait().Exited(0)
}

func TestSkipOfAUsedWindowHasNoHolderToDamage(t *testing.T) {
	conform(t, func(s *site) {
		log := bed.Dir(s) + "/log"
		for range 2 {
			s.startInShell(`"$@" >`+log, "--once-per", century, "true").Wait().Silent(0)
		}
	})
}
