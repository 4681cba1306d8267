// Package flock keeps locks as flock(2) locks on files, so it excludes flock(1) too. On Windows
// they are LockFileEx locks.
//
// A lock lasts as long as the process that holds it, or a job that has inherited it. Lock files are
// never deleted: that would let one run lock the old file and another the new.
package flock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	gofrs "github.com/gofrs/flock"

	"runlock/backends"
	"runlock/backends/internal/filename"
	"runlock/internal/lockpath"
)

var (
	_ backends.Locker = (*backend)(nil)
	_ backends.Lister = (*backend)(nil)
)

type backend struct {
	dir       string
	isDefault bool
	lease     time.Duration // in place of a share's usual one

	stopSignals stopSignals
	waits       kernelWaits
	// scopes has the [scope] of each name that InspectAll has found by a pointer.
	scopes sync.Map

	mu sync.Mutex
	// held has the lock that was last taken for each key, until it is released.
	held map[backends.Key]*lock
	// records outlast the locks, since a run that takes its lock again keeps its record file open.
	records map[backends.Key]*ownRecord

	// Terms and Warnings take no key, so they tell of the lock that was taken last.
	share    share
	unshared error // why that lock does not keep out other hosts that see its file, if that is known
	warnings []backends.Warning
}

// New returns the backend whose lock files are in dir or, if dir is empty, in the user's default
// directory. The lease is for an NFS 4 or SMB server that keeps a silent client's locks for an
// unusual time. Zero means the usual time.
func New(dir string, lease time.Duration) backends.Backend {
	return &backend{
		dir:       cmp.Or(dir, DefaultDir()),
		isDefault: dir == "",
		lease:     lease,
		held:      map[backends.Key]*lock{},
		records:   map[backends.Key]*ownRecord{},
	}
}

// DirOf returns the directory of a backend that [New] has made.
func DirOf(made backends.Backend) string { return made.(*backend).dir }

func (b *backend) Terms() backends.Terms {
	b.mu.Lock()
	defer b.mu.Unlock()
	terms := backends.Terms{CanWait: true, StopsUnrecorded: canSignalHolder, Unshared: b.unshared}
	if b.share.lease > 0 {
		terms.Lease = cmp.Or(b.lease, b.share.lease)
	}
	return terms
}

func (b *backend) Warnings() []backends.Warning {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.warnings)
}

func (b *backend) setWarnings(warnings []backends.Warning) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.warnings = warnings
}

func (b *backend) Where() string { return filename.Quote(b.dir) }
func (b *backend) Close() error  { return nil }

// LockIDs goes by the lock file's directory, since a lock outlasts the deletion of its file.
func (b *backend) LockIDs(key backends.Key) []string {
	path, _ := b.path(key) // a name that has no path is never locked
	_, file := filepath.Split(path)
	return filename.LockIDs(dirOf(path), file)
}

func (b *backend) Read(ctx context.Context, query backends.Query) (state backends.State, err error) {
	state.Notes, err = b.notes(ctx, query.Notes, query.Brief)
	if query.Rivals {
		state.Rivals = b.rivals(query.Key)
	}
	if query.Record {
		state.Record, state.RecordErr = b.load(query.Key)
	}
	return state, err
}

func (b *backend) Lock(ctx context.Context, claim backends.Claim, maxWait time.Duration) (backends.Lock, error) {
	if b.isDefault && lockpath.Is(claim.Name) && isMissing(b.dir) {
		_ = checkDefaultDir(b.dir, true) // makes it, so that root's pause of all users reaches this one
	}
	if claim.IsReader() {
		return b.lockAsReader(ctx, claim)
	}
	giveUpAt := time.Now().Add(maxWait)
	path, err := b.checkedPath(claim.Key, true)
	if err != nil {
		return nil, err
	}
	if claim.Slot == 1 && wasDeletedUnderReaders(path) {
		return nil, backends.ErrRival
	}
	acquire := tryLock
	if maxWait != 0 {
		acquire = func(f *gofrs.Flock) (*gofrs.Flock, error) { return b.waits.lock(ctx, f, giveUpAt) }
	}
	l, err := b.lockAlone(ctx, claim, path, acquire)
	if err != nil {
		return nil, err
	}
	return l, nil
}

// lockAlone takes the lock of one slot.
func (b *backend) lockAlone(ctx context.Context, claim backends.Claim, path string, acquire lockFunc) (*lock, error) {
	l, err := b.lockFile(ctx, claim, path, acquire)
	if err == nil {
		err = l.begin(claim.Run)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// lockFile starts again if the file was deleted or replaced meanwhile.
func (b *backend) lockFile(ctx context.Context, claim backends.Claim, path string, acquire lockFunc) (*lock, error) {
	for ctx.Err() == nil {
		if err := ensureLockFile(path, claim.Run); err != nil {
			return nil, err
		}
		l := &lock{backend: b, key: claim.Key, path: path, share: shareOf(path)}
		err := l.take(acquire)
		switch {
		case isGone(err):
			continue
		case errors.Is(err, backends.ErrBusy):
			return nil, err
		case err != nil:
			return nil, cannotLock(path, err)
		}
		l.file, err = l.flock.Stat()
		if err == nil && l.checkPath() == nil {
			return l, nil
		}
		_ = l.unlock()
	}
	return nil, fmt.Errorf("lock file %q keeps being replaced; use a file that nothing else changes", path)
}

func (b *backend) Probe(_ context.Context, key backends.Key) error {
	path, err := b.checkedPath(backends.Key{Name: key.Name, Slot: 1}, true)
	if err == nil {
		err = ensureLockFile(path, "")
	}
	if err == nil && key.IsReader() {
		err = checkSharable(path)
	}
	if errors.Is(err, backends.ErrBusy) {
		return nil
	}
	if err != nil {
		return err
	}
	if !shareOf(path).mandatory { // there, to close the file could free another run's lock
		f, err := os.OpenFile(path, lockFlags, 0)
		if err != nil {
			return cannotLock(path, err)
		}
		_ = f.Close()
	}
	return refuseBeforeLocking(path)
}
