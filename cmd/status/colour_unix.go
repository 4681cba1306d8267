//go:build unix

package status

import (
	"syscall"

	"golang.org/x/term"
)

func stdoutTakesColour() bool { return term.IsTerminal(syscall.Stdout) }
