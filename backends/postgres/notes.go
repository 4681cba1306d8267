package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"runlock/backends"
	"runlock/backends/internal/contend"
)

const (
	// namesPerQuery keeps a query small enough for a pooler.
	namesPerQuery = 1000
	// replaceNote has the ID of the last run to ask with --replace.
	replaceNote backends.NoteKind = "replace"
)

// noteParts select the notes, and put those that exist into found.
func (b *backend) noteParts(keys []backends.NoteKey, brief bool, found map[backends.NoteKey]backends.Note) (parts []part) {
	var names, kinds []string
	for _, key := range keys {
		names = append(names, textValue(key.Name))
		kinds = append(kinds, textValue(key.Kind))
	}
	slices.Sort(kinds)
	kinds = slices.Compact(kinds)
	version, body := "version", fmt.Sprintf("substr(body, 1, %d)", backends.MaxNoteBytes+1)
	if brief {
		version = "0"
		body = fmt.Sprintf("substr(%[1]s, 1, position(%[2]s IN %[1]s || %[2]s))", body, bytesValue([]byte("\n")))
	}
	scan := func(r row) error {
		key := backends.NoteKey{Name: r.text(), Kind: backends.NoteKind(r.text())}
		found[key] = backends.Note{Version: r.number(), Text: r.bytes(), Exists: true}
		return backends.CheckNoteSize(key, found[key].Text)
	}
	for batch := range slices.Chunk(slices.Compact(names), namesPerQuery) {
		statement := fmt.Sprintf("SELECT name, kind, %s, encode(%s, 'hex') FROM %s WHERE name IN (%s) AND kind IN (%s)",
			version, body, b.tables.note, strings.Join(batch, ", "), strings.Join(kinds, ", "))
		parts = append(parts, part{statement, scan})
	}
	return parts
}

func (b *backend) note(ctx context.Context, key backends.NoteKey) (backends.Note, error) {
	state, err := b.Read(ctx, backends.Query{Notes: []backends.NoteKey{key}})
	if err != nil {
		return backends.Note{}, err
	}
	return state.Notes[0], nil
}

// Amend holds no lock between its queries, so a client that is cut off blocks nobody.
func (b *backend) Amend(ctx context.Context, a backends.Amendment) error {
	waiting, cancel := contend.LeaveTimeToWrite(ctx)
	defer cancel()
	if text, ok := a.ChangeSeen(); ok {
		if err := b.replaceNote(ctx, a.Key, a.Seen.Version, text); !errors.Is(err, contend.ErrLost) {
			return err
		}
	}
	return contend.Retry(waiting, func() error {
		old, err := b.note(ctx, a.Key)
		if err != nil {
			return err
		}
		text, err := a.Change(old.Text)
		if err != nil || bytes.Equal(text, old.Text) {
			return err
		}
		return b.replaceNote(ctx, a.Key, old.Version, text)
	})
}

// replaceNote returns [contend.ErrLost] if someone else has written the note since it had the given version,
// which is random, and zero for a note that does not exist.
// It also matches the new version, so that a query which is sent again finds its own write. If yet another
// writer has come between the two, the change is made twice. At worst, that counts a skip twice.
func (b *backend) replaceNote(ctx context.Context, key backends.NoteKey, version int64, text []byte) error {
	rows, err := b.write(ctx, fmt.Sprintf(`INSERT INTO %s AS n VALUES (%s, %s, %d, %s)
ON CONFLICT (name, kind) DO UPDATE SET version = excluded.version, body = excluded.body
WHERE n.version IN (%d, excluded.version) RETURNING 1`,
		b.tables.note, textValue(key.Name), textValue(key.Kind), 1+rand.Int64N(1<<62), bytesValue(text), version))
	if err == nil && len(rows) == 0 {
		return contend.ErrLost
	}
	return err
}

func (b *backend) SetReplacer(ctx context.Context, claim backends.Claim) error {
	key := backends.NoteKey{Name: claim.Name, Kind: replaceNote}
	change := func([]byte) ([]byte, error) { return []byte(claim.Run), nil }
	return b.Amend(ctx, backends.Amendment{Key: key, Change: change})
}

func (b *backend) LatestReplacer(ctx context.Context, lock backends.Key) (backends.RunID, error) {
	stored, err := b.note(ctx, backends.NoteKey{Name: lock.Name, Kind: replaceNote})
	return backends.RunID(stored.Text), err
}
