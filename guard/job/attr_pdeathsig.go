//go:build linux || freebsd

package job

import "syscall"

// procAttr has the first process die with runlock. That covers the moment before a kill switch is
// armed for a group of its own, and a job at a terminal, whose group cannot have one. The signal
// follows the thread that forked, and Go ends a thread only when a goroutine exits while locked to
// it, which none in runlock does.
func procAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
