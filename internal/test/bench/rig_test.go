//go:build linux

package bench

import (
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

var binary = flag.String("binary", "", "the runlock to measure")

func TestMain(m *testing.M) { bed.Main(m) }

func runlock(b *testing.B, args ...string) []string {
	if *binary == "" {
		b.Skip("make bench runs this, on the binary that is shipped")
	}
	return append([]string{*binary}, args...)
}

// An entrant is a command, and the status that shows that it did what is being measured.
type entrant struct {
	name   string
	argv   []string
	status int
}

// compare runs the entrants in turn, and reports each one's median time and the first one's ratio to each other.
// The last release is compared with the entrant before it.
func compare(b *testing.B, entrants ...entrant) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	bed.Must(b, err)
	defer func() { _ = null.Close() }()
	times := make([][]time.Duration, len(entrants))
	for round := 0; b.Loop(); round++ {
		for turn := range entrants {
			i := (round + turn) % len(entrants) // so that none always follows the same one
			times[i] = append(times[i], entrants[i].time(b, null))
		}
	}
	for i, e := range entrants {
		report(b, e.name, times[i])
		ours := 0
		if strings.HasSuffix(e.name, lastVersion) {
			ours = i - 1
		}
		if i > 0 {
			b.ReportMetric(float64(median(times[ours]))/float64(median(times[i])), "to-"+e.name)
		}
	}
}

var lastVersion = bed.LastRelease.Version

func lastRelease(b *testing.B, args ...string) []string {
	return installed(b, bed.LastRelease, args...)
}

// installed copies a release as make install would: the file that the linker writes is slower to map.
func installed(b *testing.B, release bed.Release, args ...string) []string {
	path := bed.Dir(b) + "/runlock"
	bed.Launch(b, bed.Command("install", release.Binary(b), path)).Wait().Silent(0)
	return append([]string{path}, args...)
}

// time uses the bare system calls, since whatever it adds to both sides flatters the ratio.
func (e entrant) time(b *testing.B, null *os.File) time.Duration {
	path, err := exec.LookPath(e.argv[0])
	bed.Must(b, err)
	attr := &syscall.ProcAttr{Env: bed.Env(), Files: []uintptr{null.Fd(), null.Fd(), null.Fd()}, Sys: &syscall.SysProcAttr{Setsid: true}}
	var status syscall.WaitStatus
	begun := time.Now()
	pid, err := syscall.ForkExec(path, e.argv, attr)
	if err == nil {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	elapsed := time.Since(begun)
	if err != nil || status.ExitStatus() != e.status {
		b.Fatalf("%q: status %d, %v", e.argv, status.ExitStatus(), err)
	}
	return elapsed
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func report(b *testing.B, name string, times []time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times).Seconds()*1000, name+"-ms")
}

// onEachBackend gives a benchmark the flags of a fresh lock.
func onEachBackend(b *testing.B, benchmark func(b *testing.B, flags []string)) {
	b.Run("flock", func(b *testing.B) { benchmark(b, []string{"-n", "job", "--dir", bed.Dir(b)}) })
	b.Run("mysql", func(b *testing.B) {
		benchmark(b, []string{"-n", bed.Unique("job"), "--mysql", bed.SharedServer(b).Account(b, "").URL()})
	})
	b.Run("state-db", func(b *testing.B) {
		account := bed.SharedServer(b).Account(b, "")
		benchmark(b, []string{"-n", bed.Unique("job"), "--mysql", account.URL(), "--state-db", account.StateDB(b)})
	})
	b.Run("postgres", func(b *testing.B) {
		benchmark(b, []string{"-n", "job", "--postgres", bed.SharedPostgres(b).Role(b).URL()})
	})
	b.Run("pgbouncer", func(b *testing.B) {
		role := bed.SharedPostgres(b).Role(b)
		benchmark(b, []string{"-n", "job", "--postgres", role.URLVia(bed.NewPgBouncer(b, role.Addr))})
	})
	b.Run("mkdir", func(b *testing.B) { benchmark(b, []string{"-n", "job", "--shared-dir", bed.Dir(b)}) })
}
