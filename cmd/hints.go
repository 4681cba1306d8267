package cmd

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"runlock/cmd/flockline"
	"runlock/cmd/text"
	"runlock/guard"
	"runlock/internal/lockpath"
)

// shellWords are what people type that only a shell can run.
var shellWords = []string{
	".", ":", "!", "{", "[[", "alias", "case", "cd", "command", "eval", "exec", "exit", "export",
	"for", "if", "read", "set", "source", "trap", "ulimit", "umask", "unset", "until", "wait", "while",
}

// notSubcommands are words that people take for subcommands, and what to write instead. They stay
// free for programs of that name.
var notSubcommands = map[string]string{
	"pause":   "runlock --pause D LOCK",
	"resume":  "runlock --resume LOCK",
	"forget":  "runlock --forget LOCK",
	"check":   "runlock status --check",
	"history": "runlock status --history",
}

func commandHint(program string, result guard.Result) string {
	isShellLine := result == guard.NotFound && strings.ContainsAny(program, " \t\n;&|<>()$*=")
	switch {
	case flockline.HasLockSuffix(program):
		return "unlike in flock(1), a lock file needs -n before it"
	case isShellLine, slices.Contains(shellWords, program):
		return "for a shell line use runlock -c 'SHELL LINE'"
	case result == guard.CannotRun:
		return cannotRunCure
	case notSubcommands[program] != "":
		return "for runlock's own " + program + ", write " + notSubcommands[program]
	case slices.Contains(subcommands, program):
		return "for runlock's own " + program + ", put that word first"
	case filepath.Base(program) == program && exists(program):
		return "for the file in this directory, write " + text.QuoteWord("./"+program)
	}
	return "check its name, or give its full path"
}

// searchedPath ends the message for a program that is not in PATH. It comes last because it can be long.
func searchedPath(program string, result guard.Result) string {
	if result != guard.NotFound || filepath.Base(program) != program {
		return ""
	}
	search, isSet := os.LookupEnv("PATH")
	if !isSet {
		return " (PATH is not set)"
	}
	return fmt.Sprintf(" (PATH is %q)", search)
}

// warnOfLikelyMistakes warns of a command line that works, but probably does not do what was meant.
func (r *reporter) warnOfLikelyMistakes(f *wrapFlags, args []string) {
	name, argv := r.req.Name, r.req.Argv
	if f.backend.isFlock() && f.name.given && isNameOfLockFile(name) {
		r.sayIf(!r.quiet, "-n %q is a name, and does not exclude flock(1) on the file of that name; "+
			"for the file, write -n %s", name, text.QuoteWord("./"+name))
	}
	if hint := flockline.OwnLockHint(args, argv); hint != "" {
		r.sayIf(!r.quiet, "%q runs with itself as its argument; %s", text.Redact(argv[0]), hint)
	}
}

// isNameOfLockFile reports whether a lock name, such as job.pid, is also a lock file in the working
// directory. The backend itself refuses a name that ends in .lock.
func isNameOfLockFile(name string) bool {
	isPlainName := !lockpath.Is(name) && !strings.HasSuffix(name, ".lock")
	return isPlainName && flockline.HasLockSuffix(name) && exists(name)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
