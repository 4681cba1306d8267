//go:build linux || windows

package conformance

import (
	"strings"
	"testing"
	"time"

	"runlock/backends"
	"runlock/internal/test/bed"
)

func TestRegisteredJobIsOKUntilItIsLate(t *testing.T) {
	conform(t, func(s *site) {
		line := []string{"--register", "--expect-every", "1h", "--once-per", century, "echo", "ran"}
		printed := s.run(line...).Exited(0)
		if !strings.HasPrefix(printed.Stdout, `registered "`+s.name+`"`) || !strings.Contains(printed.Stdout, "due by") || printed.Stderr != "" {
			s.Errorf("it gave %+v", printed)
		}
		l := s.subcommand("status", "--json").Lock("idle")
		if l.Verdict != "OK" || l.Runs+l.Skips != 0 || time.Until(l.SuccessDue).Round(10*time.Minute) != time.Hour {
			s.Errorf("status shows %+v", l)
		}
		bed.Await(s, "the next second", func() bool { return time.Until(l.SuccessDue) < time.Hour-time.Second })
		s.run(line...).Exited(0)
		if again := s.status().Lock("idle"); again.SuccessDue != l.SuccessDue {
			s.Errorf("the due time has moved from %v to %v", l.SuccessDue, again.SuccessDue)
		}
		s.run("--pause", "1h").Silent(0)
		s.run("--resume").Silent(0)
		s.run(line[1:]...).Printed("ran\n") // the window was not used

		s.hold(bed.Simple)
		s.run(line...).Exited(0) // it takes no lock
	})
}

func TestRegisterFailsAsTheRunWould(t *testing.T) {
	conform(t, func(s *site) {
		s.run("--register", "--slots", "2", "--once-per", "day", "true").Complained(125, "--slots")
		s.subcommand("status", "--json").Printed("[]\n")
		s.run("--register", "--expect-every", "1ms", "no-such-program").Exited(127)
		bed.Await(s, "the job to be late", func() bool { return s.subcommand("status", "--check").Status == 2 })
	})
}

func TestFiringBeforeTheRegistrationIsNotDue(t *testing.T) {
	conform(t, func(s *site) {
		before := time.Now()
		s.run("--register", "--expect-at", "*:*:0/10", "--expect-within", "1s", "true").Exited(0)
		if l := s.status().Lock("idle"); l.SuccessDue.Before(before) {
			s.Errorf("a success was due at %v, before the job was known", l.SuccessDue)
		}
	})
}

func TestPauseWaitsForItsJobs(t *testing.T) {
	conform(t, func(s *site) {
		holder, job := s.hold(bed.Simple, "--min-hold", "1h")
		other, otherJob := s.beside("-other").hold(bed.Simple, "-s")
		s.run("--pause", "1h", "-w", "0.2", "-q").Complained(121, s.name, "the pause stands")
		s.run("--pause", "0.2", "-w", "forever", "-q").Complained(121, "has run out")
		s.run("--pause", "1h", "-w", "forever", "-q", "--host", "elsewhere").Silent(0)

		drain := s.launch(append(s.backend(), "--pause", "1h", "--all", "-w", "forever")...)
		drain.AwaitStderr(`"` + s.name + `-other", held by`)
		job.Release()
		s.run("--pause", "1h", "-w", "60", "-q").Silent(0) // the run stays, but its job is over
		if !drain.Running() || !holder.Running() {
			s.Fatal("the drain or the hold has ended early")
		}
		otherJob.Release()
		drain.Wait().Exited(0)
		other.Wait().Silent(0)
	})
}

func TestStatusSaysWhoRanStop(t *testing.T) {
	conform(t, func(s *site) {
		db := s.beside("-db")
		for _, stopped := range []*site{s, db} {
			run, _ := s.hold(bed.Simple, "--with", db.name)
			stopped.subcommand("stop", stopped.name).Silent(0)
			run.Wait().Complained(123, "run by ")
			l := s.status().Lock("idle")
			if l.StoppedBy != l.User+"@"+l.Host {
				s.Errorf("status shows %+v", l)
			}
			s.shows([]string{s.name}, `^Result: +exit 123 \(stop, by .*@`)
		}
	})
}

func TestFirstExpectationCountsFromItsRegistration(t *testing.T) {
	conform(t, func(s *site) {
		s.setNote(backends.HistoryNote, `{"format":1,"first":"2020-01-01T00:00:00Z","registered":true}`+"\n")
		s.setNote(backends.PauseNote, "damaged") // which blocks no run
		s.run("--register", "--expect-every", "1h", "true").Exited(0)
		s.run("--resume").Silent(0)
		s.subcommand("status", "--check").Exited(0)
	})
}

func TestPauseThatEndsDuringItsWaitIsNoDrain(t *testing.T) {
	conform(t, func(s *site) {
		s.hold(bed.Simple)
		drain := s.start("--pause", "1h", "-w", "forever")
		drain.AwaitStderr("waiting for")
		s.run("--resume").Silent(0)
		drain.Wait().Exited(121)
	})
}
