package flock

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/windows"

	"runlock/backends"
	"runlock/backends/internal/contend"
)

// Windows tells of a lock only by refusing another. So a holder also locks bytes far past the end
// of its files, which status can test without getting in a run's way. A test takes a shared lock,
// so tests do not disturb each other. The offsets are stored formats.

// farOffset is the byte that markHeld locks in a lock file, and lockNote in a note. Run ID locks
// lie beyond it.
const farOffset = 1 << 40

func lockByte(f *os.File, offset uint64, flags uint32) error {
	flags |= windows.LOCKFILE_FAIL_IMMEDIATELY
	return windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, at(offset))
}

func unlockByte(f *os.File, offset uint64) {
	_ = windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, at(offset))
}

func at(offset uint64) *windows.Overlapped {
	return &windows.Overlapped{Offset: uint32(offset), OffsetHigh: uint32(offset >> 32)}
}

func isByteLocked(f *os.File, offset uint64) bool {
	err := lockByte(f, offset, 0)
	if err == nil {
		unlockByte(f, offset)
	}
	return errors.Is(err, windows.ERROR_LOCK_VIOLATION)
}

// holdByte locks a byte. It tries again while someone is testing that byte.
func holdByte(f *os.File, offset uint64) {
	_ = retryWhileInUse(func() error {
		err := lockByte(f, offset, windows.LOCKFILE_EXCLUSIVE_LOCK)
		if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
			return windows.ERROR_ACCESS_DENIED
		}
		return nil
	})
}

func runIDOffset(run backends.RunID) uint64 {
	id, _ := strconv.ParseUint(string(run), 16, 64)
	return id>>2 | farOffset
}

func takeRunIDLock(f *os.File, run backends.RunID, _ share) { holdByte(f, runIDOffset(run)) }

// unlockAndClose only has to close, since no child gets a copy of the handle.
func unlockAndClose(f *os.File) { _ = f.Close() }

func isRunIDLocked(f *os.File, run backends.RunID, _ share) bool {
	return isByteLocked(f, runIDOffset(run))
}

// markHeld lets status see a holder that has no record.
func markHeld(path string) (unmark func()) {
	f, err := os.Open(path)
	if err != nil {
		return func() {}
	}
	holdByte(f, farOffset)
	return func() {
		unlockByte(f, farOffset)
		_ = f.Close()
	}
}

// holder sees only a runlock.
func (*kernelLocks) holder(path string, _ fs.FileInfo) (who backends.UnrecordedHolder, held bool, err error) {
	f, err := os.Open(path)
	if err != nil {
		return who, false, err
	}
	defer func() { _ = f.Close() }()
	held = isByteLocked(f, farOffset)
	if held {
		text, _ := readNumber(f)
		who.PID, _ = strconv.Atoi(strings.TrimSpace(string(text)))
	}
	return who, held, nil
}

// lockNote lasts until the file is closed.
func lockNote(f *os.File, toWrite bool) error {
	var flags uint32
	if toWrite {
		flags = windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err := lockByte(f, farOffset, flags)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return contend.ErrLost
	}
	return err
}
