// Package duration reads the durations of flags and option files. Its errors continue a sentence that begins with the text.
package duration

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// The lease of a backend that has one.
const (
	DefaultLease  = 30 * time.Second
	ShortestLease = 3 * time.Second
)

// From returns a [Parse] that refuses anything shorter than least.
func From(least time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := Parse(text)
		if err == nil && d < least {
			err = fmt.Errorf("is too short; give at least %v", least)
		}
		return d, err
	}
}

var errNoDuration = errors.New("is not a duration; write 90, 0.5, 30s, 15min, 1h30m, 2d, 2w or 1month")

// units are those of systemd and of Go. They leave out systemd's M, which is too easily meant as minutes.
var units = []struct {
	length    time.Duration
	spellings string
}{
	{time.Nanosecond, "ns nsec"},
	{time.Microsecond, "us usec µs μs"},
	{time.Millisecond, "ms msec"},
	{time.Second, "s sec second seconds"},
	{time.Minute, "m min minute minutes"},
	{time.Hour, "h hr hour hours"},
	{day, "d day days"},
	{7 * day, "w week weeks"},
	{Month, "month months"},
	{year, "y year years"},
}

// Parse reads bare seconds, or a sum of numbers that each have a unit.
func Parse(text string) (time.Duration, error) {
	rest := strings.TrimSpace(text)
	if IsDecimal(rest) {
		rest += "s"
	}
	var sum float64
	for first := true; first || rest != ""; first = false {
		var number, unit string
		number, rest = cutWhile(rest, isDigitOrDot)
		unit, rest = cutWhile(rest, unicode.IsLetter)
		count, err := strconv.ParseFloat(number, 64)
		length := lengthOf(unit)
		if err != nil || length == 0 {
			return 0, errNoDuration
		}
		sum += math.Round(count * float64(length))
	}
	if sum > float64(longest) {
		return 0, errors.New("is too long; give at most 36500d")
	}
	return time.Duration(sum), nil
}

// cutWhile also drops the spaces that follow.
func cutWhile(text string, belongs func(rune) bool) (start, rest string) {
	rest = strings.TrimLeftFunc(text, belongs)
	return strings.TrimSuffix(text, rest), strings.TrimLeft(rest, " ")
}

func isDigitOrDot(r rune) bool { return r == '.' || '0' <= r && r <= '9' }

// lengthOf returns zero for a word that is no unit.
func lengthOf(word string) time.Duration {
	for _, unit := range units {
		if word != "M" && slices.Contains(strings.Fields(unit.spellings), strings.ToLower(word)) {
			return unit.length
		}
	}
	return 0
}

const (
	day     = 24 * time.Hour
	year    = 365*day + 6*time.Hour
	longest = 36500 * day
	// Month is as long as systemd has it.
	Month = year / 12
)

// IsDecimal reports whether a text has only digits and dots, as a bare number of seconds does.
func IsDecimal(text string) bool { return text != "" && strings.Trim(text, "0123456789.") == "" }
