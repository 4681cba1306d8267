//go:build unix

package status

import "golang.org/x/sys/unix"

func stdoutTakesColour() bool {
	_, err := unix.IoctlGetWinsize(unix.Stdout, unix.TIOCGWINSZ)
	return err == nil
}
