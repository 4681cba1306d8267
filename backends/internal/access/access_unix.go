//go:build unix

// Package access decides who can use what the file backends create. What root makes in a user's
// directory belongs to that user, and everyone who reaches a pause can read it.
//
// Other users can put a link or another file in place of any name at any moment, so every change
// goes through a descriptor. A file system may refuse a change, as NFS with root_squash does. That is
// no error.
//
// Windows has no such package, since a new file inherits its directory's access list.
package access

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Root is the user ID of root. As the receiver of a file, it stands for no change.
const Root = 0

// Receiver returns the user who gets what this process creates in an open directory.
func Receiver(dir int) (uid int) {
	var stat unix.Stat_t
	if os.Geteuid() != Root || unix.Fstat(dir, &stat) != nil {
		return Root
	}
	return int(stat.Uid)
}

// Give changes the owner of a file that the caller has just created with O_EXCL. The group stays,
// since the members of another group would gain access.
func Give(f *os.File, uid int) {
	if uid != Root {
		_ = f.Chown(uid, -1)
	}
}

// MakeReadable lets everyone read a file, or list and enter a directory.
func MakeReadable(f *os.File) {
	info, err := f.Stat()
	if err != nil {
		return
	}
	wanted := fs.FileMode(0o444)
	if info.IsDir() {
		wanted = 0o555
	}
	if info.Mode()&wanted != wanted {
		_ = f.Chmod(info.Mode() | wanted)
	}
}

// Mkdir makes a directory for the [Receiver] of its parent. With readable, it also calls
// [MakeReadable].
func Mkdir(parent int, name string, readable bool) error {
	if err := unix.Mkdirat(parent, name, 0o777); err != nil {
		return err
	}
	uid := Receiver(parent)
	if uid == Root && !readable {
		return nil
	}
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil // the directory was made
	}
	dir := os.NewFile(uintptr(fd), name)
	defer func() { _ = dir.Close() }()
	// mkdir returns no descriptor, and the parent's owner may have renamed another directory to this
	// name since. An empty one gives away nothing that this user could not have made.
	if _, err := dir.Readdirnames(1); !errors.Is(err, io.EOF) {
		return nil
	}
	if readable {
		MakeReadable(dir)
	}
	Give(dir, uid)
	return nil
}
