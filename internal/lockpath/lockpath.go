// Package lockpath tells which lock names are the paths of lock files, and compares paths.
package lockpath

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Is reports whether a name is the path of a lock file on this system. Windows also takes C:\x,
// \\server\share\x, \x, .\x and ..\x. A name such as "a:b" is no path.
func Is(name string) bool {
	first, _, hasSlash := strings.Cut(filepath.ToSlash(name), "/")
	return filepath.IsAbs(name) || hasSlash && slices.Contains([]string{"", ".", ".."}, first)
}

// Same reports whether two paths lead to one file or directory that exists.
func Same(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
