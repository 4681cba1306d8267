//go:build linux || windows

package conformance

import (
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

// beside returns another name in the same place.
func (s *site) beside(suffix string) *site {
	other := *s
	other.name += suffix
	return &other
}

func TestJobStartsWithAllItsLocksOrNone(t *testing.T) {
	conform(t, func(s *site) {
		db := s.beside("-db")
		index := []string{"--once-per", century, "--with-shared", db.name}
		backup, job := db.hold(bed.Simple)
		log := bed.Dir(s) + "/log"
		s.run(append(index, "--log", log, "-v", "echo", "ran")...).Complained(0, `skipped: lock "`+db.name+`" is held by`)
		if got := bed.Read(log); !strings.Contains(got, `"with":"`+db.name+`"`) {
			s.Errorf("the log has %s", got)
		}
		s.run(append(index, "-w", "0.3", "echo", "ran")...).Complained(121, db.name)

		waiter := s.queue(append(index, "echo", "ran")...)
		s.run("echo", "free").Printed("free\n") // the waiter does not hold its own lock
		if waiting := db.status().Lock("running").Waiting; len(waiting) != 1 || waiting[0].For != s.name {
			s.Errorf("status shows the waiters %+v", waiting)
		}
		db.run("--pause", "1h").Silent(0)
		job.Release()
		backup.Wait().Silent(0)
		waiter.AwaitStderr("paused until")
		s.run(append(index, "-v", "echo", "ran")...).Complained(0, `lock "`+db.name+`" is paused`)
		db.run("--resume").Silent(0)
		if got := waiter.Wait().Exited(0).Stdout; got != "ran\n" {
			s.Errorf("the waiter printed %q", got)
		}

		db.hold(bed.Simple)
		s.run(append(index, "-w", "forever", "-v", "echo", "ran")...).Complained(0, "already ran")
	})
}

func TestGuestShowsAndLeavesNoVerdict(t *testing.T) {
	conform(t, func(s *site) {
		db, mail := s.beside("-db"), s.beside("-mail")
		db.run("--once-per", century, "--label", "own", "true").Silent(0)
		run, job := s.hold(bed.Simple+"; exit 4", "--with", db.name, "--with-shared", mail.name)
		db.run("-s", "echo", "ran").Silent(0)
		mail.run("echo", "ran").Silent(0)
		if l := db.status().Lock("running"); l.For != s.name || l.Runs != 1 {
			s.Errorf("status shows %+v", l)
		}
		if l := mail.status().Lock("running"); l.For != s.name || !l.Shared {
			s.Errorf("status shows %+v", l)
		}
		job.Release()
		run.Wait().Silent(4)

		if l := db.status().Lock("idle"); l.Verdict != "OK" || l.Runs != 1 || l.Label != "own" || *l.Exit != 0 {
			s.Errorf("status shows %+v", l)
		}
		mail.subcommand("status", "--check", mail.name).Exited(0)
		s.subcommand("status", "--check", s.name).Exited(1)
		db.run("--once-per", century, "echo", "again").Silent(0)
		db.run("true").Silent(0)
		if runs := db.pastRuns(); len(runs) != 2 {
			s.Errorf("the history has %+v", runs)
		}
	})
}

func TestStopOfAnyLockEndsTheJob(t *testing.T) {
	conform(t, func(s *site) {
		db := s.beside("-db")
		for _, flag := range []string{"--with", "--with-shared"} {
			run, job := s.hold(bed.Simple, flag, db.name)
			db.subcommand("stop", db.name).Silent(0)
			if job.Alive() {
				s.Error("the job is still running")
			}
			run.Wait().Complained(123, "runlock stop")
		}
	})
}

func TestRunCannotNeedALockTwice(t *testing.T) {
	conform(t, func(s *site) {
		s.run("--with", s.name, "true").Complained(125, "named twice")
		s.run("--with", "db", "--with-shared", "DB", "true").Complained(125, "one lock")
	})
}
