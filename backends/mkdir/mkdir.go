// Package mkdir keeps locks in a shared directory whose flock is missing or local to each host.
// It needs only that mkdir, rename and rmdir are atomic on the server.
//
// Each lock has a directory, DIR/NAME.lockdir/SLOT, and is held while this is in it:
//
//	held/RUN-SERIAL-EXPIRY
//
// That inner directory is the token. A run makes it inside a scratch directory and renames the
// pair to "held", which fails if "held" has a token already. So "held" never has two.
//
// # Why the takeover is safe
//
// A token changes hands in one way only, by being renamed. The holder renews by renaming its token
// to a later expiry; a contender takes over by renaming an expired token to one of its own. A name
// can be renamed away only once, and no name is ever used twice, so of all who try it on one token
// exactly one succeeds. The others, a holder that comes back included, find it gone. Nobody removes
// what another run made in "held": a release removes its own token by name, and then "held" by
// rmdir, which fails if a successor is in it.
//
// The expiry is in the name, and is the holder's own lease added to the file system's clock. A stale
// cache can therefore show only a token that no longer exists, on which a takeover fails. The clock
// is read from a directory made just then, whose attributes cannot come from a cache.
package mkdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"
	"time"

	"runlock/backends/internal/filename"
	"runlock/guard"
)

const (
	dirSuffix = ".lockdir"
	// attempts is how often a step is tried whose ground another run keeps changing.
	attempts = 4
)

// errMoved means that another run changed the lock between two steps.
var errMoved = errors.New("another run changed the lock")

type backend struct {
	dir   string
	lease time.Duration
}

// New returns the backend whose locks are in dir, which must exist.
func New(dir string, lease time.Duration) guard.Backend { return &backend{dir, lease} }

func (b *backend) Terms() guard.Terms { return guard.Terms{Lease: b.lease, StopsUnrecorded: true} }
func (b *backend) Where() string      { return fmt.Sprintf("%q", b.dir) }
func (b *backend) Close() error       { return nil }

// nameDir and place are a stored format.
func (b *backend) nameDir(name string) string { return b.dir + "/" + filename.Stem(name) + dirSuffix }

func (b *backend) place(key guard.Key) place {
	return place(b.nameDir(key.Name) + "/" + strconv.Itoa(key.Slot))
}

func (b *backend) TryLock(_ context.Context, claim guard.Claim) (guard.Lock, error) {
	if err := filename.RefusePath(claim.Name); err != nil {
		return nil, err
	}
	l := &lock{place: b.place(claim.Key), run: claim.Run, lease: b.lease}
	// Never MkdirAll: under an absent mount that would make a lock that only this host sees.
	for _, dir := range []string{b.nameDir(claim.Name), string(l.place)} {
		if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, b.explain(err)
		}
	}
	// Any error is worth another try: not every file system has a code for "someone else was there".
	var err error
	contended := false
	for range attempts {
		if err = l.take(); err == nil {
			l.sweep()
			return l, nil
		}
		if errors.Is(err, guard.ErrBusy) {
			return nil, err
		}
		contended = contended || errors.Is(err, errMoved)
	}
	if contended {
		return nil, guard.ErrBusy // only a run that has the lock moves anything
	}
	return nil, b.explain(err)
}

func (b *backend) explain(err error) error {
	if _, missing := os.Stat(b.dir); isGone(missing) {
		return fmt.Errorf("shared directory %q does not exist; check the mount, or create it there", b.dir)
	}
	if _, ok := errors.AsType[*junkError](err); ok {
		return err
	}
	return fmt.Errorf("cannot use shared directory %q: %w; check the mount and its permissions", b.dir, err)
}

func isGone(err error) bool { return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ESTALE) }

// orMoved blames a missing file on another run.
func orMoved(err error) error {
	if isGone(err) {
		return errMoved
	}
	return err
}
