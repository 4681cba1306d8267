package cmd

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"runlock/cmd/text"
)

// A console is stderr. Every message is one line: "runlock: ", lower case, values quoted, the cure
// after a semicolon.
type console struct {
	writeQueue
	cures sync.Map // those that sayProblem has printed
}

func (c *console) say(format string, args ...any) {
	line := "runlock: " + text.Line(fmt.Sprintf(format, args...)) + "\n"
	c.send(func() { _, _ = os.Stderr.WriteString(line) })
}

// sayProblem is say, but leaves out a cure that an earlier problem had. One fault, such as a
// misspelt --state-db, can have several effects.
func (c *console) sayProblem(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if cause, cure, hasCure := strings.Cut(line, "; "); hasCure {
		if _, told := c.cures.LoadOrStore(cure, true); told {
			line = cause + "; see above"
		}
	}
	c.say("%s", line)
}

// wantsNotices reports whether to print what only a person wants to read. It takes -v and -q.
func (c *console) wantsNotices(verbose, quiet bool) bool {
	return verbose || !quiet && (inCI() || c.isTerminal())
}

// inCI goes by the variable that nearly every CI system sets. A person reads such a log too.
func inCI() bool {
	return !slices.Contains([]string{"", "0", "false"}, strings.ToLower(os.Getenv("CI")))
}

func (c *console) isTerminal() bool {
	return term.IsTerminal(int(syscall.Stderr)) //nolint:unconvert // it is a handle on Windows
}
