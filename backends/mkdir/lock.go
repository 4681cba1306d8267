//go:build unix

package mkdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"runlock/backends"
)

// coarsestClock is the step of the coarsest file times in use (FAT's). sshfs has whole seconds.
const coarsestClock = 2 * time.Second

type lock struct {
	backend *backend
	claim   backends.Claim
	token   token // the one that is this run's, once the lock is taken
}

// nextToken returns a token for a lease that starts now, by the file system's clock.
func (l *lock) nextToken(now time.Time) token {
	if now.Nanosecond() == 0 {
		now = now.Add(coarsestClock) // the true time may be this much later
	}
	return token{l.claim.Run, serial.Add(1), now.Add(l.backend.lease)}
}

// take makes one attempt. It renames before it lists, since a listing may come from a cache and a
// rename always reaches the server.
func (l *lock) take(slot slotDir) error {
	scratch, now, err := slot.scratchDir()
	if err != nil {
		return err
	}
	l.token = l.nextToken(now)
	err = slot.within(scratch, func(d dir) error { return d.mkdir(l.token.String()) })
	if err == nil {
		err = slot.rename(scratch, heldDir)
	}
	if err != nil {
		_ = slot.within(scratch, func(d dir) error { return d.rmdir(l.token.String()) })
		_ = slot.rmdir(scratch)
		err = l.takeOver(slot, now, err)
	}
	if err == nil {
		slot.sweep()
	}
	return err
}

// takeOver deals with whatever made the rename to "held" fail with the given error. It answers
// ErrBusy only on proof of another run, since a failing mount must not make every run skip.
func (l *lock) takeOver(slot slotDir, now time.Time, refusal error) error {
	occupied := errors.Is(refusal, fs.ErrExist)
	switch current, err := slot.current(); {
	case errors.Is(err, errNoToken):
		// A run has just left, or died while leaving. Not every file system renames onto an empty
		// directory.
		switch err := slot.rmdir(heldDir); {
		case errors.Is(err, fs.ErrExist) && occupied:
			return backends.ErrBusy // the server has a token that the listing did not show
		case err != nil && !isGone(err):
			return err
		}
		return refusal
	case err != nil:
		return err
	case current.run != l.claim.Run && !current.expired(now):
		return backends.ErrBusy
	default:
		// The token has expired, or is this run's own after a renewal that failed or only seemed to.
		err := slot.swapToken(current, l.token)
		if !occupied || !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := slot.touchToken(current); errors.Is(err, fs.ErrNotExist) {
			return backends.ErrBusy // its holder has renewed it, or another run was faster
		}
		return err
	}
}

// A mountFailure is the error of a heartbeat that says nothing of who has the lock.
type mountFailure struct{ error }

func (mountFailure) Is(target error) bool { return target == backends.ErrUnavailable }

// isReachable tells a missing token from a mount that is stale or away.
func (b *backend) isReachable() bool {
	return b.inSharedDir(func(dir) error { return nil }) == nil
}

func (l *lock) Renew(context.Context) error {
	var next token
	err := l.backend.inSlot(l.claim.Key, func(slot slotDir) error {
		now, err := slot.clock()
		if err != nil {
			return err
		}
		next = l.nextToken(now)
		return slot.swapToken(l.token, next)
	})
	switch {
	case isGone(err) && l.backend.isReachable():
		path := fmt.Sprint(l.backend.dir, "/", nameDir(l.claim.Name), "/", l.claim.Slot, "/", heldDir)
		return fmt.Errorf("%q was taken over or removed", path)
	case err != nil:
		return mountFailure{err}
	}
	l.token = next
	return nil
}

func (l *lock) Release(context.Context) error {
	err := l.backend.inSlot(l.claim.Key, func(slot slotDir) error {
		err := slot.within(heldDir, func(held dir) error { return held.rmdir(l.token.String()) })
		_ = slot.rmdir(heldDir)
		return err
	})
	if _, erased := l.backend.erased.LoadAndDelete(l.claim.Key); erased {
		l.backend.prune(l.claim.Key)
	}
	if isGone(err) {
		return nil
	}
	return err
}

func (*lock) Watch(ctx context.Context) { <-ctx.Done() }
func (*lock) Descriptors() []int        { return nil }
