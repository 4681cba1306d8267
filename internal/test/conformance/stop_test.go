//go:build linux || windows

package conformance

import (
	"testing"
	"time"

	"runlock/backends"
	"runlock/internal/test/bed"
	"runlock/internal/test/contract"
)

func TestStopEndsTheJobAndWaitsForIt(t *testing.T) {
	conform(t, func(s *site) {
		s.subcommand("stop", s.name).Complained(125, "ever seen in", s.name)
		first, job := s.hold(bed.Stubborn, "--grace", "0.5")
		s.subcommand("stop", s.name).Silent(0)
		s.run("-c", job.Witness()).Printed(bed.Alone)
		first.Wait().Complained(123, "runlock stop")
		s.subcommand("stop", "-n", s.name).Silent(0)
	})
}

func TestRequestToStopOutlastsEveryWriteOfTheRecord(t *testing.T) {
	conform(t, func(s *site) {
		holder, asker := s.open(0, time.Minute), s.open(1, time.Minute)
		defer func() { _, _ = holder.Close(), asker.Close() }()
		claim := backends.Claim{Key: backends.Key{Name: s.name, Slot: 1}, Run: "0123456789abcdef"}
		lock, err := contract.Take(s.Context(), holder, claim)
		bed.Must(s, err)
		defer func() { _ = lock.Release(s.Context()) }()

		now := time.Now().Truncate(time.Second).Add(time.Second - 1) // with every digit
		shortest := backends.Record{Claim: claim, Process: backends.Process{Host: "host", PID: 1, Started: now}}
		longest := shortest
		longest.Ended, longest.Window, longest.Exit = now, now, 255
		bed.Must(s, holder.Save(s.Context(), shortest, false))
		seen, err := contract.Inspect(s.Context(), holder, s.name)
		bed.Must(s, err)
		bed.Must(s, asker.PostStop(s.Context(), seen[0], backends.ByStop))
		for _, record := range []backends.Record{shortest, longest, shortest} {
			bed.Must(s, holder.Save(s.Context(), record, false))
			bed.Await(s, "the request", func() bool {
				reason, err := holder.StopPosted(s.Context(), claim)
				return err == nil && reason == backends.ByStop
			})
		}
	})
}

func TestStopSparesTheNextRun(t *testing.T) {
	conform(t, func(s *site) {
		first, _ := s.hold(bed.Simple)
		next := bed.NewJob(s, `ready; sleep 2.5`) // two heartbeats, at each of which it looks for a request
		waiter := s.queue(next.After()...)
		s.subcommand("stop", s.name).Silent(0)
		first.Wait().Exited(123)
		waiter.Wait().Exited(0)
	})
}

func TestReplaceStopsTheHolderAndRuns(t *testing.T) {
	conform(t, func(s *site) {
		s.run("--replace", "echo", "ran").Printed("ran\n")
		first, job := s.hold(bed.Stubborn, "--grace", "0.5")
		s.run("--replace", "-c", job.Witness()).Printed(bed.Alone)
		first.Wait().Complained(123, "--replace")
	})
}
