package conformance

import (
	"os"
	"slices"
	"testing"

	"runlock/internal/test/bed"
)

// conformWithBareMySQL adds MySQL without --state-db, which stores nothing of a holder.
func conformWithBareMySQL(t *testing.T, test func(*site)) {
	t.Run("bare-mysql", func(t *testing.T) {
		t.Parallel()
		test(newSite(t, func(s *site) {
			s.hosts = [][]string{{"--mysql", bed.SharedServer(s).Account(s, "").URL()}}
		}))
	})
	conform(t, test)
}

// startIn starts a run with a derived name, as after cd in a shell.
func (s *site) startIn(dir string, args ...string) *bed.Process {
	cmd := bed.Command(slices.Concat([]string{s.binary}, s.backend(), args)...)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "PWD="+dir)
	return bed.Launch(s, cmd)
}

// newDirWith returns a directory whose script runs the given line.
func newDirWith(t testing.TB, script, line string) string {
	dir := bed.Dir(t)
	bed.Write(t, dir+"/"+script, line)
	return dir
}

func TestSameLineInAnotherDirectoryTakesItsTurn(t *testing.T) {
	conformWithBareMySQL(t, func(s *site) {
		for _, line := range [][]string{{"sh", s.name}, {"/bin/sh", s.name}, {"-c", "/bin/true; sh ${0+}" + s.name}} {
			job := bed.NewJob(s, bed.Simple)
			shop, blog := newDirWith(s, s.name, job.Line()), newDirWith(s, s.name, job.Witness())
			holder := job.AwaitStart(s.startIn(shop, line...))
			s.startIn(shop, line...).Wait().Silent(0)
			next := s.startIn(blog, append([]string{"-v"}, line...)...)
			next.AwaitStderr("waiting for lock")
			job.Release()
			holder.Wait().Silent(0)
			next.Wait().RanAlone()
		}
	})
}

func TestSitesThatStartTogetherBothRun(t *testing.T) {
	conformWithBareMySQL(t, func(s *site) {
		sites := []string{newDirWith(s, s.name, "echo ran"), newDirWith(s, s.name, "echo ran")}
		for range 5 {
			if ran := s.race(2, func(i int) *bed.Process { return s.startIn(sites[i], "sh", s.name) }); ran != 2 {
				s.Fatalf("%d of 2 ran", ran)
			}
		}
	})
}

func TestSameJobIsSkippedFromAnyDirectory(t *testing.T) {
	conformWithBareMySQL(t, func(s *site) {
		job := bed.NewJob(s, bed.Simple)
		fullPaths := []string{"/bin/sh", newDirWith(s, "job", job.Line()) + "/job"}
		job.AwaitStart(s.startIn(bed.Dir(s), fullPaths...))
		s.startIn(bed.Dir(s), fullPaths...).Wait().Silent(0)

		job = bed.NewJob(s, bed.Simple)
		ownDir := []string{"-c", "cd " + newDirWith(s, "job", job.Line()) + " && sh job"}
		job.AwaitStart(s.startIn(bed.Dir(s), ownDir...))
		s.startIn(bed.Dir(s), ownDir...).Wait().Silent(0)

		// A deploy moves the link while the job runs.
		job, current := bed.NewJob(s, bed.Simple), bed.Dir(s)+"/current"
		old := newDirWith(s, s.name, job.Line())
		bed.Must(s, os.Symlink(old, current))
		job.AwaitStart(s.startIn(current, "sh", s.name))
		s.startIn(old, "sh", s.name).Wait().Silent(0)
		bed.Must(s, os.Remove(current))
		bed.Must(s, os.Symlink(newDirWith(s, s.name, "echo ran"), current))
		s.startIn(current, "sh", s.name).Wait().Silent(0)
	})
}

func TestWindowThatAnotherDirectoryHasUsed(t *testing.T) {
	conform(t, func(s *site) {
		shop, blog := newDirWith(s, "job", "echo ran"), newDirWith(s, "job", "echo ran")
		line := []string{"-q", "-E", "0", "--once-per", century, "sh", "job"}
		s.startIn(shop, line...).Wait().Printed("ran\n")
		s.startIn(blog, line...).Wait().Complained(125, shop, "with -n")
		s.startIn(shop, line...).Wait().Silent(0)

		line = []string{"--once-per", century, "/bin/sh", shop + "/job"}
		s.startIn(shop, line...).Wait().Printed("ran\n")
		s.startIn(blog, line...).Wait().Silent(0)
	})
}
