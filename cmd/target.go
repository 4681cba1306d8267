package cmd

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"runlock/cmd/text"
)

// addTo is for the subcommands, which act on a lock without running a job.
func (f *lockFlags) addTo(c *cobra.Command) {
	c.Flags().SortFlags = false
	f.define(c.Flags())
	c.ValidArgsFunction = f.completeLock
	registerFlagCompletions(c)
}

// target returns the name of the lock that the command line means, and whether it means one at all.
func (f *lockFlags) target(flags *pflag.FlagSet) (name string, given bool, err error) {
	args := flags.Args()
	names, argv := args, []string(nil)
	if dash := flags.ArgsLenAtDash(); dash >= 0 {
		names, argv = args[:dash], args[dash:]
	}
	// -n may come with a command, so that a crontab line can be pasted whole.
	byCommand := len(argv) > 0 || f.line.given
	namedTwice := len(names) == 1 && f.name.given
	nameAndCommand := len(names) == 1 && byCommand
	twoCommands := len(argv) > 0 && f.line.given
	switch {
	case len(names) > 1, namedTwice, nameAndCommand, twoCommands:
		return "", false, errors.New("more than one lock is given; " +
			"write NAME, or -- COMMAND [ARG...] for the lock of a command")
	case len(names) == 1 && names[0] == "":
		return "", false, errors.New("the lock name is empty; is a variable unset?")
	case len(names) == 1 && isDatabaseURL(names[0]) && text.Redact(names[0]) != names[0]:
		// As a name it would be printed with its password.
		return "", false, errors.New("a database URL stands where the lock's name should; " +
			"put --mysql or --postgres before it")
	case len(names) == 1:
		return names[0], true, nil
	case f.name.given || byCommand:
		return f.lockName(argv), true, nil
	}
	return "", false, nil
}
