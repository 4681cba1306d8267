package proc

import (
	"os"

	"golang.org/x/sys/windows"
)

// WatchParent returns a function that reports whether the parent process has ended since this call.
func WatchParent() (ended func() bool) {
	parent, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(os.Getppid()))
	return func() bool {
		if err != nil {
			return false
		}
		state, _ := windows.WaitForSingleObject(parent, 0)
		return state == windows.WAIT_OBJECT_0
	}
}
