package flock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"runlock/backends"
)

const (
	// uncached opens a file past the page cache.
	uncached = unix.O_DIRECT
	// nfsLease is that of Linux's NFS 4 server.
	nfsLease = 90 * time.Second
	// smbLease only bounds an overlap. Samba drops a silent client within seconds, once another
	// wants one of its files.
	smbLease = 30 * time.Second
)

// localLockOptions are the mount options that keep each host's locks to itself.
var localLockOptions = []string{"nolock", "local_lock=all", "local_lock=flock", "nobrl"}

func shareOf(path string) (s share) {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return s
	}
	smb := uint32(stat.Type) == unix.SMB2_SUPER_MAGIC || uint32(stat.Type) == unix.CIFS_SUPER_MAGIC
	s.remote = smb || stat.Type == unix.NFS_SUPER_MAGIC
	if !s.remote {
		return s
	}
	m := mountsOf("self").covering(path)
	for option := range strings.SplitSeq(m.VFSOptions, ",") {
		if s.unsharedBy == "" && slices.Contains(localLockOptions, option) {
			s.unsharedBy = option
		}
	}
	switch {
	case s.unsharedBy != "":
	case smb:
		s.lease, s.mandatory = smbLease, true
	case m.FSType == "nfs4" || strings.Contains(m.VFSOptions, "vers=4"):
		s.lease = nfsLease
	}
	return s
}

// readFlags open a record. A client trusts its cache of a file that it has open for writing, even
// after the server has restarted.
func (s share) readFlags() int {
	if s.remote {
		return os.O_RDONLY | uncached
	}
	return os.O_RDONLY
}

// enter lets only one run of this host open a lock file on SMB. The client would give two runs the
// same handle, and the run that is refused would free the other's lock by closing it. Locks on a
// directory are local to the host, so the run locks the byte of the directory that stands for the
// file.
func (s share) enter(path string) (leave func(), err error) {
	file, err := os.Stat(path)
	if !s.mandatory || err != nil || file.IsDir() {
		return func() {}, nil
	}
	dir, err := os.Open(dirOf(path))
	if err != nil {
		return nil, err
	}
	leave = func() { unlockAndClose(dir) }
	inode := file.Sys().(*syscall.Stat_t).Ino
	if err := lockDirectoryByte(dir, int64(inode>>1)); err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}

// lockDirectoryByte returns [backends.ErrBusy] if another run has the byte. A directory takes only
// shared byte locks, so it tests and sets under a flock. After an error the caller must close dir.
func lockDirectoryByte(dir *os.File, offset int64) error {
	err := unix.Flock(int(dir.Fd()), unix.LOCK_EX)
	for errors.Is(err, unix.EINTR) {
		err = unix.Flock(int(dir.Fd()), unix.LOCK_EX)
	}
	if err != nil {
		return err
	}
	other := unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1}
	if err := unix.FcntlFlock(dir.Fd(), unix.F_OFD_GETLK, &other); err != nil {
		return err
	}
	if other.Type != unix.F_UNLCK {
		return backends.ErrBusy
	}
	own := unix.Flock_t{Type: unix.F_RDLCK, Start: offset, Len: 1}
	setErr := unix.FcntlFlock(dir.Fd(), unix.F_OFD_SETLK, &own)
	unlockErr := unix.Flock(int(dir.Fd()), unix.LOCK_UN)
	return errors.Join(setErr, unlockErr)
}

// confirm asks the server whether the lock is still this process's. It reads through the locked
// descriptor, past the cache: NFS 4 fails that once the lock is lost, and SMB once another host has
// it. It keeps trying while the server is away.
func (s share) confirm(ctx context.Context, locked fs.FileInfo) error {
	fd := findDescriptor(locked, func(fd int) bool {
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err != nil || flags&unix.O_SYNC == 0 {
			return false // only the locked descriptor was opened with O_SYNC
		}
		if !s.mandatory {
			_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags|uncached)
		}
		return true
	})
	for {
		err := unix.Fstatfs(fd, new(unix.Statfs_t)) // which is never cached
		if err == nil {
			_, err = unix.Pread(fd, make([]byte, 1), 0)
			if errors.Is(err, unix.EIO) || errors.Is(err, unix.EACCES) {
				return errors.New("the file server has given the lock up")
			}
		}
		if err == nil {
			return nil
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return fmt.Errorf("the file server gives %w", err)
		}
	}
}

// heldElsewhere asks the server, which knows a flock as a lock on the whole file. On SMB that test
// would take the lock for a moment.
func (s share) heldElsewhere(path string) (bool, error) {
	if !s.serverLocks() {
		return false, nil
	}
	f, err := os.OpenFile(path, lockFlags, 0)
	if err != nil {
		return false, err
	}
	defer func() { _ = f.Close() }()
	if s.mandatory {
		_, err = f.ReadAt(make([]byte, 1), 0)
		return errors.Is(err, unix.EACCES), nil
	}
	probe := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, &probe)
	return err == nil && probe.Type != unix.F_UNLCK, err
}
