// Package cmd is runlock's command line: its flags, its messages and its exit statuses.
// Only it and cmd/status print.
package cmd

import (
	"slices"

	"github.com/spf13/cobra"

	"runlock/cmd/status"
	"runlock/guard/health"
	"runlock/internal/zone"
)

// version names the packages too.
const version = "0.4.0"

// subcommands are recognised only as the very first word. The list never grows: a new word would
// take over a program of that name in someone's crontab.
var subcommands = []string{
	"status", "stop", "help", "completion",
	cobra.ShellCompRequestCmd, cobra.ShellCompNoDescRequestCmd,
}

// Main runs runlock with the given arguments and returns its exit status.
// It does not return if the job died of HUP, INT or TERM: the program then dies of the same.
func Main(args []string) int {
	args = hidePasswords(args)
	zone.ProtectLocal()
	stderr := &console{}
	var end ending
	if len(args) > 0 && slices.Contains(subcommands, args[0]) {
		end = runSubcommand(args, stderr)
	} else {
		end = wrap(args, stderr)
	}
	stderr.flush()
	end.raise()
	return end.status
}

// runSubcommand leaves the command line to cobra, which would find a subcommand after any flags too.
func runSubcommand(args []string, stderr *console) (end ending) {
	root := rootCommand()
	root.SetArgs(args)
	if !completesWrapped(args) {
		root.AddCommand(statusCommand(stderr, &end), stopCommand(stderr, &end), completionCommand())
		root.SetHelpCommand(helpCommand())
	}
	switch err := root.Execute(); {
	case err == nil:
	case isCheck(args):
		_ = status.PrintVerdict(health.Unknown, err.Error()) // a monitor reads only stdout
		end.status = int(health.Unknown)
	default:
		stderr.say("%v", err)
		end.status = exitFailed
	}
	return end
}

// rootCommand serves help and completion. A job is run by wrap.
func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "runlock",
		Args:              cobra.ArbitraryArgs,
		ValidArgsFunction: completeCommand,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	new(wrapFlags).define(root.Flags())
	root.SetHelpFunc(printHelp)
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return explainFlagError(err) })
	registerFlagCompletions(root)
	return root
}
