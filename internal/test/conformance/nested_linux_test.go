package conformance

import (
	"slices"
	"testing"

	"runlock/internal/test/bed"
)

// inner returns the command of a job that calls runlock on the site's lock.
func (s *site) inner(args ...string) []string {
	return append([]string{bed.Binary(s)}, s.args(args...)...)
}

func TestJobThatAsksForItsOwnLock(t *testing.T) {
	conform(t, func(s *site) {
		const own = "held for the job that called"
		s.run(s.inner("echo", "ran")...).Complained(125, own)
		s.run(s.inner("-q", "-E", "0", "echo", "ran")...).Complained(125, own)
		s.run(append([]string{"env", "-i"}, s.inner("/bin/echo", "ran")...)...).Complained(125, own)
		s.run(s.inner("-w", "forever", "echo", "ran")...).Complained(125, own)
		s.run(s.inner("--replace", "echo", "ran")...).Complained(125, own)
		s.run(append([]string{"env", "-i"}, s.inner("-w", "forever", "/bin/echo", "ran")...)...).Complained(125, own)

		other := slices.Concat([]string{bed.Binary(s), "-n", s.name + "-other"}, s.backend())
		s.run(append(other, s.inner("echo", "ran")...)...).Complained(125, own)
		s.run(s.inner("--slots", "2", "-w", "forever", "echo", "ran")...).Printed("ran\n")
	})
}

func TestDaemonOfAnEarlierRunSkipsAndWaitsLikeAnyone(t *testing.T) {
	conform(t, func(s *site) {
		daemon := bed.NewJob(s, `(ready; block; note "skip:$("$@" echo ran 2>&1):$?"; "$@" -w 0.1 true 2>/dev/null; note wait:$?) &`)
		s.run(append(daemon.After(), s.inner()...)...).Silent(0)
		s.hold(bed.Simple)
		daemon.Release()
		daemon.AwaitNotes("skip::0 wait:121")
	})
}
