//go:build unix

package mkdir

import (
	"cmp"
	"context"
	"strconv"

	"runlock/backends"
)

func (b *backend) Erase(_ context.Context, claim backends.Claim) error {
	err := b.inSlot(claim.Key, func(slot slotDir) error {
		return slot.erase(recordFile, stopFile, replaceOrderFile)
	})
	if err == nil && claim.Slot == 1 {
		err = b.inNoteParent(backends.NoteKey{Name: claim.Name}, dir.within, func(parent dir, _ string) error {
			return parent.eraseNotes()
		})
	}
	if err != nil {
		return b.explain(err)
	}
	b.erased.Store(claim.Key, true)
	return nil
}

// erase tries to remove all of the entries, and returns the first error.
func (d dir) erase(names ...string) error {
	var first error
	for _, name := range names {
		d.removeAll(name, maxDepth)
		// removeAll reports nothing. If the entry is still there, this tells why.
		if err := d.unlink(name); !isGone(err) {
			first = cmp.Or(first, err)
		}
	}
	return first
}

// eraseNotes moves each note aside before it removes it. On NFS and FUSE, a file that a reader has
// open stays in its directory for that long, so the directory itself may have to stay.
func (d dir) eraseNotes() error {
	for _, kind := range backends.NoteKinds() {
		aside := uniqueName(scratchPrefix)
		err := d.rename(string(kind), aside)
		if err != nil && !isGone(err) {
			return err
		}
		d.removeAll(aside, maxDepth)
	}
	return nil
}

// prune removes the directories of an erased lock after its release. That fails, as it must, if
// another run is in them.
func (b *backend) prune(key backends.Key) {
	_ = b.inSharedDir(func(top dir) error {
		_ = top.within(nameDir(key.Name), func(slots dir) error {
			return slots.rmdir(strconv.Itoa(key.Slot))
		})
		return top.rmdir(nameDir(key.Name))
	})
}
