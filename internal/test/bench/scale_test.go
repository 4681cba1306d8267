//go:build linux

package bench

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

// BenchmarkIdleHolder watches a holder for a minute.
func BenchmarkIdleHolder(b *testing.B) {
	onEachBackend(b, func(b *testing.B, flags []string) {
		holder, _ := bed.HoldWith(b, bed.Simple, runlock(b, flags...)...)
		proc := fmt.Sprint("/proc/", holder.PID())
		before := cpuTime(proc)
		for b.Loop() {
			time.Sleep(time.Minute)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(residentMiB(b, holder), "MiB")
		b.ReportMetric(100*float64(cpuTime(proc)-before)/float64(b.Elapsed()), "%core")
	})
}

func residentMiB(b *testing.B, p *bed.Process) float64 {
	_, status, _ := strings.Cut(bed.Read(fmt.Sprint("/proc/", p.PID(), "/status")), "VmRSS:")
	kiB, err := strconv.ParseFloat(strings.Fields(status)[0], 64)
	bed.Must(b, err)
	return kiB / 1024
}

// BenchmarkGrowth watches holders with the most heartbeats, one on each backend. A round is a minute.
func BenchmarkGrowth(b *testing.B) {
	account := bed.SharedServer(b).Account(b, "")
	holders := map[string]*bed.Process{}
	for name, flags := range map[string][]string{
		"flock": {"--dir", bed.Dir(b)}, "mkdir": {"--shared-dir", bed.Dir(b)}, "mysql": {"--mysql", account.URL(), "--state-db", account.StateDB(b)},
		"postgres": {"--postgres", bed.SharedPostgres(b).Role(b).URL()},
	} {
		holders[name], _ = bed.HoldWith(b, bed.Simple, runlock(b, append(flags, "--lease", "3s")...)...)
	}
	sizes := map[string][]float64{}
	for b.Loop() {
		time.Sleep(time.Minute)
		for name, holder := range holders {
			sizes[name] = append(sizes[name], residentMiB(b, holder))
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, mib := range sizes {
		b.ReportMetric(slices.Max(mib[:(len(mib)+3)/4]), name+"-MiB-first-quarter")
		b.ReportMetric(slices.Max(mib), name+"-MiB")
	}
}

func cpuTime(proc string) (total time.Duration) {
	threads, _ := filepath.Glob(proc + "/task/*/schedstat")
	for _, thread := range threads {
		nanoseconds, _ := strconv.ParseInt(strings.Fields(bed.Read(thread))[0], 10, 64)
		total += time.Duration(nanoseconds)
	}
	return total
}

// tenfold reports how much longer a task takes at ten times the size.
func tenfold(b *testing.B, size int, task func(size int) time.Duration) {
	var small, large []time.Duration
	for b.Loop() {
		small, large = append(small, task(size)), append(large, task(10*size))
	}
	report(b, fmt.Sprint(size), small)
	report(b, fmt.Sprint(10*size), large)
	b.ReportMetric(float64(median(large))/float64(median(small)), "ratio")
}

// BenchmarkScaleContenders lets a crowd go at one instant, and measures until all but one have skipped.
func BenchmarkScaleContenders(b *testing.B) {
	onEachBackend(b, func(b *testing.B, flags []string) {
		smallest := 100
		if slices.Contains(flags, "--postgres") {
			smallest = 10 // the server starts a process for each login, and two cores cannot start 1,000 in time
		}
		tenfold(b, smallest, func(size int) time.Duration {
			job := bed.NewJob(b, `note ran; ready; block`)
			crowd := bed.NewJob(b, fmt.Sprintf(`mkfifo go; exec 4<>go 5<go 4>&- 6>go
				for i in $(seq %d); do (exec 6>&-; read _ <&5; "$@"; echo $? >>statuses; note $i) & done
				ready; block; exec 6>&-; wait; sort -u statuses`, size))
			shell := crowd.AwaitStart(bed.Launch(b, bed.Command(slices.Concat(crowd.After(), job.After(runlock(b, flags...)...))...)))
			begun := time.Now()
			crowd.Release()
			bed.Await(b, "the skips", func() bool { return len(strings.Fields(crowd.Notes())) >= size-1 })
			elapsed := time.Since(begun)
			job.Release()
			shell.Wait().Printed("0\n")
			job.AwaitNotes("ran")
			return elapsed
		})
	})
}

// runEachOnce makes that many locks, in batches that each end within the test bed's timeout.
func runEachOnce(b *testing.B, locks int, flags []string) {
	const batch = 1000
	for first := 1; first <= locks; first += batch {
		script := fmt.Sprintf(`seq %d %d | xargs -P4 -I{} "$@" -n job{} --expect-every 1d true`, first, first+batch-1)
		bed.Launch(b, bed.Command(slices.Concat([]string{"sh", "-c", script, "sh"}, runlock(b, flags...))...)).Wait().Silent(0)
	}
}

// BenchmarkScaleStatus checks locks that have all run once.
func BenchmarkScaleStatus(b *testing.B) {
	for _, backend := range []string{"--dir", "--mysql", "--postgres", "--shared-dir"} {
		b.Run(strings.TrimLeft(backend, "-"), func(b *testing.B) {
			flags := map[int][]string{}
			for _, size := range []int{1000, 10000} {
				flags[size] = []string{backend, bed.Dir(b)}
				if backend == "--mysql" {
					account := bed.SharedServer(b).Account(b, "")
					flags[size] = []string{backend, account.URL(), "--state-db", account.StateDB(b)}
				}
				if backend == "--postgres" {
					flags[size] = []string{backend, bed.SharedPostgres(b).Role(b).URL()}
				}
				runEachOnce(b, size, flags[size])
			}
			tenfold(b, 1000, func(size int) time.Duration {
				begun := time.Now()
				summary := bed.Launch(b, bed.Command(runlock(b, append([]string{"status", "--check"}, flags[size]...)...)...)).Wait().Exited(0).Stdout
				elapsed := time.Since(begun)
				if summary != fmt.Sprintf("RUNLOCK OK - %d locks\n", size) {
					b.Fatalf("the check of %d locks gives %s", size, summary)
				}
				return elapsed
			})
		})
	}
}
