package flock

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"runlock/backends"
)

// A scope tells which files may be read on the word of a pointer. A nil one has all files.
// Without it, a user could have root's status show any lock file's records.
type scope func(fs.FileInfo) bool

func (s scope) has(file fs.FileInfo) bool { return s == nil || s(file) }

var errOutOfScope = errors.New("it does not belong to the user who has listed the lock")

// inspectListed returns the slots of the lock files that pointers name. What is wrong with one is its
// RecordErr, so that it hides no other lock.
func (b *backend) inspectListed(pointers []string, kernel *kernelLocks) (seen []backends.LockStatus) {
	shown := map[string]bool{}
	for _, path := range pointers {
		p, err := b.readPointer(path)
		if isGone(err) {
			continue
		}
		if err == nil {
			err = p.checkTarget()
		}
		if err != nil {
			// Not by the target's name, since the notes of each name are read next.
			err = fmt.Errorf("cannot follow %q: %w; run its job, or remove that file", path, cause(err))
			seen = append(seen, unknown(asName(path), err))
			continue
		}
		file := resolveDir(p.target)
		if shown[file] || b.isFoundAnyway(p.target) {
			continue
		}
		shown[file] = true
		b.scopes.Store(p.target, p.scope)
		slots, err := b.inspectSlots(p.target, p.target, kernel)
		if err != nil {
			slots = []backends.LockStatus{unknown(p.target, err)}
		}
		seen = append(seen, reportIfLost(p.target, slots)...)
	}
	return seen
}

// checkTarget gives one error for all that is out of scope, which so does not tell whether it exists.
func (p pointer) checkTarget() error {
	if p.scope == nil {
		return nil
	}
	if file, err := os.Stat(p.target); err != nil || !p.scope.has(file) {
		return fmt.Errorf("%q is gone, or %w", p.target, errOutOfScope)
	}
	return nil
}

// scopeFor returns the scope of the pointer by which InspectAll has found a name.
func (b *backend) scopeFor(name string) scope {
	stored, _ := b.scopes.Load(name)
	within, _ := stored.(scope)
	return within
}

func unknown(name string, why error) backends.LockStatus {
	return backends.LockStatus{Key: backends.Key{Name: name, Slot: 1}, RecordErr: why}
}

// reportIfLost is for the slots of a listed lock file. Its expectation is stored beside it, and is lost
// with its directory, as when a reboot clears /run.
func reportIfLost(path string, slots []backends.LockStatus) []backends.LockStatus {
	first := slices.IndexFunc(slots, func(s backends.LockStatus) bool { return s.Slot == 1 })
	if first < 0 && isMissing(path) {
		err := fmt.Errorf("lock file %q has vanished; run the job, or use --forget", path)
		return append(slots, unknown(path, err))
	}
	if first < 0 || slots[first].Held || !errors.Is(slots[first].RecordErr, backends.ErrNoRecord) {
		return slots
	}
	if isMissing(path + historySuffix) {
		slots[first].RecordErr = fmt.Errorf("nothing is stored beside %q; "+
			"run the job as a user who can write the file and its directory, or use --forget", path)
	}
	return slots
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return isGone(err)
}
