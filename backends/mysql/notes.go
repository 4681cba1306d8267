package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"runlock/backends"
)

// notesPerQuery allows for several notes of each of keysPerQuery names.
const notesPerQuery = 4 * keysPerQuery

var noteTable = table{"runlock_note", `(
  lock_key VARBINARY(192) NOT NULL,
  kind     VARCHAR(16) NOT NULL,
  name     VARCHAR(1024) NOT NULL,
  version  BIGINT NOT NULL,
  body     MEDIUMBLOB NOT NULL,
  PRIMARY KEY (lock_key, kind)
)`}

// limitedBody selects one byte more than a note may have.
var limitedBody = "LEFT(body, " + strconv.Itoa(backends.MaxNoteBytes+1) + ")"

// noteKeys returns the lock_key of each name's notes. Only the server knows how it folds letters
// beyond ASCII.
func (s *session) noteKeys(ctx context.Context, notes ...backends.NoteKey) (map[string]string, error) {
	keys := map[string]string{"": ""}
	var unknown []string
	for _, note := range notes {
		name := note.Name
		switch _, done := keys[name]; {
		case done:
		case s.mariaDB:
			keys[name] = string(rowKey(name))
		case strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }):
			keys[name] = ""
			unknown = append(unknown, name)
		default:
			keys[name] = strings.ToLower(string(rowKey(name)))
		}
	}
	for batch := range slices.Chunk(unknown, keysPerQuery) {
		folded := make([]string, len(batch))
		var args, targets []any
		for i, name := range batch {
			args = append(args, rowKey(name))
			targets = append(targets, &folded[i])
		}
		query := "SELECT " + repeated(s.folded("?"), len(batch))
		if err := s.conn.QueryRowContext(ctx, query, args...).Scan(targets...); err != nil {
			return nil, err
		}
		for i, name := range batch {
			keys[name] = folded[i]
		}
	}
	return keys, nil
}

func repeated(expression string, n int) string {
	return expression + strings.Repeat(", "+expression, n-1)
}

func checkSize(key backends.NoteKey, body []byte) error {
	if err := backends.CheckNoteSize(key, body); err != nil {
		return wordedError{err}
	}
	return nil
}

// noteParts select the notes. They put those that exist into found, each by its lock_key.
func noteParts(
	keys []backends.NoteKey, brief bool, lockKeys map[string]string, found map[backends.NoteKey]backends.Note,
) (parts []part) {
	columns := []string{"lock_key", "kind", "version", limitedBody}
	if brief {
		columns = []string{"lock_key", "kind", "0", "SUBSTRING_INDEX(" + limitedBody + ", X'0A', 1)"}
	}
	scan := func(row scanner) error {
		var key backends.NoteKey
		note := backends.Note{Exists: true}
		err := row.Scan(&key.Name, &key.Kind, &note.Version, &note.Text)
		found[key] = note
		return cmp.Or(err, checkSize(key, note.Text))
	}
	for batch := range slices.Chunk(keys, notesPerQuery) {
		var kinds, names []any
		for i, key := range batch {
			if !slices.Contains(kinds, any(key.Kind)) {
				kinds = append(kinds, key.Kind)
			}
			if i == 0 || key.Name != batch[i-1].Name {
				names = append(names, []byte(lockKeys[key.Name]))
			}
		}
		from := fmt.Sprintf("runlock_note WHERE kind IN (%s) AND lock_key IN (%s)",
			repeated("?", len(kinds)), repeated("?", len(names)))
		parts = append(parts, part{columns, from, append(kinds, names...), scan})
	}
	return parts
}

// unrecordedNames returns the names that have a history, a schedule or a count of skips, but no
// record among the rows. An example is a lock that an application always holds.
func (b *backend) unrecordedNames(ctx context.Context, rows []row) (names []string, err error) {
	listed := map[string]bool{}
	for _, r := range rows {
		listed[r.foldedKey] = listed[r.foldedKey] || r.record.Name != ""
	}
	type noted struct{ key, name string }
	scan := func(row scanner) (n noted, err error) {
		err = row.Scan(&n.key, &n.name)
		return n, err
	}
	var found []noted
	err = b.withTables(ctx, reads, func(ctx context.Context, s *session) (err error) {
		query := "SELECT " + s.folded("lock_key") + ", name FROM runlock_note WHERE kind IN (?, ?, ?)"
		found, err = collect(ctx, s, scan, query, backends.HistoryNote, backends.ScheduleNote, backends.SkipsNote)
		return err
	})
	for _, n := range found {
		if !listed[n.key] {
			listed[n.key] = true
			names = append(names, n.name)
		}
	}
	return names, err
}
