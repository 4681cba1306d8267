//go:build unix

package proc

import "os"

// firstParent is read as early as can be. The end of a parent's thread does not change it.
var firstParent = os.Getppid()

// WatchParent returns a function that reports whether the parent process has ended.
func WatchParent() (ended func() bool) {
	return func() bool { return os.Getppid() != firstParent }
}
