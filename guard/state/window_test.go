package state

import (
	"math/rand/v2"
	"testing"
	"time"
	_ "time/tzdata"
)

func zone(t *testing.T, name string) *time.Location {
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

// runs tries a run at each step from one local midnight, and returns when those that were let in began.
func runs(length, step time.Duration, from time.Time, days int) (began []time.Time) {
	for now, end := from, from.AddDate(0, 0, days); now.Before(end); now = now.Add(step) {
		if len(began) == 0 || !WindowUsed(length, began[len(began)-1].UTC(), now, now) {
			began = append(began, now)
		}
	}
	return began
}

func TestWindowsBeginWhereCronFires(t *testing.T) {
	for _, c := range []struct {
		zone, date string
		length     time.Duration
		want       int
	}{
		{"Europe/Berlin", "2026-03-29", time.Minute, 23 * 60},
		{"Europe/Berlin", "2026-03-29", time.Hour, 23},
		{"Europe/Berlin", "2026-03-29", day, 1},
		{"Europe/Berlin", "2026-10-25", time.Minute, 25 * 60},
		{"Europe/Berlin", "2026-10-25", 15 * time.Minute, 25 * 4},
		{"Europe/Berlin", "2026-10-25", time.Hour, 25},
		{"Europe/Berlin", "2026-10-25", 2 * time.Hour, 12},
		{"Europe/Berlin", "2026-10-25", day, 1},
		{"America/New_York", "2026-11-01", 6 * time.Hour, 4},
		{"America/Havana", "2026-11-01", day, 1}, // midnight comes twice
		{"Asia/Kolkata", "2026-06-01", time.Hour, 24},
		{"Asia/Kolkata", "2026-06-01", day, 1},
		{"Australia/Lord_Howe", "2026-04-05", time.Hour, 24}, // the clock goes back half an hour
		{"Australia/Lord_Howe", "2026-04-05", 15 * time.Minute, 98},
	} {
		from, _ := time.ParseInLocation(time.DateOnly, c.date, zone(t, c.zone))
		began := runs(c.length, 20*time.Second, from, 1)
		if len(began) != c.want {
			t.Errorf("%+v: %d runs", c, len(began))
		}
		for _, start := range began {
			h, m, s := start.Clock()
			if (time.Duration(h*3600+m*60+s)*time.Second)%c.length != 0 {
				t.Errorf("%+v: a window began at %v", c, start)
			}
		}
	}
}

func TestWeeksBeginOnMonday(t *testing.T) {
	began := runs(7*day, time.Hour, time.Date(2026, time.March, 18, 0, 0, 0, 0, zone(t, "Europe/Berlin")), 21)
	if len(began) != 4 {
		t.Fatalf("the runs began at %v", began)
	}
	for _, start := range began[1:] {
		if start.Weekday() != time.Monday || start.Hour() != 0 {
			t.Errorf("a week began at %v", start)
		}
	}
}

// Each host fires at the start of each window by its own clock, so the first to do so runs, and only that one.
func TestSkewedHostsRunEachWindowOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		length := []time.Duration{time.Minute, time.Hour, day}[random.IntN(3)]
		var last time.Time
		for w := range 5 {
			ran := 0
			for range 6 {
				now := time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(w)*length + time.Duration(random.IntN(20000))*time.Millisecond)
				if last.IsZero() || !WindowUsed(length, last, now, now) {
					last = now
					ran++
				}
			}
			if ran != 1 {
				t.Fatalf("window %d of %v ran %d times", w, length, ran)
			}
		}
	}
}

func TestValid(t *testing.T) {
	for length, want := range map[time.Duration]bool{
		time.Second: true, 90 * time.Minute: true, day: true, 14 * day: true, 7 * time.Minute: false, 36 * time.Hour: false, 0: false,
	} {
		if ValidWindow(length) != want {
			t.Errorf("ValidWindow(%v) is %v", length, !want)
		}
	}
}

func TestMonthsFollowTheCalendar(t *testing.T) {
	zone := time.FixedZone("", 9*60*60)
	for first := time.Date(2027, time.January, 1, 0, 0, 0, 0, zone); first.Year() < 2029; first = first.AddDate(0, 1, 0) {
		next := first.AddDate(0, 1, 0)
		if last := next.Add(-time.Second); !WindowUsed(Month, first.UTC(), last, last) || WindowUsed(Month, last.UTC(), next, next) || WindowUsed(Month, first.AddDate(-1, 0, 0), first, first) {
			t.Errorf("the month of %v is cut wrongly", first)
		}
	}
}

// Hosts in one zone must not notice that a window also lasts until its WindowEnd.
func TestEndIsWhenTheNextRunIsLetIn(t *testing.T) {
	for name, date := range map[string]string{
		"Europe/Berlin": "2026-10-24", "America/New_York": "2026-03-07",
		"America/Havana": "2026-10-31", "Australia/Lord_Howe": "2026-04-04",
	} {
		from, _ := time.ParseInLocation(time.DateOnly, date, zone(t, name))
		for _, length := range []time.Duration{15 * time.Minute, time.Hour, 2 * time.Hour, day, 7 * day, Month} {
			began := runs(length, 5*time.Minute, from, 35)
			for i, next := range began[1:] {
				if end := WindowEnd(length, began[i].Add(time.Second)); !end.Equal(next) {
					t.Fatalf("the window of %v from %v ends at %v, want %v", length, began[i], end, next)
				}
			}
		}
	}
}
