package conformance

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

// overlap has another run come and go while the holder is frozen and its lock is gone.
func (s *site) overlap(holder *bed.Process) {
	holder.Freeze()
	s.breakLock()
	s.run("-w", "60", "echo", "ran").Printed("ran\n")
}

func TestOverlapIsReportedAlthoughTheJobHasEnded(t *testing.T) {
	conform(t, func(s *site) {
		log := bed.Dir(s) + "/log"
		first, job := s.hold(bed.Simple, "--log", log)
		s.overlap(first)
		job.Release()
		job.AwaitEnd()
		first.Signal(syscall.SIGCONT)
		first.Wait().Complained(123, "lost lock")
		if got := bed.Read(log); !strings.Contains(got, `"event":"lost"`) || !strings.Contains(got, `"reason":"lost"`) {
			s.Errorf("the log has %s", got)
		}
	})
}

func TestOverlapIsReportedAlthoughTheLockIsFreeAgain(t *testing.T) {
	conform(t, func(s *site) {
		first, _ := s.hold(bed.Simple)
		s.overlap(first)
		first.Signal(syscall.SIGCONT)
		first.Wait().Complained(123, "lost lock")
	})
}

func TestSuspendedRunlockIsKilledBeforeItsLeaseEnds(t *testing.T) {
	conformWithBareMySQL(t, func(s *site) {
		if s.flag() == "--dir" {
			s.Skip("its lock has no lease")
		}
		first, job := s.hold(bed.Stubborn)
		first.Freeze()
		s.run("-w", "60", "-c", job.Witness()).RanAlone()
		first.Wait().DiedOf(syscall.SIGKILL)
	})
}

func TestJobIsKilledAtOnceBesideAnotherHolder(t *testing.T) {
	conform(t, func(s *site) {
		first, job := s.hold(bed.Stubborn, "--lease", "1h", "--grace", "1h")
		first.Freeze()
		s.breakLock()
		s.hold(bed.Simple, "-w", "60")
		first.Signal(syscall.SIGCONT)
		first.Wait().Complained(123, "lost lock")
		job.AwaitEnd()
	})
}

func TestSharedDirThatFailsForAWhileStopsNoJob(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	holder, job := bed.Hold(t, bed.Simple, "--shared-dir", dir, "-n", "job", "--lease", "12s")
	bed.Must(t, os.Rename(dir, dir+".away"))
	time.Sleep(3 * time.Second) // the outage itself, which is longer than a heartbeat
	bed.Must(t, os.Rename(dir+".away", dir))
	bed.Run(t, "--shared-dir", dir, "-n", "job", "-w", "1", "-E", "9", "true").Silent(9)
	job.Release()
	holder.Wait().Silent(0)
}

func TestSharedDirThatKeepsFailingStopsTheJob(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	holder, _ := bed.Hold(t, bed.Simple, "--shared-dir", dir, "-n", "job", "--lease", lease)
	bed.Must(t, os.Rename(dir, dir+".away"))
	holder.Wait().Complained(123, "could not be renewed", "no such file")
}
