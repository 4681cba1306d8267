package flock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	gofrs "github.com/gofrs/flock"

	"runlock/backends"
)

// A readerLock is a shared lock on the file of slot 1, which keeps writers out, and an ordinary lock on
// the file of the reader's slot, which gives it a record.
type readerLock struct {
	shared *lock
	own    *lock // nil if runlock may not make files beside that of slot 1
}

func (b *backend) lockAsReader(ctx context.Context, claim backends.Claim) (backends.Lock, error) {
	shared, err := b.lockShared(ctx, claim)
	if err != nil {
		return nil, err
	}
	l := &readerLock{shared: shared}
	if err := l.takeSlot(ctx, claim); err != nil {
		_ = shared.unlock()
		return nil, err
	}
	return l, nil
}

func (b *backend) lockShared(ctx context.Context, claim backends.Claim) (*lock, error) {
	path, err := b.checkedPath(backends.Key{Name: claim.Name, Slot: 1}, true)
	if err != nil {
		return nil, err
	}
	if err := checkSharable(path); err != nil {
		return nil, err
	}
	l, err := b.lockFile(ctx, claim, path, trySharedLock)
	if errors.Is(err, backends.ErrBusy) {
		return nil, backends.ErrRival
	}
	return l, err
}

func checkSharable(path string) error {
	if shareOf(dirOf(path)).mandatory {
		return fmt.Errorf("%q is on SMB, where the runs of one host cannot share a lock; use --shared-dir", path)
	}
	return nil
}

func trySharedLock(f *gofrs.Flock) (*gofrs.Flock, error) {
	if got, err := f.TryRLock(); !got {
		return nil, err
	}
	return f, nil
}

// takeSlot goes on without a record where a writer would have none either.
func (l *readerLock) takeSlot(ctx context.Context, claim backends.Claim) (err error) {
	b, first := l.shared.backend, l.shared.path
	content := readPID(first, l.shared.file)
	if err := refuseOtherProgram(content, first, l.shared.file); err != nil {
		return err
	}
	if content != nil {
		l.own, err = b.lockAlone(ctx, claim, slotPath(first, claim.Slot), tryLock)
		if !errors.Is(err, fs.ErrPermission) && !isReadOnly(err) {
			return err
		}
	}
	l.shared.unmark = func() {}
	b.noteTaken(l.shared, l.shared.share.whyUnshared(first))
	return nil
}

// Renew locks a new file of slot 1 itself. To take the whole lock again would fail on the reader's own slot.
func (l *readerLock) Renew(ctx context.Context) error {
	if l.own == nil {
		return l.shared.Renew(ctx)
	}
	if err := l.own.Renew(ctx); err != nil {
		return err
	}
	gone := l.shared.checkPath()
	if gone == nil {
		return nil
	}
	next, err := l.own.backend.lockShared(ctx, backends.Claim{Key: l.own.key})
	if err != nil {
		return gone
	}
	_ = l.shared.unlock()
	l.shared = next
	return nil
}

func (*readerLock) Watch(ctx context.Context) { <-ctx.Done() }

func (l *readerLock) Descriptors() []int {
	if l.own == nil {
		return l.shared.sharedDescriptors()
	}
	return append(l.shared.sharedDescriptors(), l.own.Descriptors()...)
}

func (l *readerLock) Release(ctx context.Context) error {
	if l.own == nil {
		return l.shared.Release(ctx)
	}
	ownErr := l.own.Release(ctx)
	return errors.Join(ownErr, l.shared.unlock())
}

// rivals leaves it to the kernel to keep readers and slot 1 apart. So a run in slot 1 goes by the readers'
// records alone, which is quick.
func (b *backend) rivals(key backends.Key) map[int]bool {
	first, err := b.path(backends.Key{Name: key.Name, Slot: 1})
	if err != nil {
		return nil // taking the lock reports it
	}
	if key.Slot == 1 {
		return usedSlots(first, backends.FirstReader, backends.LastReader, hasRunningRecord)
	}
	var kernel kernelLocks
	isLocked := func(path string) bool {
		file, _ := statLockFile(path)
		seen, _ := b.inspectSlot(path, file, &kernel, shareOf(dirOf(path)), nil)
		return seen.Held
	}
	if key.IsReader() {
		held := usedSlots(first, 2, backends.MaxSlots, isLocked)
		held[1] = false
		return held
	}
	held := usedSlots(first, backends.FirstReader, backends.LastReader, isLocked)
	if file, err := statLockFile(first); err == nil && !hasRunningRecord(first) {
		if holder, _, _ := kernel.holder(first, file); holder.Shared { // as flock -s, which has no slot
			held[backends.FirstReader] = true
		}
	}
	return held
}

// usedSlots tells, for each of some slots that has a file, whether it is held. Runs try the
// lowest slot first, so without that one there are none.
func usedSlots(first string, lowest, highest int, isHeld func(path string) bool) map[int]bool {
	held := map[int]bool{}
	if !isThere(slotPath(first, lowest)) {
		return held
	}
	for _, slot := range slotsToTry(first, shareOf(dirOf(first))) {
		if path := slotPath(first, slot); lowest <= slot && slot <= highest && isThere(path) {
			held[slot] = isHeld(path)
		}
	}
	return held
}

func hasRunningRecord(path string) bool {
	_, running, _ := readRecord(path, shareOf(dirOf(path)), nil)
	return running
}

// wasDeletedUnderReaders takes the file of slot 1. Such readers are about to lock it anew.
func wasDeletedUnderReaders(first string) bool {
	if !isMissing(first) {
		return false
	}
	readers := usedSlots(first, backends.FirstReader, backends.LastReader, hasRunningRecord)
	return slices.Contains(slices.Collect(maps.Values(readers)), true)
}

// hideSharedLocks shows slot 1 as free where readers hold it, since each of them is shown in its own slot.
func hideSharedLocks(seen []backends.LockStatus) []backends.LockStatus {
	var read []string
	for _, s := range seen {
		if s.Held && s.IsReader() {
			read = append(read, s.Name)
		}
	}
	for i, s := range seen {
		if s.Slot == 1 && !s.Recorded && slices.Contains(read, s.Name) {
			seen[i].Held, seen[i].Unrecorded = false, backends.UnrecordedHolder{}
		}
	}
	return seen
}
