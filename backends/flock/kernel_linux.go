package flock

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"runlock/backends"
	"runlock/internal/proc"
)

// runIDLock is an open-file-description lock on one byte, far past the end of the record. Its
// offset is the run's ID without the last two bits. It is a stored format: other versions look for
// it.
func runIDLock(run backends.RunID, kind int16) *unix.Flock_t {
	id, _ := strconv.ParseUint(string(run), 16, 64)
	return &unix.Flock_t{Type: kind, Start: int64(id >> 2), Len: 1}
}

// takeRunIDLock may fail. The run then looks like any other holder of the flock.
func takeRunIDLock(f *os.File, run backends.RunID, on share) {
	kind := int16(unix.F_RDLCK) // which a reader's lock on the whole file does not prevent
	if on.serverLocks() {
		kind = unix.F_WRLCK
	}
	_ = unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, runIDLock(run, kind))
}

// unlockAndClose ends a file's byte locks at once. A close alone would leave them with a child that
// another goroutine has forked, until its exec.
func unlockAndClose(f *os.File) {
	_ = unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
	_ = f.Close()
}

func isRunIDLocked(f *os.File, run backends.RunID, on share) bool {
	if on.serverLocks() {
		// An NFS 3 server may not tell of a lock that it has granted, but it refuses one that
		// conflicts.
		err := unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, runIDLock(run, unix.F_RDLCK))
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			return true
		}
		_ = unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, runIDLock(run, unix.F_UNLCK))
	}
	probe := runIDLock(run, unix.F_WRLCK)
	err := unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, probe)
	// The length tells a run ID lock from the whole-file lock of, say, a backup program.
	return err == nil && probe.Type != unix.F_UNLCK && probe.Len == 1
}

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
