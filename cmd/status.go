package cmd

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"runlock/backends"
	"runlock/guard/health"
)

// A lockState is a value of "state". Programs depend on them.
type lockState string

const (
	stateRunning lockState = "running"
	stateIdle    lockState = "idle"
	stateCrashed lockState = "crashed"
)

func stateOf(s backends.LockStatus) lockState {
	switch {
	case s.Held:
		return stateRunning
	case s.Crashed():
		return stateCrashed
	}
	return stateIdle
}

// isPausedHere reports whether a pause covers the host that asks.
func isPausedHere(r health.Report) bool { return !r.PausedUntil(thisHost()).IsZero() }

var thisHost = sync.OnceValue(func() string {
	host, _ := os.Hostname() // without a name, only pauses of all hosts count
	return host
})

type statusFlags struct {
	targetFlags
	json, history, check, prometheus, allUsers bool
	expected                                   expectationFlags
}

func statusCommand(stderr *console, end *ending) *cobra.Command {
	var f statusFlags
	c := &cobra.Command{
		Use:   "status [--json] [--history | --check | --prometheus] [BACKEND FLAGS] [LOCK]",
		Short: "show who holds a lock, and how its last run ended",
		Long: "Shows who holds a lock and how its last run ended, without taking it.\n" +
			"With LOCK, exits 0 if it is held, 1 if it is free, 125 if it cannot tell.\n" +
			"Without, lists all known locks. --check exits 0 if all is well, 1 after a\n" +
			"failed run, 2 for a late or hanging job, and 3 if it cannot tell.\n" +
			"The --expect flags and --alert-after stand in for each job's own values.\n\n" + lockHelp,
		RunE: func(c *cobra.Command, _ []string) (err error) {
			end.status, err = f.show(c, stderr)
			return err
		},
	}
	flags := c.Flags()
	flags.BoolVar(&f.json, "json", false, "print a JSON array")
	flags.BoolVar(&f.history, "history", false, "list the last runs, newest first")
	flags.BoolVar(&f.check, "check", false, "act as a monitoring plugin")
	flags.BoolVar(&f.prometheus, "prometheus", false, "print metrics for node_exporter")
	f.expected.define(flags, "the check alerts at a holder older than D")
	flags.BoolVar(&f.allUsers, "all-users", false, "as root, read every user's default directory")
	f.define(c)
	return c
}

func (f *statusFlags) checkFormat() error {
	asList := f.json || f.history // these two can be combined
	forMonitor := f.check || f.prometheus
	switch {
	case moreThanOne(f.check, f.prometheus, asList):
		return errors.New("--check and --prometheus each have a format of their own; " +
			"drop the other format flags")
	case f.expected.given() && !forMonitor:
		return errors.New("for status, the --expect flags and --alert-after " +
			"need --check or --prometheus; add one")
	}
	return nil
}

func (f *statusFlags) show(c *cobra.Command, stderr *console) (exit int, err error) {
	name, named, err := f.target(c.Flags())
	if err := cmp.Or(err, f.checkFormat()); err != nil {
		return 0, err
	}
	if f.history {
		collectOften()
	}
	seen, err := f.look(c.Context(), name)
	needsHistories := f.prometheus || f.history && seen.err == nil
	switch {
	case err != nil:
		return 0, err
	case f.check:
		return printCheck(seen)
	case needsHistories && seen.noStore != nil:
		return 0, seen.noStore
	case f.prometheus && seen.whyEmpty() != nil:
		stderr.say("%v", seen.whyEmpty())
		return 0, printMetrics(seen)
	case seen.err != nil:
		return 0, seen.err
	}
	printCaveats(seen, stderr, named)
	switch {
	case f.prometheus:
		return 0, printMetrics(seen)
	case f.history:
		if named && !seen.reports[0].Known {
			exit = exitFree
		}
		return exit, printHistory(seen.reports, named, f.json)
	case named && !slices.ContainsFunc(seen.reports, ownedReport.isHeld):
		exit = exitFree
	}
	if f.json {
		return exit, printLocksJSON(seen.reports)
	}
	return exit, printLocks(seen, named)
}

// isHeld reports whether any slot of the lock has a holder.
func (r ownedReport) isHeld() bool { return len(holdersOf(r.Report)) > 0 }

func holdersOf(r health.Report) []backends.LockStatus {
	return slices.DeleteFunc(slices.Clone(r.Slots), func(s backends.LockStatus) bool { return !s.Held })
}
