package flock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"runlock/backends/internal/filename"
	"runlock/backends/internal/recordfile"
	"runlock/internal/lockpath"
)

// A pointer is a file in the lock directory that names a lock file which a listing would not find.
// It has that file's absolute path and a newline. Its name and content are a stored format.
type pointer struct {
	target string
	scope  scope
}

const pointerSuffix = ".listed"

var errDamagedPointer = errors.New("it is damaged")

func (b *backend) pointerPath(target string) string {
	return b.dir + "/" + filename.Stem(target) + pointerSuffix
}

func (b *backend) List(_ context.Context, name string) error {
	if !lockpath.Is(name) {
		return nil
	}
	target, err := absolute(name)
	if err != nil {
		return cannotLock(name, err)
	}
	if b.isFoundAnyway(target) {
		return nil
	}
	path := b.pointerPath(target)
	_, err = b.readPointer(path)
	if isGone(err) || errors.Is(err, errDamagedPointer) {
		if err := b.checkDir("", true); err != nil {
			return err
		}
		err = writePointer(path, target)
	}
	if err != nil {
		return fmt.Errorf("cannot list %q for status in %q: %w; fix that, or choose another place with --dir",
			name, path, cause(err))
	}
	return nil
}

// absolute keeps links, unless the path has "..": cleaning "link/.." would change which file it names.
func absolute(path string) (string, error) {
	if !slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") {
		return filepath.Abs(path)
	}
	if !filepath.IsAbs(path) {
		workDir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = workDir + "/" + path
	}
	return filepath.Abs(resolveDir(path))
}

// resolveDir follows the links in the directory of a path, if that exists.
func resolveDir(path string) string {
	dir, file := filepath.Split(path)
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return path
	}
	return filepath.Join(resolved, file)
}

// isFoundAnyway reports whether a lock file is one of the lock directory's own.
func (b *backend) isFoundAnyway(path string) bool {
	return strings.HasSuffix(path, lockSuffix) && lockpath.Same(b.dir, dirOf(path))
}

// writePointer needs no lock, since all who write one file write the same.
func writePointer(path, target string) error {
	if err := makeDirs(dirOf(path)); err != nil {
		return err
	}
	var f *os.File
	var err error
	// A new pointer goes to the directory's owner only if the target is that user's too. Root would
	// not follow it otherwise; see [scope].
	if isMissing(path) && !haveOneOwner(dirOf(path), target) {
		f, _, err = openNoLinks(path, os.O_RDWR|os.O_CREATE)
	} else {
		f, _, err = openOrCreate(path, "", 0)
	}
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	n, err := f.WriteString(target + "\n")
	if err != nil {
		return err
	}
	if err := f.Truncate(int64(n)); err != nil {
		return err
	}
	return syncWithDir(f)
}

// readPointer does not touch the target.
func (b *backend) readPointer(path string) (pointer, error) {
	f, info, err := openNoLinks(path, os.O_RDONLY)
	if err != nil {
		return pointer{}, err
	}
	defer func() { _ = f.Close() }()
	if isUntrusted(path, info, b.dir) {
		return pointer{}, errUntrustedNote
	}
	content, err := recordfile.Read(f)
	if err != nil {
		return pointer{}, err
	}
	target := strings.TrimSuffix(string(content), "\n")
	if !filepath.IsAbs(target) || b.pointerPath(target) != path {
		return pointer{}, errDamagedPointer
	}
	within, err := scopeOf(b.dir, info)
	return pointer{target, within}, err
}

// pointersAmong returns the paths of the pointers among the lock directory's entries.
func (b *backend) pointersAmong(entries []fs.DirEntry) (paths []string) {
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), pointerSuffix) {
			paths = append(paths, b.dir+"/"+entry.Name())
		}
	}
	return paths
}

// hasPointer reports whether a lock file was listed by this path.
func (b *backend) hasPointer(name string) bool {
	if !lockpath.Is(name) {
		return false
	}
	target, err := absolute(name)
	if err == nil {
		_, err = b.readPointer(b.pointerPath(target))
	}
	return err == nil && b.checkDir("", false) == nil
}

// removePointers removes those that lead to a lock file by any path, and reports whether there was one.
func (b *backend) removePointers(name string) (found bool, err error) {
	if !lockpath.Is(name) || b.checkDir("", false) != nil {
		return false, nil
	}
	target, err := absolute(name)
	if err != nil {
		return false, cannotLock(name, err)
	}
	entries, err := b.readDir()
	for _, path := range b.pointersAmong(entries) {
		p, unreadable := b.readPointer(path)
		sameFile := unreadable == nil && resolveDir(p.target) == resolveDir(target)
		if sameFile || path == b.pointerPath(target) {
			found = true
			if err := removeFile(path); err != nil {
				return true, err
			}
		}
	}
	return found, err
}
