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

	"runlock/backends"
	"runlock/backends/internal/filename"
	"runlock/internal/lockpath"
)

func (b *backend) Inspect(_ context.Context, name string) ([]backends.LockStatus, error) {
	first, err := b.checkedPath(backends.Key{Name: name, Slot: 1}, false)
	if err != nil {
		return nil, err
	}
	seen, err := b.inspectSlots(name, first, new(kernelLocks))
	if err == nil && b.hasPointer(name) {
		seen = reportIfLost(name, seen)
	}
	return seen, err
}

// inspectSlots looks at the lock files of a name, of which first is that of slot 1.
func (b *backend) inspectSlots(name, first string, kernel *kernelLocks) ([]backends.LockStatus, error) {
	var seen []backends.LockStatus
	within := b.scopeFor(name)
	on := shareOf(dirOf(first))
	for _, slot := range slotsToTry(first, on) {
		path := slotPath(first, slot)
		file, err := statKnownFile(path, slot)
		if err != nil {
			if errors.Is(err, fs.ErrNotExist) || slot > 1 {
				continue
			}
			return nil, err
		}
		if file != nil && !within.has(file) {
			return nil, cannotLock(path, errOutOfScope)
		}
		s, err := b.inspectSlot(path, file, kernel, on, within)
		if err != nil {
			return nil, err
		}
		s.Key = backends.Key{Name: name, Slot: slot}
		if isListed(s, file) {
			seen = append(seen, s)
		}
	}
	return hideSharedLocks(seen), nil
}

// historySuffix is that of the history, which is beside the lock file of slot 1.
const historySuffix = "." + string(backends.HistoryNote)

// statKnownFile is statLockFile for a reader. If someone has removed the lock file and left its
// record or history, the lock is still known, and both results are nil.
func statKnownFile(path string, slot int) (fs.FileInfo, error) {
	file, err := statLockFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	hasHistory := slot == 1 && isThere(path+historySuffix)
	if hasHistory || isThere(path+recordSuffix) {
		return nil, nil
	}
	return nil, err
}

// isThere is not the opposite of isMissing: a name that is too long for a file is neither.
func isThere(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// lockFilesAmong returns, in order, the names of the lock files that are among a directory's entries,
// or whose record or history is.
func lockFilesAmong(entries []fs.DirEntry) (names []string) {
	for _, entry := range entries {
		name := strings.TrimSuffix(strings.TrimSuffix(entry.Name(), recordSuffix), historySuffix)
		if strings.HasSuffix(name, lockSuffix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// slotsToTry lists the directory on a share, where looking for each file would take a call to the
// server.
func slotsToTry(first string, on share) []int {
	if on.remote {
		if entries, err := os.ReadDir(dirOf(first)); err == nil {
			slots := []int{1}
			for _, name := range lockFilesAmong(entries) {
				if slot := slotIn(name, filepath.Base(first)); slot > 1 {
					slots = append(slots, slot)
				}
			}
			return slots
		}
	}
	slots := make([]int, backends.MaxSlots)
	if isThere(slotPath(first, backends.FirstReader)) {
		slots = make([]int, backends.LastReader)
	}
	for i := range slots {
		slots[i] = i + 1
	}
	return slots
}

func (b *backend) InspectAll(context.Context) ([]backends.LockStatus, error) {
	if err := b.checkDir("", false); err != nil {
		return nil, err
	}
	entries, err := b.readDir()
	if err != nil {
		return nil, err
	}
	var seen []backends.LockStatus
	var kernel kernelLocks
	on := shareOf(b.dir)
	for _, name := range lockFilesAmong(entries) {
		path := b.dir + "/" + name
		_, slot := splitSlot(name)
		file, err := statKnownFile(path, slot)
		if err != nil {
			continue // what cannot be locked is no lock
		}
		s, err := b.inspectSlot(path, file, &kernel, on, nil)
		if err != nil {
			return nil, err
		}
		s.Key = b.keyOf(name, s.Record)
		if isListed(s, file) {
			seen = append(seen, s)
		}
	}
	return append(hideSharedLocks(seen), b.inspectListed(b.pointersAmong(entries), &kernel)...), nil
}

// readDir takes a missing lock directory for an empty one.
func (b *backend) readDir() ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(b.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list lock directory %q: %w; check --dir and the user", b.dir, cause(err))
	}
	return entries, nil
}

func isListed(s backends.LockStatus, file fs.FileInfo) bool {
	return s.Held || s.Record != nil || file == nil || !isForgotten(file)
}

// keyOf returns a key that leads to the given file of the lock directory.
func (b *backend) keyOf(file string, record *backends.Record) backends.Key {
	first, slot := splitSlot(file)
	stem := strings.TrimSuffix(first, lockSuffix)
	switch {
	case filename.IsPlain(stem) && !strings.HasSuffix(stem, lockSuffix):
		return backends.Key{Name: stem, Slot: slot}
	case record != nil && !lockpath.Is(record.Name) && filename.Stem(record.Name) == stem:
		return backends.Key{Name: record.Name, Slot: slot}
	}
	return backends.Key{Name: asName(b.dir + "/" + first), Slot: slot}
}

// asName returns a lock name that is read as the given path.
func asName(path string) string {
	if lockpath.Is(path) {
		return path
	}
	return "./" + path
}

// inspectSlot looks at one lock file, which is nil if it was removed. The kernel's list is slow to
// read, so the run ID lock is asked first.
func (b *backend) inspectSlot(
	path string, file fs.FileInfo, kernel *kernelLocks, on share, within scope,
) (s backends.LockStatus, err error) {
	record, running, err := readRecord(path, on, within)
	s.RecordErr = err
	if err == nil {
		s.Record = &record
	}
	if running {
		s.Held, s.Recorded = true, true
		return s, nil
	}
	if file == nil {
		return s, nil
	}
	s.Unrecorded, s.Held, err = kernel.holder(path, file)
	if err == nil && !s.Held && !file.IsDir() {
		s.Held, err = on.heldElsewhere(path)
		if err == nil {
			err = on.whyMayBeHeld(s.Record)
		}
	}
	if err != nil {
		return s, fmt.Errorf("cannot tell whether %q is locked: %w", path, err)
	}
	if warnings := kernel.warnings(); !s.Held && warnings != nil {
		b.setWarnings(warnings)
	}
	if keepsNoRecord(path, file, s.RecordErr) {
		s.Record = nil
		s.RecordErr = noStore(path)
	}
	return s, nil
}

// keepsNoRecord reports whether the runs on a lock file go unrecorded. A record beside it is then
// from before the file changed. A reader that may not open the file goes by the record.
func keepsNoRecord(path string, file fs.FileInfo, recordErr error) bool {
	if isOwnFile(path, file) {
		return false
	}
	if errors.Is(recordErr, backends.ErrNoRecord) {
		return true
	}
	f, err := os.OpenFile(path, lockFlags, 0)
	if err != nil {
		return false
	}
	_ = f.Close()
	return true
}
