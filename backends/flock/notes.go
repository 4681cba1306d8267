package flock

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"runlock/backends"
	"runlock/backends/internal/contend"
	"runlock/backends/internal/recordfile"
	"runlock/internal/lockpath"
)

// A note is a file beside the lock file. It is rewritten in place, under a kernel lock of its own.

// readerWait is how long a reader waits for a writer, which may be suspended, before it reads all
// the same.
const readerWait = 200 * time.Millisecond

// notePath is a stored format. It also returns the lock file, which is empty for a note on the
// whole directory.
func (b *backend) notePath(key backends.NoteKey) (note, lockFile string, err error) {
	if key.Name == "" {
		return b.dir + "/" + recordfile.AllLocks + "." + string(key.Kind), "", nil
	}
	lockFile, err = b.path(backends.Key{Name: key.Name, Slot: 1})
	return lockFile + "." + string(key.Kind), lockFile, err
}

func (b *backend) notes(ctx context.Context, keys []backends.NoteKey, brief bool) ([]backends.Note, error) {
	notes := make([]backends.Note, len(keys))
	for i, key := range keys {
		path, lockFile, err := b.notePath(key)
		if err != nil {
			return nil, err
		}
		text, err := readNote(ctx, path, cmp.Or(lockFile, b.dir), b.scopeFor(key.Name), brief)
		if err == nil && key.Name == "" {
			err = b.checkDir("", false) // a run on a lock file elsewhere does not do that
		}
		switch {
		case err == nil:
			notes[i] = backends.Note{Text: text, Exists: true}
		case isFaultOfSystem(err):
			return nil, cannotUseRecord(path, err)
		case !isGone(err):
			notes[i].Err = cannotUseRecord(path, err)
		}
	}
	return notes, nil
}

// isFaultOfSystem tells a mount that fails, or a lack of resources, from a fault of one file.
func isFaultOfSystem(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains([]syscall.Errno{
		syscall.EIO, syscall.ENOTCONN, syscall.ETIMEDOUT, syscall.EHOSTDOWN,
		syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM,
	}, errno)
}

func readNote(ctx context.Context, path, beside string, within scope, brief bool) ([]byte, error) {
	f, info, err := openNoLinks(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	if isUntrusted(path, info, beside) {
		return nil, errUntrustedNote
	}
	if !within.has(info) {
		return nil, errOutOfScope
	}
	if errors.Is(lockNote(f, false), contend.ErrLost) {
		ctx, cancel := context.WithTimeout(ctx, readerWait)
		defer cancel()
		_ = contend.Retry(ctx, func() error { return lockNote(f, false) })
	}
	return recordfile.ReadNote(f, brief)
}

var errUntrustedNote = errors.New("another user has put it into a directory that anyone can write")

func (b *backend) Amend(ctx context.Context, a backends.Amendment) error {
	path, lockFile, err := b.notePath(a.Key)
	if err == nil {
		err = b.prepareNote(a.Key.Name, lockFile)
	}
	if err != nil {
		return err
	}
	// An empty file would look like a note that has lost its text, so make none without need.
	if isMissing(path) {
		first, err := a.Change(nil)
		if err != nil || len(first) == 0 {
			return err
		}
		change := a.Change
		a.Change = func(text []byte) ([]byte, error) {
			if len(text) == 0 {
				return first, nil // what it makes of an empty note is known
			}
			return change(text)
		}
	}
	return rewriteNote(ctx, path, lockFile, a)
}

func rewriteNote(ctx context.Context, path, lockFile string, a backends.Amendment) error {
	f, info, err := openOrCreate(path, lockFile, 0)
	if err != nil {
		return cannotUseRecord(path, err)
	}
	defer func() { _ = f.Close() }()
	waiting, cancel := contend.LeaveTimeToWrite(ctx)
	defer cancel()
	switch err := contend.Retry(waiting, func() error { return lockNote(f, true) }); {
	case errors.Is(err, backends.ErrBusy):
		return err
	case err != nil:
		return cannotUseRecord(path, err)
	}
	old, err := recordfile.ReadNote(f, false)
	if err != nil {
		return cannotUseRecord(path, err)
	}
	text, err := a.Change(old)
	if err != nil || bytes.Equal(text, old) {
		return err
	}
	// Padding is cheaper than truncating, and makes the change a single write.
	text = append(text, bytes.Repeat([]byte("\n"), max(0, len(old)-len(text)))...)
	_, err = f.WriteAt(text, 0)
	// A run that cannot read a pause would start. The file is opened to others only when nothing is
	// left of its old content, since a user may have renamed a private file to this name.
	overwritten := err == nil && info.Size() <= int64(len(text))
	if overwritten && a.Key.Kind == backends.PauseNote {
		makeReadable(f)
	}
	if err == nil && a.Durable {
		err = syncWithDir(f)
	}
	return cannotUseRecord(path, err)
}

// prepareNote makes sure that there is a lock file, by which the note is found, and that runlock
// may write beside it.
func (b *backend) prepareNote(name, lockFile string) error {
	if _, err := b.lockWithRecord(backends.Key{Name: name, Slot: 1}); err == nil {
		return nil // taking the lock has checked all of this
	}
	if err := b.checkDir(name, true); err != nil {
		return err
	}
	if name == "" {
		return nil
	}
	file, err := statLockFile(lockFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err := ensureLockFile(lockFile, ""); !errors.Is(err, backends.ErrBusy) {
			return err
		}
	case err != nil:
		return err
	case lockpath.Is(name) && !isOwnFile(lockFile, file):
		return noStore(lockFile)
	case isForgotten(file):
		if f, _ := openOwnFile(lockFile, os.O_RDWR, file); f != nil {
			_ = setModTime(f, time.Now()) // the lock is in use again
			_ = f.Close()
		}
	}
	return nil
}

func syncWithDir(f *os.File) error {
	// Windows cannot sync a directory, and NTFS journals its entries.
	if err := f.Sync(); err != nil || runtime.GOOS == "windows" {
		return err
	}
	dir, err := os.Open(dirOf(f.Name()))
	if err != nil {
		return err
	}
	return recordfile.SyncAndClose(dir)
}
