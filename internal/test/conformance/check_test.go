//go:build linux || windows

package conformance

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"runlock/backends"
	"runlock/internal/test/bed"
)

// check requires an exit status, and a summary line that is followed by lines with the given parts.
func (s *site) check(status int, args []string, lines ...string) {
	s.Helper()
	s.requireVerdict(s.subcommand("status", append([]string{"--check"}, args...)...), status, lines...)
}

func (s *site) requireVerdict(result bed.Result, status int, lines ...string) {
	s.Helper()
	result.Exited(status)
	got := strings.Split(strings.TrimSuffix(result.Stdout, "\n"), "\n")
	want := append([]string{"RUNLOCK " + []string{"OK", "WARNING", "CRITICAL", "UNKNOWN"}[status] + " - "}, lines...)
	for i := range want {
		if len(got) != len(want) || !strings.Contains(got[i], want[i]) || result.Stderr != "" || strings.ContainsAny(got[i], "|\x1b") {
			s.Fatalf("the check printed %+v, want %q", result, want)
		}
	}
}

// verdict is check for all locks, and requires that the metrics say the same of the whole and of the site's name.
func (s *site) verdict(status int, lines ...string) {
	s.Helper()
	s.check(status, nil, lines...)
	s.requireMetrics(nil, fmt.Sprint("check_status ", status), fmt.Sprintf("status{name=%q} %d", s.name, status))
}

// requireMetrics takes whole lines, without their "runlock_".
func (s *site) requireMetrics(args []string, lines ...string) bed.Result {
	s.Helper()
	result := s.subcommand("status", append([]string{"--prometheus"}, args...)...).Exited(0)
	for _, line := range lines {
		if !strings.Contains(result.Stdout, "\nrunlock_"+line+"\n") {
			s.Fatalf("no %q in\n%s", line, result.Stdout)
		}
	}
	return result
}

func TestCheck(t *testing.T) {
	conform(t, func(s *site) {
		s.check(2, []string{s.name}, "never seen")
		s.run("--expect-every", "1h", "true").Silent(0)
		s.check(0, nil)
		s.check(2, []string{"--expect-every", "1ms"}, "no success for")
		s.run("false").Silent(1)
		s.check(1, nil, "exit 1")
		s.run("--expect-every", "1ms", "--alert-after", "1ms", "true").Silent(0)
		s.run("true").Silent(0) // keeps what is stored
		s.check(2, nil, "expected every 1ms")
		s.check(0, []string{"--expect-every", "1h"})

		s.run("--pause", "1h", "--host", "elsewhere", "-q").Silent(0)
		s.check(2, nil, "no success for", "paused on elsewhere")
		s.run("--pause", "1h", "--reason", "a|b\n\x1b[2J").Silent(0)
		s.check(0, nil, "PAUSED", `a\x7cb\n\x1b[2J`)
		s.run("--resume").Silent(0)

		first, job := s.hold(bed.Simple, "--expect-every", "never")
		s.check(2, nil, "longer than 1ms")
		s.check(0, []string{"--alert-after", "1h"})
		job.Release()
		first.Wait()
		s.crash()
		s.check(1, nil, "no end recorded")
		s.ageFormat()
		s.check(3, nil, "upgrade runlock")
		s.check(3, []string{"--no-such-flag"})
	})
}

func TestJobThatNeverSucceededIsLate(t *testing.T) {
	conform(t, func(s *site) {
		s.run("--expect-every", "1ms", "false").Silent(1)
		s.check(2, nil, "no success for", "failed")
		s.check(1, []string{"--expect-every", "1h"}, "failed")
	})
}

func TestJobThatOnlyEverSkipsIsLate(t *testing.T) {
	conform(t, func(s *site) {
		bed.Run(s, append(s.backend(), "--pause", "1h", "--all")...).Silent(0)
		s.run("--expect-every", "1ms", "echo", "ran").Silent(0)
		bed.Run(s, append(s.backend(), "--resume", "--all")...).Silent(0)
		s.check(2, nil, s.name+": no success for")
	})
}

func TestCheckOfNoLockIsUnknown(t *testing.T) {
	conform(t, func(s *site) {
		s.check(3, nil)
		if got := s.requireMetrics(nil, "check_status 3").Stderr; !strings.Contains(got, "found no lock") {
			s.Errorf("stderr has %q", got)
		}
	})
}

func TestCheckNamesAFailureWhileTheNextRunGoesOn(t *testing.T) {
	host, err := os.Hostname()
	bed.Must(t, err)
	conform(t, func(s *site) {
		s.run("-c", "exit 7").Silent(7)
		next, job := s.hold(bed.Simple)
		s.verdict(1, "failed on "+host+", exit 7")
		job.Release()
		next.Wait()
		s.run("true").Silent(0)
		s.verdict(0)
	})
}

func TestCheckDoubtsADamagedNoteUntilItIsMended(t *testing.T) {
	conform(t, func(s *site) {
		remains := []string{`{"format":1,`, ""}
		for _, rest := range remains {
			s.run("--expect-every", "1ms", "true").Silent(0)
			s.check(2, nil, "no success for")
			s.setNote(backends.HistoryNote, rest)
			s.verdict(3, "history is damaged")
		}
		s.run("--expect-at", "@yearly", "true").Silent(0)
		s.verdict(0)

		for _, rest := range remains {
			s.setNote(backends.ScheduleNote, rest)
			s.verdict(3, "schedule is damaged")
			s.run("--expect-at", "@yearly", "true").Silent(0)
			s.verdict(0)
		}

		s.setNote(backends.PauseNote, `{"format":1,"pau`)
		s.verdict(3, "pauses are damaged")
		s.run("--resume").Exited(0)
		s.verdict(0)
	})
}

func TestCheckSeesACrashAfterASuccessInAnotherSlot(t *testing.T) {
	conform(t, func(s *site) {
		long, _ := s.hold(bed.Simple, "--slots", "2")
		s.run("--slots", "2", "true").Silent(0)
		long.Signal(syscall.SIGKILL)
		bed.Await(s, "the lock to be free", func() bool { return s.status().Status == 1 })
		s.verdict(1, "no end recorded")
		s.run("--slots", "2", "true").Silent(0)
		s.verdict(0)
	})
}

func TestCheckIgnoresAMistypedCommand(t *testing.T) {
	conform(t, func(s *site) {
		s.run("true").Silent(0)
		s.launch(append(s.backend(), "stauts")...).Wait().Complained(127, "stauts")
		s.subcommand("status", "--check").Printed("RUNLOCK OK - 1 lock\n")

		// A job that has a name or an expectation is no slip at a prompt, and nor is one that was seen before.
		s.run("stauts").Exited(127)
		s.launch(append(s.backend(), "--expect-every", "1h", "stauts")...).Wait().Exited(127)
		s.launch(append(s.backend(), "stauts")...).Wait().Exited(127)
		s.check(1, []string{s.name}, "exit 127")
		s.check(1, []string{"--", "stauts"}, "exit 127; 2 runs in a row without success")
	})
}

func TestCheckWarnsOnlyOfTenReplacedRuns(t *testing.T) {
	conform(t, func(s *site) {
		holder, job := s.hold(bed.Simple)
		replace := func(times int) {
			for range times {
				replaced := holder
				holder, job = s.hold(bed.Simple, "--replace")
				replaced.Wait().Exited(123)
			}
		}
		replace(9)
		s.verdict(0)
		replace(1)
		s.verdict(1, "--replace has ended 10 runs in a row")
		s.requireMetrics(nil, fmt.Sprintf("failures_in_a_row{name=%q} 10", s.name))
		job.Release()
		holder.Wait()
		s.run("true").Silent(0)
		s.verdict(0)
	})
}

func TestCheckDoesNotCallAReplacedRunFailed(t *testing.T) {
	conform(t, func(s *site) {
		s.run("false").Silent(1)
		replaced, _ := s.hold(bed.Simple)
		s.hold(bed.Simple, "--replace")
		replaced.Wait().Exited(123)
		s.verdict(1, "exit 1; 2 runs in a row without success")
	})
}

func TestLockWithOnlyAnExpectationIsListed(t *testing.T) {
	conform(t, func(s *site) {
		s.setNote(backends.HistoryNote, `{"format":1,"first":"2020-01-01T00:00:00Z","expect_every_ns":1000}`+"\n")
		s.name += "-scheduled"
		s.setNote(backends.ScheduleNote, `{"format":1,"at":"@daily","zone":"UTC","within_ns":1}`+"\n")
		if locks := s.subcommand("status", "--json").Locks(); len(locks) != 2 {
			s.Errorf("status lists %+v", locks)
		}
		s.subcommand("status", "--check").Exited(2)
	})
}
