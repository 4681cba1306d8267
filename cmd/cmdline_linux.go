package cmd

import (
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/spf13/pflag"
)

// hidePasswords overwrites the passwords of --mysql and --postgres in the memory that ps shows.
// The strings of os.Args are that memory, so it returns a copy of args for runlock's own use.
func hidePasswords(args []string) []string {
	if !slices.ContainsFunc(os.Args[1:], mayBeSourceFlag) {
		return args
	}
	args = slices.Clone(args)
	for i := range args {
		args[i] = strings.Clone(args[i])
	}
	for _, password := range passwordsInArgs(os.Args[1:]) {
		memory := unsafe.Slice(unsafe.StringData(password), len(password))
		copy(memory, strings.Repeat("x", len(memory)))
	}
	return args
}

func mayBeSourceFlag(arg string) bool {
	return strings.HasPrefix(arg, "--mysql") || strings.HasPrefix(arg, "--postgres")
}

// passwordsInArgs parses the flags to find where the job's arguments start. It leaves each mistake
// to the parser of the command itself.
func passwordsInArgs(args []string) (passwords []string) {
	var f wrapFlags
	flags := pflag.NewFlagSet("runlock", pflag.ContinueOnError)
	f.define(flags)
	flags.ParseErrorsAllowlist.UnknownFlags = true // those of status and stop
	isSubcommand := slices.Contains(subcommands, args[0])
	flags.SetInterspersed(isSubcommand)
	_ = flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		if flag.Name == "mysql" || flag.Name == "postgres" {
			passwords = append(passwords, passwordsIn(flag.Name, value)...)
		}
		_ = flag.Value.Set(value)
		// After --pause, too, flags may follow the lock's name.
		flags.SetInterspersed(isSubcommand || f.maintenance.chosen())
		return nil
	})
	return passwords
}
