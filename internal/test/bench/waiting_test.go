//go:build linux

package bench

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

// BenchmarkHandOff measures from the last act of one job to the first act of the waiting one.
func BenchmarkHandOff(b *testing.B) {
	onEachBackend(b, func(b *testing.B, flags []string) {
		current, last := runlock(b, flags...), lastRelease(b, flags...)
		var ours, theirs []time.Duration
		for round := 0; b.Loop(); round++ {
			// Long enough for a waiter that polls to have slowed down, and to any point between two looks.
			hold := time.Second + time.Duration(round*37%250)*time.Millisecond
			ours = append(ours, handOff(b, current, hold))
			theirs = append(theirs, handOff(b, last, hold))
		}
		report(b, "runlock", ours)
		report(b, lastVersion, theirs)
		b.ReportMetric(float64(median(ours))/float64(median(theirs)), "to-"+lastVersion)
	})
}

func handOff(b *testing.B, wrapper []string, hold time.Duration) time.Duration {
	holder, job := bed.HoldWith(b, bed.Simple+"; exec date +%s%N", wrapper...)
	waiter := bed.Launch(b, bed.Command(slices.Concat(wrapper, []string{"-w", "forever", "date", "+%s%N"})...))
	time.Sleep(hold)
	job.Release()
	return printedTime(b, waiter) - printedTime(b, holder)
}

func printedTime(b *testing.B, p *bed.Process) time.Duration {
	nanoseconds, err := strconv.ParseInt(strings.TrimSpace(p.Wait().Exited(0).Stdout), 10, 64)
	bed.Must(b, err)
	return time.Duration(nanoseconds)
}
