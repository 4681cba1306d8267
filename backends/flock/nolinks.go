package flock

import (
	"errors"
	"io/fs"
	"os"
)

var errNotPlainFile = errors.New("it is not a regular file with a single name")

// openOrCreate tries without O_CREAT first. In a sticky directory Linux refuses that on another
// user's file, however writable. lockFile is the one that the file is beside, if any.
func openOrCreate(path, lockFile string, flag int) (*os.File, fs.FileInfo, error) {
	f, info, err := openNoLinks(path, os.O_RDWR|flag)
	if errors.Is(err, fs.ErrNotExist) && createForUser(path, lockFile) {
		f, info, err = openNoLinks(path, os.O_RDWR|flag)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return openNoLinks(path, os.O_RDWR|os.O_CREATE|flag)
	}
	return f, info, err
}

// openNoLinks opens a regular file that has no other name. In a directory that others can write,
// a symlink or a hard link could aim root's writes at any file.
func openNoLinks(path string, flag int) (*os.File, fs.FileInfo, error) {
	var f *os.File
	err := retryWhileInUse(func() (err error) {
		f, err = os.OpenFile(path, flag|noLinkFlags, 0o666)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !isPlainFile(f, info) {
		err = errNotPlainFile
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	protectFromCleanup(f, info)
	return f, info, nil
}

// isPlainFile counts the names through the path. Counted through the descriptor, a hard link that was
// removed just after the open would leave its target with one name.
func isPlainFile(f *os.File, opened fs.FileInfo) bool {
	named, err := os.Lstat(f.Name())
	return err == nil && os.SameFile(named, opened) && named.Mode().IsRegular() && hasOneName(f, named)
}
