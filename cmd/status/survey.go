// Package status prints what runlock status has seen: as tables, as JSON, as a monitoring plugin or as
// metrics. It writes only to stdout, and leaves flags and messages to cmd.
package status

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"runlock/backends"
	"runlock/guard/health"
)

// A Survey is what status has seen.
type Survey struct {
	Reports []OwnedReport
	Where   string
	// Err tells why the backend could not be read. There are no reports then.
	Err error
	// Absent is true if the place is a local directory that does not exist, as for a user who has
	// never run a job.
	Absent   bool
	NoStore  error
	Warnings []string
}

// An OwnedReport is a report on a lock, and whose lock it is.
type OwnedReport struct {
	health.Report
	Owner string // whose default directory it is in, with --all-users
}

// verdict is that of the check and of the metrics.
func (s Survey) verdict() health.Verdict {
	reports := make([]health.Report, len(s.Reports))
	for i, r := range s.Reports {
		reports[i] = r.Report
	}
	return health.VerdictOn(reports)
}

// WhyEmpty tells why there is no lock to judge, if there is none.
func (s Survey) WhyEmpty() error {
	switch {
	case s.Err != nil:
		return s.Err
	case s.Absent:
		return fmt.Errorf("%s does not exist, so no job has run there; check the user and --dir", s.Where)
	case len(s.Reports) == 0:
		return fmt.Errorf("found no lock in %s; check the user and the backend flags", s.Where)
	}
	return nil
}

// IsHeld reports whether any slot of the lock has a holder.
func (r OwnedReport) IsHeld() bool { return len(holdersOf(r.Report)) > 0 }

func holdersOf(r health.Report) []backends.LockStatus {
	return slices.DeleteFunc(slices.Clone(r.Slots), func(s backends.LockStatus) bool { return !s.Held })
}

// isPausedHere reports whether a pause covers the host that asks.
func isPausedHere(r health.Report) bool { return !r.PausedUntil(thisHost()).IsZero() }

var thisHost = sync.OnceValue(func() string {
	host, _ := os.Hostname() // without a name, only pauses of all hosts count
	return host
})
