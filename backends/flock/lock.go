package flock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	gofrs "github.com/gofrs/flock"

	"runlock/backends"
)

// A lock keeps its gofrs.Flock reachable: the garbage collector would close the file.
type lock struct {
	backend *backend
	key     backends.Key
	path    string
	share   share
	leave   func() // ends what share.enter began
	flock   *gofrs.Flock
	file    fs.FileInfo
	pid     *pidFile // nil if the file is not runlock's to write
	record  *ownRecord
	unmark  func() // ends what markHeld began
}

// A lockFunc locks a file. It returns the handle that has the lock, which may be another on the same
// path, or nil if the lock is busy.
type lockFunc func(*gofrs.Flock) (*gofrs.Flock, error)

func tryLock(f *gofrs.Flock) (*gofrs.Flock, error) {
	if got, err := f.TryLock(); !got {
		return nil, err
	}
	return f, nil
}

func (l *lock) take(acquire lockFunc) (err error) {
	l.leave, err = l.share.enter(l.path)
	if err != nil {
		return err
	}
	// On a file server the kernel would wait by polling, far more slowly than guard does. A reader never waits.
	if l.share.serverLocks() && !l.key.IsReader() {
		acquire = tryLock
	}
	// NFS locks only a file that is open for writing. With these permissions, gofrs reopens it so.
	f := gofrs.New(l.path, gofrs.SetFlag(lockFlags|l.share.flags()), gofrs.SetPermissions(0o600))
	err = retryWhileInUse(func() (err error) {
		l.flock, err = acquire(f)
		return err
	})
	refused := err == nil && l.flock == nil
	if refused || l.isBusyOnSMB(err) {
		err = backends.ErrBusy
	}
	if err != nil {
		l.leave()
	}
	return err
}

// isBusyOnSMB is needed because SMB answers "permission denied" for a busy lock. gofrs returns that
// error bare, and wraps one from opening the file in a PathError.
func (l *lock) isBusyOnSMB(err error) bool {
	_, fromOpen := errors.AsType[*fs.PathError](err)
	return l.share.mandatory && !fromOpen && errors.Is(err, fs.ErrPermission)
}

func (l *lock) unlock() error {
	defer l.leave()
	return l.flock.Unlock()
}

// begin does what follows the locking of the file. It unlocks the file if that is a running
// program's PID file.
func (l *lock) begin(run backends.RunID) error {
	if err := l.takePIDFile(run); err != nil {
		_ = l.unlock()
		return err
	}
	l.unmark = markHeld(l.path)
	if l.file.IsDir() {
		l.share = share{} // its lock is local to the host
	}
	l.backend.noteTaken(l, l.share.whyUnshared(l.path))
	return nil
}

// noteTaken also gives the lock its record.
func (b *backend) noteTaken(l *lock, unshared error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.records[l.key] == nil {
		b.records[l.key] = &ownRecord{}
	}
	l.record = b.records[l.key]
	b.held[l.key] = l
	b.share = l.share
	b.unshared = unshared
	b.warnings = nil // what an inspection could not tell before no longer matters
}

// noteReleased returns false if the key was locked again after l was taken.
func (b *backend) noteReleased(l *lock) (wasLatest bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.held[l.key] != l {
		return false
	}
	delete(b.held, l.key)
	return true
}

// takePIDFile opens the file for runlock's PID, and removes one that a killed runlock has left.
func (l *lock) takePIDFile(run backends.RunID) error {
	l.pid = openPIDFile(l.path, l.file)
	if l.isTakenAgainBy(run) { // its own job may have put a PID there
		if l.pid != nil {
			l.pid.write(l.share)
		}
		return nil
	}
	if l.pid == nil {
		return refuseOtherProgram(readPID(l.path, l.file), l.path, l.file)
	}
	if err := refuseOtherProgram(l.pid.previous, l.path, l.file); err != nil {
		_ = l.pid.file.Close()
		return err
	}
	l.pid.foreign = isUnrecordedPID(l.pid.previous, l.path)
	if !l.pid.foreign {
		l.pid.removePrevious()
	}
	return nil
}

// isTakenAgainBy reports whether a run has had this lock before, and is still in its record.
func (l *lock) isTakenAgainBy(run backends.RunID) bool {
	l.backend.mu.Lock()
	takenBefore := l.backend.records[l.key] != nil
	l.backend.mu.Unlock()
	if !takenBefore {
		return false
	}
	last, _, _ := readRecord(l.path, l.share, nil)
	return last.Run == run
}

func (l *lock) Renew(ctx context.Context) error {
	if err := l.checkPath(); err != nil || l.share.lease == 0 {
		return err
	}
	return l.share.confirm(ctx, l.file)
}

func (*lock) Watch(ctx context.Context) { <-ctx.Done() }

// checkPath fails only on proof that the file is gone. A path that cannot be read for now
// cannot be locked by anyone else either.
func (l *lock) checkPath() error {
	switch now, err := os.Stat(l.path); {
	case isGone(err):
		return fmt.Errorf("lock file %q was deleted", l.path)
	case err == nil && !os.SameFile(now, l.file):
		return fmt.Errorf("lock file %q was replaced", l.path)
	}
	return nil
}

func (l *lock) Release(context.Context) error {
	l.pid.clear()
	l.record.awaitWrite()
	err := l.unlock()
	l.unmark()
	// Free the run ID lock last, so that whoever sees it gone can count on the lock being free.
	wasLatest := l.backend.noteReleased(l)
	if wasLatest {
		l.record.close()
	}
	return err
}
