package guard

import (
	"strings"
	"testing"
)

// Derived names are a stored format.
func TestCommandsHaveTheseNames(t *testing.T) {
	for want, argv := range map[string][]string{
		"backup.sh-cf8935a021c21866":                  {"./backup.sh"},
		"rsync-97e3c8856ece411d":                      {"/usr/bin/rsync", "-a", "a b", "c"},
		"rsync-0aff5d3315a58006":                      {"/usr/bin/rsync", "-a", "a", "b c"},
		"_x___-ca24414e74727393":                      {"-x é"},
		"sh-0cba5578bf29bf30":                         {"sh", "-c", "date"},
		strings.Repeat("x", 40) + "-77cf12060d47183e": {strings.Repeat("x", 50)},
	} {
		if got := DeriveName(argv); got != want || checkName(got) != nil {
			t.Errorf("%q is named %q, want %q", argv, got, want)
		}
	}
}
