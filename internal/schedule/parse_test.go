package schedule_test

import (
	"strings"
	"testing"
	"time"

	"runlock/internal/schedule"
)

func parse(t testing.TB, text string) schedule.Schedule {
	t.Helper()
	s, err := schedule.Parse(text)
	if err != nil {
		t.Fatalf("%q %v", text, err)
	}
	return s
}

func TestCrontabLines(t *testing.T) {
	const layout = "2006-01-02 15:04"
	friday := time.Date(2027, 1, 1, 23, 50, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"17 *\t* * *":      "2027-01-02 00:17, 2027-01-02 01:17",
		" 25 6  * * * ":    "2027-01-02 06:25, 2027-01-03 06:25",
		"47 6 * * 7":       "2027-01-03 06:47, 2027-01-10 06:47",
		"52 6 1 * *":       "2027-02-01 06:52, 2027-03-01 06:52",
		"09,39 * * * *":    "2027-01-02 00:09, 2027-01-02 00:39",
		"5-55/10 * * * *":  "2027-01-01 23:55, 2027-01-02 00:05",
		"0 */12 * * *":     "2027-01-02 00:00, 2027-01-02 12:00",
		"30 7-23 * * *":    "2027-01-02 07:30, 2027-01-02 08:30",
		"*/10 * * * 1-5":   "2027-01-04 00:00, 2027-01-04 00:10",
		"*/90 * * * *":     "2027-01-02 00:00, 2027-01-02 01:00",
		"0 22 * * Mon-FRI": "2027-01-04 22:00, 2027-01-05 22:00",
		"0 0 * * 6-7":      "2027-01-02 00:00, 2027-01-03 00:00, 2027-01-09 00:00",
		"0 0 1 jan,jul *":  "2027-07-01 00:00, 2028-01-01 00:00",
		"30 4 1,15 * 6":    "2027-01-02 04:30, 2027-01-09 04:30, 2027-01-15 04:30",
		"0 0 */2 * sat":    "2027-01-09 00:00, 2027-01-23 00:00",
		"0 0 1-31/2 * sat": "2027-01-02 00:00, 2027-01-03 00:00",
		"0 0 1,* * mon":    "2027-01-02 00:00, 2027-01-03 00:00",
		"0 0 *,1 * mon":    "2027-01-04 00:00, 2027-01-11 00:00",
		"0 0 1-7 * */7":    "2027-01-03 00:00, 2027-02-07 00:00",
		"0 0 31 * *":       "2027-01-31 00:00, 2027-03-31 00:00",
		"0 0 30 2 mon":     "2027-02-01 00:00, 2027-02-08 00:00",
		"0 0 29 2 *":       "2028-02-29 00:00, 2032-02-29 00:00",
		"0 0 29 2 */7":     "2032-02-29 00:00, 2060-02-29 00:00, 2088-02-29 00:00, 2128-02-29 00:00",
		"@hourly":          "2027-01-02 00:00, 2027-01-02 01:00",
		"@daily":           "2027-01-02 00:00, 2027-01-03 00:00",
		"@midnight":        "2027-01-02 00:00, 2027-01-03 00:00",
		"@weekly":          "2027-01-03 00:00, 2027-01-10 00:00",
		"@monthly":         "2027-02-01 00:00, 2027-03-01 00:00",
		"@yearly":          "2028-01-01 00:00, 2029-01-01 00:00",
		"@annually":        "2028-01-01 00:00, 2029-01-01 00:00",
	} {
		if got := firings(parse(t, text), friday, layout, want); got != want {
			t.Errorf("%q fires at %s, want %s", text, got, want)
		}
	}
}

// firings lists as many firings as want does.
func firings(s schedule.Schedule, after time.Time, layout, want string) string {
	var list []string
	for range strings.SplitSeq(want, ", ") {
		after = s.Next(after)
		list = append(list, after.Format(layout))
	}
	return strings.Join(list, ", ")
}

func TestRefusals(t *testing.T) {
	for cause, texts := range map[string][]string{
		"does not have five fields": {"", " ", "* * * *", "0 0 0 * * *", "0 0 * *\n*"},
		"as its day of the week":    {"dayly", "Fri..Mon", "Mon..", "TZ=UTC", "daily 03:00"},
		"as its date":               {"Mon 5", "Mon Tue 03:00"},
		"as its time":               {"*-*-* 3", "1:2:3:4"},
		"as its second":             {"0:0:60", "0:0:1.x"},
		"as its year":               {"1969-1-1", "2200-1-1"},
		"a date that exists":        {"*-02-30", "Mon 2027-01-01"},
		"is not one of cron's":      {"@every 1h", "@DAILY", "@", "@daily true"},
		"never fires by the clock":  {"@reboot"},
		"has no day":                {"0 0 30 2 *", "0 0 31 apr,jun */2"},
		"a step without a range":    {"5/10 * * * *", "0 0 * * mon/2"},
		"backward range":            {"0 22-2 * * *", "0 0 * * fri-sun", "0 0 * * 7-1", "0 0 * nov-feb *"},
		"as its minute": {
			"60 * * * *", "*/0 * * * *", "1,,2 * * * *", "1, * * * *", "+5 * * * *", "-5 * * * *",
			"*-5 * * * *", "1-2-3 * * * *", "H * * * *", "*/ * * * *", "*/2/2 * * * *", "0--0 * * * *",
			"*/99999999999999999999 * * * *", "*:*/5", "*:5..1", "*:0/0", "*:60", "*:+5",
		},
		"as its hour":         {"0 24 * * *", "0 TZ=UTC * * *", "0 @daily * * *", "0 mon * * *"},
		"as its day of month": {"0 0 0 * *", "0 0 32 * *", "0 0 L * *", "0 0 ? * 1", "0 0 15W * *"},
		"as its month":        {"0 0 * 0 *", "0 0 * 13 *", "0 0 * january *"},
		"as its day of week": {
			"0 0 * * 8", "0 0 * * monday", "0 0 * * 5L", "0 0 * * 5#2", "0 0 1 * ?", "0 0 * * */mon",
			"0 0 * * 1\n", "0 0 * * frİ",
		},
	} {
		for _, text := range texts {
			_, err := schedule.Parse(text)
			if err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%q: got %v, want %q", text, err, cause)
			}
		}
	}
}
