//go:build linux

package mysql_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"runlock/backends"
	"runlock/backends/mysql"
	"runlock/internal/test/bed"
)

// A contestedNote has a writer that loses its first race.
type contestedNote struct {
	*client
	key           backends.NoteKey
	queue         string
	writer, rival backends.Backend
}

func newContestedNote(t *testing.T) contestedNote {
	c := onSharedServer(t)
	db := c.StateDB(t)
	open := func() backends.Backend {
		backend := mysql.New(mysql.Options{Source: c.source, StateDB: db, Lease: time.Hour})
		t.Cleanup(func() { _ = backend.Close() })
		return backend
	}
	key := backends.NoteKey{Name: c.name, Kind: backends.HistoryNote}
	return contestedNote{c, key, mysql.NoteQueueKey(db, c.name, key.Kind), open(), open()}
}

// amend appends "w" to the rival's "r". It calls duringRetry between the second read and its write.
func (n contestedNote) amend(ctx context.Context, duringRetry func() error) error {
	rivalsChange := func([]byte) ([]byte, error) { return []byte("r"), nil }
	change := func(old []byte) ([]byte, error) {
		if len(old) > 0 {
			return append(old, 'w'), duringRetry()
		}
		return []byte("w"), n.rival.Amend(ctx, backends.Amendment{Key: n.key, Change: rivalsChange})
	}
	return n.writer.Amend(ctx, backends.Amendment{Key: n.key, Change: change})
}

func (n contestedNote) queueHolder() int { return n.Int(n, "SELECT IS_USED_LOCK(?)", n.queue) }

func (n contestedNote) expect(text string) {
	n.Helper()
	got, err := n.writer.Read(n.Context(), backends.Query{Notes: []backends.NoteKey{n.key}})
	bed.Must(n, err)
	if string(got.Notes[0].Text) != text {
		n.Errorf("the note is %q, want %q", got.Notes[0].Text, text)
	}
}

func TestLoserOfARaceQueuesAndLeavesTheQueue(t *testing.T) {
	errRefused := errors.New("refused")
	for name, c := range map[string]struct {
		duringRetry func(cancel func()) error
		err         error
		text        string
	}{
		"writes":          {func(func()) error { return nil }, nil, "rw"},
		"change fails":    {func(func()) error { return errRefused }, errRefused, "r"},
		"no time is left": {func(cancel func()) error { cancel(); return nil }, backends.ErrBusy, "r"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newContestedNote(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			err := n.amend(ctx, func() error {
				if n.queueHolder() == 0 {
					t.Error("the second attempt does not have the advisory lock")
				}
				return c.duringRetry(cancel)
			})
			if !errors.Is(err, c.err) {
				t.Errorf("Amend gives %v, want %v", err, c.err)
			}
			bed.Await(t, "the advisory lock to be free", func() bool { return n.queueHolder() == 0 })
			n.expect(c.text)
		})
	}
}

func TestWriterGoesPastAFrozenHolderOfTheQueue(t *testing.T) {
	n := newContestedNote(t)
	n.Session(t, "DO GET_LOCK(?, 0)", n.queue)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	bed.Must(t, n.amend(ctx, func() error { return nil }))
	n.expect("rw")
}
