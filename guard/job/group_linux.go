package job

import (
	"errors"
	"syscall"
)

// newGroup makes a process group for the job, and returns its ID.
//
// The job must not lead its group. A leader cannot call setsid(2), and setsid(1) gets round that by
// forking and leaving, which would end the run while the work goes on. So a child that exits at
// once makes the group. It stays a member, and keeps the group open, until [reapLeader].
func newGroup() (int, error) {
	pid, errno := forkLeader()
	if errno != 0 {
		return 0, errno
	}
	_ = syscall.Setpgid(pid, pid) // the child does the same, and either may come first
	return pid, nil
}

// forkLeader's child has no Go runtime, so it may make nothing but raw system calls.
//
//go:norace
//go:nosplit
func forkLeader() (int, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(syscall.SYS_CLONE, uintptr(syscall.SIGCHLD), 0, 0, 0, 0, 0)
	if errno == 0 && pid == 0 {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_SETPGID, 0, 0, 0, 0, 0, 0)
		_, _, _ = syscall.RawSyscall6(syscall.SYS_EXIT_GROUP, 0, 0, 0, 0, 0, 0)
	}
	return int(pid), errno
}

func reapLeader(pid int) {
	for pid != 0 {
		if _, err := syscall.Wait4(pid, nil, 0, nil); !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}
