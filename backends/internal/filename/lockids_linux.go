package filename

import (
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// LockIDs tell an entry of a directory from all others on a host. Neither need exist. The IDs are
// a stored format.
//
// One is the path as this container sees it, which stays the same when the directory is made or
// mounted anew, or its file system renumbers it. The other is the directory's inode, which is the
// same by any path and from any container. That one is left out if the directory cannot be reached.
func LockIDs(dir, entry string) []string {
	ids := []string{"path\x00" + view() + "\x00" + absolute(dir) + "\x00" + entry}
	if number := inode(dir); number != "" {
		ids = append(ids, "inode\x00"+number+birth(dir)+"\x00"+entry)
	}
	return ids
}

// view is the same for processes to which a path means the same: those with one mount namespace and
// one root.
var view = sync.OnceValue(func() string { return inode("/proc/self/ns/mnt") + "\x00" + inode("/") })

// inode returns "DEVICE:INODE", or nothing if the path cannot be reached.
func inode(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Dev, ":", stat.Ino)
}

// birth returns ":SECONDS.NANOSECONDS", or nothing if the file system keeps no birth time. It tells
// a directory from a removed one that had its inode number. Unlike the inode's generation, it needs
// no permission to read the directory, so every user gets the same.
func birth(path string) string {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 {
		return ""
	}
	return fmt.Sprintf(":%d.%09d", stat.Btime.Sec, stat.Btime.Nsec)
}
