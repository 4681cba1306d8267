package cmd_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"runlock/internal/test/bed"
)

func TestZoneOfASchedule(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ cronTZ, given, at, zone string }{
		{"", "0 3 * * *", "0 3 * * *", "Europe/Berlin"},
		{":Asia/Tokyo", "0 3 * * *", "0 3 * * *", "Asia/Tokyo"},
		{"Asia/Tokyo", "CRON_TZ=America/Lima  @daily", "@daily", "America/Lima"},
		{"Asia/Tokyo", "Mon 03:00", "Mon 03:00", "Europe/Berlin"},
		{"", "weekly utc", "weekly", "UTC"},
		{"", "2020-1-1 Asia/Tokyo", "2020-1-1", "Asia/Tokyo"}, // a schedule that is over stops no job
	} {
		dir := bed.Dir(t)
		runlock := []string{"env", "TZ=Europe/Berlin", "CRON_TZ=" + c.cronTZ, bed.Binary(t), "--dir", dir}
		bed.Launch(t, bed.Command(append(runlock, "--expect-at", c.given, "true")...)).Wait().Silent(0)
		if l := bed.Run(t, "status", "--json", "--dir", dir).Lock("idle"); l.ExpectAt != c.at || l.ExpectZone != c.zone || l.Verdict != "OK" {
			t.Errorf("%+v is stored as %+v", c, l)
		}
	}
	bed.Run(t, "--dir", bed.Dir(t), "--expect-at", "daily Mars/Base", "true").Complained(125, "Mars/Base", "no time zone")
}

func TestPeriodsInWords(t *testing.T) {
	t.Parallel()
	for word, shown := range map[string]string{"hour": "1h", "Day": "1d", "week": "7d", "2w": "14d", "1 month": "month"} {
		line := []string{"--dir", bed.Dir(t), "--once-per", word, "true"}
		bed.Await(t, "a second run in one window", func() bool {
			return strings.Contains(bed.Run(t, append([]string{"-v"}, line...)...).Stderr, "--once-per "+shown+":")
		})
	}
}

func TestLongNameIsShortenedOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	name := "preview-" + strings.Repeat("long-", 20) + "branch"
	term := bed.NewTerminal(t)
	bed.Run(t, "--dir", term.LockDir, "-n", name, "true").Silent(0)
	for _, line := range []string{"stty cols 70; runlock status", "runlock status --history"} {
		table := term.Run(line)
		if !regexp.MustCompile(`\npreview-\S*\.\.\S*branch `).MatchString(table) || regexp.MustCompile(`.{71}`).MatchString(table) {
			t.Errorf("%s prints\n%s", line, table)
		}
	}
	if table := term.Run("runlock status | cat"); !strings.Contains(table, name) {
		t.Errorf("a pipe gets\n%s", table)
	}
}

// In London, the firings at 00:30 before and after the clocks go forward fall on one day of UTC.
func TestWindowFollowsCronsZone(t *testing.T) {
	t.Parallel()
	dir, clock := bed.Dir(t), bed.NewClock(t, time.Now())
	for _, utc := range []time.Time{time.Date(2027, 3, 28, 0, 30, 0, 0, time.UTC), time.Date(2027, 3, 28, 23, 30, 0, 0, time.UTC)} {
		clock.Set(utc)
		line := []string{"env", "TZ=UTC", "CRON_TZ=Europe/London", clock.Binary, "--dir", dir, "--once-per", "day", "echo", "ran"}
		bed.Launch(t, bed.Command(line...)).Wait().Printed("ran\n")
	}
}
