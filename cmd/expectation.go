package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"runlock/guard/notes"
	"runlock/internal/limit"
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
		"a success is due after each time: cron or systemd")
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
	times, ownZone := schedule.CutZone(f.at.value)
	if !schedule.IsCalendar(times) {
		ownZone = cmp.Or(ownZone, cronZone())
	}
	name, err := zoneName(ownZone)
	return &notes.Schedule{At: times, Zone: name, Within: f.within.or(defaultExpectWithin)}, err
}

// zoneName gives the local zone for an empty text.
func zoneName(text string) (string, error) {
	switch {
	case text == "":
		return zone.Local()
	case strings.EqualFold(text, "UTC"):
		return "UTC", nil
	}
	_, err := loadCronZone(text)
	return text, err
}

// cronZone returns the zone by which cronie fires the job's line, if one is set.
func cronZone() string { return strings.TrimPrefix(os.Getenv("CRON_TZ"), ":") }

// loadCronZone returns the local zone with an error.
func loadCronZone(name string) (*time.Location, error) {
	location, err := zone.Load(name)
	if err != nil {
		return time.Local, fmt.Errorf("%q, in CRON_TZ or --expect-at, is no time zone; write a name such as Asia/Tokyo", limit.Shorten(name))
	}
	return location, nil
}

func parseSchedule(text string) (string, error) {
	if strings.EqualFold(text, "never") {
		return "", nil
	}
	text = strings.TrimPrefix(text, "OnCalendar=")
	times, _ := schedule.CutZone(text)
	_, err := schedule.Parse(times)
	return text, err
}
