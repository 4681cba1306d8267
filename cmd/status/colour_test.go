//go:build linux

package status_test

import (
	"strings"
	"testing"

	"runlock/internal/test/bed"
)

func TestMain(m *testing.M) { bed.Main(m) }

func TestProblemsAreColouredOnATerminal(t *testing.T) {
	const red, yellow = "\x1b[1;31m", "\x1b[33m"
	term := bed.NewTerminal(t)
	term.Run("export TERM=xterm; unset NO_COLOR")
	term.Run("runlock -n fine true; runlock -n bad false; runlock -n late --expect-every 1ms true")
	term.Run(`runlock --pause 1h fine --reason $'\e[5mCRITICAL'`)

	table := term.Run("runlock status")
	for _, want := range []string{yellow + "bad ", yellow + "  WARNING ", red + "late ", red + "  CRITICAL ", "\nfine ", `\x1b[5m`} {
		if !strings.Contains(table, want) {
			t.Errorf("no %q in %q", want, table)
		}
	}
	for line := range strings.Lines(table) {
		if strings.Contains(line, "\x1b") && !strings.HasSuffix(line, "\x1b[0m\n") {
			t.Errorf("the colour of %q goes on", line)
		}
	}
	if history := term.Run("runlock status --history"); !strings.Contains(history, yellow+"bad ") {
		t.Errorf("the history is %q", history)
	}
	for _, line := range []string{
		"runlock status fine", "runlock status --json", "runlock status | cat",
		"NO_COLOR=1 runlock status", "TERM=dumb runlock status",
	} {
		if output := term.Run(line); !strings.Contains(output, "fine") || strings.Contains(output, "\x1b") {
			t.Errorf("%s prints %q", line, output)
		}
	}
}
