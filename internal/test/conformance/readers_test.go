//go:build linux || windows

package conformance

import (
	"slices"
	"testing"

	"runlock/internal/test/bed"
)

func (s *site) pastRuns() []bed.Lock {
	s.Helper()
	return s.subcommand("status", "--json", "--history", s.name).Exited(0).Locks()
}

func TestReadersRunTogetherAndNeverBesideAWriter(t *testing.T) {
	conform(t, func(s *site) {
		first, firstJob := s.hold(bed.Simple, "-s", "--label", "first")
		second, secondJob := s.hold(bed.Simple+"; exit 3", "--shared")
		s.run("-s", "echo", "ran").Printed("ran\n")
		s.run("echo", "ran").Silent(0)
		s.run("-w", "0.2", "echo", "ran").Complained(121, `label "first"`, "and 1 more")
		running := slices.DeleteFunc(s.status().Exited(0).Locks(), func(l bed.Lock) bool { return !l.Held })
		if len(running) != 2 || !running[0].Shared || running[0].Slot != 1 || running[0].Label != "first" || !running[1].Shared {
			s.Errorf("status shows %+v", running)
		}
		s.run("--forget").Complained(125, "is held")

		firstJob.Release()
		first.Wait().Silent(0)
		s.run("echo", "ran").Silent(0)
		secondJob.Release()
		second.Wait().Silent(3)
		if runs := s.pastRuns(); len(runs) != 3 || *runs[0].Exit != 3 || !runs[0].Shared {
			s.Errorf("the history has %+v", runs)
		}

		writer, job := s.hold(bed.Simple)
		s.run("-s", "echo", "ran").Silent(0)
		reader := s.queue("-s", "echo", "ran")
		job.Release()
		writer.Wait().Silent(0)
		if got := reader.Wait().Exited(0).Stdout; got != "ran\n" {
			s.Errorf("the reader printed %q", got)
		}
		s.run("--forget").Silent(0)
		s.subcommand("status", "--json").Printed("[]\n")
	})
}

func TestWaitingWriterHoldsBackLaterReaders(t *testing.T) {
	conform(t, func(s *site) {
		first, job := s.hold(bed.Simple, "-s", "--label", "0")
		writer := s.queue("--label", "1", "true")
		s.run("-s", "-v", "echo", "ran").Complained(0, "skipped", "1 waiting ahead")
		reader := s.queue("-s", "--label", "2", "true")
		if waiting := s.status().Locks()[0].Waiting; len(waiting) != 2 || waiting[0].Shared || !waiting[1].Shared {
			s.Errorf("status shows the waiters %+v", waiting)
		}
		job.Release()
		for _, run := range []*bed.Process{first, writer, reader} {
			run.Wait().Exited(0)
		}
		for i, run := range s.pastRuns() {
			if want := []string{"2", "1", "0"}[i]; run.Label != want {
				s.Errorf("run %s came in place of %s", run.Label, want)
			}
		}
	})
}

func TestStopAndReplaceEndEveryReader(t *testing.T) {
	conform(t, func(s *site) {
		for _, end := range []func(){
			func() { s.subcommand("stop", s.name).Silent(0) },
			func() { s.run("--replace", "echo", "ran").Printed("ran\n") },
		} {
			first, _ := s.hold(bed.Simple, "-s")
			second, _ := s.hold(bed.Simple, "-s")
			end()
			first.Wait().Complained(123, "stopping the job")
			second.Wait().Complained(123, "stopping the job")
		}
	})
}

func TestNameHasSlotsOrReaders(t *testing.T) {
	conform(t, func(s *site) {
		reader, job := s.hold(bed.Simple, "-s")
		s.run("--slots", "2", "-q", "-E", "0", "true").Complained(125, "--slots", "shared")
		job.Release()
		reader.Wait().Silent(0)

		first, job := s.hold(bed.Simple, "--slots", "2")
		s.run("-s", "-q", "-E", "0", "true").Complained(125, "--slots", "shared")
		s.hold(bed.Simple, "--slots", "2")
		job.Release()
		first.Wait().Silent(0)
		s.run("-s", "-q", "-E", "0", "true").Complained(125, "--slots", "shared")
	})
}

func TestReplacerHoldsBackNewReaders(t *testing.T) {
	conform(t, func(s *site) {
		reader, job := s.hold(bed.Stubborn, "-s", "--grace", "1h")
		replacer := s.start("--replace", "-v", "true")
		replacer.AwaitStderr("taking over")
		s.run("-s", "-E", "9", "true").Silent(9)
		job.Release()
		reader.Wait()
		replacer.Wait().Exited(0)
	})
}

func TestWaitingReaderIsNoWaitingWriterOfTheSameJob(t *testing.T) {
	conform(t, func(s *site) {
		s.hold(bed.Simple)
		s.queue("-s", "true")
		s.queue("--max-waiting", "1", "true")
		s.run("-w", "forever", "--max-waiting", "1", "-E", "9", "true").Silent(9)
	})
}

func TestReaderHidesNoFailedWriter(t *testing.T) {
	conform(t, func(s *site) {
		s.run("--keep-errors", "-c", "echo no space>&2&& exit 3").Exited(3)
		s.run("-s", "true").Silent(0)
		s.verdict(1, "it said: no space")
		s.run("-s", "false").Silent(1)
		s.check(1, nil, "exit 1")
		s.run("-s", "true").Silent(0)
		s.check(1, nil, "exit 3")
		s.run("-s", "false").Silent(1)
		s.run("true").Silent(0)
		s.verdict(0)
		s.run("-s", "false").Silent(1)
		s.run("-s", "true").Silent(0)
		s.verdict(0)
	})
}

func TestReaderMeetsOnlyAnExpectationOfReaders(t *testing.T) {
	conform(t, func(s *site) {
		s.run("--register", "--expect-every", "1h", "true").Exited(0)
		s.run("-s", "true").Silent(0)
		if got := s.status().Locks()[0]; !got.LastSuccess.IsZero() {
			s.Errorf("a reader's success counts for the writer: %+v", got)
		}
		s.run("-s", "--expect-every", "1h", "true").Silent(0)
		if got := s.status().Locks()[0]; got.LastSuccess.IsZero() {
			s.Errorf("a reader's success does not count for the readers: %+v", got)
		}
	})
}
