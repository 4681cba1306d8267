package conformance

import (
	"syscall"
	"testing"

	"runlock/internal/test/bed"
)

func TestHistoryTellsOfALostLock(t *testing.T) {
	conform(t, func(s *site) {
		first, _ := s.hold(bed.Simple)
		s.overlap(first)
		first.Signal(syscall.SIGCONT)
		first.Wait().Exited(123)
		s.run("true").Silent(0)
		if got := s.history(); got != "0 0 123:lost" || s.status().Lock("idle").Runs != 3 {
			s.Errorf("the history is %s", got)
		}
	})
}
