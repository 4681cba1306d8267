//go:build unix

package mkdir

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"runlock/backends/internal/access"
	"runlock/backends/internal/recordfile"
)

// maxDepth is how deep removeAll goes. What runlock leaves behind has two levels.
const maxDepth = 8

// A dir is an open directory. Other users can write the shared directory, and so can put a link
// anywhere in it at any moment. Every call therefore names one entry of a dir, and follows no link.
type dir struct {
	fd   int
	path string // for messages only
	// readable has everyone able to read what is created in and below it, whatever the umask.
	readable bool
	quirks
}

// quirks are those of a file system, as far as they can be told.
type quirks struct {
	// clientClock is for CephFS and Lustre. By their source, they give a new directory the client's
	// time.
	clientClock bool
	// keepsHandles is for SMB. Its client keeps a file open for a while after it is closed, and
	// answers the next open of that name with the same handle. That still reads the old file when
	// another host has renamed a new one over it.
	keepsHandles bool
}

// A linkError reports a symbolic link where runlock keeps a directory or a file.
type linkError struct{ path string }

func (e *linkError) Error() string {
	return fmt.Sprintf("%q is a symbolic link, which runlock does not follow below a lock directory; "+
		"remove it", e.path)
}

// openDir opens for reading if it may, because that makes an NFS client drop what it has cached of
// the directory.
func openDir(parent int, name string, flag int) (int, error) {
	fd, err := openAt(parent, name, flag|unix.O_DIRECTORY|unix.O_RDONLY)
	if errors.Is(err, unix.EACCES) {
		return openAt(parent, name, flag|unix.O_DIRECTORY|searchOnly)
	}
	return fd, err
}

func openAt(parent int, name string, flag int) (fd int, err error) {
	err = retryOnEINTR(func() error {
		fd, err = unix.Openat(parent, name, flag|unix.O_CLOEXEC, 0o666)
		return err
	})
	return fd, err
}

// retryOnEINTR repeats a call that a signal cut short, as happens on FUSE and SMB.
func retryOnEINTR(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (d dir) close()                    { _ = unix.Close(d.fd) }
func (d dir) pathOf(name string) string { return d.path + "/" + name }

// do makes one system call on an entry.
func (d dir) do(op, name string, call func() error) error {
	if err := retryOnEINTR(call); err != nil {
		return &fs.PathError{Op: op, Path: d.pathOf(name), Err: err}
	}
	return nil
}

// cannotOpen looks for a link itself, since systems differ in the error that they give for one.
func (d dir) cannotOpen(name string, err error) error {
	if !isGone(err) {
		if stat, statErr := d.stat(name); statErr == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK {
			return &linkError{d.pathOf(name)}
		}
	}
	return &fs.PathError{Op: "open", Path: d.pathOf(name), Err: err}
}

// within calls use with a subdirectory, and then closes it. SMB cannot rename an open directory.
func (d dir) within(name string, use func(dir) error) error {
	fd, err := openDir(d.fd, name, unix.O_NOFOLLOW)
	if err != nil {
		return d.cannotOpen(name, err)
	}
	sub := dir{fd, d.pathOf(name), d.readable, d.quirks}
	defer sub.close()
	return use(sub)
}

// withinNew is within, but makes the subdirectory if need be.
func (d dir) withinNew(name string, use func(dir) error) error {
	if err := d.mkdirWithOwner(name); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return d.within(name, use)
}

// mkdirWithOwner has a directory that root gives away appear only when it is the user's. It would stay
// root's for good if this run were killed before that, or if another run of root's filled it.
func (d dir) mkdirWithOwner(name string) error {
	if access.Receiver(d.fd) == access.Root {
		return d.mkdir(name)
	}
	if _, err := d.stat(name); err == nil {
		return fs.ErrExist
	}
	scratch := uniqueName(scratchPrefix)
	if err := d.mkdir(scratch); err != nil {
		return err
	}
	if err := d.rename(scratch, name); err != nil {
		_ = d.rmdir(scratch)
		return d.mkdir(name) // which tells whether another run was faster
	}
	return nil
}

// create makes a new file.
func (d dir) create(name string, content []byte, durable bool) error {
	f, err := d.openFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	if d.readable {
		access.MakeReadable(f)
	}
	access.Give(f, access.Receiver(d.fd))
	_, err = f.Write(content)
	if err == nil && durable {
		err = f.Sync()
	}
	closeErr := f.Close()
	return cmp.Or(err, closeErr)
}

func (d dir) openFile(name string, flag int) (*os.File, error) {
	fd, err := openAt(d.fd, name, flag|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, d.cannotOpen(name, err)
	}
	return os.NewFile(uintptr(fd), d.pathOf(name)), nil
}

// openCurrent opens a file that other hosts replace, for reading. An SMB client reuses a name's
// latest handle, but only for an open with the same flags. So of two opens with different flags,
// the second always goes to the server. It fails with EINVAL for as long as the client takes the
// new file for the old one, which is a second or two.
func (d dir) openCurrent(name string) (*os.File, error) {
	for end := time.Now().Add(8 * time.Second); ; time.Sleep(200 * time.Millisecond) {
		f, err := d.openFile(name, os.O_RDONLY)
		if !d.keepsHandles {
			return f, err
		}
		if err == nil {
			first := f
			f, err = d.openFile(name, os.O_RDONLY|direct)
			_ = first.Close()
		}
		if !errors.Is(err, unix.EINVAL) || time.Now().After(end) {
			return f, err
		}
		_, _ = d.names() // which tells the client of the new file
	}
}

func (d dir) names() ([]string, error) {
	f, err := d.openFile(".", os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return f.Readdirnames(0)
}

func (d dir) stat(name string) (stat unix.Stat_t, err error) {
	err = d.do("stat", name, func() error { return unix.Fstatat(d.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	return stat, err
}

func (d dir) mkdir(name string) error {
	return d.do("mkdir", name, func() error { return access.Mkdir(d.fd, name, d.readable) })
}

func (d dir) rmdir(name string) error {
	return d.do("rmdir", name, func() error { return unix.Unlinkat(d.fd, name, unix.AT_REMOVEDIR) })
}

func (d dir) unlink(name string) error {
	return d.do("unlink", name, func() error { return unix.Unlinkat(d.fd, name, 0) })
}

func (d dir) rename(from, to string) error {
	return d.do("rename", from, func() error { return unix.Renameat(d.fd, from, d.fd, to) })
}

// touch sets the times of the directory itself.
func (d dir) touch() error {
	return d.do("touch", ".", func() error { return unix.UtimesNanoAt(d.fd, ".", nil, 0) })
}

// makeReadable lets everyone list and enter the directory itself.
func (d dir) makeReadable() {
	if f, err := d.openFile(".", os.O_RDONLY); err == nil {
		access.MakeReadable(f)
		_ = f.Close()
	}
}

func (d dir) sync() error {
	f, err := d.openFile(".", os.O_RDONLY)
	if err != nil {
		return err
	}
	return recordfile.SyncAndClose(f)
}

// removeAll removes as much of an entry as it can, down to the given depth.
func (d dir) removeAll(name string, depth int) {
	if depth == 0 {
		return
	}
	if err := d.unlink(name); err == nil {
		return
	}
	_ = d.within(name, func(sub dir) error {
		names, err := sub.names()
		for _, name := range names {
			sub.removeAll(name, depth-1)
		}
		return err
	})
	_ = d.rmdir(name)
}
