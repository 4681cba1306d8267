package cmd

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"runlock/cmd/text"
	"runlock/guard"
)

// completionTime is how long a person waits at the Tab key for a server.
const completionTime = 2 * time.Second

func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "completion bash|zsh|fish",
		Short:     "print a completion script for a shell",
		Long:      "Prints a completion script. In bash, try it with: source <(runlock completion bash)",
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(c *cobra.Command, args []string) error {
			switch strings.Join(args, " ") {
			case "bash":
				return c.Root().GenBashCompletionV2(os.Stdout, true)
			case "zsh":
				return c.Root().GenZshCompletion(os.Stdout)
			case "fish":
				return c.Root().GenFishCompletion(os.Stdout, true)
			}
			return errors.New("completion needs a shell; give bash, zsh or fish")
		},
	}
}

// completesWrapped reports whether args ask to complete a line whose first word has ruled out a
// subcommand.
func completesWrapped(args []string) bool {
	isCompletion := strings.HasPrefix(args[0], cobra.ShellCompRequestCmd)
	return isCompletion && len(args) > 2 && !slices.Contains(subcommands, args[1])
}

// registerFlagCompletions goes by the placeholder of each flag's value.
func registerFlagCompletions(c *cobra.Command) {
	c.Flags().VisitAll(func(f *pflag.Flag) {
		// These fail only for a flag that is missing or has its completion already.
		switch f.Value.Type() {
		case "DIR":
			_ = c.MarkFlagDirname(f.Name)
		case "WHAT":
			onLost := cobra.FixedCompletions([]string{"stop", "continue"}, cobra.ShellCompDirectiveNoFileComp)
			_ = c.RegisterFlagCompletionFunc(f.Name, onLost)
		case "D", "N", "DB", "HOST", "SCHEDULE", "TEXT":
			_ = c.RegisterFlagCompletionFunc(f.Name, cobra.NoFileCompletions)
		}
	})
}

// completeCommand offers the programs in PATH for the job's first word, and files after it.
func completeCommand(_ *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 || strings.Contains(prefix, "/") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var programs []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, prefix) && isProgram(filepath.Join(dir, name)) {
				programs = append(programs, name)
			}
		}
	}
	slices.Sort(programs)
	return slices.Compact(programs), cobra.ShellCompDirectiveDefault
}

// completeLock offers the names that the chosen backend knows.
func (f *lockFlags) completeLock(
	c *cobra.Command, args []string, prefix string,
) ([]string, cobra.ShellCompDirective) {
	if strings.IndexAny(prefix, "/.") == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	backend, err := f.backend.open()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer func() { _ = backend.Close() }()
	ctx, cancel := context.WithTimeout(c.Context(), completionTime)
	defer cancel()
	names, _ := guard.Names(ctx, backend)
	unfit := func(name string) bool { return !strings.HasPrefix(name, prefix) || name != text.Printable(name) }
	return slices.DeleteFunc(names, unfit), cobra.ShellCompDirectiveNoFileComp
}
