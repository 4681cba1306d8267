//go:build linux

package backends

import (
	"fmt"
	"testing"
	"time"

	bed "runlock/internal/testbed"
)

// century is a window that no test crosses the end of.
const century = "36500d"

// withClock builds a runlock whose wall clock is the given Go expression.
func withClock(t *testing.T, expression string) string {
	return bed.Mutant(t, "guard/clock.go", "time.Now()", expression)
}

func (s *site) startWith(binary string, args ...string) *bed.Process {
	return bed.Launch(s, bed.Command(append([]string{binary}, s.args(args...)...)...))
}

func TestOncePerRunsOneOfTwelve(t *testing.T) {
	// Clocks that stand some seconds apart, just after the hour.
	var hosts []string
	for _, second := range []int{0, 3, 9} {
		hosts = append(hosts, withClock(t, fmt.Sprintf("time.Date(2030, 1, 1, 12, 0, %d, 0, time.UTC)", second)))
	}
	lagging := withClock(t, "time.Date(2030, 1, 1, 11, 59, 58, 0, time.UTC)")
	nextHour := withClock(t, "time.Date(2030, 1, 1, 13, 0, 0, 0, time.UTC)")
	conformAlone(t, func(s *site) {
		args := []string{"--once-per", "1h", "echo", "ran"}
		if ran := s.race(12, func(i int) *bed.Process { return s.startWith(hosts[i%len(hosts)], args...) }); ran != 1 {
			s.Errorf("%d of 12 ran", ran)
		}
		s.startWith(lagging, args...).Wait().Silent(0)
		s.startWith(hosts[0], args...).Wait().Silent(0)
		s.startWith(nextHour, args...).Wait().Printed("ran\n")
	})
}

func TestFarOffClockDoesNotBlockOthers(t *testing.T) {
	future := withClock(t, fmt.Sprintf("time.Now().Add(%d)", 400*24*time.Hour))
	conform(t, func(s *site) {
		s.startWith(future, "--once-per", "1d", "echo", "ran").Wait().Printed("ran\n")
		s.run("--once-per", "1d", "echo", "ran").Printed("ran\n")
	})
}

func TestWhatUsesTheWindow(t *testing.T) {
	conform(t, func(s *site) {
		s.run("echo", "ran").Printed("ran\n")
		s.run("--once-per", century, "no-such-program").Exited(127)
		s.run("--once-per", century, "/").Exited(126)
		s.run("--once-per", century, "-c", "exit 3").Silent(3)
		s.run("--once-per", century, "-E", "8", "echo", "ran").Silent(8)
		if got := s.status().Lock("idle"); *got.Exit != 3 {
			s.Errorf("a skip changed the record: %+v", got)
		}
		s.run("echo", "ran").Printed("ran\n")
		s.run("--once-per", century, "echo", "ran").Silent(0)
	})
}

func TestCrashedRunHasUsedItsWindow(t *testing.T) {
	conform(t, func(s *site) {
		s.run("--once-per", century, "--lease", "3s", "-c", "kill -KILL $PPID; exec sleep 600").Exited(-1)
		s.run("--once-per", century, "-w", "60", "echo", "ran").Silent(0)
	})
}

func TestReplaceSparesTheRunOfItsOwnWindow(t *testing.T) {
	conform(t, func(s *site) {
		first, job := s.hold(bed.Simple, "--once-per", century)
		s.run("--once-per", century, "--replace", "echo", "ran").Silent(0)
		job.Release()
		first.Wait().Silent(0)
	})
}
