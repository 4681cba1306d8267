package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"runlock/backends"
	"runlock/backends/internal/filename"
)

// partsPerQuery is enough for the leases, the records of a name and one batch of notes.
const partsPerQuery = 3

// A part is a SELECT on one table, and what to do with each of its rows.
type part struct {
	columns []string
	from    string // the table and the condition
	args    []any
	scan    func(scanner) error
}

func (b *backend) Read(ctx context.Context, query backends.Query) (state backends.State, err error) {
	if err := filename.RefusePaths(query); err != nil {
		return state, err
	}
	err = b.withTables(ctx, reads, func(ctx context.Context, s *session) error {
		state, err = b.readState(ctx, s, query)
		return err
	})
	return state, err
}

func (b *backend) readState(ctx context.Context, s *session, query backends.Query) (state backends.State, _ error) {
	lockKeys, err := s.noteKeys(ctx, query.Notes...)
	if err != nil {
		return state, err
	}
	var records []row
	notes := map[backends.NoteKey]backends.Note{}
	parts := noteParts(query.Notes, query.Brief, lockKeys, notes)
	if query.Leases {
		parts = append(parts, s.leasePart(query.Key.Name, &state.Leases))
	}
	if query.Record {
		parts = append(parts, s.recordPart(rowsOfName(query.Key.Name), &records))
	}
	for batch := range slices.Chunk(parts, partsPerQuery) {
		if err := s.readParts(ctx, batch...); err != nil {
			return backends.State{}, err
		}
	}
	for _, key := range query.Notes {
		state.Notes = append(state.Notes, notes[backends.NoteKey{Name: lockKeys[key.Name], Kind: key.Kind}])
	}
	if query.Record {
		state.Record, state.RecordErr = b.recordOf(records, query.Key)
	}
	return state, nil
}

// readParts sends one query, unless a table is missing. Such a table has no rows.
func (s *session) readParts(ctx context.Context, parts ...part) error {
	query, args, starts := union(parts)
	rows, err := s.conn.QueryContext(ctx, query, args...)
	switch {
	case errorNumber(err) == erNoSuchTable && len(parts) > 1:
		return cmp.Or(s.readParts(ctx, parts[0]), s.readParts(ctx, parts[1:]...))
	case errorNumber(err) == erNoSuchTable:
		return nil
	case err != nil:
		return err
	}
	defer func() { _ = rows.Close() }()
	width := starts[len(parts)]
	for rows.Next() {
		var i int
		if err := (columnsFrom{rows, 0, width}).Scan(&i); err != nil {
			return err
		}
		if err := parts[i].scan(columnsFrom{rows, starts[i], width}); err != nil {
			return err
		}
	}
	return rows.Err()
}

// union makes one query of the parts. A row begins with the index of its part. Each part has columns of its own,
// which are NULL in the rows of the others. starts has where they begin, and then the number of all columns.
func union(parts []part) (query string, args []any, starts []int) {
	starts = []int{1}
	for i, p := range parts {
		starts = append(starts, starts[i]+len(p.columns))
	}
	var selects []string
	for i, p := range parts {
		columns := slices.Repeat([]string{"NULL"}, starts[len(parts)])
		columns[0] = strconv.Itoa(i)
		copy(columns[starts[i]:], p.columns)
		selects = append(selects, fmt.Sprintf("SELECT %s FROM %s", strings.Join(columns, ", "), p.from))
		args = append(args, p.args...)
	}
	return strings.Join(selects, " UNION ALL "), args, starts
}

// columnsFrom scans a row from the given column on, and ignores the rest.
type columnsFrom struct {
	row          scanner
	start, width int
}

func (c columnsFrom) Scan(targets ...any) error {
	all := slices.Repeat([]any{new(any)}, c.width)
	copy(all[c.start:], targets)
	return c.row.Scan(all...)
}
