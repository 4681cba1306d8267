package conformance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"runlock/backends"
	"runlock/internal/test/bed"
)

func TestOppositeOrdersDoNotDeadlock(t *testing.T) {
	conform(t, func(s *site) {
		s = s.with(bed.StaticBinary(s))
		other := s.beside("-other")
		counter := bed.Write(s, bed.Dir(s)+"/count", "0\n")
		var runs []*bed.Process
		for range 4 {
			runs = append(runs,
				s.start(slices.Concat(patient, []string{"-w", "forever", "--with", other.name}, bed.Increment(counter))...),
				other.start(slices.Concat(patient, []string{"-w", "forever", "--with-shared", s.name}, bed.Increment(counter))...))
		}
		for _, run := range runs {
			run.Wait().Silent(0)
		}
		if got := bed.Read(counter); got != "8\n" {
			s.Errorf("8 runs counted to %q", got)
		}
	})
}

func TestOfAReaderAndAWriterAtOnceOneRuns(t *testing.T) {
	conform(t, func(s *site) {
		s = s.with(bed.StaticBinary(s))
		mark := bed.Dir(s) + "/working"
		work := fmt.Sprintf("mkdir %s && sleep 0.05 && rmdir %[1]s && echo ran", mark)
		for range 8 {
			ran := s.race(2, func(i int) *bed.Process {
				return s.start(slices.Concat(patient, []string{fmt.Sprint("--shared=", i == 0), "-c", work})...)
			})
			if ran == 0 {
				s.Fatal("both have skipped")
			}
		}
	})
}

func TestSlow_CrowdOfReadersAllRun(t *testing.T) {
	conformAlone(t, func(s *site) {
		s = s.with(bed.StaticBinary(s))
		readers := backends.MaxReaders
		if s.connections != nil {
			readers = 60 // the server has not connections for all
		}
		job := bed.NewJob(s, `note $RUNLOCK_SLOT; linger`)
		var runs []*bed.Process
		for range readers {
			runs = append(runs, s.start(job.After(append(patient, "-s", "-E", "9")...)...))
		}
		bed.Await(s, "all readers to start", func() bool { return len(strings.Fields(job.Notes())) == readers })
		if slots := slices.Compact(slices.Sorted(strings.FieldsSeq(job.Notes()))); len(slots) != readers {
			s.Errorf("they have only %d different slots", len(slots))
		}
		s.run("-E", "9", "true").Silent(9)
		if readers == backends.MaxReaders {
			s.run("-s", "-E", "9", "true").Silent(9)
		}
		for range readers {
			job.Release()
		}
		for _, run := range runs {
			run.Wait().Silent(0)
		}
		if l := s.status().Lock("idle"); l.Runs != readers || l.Verdict != "OK" {
			s.Errorf("status shows %+v", l)
		}
	})
}

func TestSurvivorKeepsAllItsLocksBusy(t *testing.T) {
	conform(t, func(s *site) {
		s = s.with(bed.StaticBinary(s))
		s.hosts = s.hosts[:1]
		db, mail := s.beside("-db"), s.beside("-mail")
		job := leaveSurvivor(s, append([]string{s.binary}, s.args("-s", "--with", db.name, "--with-shared", mail.name)...)...)
		s.run("-w", "4", "-E", "9", "true").Silent(9) // longer than the lease
		db.run("-s", "-E", "9", "true").Silent(9)
		mail.run("-E", "9", "true").Silent(9)
		mail.run("-s", "echo", "ran").Printed("ran\n")
		job.Release()
		db.run("-w", "60", "--with", s.name, "--with", mail.name, "-c", job.Witness()).RanAlone()
	})
}

func TestCrashCountsForAReaderAndNotForAGuest(t *testing.T) {
	conform(t, func(s *site) {
		db := s.beside("-db")
		run, _ := s.hold(bed.Simple, "-s", "--with", db.name, "--lease", "3s")
		run.Signal(syscall.SIGKILL)
		run.Wait()
		bed.Await(s, "the crash to show", func() bool { return s.subcommand("status", "--check", s.name).Status == 1 })
		s.run("-w", "60", "--with", db.name, "true").Silent(0)
		s.subcommand("status", "--check").Exited(0)
		if runs, guests := s.pastRuns(), db.pastRuns(); len(runs) != 2 || len(guests) != 0 {
			s.Errorf("the histories have %+v and %+v", runs, guests)
		}
	})
}

func TestLossOfAFurtherLockEndsTheJob(t *testing.T) {
	for _, flag := range []string{"--with", "--with-shared"} {
		t.Run(flag, func(t *testing.T) {
			conform(t, func(s *site) {
				run, job := s.beside("-own").hold(bed.Simple, flag, s.name, "--lease", "30s")
				run.Signal(syscall.SIGSTOP)
				if flag == "--with" {
					s.breakLock()
				} else {
					s.breakReadersLock()
				}
				s.hold(bed.Simple, "-w", "60")
				run.Signal(syscall.SIGCONT)
				run.Wait().Complained(123, `lost lock "`+s.name+`"`)
				job.AwaitEnd()
			})
		})
	}
}

// breakReadersLock is breakLock for the first reader.
func (s *site) breakReadersLock() {
	switch flag, place := s.hosts[0][0], s.hosts[0][1]; flag {
	case "--dir":
		s.breakLock()
		bed.Must(s, os.Remove(fmt.Sprintf("%s/%s.lock@%d.lock", place, s.name, backends.FirstReader)))
	case "--shared-dir":
		bed.Must(s, os.RemoveAll(fmt.Sprintf("%s/%s.lockdir/%d/held", place, s.name, backends.FirstReader)))
	default:
		s.endLeases()
	}
}

func TestReadersOfTwoLocksDoNotStarveAWriterOfBoth(t *testing.T) {
	conform(t, func(s *site) {
		a, b := s.beside("-a"), s.beside("-b")
		_, onA := a.hold(bed.Simple, "-s")
		_, onB := b.hold(bed.Simple, "-s")
		writer := s.queue("--with", a.name, "--with", b.name, "true")
		onA.Release()
		writer.AwaitStderr(`waiting for lock "` + b.name)
		a.run("-s", "-E", "9", "true").Silent(9)
		onB.Release()
		writer.Wait().Exited(0)
		a.run("-s", "-E", "9", "true").Silent(0)
	})
}

func TestReaderAndRunWithSlotsNeverOverlap(t *testing.T) {
	conform(t, func(s *site) {
		s = s.with(bed.StaticBinary(s))
		work := fmt.Sprintf("mkdir %s/working || exit 9; sleep 0.05; rmdir %[1]s/working", bed.Dir(s))
		for range 10 {
			for _, run := range []*bed.Process{s.start("-s", "-c", work), s.start("--slots", "2", "-c", work)} {
				if got := run.Wait(); got.Status != 0 && got.Status != 125 {
					s.Fatalf("a run gave %+v", got)
				}
			}
		}
	})
}

func TestStopEndsEveryReaderWithoutARecord(t *testing.T) {
	t.Parallel()
	path := bed.Write(t, bed.Dir(t)+"/data", "text")
	first, _ := bed.Hold(t, bed.Simple, "-s", "-n", path)
	second, _ := bed.Hold(t, bed.Simple, "-s", "-n", path)
	bed.Run(t, "-n", path, "--slots", "2", "true").Complained(125, "--slots", "shared")
	bed.Run(t, "stop", path).Exited(0)
	bed.Run(t, "-n", path, "echo", "ran").Printed("ran\n")
	first.Wait().Exited(123)
	second.Wait().Exited(123)
}

func TestNestedReaderPassesAWaitingWriter(t *testing.T) {
	conform(t, func(s *site) {
		inner := s.binary + " " + strings.Join(quoted(s.args()), " ")
		outer, job := s.hold(`ready; block; `+inner+` -s echo ran; `+inner+` -w forever true`, "-s")
		writer := s.queue("true")
		job.Release()
		if got := outer.Wait().Exited(125); got.Stdout != "ran\n" || !strings.Contains(got.Stderr, "the job that called") {
			s.Errorf("the job gave %+v", got)
		}
		writer.Wait().Exited(0)
	})
}

func quoted(words []string) (shell []string) {
	for _, word := range words {
		shell = append(shell, "'"+word+"'")
	}
	return shell
}

func TestInnerSkipIsNoSuccessOfAnOuterRunThatCounts(t *testing.T) {
	conform(t, func(s *site) {
		inner := s.beside("-inner")
		inner.hold(bed.Simple)
		nest := func(outer []string, flags ...string) bed.Result {
			return s.run(slices.Concat(outer, []string{s.binary}, inner.args(flags...), []string{"true"})...)
		}
		nest(nil).Silent(0)
		nest([]string{"--expect-every", "1h"}, "-E", "0").Silent(0)
		nest([]string{"--expect-every", "1h"}, "-q").Complained(121, "--with "+inner.name)
		nest(nil, "-s").Complained(121, "--with-shared "+inner.name) // the expectation is stored
		nest([]string{"--once-per", century}).Complained(121, "--with "+inner.name)
		s.subcommand("status", "--check", s.name).Exited(1)
	})
}

func TestReadersAndFlockShareAFile(t *testing.T) {
	t.Parallel()
	flock := bed.Tool(t, "flock", "util-linux")
	dir := bed.Dir(t)
	for _, path := range []string{dir + "/job.lock", bed.Write(t, dir+"/data", "text"), dir} {
		tryFlock := func(kind string) bed.Result {
			return bed.Launch(t, bed.Command(flock, kind, "-n", path, "true")).Wait()
		}
		reader, job := bed.Hold(t, bed.Simple, "-s", "-n", path)
		tryFlock("-s").Silent(0)
		tryFlock("-x").Silent(1)
		bed.Run(t, "-n", path, "-s", "echo", "ran").Printed("ran\n")
		bed.Launch(t, bed.Command(bed.Binary(t), "status", path)).Wait().Exited(0)
		job.Release()
		reader.Wait().Silent(0)

		other, job := bed.HoldWith(t, bed.Simple, flock, "-s", path)
		bed.Run(t, "-n", path, "-s", "echo", "ran").Printed("ran\n")
		bed.Run(t, "-n", path, "echo", "ran").Silent(0)
		job.Release()
		other.Wait()

		other, job = bed.HoldWith(t, bed.Simple, flock, "-x", path)
		bed.Run(t, "-n", path, "-s", "echo", "ran").Silent(0)
		job.Release()
		other.Wait()
	}
	if bed.Exists(dir + "/data@257.lock") {
		t.Error("a reader has made a file beside one that is not runlock's")
	}
	bed.Run(t, "-s", dir+"/job.lock", "echo", "ran").Complained(126, "runlock -n "+dir+"/job.lock -s -w forever echo ran")
}

func TestReadersOutlastTheirDeletedFile(t *testing.T) {
	t.Parallel()
	path := bed.Dir(t) + "/job.lock"
	reader, job := bed.Hold(t, bed.Simple, "-s", "-n", path)
	bed.Must(t, os.Remove(path))
	bed.Run(t, "-n", path, "echo", "ran").Silent(0)
	bed.Await(t, "the reader to lock a new file", func() bool {
		return bed.Launch(t, bed.Command("flock", "-n", path, "true")).Wait().Status == 1
	})
	job.Release()
	reader.Wait().Silent(0)
}

func TestTwoNamesOfOneFileAreNoSilentSkip(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	bed.Must(t, os.Link(bed.Write(t, dir+"/a.lock", ""), dir+"/b.lock"))
	bed.Run(t, "-n", dir+"/a.lock", "--with", dir+"/b.lock", "true").Complained(125, "two names are one lock")
}

func TestMySQLWithoutStateDBHasNoReaders(t *testing.T) {
	t.Parallel()
	source := bed.SharedServer(t).Account(t, "").URL()
	name := bed.Unique("job")
	bed.Run(t, "--mysql", source, "-s", "true").Complained(125, "--shared", "--state-db")
	bed.Run(t, "--mysql", source, "--with-shared", name, "true").Complained(125, "--with-shared", "--state-db")
	bed.Hold(t, bed.Simple, "--mysql", source, "--with", name)
	bed.Run(t, "--mysql", source, "-n", name, "-E", "9", "true").Silent(9)
}

// The last release knows no readers. Only the kernel keeps its writers out. On a database the reader gives way.
func TestSlow_ReaderBesideTheLastRelease(t *testing.T) {
	conform(t, func(s *site) {
		old := s.with(bed.LastRelease.Binary(s))
		writer, job := old.hold(bed.Simple)
		s.run("-s", "-E", "9", "true").Silent(9)
		s.beside("-own").run("--with", s.name, "-E", "9", "true").Silent(9)
		job.Release()
		writer.Wait().Silent(0)

		s.beside("-own").run("--with", s.name, "false").Silent(1)
		old.subcommand("status", "--check", s.name).Exited(0)

		switch s.hosts[0][0] {
		case "--dir":
			s.hold(bed.Simple, "-s")
			old.run("-E", "9", "true").Silent(9)
		case "--mysql", "--postgres":
			reader, _ := s.hold(bed.Simple, "-s")
			old.hold(bed.Simple)
			reader.Wait().Complained(123, "for itself alone")
		}
	})
}
