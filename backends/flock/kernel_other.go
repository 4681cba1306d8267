//go:build unix && !linux

package flock

import (
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"runlock/backends"
)

// On macOS and the BSDs, F_GETLK sees flocks, so it can test both a lock and a run ID lock.

func checkShared(string) error { return nil }

func takeRunIDLock(f *os.File, _ backends.RunID, _ share) {
	_ = unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB)
}

// unlockAndClose ends a run ID lock at once. A close alone would leave it with a child that another
// goroutine has forked, until its exec.
func unlockAndClose(f *os.File) {
	_ = unix.Flock(int(f.Fd()), unix.LOCK_UN)
	_ = f.Close()
}

func isRunIDLocked(f *os.File, _ backends.RunID, _ share) bool {
	locked, _ := isLocked(f)
	return locked
}

func (*kernelLocks) holder(path string, _ fs.FileInfo) (who backends.UnrecordedHolder, held bool, err error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return who, false, err
	}
	defer func() { _ = f.Close() }()
	held, err = isLocked(f)
	return who, held, err
}

func isLocked(f *os.File) (bool, error) {
	probe := unix.Flock_t{Type: unix.F_WRLCK}
	err := unix.FcntlFlock(f.Fd(), unix.F_GETLK, &probe)
	return err == nil && probe.Type != unix.F_UNLCK, err
}

// setModTime goes by the descriptor, since the path may have become a link.
func setModTime(f *os.File, t time.Time) error {
	stamp := unix.NsecToTimeval(t.UnixNano())
	return unix.Futimes(int(f.Fd()), []unix.Timeval{stamp, stamp})
}
