package sim

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"runlock/backends"
)

func (c *client) Notes(ctx context.Context, keys []backends.NoteKey, _ bool) ([]backends.Note, error) {
	return fetch(ctx, c, func() ([]backends.Note, error) { return c.h.store.readNotes(keys), nil })
}

func (s *store) readNotes(keys []backends.NoteKey) (notes []backends.Note) {
	for _, key := range keys {
		text, exists := s.notes[key]
		notes = append(notes, backends.Note{Text: slices.Clone(text), Exists: exists})
	}
	return notes
}

// longestContention is how long Amend tries again. It is well within the time that a caller gives it.
const longestContention = time.Second

// Amend reads and then compares and sets, which is the weakest way to be atomic.
func (c *client) Amend(ctx context.Context, key backends.NoteKey, _ bool, change func([]byte) ([]byte, error)) error {
	giveUp := time.Now().Add(longestContention)
	for time.Now().Before(giveUp) {
		notes, err := c.Notes(ctx, []backends.NoteKey{key}, false)
		if err != nil {
			return err
		}
		old, won := notes[0].Text, false
		text, err := change(slices.Clone(old))
		if err != nil || bytes.Equal(text, old) {
			return err
		}
		err = c.send(ctx, request{writes: true, apply: func() error {
			won = bytes.Equal(c.h.store.notes[key], old)
			if won {
				c.storeNote(key, text)
			}
			return nil
		}})
		if err != nil || won {
			return err
		}
	}
	return backends.ErrBusy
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
