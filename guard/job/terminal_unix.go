//go:build unix

package job

import (
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A placement is the choice of the job's process group.
type placement int

const (
	// inOwnGroup is for a job with no controlling terminal.
	inOwnGroup placement = iota
	// inCallersGroup is for one at a terminal. In another group it could not read the terminal, and
	// handing it the foreground would stop a pager in the same pipeline and hide Ctrl-C from a
	// calling loop.
	inCallersGroup
	// inOwnForeground is for a container's terminal, which runlock shares with nobody. The keyboard's
	// signals then reach only the job, so each that reaches runlock is to be passed on.
	inOwnForeground
)

var placeJob = sync.OnceValue(func() placement {
	if !hasTerminal() {
		return inOwnGroup
	}
	if session, _ := unix.Getsid(0); session == 1 && os.Getpid() == 1 {
		return inOwnForeground
	}
	return inCallersGroup
})

func openTerminal() (int, error) {
	return syscall.Open("/dev/tty", syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
}

// hasTerminal reports whether runlock has a controlling terminal, whatever its streams are:
// ssh and sudo prompt on /dev/tty even when all three are redirected.
func hasTerminal() bool {
	fd, err := openTerminal()
	if err != nil {
		return false
	}
	closeDescriptor(fd)
	return true
}

// inForeground reports whether the keyboard's signals go to runlock's process group.
func inForeground() bool {
	fd, err := openTerminal()
	if err != nil {
		return false
	}
	defer closeDescriptor(fd)
	group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

// isPipe counts sockets too, since ksh builds its pipelines from them.
func isPipe(fd int) bool {
	var st syscall.Stat_t
	if syscall.Fstat(fd, &st) != nil {
		return false
	}
	kind := st.Mode & syscall.S_IFMT
	return kind == syscall.S_IFIFO || kind == syscall.S_IFSOCK
}
