package mysql

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"runlock/backends"
	"runlock/backends/internal/filename"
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
func (s *session) noteKeys(ctx context.Context, names []string) (map[string]string, error) {
	keys := map[string]string{"": ""}
	var unknown []string
	for _, name := range names {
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

type noteRow struct {
	key     string
	kind    backends.NoteKind
	version int64
	body    []byte
	exists  bool
}

type namedNote struct {
	key backends.NoteKey
	row noteRow
}

func scanNote(rows scanner) (noteRow, error) {
	r := noteRow{exists: true}
	if err := rows.Scan(&r.key, &r.kind, &r.version, &r.body); err != nil {
		return r, err
	}
	return r, checkSize(backends.NoteKey{Name: r.key, Kind: r.kind}, r.body)
}

func checkSize(key backends.NoteKey, body []byte) error {
	if err := backends.CheckNoteSize(key, body); err != nil {
		return wordedError{err}
	}
	return nil
}

// noteRows returns a row for each key, also if nothing is stored.
func (s *session) noteRows(ctx context.Context, keys []backends.NoteKey, brief bool) ([]noteRow, error) {
	var names []string
	for _, key := range keys {
		if err := filename.RefusePath(key.Name); err != nil {
			return nil, wordedError{err}
		}
		names = append(names, key.Name)
	}
	lockKeys, err := s.noteKeys(ctx, names)
	if err != nil {
		return nil, err
	}
	body := limitedBody
	if brief {
		body = "SUBSTRING_INDEX(" + limitedBody + ", X'0A', 1)"
	}
	var found []noteRow
	for batch := range slices.Chunk(keys, notesPerQuery) {
		query, args := noteQuery(batch, lockKeys, body)
		rows, err := collect(ctx, s, scanNote, query, args...)
		if err != nil {
			return nil, err
		}
		found = append(found, rows...)
	}
	return inOrderOf(keys, lockKeys, found), nil
}

// noteQuery selects each of the kinds for each of the names. The body is an expression.
func noteQuery(keys []backends.NoteKey, lockKeys map[string]string, body string) (query string, args []any) {
	var kinds, names []any
	for i, key := range keys {
		if !slices.Contains(kinds, any(key.Kind)) {
			kinds = append(kinds, key.Kind)
		}
		if i == 0 || key.Name != keys[i-1].Name {
			names = append(names, []byte(lockKeys[key.Name]))
		}
	}
	query = "SELECT lock_key, kind, version, " + body + " AS body FROM runlock_note " +
		"WHERE kind IN (" + repeated("?", len(kinds)) + ") AND lock_key IN (" + repeated("?", len(names)) + ")"
	return query, append(kinds, names...)
}

// inOrderOf returns a row for each key, also if none was found.
func inOrderOf(keys []backends.NoteKey, lockKeys map[string]string, found []noteRow) []noteRow {
	stored := map[backends.NoteKey]noteRow{}
	for _, r := range found {
		stored[backends.NoteKey{Name: r.key, Kind: r.kind}] = r
	}
	rows := make([]noteRow, len(keys))
	for i, key := range keys {
		rows[i] = stored[backends.NoteKey{Name: lockKeys[key.Name], Kind: key.Kind}]
		rows[i].key = lockKeys[key.Name]
	}
	return rows
}

func (b *backend) Notes(ctx context.Context, keys []backends.NoteKey, brief bool) (notes []backends.Note, err error) {
	var rows []noteRow
	err = b.withTables(ctx, reads, func(ctx context.Context, s *session) error {
		rows, err = s.noteRows(ctx, keys, brief)
		return err
	})
	for _, r := range rows {
		notes = append(notes, backends.Note{Text: r.body, Exists: r.exists})
	}
	return notes, err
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
	const query = "SELECT lock_key, name FROM runlock_note WHERE kind IN (?, ?, ?)"
	var found []noted
	err = b.withTables(ctx, reads, func(ctx context.Context, s *session) (err error) {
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
