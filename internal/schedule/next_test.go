package schedule_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"runlock/internal/schedule"
)

func inZone(t testing.TB, zone, date string) time.Time {
	t.Helper()
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	instant, err := time.Parse(time.RFC3339, date)
	if err != nil {
		t.Fatal(err)
	}
	return instant.In(location)
}

func TestChangesOfTheClocks(t *testing.T) {
	for _, c := range []struct{ zone, text, after, want string }{
		{"Europe/Berlin", "30 2 * * *", "2027-03-27T12:00:00Z", "03-29 02:30 +0200"},
		{"Europe/Berlin", "30 2 * * *", "2027-10-30T12:00:00Z", "10-31 02:30 +0200, 11-01 02:30 +0100"},
		{"Europe/Berlin", "*/30 * * * *", "2027-10-31T02:10:00+01:00", "10-31 03:00 +0100"},
		{"America/New_York", "30 1 * * *", "2027-11-06T12:00:00Z", "11-07 01:30 -0400, 11-08 01:30 -0500"},
		{"Australia/Lord_Howe", "15,45 2 * * *", "2027-10-02T00:00:00Z", "10-03 02:45 +1100"},
		{"America/Havana", "@daily", "2027-03-13T12:00:00Z", "03-15 00:00 -0400"},
		{"Pacific/Apia", "0 12 * * *", "2011-12-29T13:00:00-10:00", "12-31 12:00 +1400"},
	} {
		got := firings(parse(t, c.text), inZone(t, c.zone, c.after), "01-02 15:04 -0700", c.want)
		if got != c.want {
			t.Errorf("%q in %s fires at %s, want %s", c.text, c.zone, got, c.want)
		}
	}
}

// alwaysSkipped is the hour that New York leaves out on the second Sunday of March.
const alwaysSkipped = "* 2 8-14 3 */7"

func TestNoFiring(t *testing.T) {
	after := inZone(t, "America/New_York", "2027-01-01T00:00:00Z")
	for _, s := range []schedule.Schedule{{}, parse(t, alwaysSkipped)} {
		if next := s.Next(after); !next.IsZero() {
			t.Errorf("%v fires at %v", s, next)
		}
	}
}

func TestAgainstEveryMinute(t *testing.T) {
	// Each start is shortly before a change of the clocks, or the end of a leap year or February.
	for zone, starts := range map[string][]string{
		"UTC":                 {"2028-02-27", "2100-02-27"},
		"Asia/Kathmandu":      {"1985-12-30"},
		"Europe/Berlin":       {"2027-03-26", "2027-10-29", "2040-12-29"},
		"America/New_York":    {"2027-03-12", "2027-11-05"},
		"Australia/Lord_Howe": {"2027-04-02", "2027-10-01"},
		"America/Havana":      {"2027-03-12", "2027-11-05"}, // at midnight
		"America/Santiago":    {"2027-04-02", "2027-09-03"}, // at midnight, back into the day before
		"Pacific/Chatham":     {"2027-04-02", "2027-09-24"},
		"Antarctica/Troll":    {"2027-03-26", "2027-10-29"}, // by two hours
		"Pacific/Apia":        {"2011-12-28"},               // by a day
	} {
		for _, date := range starts {
			t.Run(zone+"/"+date, func(t *testing.T) {
				start := inZone(t, zone, date+"T00:00:00Z")
				random := rand.New(rand.NewPCG(uint64(start.Unix()), uint64(len(zone))))
				minutes := newMinutes(start, start.AddDate(0, 0, 8))
				compared := 0
				for range 30 {
					compared += compare(t, randomLine(random), minutes, random)
				}
				if compared < 300 {
					t.Errorf("only %d firings were compared", compared)
				}
			})
		}
	}
}

// newMinutes lists each minute at which the clocks show a time that they have not shown before.
func newMinutes(start, end time.Time) []time.Time {
	var minutes []time.Time
	latest := ""
	for now := start; now.Before(end); now = now.Add(time.Minute) {
		if wall := now.Format(time.DateTime); wall > latest {
			latest = wall
			minutes = append(minutes, now)
		}
	}
	return minutes
}

// compare returns the number of firings that it compared.
func compare(t *testing.T, l line, minutes []time.Time, random *rand.Rand) int {
	t.Helper()
	s, err := schedule.Parse(l.String())
	if err != nil {
		if l.hasDate() {
			t.Fatalf("%q %v", l, err)
		}
		return 0
	}
	count := 0
	previous := minutes[0]
	for _, now := range minutes[1:] {
		if !l.firesAt(now) {
			continue
		}
		between := previous.Add(time.Duration(random.Int64N(int64(now.Sub(previous)))))
		for _, after := range []time.Time{previous, between, now.Add(-time.Nanosecond)} {
			if got := s.Next(after); !got.Equal(now) {
				t.Fatalf("%q after %v fires at %v, want %v", l, after, got, now)
			}
		}
		previous = now
		count++
	}
	if got := s.Next(previous); !got.After(minutes[len(minutes)-1]) {
		t.Fatalf("%q after %v fires at %v, which is too soon", l, previous, got)
	}
	return count
}

// A line is made together with its meaning, so that no parser has a say in what is expected.
type line struct{ minute, hour, day, month, weekday column }

type column struct {
	text string
	has  [60]bool
}

func (l line) String() string {
	texts := []string{l.minute.text, l.hour.text, l.day.text, l.month.text, l.weekday.text}
	return strings.Join(texts, " ")
}

func (l line) firesAt(t time.Time) bool {
	return l.minute.has[t.Minute()] && l.hour.has[t.Hour()] && l.firesOn(t)
}

func (l line) firesOn(t time.Time) bool {
	day := l.day.has[t.Day()]
	weekday := l.weekday.has[t.Weekday()] || t.Weekday() == time.Sunday && l.weekday.has[7]
	if l.day.text[0] == '*' || l.weekday.text[0] == '*' {
		return l.month.has[t.Month()] && day && weekday
	}
	return l.month.has[t.Month()] && (day || weekday)
}

// hasDate tries the 28 years after which the calendar repeats.
func (l line) hasDate() bool {
	for day := range 28 * 366 {
		if l.firesOn(time.Date(2000, 1, 1+day, 0, 0, 0, 0, time.UTC)) {
			return true
		}
	}
	return false
}

func randomLine(random *rand.Rand) line {
	months := strings.Fields("- jan Feb MAR apr may jun jul aug sep oct nov dec")
	weekdays := strings.Fields("sun Mon TUE wed thu fri sat")
	return line{
		minute:  randomColumn(random, 0, 59, nil),
		hour:    randomColumn(random, 0, 23, nil),
		day:     randomColumn(random, 1, 31, nil),
		month:   randomColumn(random, 1, 12, months),
		weekday: randomColumn(random, 0, 7, weekdays),
	}
}

func randomColumn(random *rand.Rand, lowest, highest int, names []string) column {
	between := func(low, high int) int { return low + random.IntN(high-low+1) }
	spell := func(n int) string {
		if n < len(names) && random.IntN(2) == 0 {
			return names[n]
		}
		return strconv.Itoa(n)
	}
	var c column
	var items []string
	for range between(1, 3) {
		first := between(lowest, highest)
		last := between(first, highest)
		step := 1
		item := spell(first) + "-" + spell(last)
		switch random.IntN(3) {
		case 0:
			item, first, last = "*", lowest, highest
		case 1:
			item, last = spell(first), first
		}
		if strings.ContainsAny(item, "*-") && random.IntN(3) > 0 {
			step = between(1, between(1, highest+5))
			item += "/" + strconv.Itoa(step)
		}
		for n := first; n <= last; n += step {
			c.has[n] = true
		}
		items = append(items, item)
	}
	c.text = strings.Join(items, ",")
	return c
}

func BenchmarkParseAndNext(b *testing.B) {
	after := inZone(b, "America/New_York", "2028-03-01T00:00:00Z")
	for _, text := range []string{"*/10 * * * 1-5", "59 23 29 2 */7", alwaysSkipped} {
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				parse(b, text).Next(after)
			}
		})
	}
}
