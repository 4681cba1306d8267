package job

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/windows"
)

// shellSwitches turn off AutoRun, and have cmd.exe take the rest as it is, less one pair of quotes.
var shellSwitches = []string{"/d", "/s", "/c"}

// Find returns the error that [Start] would give for a program, as far as that can be told without
// starting it.
func Find(program string) error {
	_, _, err := commandLine([]string{program})
	return err
}

// commandLine finds the program as cmd.exe does, through the working directory, PATH and PATHEXT.
func commandLine(argv []string) (program, line string, err error) {
	program, err = exec.LookPath(argv[0])
	switch {
	case errors.Is(err, exec.ErrNotFound) && !strings.ContainsAny(argv[0], `\/:`):
		return "", "", &StartError{Missing: true, Cause: errors.New("not found in PATH, with any ending of PATHEXT")}
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return "", "", &StartError{Missing: true, Cause: errors.New("no such file")}
	case err != nil && !errors.Is(err, exec.ErrDot):
		return "", "", &StartError{Cause: errors.Unwrap(err)}
	}
	program, err = filepath.Abs(program)
	if err != nil {
		return "", "", &StartError{Cause: err}
	}
	// Windows drops dots and spaces from the end of a name, so "x.bat. ." is a batch file too.
	switch ending := strings.ToLower(filepath.Ext(strings.TrimRight(program, ". "))); {
	case ending == ".bat" || ending == ".cmd":
		return batchLine(program, argv[1:])
	case len(argv) == 5 && slices.Equal(argv[1:4], shellSwitches): // cmd.exe does not know the usual quoting
		return program, shellLine(program, argv[4]), nil
	}
	return program, windows.ComposeCommandLine(argv), nil
}

func shellLine(shell, line string, more ...string) string {
	return `"` + shell + `" ` + strings.Join(append(more, shellSwitches...), " ") + ` "` + line + `"`
}

// batchLine puts in quotes whatever cmd.exe would act on. It refuses what that acts on even in quotes.
func batchLine(script string, args []string) (program, line string, err error) {
	words := []string{`"` + script + `"`}
	for i, arg := range append([]string{script}, args...) {
		switch {
		case strings.ContainsAny(arg, "\"%\r\n"):
			cause := fmt.Errorf(`word %d has ", %% or a line break, which cannot reach a batch file as text`, i+1)
			return "", "", &StartError{Cause: cause}
		case i == 0:
		case arg == "" || strings.ContainsFunc(arg, isSpecialToBatch):
			words = append(words, `"`+arg+`"`)
		default:
			words = append(words, arg)
		}
	}
	system, err := windows.GetSystemDirectory()
	program = filepath.Join(system, "cmd.exe")
	return program, shellLine(program, strings.Join(words, " "), "/v:off"), err
}

func isSpecialToBatch(r rune) bool {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return false
	}
	return !strings.ContainsRune(`-_.:/\@+#$*?`, r)
}

func explain(err error) error {
	switch {
	case errors.Is(err, windows.ERROR_NOT_ENOUGH_MEMORY),
		errors.Is(err, windows.ERROR_COMMITMENT_LIMIT),
		errors.Is(err, windows.ERROR_NOT_ENOUGH_QUOTA):
		return errNoProcess(err)
	case errors.Is(err, windows.ERROR_BAD_EXE_FORMAT):
		err = errors.New("it is no program or batch file")
	}
	return &StartError{Cause: err}
}
