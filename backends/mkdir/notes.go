//go:build unix

package mkdir

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"runlock/backends"
	"runlock/backends/internal/contend"
	"runlock/backends/internal/filename"
	"runlock/backends/internal/recordfile"
)

// A note is a directory, NAME.lockdir/KIND, with two files. That is a stored format:
//
//	text-ID   the text, which never changes
//	is-ID     empty, and says which text is current
//
// A writer adds a text with a new ID, and renames the pointer. As with a token, only one can rename
// a given pointer away.
const (
	textPrefix    = "text-"
	pointerPrefix = "is-"
	// lookups is how often a reader looks for a pointer with a text. A listing may miss both while
	// they are being replaced.
	lookups = 8
)

// inNoteParent calls use with the directory in which a note is, and the note's name there.
func (b *backend) inNoteParent(key backends.NoteKey, enter enterFunc, use func(dir, string) error) error {
	if err := filename.RefusePath(key.Name); err != nil {
		return err
	}
	return b.inSharedDir(func(top dir) error { return top.inNoteParent(key, nameDir(key.Name), enter, use) })
}

// inNoteParent is for the shared directory, in which entry is the directory of the key's name.
func (d dir) inNoteParent(key backends.NoteKey, entry string, enter enterFunc, use func(dir, string) error) error {
	d.readable = key.Kind == backends.PauseNote // a run that cannot read a pause would start
	if key.Name == "" {
		return use(d, recordfile.AllLocks+"."+string(key.Kind))
	}
	return enter(d, entry, func(parent dir) error { return use(parent, string(key.Kind)) })
}

// A version is a note as it was read.
type version struct {
	id    string   // empty if there is no pointer
	text  []byte   // empty if it is missing, as after a power cut
	names []string // the entries that were there
}

func (d dir) readNote(brief bool) (v version, err error) {
	for misses := 0; misses < lookups; misses++ {
		previous := v.id
		v.names, err = d.names()
		if err != nil {
			return v, err
		}
		for _, name := range v.names {
			id, isPointer := strings.CutPrefix(name, pointerPrefix)
			if !isPointer {
				continue
			}
			v.id = id
			f, err := d.openFile(textPrefix+id, os.O_RDONLY)
			if err == nil {
				refreshSize(f)
				v.text, err = recordfile.ReadNote(f, brief)
				_ = f.Close()
			}
			if !isGone(err) {
				return v, err
			}
		}
		if v.id != previous {
			misses = 0 // a writer was quicker, which is no sign of damage
		}
	}
	return v, nil
}

// notes fails if the shared directory or its mount does. A fault of one note is that note's Err.
func (b *backend) notes(keys []backends.NoteKey, brief bool) ([]backends.Note, error) {
	notes := make([]backends.Note, len(keys))
	err := b.inSharedDir(func(top dir) (err error) {
		for i, key := range keys {
			notes[i], err = b.note(top, key, brief)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, b.explain(err)
	}
	return notes, nil
}

func (b *backend) note(top dir, key backends.NoteKey, brief bool) (backends.Note, error) {
	if err := filename.RefusePath(key.Name); err != nil {
		return backends.Note{}, err
	}
	var v version
	err := top.inNoteParent(key, b.listedDir(key.Name), dir.within, func(parent dir, name string) error {
		return parent.within(name, func(note dir) (err error) {
			v, err = note.readNote(brief)
			return err
		})
	})
	switch {
	case err == nil:
		return backends.Note{Text: v.text, Exists: true}, nil
	case isGone(err):
		return backends.Note{}, nil
	case isFaultOfEntry(err):
		return backends.Note{Err: b.explain(err)}, nil
	}
	return backends.Note{}, err
}

func (b *backend) Amend(ctx context.Context, a backends.Amendment) error {
	amend := func(parent dir, name string) error { return parent.amendNote(name, a) }
	waiting, cancel := contend.LeaveTimeToWrite(ctx)
	defer cancel()
	return b.explain(contend.Retry(waiting, func() error {
		return retryIfGone(func() error { return b.inNoteParent(a.Key, dir.withinNew, amend) })
	}))
}

// amendNote makes one attempt.
func (d dir) amendNote(name string, a backends.Amendment) error {
	var exists bool
	err := d.within(name, func(note dir) error {
		v, err := note.readNote(false)
		exists = v.id != ""
		if err != nil || !exists {
			return err
		}
		return note.replaceNote(v, a)
	})
	// After --forget on another host, a cache can still open the note's directory, and only listing
	// it fails.
	damaged := !exists && err == nil // the directory is there, but has no pointer
	missing := !exists && isGone(err)
	if damaged || missing {
		err = d.createNote(name, damaged, a)
	}
	if isGone(err) || errors.Is(err, fs.ErrExist) {
		return contend.ErrLost
	}
	return err
}

func (d dir) replaceNote(old version, a backends.Amendment) error {
	text, err := a.Change(old.text)
	if err != nil || bytes.Equal(text, old.text) {
		return err
	}
	// In a crowd most writers have lost by now, and a look is far cheaper than a write.
	if _, err := d.stat(pointerPrefix + old.id); err != nil {
		return err
	}
	if d.readable {
		d.makeReadable()
	}
	id := uniqueName("")
	err = d.create(textPrefix+id, text, a.Durable)
	if err == nil {
		err = d.rename(pointerPrefix+old.id, pointerPrefix+id)
	}
	if err != nil {
		// NFS may report an error for a rename that worked.
		if _, missing := d.stat(pointerPrefix + id); missing != nil {
			_ = d.unlink(textPrefix + id)
			return err
		}
	}
	// Each text that was there is the old one, or that of a writer whose rename must now fail.
	for _, name := range old.names {
		if strings.HasPrefix(name, textPrefix) {
			_ = d.unlink(name)
		}
	}
	if a.Durable {
		return d.sync()
	}
	return nil
}

// createNote fills a scratch directory and renames it, which fails if another run has made the note.
func (d dir) createNote(name string, damaged bool, a backends.Amendment) error {
	text, err := a.Change(nil)
	if err != nil || len(text) == 0 {
		return err
	}
	if damaged {
		d.removeAll(name, maxDepth)
	}
	scratch, id := uniqueName(scratchPrefix), uniqueName("")
	err = d.withinNew(scratch, func(note dir) error {
		if err := note.create(textPrefix+id, text, a.Durable); err != nil {
			return err
		}
		return note.create(pointerPrefix+id, nil, a.Durable)
	})
	if err == nil {
		err = d.rename(scratch, name)
	}
	if err != nil {
		d.removeAll(scratch, maxDepth)
		if _, missing := d.stat(name); missing == nil {
			return contend.ErrLost
		}
		return err
	}
	if a.Durable {
		return d.sync()
	}
	return nil
}

// entryFaults are the errors that one entry can cause on a mount that works.
var entryFaults = []syscall.Errno{
	syscall.EACCES, syscall.EPERM, // it is closed
	syscall.ELOOP, syscall.EMLINK, // it is a link
	syscall.ENOTDIR, syscall.EISDIR, // it is a file in place of a directory, or the reverse
	syscall.ESPIPE, syscall.ENXIO, syscall.ENODEV, syscall.EOPNOTSUPP, // it is a FIFO, a socket or a device
	syscall.ENAMETOOLONG, syscall.EINVAL, // a damaged pointer names no possible file
	syscall.EWOULDBLOCK, // its owner has a kernel lease on it
}

// isFaultOfEntry takes any error that it does not know for a failure of the mount.
func isFaultOfEntry(err error) bool {
	if _, isLink := errors.AsType[*linkError](err); isLink {
		return true
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains(entryFaults, errno)
}
