package cmd

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"runlock/cmd/status"
)

type statusFlags struct {
	lockFlags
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
	f.addTo(c)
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
	needsHistories := f.prometheus || f.history && seen.Err == nil
	switch {
	case err != nil:
		return 0, err
	case f.check:
		return status.PrintCheck(seen)
	case needsHistories && seen.NoStore != nil:
		return 0, seen.NoStore
	case f.prometheus && seen.WhyEmpty() != nil:
		stderr.say("%v", seen.WhyEmpty())
		return 0, status.PrintMetrics(seen)
	case seen.Err != nil:
		return 0, seen.Err
	}
	printCaveats(seen, stderr, named)
	switch {
	case f.prometheus:
		return 0, status.PrintMetrics(seen)
	case f.history:
		if named && !seen.Reports[0].Known {
			exit = exitFree
		}
		return exit, status.PrintHistory(seen.Reports, named, f.json)
	case named && !slices.ContainsFunc(seen.Reports, status.OwnedReport.IsHeld):
		exit = exitFree
	}
	return exit, status.PrintLocks(seen, named, f.json)
}

// checkTime is how long the check waits for its backend. NRPE gives up on a plugin after 10 s.
const checkTime = 7 * time.Second

// isCheck reports whether a command line is one of status --check, even if it has a mistake.
func isCheck(args []string) (check bool) {
	if args[0] != "status" {
		return false
	}
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	for _, arg := range args {
		if flag, value, _ := strings.Cut(arg, "="); flag == "--check" {
			on, err := strconv.ParseBool(value)
			check = on || err != nil // only a value that means false turns it off
		}
	}
	return check
}
