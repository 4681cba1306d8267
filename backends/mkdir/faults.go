//go:build unix

package mkdir

import (
	"errors"
	"slices"
	"syscall"
)

// entryFaults are the errors that one entry can cause on a mount that works.
var entryFaults = []syscall.Errno{
	syscall.EACCES, syscall.EPERM, // it is closed
	syscall.ELOOP, syscall.EMLINK, // it is a link
	syscall.ENOTDIR, syscall.EISDIR, // it is a file in place of a directory, or the reverse
	syscall.ESPIPE, syscall.ENXIO, syscall.ENODEV, syscall.EOPNOTSUPP, // it is a FIFO, a socket or a device
	syscall.ENAMETOOLONG, syscall.EINVAL, // a damaged pointer names no possible file
	syscall.EWOULDBLOCK, // its owner has a kernel lease on it
}

// isFaultOfEntry takes any error that it does not know for a failure of the mount.
func isFaultOfEntry(err error) bool {
	if _, isLink := errors.AsType[*linkError](err); isLink {
		return true
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains(entryFaults, errno)
}
