//go:build linux

package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

// beforeQueue is the last release whose waiters had no order to keep.
var beforeQueue = bed.Release{Version: "0.2.0", Commit: "57da287"}

// BenchmarkRace has eight processes each run 25 short jobs on one lock, and reports the time for a job.
func BenchmarkRace(b *testing.B) {
	onEachBackend(b, func(b *testing.B, flags []string) {
		flags = append(flags, "-w", "forever", "/bin/true")
		racers := map[string][]string{"runlock": runlock(b, flags...), lastVersion: lastRelease(b, flags...)}
		if slices.Contains(flags, "--dir") {
			racers[beforeQueue.Version] = installed(b, beforeQueue, flags...)
			racers["flock"] = []string{"flock", bed.Dir(b) + "/lock", "/bin/true"}
		}
		times := map[string][]time.Duration{}
		for b.Loop() {
			for name, argv := range racers {
				times[name] = append(times[name], race(b, argv))
			}
		}
		for name := range racers {
			report(b, name, times[name])
			if name != "runlock" {
				b.ReportMetric(float64(median(times["runlock"]))/float64(median(times[name])), "to-"+name)
			}
		}
	})
}

func race(b *testing.B, argv []string) time.Duration {
	const processes, jobs = 8, 25
	loop := fmt.Sprintf(`for i in $(seq %d); do "$@" || exit; done`, jobs)
	begun := time.Now()
	var racers []*bed.Process
	for range processes {
		racers = append(racers, bed.Launch(b, bed.Command(append([]string{"sh", "-c", loop, "sh"}, argv...)...)))
	}
	for _, racer := range racers {
		racer.Wait().Silent(0)
	}
	return time.Since(begun) / (processes * jobs)
}

// A pile is a holder and its waiters. Each waiter's job adds its number to a file.
type pile struct {
	job     *bed.Job
	waiters []*bed.Process
	order   string
}

// pileUp starts each waiter once the one before has its place.
func pileUp(b *testing.B, flags []string, waiters int) *pile {
	p := &pile{order: bed.Dir(b) + "/order"}
	_, p.job = bed.HoldWith(b, bed.Simple, runlock(b, flags...)...)
	for i := range waiters {
		args := append(slices.Clone(flags), "-v", "-w", "forever", "-c", fmt.Sprintf("echo %d >>%s", i, p.order))
		p.waiters = append(p.waiters, bed.Launch(b, bed.Command(runlock(b, args...)...)))
		p.waiters[i].AwaitStderr("waiting for lock")
	}
	return p
}

// drain returns the time of the machine's processors for each job, the server's included.
func (p *pile) drain(b *testing.B) time.Duration {
	before := busyTime(b)
	p.job.Release()
	for _, waiter := range p.waiters {
		waiter.Wait().Exited(0)
	}
	spent := busyTime(b) - before
	for i, number := range strings.Fields(bed.Read(p.order)) {
		if number != strconv.Itoa(i) {
			b.Fatalf("waiter %s has run in place %d", number, i)
		}
	}
	return spent / time.Duration(len(p.waiters))
}

// busyTime is how long all processors have worked.
func busyTime(b *testing.B) (busy time.Duration) {
	const user, nice, system, tick = 1, 2, 3, 10 * time.Millisecond
	fields := strings.Fields(bed.Read("/proc/stat"))
	for _, field := range []int{user, nice, system} {
		ticks, err := strconv.Atoi(fields[field])
		bed.Must(b, err)
		busy += time.Duration(ticks) * tick
	}
	return busy
}

// idleTime is for how long a pile is watched, after as long for it to settle.
const idleTime = 15 * time.Second

// watchIdle returns the share of one core that the machine uses, and the highest of the counts before that.
// To count would add to the share.
func watchIdle(b *testing.B, count func() int) (percent float64, most int) {
	for begun := time.Now(); time.Since(begun) < idleTime; time.Sleep(250 * time.Millisecond) {
		most = max(most, count())
	}
	before := busyTime(b)
	time.Sleep(idleTime)
	return 100 * float64(busyTime(b)-before) / float64(idleTime), most
}

// BenchmarkPile fills a queue to its limit, on servers with their default limit on connections.
func BenchmarkPile(b *testing.B) {
	measure := func(b *testing.B, waiters int, flags []string, connections func() int) {
		for b.Loop() {
			few := pileUp(b, flags, 10).drain(b)
			many := pileUp(b, flags, waiters)
			percent, most := watchIdle(b, connections)
			spent := many.drain(b)
			b.ReportMetric(percent, "idle-%core")
			b.ReportMetric(float64(most), "connections")
			report(b, "cpu", []time.Duration{spent})
			b.ReportMetric(float64(spent)/float64(few), "to-10-waiters")
		}
	}
	none := func() int { return 0 }
	b.Run("flock", func(b *testing.B) { measure(b, 100, []string{"-n", "job", "--dir", bed.Dir(b)}, none) })
	b.Run("flock-500", func(b *testing.B) { measure(b, 500, []string{"-n", "job", "--dir", bed.Dir(b)}, none) })
	b.Run("mkdir", func(b *testing.B) { measure(b, 100, []string{"-n", "job", "--shared-dir", bed.Dir(b)}, none) })
	b.Run("state-db", func(b *testing.B) {
		account := bed.NewServer(b, "--max-connections=151").Account(b, "")
		flags := []string{"-n", "job", "--mysql", account.URL(), "--state-db", account.StateDB(b)}
		measure(b, 100, flags, func() int { return account.Sessions(b) })
	})
	b.Run("postgres", func(b *testing.B) {
		role := bed.NewPostgres(b).Role(b)
		measure(b, 100, []string{"-n", "job", "--postgres", role.URL()}, func() int { return role.Sessions(b) })
	})
}

// BenchmarkFirstWaiter counts the queries of one waiter on PostgreSQL, at first and after half a minute.
func BenchmarkFirstWaiter(b *testing.B) {
	server := bed.NewPostgres(b, "--log-statement=all")
	perSecond := func() float64 {
		const period = 2 * time.Second
		count := func() int { return strings.Count(bed.Read(server.Dir+"/log"), "statement: ") }
		before := count()
		time.Sleep(period)
		return float64(count()-before) / period.Seconds()
	}
	for b.Loop() {
		p := pileUp(b, []string{"-n", "job", "--postgres", server.Role(b).URL()}, 1)
		b.ReportMetric(perSecond(), "first-queries/s")
		time.Sleep(26 * time.Second)
		b.ReportMetric(perSecond(), "later-queries/s")
		b.ReportMetric(0, "ns/op")
		p.drain(b)
	}
}
