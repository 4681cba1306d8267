//go:build unix

package flock

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"runlock/backends/internal/access"
)

// createForUser creates an empty file if this process is root and the file should be a user's. That
// user's runs could not write it otherwise. lockFile is the one that the file is beside, if any.
// The caller creates every other file, and so reports any error.
func createForUser(path, lockFile string) (exists bool) {
	asRootIn(dirOf(path), func(dir int) {
		uid := receiverOf(dir, lockFile)
		if uid == access.Root {
			return
		}
		fd, err := unix.Openat(dir, filepath.Base(path), unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o666)
		exists = err == nil || errors.Is(err, unix.EEXIST)
		if err != nil {
			return
		}
		f := os.NewFile(uintptr(fd), path)
		access.Give(f, uid)
		_ = f.Close()
	})
	return exists
}

// receiverOf returns the user who owns the lock file, or else the owner of the directory.
func receiverOf(dir int, lockFile string) (uid int) {
	if lockFile == "" {
		return access.Receiver(dir)
	}
	var stat unix.Stat_t
	err := unix.Fstatat(dir, filepath.Base(lockFile), &stat, unix.AT_SYMLINK_NOFOLLOW)
	if err == nil && stat.Uid != access.Root {
		return int(stat.Uid)
	}
	// Where anyone can write, [isUntrusted] accepts only the notes of root and of the lock file's owner.
	if unix.Fstat(dir, &stat) != nil || stat.Mode&0o002 != 0 {
		return access.Root
	}
	return int(stat.Uid)
}

// makeDirsForUser is [createForUser] for a directory and its missing parents.
func makeDirsForUser(path string) {
	path = strings.TrimRight(path, "/")
	if path == "" || path == "." || !isMissing(path) {
		return
	}
	makeDirsForUser(dirOf(path))
	asRootIn(dirOf(path), func(parent int) { _ = access.Mkdir(parent, filepath.Base(path), false) })
}

// asRootIn calls use with an open directory, if this process is root. By its path, a user could show
// root one directory as the owner's, and have the file created in another.
func asRootIn(path string, use func(dir int)) {
	if os.Geteuid() != access.Root {
		return
	}
	dir, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = unix.Close(dir) }()
	use(dir)
}

func haveOneOwner(path, other string) bool {
	first, firstErr := os.Stat(path)
	second, secondErr := os.Stat(other)
	return firstErr == nil && secondErr == nil && ownerOf(first) == ownerOf(second)
}

func makeReadable(f *os.File) { access.MakeReadable(f) }
