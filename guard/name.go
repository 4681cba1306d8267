package guard

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxNameBytes = 1024

// checkName tells why a name can be no lock's on any backend.
func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("the lock name is empty; give -n a value")
	case len(name) > maxNameBytes:
		return fmt.Errorf("the lock name has %d bytes; use at most %d", len(name), maxNameBytes)
	case !utf8.ValidString(name):
		return fmt.Errorf("lock name %q is not UTF-8; use another", name)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("lock name %q has a control character; remove it", name)
	case name[0] == '-':
		return fmt.Errorf("lock name %q looks like a flag; unlike in flock(1), -n takes the name: runlock -n NAME COMMAND", name)
	}
	return nil
}

// DeriveName names the lock of a command that was given no name. The result is a stored format:
// every version must derive the same name from the same arguments.
func DeriveName(argv []string) string {
	// No argument holds a NUL, so different lists never join to the same text.
	sum := sha256.Sum256([]byte(strings.Join(argv, "\x00")))
	base := []byte(path.Base(argv[0]))
	base = base[:min(len(base), 40)]
	for i, c := range base {
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !alphanumeric && (i == 0 || c != '.' && c != '-') {
			base[i] = '_'
		}
	}
	return string(base) + "-" + hex.EncodeToString(sum[:8])
}
