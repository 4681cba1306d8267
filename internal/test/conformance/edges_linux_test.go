package conformance

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

// The pauses aim each signal at another moment of the start. The right result is the same for all.
func TestSlow_EarlySignalCostsNeitherTheWindowNorTheLock(t *testing.T) {
	binary := bed.StaticBinary(t)
	conformAlone(t, func(s *site) {
		signals := []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP}
		base := s.name
		for round := range 60 {
			s.name = fmt.Sprint(base, "-", round)
			first := s.with(binary).start("-v", "--lease", "1h", "--once-per", century, "sleep", "600")
			time.Sleep(time.Duration(round) * 150 * time.Microsecond)
			first.Signal(signals[round%len(signals)])
			stderr := first.Wait().Stderr
			if strings.Contains(stderr, `started "sleep"`) {
				continue
			}
			next := s.with(binary).run("-w", "30", "--once-per", century, "echo", "ran")
			if next.Stdout != "ran\n" {
				s.Fatalf("after a run that said %q, the next one gave %+v", stderr, next)
			}
		}
	})
}

func TestRestoredBackupStopsNoJob(t *testing.T) {
	conform(t, func(s *site) {
		s.run("true").Silent(0)
		restore := s.backUp()
		s.run("true").Silent(0)
		first, job := s.hold(bed.Simple)
		own := s.rawRecord()
		restore()
		bed.Await(s, "the holder to put its record back", func() bool { return s.rawRecord() == own || !first.Running() })
		job.Release()
		first.Wait().Silent(0)
	})
}
