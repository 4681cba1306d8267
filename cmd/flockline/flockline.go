// Package flockline recognises a command line that was written for flock(1), and gives the runlock
// line that does the same.
package flockline

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"runlock/cmd/text"
	"runlock/guard"
	"runlock/internal/duration"
	"runlock/internal/lockpath"
)

// A flockLine is a command line as flock(1) would read it.
type flockLine struct {
	nonblock, shared, unlock, close, verbose bool
	wait, conflictStatus                     string
	file                                     string
	command                                  []string
}

// parse reports whether flock(1) would accept the arguments.
func parse(args []string) (l flockLine, ok bool) {
	flags := pflag.NewFlagSet("flock", pflag.ContinueOnError)
	flags.SetInterspersed(false)
	flags.SetOutput(io.Discard)
	flags.BoolVarP(&l.nonblock, "nonblock", "n", false, "")
	flags.BoolVar(&l.nonblock, "nb", false, "")
	flags.BoolVar(&l.nonblock, "nonblocking", false, "")
	flags.BoolVarP(&l.shared, "shared", "s", false, "")
	flags.BoolVarP(&l.unlock, "unlock", "u", false, "")
	flags.BoolVarP(&l.close, "close", "o", false, "")
	flags.BoolVar(&l.verbose, "verbose", false, "")
	flags.BoolP("exclusive", "x", false, "")
	flags.BoolP("exclusive-too", "e", false, "")
	flags.BoolP("no-fork", "F", false, "")
	flags.StringVarP(&l.wait, "wait", "w", "", "")
	flags.StringVar(&l.wait, "timeout", "", "")
	flags.StringVarP(&l.conflictStatus, "conflict-exit-code", "E", "1", "")
	if err := flags.Parse(args); err != nil || flags.Arg(0) == "" {
		return l, false
	}
	if l.wait != "" && !duration.IsDecimal(l.wait) {
		return l, false
	}
	l.file = flags.Arg(0)
	l.command = flags.Args()[1:]
	if len(l.command) == 0 {
		return l, isNumber(l.file)
	}
	return l, l.hasShellLine() || !strings.HasPrefix(l.command[0], "-")
}

func isNumber(word string) bool { return word != "" && strings.Trim(word, "0123456789") == "" }

func (l flockLine) hasShellLine() bool {
	return len(l.command) == 2 && (l.command[0] == "-c" || l.command[0] == "--command")
}

// hasCommand reports whether what follows the file could be run.
func (l flockLine) hasCommand() bool {
	return l.hasShellLine() || len(l.command) > 0 && canRun(l.command[0])
}

func canRun(program string) bool {
	found, _ := exec.LookPath(program) // with an error too, if it is found through "."
	return found != ""
}

// fileIsLock reports whether the word in the place of flock's file is plainly no program.
func (l flockLine) fileIsLock() bool {
	switch {
	case canRun(l.file):
		return l.fileIsExecutableLock()
	case HasLockSuffix(l.file), isNumber(l.file):
		return true
	case isBlank(l.file), isDir(l.file):
		return l.hasCommand()
	}
	return false
}

// fileIsExecutableLock recognises a lock file that someone has made executable. It would run as an
// empty script, and succeed.
func (l flockLine) fileIsExecutableLock() bool {
	isBlankFile := strings.Contains(l.file, "/") && isBlank(l.file)
	return isBlankFile && (HasLockSuffix(l.file) || l.hasCommand())
}

// fileMayBeLock is a looser test than fileIsLock. It is for a line that fails anyway, where a wrong
// hint does no harm.
func (l flockLine) fileMayBeLock(commandFailed bool, commandWords []string) bool {
	switch {
	case l.fileIsLock():
		return true
	case len(l.command) > 0 && l.command[0] == l.file: // as in flock "$0" "$0"
		return true
	case commandFailed:
		return l.hasCommand() && !looksLikeCommand(l.file, commandWords)
	case !canRun(l.file):
		return true
	}
	return strings.Contains(l.file, "/") && l.hasCommand()
}

func looksLikeCommand(word string, commandWords []string) bool {
	isScript := slices.Contains([]string{".sh", ".bash", ".py", ".php", ".pl", ".rb", ".js"}, path.Ext(word))
	return isScript || strings.Contains(word, "bin/") || slices.Contains(commandWords, word)
}

// isBlank reports whether there is a file at path that is empty or holds just a PID.
func isBlank(path string) bool {
	const longestPID = 32
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > longestPID {
		return false
	}
	content, err := os.ReadFile(path)
	return err != nil || strings.Trim(string(content), "0123456789 \r\n\x00") == ""
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// advice gives the runlock line that does the same, or says why there is none.
func (l flockLine) advice() string {
	const looks = "this line looks like flock(1)'s"
	switch {
	case len(l.command) == 0:
		return looks + ", and runlock has no such thing as locking a descriptor; " +
			"wrap the whole script, as in runlock -n /path/FILE SCRIPT, and delete the script's own flock line"
	case l.unlock:
		return looks + ", and runlock has no such thing as -u; it releases the lock when the job ends"
	}
	words := []string{"runlock", "-n", l.file}
	if !lockpath.Is(l.file) {
		words[2] = "./" + l.file
	}
	if l.shared {
		words = append(words, "-s")
	}
	switch {
	case l.nonblock:
		words = append(words, "-E", l.conflictStatus)
	case l.wait != "":
		words = append(words, "-w", l.wait, "-E", l.conflictStatus)
	default:
		words = append(words, "-w", "forever")
	}
	if l.verbose {
		words = append(words, "-v")
	}
	if !l.close && l.leavesChildren() {
		words = append(words, "--hold-for-children")
	}
	if l.hasShellLine() {
		l.command = []string{"-c", l.command[1]}
	}
	words = append(words, l.command...)
	for i, word := range words {
		words[i] = text.QuoteWord(word)
	}
	return looks + "; write: " + strings.Join(words, " ")
}

// leavesChildren looks for the usual ways to start work in the background, for which flock(1) keeps
// the lock.
func (l flockLine) leavesChildren() bool {
	isShell := l.hasShellLine() || strings.HasSuffix(l.command[0], "sh")
	otherAmpersands := strings.NewReplacer("&&", "", ">&", "", "&>", "", "<&", "", "|&", "")
	line := otherAmpersands.Replace(strings.Join(l.command, " "))
	return isShell && strings.Contains(line, "&")
}

// mayStartWithLockFile is a quick test that spares nearly every run the parsing of its line as
// flock(1)'s.
func mayStartWithLockFile(argv []string) bool {
	return HasLockSuffix(argv[0]) || isNumber(argv[0]) || len(argv) > 1 && isBlank(argv[0])
}

// Refuse refuses a line whose command is really flock(1)'s lock file. For any other line
// the hint is empty.
func Refuse(args, argv []string) (outcome guard.Outcome, hint string) {
	if !mayStartWithLockFile(argv) {
		return outcome, ""
	}
	line, ok := parse(args)
	if !ok || line.file != argv[0] || !line.fileIsLock() {
		return outcome, ""
	}
	if _, err := os.Lstat(line.file); err != nil {
		return guard.Outcome{Result: guard.NotFound, Err: errors.New("no such program")}, line.advice()
	}
	return guard.Outcome{Result: guard.CannotRun, Err: errors.New("it is a lock file")}, line.advice()
}

// Hint explains a line with bad flags or a command that cannot run, if it looks like flock(1)'s.
// The words are those after runlock's flags. The commandWords are no programs, but people type them
// as commands, as in runlock pause sync.
func Hint(args, words []string, commandFailed bool, commandWords []string) string {
	line, ok := parse(args)
	switch {
	case !ok, text.Redact(line.file) != line.file: // the password of a misplaced URL must not be shown
		return ""
	case commandFailed && len(words) <= len(line.command):
		// In "-n FILE COMMAND" runlock and flock(1) read the same command, so its failure is its own.
		return ""
	case !line.fileMayBeLock(commandFailed && words[0] == line.file, commandWords):
		return ""
	}
	return line.advice()
}

// OwnLockHint is for a line such as flock "$0" "$0", where a script is its own lock file. For any
// other line it is empty.
func OwnLockHint(args, argv []string) string {
	if len(argv) > 1 && argv[0] == argv[1] && strings.Contains(argv[0], "/") {
		if line, ok := parse(args); ok && line.file == argv[0] {
			return line.advice()
		}
	}
	return ""
}

// HasLockSuffix reports whether a name ends as those of lock files usually do.
func HasLockSuffix(name string) bool {
	suffixes := []string{".lock", ".lockfile", ".lck", ".lk", ".flock", ".pid"}
	return slices.Contains(suffixes, strings.ToLower(path.Ext(name)))
}
