//go:build unix

package flock

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"runlock/backends/internal/contend"
)

// lockNote lasts until the file is closed.
func lockNote(f *os.File, toWrite bool) error {
	how := syscall.LOCK_SH
	if toWrite {
		how = syscall.LOCK_EX
	}
	err := syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EACCES) { // SMB gives the latter
		return contend.ErrLost
	}
	return err
}

// isUntrusted reports whether a note is another user's, in a directory that anyone can write. In
// /tmp, any user could otherwise pause root's job. The owner of the file beside it is trusted.
func isUntrusted(path string, note fs.FileInfo, beside string) bool {
	owner := ownerOf(note)
	if owner == 0 || owner == os.Geteuid() {
		return false
	}
	dir, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return true
	}
	if dir.Mode()&0o002 == 0 {
		return false
	}
	neighbour, err := os.Stat(beside)
	return err != nil || owner != ownerOf(neighbour)
}

// scopeOf keeps root, when it follows a user's pointer, to that user's own files.
func scopeOf(_ string, pointer fs.FileInfo) (scope, error) {
	user := ownerOf(pointer)
	if user == 0 || os.Geteuid() != 0 {
		return nil, nil
	}
	return func(file fs.FileInfo) bool { return ownerOf(file) == user }, nil
}

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

const (
	// lockFlags are read-only and without O_CREAT, so that a directory or another user's file can
	// be locked.
	lockFlags = os.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY
	// noLinkFlags open a file without following a link, and without hanging on a FIFO.
	noLinkFlags = syscall.O_NOFOLLOW | syscall.O_NONBLOCK | syscall.O_NOCTTY
	// pidOffset is where in the lock file the PID begins.
	pidOffset = 0

	locksDirectories = true
)

func hasOneName(_ *os.File, named fs.FileInfo) bool { return named.Sys().(*syscall.Stat_t).Nlink == 1 }

// retryWhileInUse waits for a kernel lease on a file to end, such as an NFS server keeps for a
// client that has read the file. A non-blocking open has the lease recalled, but fails until the
// client has given it back.
func retryWhileInUse(call func() error) error {
	const maxWait, pause = time.Second, 10 * time.Millisecond
	for end := time.Now().Add(maxWait); ; time.Sleep(pause) {
		if err := call(); !errors.Is(err, syscall.EWOULDBLOCK) || time.Now().After(end) {
			return err
		}
	}
}

// markHeld has nothing to do, since the kernel tells whether a file has a flock.
func markHeld(string) (unmark func()) { return func() {} }

// Descriptors finds the holder's descriptor by locking again: of those that are open on the file,
// only the holder's succeeds. On SMB none does.
func (l *lock) Descriptors() []int {
	if l.share.mandatory {
		return nil
	}
	fd := findDescriptor(l.file, func(fd int) bool {
		return syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB) == nil
	})
	if fd < 0 {
		return nil
	}
	return []int{fd}
}

// sharedDescriptors is Descriptors for a shared lock, which any descriptor could take. One that runlock
// has inherited does not close on exec.
func (l *lock) sharedDescriptors() []int {
	fd := findDescriptor(l.file, func(fd int) bool {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		return err == nil && flags&unix.FD_CLOEXEC != 0
	})
	if fd < 0 {
		return nil
	}
	return []int{fd}
}

func isReadOnly(err error) bool { return errors.Is(err, syscall.EROFS) }

// findDescriptor returns one that is open on the file and matches, or -1. It has to search, since
// gofrs does not tell its descriptor.
func findDescriptor(file fs.FileInfo, matches func(fd int) bool) int {
	const maxDescriptors = 4096
	wanted := file.Sys().(*syscall.Stat_t)
	for fd := 3; fd < maxDescriptors; fd++ {
		var stat syscall.Stat_t
		if syscall.Fstat(fd, &stat) != nil {
			continue
		}
		if stat.Dev == wanted.Dev && stat.Ino == wanted.Ino && matches(fd) {
			return fd
		}
	}
	return -1
}

func isGone(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ESTALE)
}

func lacksLocks(err error) bool {
	return errors.Is(err, syscall.ENOLCK) || errors.Is(err, errors.ErrUnsupported)
}
