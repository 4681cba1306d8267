package schedule

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	cron "github.com/netresearch/go-cron"

	"runlock/internal/limit"
)

// A set has bit n set for each value n of a field.
type set uint64

func (s set) has(n int) bool { return s&(1<<n) != 0 }

func setOf(values []int) (s set) {
	for _, n := range values {
		s |= 1 << n
	}
	return s
}

// A field is one of the five columns of a schedule.
type field struct {
	name    string
	allowed string
	option  cron.ParseOption
}

var fields = [...]field{
	{"minute", "0 to 59", cron.Minute},
	{"hour", "0 to 23", cron.Hour},
	{"day of month", "1 to 31", cron.Dom},
	{"month", "1 to 12 or jan to dec", cron.Month},
	{"day of week", "0 to 7 or sun to sat", cron.Dow},
}

func (f field) parseList(list string) (set, error) {
	var all set
	for item := range strings.SplitSeq(list, ",") {
		values, err := f.parseItem(item)
		if err != nil {
			return 0, err
		}
		all |= values
	}
	return all, nil
}

// alphabet leaves out the characters that only the library takes, as in "?" and "+5".
const alphabet = "*-/0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// parseItem refuses what the library reads and Debian's cron does not, or reads otherwise.
func (f field) parseItem(item string) (set, error) {
	span, step, hasStep := strings.Cut(item, "/")
	first, last, isRange := strings.Cut(span, "-")
	values := f.values(item)
	switch {
	case values == 0, strings.Trim(item, alphabet) != "", isRange && first == "*":
		return 0, fmt.Errorf("has %q as its %s; write *, a value from %s, a range such as 1-5, "+
			"a step such as */2, or a list of these", limit.Shorten(item), f.name, f.allowed)
	case hasStep && !isRange && span != "*":
		return 0, fmt.Errorf("has a step without a range in its %s; write */%s or %s-LAST/%[2]s",
			f.name, step, first)
	case isRange && f.number(first) > f.number(last):
		// The library wraps around. Debian's cron takes the range, and never runs the job in it.
		return 0, fmt.Errorf("has the backward range %s in its %s, in which cron never fires; "+
			"write ranges upwards, such as 22-23,0-2 for hours or 5-7 for Friday to Sunday",
			span, f.name)
	}
	return values, nil
}

// values returns the empty set if the library cannot read the item.
func (f field) values(item string) set {
	parsed, _ := cron.MustNewParser(f.option | cron.LenientSteps).Parse(item)
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return 0
	}
	byField := map[cron.ParseOption]uint64{
		cron.Minute: spec.Minute,
		cron.Hour:   spec.Hour,
		cron.Dom:    spec.Dom,
		cron.Month:  spec.Month,
		cron.Dow:    spec.Dow,
	}
	return set(byField[f.option])
}

// number reads one end of a range. Sunday is 7 only if it is written so.
func (f field) number(text string) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return bits.TrailingZeros64(uint64(f.values(text)))
}
