package duration

import (
	"testing"
	"time"
)

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90": 90 * time.Second, "0.5": 500 * time.Millisecond, ".5": 500 * time.Millisecond, "0": 0, "30s": 30 * time.Second,
		"250ms": 250 * time.Millisecond, "1h30m": 90 * time.Minute, "2d": 2 * day, "1.5d": 36 * time.Hour, "1d12h": 36 * time.Hour,
		"15min": 15 * time.Minute, "1d 12h": 36 * time.Hour, "2w": 14 * day, "5 m": 5 * time.Minute, "1h2d": 49 * time.Hour,
		"2 Hours 30sec": 2*time.Hour + 30*time.Second, "1month": 2629800 * time.Second, "1y": 8766 * time.Hour,
	} {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "d", ".", "-1", "+1", "-1s", "1d-1h", "1d5", "1 5", "1h 30", "min", "1 fortnight", "1e3", "1e3d", "NaNd", "5M", "1,5", "36501d", "99999999999"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q is %v", text, got)
		}
	}
}
