package schedule

import (
	"slices"
	"time"
)

const (
	day = 24 * time.Hour
	// The rarest date is 29 February on a given day of the week, which can be 40 years away.
	searchYears = 41
)

// Next returns the first firing strictly after a time, by the wall clock of that time's location.
// It returns the zero time if there is none.
//
// A wall time that a change of the clocks skips is no firing, and one that occurs twice fires only
// the first time. Schedulers differ in what they run beyond that.
func (s Schedule) Next(after time.Time) time.Time {
	// The search is over wall times, written as UTC, in which every day has 24 hours.
	wall := wallTime(after).Truncate(time.Second).Add(time.Second)
	lastYear := wall.Year() + searchYears
	if s.Ends() {
		lastYear = slices.Max(s.years)
	}
	for wall.Year() <= lastYear {
		switch {
		case s.Ends() && !slices.Contains(s.years, wall.Year()):
			wall = time.Date(wall.Year()+1, time.January, 1, 0, 0, 0, 0, time.UTC)
		case !s.months.has(int(wall.Month())):
			wall = time.Date(wall.Year(), wall.Month()+1, 1, 0, 0, 0, 0, time.UTC)
		case !s.hasDay(wall):
			wall = wall.Truncate(day).Add(day)
		case !s.hours.has(wall.Hour()):
			wall = wall.Truncate(time.Hour).Add(time.Hour)
		case !s.minutes.has(wall.Minute()), s.seconds>>wall.Second() == 0:
			wall = wall.Truncate(time.Minute).Add(time.Minute)
		case !s.seconds.has(wall.Second()):
			wall = wall.Add(time.Second)
		default:
			if firing, ok := firstOccurrence(wall, after.Location()); ok && firing.After(after) {
				return firing
			}
			wall = wall.Add(time.Second)
		}
	}
	return time.Time{}
}

func (s Schedule) hasDay(wall time.Time) bool {
	number := wall.Day()
	if s.daysFromEnd {
		lastDay := time.Date(wall.Year(), wall.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day()
		number = lastDay - number + 1
	}
	inDays := s.days.has(number)
	inWeekdays := s.weekdays.has(int(wall.Weekday()))
	if s.eitherDay {
		return inDays || inWeekdays
	}
	return inDays && inWeekdays
}

// firstOccurrence returns when the clocks of a zone first show a wall time, if they ever do.
// [time.Date] does not say which of two occurrences it picks.
func firstOccurrence(wall time.Time, zone *time.Location) (time.Time, bool) {
	// The offset from before a change comes first, because it gives the earlier occurrence.
	for _, distance := range [...]time.Duration{-day, day} {
		t := wall.Add(-offset(wall.Add(distance).In(zone))).In(zone)
		if wallTime(t).Equal(wall) {
			return t, true
		}
	}
	return time.Time{}, false
}

func wallTime(t time.Time) time.Time { return t.UTC().Add(offset(t)) }

func offset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}
