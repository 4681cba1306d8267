package conformance

import (
	"syscall"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

func TestLockIsFreeAfterEveryEnding(t *testing.T) {
	conform(t, func(s *site) {
		for status, args := range map[int][]string{
			0: {"true"}, 7: {"-c", "exit 7"}, 124: {"--max-time", "10ms", "sleep", "600"},
			126: {"/"}, 127: {"no-such-program"}, 137: {"-c", "kill -KILL $$"},
		} {
			s.run(args...).Exited(status)
			s.run("echo", "ran").Printed("ran\n")
		}
	})
}

func TestSlow_CounterRaceIsExact(t *testing.T) {
	conformAlone(t, func(s *site) { s.raceForACounter(400) })
}

func TestSignalEndsAWait(t *testing.T) {
	conform(t, func(s *site) {
		s.hold(bed.Simple)
		for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGQUIT} {
			waiter := s.queue("echo", "ran")
			waiter.Signal(sig)
			if result := waiter.Wait(); sig == syscall.SIGTERM {
				result.DiedOf(sig).Hides("ran\n")
			} else {
				result.Exited(128 + int(sig)).Hides("ran\n")
			}
		}
	})
}

func TestLockOutlastsTheRestOfAKilledJob(t *testing.T) {
	conform(t, func(s *site) {
		first, job := s.hold(bed.Stubborn, "--grace", "0.5")
		waiter := s.queue("-c", job.Witness())
		bed.Must(s, syscall.Kill(job.PIDs()[0], syscall.SIGKILL))
		waiter.Wait().RanAlone()
		first.Wait().Silent(137)
	})
}

func TestDaemonLivesOnWithoutTheLock(t *testing.T) {
	conform(t, func(s *site) {
		job := bed.NewJob(s, `(ready; block) & until [ -e ready ]; do sleep 0.01; done`)
		s.run(job.After()...).Silent(0)
		s.run("echo", "ran").Printed("ran\n")
		if !job.Alive() {
			s.Error("the daemon was killed")
		}
	})
}

func TestLongJobKeepsItsLock(t *testing.T) {
	conform(t, func(s *site) {
		first, job := s.hold(bed.Simple, "--lease", "3s")
		s.run("-w", "10s", "-E", "9", "echo", "ran").Silent(9)
		job.Release()
		first.Wait().Silent(0)
	})
}

func TestMinHoldKeepsTheLock(t *testing.T) {
	conform(t, func(s *site) {
		first := s.start("-v", "--min-hold", "1h", "-c", "exit 3")
		first.AwaitStderr("keeping lock")
		s.run("echo", "ran").Silent(0)
		first.Signal(syscall.SIGTERM)
		first.Wait().Exited(3)

		begun := time.Now()
		s.run("--min-hold", "0.5", "echo", "ran").Printed("ran\n")
		if held := time.Since(begun); held < 500*time.Millisecond {
			s.Errorf("it left after %v", held)
		}
	})
}
