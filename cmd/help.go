package cmd

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const lockHelp = "LOCK is NAME, -n NAME, -- COMMAND [ARG...] or -c 'SHELL LINE'."

const helpTemplate = `Runs a command under a lock. If another run holds the lock, exits quietly.

Usage:
  runlock [FLAGS] [--] COMMAND [ARG...]
  runlock [FLAGS] -c 'SHELL LINE'
  runlock status [--json|--history|--check|--prometheus] [BACKEND FLAGS] [LOCK]
  runlock stop [-w D] [BACKEND FLAGS] LOCK
  runlock --pause D [-w D]|--resume|--forget [BACKEND FLAGS] LOCK
  runlock help [status|stop] | completion SHELL

Examples:
  runlock ./backup.sh
  runlock -n deploy -w 10m ./deploy.sh v42
  runlock -n report --mysql /etc/runlock/db.cnf ./report.sh
  runlock -n dump --expect-every 1d -c 'mysqldump shop > shop.sql'

Pipes, redirections and && outside -c run even on a skip:
"runlock dump >file" empties the file. Without -n, the lock is named after the
command and all its arguments. D is a duration, such as 30s, 15min, 1h30m or 2d.

%s
Exit status: the job's own if it ran, or
%s
See runlock(1) for the rest.
`

func rootHelp(flags *pflag.FlagSet) string {
	var groups, statuses strings.Builder
	for _, group := range flagGroups {
		groups.WriteString(group.heading + ":\n")
		for name := range strings.FieldsSeq(group.names) {
			groups.WriteString(flagLine(flags.Lookup(name)))
		}
	}
	for _, e := range exitStatuses {
		fmt.Fprintf(&statuses, "  %3d  %s\n", e.status, e.meaning)
	}
	return fmt.Sprintf(helpTemplate, &groups, &statuses)
}

// flagGroups is the order of the help. What most people need comes first.
var flagGroups = []struct{ heading, names string }{
	{"Common flags", "name command wait max-time once-per expect-every verbose"},
	{"Backend flags (without one, the lock is on this host)",
		"mysql state-db postgres shared-dir dir lease allow-unsafe-server"},
	{"If the lock is busy", "conflict-exit-code max-waiting slots replace"},
	{"Readers, and several locks", "shared with with-shared"},
	{"How often the job runs, and how it ends", "attempts min-hold grace on-lost hold-for-children"},
	{"Monitoring and output", "expect-at expect-within alert-after register keep-errors label log quiet help version"},
	{"Maintenance", "pause reason resume all all-users host forget ignore-pause"},
}

// flagLine fits 80 columns, which pflag's layout does not.
func flagLine(f *pflag.Flag) string {
	spelling := "--" + f.Name
	if f.Shorthand != "" {
		spelling = "-" + f.Shorthand + ", " + spelling
	}
	if f.Value.Type() != "bool" {
		spelling += " " + f.Value.Type()
	}
	return fmt.Sprintf("  %-26s  %s\n", spelling, f.Usage)
}

func printHelp(c *cobra.Command, _ []string) {
	if !c.HasParent() {
		fmt.Print(rootHelp(c.Flags()))
		return
	}
	c.InitDefaultHelpFlag()
	fmt.Printf("Usage: runlock %s\n\n%s\n\nFlags:\n", c.Use, c.Long)
	c.Flags().VisitAll(func(f *pflag.Flag) { fmt.Print(flagLine(f)) })
}

func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "help [status|stop|completion]",
		Short:     "show how to use runlock",
		Long:      "Shows how to use runlock or one of its subcommands.",
		ValidArgs: []string{"status", "stop", "completion"},
		RunE: func(c *cobra.Command, args []string) error {
			topic, rest, err := c.Root().Find(args)
			if err != nil || len(rest) > 0 {
				return fmt.Errorf("there is no help on %q; try status, stop or completion", strings.Join(args, " "))
			}
			printHelp(topic, nil)
			return nil
		},
	}
}
