package conformance

import (
	"slices"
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
