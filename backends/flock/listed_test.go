//go:build linux

package flock_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"runlock/backends"
	"runlock/backends/flock"
	"runlock/internal/test/bed"
)

// A listing is a lock directory, and another directory for lock files.
type listing struct {
	*testing.T
	dir, elsewhere string
}

func newListing(t *testing.T) listing {
	t.Parallel()
	return listing{t, bed.Dir(t), bed.Dir(t)}
}

func (l listing) list(path string) {
	l.Helper()
	bed.Must(l, flock.New(l.dir, 0).(backends.Lister).List(l.Context(), path))
}

func (l listing) run(path string, args ...string) bed.Result {
	l.Helper()
	return bed.Run(l, append([]string{"--dir", l.dir, "-n", path}, args...)...)
}

func (l listing) status(args ...string) bed.Result {
	l.Helper()
	return bed.Run(l, append([]string{"status", "--dir", l.dir}, args...)...)
}

// expectLocks takes each as NAME:SLOT.
func (l listing) expectLocks(want ...string) {
	l.Helper()
	var got []string
	for _, lock := range l.status("--json").Locks() {
		got = append(got, fmt.Sprint(lock.Name, ":", lock.Slot))
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		l.Errorf("status lists %q, want %q", got, want)
	}
}

// expectUnknown requires that verdict both by name and for all locks.
func (l listing) expectUnknown(path, cure string) {
	l.Helper()
	for _, args := range [][]string{{"--check", path}, {"--check"}} {
		if got := l.status(args...).Exited(3).Stdout; !strings.Contains(got, cure) {
			l.Errorf("status %q does not say %q: %s", args, cure, got)
		}
	}
}

// The pointer is a stored format.
func TestPathIsListedByThisFile(t *testing.T) {
	l := newListing(t)
	l.list("/srv/x.lock")
	if got := bed.Read(l.dir + "/_srv_x_lock~b1d3939e4aa30e6414d470ad911382f3.listed"); got != "/srv/x.lock\n" {
		t.Errorf("the pointer has %q", got)
	}
}

func TestListedFileIsShownOnceWithItsSlots(t *testing.T) {
	l := newListing(t)
	path := l.elsewhere + "/x.lock"
	link := bed.Dir(t) + "/link"
	bed.Must(t, os.Symlink(l.elsewhere, link))
	first, job := bed.Hold(t, bed.Simple, "-n", path)
	l.run(path, "--slots", "2", "false").Silent(1)
	job.Release()
	first.Wait().Silent(0)
	l.expectLocks()

	l.list(path)
	l.list(l.elsewhere + "//./x.lock")
	l.list(link + "/../" + filepath.Base(l.elsewhere) + "/x.lock")
	l.expectLocks(path+":1", path+":2")
	l.list(link + "/x.lock")
	if got := l.status("--json").Locks(); len(got) != 2 {
		t.Errorf("status lists %+v", got)
	}

	l.run(path, "--forget").Silent(0)
	if left, _ := os.ReadDir(l.dir); len(left) > 0 {
		t.Errorf("--forget has left %v", left)
	}
}

func TestRelativePathIsListedAsAbsolute(t *testing.T) {
	l := listing{t, bed.Dir(t), bed.Dir(t)}
	l.run(l.elsewhere+"/x.lock", "true").Silent(0)
	t.Chdir(l.elsewhere)
	l.list("./x.lock")
	l.expectLocks(l.elsewhere + "/x.lock:1")
}

func TestLockInTheDirectoryNeedsNoPointer(t *testing.T) {
	l := newListing(t)
	l.run("job", "true").Silent(0)
	l.list("job")
	l.list(l.dir + "/job.lock")
	l.expectLocks("job:1")
	if pointers, _ := filepath.Glob(l.dir + "/*.listed"); pointers != nil {
		t.Errorf("there is %q", pointers)
	}
}

func TestForeignFileIsUnknown(t *testing.T) {
	for file, content := range map[string]string{"x.lockfile": "", "x.lock": "data\n"} {
		t.Run(file, func(t *testing.T) {
			const cure = "ends in .lock"
			l := newListing(t)
			path := l.elsewhere + "/" + file
			l.run(path, "true").Silent(0) // which leaves a record beside x.lock
			bed.Write(t, path, content)
			l.run(path, "false").Silent(1)
			l.run(path, "--once-per", "1h", "echo", "ran").Complained(125, cure)
			l.list(path)
			l.expectUnknown(path, cure)
			if got := l.status().Stderr + l.status(path).Stderr; got != "" {
				t.Errorf("status says %q", got)
			}

			holder, job := holdWithFlock(t, path)
			l.expectUnknown(path, cure)
			job.Release()
			holder.Wait()

			l.run(path, "--forget").Silent(0)
			l.expectLocks()
			l.run(path, "--forget").Complained(125, cure)
			if got := bed.Read(path); got != content {
				t.Errorf("the file has %q", got)
			}
		})
	}
}

func TestVanishedFileIsUnknownUntilItRunsOrIsForgotten(t *testing.T) {
	l := newListing(t)
	path := l.elsewhere + "/x.lock"
	l.run(path, "true").Silent(0)
	l.list(path)
	bed.Must(t, os.RemoveAll(l.elsewhere))
	l.expectUnknown(path, "--forget")
	l.run(path, "true").Silent(0)
	l.status("--check").Exited(0)

	bed.Must(t, os.RemoveAll(l.elsewhere))
	bed.Must(t, os.Mkdir(l.elsewhere, 0o755))
	bed.Write(t, path, "") // as systemd-tmpfiles or flock(1) would
	l.expectUnknown(path, "--forget")

	bed.Must(t, os.RemoveAll(l.elsewhere))
	l.run(path, "--forget").Silent(0)
	l.expectLocks()
}

func TestDamagedPointerIsUnknownUntilItIsWrittenAgain(t *testing.T) {
	l := newListing(t)
	path := l.elsewhere + "/x.lock"
	l.run(path, "true").Silent(0)
	for _, damage := range []string{"", path[:len(path)-1] + "\n", strings.Repeat("x", 500)} {
		l.list(path)
		l.status("--check").Exited(0)
		pointers, _ := filepath.Glob(l.dir + "/*.listed")
		bed.Write(t, pointers[0], damage)
		l.status("--check").Exited(3)
	}
}

// giveAway makes files those of uid 33.
func (l listing) giveAway(pattern string) {
	l.Helper()
	paths, _ := filepath.Glob(pattern)
	for _, path := range paths {
		bed.Must(l, os.Chown(path, 33, 33))
	}
}

func TestOtherUsersPointerInAnOpenDirectoryIsNotFollowed(t *testing.T) {
	l := newListing(t)
	bed.NeedNamespaces(t)
	path := l.elsewhere + "/x.lock"
	l.run(path, "true").Silent(0)
	l.list(path)
	l.giveAway(l.elsewhere + "/*")
	l.giveAway(l.dir + "/*")
	l.status("--check").Exited(0)
	bed.Must(t, os.Chmod(l.dir, 0o777|os.ModeSticky))
	l.status("--check").Exited(3).Hides(path)
}

func TestRootFollowsAUsersPointerOnlyToThatUsersFiles(t *testing.T) {
	l := newListing(t)
	bed.NeedNamespaces(t)
	path := l.elsewhere + "/x.lock"
	l.list(path)
	l.giveAway(l.dir + "/*")
	missing := l.status("--check").Exited(3).Stdout

	l.run(path, "uname").Exited(0)
	if got := l.status("--check").Exited(3).Stdout; got != missing {
		t.Errorf("root's file shows as\n%s\nand a missing one as\n%s", got, missing)
	}
	for _, file := range []string{path, path + ".history"} {
		l.status("--json").Hides("uname")
		l.status("--json", "--history").Hides("uname")
		l.status("--check").Exited(3)
		l.giveAway(file)
	}
	l.status("--check").Exited(3)
	l.giveAway(path + ".runlock")
	l.status("--check").Exited(0)
	l.expectLocks(path + ":1")
}

func TestRecordCannotNameAFileElsewhere(t *testing.T) {
	l := newListing(t)
	path := l.elsewhere + "/x.lock"
	l.run(path, "true").Silent(0)
	l.list(path)
	pointers, _ := filepath.Glob(l.dir + "/*.listed")
	planted := strings.TrimSuffix(pointers[0], ".listed") + ".lock"
	bed.Must(t, errors.Join(os.Remove(pointers[0]), os.Rename(path+".runlock", planted+".runlock")))
	bed.Write(t, planted, "")
	l.expectLocks(planted + ":1")
}

// Stored files can have a period without a pointer, and a period beside a schedule.
func TestStoredPeriodIsListedAndOverridesASchedule(t *testing.T) {
	l := newListing(t)
	path := l.elsewhere + "/x.lock"
	var sample map[string]string
	bed.Must(t, json.Unmarshal([]byte(bed.Sample(t, "releases/0.2.0/flock/files.json")), &sample))
	earlier := func() {
		for _, suffix := range []string{"", ".history"} {
			bed.Write(t, path+suffix, sample["app/own.lock"+suffix])
		}
	}
	earlier()
	l.run(path, "true").Silent(0)
	l.expectLocks(path + ":1")

	l.run(path, "--expect-at", "@yearly", "true").Silent(0)
	bed.Run(t, "status", "--check", "--dir", l.dir).Exited(0)
	earlier()
	bed.Await(t, "the job to be late", func() bool { return bed.Run(t, "status", "--check", "--dir", l.dir).Status == 2 })
}

func TestJobStaysListedWhenItsLockFileIsRemoved(t *testing.T) {
	for title, suffixes := range map[string][]string{"alone": {""}, "with the record": {"", ".runlock"}} {
		t.Run(title, func(t *testing.T) {
			l := newListing(t)
			path := l.elsewhere + "/x.lock"
			for name, file := range map[string]string{"job": l.dir + "/job.lock", path: path} {
				l.run(name, "--expect-every", "1ms", "false").Silent(1)
				for _, suffix := range suffixes {
					bed.Must(t, os.Remove(file+suffix))
				}
				l.expectLocks(name + ":1")
				for _, args := range [][]string{{"--check"}, {"--check", name}} {
					if got := l.status(args...).Exited(2).Stdout; !strings.Contains(got, "exit 1") {
						t.Errorf("status %q prints %s", args, got)
					}
				}
				l.run(name, "--forget").Silent(0)
				l.expectLocks()
			}
		})
	}
}

func TestSlotsStayListedWhenTheirLockFilesAreRemoved(t *testing.T) {
	const name = "a name that only the record has"
	l := newListing(t)
	first, job := bed.Hold(t, bed.Simple, "--dir", l.dir, "-n", name)
	l.run(name, "--slots", "2", "false").Silent(1)
	job.Release()
	first.Wait().Silent(0)
	files, _ := filepath.Glob(l.dir + "/*.lock")
	for _, file := range files {
		bed.Must(t, os.Remove(file))
	}
	l.expectLocks(name+":1", name+":2")
	l.run(name, "--forget").Silent(0)
	l.expectLocks()
}
