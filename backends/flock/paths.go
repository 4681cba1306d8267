package flock

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"runlock/backends"
	"runlock/backends/internal/filename"
	"runlock/internal/lockpath"
)

const (
	lockSuffix   = ".lock"
	recordSuffix = ".runlock"
)

// path returns the lock file of a key. The mapping is a stored format.
func (b *backend) path(key backends.Key) (string, error) {
	// Paths are joined by hand: cleaning "link/.." would change which file they name.
	switch {
	case lockpath.Is(key.Name):
		return slotPath(key.Name, key.Slot), nil
	case strings.HasSuffix(key.Name, lockSuffix):
		return "", fmt.Errorf("lock name %q looks like a file; write %q for that file, or %q for a name",
			key.Name, "./"+key.Name, strings.TrimSuffix(key.Name, lockSuffix))
	}
	return slotPath(b.dir+"/"+filename.Stem(key.Name)+lockSuffix, key.Slot), nil
}

// checkedPath is path, after [backend.checkDir].
func (b *backend) checkedPath(key backends.Key, toLock bool) (string, error) {
	path, err := b.path(key)
	if err != nil {
		return "", err
	}
	return path, b.checkDir(key.Name, toLock)
}

// slotPath puts slot 2 of job.lock at job.lock@2.lock.
func slotPath(first string, slot int) string {
	if slot == 1 {
		return first
	}
	return strings.TrimRight(first, "/") + "@" + strconv.Itoa(slot) + lockSuffix
}

// splitSlot undoes slotPath for a file in the lock directory.
func splitSlot(file string) (first string, slot int) {
	first, _, _ = strings.Cut(file, "@")
	slot = slotIn(file, first)
	if slot == 0 || !strings.HasSuffix(first, lockSuffix) {
		return file, 1
	}
	return first, slot
}

// slotIn returns the slot of first whose lock file has the given name, or 0.
func slotIn(file, first string) int {
	slot, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(file, first+"@"), lockSuffix))
	if slot < 2 || slot > backends.LastReader || slotPath(first, slot) != file {
		return 0
	}
	return slot
}

// ensureLockFile makes sure that there is something at path that can be locked.
func ensureLockFile(path string, run backends.RunID) error {
	if _, err := statLockFile(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// A live holder is about to take its deleted file again. Starting meanwhile would overlap its job.
	if last, running, _ := readRecord(path, shareOf(dirOf(path)), nil); running && last.Run != run {
		return backends.ErrBusy
	}
	err := create(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = makeDirs(dirOf(path))
		if err == nil {
			err = create(path)
		}
	}
	if err != nil {
		return cannotLock(path, err)
	}
	return nil
}

func makeDirs(path string) error {
	makeDirsForUser(path)
	return os.MkdirAll(path, 0o777)
}

// dirOf does not clean the path, as filepath.Dir would.
func dirOf(path string) string {
	dir, _ := filepath.Split(path)
	return cmp.Or(dir, ".")
}

// create never follows a symlink, and succeeds if another run was faster.
func create(path string) error {
	if createForUser(path, "") {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

// statLockFile returns fs.ErrNotExist, or an error for the user if path cannot be a lock file.
func statLockFile(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		info, err = os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("lock file %q is a dangling symlink; remove it or create its target", path)
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fs.ErrNotExist
	case err != nil:
		return nil, cannotLock(path, err)
	case info.IsDir() && !locksDirectories:
		return nil, fmt.Errorf("lock file %q is a directory, which this system cannot lock; "+
			"use a regular file", path)
	case !info.Mode().IsRegular() && !info.IsDir():
		return nil, fmt.Errorf("lock file %q is a FIFO, a socket or a device; use a regular file", path)
	}
	return info, nil
}

func cannotLock(path string, err error) error {
	cure := "fix that, or choose another place with --dir or -n"
	if lacksLocks(err) {
		cure = "this file system has no flock, so use --shared-dir or --mysql"
	}
	return fmt.Errorf("cannot use lock file %q: %w; %s", path, cause(err), cure)
}

// cause strips the operation and the path, which runlock's messages give in their own words.
func cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

// checkDir refuses a default directory in which a lock would not mean what the user expects.
// A directory that the user chose is taken as it is.
func (b *backend) checkDir(name string, toLock bool) error {
	if !b.isDefault || lockpath.Is(name) {
		return nil
	}
	if err := checkDefaultDir(b.dir, toLock); err != nil {
		return fmt.Errorf("cannot use the default lock directory %q: %w; choose one with --dir%s",
			b.dir, cause(err), serviceDirHint)
	}
	return nil
}
