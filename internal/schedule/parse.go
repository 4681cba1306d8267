// Package schedule reads cron schedules as Debian's cron does, and systemd's calendar events, and says when they fire.
// Its errors continue a sentence that begins with the text.
package schedule

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"runlock/internal/limit"
)

// maxBytes is over twice the length of a schedule that lists every value of every field.
const maxBytes = 1 << 10

// A Schedule is a set of wall clock times. The zero value never fires.
type Schedule struct {
	seconds, minutes, hours, days, months, weekdays set
	// years is in order. It is nil for every year.
	years []int
	// daysFromEnd has 1 stand for the last day of the month.
	daysFromEnd bool
	// eitherDay says that a date needs to be in only one of days and weekdays.
	eitherDay bool
}

// Parse reads the five time fields of a crontab line, a word such as @daily, or the value of systemd's OnCalendar.
// The text must have no zone; see [CutZone]. It refuses a schedule that never fires by the clock.
func Parse(text string) (Schedule, error) {
	if len(text) > maxBytes {
		return Schedule{}, fmt.Errorf("is longer than %s; write ranges and steps, such as 1-5 and */2",
			limit.Size(maxBytes))
	}
	words := wordsOf(text)
	switch {
	case IsCalendar(text):
		return parseCalendar(words)
	case len(words) > 0 && strings.HasPrefix(words[0], "@"):
		return parseWord(strings.Join(words, " "))
	case len(words) != len(fields):
		return Schedule{}, errors.New("does not have five fields; write minute, hour, day of month, month and " +
			"day of week, as in '30 2 * * 1-5', a word such as @daily, or systemd's form, as in 'Mon..Fri 02:30'")
	}
	return parseFields(words)
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\t' })
}

// IsCalendar reports whether a text is meant as systemd's, and not as cron's.
func IsCalendar(text string) bool {
	words := wordsOf(text)
	if len(words) == 0 || len(words) >= len(fields) || words[0][0] == '@' {
		return false
	}
	isDateAlone := len(words) <= 2 && strings.ContainsAny(words[0], "-~")
	return startsWithLetter(words[0]) || strings.Contains(text, ":") || isDateAlone
}

func startsWithLetter(word string) bool { return unicode.IsLetter(rune(word[0])) }

// CutZone takes the zone off a schedule: CRON_TZ=ZONE at its start, or a name at the end of systemd's form.
func CutZone(text string) (times, zone string) {
	words := wordsOf(text)
	if len(words) < 2 {
		return strings.Join(words, " "), ""
	}
	variable, value, _ := strings.Cut(words[0], "=")
	switch last := len(words) - 1; {
	case (variable == "CRON_TZ" || variable == "TZ") && value != "":
		words, zone = words[1:], value
	case IsCalendar(text) && startsWithLetter(words[last]) && !strings.HasSuffix(words[last-1], ","):
		words, zone = words[:last], words[last]
	}
	return strings.Join(words, " "), zone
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
	s := Schedule{seconds: setOf([]int{0})}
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
	if s.neverFires() {
		return Schedule{}, fmt.Errorf("never fires, because month %s has no day %s; "+
			"give a date that exists", months, days)
	}
	return s, nil
}

func (s Schedule) neverFires() bool { return s.Next(time.Unix(-1, 0).UTC()).IsZero() }

// Ends reports whether the schedule has a last year.
func (s Schedule) Ends() bool { return s.years != nil }
