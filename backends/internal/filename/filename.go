// Package filename maps lock names to file names. The mapping is a stored format: two versions of
// runlock exclude each other only if they agree on it.
package filename

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"runlock/backends"
	"runlock/internal/lockpath"
)

const (
	// maxPlain leaves room for the backends' suffixes where a file name has only 143 bytes (eCryptfs).
	maxPlain  = 120
	maxPrefix = 40
)

// Stem returns the part of a file name that stands for a lock name: the name itself if it is
// plain, and else a readable prefix, "~" and a hash. No plain name has a "~", so none collide.
func Stem(name string) string {
	if IsPlain(name) {
		return name
	}
	prefix := strings.Map(func(r rune) rune {
		if r == '.' || !isPlainRune(r) {
			return '_'
		}
		return r
	}, name)
	sum := sha256.Sum256([]byte(name))
	return prefix[:min(len(prefix), maxPrefix)] + "~" + hex.EncodeToString(sum[:16])
}

// IsPlain reports whether a name is its own stem.
func IsPlain(name string) bool {
	if name == "" || len(name) > maxPlain || name[0] == '.' {
		return false
	}
	if runtime.GOOS == "windows" && !isDistinctOnWindows(name) {
		return false
	}
	return !strings.ContainsFunc(name, func(r rune) bool { return !isPlainRune(r) })
}

func isPlainRune(r rune) bool {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9':
		return true
	}
	return r == '_' || r == '-' || r == '.'
}

// RefusePath is the name check of a backend that has no lock files.
func RefusePath(name string) error {
	if lockpath.Is(name) {
		return fmt.Errorf("lock name %q is a path, which only the flock backend takes; use a plain name", name)
	}
	return nil
}

// RefusePaths is RefusePath for each name of a query.
func RefusePaths(query backends.Query) error {
	err := RefusePath(query.Key.Name)
	for _, note := range query.Notes {
		err = cmp.Or(err, RefusePath(note.Name))
	}
	return err
}

// Quote gives a directory in the same way from wherever it was named.
func Quote(dir string) string { return strconv.Quote(absolute(dir)) }

// isDistinctOnWindows reports whether Windows takes a name for a file of its own. It ignores
// letter case, and takes some words for devices, whatever follows the first dot. A dot at the end
// does no harm, since a suffix follows.
func isDistinctOnWindows(name string) bool {
	word, _, _ := strings.Cut(name, ".")
	return name == strings.ToLower(name) && !isDevice(word)
}

func isDevice(word string) bool {
	if len(word) == 4 && '0' <= word[3] && word[3] <= '9' {
		return word[:3] == "com" || word[:3] == "lpt"
	}
	return slices.Contains([]string{"con", "prn", "aux", "nul"}, word)
}

func absolute(dir string) string {
	if path, err := filepath.Abs(dir); err == nil {
		return path
	}
	return dir
}
