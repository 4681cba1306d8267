package cmd

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"runlock/guard"
)

// A setting is the value of a flag, and whether it was given.
type setting[T comparable] struct {
	value T
	given bool

	parse       func(string) (T, error)
	placeholder string
	// single refuses a second, different value. The last one winning could change which lock is taken.
	single bool
}

func (s *setting[T]) define(flags *pflag.FlagSet, name, short, placeholder string, parse func(string) (T, error), usage string) *setting[T] {
	s.parse, s.placeholder = parse, placeholder
	flags.VarP(s, name, short, usage)
	return s
}

func (s *setting[T]) or(fallback T) T {
	if s.given {
		return s.value
	}
	return fallback
}

func (s *setting[T]) Type() string   { return s.placeholder }
func (s *setting[T]) String() string { return "" }

func (s *setting[T]) Set(text string) error {
	if text == "" {
		return errors.New("the value is empty; is a variable unset?")
	}
	value, err := s.parse(text)
	switch {
	case err != nil:
		return fmt.Errorf("%q %w", redact(text), err)
	case s.single && s.given && value != s.value:
		return errors.New("it is given twice; keep one")
	}
	s.value, s.given = value, true
	return nil
}

func anyText(text string) (string, error) { return text, nil }

func integerIn(low, high int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("is not a number from %d to %d", low, high)
		}
		return n, nil
	}
}

func durationFrom(least time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := parseDuration(text)
		if err == nil && d < least {
			err = fmt.Errorf("is too short; give at least %v", least)
		}
		return d, err
	}
}

func parseWait(text string) (time.Duration, error) {
	if strings.EqualFold(text, "forever") {
		return guard.Forever, nil
	}
	return parseDuration(text)
}

// parseOnLost reports whether the job is to continue.
func parseOnLost(text string) (bool, error) {
	if text = strings.ToLower(text); text != "stop" && text != "continue" {
		return false, errors.New("is neither stop nor continue")
	}
	return text == "continue", nil
}

var errNoDuration = errors.New("is not a duration; write 90, 0.5, 30s, 5m, 1h30m or 2d")

// parseDuration adds bare seconds and leading days to Go's durations, and takes away signs.
func parseDuration(text string) (time.Duration, error) {
	if isDecimal(text) {
		text += "s"
	}
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		days, rest = "0", text
	}
	count, err := strconv.ParseFloat(days, 64)
	if err != nil || !isDecimal(days) || strings.ContainsAny(rest, "+-") {
		return 0, errNoDuration
	}
	var d time.Duration
	if rest != "" || !hasDays {
		if d, err = time.ParseDuration(rest); err != nil {
			return 0, errNoDuration
		}
	}
	inDays := math.Round(count * float64(day))
	if inDays+float64(d) > float64(guard.Forever) {
		return 0, errors.New("is too long; give at most 36500d")
	}
	return time.Duration(inDays) + d, nil
}

const day = 24 * time.Hour

func isDecimal(text string) bool { return text != "" && strings.Trim(text, "0123456789.") == "" }
