package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"runlock/internal/schedule"
	"runlock/internal/test/bed"
)

// timers are values as units have them.
var timers = []string{
	"minutely", "hourly", "daily", "Weekly", "monthly", "quarterly", "semiannually", "yearly", "annually",
	"*-*-* 6,18:00", "*-*-* 6:00", "Sun *-*-* 03:10:00", "*:0/15", "Mon..Fri 08:30", "Mon-Fri 22:00", "Sat,Sun 20:00",
	"*-*-* 00/6:00:00", "Mon *-05~07/1", "*-02~03", "*-*~01 23:59:59", "Sun *-*-1..7 1:00:00", "Wed, 17:48", "03-05",
	"Thursday 12:00 UTC", "daily Europe/Berlin", "*-*-* 02:30 America/New_York", "2031-02-03 04:05:06", "33-1-1",
	"semi-annually", "01:02:03.000000",
}

func TestCalendarAgreesWithSystemd(t *testing.T) {
	analyze := bed.Tool(t, "systemd-analyze", "systemd")
	random := rand.New(rand.NewPCG(1, 0))
	values := slices.Clone(timers)
	for range 250 {
		values = append(values, randomEvent(random))
	}
	const firings, layout = 6, "2006-01-02 15:04:05"
	inUTC := regexp.MustCompile(`(?m)(?:Next elapse|Iter\S* #\d+): \w+ (\S+ \S+) UTC$`)
	compared := 0
	for i, value := range values {
		base := time.Date(2027, 1, 1, 0, 0, random.IntN(3*365*24*3600), 0, time.UTC)
		cmd := exec.Command(analyze, "calendar", fmt.Sprint("--iterations=", firings), "--base-time="+base.Format(layout), value)
		cmd.Env = []string{"TZ=UTC"}
		out, err := cmd.Output()
		if err != nil && i >= len(timers) { // systemd refuses a step that is too long to repeat
			continue
		}
		var want, got []string
		for _, match := range inUTC.FindAllStringSubmatch(string(out), -1) {
			want = append(want, match[1])
		}
		times, zone := schedule.CutZone(value)
		location, err := time.LoadLocation(zone)
		bed.Must(t, err)
		s, err := schedule.Parse(times)
		for next := s.Next(base.In(location)); !next.IsZero() && len(got) < firings; next = s.Next(next) {
			got = append(got, next.UTC().Format(layout))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q after %v fires at %q (%v), and for systemd at %q", value, base, got, err, want)
		}
		compared += len(want)
	}
	if compared < len(values)*firings/2 {
		t.Errorf("only %d firings were compared", compared)
	}
}

func randomEvent(random *rand.Rand) string {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	list := func(lowest, highest int) string {
		item := func() string {
			first := lowest + random.IntN(highest-lowest)
			last, step := first+1+random.IntN(highest-first), 1+random.IntN(7)
			return oneOf(fmt.Sprintf("%02d", first), fmt.Sprint(first, "..", last), fmt.Sprint(first, "/", step),
				fmt.Sprint(first, "..", last, "/", step))
		}
		return oneOf("*", item(), item()+","+item())
	}
	month := oneOf("", "*-", "*-", list(2027, 2034)+"-") + list(1, 12)
	clock := list(0, 23) + ":" + list(0, 59)
	words := []string{
		oneOf("", "", "Mon", "tue..Thu", "Saturday,Sun", "Mon..Wed,Fri"),
		oneOf("", month+"-"+list(1, 31), month+"~"+list(1, 28)),
		oneOf(clock, clock+":"+list(0, 59)),
		oneOf("", "", "UTC", "Asia/Kolkata"),
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}
