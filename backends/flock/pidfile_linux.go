package flock

import (
	"bytes"
	"io/fs"
	"os"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"runlock/internal/proc"
)

// processNamedBy returns the live process whose PID is the content of a lock file.
func processNamedBy(content []byte, file fs.FileInfo) (p proc.Process, ok bool) {
	pid, err := strconv.Atoi(string(bytes.TrimSpace(content)))
	if err != nil {
		return p, false
	}
	p, ok = proc.Read(pid)
	if !ok || p.Zombie || isKernelThread(p) {
		return p, false
	}
	return p, couldHaveWritten(p, file.ModTime())
}

// couldHaveWritten is false for a process that is younger than the content, and so has only been
// given the same number. It is also false if the clock has been set back, since nothing is then known.
func couldHaveWritten(p proc.Process, written time.Time) bool {
	step := 100 * time.Millisecond // how far a file system may round a time down
	if written.Nanosecond() == 0 {
		step = 2 * time.Second
	}
	age := time.Since(written)
	return -step <= age && age <= p.Age()+step
}

// isKernelThread matters since those have the low numbers that programs in a container get.
func isKernelThread(p proc.Process) bool { return p.Group == 0 && p.LastArg() == "" }

// setModTime goes by the descriptor, since the path may have become a link. It is futimens(3), which
// package unix lacks; unix.Futimes needs /proc.
func setModTime(f *os.File, t time.Time) error {
	stamp := unix.NsecToTimespec(t.UnixNano())
	times := [2]unix.Timespec{stamp, stamp}
	_, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, f.Fd(), 0, uintptr(unsafe.Pointer(&times)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
