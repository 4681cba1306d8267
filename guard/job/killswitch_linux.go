package job

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// A killSwitch has the kernel kill a process group when runlock dies, however it dies.
// It is a pipe whose two ends runlock holds, each set to send KILL in place of SIGIO:
// whichever end closes first raises the signal on the other.
type killSwitch [2]int

func newKillSwitch() (k killSwitch, err error) {
	if err := unix.Pipe2(k[:], unix.O_CLOEXEC); err != nil {
		return k, fmt.Errorf("cannot make a pipe: %w; raise the limit on open files", err)
	}
	return k, nil
}

// arm takes the ID of a group, or of a process that may make one later. It fails only if that is
// gone already.
func (k killSwitch) arm(group int) {
	for _, fd := range k {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETOWN, -group)
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETSIG, int(unix.SIGKILL))
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_ASYNC)
	}
}

// disarm turns the signal off at both ends before it closes either.
func (k killSwitch) disarm() {
	for _, fd := range k {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0)
	}
	for _, fd := range k {
		_ = unix.Close(fd)
	}
}
