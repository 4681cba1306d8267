package flock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"runlock/backends"
)

// forgottenTime is the modification time that marks the empty file of a forgotten lock. That is a
// stored format. The file has to stay: if it were deleted, a flock(1) that has it open could lock
// it beside a run that makes a new one. The mark ends when the next run writes its PID.
var forgottenTime = time.Date(1980, time.January, 2, 0, 0, 0, 0, time.UTC)

func isForgotten(lockFile fs.FileInfo) bool { return lockFile.ModTime().Equal(forgottenTime) }

func (b *backend) Erase(_ context.Context, claim backends.Claim) error {
	l, err := b.lockWithRecord(claim.Key)
	if err == nil {
		err = b.eraseBeside(l)
	}
	foreign := errors.Is(err, backends.ErrNoStore)
	if claim.Slot > 1 || err != nil && !foreign {
		return err
	}
	wasListed, pointerErr := b.removePointers(claim.Name)
	if wasListed || pointerErr != nil {
		return pointerErr // for a file that is not runlock's, the pointer was all that was stored
	}
	return err
}

// eraseBeside removes the files beside a lock file, and marks it as forgotten.
func (b *backend) eraseBeside(l *lock) error {
	if l.pid.foreign {
		return fmt.Errorf("%q has a PID that runlock did not write, so it may be another program's; "+
			"check the path, or empty the file if that program has ended", l.path)
	}
	suffixes := []string{recordSuffix, replaceOrderSuffix}
	if l.key.Slot == 1 {
		for _, kind := range backends.NoteKinds() {
			suffixes = append(suffixes, "."+string(kind))
		}
	}
	for _, suffix := range suffixes {
		if err := removeFile(l.path + suffix); err != nil {
			return err
		}
	}
	b.mu.Lock()
	pid := l.pid
	l.pid = nil // which keeps the lock from writing its file or a record again
	b.mu.Unlock()
	removePID(pid.file, pid.text)
	timeErr := setModTime(pid.file, forgottenTime)
	closeErr := pid.file.Close()
	return cannotUseRecord(l.path, cmp.Or(timeErr, closeErr))
}

// removeFile takes a missing file for success.
func removeFile(path string) error {
	err := retryWhileInUse(func() error { return os.Remove(path) })
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cannotUseRecord(path, err)
	}
	return nil
}
