package state

import "time"

// This file cuts the wall clock into the periods of --once-per.

const (
	day = 24 * time.Hour
	// Month stands for a month of the calendar. It is no valid length otherwise.
	Month = 31*day + 1
	// ClockSkew is how far another host's clock may run ahead and still be believed.
	ClockSkew = time.Minute
)

// origin is the Monday from which windows of several days are counted.
var origin = time.Date(1970, time.January, 5, 0, 0, 0, 0, time.UTC)

// ValidWindow reports whether windows of this length line up with midnight.
func ValidWindow(length time.Duration) bool {
	return length > 0 && (length == Month || day%length == 0 || length%day == 0)
}

// WindowUsed reports whether a run that was invoked at the stored time has used the window of one that
// was invoked at the given time and has waited until now. Windows follow the wall clock of invoked's location.
func WindowUsed(length time.Duration, stored, invoked, now time.Time) bool {
	ahead := stored.Sub(invoked)
	if ahead > 0 && stored.Sub(now) <= ClockSkew {
		// That run was invoked during the wait, or on a host whose clock is slightly ahead, and may be
		// of a later window. Running now would move the record back, and that window would run again.
		return true
	}
	then, thenOffset := index(length, stored.In(invoked.Location()))
	current, offset := index(length, invoked)
	if (thenOffset - offset).Abs() >= length {
		// When the clock is set back by a window or more, cron fires again in the repeated time.
		return false
	}
	// A shorter step back may return to an earlier window, which is no new one.
	return then == current || (then > current && ahead <= 0)
}

// SameWindow reports whether two times lie in one window, by the wall clock of the second's location.
func SameWindow(length time.Duration, a, b time.Time) bool {
	first, firstOffset := index(length, a.In(b.Location()))
	second, offset := index(length, b)
	return first == second && (firstOffset-offset).Abs() < length
}

// index numbers the window that t's wall clock lies in, and gives that clock's offset from UTC.
func index(length time.Duration, t time.Time) (int64, time.Duration) {
	_, seconds := t.Zone()
	offset := time.Duration(seconds) * time.Second
	if length == Month {
		return int64(t.Year())*12 + int64(t.Month()), offset
	}
	return int64(t.Add(offset).Sub(origin) / length), offset
}

// WindowEnd returns when the window of a run that was invoked at the given time is over, by that time's location.
func WindowEnd(length time.Duration, invoked time.Time) time.Time {
	t := invoked
	for WindowUsed(length, invoked, t, t) {
		next := nextBoundary(length, t)
		if _, clockChanges := t.ZoneBounds(); clockChanges.After(t) && clockChanges.Before(next) {
			next = clockChanges
		}
		t = next
	}
	return t
}

// nextBoundary returns when the next window begins, if the clock keeps its offset until then.
func nextBoundary(length time.Duration, t time.Time) time.Time {
	number, offset := index(length, t)
	var wall time.Time
	if length == Month {
		wall = time.Date(t.Year(), t.Month()+1, 1, 0, 0, 0, 0, time.UTC)
	} else {
		wall = origin.Add(time.Duration(number+1) * length)
	}
	return wall.Add(-offset).In(t.Location())
}
