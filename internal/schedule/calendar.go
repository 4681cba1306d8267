package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"runlock/internal/limit"
)

// This file reads the calendar events of systemd.time(7): [WEEKDAYS] [[YEAR-]MONTH-DAY] [HOUR:MINUTE[:SECOND]].

var calendarWords = map[string]string{
	"minutely":      "*:*",
	"hourly":        "*:0",
	"daily":         "0:0",
	"weekly":        "Mon",
	"monthly":       "*-1",
	"quarterly":     "1/3-1",
	"semiannually":  "1,7-1",
	"semi-annually": "1,7-1",
	"biannually":    "1,7-1",
	"yearly":        "1-1",
	"annually":      "1-1",
}

var weekdayNames = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}

// A component is one of the numbers of a date or a time.
type component struct {
	name            string
	lowest, highest int
}

var (
	yearComponent    = component{"year", 1970, 2199}
	monthComponent   = component{"month", 1, 12}
	dayComponent     = component{"day", 1, 31}
	lastDayComponent = component{"day from the month's end", 1, 28}
	timeComponents   = []component{{"hour", 0, 23}, {"minute", 0, 59}, {"second", 0, 59}}
)

func parseCalendar(words []string) (s Schedule, err error) {
	if meaning, isWord := calendarWords[strings.ToLower(words[0])]; isWord && len(words) == 1 {
		words = []string{meaning}
	}
	weekdays, date, clock := "Mon..Sun", "*-*", "0:0"
	if startsWithLetter(words[0]) {
		weekdays, words = strings.TrimSuffix(words[0], ","), words[1:]
	}
	if len(words) > 0 && !strings.Contains(words[0], ":") {
		date, words = words[0], words[1:]
	}
	if len(words) > 0 {
		clock = strings.Join(words, " ")
	}
	for _, err := range []error{s.setWeekdays(weekdays), s.setDate(date), s.setTime(clock)} {
		if err != nil {
			return Schedule{}, err
		}
	}
	if s.neverFires() {
		return Schedule{}, errors.New("never fires; give a date that exists")
	}
	return s, nil
}

func (s *Schedule) setWeekdays(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(strings.Replace(item, "..", "-", 1), "-")
		if !isRange {
			to = from
		}
		first, last := weekdayNumber(from), weekdayNumber(to)
		if first == 0 || last < first {
			return fmt.Errorf("has %q as its day of the week; write one from Mon to Sun, a range upwards such as Mon..Fri, "+
				"a list of these, or a word such as daily", limit.Shorten(item))
		}
		for n := first; n <= last; n++ {
			s.weekdays |= 1 << (n % 7)
		}
	}
	return nil
}

// weekdayNumber counts from 1 for Monday. It returns 0 for any other word.
func weekdayNumber(word string) int {
	word = strings.ToLower(word)
	return 1 + slices.IndexFunc(weekdayNames, func(name string) bool { return word == name || word == name[:3] })
}

func (s *Schedule) setDate(date string) error {
	separator := strings.LastIndexAny(date, "-~")
	if separator < 0 {
		return fmt.Errorf("has %q as its date; write YEAR-MONTH-DAY, as in *-*-01", limit.Shorten(date))
	}
	years, months, hasYears := strings.Cut(date[:separator], "-")
	if !hasYears {
		years, months = "*", years
	}
	days := dayComponent
	if date[separator] == '~' && date[separator+1:] != "*" {
		days, s.daysFromEnd = lastDayComponent, true
	}
	monthValues, monthErr := monthComponent.parseList(months)
	dayValues, dayErr := days.parseList(date[separator+1:])
	s.months, s.days = setOf(monthValues), setOf(dayValues)
	var yearErr error
	if years != "*" {
		s.years, yearErr = yearComponent.parseList(years)
	}
	return cmp.Or(yearErr, monthErr, dayErr)
}

func (s *Schedule) setTime(clock string) error {
	lists := strings.Split(clock, ":")
	if whole, fraction, _ := strings.Cut(lists[len(lists)-1], "."); len(lists) == 3 && isDigits(fraction) {
		lists[2] = whole // a part of a second makes no job late
	}
	if len(lists) == 2 {
		lists = append(lists, "0")
	}
	if len(lists) != len(timeComponents) {
		return fmt.Errorf("has %q as its time; write HOUR:MINUTE or HOUR:MINUTE:SECOND", limit.Shorten(clock))
	}
	for i, target := range []*set{&s.hours, &s.minutes, &s.seconds} {
		values, err := timeComponents[i].parseList(lists[i])
		if err != nil {
			return err
		}
		*target = setOf(values)
	}
	return nil
}

// parseList returns the values in order.
func (c component) parseList(list string) (values []int, _ error) {
	if list == "*" {
		list = fmt.Sprint(c.lowest, "..", c.highest)
	}
	for item := range strings.SplitSeq(list, ",") {
		more := c.parseItem(item)
		if more == nil {
			return nil, fmt.Errorf("has %q as its %s; write *, a number from %d to %d, a range upwards such as %[3]d..%d, "+
				"a step such as %[3]d/2, or a list of these", limit.Shorten(item), c.name, c.lowest, c.highest, c.lowest+4)
		}
		values = append(values, more...)
	}
	slices.Sort(values)
	return values, nil
}

// parseItem returns nil if the item is not FIRST[..LAST][/STEP].
func (c component) parseItem(item string) (values []int) {
	span, stepText, hasStep := strings.Cut(item, "/")
	from, to, isRange := strings.Cut(span, "..")
	first, last, step := c.number(from), c.number(to), 1
	if hasStep {
		step = wholeNumber(stepText)
	}
	switch {
	case isRange:
	case !hasStep:
		last = first
	case c == lastDayComponent && step > 0: // the steps go towards the month's end
		first, last = (first-1)%step+1, first
	default:
		last = c.highest
	}
	if first < c.lowest || last > c.highest || step < 1 {
		return nil
	}
	for n := first; n <= last; n += step {
		values = append(values, n)
	}
	return values
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// number reads a year of two digits as one from 1970 to 2069.
func (c component) number(text string) int {
	n := wholeNumber(text)
	if c == yearComponent && 0 <= n && n < 100 {
		return c.lowest + (n+30)%100
	}
	return n
}

// wholeNumber returns -1 for any other text.
func wholeNumber(text string) int {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return -1
	}
	return int(n)
}
