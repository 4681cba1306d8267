//go:build unix

package mkdir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"runlock/backends"
	"runlock/backends/internal/filename"
	"runlock/internal/clock"
)

func (b *backend) Inspect(ctx context.Context, name string) (seen []backends.LockStatus, err error) {
	if err := filename.RefusePath(name); err != nil {
		return nil, err
	}
	err = b.inSharedDir(func(top dir) (err error) {
		seen, err = b.inspectSlots(ctx, top, nameDir(name), name)
		return err
	})
	return seen, b.explain(err)
}

func (b *backend) InspectAll(ctx context.Context) (seen []backends.LockStatus, err error) {
	err = b.inSharedDir(func(top dir) error {
		entries, err := top.names()
		for _, entry := range entries {
			stem, ok := strings.CutSuffix(entry, dirSuffix)
			if !ok {
				continue
			}
			slots, err := b.inspectSlots(ctx, top, entry, stem)
			if err != nil && isDir(top, entry) { // what is no directory is no lock
				return err
			}
			for _, s := range slots {
				// Only the record knows the name behind a hashed stem.
				if s.Record != nil && filename.Stem(s.Record.Name) == stem {
					s.Name = s.Record.Name
				} else if !filename.IsPlain(stem) {
					b.stems.Store(stem, true)
				}
				seen = append(seen, s)
			}
		}
		return err
	})
	return seen, b.explain(err)
}

// listedDir is nameDir for a name that may come from InspectAll.
func (b *backend) listedDir(name string) string {
	if _, isStem := b.stems.Load(name); isStem {
		return name + dirSuffix
	}
	return nameDir(name)
}

// makesLockKnown reports whether an entry is a note for which a name without a slot is listed. A lock
// that was only ever skipped, while paused, has such a note.
func makesLockKnown(entry string) bool {
	kinds := []backends.NoteKind{backends.SkipsNote, backends.HistoryNote, backends.ScheduleNote}
	return slices.Contains(kinds, backends.NoteKind(entry))
}

func isDir(parent dir, name string) bool {
	stat, err := parent.stat(name)
	return err != nil || stat.Mode&unix.S_IFMT == unix.S_IFDIR
}

func (b *backend) inspectSlots(
	ctx context.Context, top dir, entry, name string,
) (seen []backends.LockStatus, err error) {
	// The file system's time is read once for all slots, since that takes two writes. An earlier
	// time makes no token look expired.
	var now time.Time
	err = top.within(entry, func(slots dir) error {
		entries, err := slots.names()
		for _, number := range entries {
			slot, _ := strconv.Atoi(number)
			if slot < 1 || slot > backends.LastReader {
				continue
			}
			if ctx.Err() != nil {
				return fmt.Errorf("%q gave %w in time; check the mount", b.dir, backends.ErrNoAnswer)
			}
			err := slots.within(number, func(d dir) error {
				s, err := b.inspectSlot(slotDir{d}, &now)
				s.Key = backends.Key{Name: name, Slot: slot}
				seen = append(seen, s)
				return err
			})
			if err != nil && !isGone(err) {
				return err
			}
		}
		if len(seen) == 0 && slices.ContainsFunc(entries, makesLockKnown) {
			seen = []backends.LockStatus{{Key: backends.Key{Name: name, Slot: 1}, RecordErr: backends.ErrNoRecord}}
		}
		return err
	})
	if isGone(err) {
		return nil, nil
	}
	return seen, err
}

func (b *backend) inspectSlot(slot slotDir, now *time.Time) (s backends.LockStatus, err error) {
	record, err := slot.load()
	s.RecordErr = b.explain(err)
	if err == nil {
		s.Record = &record
	}
	t, err := slot.current()
	if errors.Is(err, errNoToken) {
		return s, nil
	}
	if err != nil {
		return s, err
	}
	expired, err := slot.hasExpired(t, now)
	if expired {
		return s, nil
	}
	if err != nil {
		s.Record = nil
		s.RecordErr = fmt.Errorf("its run may have crashed: the lease has ended by this host's clock, "+
			"and that cannot be confirmed (%w); ask as a user with write access", err)
	}
	s.Held = true
	s.Recorded = s.Record != nil && s.Record.Run == t.run
	s.Unrecorded.Run = t.run
	if held, err := slot.stat(heldDir); err == nil { // each heartbeat renames the token in it
		renewed := time.Unix(held.Mtim.Unix())
		s.Silent = backends.SilenceOf(t.expiry.Sub(renewed), t.expiry.Sub(cmp.Or(*now, clock.Now())))
	}
	return s, nil
}

// hasExpired reports whether a token has expired for certain. A listing may be stale, so the token must
// also prove to be still there. Both that and reading the clock take a write. If the write fails, and
// the token seems to have expired, it returns the error.
func (s slotDir) hasExpired(t token, lastRead *time.Time) (expired bool, err error) {
	now := *lastRead
	if now.IsZero() {
		now, err = s.clock()
	}
	if err == nil {
		*lastRead = now
	} else {
		now = clock.Now()
	}
	if !t.expired(now) {
		return false, nil
	}
	if err == nil {
		err = s.touchToken(t)
	}
	if isGone(err) {
		return false, nil
	}
	return err == nil, err
}
