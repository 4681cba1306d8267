//go:build linux || windows

package conformance

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"runlock/backends"
	"runlock/internal/test/bed"
)

// history gives each run in a word, newest first.
func (s *site) history() string {
	s.Helper()
	var words []string
	for _, run := range s.subcommand("status", "--history", "--json", s.name).Exited(0).Locks() {
		word := run.State
		if run.Exit != nil {
			word = fmt.Sprint(*run.Exit)
		}
		words = append(words, strings.TrimSuffix(word+":"+run.Reason, ":"))
	}
	return strings.Join(words, " ")
}

// crash returns once the lock is free again.
func (s *site) crash(flags ...string) {
	first, _ := s.hold(bed.Simple, flags...)
	first.Signal(syscall.SIGKILL)
	bed.Await(s, "the lock to be free", func() bool { return s.status().Status == 1 })
}

func TestHistoryHasEveryRunAndWhyItEnded(t *testing.T) {
	conform(t, func(s *site) {
		unknown := s.status().Exited(1)
		if unknown.Lock("idle").Known || !strings.Contains(unknown.Stderr, "was ever seen in") {
			s.Errorf("a name never seen gives %+v", unknown)
		}
		s.run("true").Silent(0)
		s.run("-c", "exit 3").Silent(3)
		s.crash()
		s.crash()
		s.run("--max-time", "0.1", "sleep", "60").Exited(124)
		s.run("./absent").Exited(127)
		stopped, _ := s.hold(bed.Simple)
		s.subcommand("stop", s.name).Exited(0)
		stopped.Wait()
		last, job := s.hold(bed.Simple)
		s.race(20, func(int) *bed.Process { return s.start("echo", "ran") })

		if got, want := s.history(), "running 123:stop 127 124:max-time crashed crashed 3 0"; got != want {
			s.Errorf("the history is %s, want %s", got, want)
		}
		if l := s.status().Lock("running"); !l.Known || l.Runs != 8 || l.Skips != 20 || l.FailuresInARow != 6 || l.LastSuccess.IsZero() || l.LastFailure.Before(l.LastSuccess) {
			s.Errorf("status shows %+v", l)
		}
		if table := s.subcommand("status", "--history").Exited(0).Stdout; strings.Count(table, s.name) != 8 || !strings.Contains(table, "exit 123 (stop, by ") {
			s.Errorf("the table is\n%s", table)
		}
		job.Release()
		last.Wait().Silent(0)
		if l := s.status().Lock("idle"); l.Runs != 8 || l.FailuresInARow != 0 || !l.LastSuccess.Equal(l.Ended) {
			s.Errorf("status shows %+v", l)
		}
	})
}

func TestSlow_HistoryIsBounded(t *testing.T) {
	conform(t, func(s *site) {
		for i := range 103 {
			s.with(bed.StaticBinary(s)).run("-c", fmt.Sprint("exit ", i)).Silent(i)
		}
		if got := strings.Fields(s.history()); len(got) != 100 || got[0] != "102" || got[99] != "3" || s.status().Lock("idle").Runs != 103 {
			s.Errorf("the history is %s", got)
		}
	})
}

func TestDamagedHistoryStopsNoRunAndRepeatsNoWindow(t *testing.T) {
	conform(t, func(s *site) {
		s.run("--once-per", century, "--attempts", "3", "true").Silent(0)
		s.run("false").Silent(1)
		s.setNote("history", "{\"format\":1,\"ru\x00")
		s.run("--once-per", century, "--attempts", "3", "echo", "ran").Silent(0)
		s.run("echo", "ran").Printed("ran\n")
		if got := s.history(); got != "0 1" {
			s.Errorf("the history is %s", got)
		}
		s.setNote("history", `{"format":2}`)
		s.run("echo", "ran").Printed("ran\n")
		s.run("--expect-every", "1h", "true").Complained(0, "status --check", "upgrade")
		s.subcommand("status", "--check").Exited(3)
	})
}

func TestForget(t *testing.T) {
	conform(t, func(s *site) {
		s.run("--forget").Complained(125, "was ever seen")
		first, job := s.hold(bed.Simple, "--once-per", century, "--expect-every", "1ms")
		s.run("--slots", "2", "true").Silent(0)
		s.run("true").Silent(0)
		s.run("--pause", "1h").Silent(0)
		s.run("--forget").Complained(125, "is held")
		job.Release()
		first.Wait()
		s.run("--forget").Silent(0)
		s.subcommand("status", "--json").Printed("[]\n")
		if s.status().Exited(1).Lock("idle").Known {
			s.Error("the lock is still known")
		}
		s.run("--once-per", century, "echo", "ran").Printed("ran\n")
		if l := s.subcommand("status", "--json").Lock("idle"); l.Runs != 1 || l.Skips != 0 {
			s.Errorf("status shows %+v", l)
		}
	})
}

func TestForgetNeverLetsTwoRunsIn(t *testing.T) {
	conform(t, func(s *site) {
		counter := bed.Write(s, bed.Dir(s)+"/counter", "0")
		add := append([]string{"-w", "forever"}, bed.Increment(counter)...)
		// A --forget that loses its race proves nothing, so the rounds go on until enough have won.
		const enough, minRounds, maxRounds = 5, 10, 200
		var runs, forgotten int
		for round := 0; round < minRounds || forgotten < enough; round++ {
			if round == maxRounds {
				s.Fatalf("--forget has worked %d times in %d rounds", forgotten, round)
			}
			var adders, forgetters []*bed.Process
			for range 3 {
				forgetters = append(forgetters, s.start("--forget"))
				adders = append(adders, s.start(add...))
			}
			for i := range adders {
				adders[i].Wait().Silent(0)
				runs++
				if hasForgotten(forgetters[i].Wait()) {
					forgotten++
				}
			}
		}
		if got, want := bed.Read(counter), fmt.Sprintln(runs); got != want {
			s.Errorf("the counter is at %q, want %q", got, want)
		}
	})
}

// hasForgotten requires that a --forget has worked, or has found the lock held or already forgotten.
func hasForgotten(result bed.Result) bool {
	switch {
	case result.Status == 0:
		result.Silent(0)
	case strings.Contains(result.Stderr, "was ever seen"):
		result.Complained(125)
	default:
		result.Complained(125, "is held")
	}
	return result.Status == 0
}

func TestReadsNotesOfFormat1(t *testing.T) {
	conform(t, func(s *site) {
		for _, kind := range []backends.NoteKind{backends.HistoryNote, backends.SkipsNote, backends.PauseNote} {
			s.setNote(kind, bed.Read("testdata/notes1."+string(kind)))
		}
		s.run("echo", "ran").Silent(0)
		s.run("--ignore-pause", "false").Silent(1)
		if l := s.status().Lock("idle"); l.Runs != 3 || l.Skips != 8 || l.FailuresInARow != 2 || l.LastSuccess.Day() != 23 || l.PausedUntil.Year() != 2126 {
			s.Errorf("status shows %+v", l)
		}
		if metrics := s.subcommand("status", "--prometheus").Stdout; s.history() != "1 124:max-time 0" || !strings.Contains(metrics, "} 93600\n") {
			s.Errorf("the history is %s, and the metrics are\n%s", s.history(), metrics)
		}
	})
}
