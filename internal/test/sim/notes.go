package sim

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"runlock/backends"
)

// readNotes gives versions where the real backends do. Amend compares the text, so any will do.
func (c *client) readNotes(keys []backends.NoteKey) (notes []backends.Note) {
	for _, key := range keys {
		text, exists := c.h.store.notes[key]
		note := backends.Note{Text: slices.Clone(text), Exists: exists}
		if exists && c.h.Leases {
			note.Version = 1
		}
		notes = append(notes, note)
	}
	return notes
}

// longestContention is how long Amend tries again. It is well within the time that a caller gives it.
const longestContention = time.Second

// Amend reads and then compares and sets, which is the weakest way to be atomic.
func (c *client) Amend(ctx context.Context, a backends.Amendment) error {
	if text, ok := a.ChangeSeen(); ok {
		if won, err := c.swapNote(ctx, a.Key, a.Seen.Text, text); err != nil || won {
			return err
		}
	}
	giveUp := time.Now().Add(longestContention)
	for time.Now().Before(giveUp) {
		state, err := c.Read(ctx, backends.Query{Notes: []backends.NoteKey{a.Key}})
		if err != nil {
			return err
		}
		old := state.Notes[0].Text
		text, err := a.Change(slices.Clone(old))
		if err != nil || bytes.Equal(text, old) {
			return err
		}
		if won, err := c.swapNote(ctx, a.Key, old, text); err != nil || won {
			return err
		}
	}
	return backends.ErrBusy
}

func (c *client) swapNote(ctx context.Context, key backends.NoteKey, old, text []byte) (bool, error) {
	var won bool
	err := c.send(ctx, request{writes: true, apply: func() error {
		won = bytes.Equal(c.h.store.notes[key], old)
		if won {
			c.storeNote(key, text)
		}
		return nil
	}})
	return err == nil && won, err
}

// storeNote is called with h.mu held.
func (c *client) storeNote(key backends.NoteKey, text []byte) {
	c.h.store.notes[key] = text
	if key.Kind == backends.HistoryNote {
		c.noted = c.h.now()
	}
	if key.Kind == backends.QueueNote {
		c.noteOwnPlace(text)
	}
	c.h.note(c.process, "amends the %s note", key.Kind)
}

func (c *client) noteOwnPlace(queue []byte) {
	if bytes.Contains(queue, fmt.Appendf(nil, `"pid":%d,`, c.number)) {
		c.queued = min(c.queued, c.h.now())
	} else {
		c.gaveUp = min(c.gaveUp, c.h.now())
	}
}
