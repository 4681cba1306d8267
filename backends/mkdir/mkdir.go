//go:build unix

package mkdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"runlock/backends"
	"runlock/backends/internal/filename"
)

const (
	dirSuffix = ".lockdir"
	// attempts is how often a step is tried if another run can make it fail.
	attempts = 32
)

var _ backends.Locker = (*backend)(nil)

type backend struct {
	dir   string
	lease time.Duration

	detectQuirks sync.Once
	quirks       quirks

	// erased has the [backends.Key] of each held lock that Erase has emptied. Release then removes the
	// lock's directories too.
	erased sync.Map
	// stems has each hashed stem that InspectAll has given in place of a name, for want of a record.
	stems sync.Map
}

// New returns the backend whose locks are in dir, which must exist.
func New(dir string, lease time.Duration) backends.Backend { return &backend{dir: dir, lease: lease} }

func (b *backend) Terms() backends.Terms {
	return backends.Terms{Lease: b.lease, StopsUnrecorded: true}
}

func (b *backend) Warnings() []backends.Warning { return nil }
func (b *backend) Where() string                { return filename.Quote(b.dir) }
func (b *backend) Close() error                 { return nil }

// LockIDs goes by the shared directory, since all below it comes and goes.
func (b *backend) LockIDs(key backends.Key) []string {
	return filename.LockIDs(b.dir, nameDir(key.Name)+"/"+strconv.Itoa(key.Slot))
}

func (b *backend) Read(_ context.Context, query backends.Query) (state backends.State, err error) {
	if len(query.Notes) > 0 {
		state.Notes, err = b.notes(query.Notes, query.Brief)
	}
	if query.Rivals && err == nil {
		state.Rivals, err = b.rivals(query.Key)
	}
	if query.Record {
		state.Record, state.RecordErr = b.load(query.Key)
	}
	return state, err
}

// nameDir is a stored format, and so is the slot's number below it.
func nameDir(name string) string { return filename.Stem(name) + dirSuffix }

// inSharedDir opens the shared directory anew for each call, so that it notices one that was replaced.
func (b *backend) inSharedDir(use func(dir) error) error {
	fd, err := openDir(unix.AT_FDCWD, b.dir, 0) // the user named it, so it may be a link
	if err != nil {
		return &fs.PathError{Op: "open", Path: b.dir, Err: err}
	}
	top := dir{fd: fd, path: b.dir}
	defer top.close()
	b.detectQuirks.Do(func() { b.quirks = quirksOf(top) })
	top.quirks = b.quirks
	if top.clientClock { // a host whose clock is a lease ahead would take a live lock
		return fmt.Errorf("%q is on CephFS or Lustre, which have no common clock for leases; "+
			"their flock reaches all hosts, so use --dir", b.dir)
	}
	return use(top)
}

// inSlot calls use with the directory of a lock.
func (b *backend) inSlot(key backends.Key, use func(slotDir) error) error {
	return b.descend(key, dir.within, use)
}

// inNewSlot is inSlot, but makes the directory if need be. It never makes the shared directory:
// under an absent mount, that would give a lock that only this host sees.
func (b *backend) inNewSlot(key backends.Key, use func(slotDir) error) error {
	return b.descend(key, dir.withinNew, use)
}

// An enterFunc is [dir.within] or [dir.withinNew].
type enterFunc func(parent dir, name string, use func(dir) error) error

func (b *backend) descend(key backends.Key, enter enterFunc, use func(slotDir) error) error {
	if err := filename.RefusePath(key.Name); err != nil {
		return err
	}
	return b.inSharedDir(func(top dir) error {
		return enter(top, nameDir(key.Name), func(slots dir) error {
			return enter(slots, strconv.Itoa(key.Slot), func(slot dir) error { return use(slotDir{slot}) })
		})
	})
}

func (b *backend) Lock(_ context.Context, claim backends.Claim, _ time.Duration) (backends.Lock, error) {
	l := &lock{backend: b, claim: claim}
	// Any error is worth another try: not every file system has a code for "someone else was there".
	// The next try either sees the run that was in the way, or finds the lock free again.
	var err error
	for range attempts {
		err = b.inNewSlot(claim.Key, l.take)
		if err == nil {
			return l, nil
		}
		if errors.Is(err, backends.ErrBusy) {
			break
		}
	}
	return nil, b.explain(err)
}

func (b *backend) Probe(_ context.Context, key backends.Key) error {
	return b.explain(b.inNewSlot(key, func(slot slotDir) error {
		_, err := slot.clock() // which writes there
		return err
	}))
}

// retryIfGone is for a write by someone who need not hold the lock. A new holder may sweep its
// scratch file away, and --forget may remove a directory that it has just made.
func retryIfGone(write func() error) (err error) {
	for range attempts {
		err = write()
		if !isGone(err) {
			break
		}
	}
	return err
}

// explain gives the cure for an error of the file system. The package's own errors have theirs.
func (b *backend) explain(err error) error {
	if _, ok := errors.AsType[*fs.PathError](err); !ok {
		return err
	}
	if _, missing := os.Stat(b.dir); errors.Is(missing, fs.ErrNotExist) {
		return fmt.Errorf("shared directory %q does not exist; check the mount, or create it there", b.dir)
	}
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot use shared directory %q: %w; check its permissions, "+
			"and if another user has run this lock, take over its files with chown -R", b.dir, err)
	}
	return fmt.Errorf("cannot use shared directory %q: %w; check the mount and its permissions", b.dir, err)
}

func isGone(err error) bool { return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ESTALE) }
