package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"runlock/cmd/text"
	"runlock/guard"
	"runlock/internal/duration"
	"runlock/internal/limit"
)

var errEmptyValue = errors.New("the value is empty; is a variable unset?")

// A setting is the value of a flag, and whether it was given.
type setting[T comparable] struct {
	value T
	given bool

	parse       func(string) (T, error)
	placeholder string
	target      *T   // see bind
	single      bool // see refuseSecondValue
}

func (s *setting[T]) define(
	flags *pflag.FlagSet, name, short, placeholder string, parse func(string) (T, error), usage string,
) {
	s.parse = parse
	s.placeholder = placeholder
	flags.VarP(s, name, short, usage)
}

// bind defines a flag that stores its value in target, for when nobody asks whether it was given.
func bind[T comparable](
	flags *pflag.FlagSet, target *T, name, short, placeholder string, parse func(string) (T, error), usage string,
) {
	s := &setting[T]{target: target}
	s.define(flags, name, short, placeholder, parse, usage)
}

// refuseSecondValue is for the flags that choose the lock. If the last value won, a repeated flag
// could change which lock is taken.
func refuseSecondValue(settings ...*setting[string]) {
	for _, s := range settings {
		s.single = true
	}
}

// moreThanOne is for flags that exclude each other.
func moreThanOne(given ...bool) bool {
	first := slices.Index(given, true)
	return slices.Contains(given[first+1:], true)
}

func (s *setting[T]) or(fallback T) T {
	if s.given {
		return s.value
	}
	return fallback
}

func (s *setting[T]) Type() string   { return s.placeholder }
func (s *setting[T]) String() string { return "" }

func (s *setting[T]) Set(arg string) error {
	if arg == "" {
		return errEmptyValue
	}
	value, err := s.parse(arg)
	switch {
	case err != nil:
		return fmt.Errorf("%q %w", limit.Shorten(text.Redact(arg)), err)
	case s.single && s.given && value != s.value:
		return errors.New("it is given twice; keep one")
	}
	s.value = value
	s.given = true
	if s.target != nil {
		*s.target = value
	}
	return nil
}

func anyText(arg string) (string, error) { return arg, nil }

func integerIn(low, high int) func(string) (int, error) {
	return func(arg string) (int, error) {
		n, err := strconv.Atoi(arg)
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("is not a number from %d to %d", low, high)
		}
		return n, nil
	}
}

var (
	parsePositive = duration.From(time.Millisecond)
	parseWait     = wordOr("forever", guard.Forever, duration.Parse)
	// parseLimit is for a value that is stored with the lock, and so needs a way to be removed.
	parseLimit = wordOr("never", guard.Never, parsePositive)
)

// parsePeriod reads a unit alone as one of it. A month is that of the calendar.
func parsePeriod(arg string) (time.Duration, error) {
	if slices.Contains([]string{"hour", "day", "week", "month"}, strings.ToLower(arg)) {
		arg = "1" + arg
	}
	d, err := parsePositive(arg)
	if err != nil {
		return 0, fmt.Errorf("%w; or write hour, day, week or month", err)
	}
	if d == duration.Month {
		d = guard.Month
	}
	return d, nil
}

// wordOr returns a parser that reads the word as value, and leaves any other text to parse.
func wordOr[T any](word string, value T, parse func(string) (T, error)) func(string) (T, error) {
	return func(arg string) (T, error) {
		if strings.EqualFold(arg, word) {
			return value, nil
		}
		return parse(arg)
	}
}

// parseOnLost reports whether the job is to continue.
func parseOnLost(arg string) (bool, error) {
	arg = strings.ToLower(arg)
	if arg != "stop" && arg != "continue" {
		return false, errors.New("is neither stop nor continue")
	}
	return arg == "continue", nil
}

// A needsFlag adds a further lock each time that it is given.
type needsFlag struct {
	needs  *[]guard.Need
	shared bool
}

func (needsFlag) Type() string   { return "NAME" }
func (needsFlag) String() string { return "" }

func (f needsFlag) Set(name string) error {
	if name == "" {
		return errEmptyValue
	}
	if strings.HasPrefix(name, "-") {
		return errors.New("a flag stands where the lock's name should; put the name before it")
	}
	*f.needs = append(*f.needs, guard.Need{Name: name, Shared: f.shared})
	return nil
}
