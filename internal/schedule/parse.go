// Package schedule reads cron schedules as Debian's cron does, and says when they fire.
// Its errors continue a sentence that begins with the text.
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"runlock/internal/limit"
)

// maxBytes is over twice the length of a schedule that lists every value of every field.
const maxBytes = 1 << 10

// A Schedule is a set of wall clock times. The zero value never fires.
type Schedule struct {
	minutes, hours, days, months, weekdays set
	// eitherDay says that a date needs to be in only one of days and weekdays.
	eitherDay bool
}

// Parse reads the five time fields of a crontab line, or a word such as @daily.
// It refuses a schedule that never fires by the clock.
func Parse(text string) (Schedule, error) {
	if len(text) > maxBytes {
		return Schedule{}, fmt.Errorf("is longer than %s; write ranges and steps, such as 1-5 and */2",
			limit.Size(maxBytes))
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\t' })
	switch {
	case len(words) > 0 && strings.HasPrefix(words[0], "@"):
		return parseWord(strings.Join(words, " "))
	case len(words) > 0 && strings.Contains(words[0], "TZ="):
		return Schedule{}, errors.New("names a time zone; set TZ in the environment instead")
	case len(words) != len(fields):
		return Schedule{}, errors.New("does not have five fields; write minute, hour, " +
			"day of month, month and day of week, as in '30 2 * * 1-5', or a word such as @daily")
	}
	return parseFields(words)
}

func parseWord(word string) (Schedule, error) {
	switch word {
	case "@hourly":
		return Parse("0 * * * *")
	case "@daily", "@midnight":
		return Parse("0 0 * * *")
	case "@weekly":
		return Parse("0 0 * * 0")
	case "@monthly":
		return Parse("0 0 1 * *")
	case "@yearly", "@annually":
		return Parse("0 0 1 1 *")
	case "@reboot":
		return Schedule{}, errors.New("never fires by the clock; " +
			"give a schedule with times, such as @daily")
	}
	return Schedule{}, errors.New("is not one of cron's words; " +
		"write @hourly, @daily, @weekly, @monthly, @yearly, or five fields such as '*/5 * * * *'")
}

func parseFields(words []string) (Schedule, error) {
	var s Schedule
	for i, values := range []*set{&s.minutes, &s.hours, &s.days, &s.months, &s.weekdays} {
		var err error
		*values, err = fields[i].parseList(words[i])
		if err != nil {
			return Schedule{}, err
		}
	}
	// Cron looks only at the first character: "*/2" is unrestricted, and "1-31" is not.
	days, months, weekdays := words[2], words[3], words[4]
	s.eitherDay = days[0] != '*' && weekdays[0] != '*'
	if s.Next(time.Unix(0, 0).UTC()).IsZero() {
		return Schedule{}, fmt.Errorf("never fires, because month %s has no day %s; "+
			"give a date that exists", months, days)
	}
	return s, nil
}
