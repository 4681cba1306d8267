package cmd

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"runlock/guard/notes"
	"runlock/internal/schedule"
	"runlock/internal/zone"
)

const defaultExpectWithin = time.Hour

// expectationFlags say what the check is to expect of a job. A run stores them with the lock, and
// status uses them in place of what is stored.
type expectationFlags struct {
	every, within, alertAfter setting[time.Duration]
	at                        setting[string] // empty for never
}

func (f *expectationFlags) define(flags *pflag.FlagSet, alertAfterUsage string) {
	f.every.define(flags, "expect-every", "", "D", parseLimit, "the check alerts after D without success")
	f.at.define(flags, "expect-at", "", "SCHEDULE", parseSchedule,
		"a success is due after each time, as '0 3 * * *'")
	f.within.define(flags, "expect-within", "", "D", parsePositive, "...within D (default 1h)")
	f.alertAfter.define(flags, "alert-after", "", "D", parseLimit, alertAfterUsage)
}

func (f *expectationFlags) given() bool {
	return f.every.given || f.at.given || f.within.given || f.alertAfter.given
}

// schedule returns nil without --expect-at. Only a schedule costs a look at the time zone.
func (f *expectationFlags) schedule() (*notes.Schedule, error) {
	switch {
	case f.within.given && f.at.value == "":
		return nil, errors.New("--expect-within counts from each firing of --expect-at SCHEDULE; " +
			"add that, or drop it")
	case !f.at.given:
		return nil, nil
	case f.at.value == "":
		return &notes.Schedule{}, nil
	}
	local, err := zone.Local()
	if err != nil {
		return nil, err
	}
	return &notes.Schedule{At: f.at.value, Zone: local, Within: f.within.or(defaultExpectWithin)}, nil
}

func parseSchedule(text string) (string, error) {
	if strings.EqualFold(text, "never") {
		return "", nil
	}
	_, err := schedule.Parse(text)
	return strings.Join(strings.Fields(text), " "), err
}
