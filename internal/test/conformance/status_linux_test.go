package conformance

import (
	"os"
	"slices"
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

func TestSlow_StatusNeverMakesARunSkip(t *testing.T) {
	conformAlone(t, func(s *site) {
		done := bed.Dir(s) + "/done"
		var watchers []*bed.Process
		for range 2 {
			loop := `until [ -e "$0" ]; do "$@"; [ $? -le 1 ] || exit 9; done`
			argv := slices.Concat([]string{"sh", "-c", loop, done, bed.StaticBinary(s), "status", s.name}, s.backend())
			watchers = append(watchers, bed.Launch(s, bed.Command(argv...)))
		}
		for range 100 {
			s.run("-E", "9", "true").Silent(0)
		}
		bed.Write(s, done, "")
		for _, watcher := range watchers {
			result := watcher.Wait().Exited(0)
			result.Hides("crashed")
			if !strings.Contains(result.Stdout, "exit 0") {
				s.Errorf("status never saw a run: %s", result.Stdout)
			}
		}
	})
}

func TestControlCharactersInARecordStayOffTheTerminal(t *testing.T) {
	conform(t, func(s *site) {
		program := bed.Dir(s) + "/\x1b]0;title\a\u009b2J\u202e\n"
		bed.Must(s, os.Symlink("/bin/sh", program))
		job := bed.NewJob(s, bed.Simple)
		job.AwaitStart(s.start(program, job.After()[1]))
		if got := s.status().Lock("running").Program; got != program {
			s.Errorf("JSON gives the program as %q", got)
		}
		skip := s.run("-v", "true").Complained(0, `\x1b]0;title`)
		for _, output := range []string{skip.Stderr, s.status().Stdout, s.subcommand("status", s.name).Stdout} {
			if strings.ContainsAny(output, "\x1b\a\u009b\u202e") {
				s.Errorf("raw control characters in %q", output)
			}
		}
	})
}

func TestDamagedOrDeletedRecordIsReplaced(t *testing.T) {
	conform(t, func(s *site) {
		s.run("true").Silent(0)
		for _, spoil := range []func(){s.damageRecord, s.deleteRecord} {
			spoil()
			s.status().Exited(1).Lock("idle")
			first, job := s.hold(bed.Simple, "--alert-after", "1h")

			spoil() // under a running job too, which must stay in reach of stop
			bed.Await(s, "the record to be back", func() bool {
				return strings.Contains(s.rawRecord(), s.name) && s.status().Lock("running").Program == "sh"
			})
			job.Release()
			first.Wait().Silent(0)
		}
	})
}

func TestNewerRecordIsLeftAloneAndReported(t *testing.T) {
	conform(t, func(s *site) {
		s.run("true").Silent(0)
		s.ageFormat()
		stored := s.rawRecord()
		s.run("-c", "sleep 1.2; exit 5").Complained(5, "newer format") // long enough for a heartbeat
		s.run("--once-per", "1d", "echo", "ran").Complained(125, "--once-per", "upgrade runlock")
		if result := s.status().Exited(1); !strings.Contains(result.Stderr, "newer format") {
			s.Errorf("status says %q", result.Stderr)
		}
		if now := s.rawRecord(); now != stored {
			s.Errorf("the record went from %q to %q", stored, now)
		}
	})
}
