package postgres

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"runlock/backends"
	"runlock/backends/internal/contend"
	"runlock/backends/internal/filename"
)

const (
	// namesPerQuery keeps a query small enough for a pooler.
	namesPerQuery = 1000
	// replaceNote has the ID of the last run to ask with --replace.
	replaceNote backends.NoteKind = "replace"
)

// A storedNote has a random version that changes with it. That is zero if nothing is stored.
type storedNote struct {
	version int64
	body    []byte
}

func (b *backend) notes(ctx context.Context, keys []backends.NoteKey, brief bool) (map[backends.NoteKey]storedNote, error) {
	var names, kinds []string
	for _, key := range keys {
		if err := filename.RefusePath(key.Name); err != nil {
			return nil, err
		}
		names = append(names, textValue(key.Name))
		kinds = append(kinds, textValue(key.Kind))
	}
	slices.Sort(kinds)
	kinds = slices.Compact(kinds)
	body := fmt.Sprintf("substr(body, 1, %d)", backends.MaxNoteBytes+1)
	if brief {
		body = fmt.Sprintf("substr(%[1]s, 1, position(%[2]s IN %[1]s || %[2]s))", body, bytesValue([]byte("\n")))
	}
	stored := map[backends.NoteKey]storedNote{}
	for batch := range slices.Chunk(slices.Compact(names), namesPerQuery) {
		rows, err := b.read(ctx, fmt.Sprintf("SELECT name, kind, version, encode(%s, 'hex') FROM %s WHERE name IN (%s) AND kind IN (%s)",
			body, b.tables.note, strings.Join(batch, ", "), strings.Join(kinds, ", ")))
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			key := backends.NoteKey{Name: r.text(), Kind: backends.NoteKind(r.text())}
			stored[key] = storedNote{version: r.number(), body: r.bytes()}
			if err := backends.CheckNoteSize(key, stored[key].body); err != nil {
				return nil, err
			}
		}
	}
	return stored, nil
}

func (b *backend) Notes(ctx context.Context, keys []backends.NoteKey, brief bool) ([]backends.Note, error) {
	stored, err := b.notes(ctx, keys, brief)
	if err != nil {
		return nil, err
	}
	notes := make([]backends.Note, len(keys))
	for i, key := range keys {
		note, exists := stored[key]
		notes[i] = backends.Note{Text: note.body, Exists: exists}
	}
	return notes, nil
}

// Amend holds no lock between its two queries, so a client that is cut off blocks nobody.
func (b *backend) Amend(ctx context.Context, key backends.NoteKey, _ bool, change func([]byte) ([]byte, error)) error {
	waiting, cancel := contend.LeaveTimeToWrite(ctx)
	defer cancel()
	return contend.Retry(waiting, func() error {
		stored, err := b.notes(ctx, []backends.NoteKey{key}, false)
		if err != nil {
			return err
		}
		old := stored[key]
		text, err := change(old.body)
		if err != nil || bytes.Equal(text, old.body) {
			return err
		}
		return b.replaceNote(ctx, key, old.version, text)
	})
}

// replaceNote returns [contend.ErrLost] if someone else has written the note since it had the given version.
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
	return b.Amend(ctx, key, true, func([]byte) ([]byte, error) { return []byte(claim.Run), nil })
}

func (b *backend) LatestReplacer(ctx context.Context, lock backends.Key) (backends.RunID, error) {
	key := backends.NoteKey{Name: lock.Name, Kind: replaceNote}
	stored, err := b.notes(ctx, []backends.NoteKey{key}, false)
	return backends.RunID(stored[key].body), err
}
