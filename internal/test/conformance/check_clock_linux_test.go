package conformance

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"runlock/backends"
	"runlock/internal/test/bed"
)

// at returns the site with its clock at a time in UTC, such as "2030-01-04 03:00". That day is a Friday.
func (s *site) at(when string) *site {
	at, err := time.Parse("2006-01-02 15:04", when)
	bed.Must(s, err)
	return s.withClock(at)
}

func (s *site) withClock(at time.Time) *site { return s.with(bed.NewClock(s, at).Binary) }

// inZone runs runlock with no arguments but the given ones.
func (s *site) inZone(zone string, args ...string) bed.Result {
	s.Helper()
	return s.with("env").launch(slices.Concat([]string{"TZ=" + zone, s.binary}, args)...).Wait()
}

// expectAt has a run succeed that stores a schedule in UTC.
func (s *site) expectAt(schedule string, flags ...string) {
	s.Helper()
	s.inZone("UTC", s.args(slices.Concat([]string{"--expect-at", schedule}, flags, []string{"true"})...)...).Silent(0)
}

func TestCheckDoubtsATimeInTheFuture(t *testing.T) {
	conform(t, func(s *site) {
		s.at("2030-02-03 03:00").run("--slots", "2", "--expect-every", "1h", "true").Silent(0)
		today := s.at("2030-01-04 03:00")
		today.verdict(3, "ahead of this host's")
		today.run("--slots", "2", "false").Silent(1)
		today.verdict(1, "exit 1")
		s.at("2030-01-04 03:01").run("--slots", "2", "true").Silent(0)
		s.at("2030-01-04 04:00").verdict(0)
		s.at("2030-01-04 04:02").verdict(2, "no success for 1h1m")
	})
}

func TestCheckGivesOnePeriodAfterAPause(t *testing.T) {
	conform(t, func(s *site) {
		s.at("2030-01-04 03:00").run("--expect-every", "1h", "true").Silent(0)
		s.at("2030-01-04 03:30").run("--pause", "5h").Silent(0)
		s.at("2030-01-04 09:29").verdict(0)
		s.at("2030-01-04 09:31").verdict(2, "no success for 6h31m")

		// A second pause with no success in between gives no more time.
		s.at("2030-01-04 09:00").run("--pause", "1h").Silent(0)
		s.at("2030-01-04 10:01").verdict(2, "no success for 7h1m")

		// Nor does one that begins when the job is late.
		s.at("2030-01-04 11:00").run("true").Silent(0)
		s.at("2030-01-04 12:30").run("--pause", "1h").Silent(0)
		s.at("2030-01-04 13:31").verdict(2, "no success for 2h31m")
	})
}

func TestCheckWaitsForTheNextFiringAfterAPause(t *testing.T) {
	conform(t, func(s *site) {
		s.at("2030-01-04 03:00").expectAt("0 3 * * *")
		s.at("2030-01-04 12:00").run("--pause", "7d").Silent(0)
		s.at("2030-01-06 12:00").run("--resume").Silent(0)
		s.at("2030-01-07 03:59").verdict(0)
		s.at("2030-01-07 04:01").verdict(2, "no success for 3d1h")
	})
}

func TestExpectAt(t *testing.T) {
	conform(t, func(s *site) {
		s.at("2030-01-04 23:50").expectAt("*/10 * * * 1-5", "--expect-within", "5m")
		due := time.Date(2030, 1, 7, 0, 5, 0, 0, time.UTC)
		s.at("2030-01-07 00:04").requireMetrics(nil, "check_status 0",
			fmt.Sprintf("success_due_timestamp_seconds{name=%q} %d", s.name, due.Unix()))
		monday := s.at("2030-01-07 00:06")
		monday.verdict(2, `expected within 5m of "*/10 * * * 1-5" in UTC; one was due by `)

		monday.check(0, []string{"--expect-at", "@yearly"})
		monday.check(0, []string{"--expect-at", "never"})
		monday.check(0, []string{"--expect-every", "3d"})
		monday.requireMetrics([]string{"--expect-at", "@yearly"}, "check_status 0")
		monday.check(2, []string{"--expect-at", "@hourly", "--expect-within", "2h"}, `within 2h of "@hourly"`)

		monday.run("true").Silent(0) // keeps what is stored
		monday.verdict(0)
		s.at("2030-01-07 00:16").verdict(2, "no success for 10m")
		s.at("2030-01-07 00:20").run("--expect-at", "never", "true").Silent(0)
		s.at("2031-01-01 00:00").verdict(0)
	})
}

func TestExpectAtAndExpectEveryReplaceEachOther(t *testing.T) {
	conform(t, func(s *site) {
		friday := s.at("2030-01-04 03:00")
		friday.run("--expect-every", "1m", "true").Silent(0)
		friday.expectAt("@daily")
		s.at("2030-01-05 00:59").verdict(0)
		s.at("2030-01-05 01:01").verdict(2, `within 1h of "@daily"`)

		friday.run("--expect-every", "7d", "true").Silent(0)
		s.at("2030-01-05 01:01").verdict(0)
		s.at("2030-01-12 00:00").verdict(2, "expected every 7d")
		friday.run("--expect-every", "never", "true").Silent(0) // brings no schedule back
		s.at("2030-01-12 00:00").verdict(0)
	})
}

func TestExpectAtKeepsTheJobsZone(t *testing.T) {
	conform(t, func(s *site) {
		checkInTokyo := func(when string) bed.Result {
			return s.at(when).inZone("Asia/Tokyo", append([]string{"status", "--check"}, s.backend()...)...)
		}
		// Berlin has no 02:30 on March 31, and is at UTC+2 from then on.
		s.at("2030-03-30 01:30").inZone("Europe/Berlin", s.args("--expect-at", "30 2 * * *", "true")...).Silent(0)
		s.requireVerdict(checkInTokyo("2030-04-01 01:29"), 0)
		s.requireVerdict(checkInTokyo("2030-04-01 01:31"), 2, "in Europe/Berlin; one was due by 2030-04-01 10:30:00 JST")
	})
}

func TestSlow_ExpectAtSurvivesARunOfTheLastRelease(t *testing.T) {
	conform(t, func(s *site) {
		s.expectAt("@daily")
		s.with(bed.LastRelease.Binary(s)).run("true").Silent(0)
		s.withClock(time.Now().AddDate(0, 0, 3)).verdict(2, `within 1h of "@daily"`)
	})
}

func TestExpectAtWarnsIfItCannotBeStored(t *testing.T) {
	conform(t, func(s *site) {
		s.run("true").Silent(0)
		s.setNote(backends.HistoryNote, `{"format":2}`)
		s.run("--expect-at", "@daily", "true").Complained(0, "status --check", "upgrade")
	})
}
