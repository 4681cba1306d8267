package mkdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"runlock/guard"
)

// coarsestClock is the step of the coarsest file times in use (FAT's). sshfs has whole seconds.
const coarsestClock = 2 * time.Second

type lock struct {
	place
	run   guard.RunID
	lease time.Duration
	token token // the one that is this run's, once the lock is taken
}

// nextToken returns a token for a lease that starts now, by the file system's clock.
func (l *lock) nextToken(now time.Time) token {
	if now.Nanosecond() == 0 {
		now = now.Add(coarsestClock) // the true time may be this much later
	}
	return token{l.run, serial.Add(1), now.Add(l.lease)}
}

// take makes one attempt. It tries before it looks, since only a change is sure to reach the server.
func (l *lock) take() error {
	scratch, now, err := l.scratchDir()
	if err != nil {
		return err
	}
	l.token = l.nextToken(now)
	if err = os.Mkdir(scratch+"/"+l.token.String(), 0o777); err == nil {
		if err = rename(scratch, l.held()); err == nil {
			return nil
		}
	}
	_ = syscall.Rmdir(scratch + "/" + l.token.String())
	_ = syscall.Rmdir(scratch)
	if isGone(err) {
		return errMoved
	}
	return l.takeOver(now, err)
}

// takeOver deals with whatever made the rename to "held" fail with the given error.
func (l *lock) takeOver(now time.Time, refusal error) error {
	occupied := errors.Is(refusal, fs.ErrExist)
	switch current, err := l.current(); {
	case errors.Is(err, errVacant):
		// A run has just left, or died while leaving. Not every file system renames onto an empty directory.
		err := syscall.Rmdir(l.held())
		switch {
		case err == nil || errors.Is(err, fs.ErrExist) || (isGone(err) && occupied):
			return errMoved
		case isGone(err):
			return refusal
		}
		return &fs.PathError{Op: "rmdir", Path: l.held(), Err: err}
	case err != nil:
		return err
	case current.run != l.run && !current.expired(now):
		return guard.ErrBusy
	default:
		// A token of this very run is one whose renewal failed, or only seemed to.
		return orMoved(rename(l.path(current), l.path(l.token)))
	}
}

func (l *lock) Renew(context.Context) error {
	now, err := l.clock()
	next := l.nextToken(now)
	if err == nil {
		err = rename(l.path(l.token), l.path(next))
	}
	switch {
	case isGone(err):
		return fmt.Errorf("%q was taken over or removed", l.held())
	case err != nil:
		return fmt.Errorf("the heartbeat failed: %w", err)
	}
	l.token = next
	return nil
}

func (l *lock) Release(context.Context) error {
	if err := os.Remove(l.path(l.token)); err != nil && !isGone(err) {
		return err
	}
	_ = syscall.Rmdir(l.held())
	return nil
}

// rename is the system call itself. os.Rename refuses a directory as the target, going by cached attributes.
func rename(from, to string) error {
	if err := syscall.Rename(from, to); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}
