//go:build linux

package mkdir_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

func TestMain(m *testing.M) { bed.Main(m) }

// A host is one way into a shared directory.
type host string

func (h host) flags(lease string) []string {
	return []string{"--shared-dir", string(h), "-n", "job", "--lease", lease}
}

func (h host) start(t *testing.T, lease string, args ...string) *bed.Process {
	return bed.Start(t, append(h.flags(lease), args...)...)
}

func (h host) hold(t *testing.T, lease, script string) (*bed.Process, *bed.Job) {
	t.Helper()
	return bed.Hold(t, script, h.flags(lease)...)
}

func (h host) status(t *testing.T) bed.Result {
	return bed.Run(t, "status", "--json", "--shared-dir", string(h), "job")
}

// onTwoHosts runs a test on a plain directory, and on two mounts that cache as long as NFS does.
func onTwoHosts(t *testing.T, test func(t *testing.T, a, b host)) {
	t.Parallel()
	t.Run("plain", func(t *testing.T) {
		t.Parallel()
		dir := bed.Dir(t)
		test(t, host(dir), host(dir))
	})
	t.Run("mounts", func(t *testing.T) {
		t.Parallel()
		dir, caching := bed.Dir(t), "-oattr_timeout=60,entry_timeout=60"
		test(t, host(bed.NewMount(t, dir, caching).Dir), host(bed.NewMount(t, dir, caching).Dir))
	})
}

func TestRunWorksAfterAnotherHostHasForgottenTheLock(t *testing.T) {
	onTwoHosts(t, func(t *testing.T, a, b host) {
		args := []string{"--once-per", "36500d", "--attempts", "2", "echo", "ran"} // which fails if it cannot write the history
		b.start(t, "30s", args...).Wait().Printed("ran\n")
		a.start(t, "30s", "--forget").Wait().Silent(0)
		bed.Must(t, os.MkdirAll(string(a)+"/job.lockdir/1", 0o777)) // as a run does that asks for the lock just then
		b.start(t, "30s", args...).Wait().Printed("ran\n")
	})
}

func tree(t *testing.T, dir string) (paths []string) {
	bed.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths[1:]
}

func TestFlockIsNotSharedBetweenTheMounts(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	a, b := bed.NewMount(t, dir), bed.NewMount(t, dir)
	bed.Launch(t, bed.Command("flock", "-n", a.Dir+"/f", "flock", "-n", b.Dir+"/f", "echo", "twice")).Wait().Printed("twice\n")
}

func TestOneOfManyTakesOverAfterACrash(t *testing.T) {
	onTwoHosts(t, func(t *testing.T, a, b host) {
		crashed, _ := a.hold(t, "3s", bed.Simple)
		crashed.Signal(syscall.SIGKILL)
		bed.Await(t, "the lease to end", func() bool { return b.status(t).Status == 1 })

		job := bed.NewJob(t, `note ran; ready; block`)
		var contenders []*bed.Process
		for i := range 24 {
			contenders = append(contenders, []host{a, b}[i%2].start(t, "1m", job.After()...))
		}
		bed.Await(t, "all but one to skip", func() bool {
			return len(slices.DeleteFunc(slices.Clone(contenders), func(p *bed.Process) bool { return !p.Running() })) <= 1
		})
		job.Release()
		for _, contender := range contenders {
			contender.Wait().Silent(0)
		}
		if got := job.Notes(); got != "ran" {
			t.Errorf("the jobs noted %q", got)
		}
	})
}

func TestShortLeaseDoesNotBreakALongOne(t *testing.T) {
	onTwoHosts(t, func(t *testing.T, a, b host) {
		first, job := a.hold(t, "1h", bed.Simple)
		b.start(t, "3s", "-w", "7", "-E", "9", "echo", "ran").Wait().Silent(9)
		job.Release()
		first.Wait().Silent(0)
	})
}

func TestCachedAttributesHideNeitherHolderNorRecord(t *testing.T) {
	onTwoHosts(t, func(t *testing.T, a, b host) {
		b.start(t, "3s", "true").Wait().Silent(0)
		b.status(t).Lock("idle")
		// This record is longer than the one whose size b has cached.
		a.start(t, "3s", "--once-per", "36500d", "/bin/../bin/true").Wait().Silent(0)
		b.start(t, "3s", "--once-per", "36500d", "echo", "ran").Wait().Silent(0)

		a.hold(t, "3s", bed.Simple)
		for end := time.Now().Add(7 * time.Second); time.Now().Before(end); {
			b.start(t, "3s", "-w", "0.5", "-E", "9", "echo", "ran").Wait().Silent(9)
			b.status(t).Lock("running")
		}
	})
}

func TestFrozenMountKillsTheJobInTime(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	frozen := bed.NewMount(t, dir)
	a, b := host(frozen.Dir), host(bed.NewMount(t, dir).Dir)
	first, job := a.hold(t, "6s", bed.Stubborn)
	frozen.Cut()

	next := bed.NewJob(t, `note "$(`+job.Witness()+`)"; ready; block`)
	second := next.AwaitStart(b.start(t, "6s", next.After("-w", "60")...))
	next.AwaitNotes("alone")

	frozen.Restore()
	first.Wait().Complained(123, "lost lock")
	a.start(t, "6s", "echo", "ran").Wait().Silent(0)
	if got := b.status(t).Lock("running"); got.PID != second.PID() {
		t.Errorf("the record is not the successor's: %+v", got)
	}
	next.Release()
	second.Wait().Silent(0)
}

func TestReturningHolderLeavesItsSuccessorAlone(t *testing.T) {
	onTwoHosts(t, func(t *testing.T, a, b host) {
		job := bed.NewJob(t, bed.Simple)
		first := job.AwaitStart(a.start(t, "3s", job.After("--on-lost", "continue")...)) // or the kernel would kill it
		first.Freeze()
		job.Release() // so that it wakes up to a release, not to a renewal
		next := bed.NewJob(t, bed.Simple)
		second := next.AwaitStart(b.start(t, "1m", next.After("-w", "60")...))
		first.Signal(syscall.SIGCONT)
		first.AwaitStderr("lost lock")
		first.Wait().Exited(0)
		a.start(t, "3s", "echo", "ran").Wait().Silent(0)
		if got := b.status(t).Lock("running"); got.PID != second.PID() {
			t.Errorf("the record is not the successor's: %+v", got)
		}
	})
}

func TestRemovedLockIsRetaken(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	first, job := host(dir).hold(t, "6s", bed.Simple)
	bed.Must(t, os.Rename(dir+"/job.lockdir", dir+"/removed"))
	bed.Await(t, "the retake", func() bool { return host(dir).status(t).Locks()[0].PID == first.PID() })
	host(dir).start(t, "6s", "echo", "ran").Wait().Silent(0)
	job.Release()
	first.Wait().Silent(0)
}

func TestFullDiskIsLoud(t *testing.T) {
	t.Parallel()
	bed.NeedNamespaces(t)
	const script = `mount -t tmpfs -o nr_inodes=20 tmpfs "$1"; cd "$1"; exec "$0" -q --shared-dir . --lease 3s -c "$2"`
	const fill = `touch $(seq 20) 2>/dev/null; `
	run := func(line string) bed.Result {
		return bed.Launch(t, bed.Command("unshare", "--mount", "sh", "-c", script, bed.Binary(t), bed.Dir(t), line)).Wait()
	}
	run(fill+bed.Binary(t)+" --shared-dir . echo ran").Complained(125, "no space left")
	run(`while :; do `+fill+`sleep 0.1; done`).Complained(123, "lost lock", "no space left")
}

// The layout is a stored format.
func TestLayout(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	host(dir).hold(t, "1h", bed.Simple)
	want := regexp.MustCompile(`^\[job.lockdir job.lockdir/1 job.lockdir/1/held job.lockdir/1/held/[0-9a-f]{16}-1-\d{13} job.lockdir/1/record\]$`)
	if got := fmt.Sprint(tree(t, dir)); !want.MatchString(got) {
		t.Errorf("the directory has %s", got)
	}
}

func TestReadsFormat1(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	token := dir + "/nightly.lockdir/1/held/e25194c4972babaa-7-"
	bed.Must(t, os.MkdirAll(token+"4102444800000", 0o777))
	bed.Write(t, dir+"/nightly.lockdir/1/record", bed.Sample(t, "format1.json"))
	bed.Run(t, "--shared-dir", dir, "-n", "nightly", "echo", "ran").Silent(0)
	bed.Must(t, os.Rename(token+"4102444800000", token+"1700000000000"))
	bed.Run(t, "status", "--json", "--shared-dir", dir).PrintedAtLeast(bed.Sample(t, "format1.status.json"))
	bed.Run(t, "--shared-dir", dir, "-n", "nightly", "echo", "ran").Printed("ran\n")
}

func TestDirectoryDoesNotGrow(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	h := host(dir)
	var want []string
	for round := range 3 {
		crashed, _ := h.hold(t, "3s", bed.Simple)
		crashed.Signal(syscall.SIGKILL)
		// What runs leave that are killed while taking the lock, writing a record, and sweeping.
		for _, litter := range []string{"new-1/e25194c4972babaa-1-1", "old-2/e25194c4972babaa-1-1"} {
			bed.Must(t, os.MkdirAll(filepath.Join(dir, "job.lockdir/1", litter), 0o777))
		}
		bed.Write(t, dir+"/job.lockdir/1/new-3", "{")
		h.start(t, "3s", "-w", "60", "true").Wait().Silent(0)
		if round == 0 {
			want = tree(t, dir)
		}
	}
	bed.Must(t, os.Mkdir(dir+"/job.lockdir/1/held", 0o777)) // killed halfway through a release
	h.start(t, "3s", "echo", "ran").Wait().Printed("ran\n")
	if got := tree(t, dir); len(got) != len(want) {
		t.Errorf("the directory grew from %q to %q", want, got)
	}
}

func TestFaultsAreLoud(t *testing.T) {
	t.Parallel()
	dir := bed.Dir(t)
	absent := host(dir + "/absent")
	absent.start(t, "3s", "echo", "ran").Wait().Complained(125, "does not exist", "mount")
	absent.status(t).Complained(125, "does not exist")
	bed.Run(t, "--shared-dir", dir, "-n", "/tmp/job.lock", "echo", "ran").Complained(125, "only the flock backend")
	if got := tree(t, dir); len(got) > 0 {
		t.Errorf("the failures made %q", got)
	}

	bed.Must(t, os.MkdirAll(dir+"/job.lockdir/1/held", 0o777))
	bed.Write(t, dir+"/job.lockdir/1/held/.DS_Store", "")
	host(dir).start(t, "3s", "echo", "ran").Wait().Complained(125, ".DS_Store", "remove it")
}

func TestFailingRenameIsNoSkip(t *testing.T) {
	t.Parallel()
	for _, errno := range []string{"ESTALE", "EIO", "ENOENT", "EEXIST"} {
		// What is there already: nothing, what a killed release leaves, and a crashed run's token.
		for _, left := range []string{"", "/held", "/held/e25194c4972babaa-1-1"} {
			dir := bed.Dir(t)
			bed.Must(t, os.MkdirAll(dir+"/job.lockdir/1"+left, 0o777))
			argv := []string{bed.Tool(t, "strace", "strace"), "-f", "-o", "/dev/null", "-e", "inject=/^rename:error=" + errno, bed.StaticBinary(t)}
			bed.Launch(t, bed.Command(slices.Concat(argv, host(dir).flags("3s"), []string{"echo", "ran"})...)).Wait().Complained(125, dir)
		}
	}
}
