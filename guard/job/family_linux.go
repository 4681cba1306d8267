package job

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"runlock/internal/proc"
)

// adoptsOrphans tells that a job is gone exactly when runlock has no child left.
const adoptsOrphans = true

// A family is runlock's descendants, less its bystanders: those that it had before the job,
// as after `helper & exec runlock job` or `runlock job > >(tee log)`.
type family struct {
	bystanders map[int]bool
}

// adoptOrphans makes runlock the parent of every orphan of the job, so none can slip away.
func adoptOrphans() family {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // in every kernel that Go runs on
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	if errors.Is(err, unix.ECHILD) {
		return family{}
	}
	bystanders := map[int]bool{}
	for _, p := range (family{}).list() {
		bystanders[p.PID] = true
	}
	return family{bystanders}
}

func (f family) hasBystanders() bool { return len(f.bystanders) > 0 }

// list returns the family, parents before their children.
func (f family) list() (found []proc.Process) {
	children := map[int][]proc.Process{}
	for _, p := range proc.All() {
		if !f.bystanders[p.PID] {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	add := func(parent int) {
		found = append(found, children[parent]...)
		delete(children, parent)
	}
	add(os.Getpid())
	for i := 0; i < len(found); i++ {
		add(found[i].PID)
	}
	return found
}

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
